"""The commands under `person`, and `purge`."""

from typing import Any

import click

from hushgate.cli.badge import report_removal
from hushgate.cli.options import (
    dpi_option,
    json_option,
    modality_option,
    open_site,
    read_secret,
    warn_until_synced,
)
from hushgate.cli.output import counted, say, say_json, warn, warn_skipped
from hushgate.records.people import PersonChanges
from hushgate.site.people.changes import parse_person_fields


@click.group()
def person() -> None:
    """Show, change or export one person's record."""


@person.command("set")
@click.argument("name")
@click.option("--groups", metavar="A,B", help="Replace their groups.")
@click.option("--starts", metavar="WHEN", help="Their first day, with a time if you like.")
@click.option("--expires", metavar="WHEN", help="Their last day, or the time that access ends.")
@click.option("--card", metavar="NUMBER", help="Digits, a hexadecimal serial or FACILITY:CARD.")
@click.option("--id", "employee_id", metavar="ID", help="Their employee ID.")
@click.option("--card-alone/--no-card-alone", default=None, help="Whether the card alone admits.")
@click.option("--code/--no-code", default=None, help="Ask for a keypad code, or remove theirs.")
@click.option("--add", is_flag=True, help="Add the person, with no biometric, if they are new.")
def set_person(
    name: str, card_alone: bool | None, code: bool | None, add: bool, **texts: str | None
) -> None:
    """Set NAME's groups, dates, card, ID or code. The value `none` clears one."""
    changes = parse_person_fields(**texts)
    if card_alone is not None:
        changes["card_alone"] = card_alone
    site = open_site()
    if code is not None:
        changes["code"] = read_secret("Code", confirm=True) if code else None
    if not (changes or add):
        raise click.UsageError("Give something to set.")
    saved = site.change_person(name, PersonChanges(**changes), add=add)
    say(f"Saved {saved.name}." + (f" At a keypad they type {saved.number}*CODE#." if code else ""))
    for key, day, at in (
        ("starts", saved.starts, saved.start_time),
        ("expires", saved.expires, saved.end_time),
    ):
        if day and key in changes:  # Shows how the date was read.
            warn(f"{key.capitalize()} {day}" + (f" {at:%H:%M}." if at else "."))


@person.command()
@click.argument("name")
@click.argument("new_name")
def rename(name: str, new_name: str) -> None:
    """Change NAME. Their ID, credentials and events stay theirs."""
    say(f"Renamed to {open_site().rename(name, new_name).name}.")


@person.command()
@click.argument("name")
def unlock(name: str) -> None:
    """End NAME's lock-out after wrong keypad codes or PINs."""
    site = open_site()
    say(f"{site.clear_lockout(name).name} can try again.")
    if site.has_gates():
        warn("Paired gates hear of it at the next `hushgate sync`.")


@person.command()
@click.argument("name")
@click.option("--html", is_flag=True, help="Print a page that they can read, in place of JSON.")
def export(name: str, html: bool) -> None:
    """Print all that the site holds about NAME, except hashes."""
    if html:
        click.echo(open_site().access_request_page(name).encode())
    else:
        say_json(open_site().export_person(name))


@person.command()
@click.argument("name")
@json_option
def show(name: str, as_json: bool) -> None:
    """Show NAME's record. An employee ID can stand for a name in every command."""
    view = open_site().person_view(name)
    if as_json:
        return say_json(view)
    for label, text in view.in_words():
        say(f"{label:<14} {text}")
    return None


@person.command()
@click.argument("name")
def suspend(name: str) -> None:
    """Refuse NAME at every door until `resume`. Nothing is erased."""
    site = open_site()
    say(f"Suspended {site.suspend(name).name}.")
    warn_until_synced(site)


@person.command()
@click.argument("name")
def resume(name: str) -> None:
    """End NAME's suspension, or take a leaver back."""
    site = open_site()
    view = site.person_view(site.resume(name).id)
    say(f"Resumed {view.name}. Status: {view.status.replace('_', ' ')}.")
    if not view.ways_in():
        warn("They have no credential. Enrol them, and set their groups.")


@person.command()
@click.argument("name")
def offboard(name: str) -> None:
    """Erase a leaver's credentials. Their name stays on their events until `purge` takes it."""
    site = open_site()
    say(f"Offboarded {site.offboard(name).name}; their digests, card and code are erased.")
    grace = counted(site.settings.retention.grace_days, "day")
    say(f"`hushgate purge` erases the name after {grace}.")
    warn_until_synced(site)


@person.command("add-samples")
@click.argument("name")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@modality_option
@click.option("--which", metavar="FINGER", help="The finger's label, if it was enrolled with one.")
@dpi_option
@click.option("--badge", metavar="FILE", help="A picture of their badge, if they have one.")
@click.option("--allow-similar", is_flag=True, help="Accept samples that match someone else.")
def add_samples(name: str, sources: tuple[str, ...], **options: Any) -> None:
    """Add samples for someone who is often refused. Each must match their enrolment."""
    site = open_site()
    has_pin = not options["badge"] and site.needs_pin(name, options["modality"])
    pin = read_secret("PIN") if has_pin else None
    result = site.add_samples(name, sources, pin=pin, prompt=warn, **options)
    warn_skipped(result.skipped)
    say(f"Added {counted(result.samples, 'sample')} for {result.person.name}.")


@person.command()
@click.argument("name")
@click.argument("what")
def remove(name: str, what: str) -> None:
    """Erase one of NAME's credentials. WHAT is face, finger, a label like left-index, or pin."""
    site = open_site()
    report_removal(site, site.remove_credential(name, what))


@person.command("drop-walk-up")
@click.argument("name")
def drop_walk_up(name: str) -> None:
    """Erase the records that let NAME in without their PIN or badge."""
    site = open_site()
    say(f"Erased {counted(len(site.erase_unprotected(name)), 'credential')}.")
    warn_until_synced(site)


@click.command()
@click.option("--dry-run", is_flag=True, help="List who is due, and erase nobody.")
@click.option("--clock-is-right", is_flag=True, help="Count a long gap since the last purge.")
def purge(dry_run: bool, clock_is_right: bool) -> None:
    """Erase people who left, or whose access or consent ended, retention.grace_days ago."""
    site = open_site()
    by_the_clock = site.purge(dry_run=True, clock_is_right=True)
    due = site.purge(dry_run=dry_run, clock_is_right=clock_is_right)
    # A timer's output goes to the journal, which must not keep an erased name.
    for one in due if dry_run else ():
        say(one.name)
    warn(f"{'Would erase' if dry_run else 'Erased'} {counted(len(due), 'person', 'people')}.")
    if (waiting := len(by_the_clock) - len(due)) > 0:
        warn(
            f"A gap between purges may be a wrong clock, so {waiting} more will be erased later. "
            "If the clock is right, --clock-is-right erases them now."
        )
