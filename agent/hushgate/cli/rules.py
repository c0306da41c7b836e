"""The commands `group`, `holidays`, `timezone` and `why`."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import click
from msgspec.structs import asdict

from hushgate.cli.hints import with_hint
from hushgate.cli.options import at_terminal, json_option, open_site
from hushgate.cli.output import counted, say, say_json, warn
from hushgate.errors import RefusedError
from hushgate.site import Site
from hushgate.site.rules.editing import RuleChange
from hushgate.site.rules.why import DoorAnswer
from hushgate.support.dates import parse_date

MAX_NAMED = 5
VERBS = {
    "gains": "access gained by",
    "loses": "ACCESS LOST by",
    "more_hours": "more hours for",
    "fewer_hours": "fewer hours for",
    "other_hours": "other hours for",
    "unlocks_more": "UNLOCKED for anyone at new times",
    "unlocks_less": "locked at times when it stood unlocked",
}
dry_run_option = click.option("--dry-run", is_flag=True, help="Only show who would be affected.")


@click.group()
def group() -> None:
    """Say who may pass which door, and when."""


@group.command("set")
@click.argument("name")
@click.option("--doors", metavar="A,B", help="Its doors, or `all`.")
@click.option(
    "--hours", multiple=True, help="Such as 'mon-fri 08:00-18:00', or `always`. Can be repeated."
)
@click.option("--on-holidays/--not-on-holidays", default=None, help="Whether it admits then.")
@dry_run_option
def set_group(
    name: str, doors: str | None, hours: tuple[str, ...], on_holidays: bool | None, dry_run: bool
) -> None:
    """Add or change a group. A new one needs --doors, and has them at all hours by default."""
    changes: dict[str, Any] = {}
    if doors is not None:
        listed = [door.strip() for door in doors.split(",") if door.strip()]
        changes["doors"] = None if doors.strip().lower() == "all" else listed
    if hours:
        changes["hours"] = None if [one.lower() for one in hours] == ["always"] else hours
    if on_holidays is not None:
        changes["on_holidays"] = on_holidays
    site = open_site()
    _apply(site, partial(site.set_group, name, **changes), dry_run=dry_run)


@group.command()
@click.argument("name")
@dry_run_option
def remove(name: str, dry_run: bool) -> None:
    """Remove a group. Its members lose what it gave them."""
    site = open_site()
    _apply(site, partial(site.remove_group, name), dry_run=dry_run)


@group.command("list")
@json_option
def list_groups(as_json: bool) -> None:
    """List the groups, with their doors and hours."""
    groups = open_site().rules.groups
    if not groups:
        warn("There are no groups yet. See `hushgate group set --help`.")
    for name, one in groups.items():
        if as_json:
            say_json({"group": name, **asdict(one)})
            continue
        doors = "all doors" if one.doors is None else ", ".join(one.doors) or "no door"
        hours = "always" if one.hours is None else "; ".join(one.hours) or "never"
        say(f"{name}  {doors}  {hours}" + ("  also on holidays" if one.on_holidays else ""))


@click.command()
@click.option("--add", metavar="DATE", multiple=True, help="Make this day a holiday.")
@click.option("--remove", metavar="DATE", multiple=True, help="Make it an ordinary day again.")
def holidays(add: tuple[str, ...], remove: tuple[str, ...]) -> None:
    """List or change the days on which only groups with --on-holidays may pass."""
    site = open_site()
    if add or remove:
        _report(site, site.set_holidays(add=map(parse_date, add), remove=map(parse_date, remove)))
    for day in sorted(site.rules.holidays):
        say(f"{day}  {day:%A}")


@click.command()
@click.argument("zone", required=False)
def timezone(zone: str | None) -> None:
    """Show the site's time zone, or set it to one such as Europe/Berlin."""
    site = open_site()
    if zone is not None:
        _report(site, site.set_timezone(zone))
    say(site.rules.timezone or "The kiosk's system zone applies.")


def _apply(site: Site, change: Callable[..., RuleChange], *, dry_run: bool) -> None:
    if not dry_run and at_terminal():
        preview = change(dry_run=True)
        if any(one.change == "loses" for one in preview.effects):
            _describe(preview)
            click.confirm("Save this?", abort=True, err=True)
            return _conclude(site, change(dry_run=False))
    return _report(site, change(dry_run=dry_run))


def _report(site: Site, change: RuleChange) -> None:
    _describe(change)
    _conclude(site, change)


def _describe(change: RuleChange) -> None:
    for one in change.effects:
        names = ", ".join(one.people[:MAX_NAMED]) + (", ..." if len(one.people) > MAX_NAMED else "")
        people = counted(len(one.people), "person", "people")
        say(f"{one.door}: {VERBS[one.change]}" + (f" {people} ({names})" if one.people else ""))
    for warning in change.warnings:
        warn(f"Warning: {warning}")


def _conclude(site: Site, change: RuleChange) -> None:
    warn("Saved." if change.applied else "Nothing was changed.")
    if change.applied and site.has_gates():
        warn("Paired gates hear of it at the next `hushgate sync`.")


@click.command()
@click.argument("name")
@click.option("--door", metavar="DOOR", help="Only this door. A refusal is then exit 5.")
@click.option("--at", metavar="WHEN", help="Ask of another time, such as 'sunday 22:00'.")
@json_option
def why(name: str, door: str | None, at: str | None, as_json: bool) -> None:
    """Say whether NAME would get in at each door, and if not, why not.

    A kiosk does not know a paired gate's readers, clock or lock-outs, or a lockdown given there.
    For the gate's own answer, run this at the gate.
    """
    answers = open_site().why(name, door=door, at=at)
    if not as_json:
        say(f"{answers[0].person}, on {answers[0].time:%A %Y-%m-%d at %H:%M}:")
    for answer in answers:
        (say_json if as_json else _show_answer)(answer)
    if door is not None and not all(answers):
        sys.exit(RefusedError.exit_code)


def _show_answer(answer: DoorAnswer) -> None:
    message = with_hint(answer.message, answer.reason, "why")
    say(f"{answer.door}: {'yes' if answer else 'no'}. {message}")
    if answer:
        say(f"  They can use: {', '.join(answer.credentials)}.")
    for note in answer.notes:
        say(f"  {note}")
    if last := answer.last_attempt:
        say(f"  Last attempt: {last.time:%Y-%m-%d %H:%M}, {last.kind} ({last.reason}).")
