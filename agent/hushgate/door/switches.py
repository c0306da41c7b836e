"""The inputs: the exit button, the door contact and the tamper switch."""

import threading
import time
from collections.abc import Callable
from typing import Any

from hushgate.config.door import ContactSettings, TamperSettings
from hushgate.door.faults import Fault, OnEvent
from hushgate.door.gpio import Pulser, input_line
from hushgate.support.clock import Clock

SAMPLE_SECONDS = 0.02
# The cause under which a hold or a schedule drives the relay.
KEPT_UNLOCKED = "kept unlocked"


class Switch:
    """Calls `settled(grounded)` for each sample that agrees with the one before.

    Sampling, unlike edge detection with a bounce time, cannot lose the last edge of a bounce.
    """

    def __init__(self, line: Any, settled: Callable[[bool], None], fault: Fault) -> None:
        self._line = line
        self._settled = settled
        self._fault = fault
        self._stop = threading.Event()
        settled(bool(line.is_active))
        self._thread = threading.Thread(target=self._run, name="door switch", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._line.close()

    def _run(self) -> None:
        before = None
        while not self._stop.wait(SAMPLE_SECONDS):
            try:
                grounded = bool(self._line.is_active)
            except Exception:  # Each back end raises its own kind.
                grounded = None
            self._fault.set(grounded is None)
            if grounded is not None and grounded == before:
                self._settled(grounded)
            before = grounded


class ExitButton:
    def __init__(self, normally_closed: bool, press: Callable[[], None]) -> None:
        self._normally_closed = normally_closed
        self._press = press
        self._pressed = True  # A button that is stuck at start must not unlock.

    def __call__(self, grounded: bool) -> None:
        was_pressed, self._pressed = self._pressed, grounded != self._normally_closed
        if self._pressed and not was_pressed:
            self._press()


class Contact:
    """Grounded means shut, so a cut wire reads as an open door."""

    def __init__(
        self,
        settings: ContactSettings,
        relay: Pulser | None,
        report: OnEvent,
        show: Callable[[bool], None],
        clock: Clock,
    ) -> None:
        self._settings = settings
        self._relay = relay
        self._report = report
        self._show = show
        self._clock = clock
        self._shut: bool | None = None
        self._alarm_at: float | None = None

    def __call__(self, shut: bool) -> None:
        now = self._clock.monotonic()
        was_shut, self._shut = self._shut, shut
        if shut != was_shut:
            self._show(shut)
            self._alarm_at = None if shut else now + self._settings.held_open_seconds
            if was_shut is not None:
                self._report("door", "closed" if shut else "opened")
            if was_shut and self._forced():
                self._report("alarm", "forced")
        if not shut and self._relay and self._relay.is_on_for(KEPT_UNLOCKED):
            # A door that is kept unlocked may stand open. The count starts when it locks again.
            self._alarm_at = now + self._settings.held_open_seconds
        if self._alarm_at is not None and now >= self._alarm_at:
            self._alarm_at = None
            self._report("alarm", "held_open")

    def _forced(self) -> bool:
        # Without a relay something else works the lock, and only it knows who may open.
        return (
            self._settings.forced_alarm
            and self._relay is not None
            and not self._relay.was_on_within(self._settings.grace_seconds)
        )


def watch_tamper(settings: TamperSettings, trip: Callable[[], None], report: OnEvent) -> Switch:
    """Call `trip` for each sample that shows tampering. The first is taken before this returns."""

    def settled(grounded: bool) -> None:
        if grounded != settings.normally_closed:
            trip()

    line = input_line("tamper", settings.pin)
    time.sleep(SAMPLE_SECONDS)  # A long wire reads as grounded until the pull-up has charged it.
    return Switch(line, settled, Fault("tamper_failed", report))
