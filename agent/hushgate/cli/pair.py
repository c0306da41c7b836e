"""The commands `pair`, `unpair`, `gates` and `sync`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from hushgate.cli.hints import with_hint
from hushgate.cli.options import (
    at_terminal,
    json_option,
    open_site,
    site_passphrase,
    stop_on_signals,
)
from hushgate.cli.output import counted, say, say_json, say_recovery_code, warn
from hushgate.errors import RefusedError, SiteError
from hushgate.site import Site
from hushgate.support.text import ignore
from hushgate.sync.kiosk_end import GateStatus
from hushgate.sync.messages import Transfer
from hushgate.sync.pairing import Candidate, as_shown

place_argument = click.argument("place", metavar="FOLDER", type=click.Path(path_type=Path))


@click.group()
def pair() -> None:
    """Make a gate from this kiosk, through the broker with `mqtt`, or a FOLDER such as a stick.

    \b
    1. At the kiosk:  hushgate pair invite DOOR FOLDER
    2. At the gate:   hushgate pair join FOLDER
    3. At the kiosk:  hushgate pair accept FOLDER
    4. At the gate:   hushgate sync FOLDER, which asks for the kiosk's confirmation code
    """


@pair.command()
@click.argument("door")
@place_argument
def invite(door: str, place: Path) -> None:
    """At the kiosk: write an invitation for the gate of DOOR."""
    say(f"Wrote {open_site().invite(door, place)}.")
    say("Next, at the gate: hushgate pair join FOLDER")


@pair.command()
@place_argument
@click.option("--door", metavar="DOOR", help="Which invitation, if there are several.")
@json_option
@click.pass_obj
def join(folder: Path | None, place: Path, door: str | None, as_json: bool) -> None:
    """At the new gate: answer the invitation, and show the code."""
    show_code = ignore if as_json else say_recovery_code
    candidate = Site.join(folder, place, door=door, passphrase=site_passphrase, show_code=show_code)
    if not at_terminal():
        warn("This gate applies no update until `hushgate pair confirm` has its kiosk's code.")
    if as_json:
        return say_json(candidate)
    say(f"Pairing code for {candidate.door}: {candidate.code}")
    return say("Write it down. Next, at the kiosk: hushgate pair accept FOLDER")


@pair.command()
@place_argument
@click.option("--code", help="The code that the gate showed. Default: ask whether it is the same.")
def accept(place: Path, code: str | None) -> None:
    """At the kiosk: compare the code, and write the gate's first update."""
    site = open_site()
    if code is None and not at_terminal():
        raise click.UsageError("With no terminal, give the code that the gate showed with --code.")
    candidates = site.candidates(place)
    confirmations = {one.code: one.confirmation for one in candidates}
    for one in _compared(candidates) if code is None else [code]:
        update = site.pair(place, one)
        say(f"Paired {update.door}, for {counted(update.people, 'person', 'people')}.")
        say(f"Confirmation code, for the gate: {confirmations[as_shown(one)]}")
        if not update.people and site.rules.groups:
            warn(f"Nobody's group has the door {update.door}: check [rules.groups] in site.toml.")
    say("Next, at the gate: hushgate sync FOLDER, which asks for that code.")


@pair.command()
@click.argument("doors", metavar="DOOR...", nargs=-1, required=True)
def mqtt(doors: tuple[str, ...]) -> None:
    """At the kiosk: show a join code for each DOOR, and wait for its gate on the broker."""
    site = open_site()
    warn("At each gate, give its code to `hushgate setup`. A code works once, while this waits.")
    paired = site.pair_over_mqtt(
        doors,
        show_code=lambda door, code: say(f"Join code for {door}: {code}"),
        paired=lambda door: say(f"Paired {door}."),
        stop=stop_on_signals(),
    )
    if len(paired) < len(set(doors)):
        raise SiteError("no_answer", "Not every gate joined.", "Run this again for the others.")


@pair.command()
@click.argument("code", nargs=-1)
def confirm(code: tuple[str, ...]) -> None:
    """At the gate: type the confirmation CODE that `pair accept` or `pair code` showed."""
    open_site().confirm_pairing(" ".join(code) or _ask_for_confirmation())
    say("This gate is paired with your kiosk.")


@pair.command("code")
@click.argument("door")
def show_code(door: str) -> None:
    """At the kiosk: show a confirmation code for the gate of DOOR, which is paired already."""
    say(f"Confirmation code, for the gate: {open_site().confirmation_code(door)}")


def _ask_for_confirmation() -> str:
    return str(click.prompt("The confirmation code that the kiosk showed", err=True))


def _compared(candidates: list[Candidate]) -> list[str]:
    codes = []
    for one in candidates:
        say(f"Pairing code for {one.door}: {one.code}")
        if click.confirm("Did the gate show exactly this code?", err=True):
            codes.append(one.code)
    if not codes:
        hint = "Start again with a new invitation and another stick."
        raise RefusedError("wrong_code", "Nothing was paired.", hint)
    return codes


@click.command()
@click.argument("door")
@click.option("--destroyed", is_flag=True, help="Its disk is wiped or destroyed: nothing leaked.")
@json_option
def unpair(door: str, destroyed: bool, as_json: bool) -> None:
    """Cut off the gate of DOOR as stolen, and list who should enrol again."""
    exposures = open_site().unpair(door, destroyed=destroyed)
    warn(f"Unpaired {door}. It gets no more updates, and keeps what it has.")
    if not destroyed:
        warn("New enrolments use a new hashing key. Run `hushgate sync` for the other gates.")
    if exposures:
        warn("Its thief has these. Enrol them again, best with --badge; change cards and codes:")
    for one in exposures:
        if as_json:
            say_json(
                {"person": one.person.name, "person_id": one.person.id, "exposed": one.exposed}
            )
        else:
            say(f"{one.person.name}  ({', '.join(one.exposed)})")


@click.command()
@json_option
def gates(as_json: bool) -> None:
    """Show each gate's last contact, and which revocations it has confirmed."""
    statuses = open_site().gates()
    if not statuses and not as_json:
        warn("No gate is paired. See `hushgate pair --help`.")
    for status in statuses:
        (say_json if as_json else _describe)(status)


def _describe(gate: GateStatus) -> None:
    pending, total = [one for one in gate.revocations if not one.confirmed], len(gate.revocations)
    contact = f"{gate.last_contact:%Y-%m-%d %H:%M %z}" if gate.last_contact else "never"
    line = (
        f"{gate.door}  {gate.id}  {'up to date' if gate.up_to_date else 'BEHIND'}  "
        f"last contact: {contact}  revocations confirmed: {total - len(pending)} of {total}"
    )
    if gate.fault and not gate.fault.startswith("upgrade_"):  # The advice says that.
        line += f"  reports: {gate.fault}"
    if gate.follows_old_key:
        line += "  STILL FOLLOWS THE OLD KEY"
    say(line)
    if gate.advice:
        say(f"  {gate.advice}")
    for one in pending:
        say(f"  not confirmed: {one.time:%Y-%m-%d %H:%M}  {one.kind} {one.subject}")


@click.command()
@click.argument("place", metavar="[FOLDER]", required=False, type=click.Path(path_type=Path))
@click.option("--door", "doors", metavar="DOOR", multiple=True, help="Only this door's gate.")
@click.option("--full", is_flag=True, help="Send everything again, not only the changes.")
@click.option("--follow", is_flag=True, help="Keep syncing over MQTT until stopped.")
@json_option
def sync(place: Path | None, follow: bool, as_json: bool, **options: Any) -> None:
    """Exchange updates and receipts through FOLDER, or else through the MQTT broker."""
    if follow and place:
        raise click.UsageError("--follow uses the broker. Leave out FOLDER.")
    site = open_site()
    if site.link and site.link.must_confirm and at_terminal():
        site.confirm_pairing(_ask_for_confirmation())
    # By door or file, so that a refusal which the next try mends does not count.
    latest: dict[tuple[str, str | None], Transfer] = {}

    def report(transfer: Transfer) -> None:
        latest[transfer.kind, transfer.file or transfer.door] = transfer
        if as_json:
            say_json(transfer)
        elif not (follow and transfer and _is_empty(transfer)):
            (say if transfer else warn)(_words(transfer))
        if transfer and transfer.message:
            warn(transfer.message)

    if place:
        for transfer in site.sync(place, **options):
            report(transfer)
    else:
        stop = stop_on_signals() if follow else None
        with site.watching_health() if follow and site.has_gates() else nullcontext():
            site.sync_over_mqtt(listener=report, stop=stop, **options)
    sys.exit(0 if follow or all(latest.values()) else RefusedError.exit_code)


def _is_empty(transfer: Transfer) -> bool:
    return not (transfer.people or transfer.removed or transfer.revocations or transfer.events)


def _words(transfer: Transfer) -> str:
    subject = transfer.file or f"The {transfer.kind} of {transfer.door}"
    if not transfer:
        refusal = f"{subject}: refused ({transfer.reason}). {transfer.message}"
        return with_hint(refusal, transfer.reason or "")
    if transfer.outcome == "repeated":
        return f"{subject}: already applied."
    if transfer.kind == "update":
        parts = [counted(transfer.people, "person", "people")]
    else:
        parts = [counted(transfer.events, "event")]
    for count, noun in ((transfer.removed, "removal"), (transfer.revocations, "revocation")):
        if count:
            parts.append(counted(count, noun))
    return f"{subject}: {transfer.outcome}, with {' and '.join(parts)}."
