"""The command `door`."""

import sys
from collections.abc import Sequence
from datetime import timedelta

import click

from hushgate.cli.options import json_option, open_site
from hushgate.cli.output import say, say_each, say_json, warn
from hushgate.door_control.client import DoorResult, DoorStatus
from hushgate.errors import RefusedError, SiteError

MODES = {
    "normal": "normal",
    "held": "held open",
    "scheduled": "unlocked by its schedule",
    "lockdown": "locked down",
}
RUNNING = {True: "gate running", False: "gate not running", None: "no word from its gate"}

door_argument = click.argument("name", metavar="DOOR")
optional_door = click.argument("name", metavar="[DOOR]", required=False)
all_option = click.option("--all", "every", is_flag=True, help="Every door.")


@click.group()
def door() -> None:
    """Unlock, hold open or lock down doors, and see their state."""


@door.command()
@door_argument
@json_option
def unlock(name: str, as_json: bool) -> None:
    """Unlock DOOR once, as for someone who was admitted."""
    _finish([open_site().unlock_door(name)], as_json)


@door.command()
@door_argument
@click.option("--until", metavar="TIME", help="17:00 for today, or '2030-01-31 06:00'.")
@click.option("--minutes", type=click.IntRange(1, 24 * 60), help="For this long.")
@json_option
def hold(name: str, until: str | None, minutes: int | None, as_json: bool) -> None:
    """Keep DOOR unlocked until a time, at most 24 hours away."""
    if (until is None) == (minutes is None):
        raise click.UsageError("Say when it ends, with either --until or --minutes.")
    end = timedelta(minutes=minutes or 0) if until is None else until
    _finish([open_site().hold_door(name, end)], as_json)


@door.command()
@optional_door
@all_option
@json_option
def lockdown(name: str | None, every: bool, as_json: bool) -> None:
    """Admit nobody at DOOR until `door normal`. The exit button still works."""
    _require_one(name, every)
    _finish(open_site().lock_down(name), as_json)


@door.command()
@optional_door
@all_option
@json_option
def normal(name: str | None, every: bool, as_json: bool) -> None:
    """End a lockdown or a hold."""
    _require_one(name, every)
    _finish(open_site().release_door(name), as_json)


@door.command()
@click.option("--no-ask", is_flag=True, help="Show what was last heard, and ask no gate.")
@json_option
def status(no_ask: bool, as_json: bool) -> None:
    """Show each door's mode, whether its gate runs, and its standing alarms."""
    site = open_site()
    say_each(site.doors() if no_ask else site.check_doors(), _words, as_json=as_json)


def _require_one(name: str | None, every: bool) -> None:
    if (name is not None) == every:
        raise click.UsageError("Name one door, or give --all.")


def _finish(results: Sequence[DoorResult], as_json: bool) -> None:
    for result in results:
        if as_json:
            say_json(result)
        else:
            (say if result else warn)(f"{result.door}: {result.message}")
    outcomes = {result.outcome for result in results}
    if "refused" in outcomes:
        sys.exit(RefusedError.exit_code)
    sys.exit(0 if outcomes == {"obeyed"} else SiteError.exit_code)


def _words(row: DoorStatus) -> str:
    parts = [MODES[row.mode], RUNNING[row.running]]
    if row.held_until:
        parts[0] += f" until {row.held_until:%Y-%m-%d %H:%M}"
    if row.paired and row.last_contact:
        parts.append(f"last contact {row.last_contact:%Y-%m-%d %H:%M}")
    if row.pending:
        parts.append(f"`{row.pending}` is ordered and not confirmed")
    if row.can_unlock is False:
        parts.append("no relay")
    if row.alarms:
        parts.append(f"alarms: {', '.join(row.alarms)}")
    return f"{row.door}: {'; '.join(parts)}."
