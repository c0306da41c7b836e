"""The commands `setup` and `nightly-backup`, and what `setup` asks at a terminal."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from hushgate.cli.hints import WALK_UP_COST
from hushgate.cli.key import ask_about_gate, compared_thumbprint, restore_options, say_restoration
from hushgate.cli.options import (
    FILE,
    FOLDER,
    MODALITY,
    at_terminal,
    open_site,
    read_line,
    site_passphrase,
)
from hushgate.cli.output import counted, say, say_recovery_code, warn
from hushgate.install.machine import Machine
from hushgate.install.nightly_backup import DEFAULT_FOLDER, back_up
from hushgate.install.plan import UNATTENDED, Plan, Survey, role_for
from hushgate.install.request import ROLES, SetupRequest, broker_table
from hushgate.install.steps import Installer, set_up
from hushgate.install.units import CONSOLE, GATE
from hushgate.support.files import read_secret
from hushgate.support.text import printable

ROLE_WORDS = {"kiosk": "a kiosk", "gate": "a paired gate", "both": "a kiosk and its gate"}

BCM = click.IntRange(0, 27)


@click.command()
@click.option("--role", type=click.Choice(ROLES), help="Default: gate if it pairs, else both.")
@click.option("--restore", type=FILE, help="Make the site from this backup.")
@restore_options
@click.option(
    "--modality",
    "modalities",
    type=MODALITY,
    multiple=True,
    help="What to recognise; repeat it for more. Default: face with a camera, else finger.",
)
@click.option("--walk-up", is_flag=True, help="Allow enrolling with no badge. It is less private.")
@click.option("--models", type=FOLDER, metavar="DIR", help="For the first modality, as in `init`.")
@click.option("--liveness", type=FOLDER, metavar="DIR", help="As in `init`.")
@click.option("--timezone", metavar="ZONE", help="Such as Europe/Dublin. Default: the system's.")
@click.option("--backup-dir", metavar="DIR", help=f"Default: {DEFAULT_FOLDER}.")
@click.option("--new-backup-passphrase", is_flag=True, help="Replace that of nightly backups.")
@click.option("--broker", metavar="URL", help="HOST, or mqtt[s]://USER@HOST:PORT/TOPIC.")
@click.option("--broker-password-file", type=FILE, help="It is copied into the site.")
@click.option(
    "--broker-password-in-clear", is_flag=True, help="Let it cross a network with no TLS."
)
@click.option("--broker-ca", type=FILE, help="The authority that signed the broker's certificate.")
@click.option(
    "--join-code",
    metavar="CODE",
    help="From `hushgate pair mqtt` at the kiosk. This machine's other users can see it.",
)
@click.option("--join-from", type=FOLDER, metavar="DIR", help="Pair through a stick instead.")
@click.option(
    "--door", metavar="DOOR", help="A kiosk's own door. With --join-from, which invitation."
)
@click.option(
    "--source",
    "sources",
    metavar="SOURCE",
    multiple=True,
    help="A camera or reader; repeat it for more. Default: the USB one, if there is just one.",
)
@click.option("--relay-pin", type=int, metavar="BCM", help="The lock's relay.")
@click.option(
    "--relay-active-low/--relay-active-high", default=None, help="Low: it switches on at 0 V."
)
@click.option("--exit-button-pin", type=int, metavar="BCM", help="The exit button.")
@click.option("--contact-pin", type=int, metavar="BCM", help="The door contact.")
@click.option("--tamper-pin", type=int, metavar="BCM", help="The case switch.")
@click.option(
    "--osdp", metavar="DEVICE", help="The RS-485 adapter to an access panel. It makes osdp.key."
)
@click.option("--screen/--no-screen", default=None, help="Serve the door screen.")
@click.option("--test-relay/--no-test-relay", default=None, help="Unlock the door once.")
@click.option("--custody", type=click.Choice(UNATTENDED), help="Default: the strongest on offer.")
@click.option("--tang-url", metavar="URL", help="Seal the key to this Tang server.")
@click.option(
    "--tang-thumbprint", metavar="TEXT", help="From tang-show-keys. Needed with no terminal."
)
@click.option("--drive", metavar="DIR", help="Seal the key to the drive that is mounted here.")
@click.option("--tpm-device", metavar="PATH", help="Seal the key to this TPM.")
@click.option("--start/--no-start", default=True, help="Start the units now. Default: yes.")
@click.option("--no-input", is_flag=True, help="Ask nothing, as when there is no terminal.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@click.option(
    "--root",
    type=click.Path(file_okay=False, path_type=Path),
    default="/",
    metavar="DIR",
    help="Look and write under this folder, and start nothing.",
)
@click.pass_obj
def setup(
    folder: Path | None,
    /,
    root: Path,
    dry_run: bool,
    no_input: bool,
    broker_password_file: Path | None,
    **given: Any,
) -> None:
    """Make this machine a kiosk, a gate or both. It is safe to run again.

    At a terminal, the first run asks for whatever the options leave out.
    """
    machine, request = Machine(root), SetupRequest(**given)
    if folder and folder.resolve() != machine.site.resolve():
        raise click.UsageError(f"`setup` keeps the site in {machine.site}. Leave out --site.")
    if broker_password_file:
        password = read_secret(broker_password_file, "--broker-password-file")
        request = replace(request, broker_password=password)
    installer = Installer(
        say,
        warn,
        say_recovery_code,
        site_passphrase,
        backup_passphrase=partial(read_line, "Backup passphrase"),
        restored=partial(say_restoration, machine.site),
        trust_gate=lambda door: True,
    )
    if at_terminal() and not no_input:
        installer = replace(
            installer, confirm=_confirm, trust_gate=ask_about_gate, complete=_ask_the_rest
        )
    plan = set_up(machine, request, installer, dry_run=dry_run)
    if plan.request.walk_up:
        say(WALK_UP_COST)
    if dry_run:
        say("Nothing was changed.")
    else:
        command = "hushgate" if machine.is_real else f"hushgate --site {machine.site}"
        _say_next_steps(plan, command)
        say(f"This machine is {ROLE_WORDS[plan.role]}. Check it with `{command} doctor`.")


def _say_next_steps(plan: Plan, command: str) -> None:
    if plan.role in CONSOLE.roles:
        say(f"Give each person a badge as you enrol them: `{command} enroll NAME SOURCE`.")
        say(f"For many, `{command} roster FILE --photos DIR --badges OUT.pdf` makes a print sheet.")
        say("While it runs, the console is at http://127.0.0.1:8470")
        say(f"For its first admin's link, run `{command} operator add NAME --role admin`.")
    screen = plan.settings.gate.screen
    if plan.role in GATE.roles and screen and screen.enabled:
        say(f"Point the door's browser at http://127.0.0.1:{screen.port}")


def _confirm(question: str) -> bool:
    return click.confirm(question, default=None, err=True)


@click.command("nightly-backup")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
def nightly_backup(folder: Path) -> None:
    """Back up into DIR under the passphrase that `setup` showed, and keep the last seven."""
    made = back_up(open_site(), folder)
    for note in made.notes:
        warn(note)
    say(f"Backed up {counted(made.people, 'person', 'people')} to {made.file}, and read it back.")


def _ask_the_rest(request: SetupRequest, before: Survey) -> SetupRequest:
    """Ask what the options leave out. With a site, ask only about what the options change."""
    is_new, role = before.role is None, role_for(request, before)
    if is_new and not (request.role or request.join_code or request.join_from):
        warn("A kiosk enrols people, and a gate works a door. With one door, choose both.")
        role = _ask("This machine's role", click.Choice(ROLES), role)
    request = replace(request, role=role)
    if is_new and role != "gate":
        request = _ask_about_kiosk(request, before)
    request = _ask_about_broker(request, before)
    url, known = request.tang_url, before.custody and before.custody.tang_url
    if url and request.tang_thumbprint is None and url.rstrip("/") != known:
        request = replace(request, tang_thumbprint=compared_thumbprint(url))
    if is_new and role != "kiosk":
        request = _ask_about_door(request, before)
    if request.relay_pin is not None and request.test_relay is None:
        question = "Test the relay? That unlocks the door for a moment"
        request = replace(request, test_relay=click.confirm(question, default=True, err=True))
    return request


def _ask_about_kiosk(request: SetupRequest, before: Survey) -> SetupRequest:
    return replace(
        request,
        modalities=request.modalities
        or (_ask("Recognise by", MODALITY, before.likely_modality(request)),),
        timezone=request.timezone or _optional("Time zone, such as Europe/Dublin"),
        backup_dir=request.backup_dir or _ask("Folder for nightly backups", str, DEFAULT_FOLDER),
    )


def _ask_about_broker(request: SetupRequest, before: Survey) -> SetupRequest:
    is_new = before.role is None
    must_join = is_new and request.role == "gate" and not request.join_from
    if is_new and not (request.broker or request.join_from):
        ask = _ask if must_join else _optional
        request = replace(request, broker=ask("MQTT broker, such as mqtts://USER@HOST"))
    known = before.settings.door.mqtt
    has_password = request.broker_password or (known and known.password_file)
    if request.broker and broker_table(request.broker)["username"] and not has_password:
        request = replace(request, broker_password=read_line("The broker's password").encode())
    if must_join and not request.join_code:
        request = replace(request, join_code=_ask("Join code, from `hushgate pair mqtt DOOR`"))
    return request


def _ask_about_door(request: SetupRequest, before: Survey) -> SetupRequest:
    if request.role == "both" and not request.door:
        request = replace(request, door=_ask("The door's name", str, "door"))
    if not request.sources:
        sources = [
            one.source
            for one in before.devices
            if click.confirm(
                printable(f"Use {one.source} at the door?"), one is before.only_sensor, err=True
            )
        ]
        sources = sources or [_ask("A camera or reader, such as camera:0 or rtsp://HOST/PATH")]
        request = replace(request, sources=tuple(sources))
    if request.relay_pin is None and not request.osdp:
        request = replace(request, relay_pin=_optional("The relay's BCM pin, such as 17", BCM))
    if request.relay_pin is not None and request.relay_active_low is None:
        is_low = click.confirm("Does the relay board switch on at 0 V?", err=True)
        request = replace(request, relay_active_low=is_low)
    return request


def _ask(question: str, kind: Any = str, default: str | None = None) -> Any:
    return click.prompt(question, default, type=kind, err=True)


def _optional(question: str, kind: Any = str) -> Any:
    return click.prompt(
        f"{question} (Enter for none)",
        "",
        show_default=False,
        value_proc=lambda text: kind(text.strip()) if text.strip() else None,
        err=True,
    )
