"""The commands `log` and `attendance`."""

import json
import sys
from itertools import chain

import click

from hushgate.cli.options import json_option, option_group, site_passphrase
from hushgate.cli.output import counted, say, say_json, say_lines, warn
from hushgate.errors import SiteError
from hushgate.events import KINDS
from hushgate.site.history.attendance import (
    Attendance,
    AttendanceMethods,
    MonthTotal,
    attendance_csv,
    totals_csv,
)
from hushgate.site.history.log import HistoryRow, LogCheck, LogMethods, history_csv
from hushgate.support.text import printable

log_filters = option_group(
    click.option("--person", metavar="NAME", help="Only this person. Use the ID of an erased one."),
    click.option("--door", metavar="DOOR", help="Only this door."),
    click.option("--on", metavar="DAY", help="Only this date, or today, yesterday or a weekday."),
    click.option("--since", metavar="WHEN", help="From this day or time, in the site's time zone."),
    click.option("--until", metavar="WHEN", help="To the end of this day, or up to this time."),
)
csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print CSV for a spreadsheet.")


class LogReader(LogMethods, AttendanceMethods):
    """The part of `Site` that reads the log. It starts sooner, as it imports no other feature."""


def _open_log() -> LogReader:
    context = click.get_current_context()
    return context.with_resource(LogReader(context.obj, passphrase=site_passphrase))


def _require_one_format(as_json: bool, as_csv: bool) -> None:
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
    _require_one_format(as_json, as_csv)
    if check and (as_csv or kind or any(filters.values())):
        raise click.UsageError("--check reads the whole log. Give it alone, or with --json.")
    site = _open_log()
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
    parts = when, f"{row.kind:<9}", row.reason_in_full, row.subject, row.door, who, by
    text = "  ".join(filter(None, parts))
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


@click.command()
@log_filters
@click.option("--totals", is_flag=True, help="Count each month's days. Default: this month.")
@click.option("--month", metavar="YYYY-MM", help="Give the totals of this month.")
@json_option
@csv_option
def attendance(
    as_json: bool, as_csv: bool, totals: bool, month: str | None, **filters: str | None
) -> None:
    """Show each person's first and last admission of each day. Default: today.

    A door sees nobody leave, so the last admission is not a departure. A night shift belongs to
    its first day. That goes by today's groups and hours, so changing them can move past admissions.
    """
    _require_one_format(as_json, as_csv)
    if totals or month is not None:
        found = _open_log().attendance_totals(month=month, **filters)
        _show_totals(found, as_json=as_json, as_csv=as_csv)
        return
    rows = _open_log().attendance(**filters)
    if as_csv:
        say_lines(attendance_csv(rows))
    elif as_json:
        for row in rows:
            say_json(row.as_text())
    elif rows:
        _show_attendance(rows)
    elif any(filters[name] for name in ("on", "since", "until")):
        warn("No admissions found.")
    else:
        warn("No admissions found today. For another day, add --on DAY.")


def _show_totals(rows: list[MonthTotal], *, as_json: bool, as_csv: bool) -> None:
    if as_csv:
        say_lines(totals_csv(rows))
    elif as_json:
        for row in rows:
            say_json(vars(row))
    elif rows:
        width = max(len(_who(row)) for row in rows)
        for row in rows:
            days, times = counted(row.days, "day"), counted(row.admissions, "admission")
            say(f"{row.month}  {_who(row):<{width}}  {days}  {times}")
    else:
        warn("No admissions found.")


def _show_attendance(rows: list[Attendance]) -> None:
    width, day = max(len(_who(row)) for row in rows), None
    for row in rows:
        if row.date != day:
            say(f"{(day := row.date):%A %Y-%m-%d}")
        first, last = _at(row.first_door), _at(row.last_door)
        say(
            f"  {_who(row):<{width}}  first {row.first:%H:%M}{first}  last {row.last:%H:%M}{last}"
            f"  {counted(row.admissions, 'admission')}"
        )


def _who(row: Attendance | MonthTotal) -> str:
    return f"{row.person} ({row.employee_id})" if row.employee_id else row.person or row.person_id


def _at(door: str | None) -> str:
    return f" at {door}" if door else ""
