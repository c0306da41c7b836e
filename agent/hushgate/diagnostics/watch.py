"""Watches a kiosk's health, and tells the log, the broker and the hook of each change, once."""

import fcntl
import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from hushgate.config.door import DoorSettings
from hushgate.device.context import DeviceContext
from hushgate.device.problems import Alarm, changes
from hushgate.device.reserve import opened
from hushgate.diagnostics.health import assess
from hushgate.diagnostics.roll_call import call_roll, silent_gates
from hushgate.door import Door
from hushgate.errors import SiteError
from hushgate.events import Event
from hushgate.gate.reporter import EventBuffer, public_event
from hushgate.support.paths import WATCH_LOCK_FILE
from hushgate.sync.gates import paired_gates
from hushgate.sync.kiosk_end import KioskState

# In seconds. A gate is silent once it has missed two rounds, so that one lost message is no alarm.
BETWEEN_ROUNDS = 10.0
GOODBYE = 10.0
# It takes a door's place in the broker's topics, and in Home Assistant.
NAME = "site-health"

log = logging.getLogger(__name__)


@contextmanager
def watching(device: DeviceContext) -> Iterator[None]:
    """Watch on a thread. Of the processes that do, one works and the others wait their turn."""
    stop = threading.Event()

    def run() -> None:
        while not stop.is_set():
            try:
                _watch_if_first(device, stop)
            except Exception as error:  # Only the type: a message could quote a secret.
                log.error("The health watch failed with %s.", type(error).__name__)
            stop.wait(BETWEEN_ROUNDS)

    thread = threading.Thread(target=run, name="health", daemon=True)
    if not device.config.link:  # A paired gate raises its own alarms, and its kiosk the rest.
        thread.start()
    try:
        yield
    finally:
        stop.set()
        if thread.is_alive():
            thread.join(GOODBYE)


def _watch_if_first(device: DeviceContext, stop: threading.Event) -> None:
    with opened(device.folder / WATCH_LOCK_FILE) as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return
        with closing(Watch(device)) as watch:
            while not stop.is_set():
                watch.look()
                stop.wait(BETWEEN_ROUNDS)


class Watch:
    """What it has raised is kept in the state, so that a restart repeats nothing."""

    def __init__(self, device: DeviceContext) -> None:
        self._device = device
        self._unlogged = EventBuffer(
            device.events, device.folder / WATCH_LOCK_FILE, None, device.clock
        )
        self._missed = self._silent = silent_gates(device)
        self._raised: list[Alarm] = []
        with suppress(SiteError):
            self._raised = [Alarm(*one) for one in device.state.read().alarms]
        self._wanted: DoorSettings | None = None
        self._outputs: Door | None = None
        self._output_faults: set[str] = set()

    def look(self) -> None:
        with suppress(SiteError):  # The list names what keeps a step from working.
            self._connect()
        with suppress(SiteError):
            missed = call_roll(self._device)
            self._silent, self._missed = missed & self._missed, missed
        health = assess(self._device, self._silent)
        listed = [one.alarm for one in health.problems]
        present = [
            one for one in listed if one in self._raised or one not in health.logged_elsewhere
        ]
        if not health.is_complete:
            present += [one for one in self._raised if one not in present]
        for kind, alarm in changes(self._raised, present):
            self._record(kind, *alarm)
        self._raised = present
        with suppress(SiteError):
            self._unlogged.flush()
        with suppress(SiteError):
            self._save()

    def close(self) -> None:
        if self._outputs:
            self._outputs.close()
        self._outputs = None

    def _connect(self) -> None:
        """Use a door's broker and hook, with none of its wiring. Follow edits of site.toml."""
        device = self._device
        device.config.refresh()
        door = device.config.settings.door
        if (wanted := DoorSettings(NAME, mqtt=door.mqtt, hook=door.hook)) != self._wanted:
            self.close()
            self._wanted = wanted
            for reason in sorted(self._output_faults):  # The new ones report their own.
                self._output_changed("recovered", reason)
            # A mistake in one of the two must not silence the other.
            for tried in (
                wanted,
                DoorSettings(NAME, mqtt=door.mqtt),
                DoorSettings(NAME, hook=door.hook),
            ):
                try:
                    self._outputs = Door(tried, device.folder, self._output_changed, device.clock)
                    return
                except SiteError as error:
                    if tried is wanted:
                        self._output_changed("fault", error.reason)

    def _output_changed(self, kind: str, reason: str) -> None:
        (self._output_faults.add if kind == "fault" else self._output_faults.discard)(reason)
        self._record(kind, reason)

    def _record(self, kind: str, reason: str, door: str | None = None) -> None:
        """An event that the log cannot take is still sent, and is logged when it can be."""
        event = Event("", 0, self._device.clock.whole_seconds(), kind, reason, door)
        self._unlogged.add(event)
        if outputs := self._outputs:
            outputs.publish(public_event(event))
        with suppress(SiteError):
            self._unlogged.flush()

    def _save(self) -> None:
        device = self._device
        saved = device.state.read()
        behind = saved.behind
        with suppress(SiteError):
            now, gates, behind = device.clock.whole_seconds(), paired_gates(device.store), {}
            current = KioskState(device.folder, device.store, device.config) if gates else None
            for gate in gates:
                if current and not current.is_held_by(gate):
                    held, since = saved.behind.get(gate.keys.id, (None, now))
                    since = min(since, now) if held == gate.confirmed else now
                    behind[gate.keys.id] = gate.confirmed, since
        found = self._raised, self._silent, behind, frozenset(self._output_faults.copy())
        if found != (saved.alarms, saved.silent_gates, saved.behind, saved.output_faults):
            with device.reserve.lent(), device.state.editing() as state:
                state.alarms = list(self._raised)
                state.silent_gates, state.behind, state.output_faults = found[1:]
