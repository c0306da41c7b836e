"""Checks the parts of a site that every decision needs."""

import threading

from hushgate.device.context import DeviceContext
from hushgate.device.problems import Alarm, changes, clock_problems, disk_problems, rule_problems
from hushgate.errors import HushgateError
from hushgate.gate.reporter import Reporter

# The subject of a fault that keeps everyone out.
SITE = "site"
SECONDS_BETWEEN_PROBES = 15


class HealthMonitor:
    """Nobody is admitted while the rules, the store, the log or the clock's record is unusable."""

    def __init__(self, device: DeviceContext, reporter: Reporter) -> None:
        self._device, self._reporter, self._lock = device, reporter, threading.RLock()
        self.matchers = device.config.matchers()  # The handlers start afresh when this is replaced.
        self._raised: list[Alarm] = []
        self._probed = device.clock.monotonic()  # Logging its start tries the log.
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
                self._probe_log()
                if event := device.door_rules.log_change(device.events):
                    self._reporter.announce(event)
                self._raise_alarms()
                device.time.save()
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

    def _probe_log(self) -> None:
        """Find damage before the next person does. The fault's own event then keeps trying."""
        if (now := self._device.clock.monotonic()) - self._probed >= SECONDS_BETWEEN_PROBES:
            self._probed = now
            self._device.events.probe()

    def _raise_alarms(self) -> None:
        device = self._device
        found = (
            *clock_problems(device),
            *rule_problems(device),
            *disk_problems(device, self._raised),
        )
        present = [problem.alarm for problem in found]
        for kind, alarm in changes(self._raised, present):
            self._reporter.record(kind, alarm.reason)
        self._raised = present
