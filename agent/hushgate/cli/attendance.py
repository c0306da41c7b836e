"""The command `attendance`."""

import click

from hushgate.cli.log import csv_option, log_filters, open_log, require_one_format
from hushgate.cli.options import json_option
from hushgate.cli.output import counted, say, say_json, say_lines, warn
from hushgate.site.history.attendance import Attendance, attendance_csv


@click.command()
@log_filters
@json_option
@csv_option
def attendance(as_json: bool, as_csv: bool, **filters: str | None) -> None:
    """Show each person's first and last admission of each day. Default: today."""
    require_one_format(as_json, as_csv)
    rows = open_log().attendance(**filters)
    if as_csv:
        say_lines(attendance_csv(rows))
    elif as_json:
        for row in rows:
            say_json(row.as_text())
    elif rows:
        _show(rows)
    elif any(filters[name] for name in ("on", "since", "until")):
        warn("No admissions found.")
    else:
        warn("No admissions found today. For another day, add --on DAY.")


def _show(rows: list[Attendance]) -> None:
    width, day = max(len(_who(row)) for row in rows), None
    for row in rows:
        if row.date != day:
            say(f"{(day := row.date):%A %Y-%m-%d}")
        first, last = _at(row.first_door), _at(row.last_door)
        say(
            f"  {_who(row):<{width}}  first {row.first:%H:%M}{first}  last {row.last:%H:%M}{last}"
            f"  {counted(row.admissions, 'admission')}"
        )


def _who(row: Attendance) -> str:
    return f"{row.person} ({row.employee_id})" if row.employee_id else row.person or row.person_id


def _at(door: str | None) -> str:
    return f" at {door}" if door else ""
