"""Claims GPIO lines through gpiozero, pulses the outputs, and samples the switches."""

import math
import os
import threading
import time
from collections.abc import Callable
from typing import Any

from hushgate.config.door import ContactSettings, OutputSettings, TamperSettings
from hushgate.door.faults import Fault, OnEvent
from hushgate.door.gpio_chip import header_pin_factory
from hushgate.errors import SiteError
from hushgate.support.clock import Clock
from hushgate.support.extras import missing_extra

# These make a line an output before they set its level.
BLIPPING_BACK_ENDS = {"NativeFactory", "PiGPIOFactory"}
RETRY_SECONDS = 0.1
# A wait runs in real time, so a long one would miss a jump of the clock that was passed in.
MAX_WAIT_SECONDS = 0.1

SAMPLE_SECONDS = 0.02
# The cause under which a hold or a schedule drives the relay.
KEPT_UNLOCKED = "kept unlocked"


def output_line(key: str, settings: OutputSettings) -> Any:
    """Claim an output line, which is off from that moment."""
    return _claim(key, lambda gpiozero: _output(gpiozero, key, settings))


def input_line(key: str, number: int) -> Any:
    """Claim an input line, which is active while a switch joins it to ground."""
    return _claim(key, lambda gpiozero: gpiozero.InputDevice(number, pull_up=True))


def _output(gpiozero: Any, key: str, settings: OutputSettings) -> Any:
    # By name, because a back end cannot be imported without its library.
    back_end = {kind.__name__ for kind in type(gpiozero.Device.pin_factory).__mro__}
    if "LGPIOFactory" in back_end:
        from hushgate.door.lgpio_output import LgpioOutput

        return LgpioOutput(settings.pin, settings.active_low)
    if key == "relay" and settings.active_low and back_end & BLIPPING_BACK_ENDS:
        raise OSError("without lgpio, an active-low relay would unlock for a moment at each start")
    return gpiozero.OutputDevice(
        settings.pin, active_high=not settings.active_low, initial_value=False
    )


def _start_back_end(device: Any) -> None:
    wanted = os.environ.get("GPIOZERO_PIN_FACTORY", "lgpio").lower()
    if device.pin_factory is None and wanted == "lgpio":
        device.pin_factory = header_pin_factory()
    device.ensure_pin_factory()


def _claim(key: str, make: Callable[[Any], Any]) -> Any:
    try:
        import gpiozero
    except ImportError:
        raise missing_extra("gpiozero") from None
    try:
        _start_back_end(gpiozero.Device)
        return make(gpiozero)
    except Exception as error:  # Each back end raises its own kind.
        raise SiteError(
            "no_gpio",
            f"Cannot use `door.{key}.pin`: {str(error).rstrip('.!')}.",
            "Check that lgpio is installed, that this user is in the gpio group, "
            "and that no other program holds the pin.",
        ) from None


class Pulser:
    """An output that is on while any cause has time left, and then switches itself off."""

    def __init__(self, line: Any, fault: Fault, clock: Clock) -> None:
        self._line = line
        self._fault = fault
        self._clock = clock
        self._deadlines: dict[str, float] = {}
        self._on: bool | None = False  # None after a failed write.
        self._last_on = -math.inf
        self._closed = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="door pulse", daemon=True)
        self._thread.start()

    def pulse(self, seconds: float, cause: str = "") -> None:
        with self._changed:
            if not self._closed:
                self._deadlines[cause] = self._clock.monotonic() + seconds
                self._drive()
                self._changed.notify()

    def end(self, cause: str = "") -> None:
        with self._changed:
            if self._deadlines.pop(cause, None) is not None:
                self._drive()
                self._changed.notify()

    def is_on_for(self, cause: str) -> bool:
        with self._changed:
            return bool(self._on) and cause in self._deadlines

    def was_on_within(self, seconds: float) -> bool:
        with self._changed:
            return bool(self._on) or self._clock.monotonic() - self._last_on <= seconds

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._deadlines.clear()
            self._drive()
            self._changed.notify()
        self._thread.join()
        self._line.close()

    def _drive(self) -> None:
        now = self._clock.monotonic()
        self._deadlines = {cause: end for cause, end in self._deadlines.items() if end > now}
        wanted = bool(self._deadlines)
        if wanted == self._on:
            return
        if self._on:
            self._last_on = now
        try:
            self._line.value = wanted
            self._on = wanted
        except Exception:  # Each back end raises its own kind.
            # From here on the only write that is retried is "off".
            self._deadlines.clear()
            self._on = None
        self._fault.set(self._on is None)

    def _run(self) -> None:
        with self._changed:
            while not self._closed:
                self._drive()
                if self._deadlines:
                    left = max(self._deadlines.values()) - self._clock.monotonic()
                    self._changed.wait(min(left, MAX_WAIT_SECONDS))
                else:
                    self._changed.wait(RETRY_SECONDS if self._on is None else None)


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
