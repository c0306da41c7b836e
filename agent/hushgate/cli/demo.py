"""The command `demo`. It runs on synthetic fingers, in a temporary site."""

import shlex
from contextlib import ExitStack, chdir, closing
from dataclasses import dataclass
from pathlib import Path

import click

from hushgate.backup.nightly import new_passphrase
from hushgate.cli.console import PORT
from hushgate.cli.options import stop_on_signals
from hushgate.cli.output import say
from hushgate.config.gate import ScreenSettings
from hushgate.demo.door import SimulatedDoor
from hushgate.demo.furnishing import furnish
from hushgate.demo.prints import FOLDER
from hushgate.demo.theft import try_print
from hushgate.errors import SiteError
from hushgate.site import Site
from hushgate.support.paths import throw_away_folder
from hushgate.web.app import console_app
from hushgate.web.console import Console
from hushgate.web.screen.app import screen_app
from hushgate.web.screen.simulator import simulator_routes
from hushgate.web.server import Address, serving

ADMIN = "demo"
SITE = "site"


@dataclass(frozen=True)
class Command:
    line: str
    exit_code: int = 0


@dataclass(frozen=True)
class Attack:
    """The thief tries a person's own print on their record."""

    name: str
    works: bool
    badge: str | None = None


SCRIPT: dict[str, list[Command | Attack]] = {
    "Make a site, and enrol two synthetic fingers. Each person gets a badge, which is a QR code.": [
        Command("init --modality finger"),
        Command("enroll Ana people/Ana --badge ana.png"),
        Command("enroll Bo people/Bo --badge bo.png"),
    ],
    "A badge with its holder's finger is recognised. Neither is enough alone.": [
        Command("verify --badge ana.png door/ana.png"),
        Command("verify --badge bo.png door/bo.png"),
        Command("verify --badge ana.png door/stranger.png", 1),
        Command("verify door/ana.png", 1),
    ],
    "Ana puts a second badge on her phone, and then loses the first. She gives no new print.": [
        Command("badge add Ana --with ana.png --out phone.png"),
        Command("badge cancel Ana --number 1"),
        Command("verify --badge ana.png door/ana.png", 1),
        Command("verify --badge phone.png door/ana.png"),
    ],
    "A thief has the store, its key and each person's own print, and runs `audit`'s attack.": [
        Attack("Bo", works=False),
        Attack("Ana", works=False),
        Attack("Ana", works=False, badge="ana.png"),
    ],
    "What remains: an intruder who stays in a gate sees each badge that is shown to it.": [
        Attack("Ana", works=True, badge="phone.png"),
    ],
    "With --walk-up, a finger alone is enough: for the door, and for the same thief.": [
        Command("init --modality finger --walk-up"),
        Command("enroll Chidi people/Chidi"),
        Command("verify door/chidi.png"),
        Attack("Chidi", works=True),
        Attack("Bo", works=False),
    ],
}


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
    with throw_away_folder() as place, chdir(place):
        for name in ("people", "door"):
            Path(name).symlink_to(FOLDER / name)
        for heading, steps in SCRIPT.items():
            say(f"# {heading}")
            for step in steps:
                if not (_run(context, step) if isinstance(step, Command) else _attack(step)):
                    problem = "The demo's last step gave the wrong result."
                    raise SiteError("self_test_failed", problem, "Install Hushgate again.")
            say("")
    say("This site, its key and its badges are now deleted.")
    say("Start your own with `hushgate init --modality finger`, or `--modality face`.")


def _run(context: click.Context, command: Command) -> bool:
    say(f"$ hushgate {command.line}")
    arguments = ["--site", SITE, *shlex.split(command.line)]
    try:
        code = context.find_root().command.main(arguments, standalone_mode=False) or 0
    except SystemExit as stop:
        code = stop.code
    return bool(code == command.exit_code)


def _attack(attack: Attack) -> bool:
    with Site(SITE) as site:
        hits, needed = try_print(site, attack.name, attack.badge)
    held = f", with the badge {attack.badge}" if attack.badge else ""
    result = "The record confirms the print" if hits >= needed else "The thief gets nothing"
    say(f"{attack.name}'s print{held}: {hits} hits, and a match needs {needed}. {result}.")
    return (hits >= needed) == attack.works


def _serve_demo(port: int) -> None:
    stop = stop_on_signals()
    with ExitStack() as cleanup:
        folder, badges = furnish(cleanup.enter_context(throw_away_folder()))
        site, background_site, gate_site = (cleanup.enter_context(Site(folder)) for _ in range(3))
        door = SimulatedDoor(gate_site, badges)
        settings = ScreenSettings(preview=True)
        screen = screen_app(door.display, site.settings.door.name, settings, simulator_routes(door))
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
            say(f"Try a sample badge and finger at the simulated door: {screen_url}")
            say(f"Everything in {folder} is made up. Ctrl-C stops the demo and deletes it.")

        door.run(stop, on_start=announce)
    say("The demo site has been deleted.")
