"""The commands `key`, `backup` and `restore`."""

from functools import partial
from pathlib import Path

import click

from hushgate.backup.restore import Restoration
from hushgate.cli.options import at_terminal, json_option, open_site, option_group, read_line
from hushgate.cli.output import counted, say, say_each, say_recovery_code, warn
from hushgate.crypto.custody import CUSTODIES, Custody
from hushgate.crypto.custody.custodians import (
    DEFAULT_DEVICE,
    MODES,
    SystemdLock,
    offered_thumbprint,
)
from hushgate.crypto.custody.sealed import present_lock
from hushgate.errors import RefusedError
from hushgate.install.machine import SITE
from hushgate.site import Site
from hushgate.support.paths import site_folder

file_argument = click.argument("file", type=click.Path(path_type=Path))


custody_options = option_group(
    click.argument("custody", type=click.Choice(CUSTODIES)),
    click.option(
        "--with-key",
        type=click.Choice(MODES),
        help="What systemd encrypts with. Default: host+tpm2, or on recovery as it was.",
    ),
    click.option(
        "--tpm-device", metavar="PATH", help=f"Or swtpm's socket. Default: {DEFAULT_DEVICE}."
    ),
    click.option("--tang-url", metavar="URL", help="The Tang server."),
    click.option(
        "--tang-thumbprint",
        metavar="TEXT",
        help="From tang-show-keys. Needed with no terminal.",
    ),
    click.option("--drive", metavar="DIR", help="The folder in which to make the key file."),
)


restore_options = option_group(
    click.option("--replace", is_flag=True, help="Set aside the site that is there."),
    click.option(
        "--revocations-from",
        metavar="PATH",
        multiple=True,
        type=click.Path(exists=True, path_type=Path),
        help="A kiosk's or gate's folder, or a sync stick, that is newer than the backup.",
    ),
)


@click.group()
def key() -> None:
    """Choose who keeps the site key: the state folder, a passphrase, a TPM, a drive and so on."""


@key.command()
@json_option
@click.pass_obj
def show(folder: Path | None, as_json: bool) -> None:
    """Say who keeps the key and what that protects. Nothing is unsealed."""
    say_each([Site.custody_of(folder)], _custody_words, as_json=as_json)


@key.command()
@custody_options
def seal(custody: str, **settings: str | None) -> None:
    """Move the key, and show a new recovery code. Nobody enrols again.

    Passphrases come by prompt, or as lines of standard input: the present one, then the new one.
    """
    _move(open_site(), custody, settings)


@key.command()
@custody_options
@click.pass_obj
def recover(folder: Path | None, /, custody: str, **settings: str | None) -> None:
    """Open the key with its recovery code, and seal it anew.

    For a lost key file, choose `state`.
    The code comes by prompt, or as the first line of standard input.
    """
    with Site(folder, recovery_code=read_line("Recovery code")) as site:
        lock = present_lock(site.folder)
        if custody == "systemd" and isinstance(lock, SystemdLock):  # There may be no TPM.
            settings["with_key"] = settings["with_key"] or lock.with_key
        _move(site, custody, settings)


@key.command()
def rotate() -> None:
    """Give this kiosk a new key and identity, after a theft or a leaked backup.

    A key that a passphrase seals asks for the present one, then for a new one.
    """
    site = open_site()
    ask = partial(read_line, "New passphrase", confirm=True)
    rotation = site.rotate_key(
        passphrase=ask, show_code=say_recovery_code, show_backup_passphrase=_say_backup_passphrase
    )
    say(f"This kiosk is now {rotation.identity}. Make a new backup, and destroy the old ones.")
    for note in rotation.notes:
        say(note)
    if rotation.gates:
        say(f"Sync now with: {', '.join(rotation.gates)}. Each obeys the old key until then.")
    say("A thief keeps what they took. `hushgate doctor` lists who should enrol again.")


def _say_backup_passphrase(passphrase: str) -> None:
    say(f"Backup passphrase: {passphrase}")
    say("Nightly backups use it from now on. It is shown only now; keep it away from this machine.")


def _custody_words(custody: Custody) -> str:
    return f"{custody.kind}: {custody.protection}"


def compared_thumbprint(url: str) -> str:
    """Show the thumbprint of the server at `url`, and return it if the operator vouches for it."""
    warn(f"The Tang server at {url} has the thumbprint {(offered := offered_thumbprint(url))}")
    if not click.confirm("Does tang-show-keys, on the server, print exactly that?", err=True):
        hint = "Check the address, and who else can answer at it."
        raise RefusedError("wrong_thumbprint", "Nothing was sealed.", hint)
    return offered


def _move(site: Site, custody: str, settings: dict[str, str | None]) -> None:
    url = settings["tang_url"]
    if custody == "tang" and url and settings["tang_thumbprint"] is None and at_terminal():
        settings = settings | {"tang_thumbprint": compared_thumbprint(url)}
    passphrase = read_line("New passphrase", confirm=True) if custody == "passphrase" else None
    sealing = site.seal_key(custody, passphrase=passphrase, show_code=say_recovery_code, **settings)
    if sealing.recovery_code:
        say("The new seal does not protect earlier copies of the site's folder.")
    say(_custody_words(sealing.custody))
    for note in sealing.notes:
        warn(note)


@click.command()
@file_argument
@click.option("--replace", is_flag=True, help="Overwrite FILE, once the new backup is whole.")
def backup(file: Path, replace: bool) -> None:
    """Write the whole site to one encrypted FILE.

    Its passphrase comes by prompt, or as a line of standard input.
    """
    ask = partial(read_line, "Backup passphrase", confirm=True)
    made = open_site().backup(file, ask, replace=replace)
    for note in made.notes:
        warn(note)
    people = counted(made.people, "person", "people")
    say(f"Backed up {people} to {made.file} ({made.bytes / 1e6:,.1f} MB), and read it back.")


@click.command()
@file_argument
@restore_options
@click.pass_obj
def restore(
    folder: Path | None, file: Path, replace: bool, revocations_from: tuple[Path, ...]
) -> None:
    """Make the site again from FILE, with only its passphrase."""
    done = Site.restore(
        file,
        folder,
        partial(read_line, "Backup passphrase"),
        replace=replace,
        revocations_from=revocations_from,
        show_code=say_recovery_code,
        trust_gate=ask_about_gate if at_terminal() else lambda door: True,
    )
    say_restoration(folder, done)
    if (place := site_folder(folder)) == Path(SITE):
        say("Now run `hushgate setup`, which starts the services.")
    else:
        say(f"The site is in {place}. For services, use `hushgate setup --restore FILE` instead.")


def say_restoration(folder: Path | None, done: Restoration) -> None:
    say(
        f"Restored {counted(done.people, 'person', 'people')} from {done.taken:%Y-%m-%d %H:%M %Z}, "
        f"after applying {counted(done.revocations, 'later revocation')} and narrowing "
        f"the access of {counted(done.narrowed, 'person', 'people')}."
    )
    if done.settings:
        say("Where site.toml changed after the backup, the narrower of the two is kept:")
    for line in done.settings:
        say(f"  {line}")
    for line in done.may_be_lost:
        say(line)
    for door in done.paired:
        say(f"The gate of {door} is paired again. If it has gone, run `hushgate unpair`.")
    if (custody := Site.custody_of(folder)).kind == "passphrase":
        say("The key is now sealed by the backup's passphrase; `hushgate key seal` moves it.")
    else:
        say(f"The site key: {custody.protection}")
    if done.replaced:
        say(f"The site that was here is in {done.replaced}. Delete that once all is well.")
    if done.gates:
        say("Sync every gate twice: they pass back what was narrowed, and drop later enrolments.")
    for note in done.notes:
        warn(note)


def ask_about_gate(door: str) -> bool:
    question = f"The backup has a gate for {door}. Is it still in your hands?"
    return click.confirm(question, default=None, err=True)
