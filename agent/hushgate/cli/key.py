"""The commands `key show`, `key seal`, `key recover` and `key rotate`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from hushgate.cli.options import json_option, open_site, read_line
from hushgate.cli.output import say, say_json, warn
from hushgate.crypto.custody import CUSTODIES
from hushgate.crypto.custody.systemd import MODES
from hushgate.crypto.custody.tpm import DEFAULT_DEVICE
from hushgate.site import Site


def _custody_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--drive", metavar="DIR", help="The folder in which to make the key file."),
        click.option(
            "--tang-thumbprint",
            metavar="TEXT",
            help="From tang-show-keys. Default: trust the server that answers.",
        ),
        click.option("--tang-url", metavar="URL", help="The Tang server."),
        click.option(
            "--tpm-device", metavar="PATH", help=f"Or swtpm's socket. Default: {DEFAULT_DEVICE}."
        ),
        click.option(
            "--with-key",
            type=click.Choice(MODES),
            help="What systemd encrypts with. Default: host+tpm2.",
        ),
        click.argument("custody", type=click.Choice(CUSTODIES)),
    ):
        command = option(command)
    return command


@click.group()
def key() -> None:
    """Choose who keeps the site key: a file, a passphrase, systemd, a TPM, Tang or a drive."""


@key.command()
@json_option
@click.pass_obj
def show(folder: Path | None, as_json: bool) -> None:
    """Say who keeps the key and what that protects. Nothing is unsealed."""
    custody = Site.custody_of(folder)
    if as_json:
        say_json(custody)
    else:
        say(f"{custody.kind}: {custody.protection}")


@key.command()
@_custody_options
def seal(custody: str, **settings: str | None) -> None:
    """Move the key, and show a new recovery code. Nobody enrols again.

    Passphrases come by prompt, or as lines of standard input: the present one, then the new one.
    """
    _move(open_site(), custody, settings)


@key.command()
@_custody_options
@click.pass_obj
def recover(folder: Path | None, /, custody: str, **settings: str | None) -> None:
    """Open the key with its recovery code, and seal it anew.

    The code comes by prompt, or as the first line of standard input.
    """
    with Site(folder, recovery_code=read_line("Recovery code")) as site:
        _move(site, custody, settings)


@key.command()
def rotate() -> None:
    """Give this kiosk a new key and identity, after a theft or a leaked backup.

    A key that a passphrase seals asks for the present one, then for a new one.
    """
    site = open_site()
    rotation = site.rotate_key(
        passphrase=partial(read_line, "New passphrase", confirm=True),
        show_code=lambda code: say(f"Recovery code: {code}"),
    )
    say(f"This kiosk is now {rotation.identity}. Make a new backup, and destroy the old ones.")
    if site.key_custody().kind == "drive":
        say("The drive's older key file now opens only earlier copies of this site. Erase it.")
    if rotation.gates:
        say(f"Sync now with: {', '.join(rotation.gates)}. Each obeys the old key until then.")
    say("A thief keeps what they took. `hushgate doctor` lists who should enrol again.")


def _move(site: Site, custody: str, settings: dict[str, str | None]) -> None:
    passphrase = read_line("New passphrase", confirm=True) if custody == "passphrase" else None
    sealing = site.seal_key(
        custody,
        passphrase=passphrase,
        show_code=lambda code: say(f"Recovery code: {code}"),
        **settings,
    )
    if sealing.recovery_code:
        say("It is shown only now, and replaces any earlier code. Keep it away from this machine.")
        say("Earlier copies of the site's folder still open as they did.")
    say(f"{sealing.custody.kind}: {sealing.custody.protection}")
    for note in sealing.notes:
        warn(note)
