"""The commands `console` and `demo`. A demo runs on synthetic fingers, in a temporary site."""

import ipaddress
import os
import shlex
import tempfile
import time
from contextlib import ExitStack, chdir, closing
from importlib import resources
from pathlib import Path

import click

from hushgate.cli.options import FILE, open_site, stop_on_signals
from hushgate.cli.output import say
from hushgate.config.gate import ScreenSettings
from hushgate.crypto.custody.holders import forbid_core_dumps
from hushgate.demo.door import SimulatedDoor
from hushgate.demo.furnishing import furnish
from hushgate.errors import SiteError
from hushgate.install.nightly_backup import new_passphrase
from hushgate.site import Site
from hushgate.support.paths import STORE_FILE
from hushgate.web.app import console_app
from hushgate.web.console import Console
from hushgate.web.screen.app import screen_app
from hushgate.web.screen.simulator import simulator_routes
from hushgate.web.server import Address, serving

PORT = 8470
# A gate on the same machine comes first.
NICENESS = 10

ADMIN = "demo"

# Each command, with the exit code that it must give.
SCRIPT = {
    "Make a site, and enrol three synthetic fingers from three impressions each.": [
        ("init --modality finger", 0),
        ("enroll --from-dir people", 0),
    ],
    "Fresh impressions are recognised, and a stranger is not.": [
        ("verify door/ana.png", 0),
        ("verify door/bo.png", 0),
        ("verify door/chidi.png", 0),
        ("verify door/stranger.png", 1),
    ],
    "Revoking erases a person.": [("revoke Bo", 0), ("verify door/bo.png", 1), ("list", 0)],
}
DIGESTS_SHOWN = 5


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=PORT, show_default=True)
@click.option("--listen", default="127.0.0.1", metavar="ADDRESS", help="Any other needs TLS.")
@click.option("--name", "names", multiple=True, metavar="HOST", help="A name that browsers use.")
@click.option("--certificate", type=FILE, metavar="FILE", help="Serve TLS with this PEM file.")
@click.option("--key", type=FILE, metavar="FILE", help="The certificate's private key.")
def console(
    port: int, listen: str, names: tuple[str, ...], certificate: Path | None, key: Path | None
) -> None:
    """Serve the front desk's pages and the HTTP API."""
    address = Address(port, listen, certificate, key)
    if not names and ipaddress.ip_address(listen).is_unspecified:
        raise click.UsageError("Give --name, with the name or address that browsers will use.")
    forbid_core_dumps()  # Before the key is read.
    os.nice(NICENESS)
    shared, stop = Console(open_site(), open_site()), stop_on_signals()
    shared.warm_up()
    names = names or (listen,)
    with serving(console_app(shared, names), address, names[0]) as url, closing(shared):
        say(f"The console is at {url}")
        if secret := shared.site.operators.invite_first_admin():
            say("It has no admin yet. This link makes one, and works once within a day:")
            say(f"{url}/#/welcome/{secret}")
        while not stop.is_set():  # A signal handler that sets an event can deadlock with a wait.
            time.sleep(0.2)


def _serve_demo(port: int) -> None:
    forbid_core_dumps()
    stop = stop_on_signals()
    with ExitStack() as cleanup:
        folder = furnish(Path(cleanup.enter_context(tempfile.TemporaryDirectory("", "hushgate-"))))
        site, background_site, gate_site = (cleanup.enter_context(Site(folder)) for _ in range(3))
        door = SimulatedDoor(gate_site)
        screen = screen_app(
            door.display, site.settings.door.name, ScreenSettings(), simulator_routes(door)
        )
        screen_url = cleanup.enter_context(serving(screen, Address(0)))
        console = Console(site, background_site, demo_screen=screen_url)
        url = cleanup.enter_context(serving(console_app(console), Address(port)))
        cleanup.enter_context(closing(console))
        password = new_passphrase()
        admin = site.operators.accept(site.operators.invite(ADMIN, "admin"), password)

        def announce() -> None:
            say("Sign in to the console with this link, which works once:")
            say(f"{url}/#/sign-in/{console.sign_ins.new_link(admin)}")
            say(f"After that, the name is {ADMIN} and the password is {password}")
            say(f"Try a sample finger at the simulated door: {screen_url}")
            say(f"Everything in {folder} is made up. Ctrl-C stops the demo and deletes it.")

        door.run(stop, on_start=announce)
    say("The demo site has been deleted.")


@click.command()
@click.option("--console", is_flag=True, help="Serve the console and a simulated door instead.")
@click.option("--port", type=click.IntRange(0, 65535), help="The console's. Default: 8470.")
@click.pass_context
def demo(context: click.Context, console: bool, port: int | None) -> None:
    """See it work, offline, in a temporary site."""
    if console:
        _serve_demo(PORT if port is None else port)
        return
    if port is not None:
        raise click.UsageError("--port goes with --console.")
    prints = resources.files("hushgate") / "demo_prints"
    with tempfile.TemporaryDirectory(prefix="hushgate-") as folder, chdir(str(prints)):
        for heading, commands in SCRIPT.items():
            say(f"# {heading}")
            for command, expected in commands:
                say(f"$ hushgate {command}")
                if _run(context, "--site", folder, *shlex.split(command)) != expected:
                    problem = f"`hushgate {command}` gave the wrong result."
                    raise SiteError("self_test_failed", problem, "Install Hushgate again.")
            say("")
        _show_store(Path(folder))


def _run(context: click.Context, *arguments: str) -> object:
    try:
        return context.find_root().command.main(arguments, standalone_mode=False) or 0
    except SystemExit as stop:
        return stop.code


def _show_store(folder: Path) -> None:
    say(f"# {STORE_FILE} is encrypted. It holds names, dates and keyed digests, and no image.")
    with Site(folder) as site:
        for person in site.store.people():
            for credential_id in site.store.credentials_of(person):
                digests = site.store.credential(credential_id)[1].digests
                first = digests[:DIGESTS_SHOWN].tobytes().hex(" ", digests.itemsize)
                say(f"{person.name:<6} {len(digests):,} digests: {first} ...")
    say("Without site.key the file shows nothing. With it, digests are as good as templates.")
    say("Start your own site with `hushgate init --modality finger`; this one is now deleted.")
