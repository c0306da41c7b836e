"""The command `gate`."""

import json
import os
import sys
import threading
from contextlib import suppress
from datetime import tzinfo
from functools import partial
from pathlib import Path

import click

from hushgate.cli.options import json_option, open_site, site_passphrase, stop_on_signals
from hushgate.cli.output import say, warn
from hushgate.config.gate import ScreenSettings
from hushgate.crypto.custody.key_files import is_latched
from hushgate.errors import SiteError
from hushgate.events import Event
from hushgate.gate.display import Display
from hushgate.gate.relay_off import turn_relay_off
from hushgate.gate.reporter import public_event
from hushgate.site import Site
from hushgate.support.paths import site_folder
from hushgate.support.text import printable

LATCH_POLL_SECONDS = 0.5
# Enough for the alarm to reach the log, a broker and the hook.
TAMPER_EXIT_SECONDS = 10


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option("--reset-clock", is_flag=True, help="Trust the present time, and do nothing else.")
@click.option("--rearm", is_flag=True, help="Clear a tamper alarm, and do nothing else.")
@click.option("--relay-off", is_flag=True, help="Lock the door after a kill, and do nothing else.")
@click.option("--screen/--no-screen", default=None, help="Serve the door screen on 127.0.0.1.")
@json_option
@click.pass_obj
def gate(
    folder: Path | None,
    sources: tuple[str, ...],
    reset_clock: bool,
    rearm: bool,
    relay_off: bool,
    screen: bool | None,
    as_json: bool,
) -> None:
    """Watch cameras, readers and keypads, and drive the door. Default: gate.sources."""
    if rearm + reset_clock + relay_off > 1:
        raise click.UsageError("Give --rearm, --relay-off and --reset-clock one at a time.")
    if relay_off:
        say("The relay is off." if turn_relay_off(site_folder(folder)) else "There is no relay.")
        return
    if rearm:
        was_latched = Site.rearm(folder, passphrase=site_passphrase)
        say("Re-armed. The gate can start." if was_latched else "There is no tamper alarm.")
        return
    site = open_site()
    if reset_clock:
        now = site.reset_clock().astimezone(site.timezone)
        say(f"The clock is trusted again, at {now:%Y-%m-%d %H:%M %Z}.")
        return
    if site.settings.door.tamper:
        _exit_soon_after_tamper(site.folder)
    site.gate(
        sources,
        listener=partial(_show, zone=site.timezone, as_json=as_json),
        stop=stop_on_signals(),
        display=_start_screen(site, screen),
    )


def _start_screen(site: Site, is_wanted: bool | None) -> Display | None:
    """Start the door screen, if wanted. `--screen` and `--no-screen` override `[gate.screen]`."""
    settings = site.settings.gate.screen or ScreenSettings(enabled=False)
    if not (settings.enabled if is_wanted is None else is_wanted):
        return None
    from hushgate.web.screen.app import door_screen  # Only a gate with a screen needs a server.

    screen = door_screen(site.settings.door.name, settings, _tell)
    return click.get_current_context().with_resource(screen)


def _tell(words: str) -> None:
    with suppress(OSError):  # Output on a full disk must not stop the screen.
        warn(words)


def _exit_soon_after_tamper(folder: Path) -> None:
    """Force the exit if it is slow, so that a hung camera or disk cannot keep the key in memory."""
    ended = threading.Event()
    click.get_current_context().call_on_close(ended.set)

    def watch() -> None:
        while not ended.wait(LATCH_POLL_SECONDS):
            if is_latched(folder) and not ended.wait(TAMPER_EXIT_SECONDS):
                os._exit(SiteError.exit_code)

    threading.Thread(target=watch, name="tamper exit", daemon=True).start()


def _show(event: Event, words: str, *, zone: tzinfo, as_json: bool) -> None:
    """Print IDs and no names, since a journal outlives an erased person."""
    when = event.time.astimezone(zone).isoformat(timespec="seconds")
    line = " ".join(filter(None, (when, event.kind, event.reason, event.person_id, words)))
    line = json.dumps({**public_event(event), "message": words}) if as_json else printable(line)
    # Unbuffered, since a thread that is stuck in Python's buffer keeps the process from ending.
    stream = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
    with suppress(OSError):  # Output on a full disk must not stop the gate.
        stream.write(f"{line}\n".encode())
