"""The command `log`."""

import json
import sys
from collections.abc import Callable
from itertools import chain

import click

from hushgate.cli.options import json_option, site_passphrase
from hushgate.cli.output import counted, say, say_json, say_lines, warn
from hushgate.errors import SiteError
from hushgate.events import KINDS
from hushgate.site.history.attendance import AttendanceMethods
from hushgate.site.history.log import HistoryRow, LogCheck, LogMethods, history_csv
from hushgate.support.text import printable

FILTERS = (
    ("--person", "NAME", "Only this person. Use the ID of an erased one."),
    ("--door", "DOOR", "Only this door."),
    ("--on", "DAY", "Only this date, or today, yesterday or a weekday."),
    ("--since", "WHEN", "From this day or time, in the site's time zone."),
    ("--until", "WHEN", "To the end of this day, or up to this time."),
)
csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print CSV for a spreadsheet.")


class LogReader(LogMethods, AttendanceMethods):
    """The part of `Site` that reads the log. It starts sooner, as it imports no other feature."""


def open_log() -> LogReader:
    context = click.get_current_context()
    return context.with_resource(LogReader(context.obj, passphrase=site_passphrase))


def log_filters(command: Callable[..., None]) -> Callable[..., None]:
    for flag, metavar, text in reversed(FILTERS):
        command = click.option(flag, metavar=metavar, help=text)(command)
    return command


def require_one_format(as_json: bool, as_csv: bool) -> None:
    if as_csv and as_json:
        raise click.UsageError("Give --json or --csv, not both.")


@click.command()
@log_filters
@click.option("--kind", metavar="KIND", multiple=True, help=f"Any of {', '.join(KINDS)}.")
@json_option
@csv_option
@click.option("--check", is_flag=True, help="Look for edited or missing entries.")
def log(
    kind: tuple[str, ...], as_json: bool, as_csv: bool, check: bool, **filters: str | None
) -> None:
    """Show what happened at the doors, oldest first."""
    require_one_format(as_json, as_csv)
    if check and (as_csv or kind or any(filters.values())):
        raise click.UsageError("--check reads the whole log. Give it alone, or with --json.")
    site = open_log()
    if check:
        return _show_check(site.check_log(), as_json=as_json)
    rows = site.history(kind=kind, warn=warn, **filters)
    if as_csv:
        return say_lines(history_csv(rows))
    if as_json:
        return say_lines(json.dumps(row.as_text()) + "\n" for row in rows)
    if (first := next(rows, None)) is None:
        return warn("No events found.")
    return say_lines(map(_line, chain([first], rows)))


def _line(row: HistoryRow) -> str:
    when, who = f"{row.time:%Y-%m-%d %H:%M:%S %z}", row.person or row.person_id
    by = row.operator and f"by {row.operator}"
    text = "  ".join(filter(None, (when, f"{row.kind:<9}", row.reason_in_full, row.door, who, by)))
    return printable(text) + "\n"


def _show_check(check: LogCheck, *, as_json: bool) -> None:
    if as_json:
        say_json({"intact": bool(check), "faults": check.faults, "lost": check.lost})
    elif not check:
        for fault in check.faults:
            say(fault)
        warn("Keep a copy of events.sqlite, and find out who could write to the site folder.")
    elif check.device:
        logged = counted(check.logged, "event")
        state = "The log is intact."
        if check.lost:
            state = (
                f"No entry was altered, but a gate could not write {counted(check.lost, 'event')}."
            )
        say(f"{state} Device {check.device} has logged {logged}.")
    else:
        say("There is no log to check: nothing has been logged, or the file was removed.")
    if not check:
        sys.exit(SiteError.exit_code)
