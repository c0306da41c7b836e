"""Runs a driver on a thread of its own, restarts it after a fault, and holds its newest frame."""

import atexit
import threading
from collections.abc import Callable
from dataclasses import replace

from hushgate.capture.frames import Frame, Sensor
from hushgate.errors import SiteError, UsageError
from hushgate.support.clock import Clock

RETRY_SECONDS = 1.0
# A wait runs in real time, so a long one would miss a jump of the clock that was passed in.
RETRY_POLL_SECONDS = 0.05
CLOSE_SECONDS = 0.5
# Long enough for a network time-out: a thread still inside OpenCV can abort the interpreter's exit.
EXIT_SECONDS = 22.0
# An older frame may show someone who has left.
FRESH_SECONDS = {Sensor.CAMERA: 0.5, Sensor.FINGER_READER: 2.0}
FAULT_PAUSE_SECONDS = 0.25
DUE_POLL_SECONDS = 0.25
MAX_DROPPED = 15

_running: set["Feed"] = set()


class Feed:
    """A LiveSource. The driver runs until `stopping` is set, or raises SiteError."""

    def __init__(
        self, label: str, sensor: Sensor, driver: Callable[["Feed"], None], clock: Clock
    ) -> None:
        self.label = label
        self.sensor = sensor
        self.clock = clock
        self.stopping = threading.Event()
        self.asked = self.clock.monotonic()
        self.waiting = 0
        # Readers take the next touch only when asked, so that none overwrites another.
        self.wanted = True
        # True while a reader pauses so as not to overheat. That is not a fault.
        self.cooling = False
        # Hears of every frame, read or not, on the driver's thread. It must return at once.
        self.on_frame: Callable[[Frame], None] | None = None
        self._changed = threading.Condition()
        self._frame: Frame | None = None
        self._fault: SiteError | None = None
        self._unreported: SiteError | None = None
        self._retry_at = 0.0
        self._due: tuple[float, SiteError] | None = None
        self._thread = threading.Thread(target=self._run, args=(driver,), name=label, daemon=True)
        _running.add(self)
        self._thread.start()

    def next_frame(self, timeout: float) -> Frame | None:
        deadline = self.clock.monotonic() + timeout
        with self._changed:
            self.waiting += 1
            try:
                return self._await_frame(deadline)
            finally:
                self.waiting -= 1
                self.asked = self.clock.monotonic()

    def close(self) -> None:
        self._stop(CLOSE_SECONDS)

    def publish(self, frame: Frame) -> None:
        """Replace the newest frame. Drivers call this."""
        with self._changed:
            if not self.stopping.is_set():
                if self.on_frame:
                    self.on_frame(frame)
                if (unread := self._frame) and self.sensor is Sensor.CAMERA:
                    dropped = (*unread.dropped, unread.pixels)[-MAX_DROPPED:]
                    frame = replace(frame, dropped=dropped)
                self._frame, self._fault = frame, None
                self.wanted = False
                self._changed.notify_all()

    def working(self) -> None:
        """Clear the fault. Drivers call this when the device answers but has no frame."""
        with self._changed:
            self._fault = None

    def expect_within(self, seconds: float, fault: SiteError) -> None:
        """Report a fault unless this is called again in time. For a driver that may block."""
        with self._changed:
            self._due = self.clock.monotonic() + seconds, fault

    def _await_frame(self, deadline: float) -> Frame | None:
        # A caller that loops on a lasting fault must not spin.
        report_at = min(deadline, self.clock.monotonic() + FAULT_PAUSE_SECONDS)
        while not self.stopping.is_set():
            now = self.clock.monotonic()
            if self._due and now >= self._due[0]:
                self._frame, self._fault, self._due = None, self._due[1], None
                self._unreported = self._fault
            if fault := self._unreported or (self._fault if now >= report_at else None):
                self._unreported = None
                raise SiteError(fault.reason, fault.problem, fault.hint)
            frame, self._frame = self._frame, None
            if frame and now - (frame.taken or 0) <= FRESH_SECONDS[self.sensor]:
                return frame
            self.wanted = True
            if now >= deadline:
                return None
            wake_at = min(report_at if self._fault else deadline, now + DUE_POLL_SECONDS)
            self._changed.wait(wake_at - now)
        raise UsageError("source_closed", f"{self.label} is closed.", "Open it again.")

    def _run(self, driver: Callable[["Feed"], None]) -> None:
        while not self.stopping.is_set():
            try:
                driver(self)
            except SiteError as error:
                self._fail(error.reason, error.problem, error.hint)
            except Exception as error:  # A library's own text may quote a password.
                reason = "camera_gone" if self.sensor is Sensor.CAMERA else "reader_gone"
                problem = f"{self.label} failed with {type(error).__name__}."
                self._fail(reason, problem, "Check its cable and power.")
            while self.clock.monotonic() < self._retry_at and not self.stopping.is_set():
                self.stopping.wait(RETRY_POLL_SECONDS)
        _running.discard(self)

    def _fail(self, reason: str, problem: str, hint: str) -> None:
        with self._changed:
            self._retry_at = self.clock.monotonic() + RETRY_SECONDS
            self._frame, self._due, self.wanted = None, None, True
            # Reported once even if the device is back before anyone asks.
            self._fault = self._unreported = SiteError(reason, problem, hint)
            self._changed.notify_all()

    def _stop(self, seconds: float) -> None:
        self.stopping.set()
        with self._changed:
            self._frame = None
            self._changed.notify_all()
        self._thread.join(seconds)


@atexit.register
def _stop_all() -> None:
    for feed in list(_running):
        feed._stop(EXIT_SECONDS)
