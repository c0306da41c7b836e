"""The command `sync`."""

import sys
from pathlib import Path

import click

from hushgate.cli.hints import with_hint
from hushgate.cli.options import at_terminal, json_option, open_site, stop_on_signals
from hushgate.cli.output import counted, say, say_json, warn
from hushgate.cli.pair import ask_for_confirmation
from hushgate.crypto.custody.memory import forbid_core_dumps
from hushgate.errors import RefusedError
from hushgate.sync.results import Transfer


@click.command()
@click.argument("place", metavar="[FOLDER]", required=False, type=click.Path(path_type=Path))
@click.option("--door", "doors", metavar="DOOR", multiple=True, help="Only this door's gate.")
@click.option("--full", is_flag=True, help="Send everything again, not only the changes.")
@click.option("--follow", is_flag=True, help="Keep syncing over MQTT until stopped.")
@json_option
def sync(
    place: Path | None, doors: tuple[str, ...], full: bool, follow: bool, as_json: bool
) -> None:
    """Exchange updates and receipts through FOLDER, or else through the MQTT broker."""
    if follow and place:
        raise click.UsageError("--follow uses the broker. Leave out FOLDER.")
    forbid_core_dumps()  # Before the key is read.
    site = open_site()
    if site.link and site.link.must_confirm and at_terminal():
        site.confirm_pairing(ask_for_confirmation())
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
        for transfer in site.sync(place, doors=doors, full=full):
            report(transfer)
    else:
        stop = stop_on_signals() if follow else None
        site.sync_over_mqtt(doors=doors, full=full, listener=report, stop=stop)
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
    parts += [counted(transfer.removed, "removal")] if transfer.removed else []
    parts += [counted(transfer.revocations, "revocation")] if transfer.revocations else []
    return f"{subject}: {transfer.outcome}, with {' and '.join(parts)}."
