"""Keeps the relay in step with the door's mode: normal, held, scheduled or lockdown."""

import math
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

from hushgate.device.context import DeviceContext
from hushgate.door import Door
from hushgate.door_control.state import MAX_ALARMS, DoorMode, DoorReport
from hushgate.errors import SiteError
from hushgate.gate.reporter import Reporter

# The relay is kept on only this far ahead, so that a gate which hangs locks its door.
LEASE_SECONDS = 3.0
# A schedule leaves a failed relay alone this long, so that its faults do not fill the log.
RELAY_REST_SECONDS = 60.0
ENDINGS = {"held": "hold_ended", "scheduled": "schedule_ended", "lockdown": "lockdown_ended"}


class DoorModes:
    """Any thread may call any method. Locking never waits for the disk; unlocking does."""

    def __init__(
        self, device: DeviceContext, reporter: Reporter, door: Door, on_lockdown: Callable[[], None]
    ) -> None:
        self._on_lockdown = on_lockdown  # Called for as long as one lasts.
        self._device, self._clock, self._reporter, self._door = device, device.clock, reporter, door
        self._lock, self._saving = threading.RLock(), threading.Lock()
        self._hold: tuple[float, datetime] | None = None  # Its end, by both clocks.
        self._is_scheduled = self._is_stopped = False
        # True from a lockdown's arrival until it is in the store, which may be never.
        self.has_unsaved_lockdown = False
        self._relay_failed = -math.inf
        self._logged: DoorMode = "normal"
        self._saved: DoorReport | None = None
        reporter.on_fault = self._fault

    @property
    def is_locked_down(self) -> bool:
        return self.has_unsaved_lockdown or self._device.config.lockdown.is_on

    @property
    def mode(self) -> DoorMode:
        if self.is_locked_down:
            return "lockdown"
        return "held" if self._hold else "scheduled" if self._is_scheduled else "normal"

    def hold(self, seconds: float) -> None:
        """Hold the door open. The caller has already logged that."""
        until = self._clock.whole_seconds() + timedelta(seconds=round(seconds))
        with self._lock:
            self._hold, self._logged = (self._clock.monotonic() + seconds, until), "held"
            self._drive()

    def end_hold(self) -> None:
        with self._lock:
            self._hold = None
            self._drive()

    def lock_down(self) -> None:
        with self._lock:
            self.has_unsaved_lockdown = True
            self._drive()

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            self._drive()

    def tick(self) -> None:
        """Renew the relay's lease, and end a hold whose time has come."""
        with self._lock:
            self._drive()

    def review(self, operator: str | None = None) -> None:
        """Follow the schedule, log a change of mode, and save the report if it has changed."""
        with self._saving:
            is_due = self._is_schedule_due()
            with self._lock:
                self._is_scheduled = self._is_scheduled and is_due
                self._drive()
            self._log_change(operator)
            if is_due and self.mode == "normal":
                with suppress(SiteError):  # The health check reports a log that takes nothing.
                    self._reporter.announce(self._reporter.log_now("door", "schedule_started"))
                    with self._lock:
                        self._is_scheduled, self._logged = True, "scheduled"
                        self._drive()
            if (report := self.report()) != self._saved:
                with suppress(SiteError):
                    with self._device.state.editing() as state:
                        state.door = report
                    self._saved = report

    def report(self) -> DoorReport:
        with self._lock:
            report = DoorReport(
                self.mode,
                not self._is_stopped,
                self._hold[1] if self._hold else None,
                self._reporter.standing_alarms()[:MAX_ALARMS],
                self._door.has_relay,
                self._door.has_panel,
                self._device.config.lockdown.serial,
            )
        return self._device.with_sync_terms(report)

    def _is_schedule_due(self) -> bool:
        is_resting = self._clock.monotonic() - self._relay_failed < RELAY_REST_SECONDS
        if self._is_stopped or is_resting or self._reporter.faults or not self._door.has_relay:
            return False
        try:
            return self._device.door_rules.is_scheduled_open()
        except Exception:  # Whatever it is, the door locks, and the health check names it.
            return False

    def _drive(self) -> None:
        now = self._clock.monotonic()
        if self.is_locked_down or self._is_stopped or self._reporter.faults:
            self._hold, self._is_scheduled = None, False
        if self.is_locked_down:
            self._door.lock()
            self._on_lockdown()
        if self._hold and now >= self._hold[0]:
            self._hold = None
        left = math.inf if self._is_scheduled else self._hold[0] - now if self._hold else 0
        self._door.keep_unlocked(min(left, LEASE_SECONDS))

    def _log_change(self, operator: str | None) -> None:
        with self._lock:
            before, mode = self._logged, self.mode
            self._logged = mode
        if mode == before:
            return
        if "lockdown" in (before, mode):
            operator = operator or self._device.config.lockdown.operator
        if before in ENDINGS:
            self._reporter.record("door", ENDINGS[before], operator=operator)
        if mode == "lockdown":
            self._reporter.record("door", "lockdown", operator=operator)

    def _fault(self, reason: str) -> None:
        with self._lock:
            self._hold = None
            if reason == "relay_failed":
                self._relay_failed, self._is_scheduled = self._clock.monotonic(), False
            self._drive()
