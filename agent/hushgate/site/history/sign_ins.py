"""Logs sign-ins. The log drops its oldest entries, so a flood of them is counted, not listed."""

import threading
from collections import Counter

from msgspec.structs import replace

from hushgate.device.context import DeviceContext
from hushgate.events import Event
from hushgate.site.operators import Operator, Operators

PERIOD_SECONDS = 3600
# How many get an entry each in a period. Failures share this, and each operator has their own.
LISTED = 10


class SignInLog:
    def __init__(self, device: DeviceContext) -> None:
        self._device, self._lock = device, threading.Lock()
        self._period: threading.Timer | None = None
        self._seen: Counter[str | None] = Counter()
        self._counted: dict[tuple[str, str | None, str | None], Event] = {}

    def signed_in(self, operator: Operator) -> None:
        self._note("signed_in", operator.name, None)

    def signed_out(self, operator: Operator) -> None:
        self._note("signed_out", operator.name, None)

    def failed(self, typed_name: str) -> None:
        """What was typed may be a password, so only a real operator's stored name is logged."""
        named = Operators(self._device).named(typed_name)
        self._note("sign_in_failed", None, named.name if named else None)

    def end_period(self) -> None:
        """Log what was only counted: one entry for each name, with the time of its first."""
        with self._lock:
            if self._period:
                self._period.cancel()
            counted = list(self._counted.values())
            self._period, self._seen, self._counted = None, Counter(), {}
        self._device.changes.report(counted)

    def _note(self, reason: str, operator: str | None, subject: str | None) -> None:
        now = self._device.clock.now()
        event = Event("", 0, now, "admin", reason, operator=operator, subject=subject)
        with self._lock:
            if self._period is None:
                self._period = threading.Timer(PERIOD_SECONDS, self.end_period)
                self._period.daemon = True
                self._period.start()
            self._seen[operator] += 1
            if self._seen[operator] > LISTED:
                first = self._counted.get(key := (reason, operator, subject), event)
                self._counted[key] = replace(first, count=(first.count or 0) + 1)
                return
        self._device.changes.report([event])
