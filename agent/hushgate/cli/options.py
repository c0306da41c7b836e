"""Options that several commands share."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING

import click

import hushgate.site
from hushgate.cli.output import warn
from hushgate.errors import SiteError
from hushgate.rcph import SCHEMES

if TYPE_CHECKING:  # Slow to import, and opening a site does not need it.
    from hushgate.site import Site

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

LONGEST_LINE = 4096
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
OUT_FILE = click.Path(dir_okay=False, path_type=Path)
MODALITY = click.Choice(sorted({modality for modality, _, _ in SCHEMES}), case_sensitive=False)

modality_option = click.option(
    "--modality", type=MODALITY, help="What the samples are, if the site has several kinds."
)
face_option = click.option("--face", metavar="SOURCE", multiple=True, help="A face sample.")
finger_option = click.option("--finger", metavar="SOURCE", multiple=True, help="A fingerprint.")
dpi_option = click.option(
    "--dpi", type=float, help="The prints' resolution. Default: measured from the ridges."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print lines of JSON.")


def option_group(*options: Decorator) -> Decorator:
    """Return one decorator that adds these options, in this order."""
    return lambda command: reduce(lambda inner, add: add(inner), reversed(options), command)


batch_options = option_group(
    click.option(
        "--badges",
        type=click.Path(path_type=Path),
        metavar="OUT",
        help="For many people: OUT.pdf is a print sheet, and any other OUT a folder of pictures.",
    ),
    click.option("--stickers", is_flag=True, help="Print stickers, for cards that they carry."),
)


def at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def read_line(what: str, *, confirm: bool = False) -> str:
    """Read a secret from a prompt or standard input. An argument would show in `ps`."""
    if sys.stdin is None:
        return ""
    if sys.stdin.isatty():
        return str(click.prompt(what, hide_input=True, confirmation_prompt=confirm, err=True))
    # Unbuffered, to leave later lines to whoever reads the descriptor, such as a keypad.
    stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    return stream.readline(LONGEST_LINE).decode(errors="surrogateescape").strip()


def read_secret(what: str, *, confirm: bool = False) -> str:
    """Read a keypad code or PIN. The site's passphrase, if it has one, always comes before it."""
    with suppress(SiteError):  # Opening the site will report it.
        if hushgate.site.Site.custody_of(click.get_current_context().obj).kind == "passphrase":
            site_passphrase()
    return read_line(what, confirm=confirm)


def site_passphrase() -> str:
    """Ask for the site's passphrase, at most once a command."""
    answers = click.get_current_context().meta
    if "hushgate.passphrase" not in answers:
        answers["hushgate.passphrase"] = read_line("Site passphrase")
    return answers["hushgate.passphrase"]


def open_site() -> Site:
    """Open the site that --site names. It is closed when the command ends."""
    context = click.get_current_context()
    return context.with_resource(hushgate.site.Site(context.obj, passphrase=site_passphrase))


def warn_until_synced(site: Site) -> None:
    if site.has_gates():
        warn("Gates admit them until `hushgate sync` reaches each. See `hushgate gates`.")


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        earlier = signal.signal(number, lambda *_: stop.set())
        click.get_current_context().call_on_close(partial(signal.signal, number, earlier))
    return stop
