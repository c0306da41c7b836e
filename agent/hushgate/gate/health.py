"""Checks the parts of a site that every decision needs."""

import threading
from typing import get_args

from hushgate.device.context import DeviceContext
from hushgate.errors import HushgateError
from hushgate.gate.reporter import Reporter
from hushgate.policy.timekeeping import ClockAlarm

# The subject of a fault that keeps everyone out.
SITE = "site"


class HealthMonitor:
    """Nobody is admitted while the rules, the store, the log or the clock's record is unusable."""

    def __init__(self, device: DeviceContext, reporter: Reporter) -> None:
        self._device, self._reporter, self._lock = device, reporter, threading.RLock()
        self.matchers = device.config.matchers()  # The handlers start afresh when this is replaced.
        self._alarms: set[str] = set()
        # By source, the store's modification stamp when a decision met a damaged record.
        self._damaged: dict[str, int] = {}

    def check(self) -> None:
        device = self._device
        with self._lock:
            try:
                device.reserve.fill()
                device.config.require_no_mistake()
                self.matchers = device.config.matchers()
                device.store.hashing_keys()
                self._reporter.flush()
                self._check_clock()
                if event := device.door_rules.log_change(device.events):
                    self._reporter.announce(event)
                self._set_alarm("no_rules", device.door_rules.are_groups_missing())
            except Exception as error:
                self._reporter.fault(SITE, error)
            else:
                self._reporter.recovered(SITE)

    def decision_failed(self, source: str, error: Exception) -> None:
        """Record a fault of the site if a check finds one, or else a fault of this source."""
        with self._lock:
            self.check()
            if SITE not in self._reporter.faults:
                if isinstance(error, HushgateError) and error.reason == "store_damaged":
                    self._damaged[source] = self._device.store.modified()
                self._reporter.fault(f"deciding for {source}", error)

    def decision_made(self, source: str) -> None:
        # Reading another person's record does not show that the damaged one was repaired.
        if source not in self._damaged or self._damaged[source] != self._device.store.modified():
            self._damaged.pop(source, None)
            self._reporter.recovered(f"deciding for {source}")

    def _set_alarm(self, reason: str, is_raised: bool) -> None:
        if is_raised != (reason in self._alarms):
            self._alarms ^= {reason}  # Adds it or removes it.
            self._reporter.record("alarm" if is_raised else "recovered", reason)

    def _check_clock(self) -> None:
        time = self._device.time.status()
        for reason in get_args(ClockAlarm):
            self._set_alarm(reason, time.alarm == reason)
        self._set_alarm("sync_overdue", time.is_overdue)
        self._set_alarm("out_of_date", time.is_out_of_date)
        self._device.time.save()
