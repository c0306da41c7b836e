"""The one source of time. It is passed in, so that a test can move it."""

import time
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from msgspec import Struct


class Reading(Struct, frozen=True):
    """A time, with what another process needs to measure an interval from it."""

    time: datetime
    uptime: float
    boot: str  # Empty if the system does not name its boots.

    def is_same_boot(self, earlier: "Reading") -> bool:
        # Two threads can take their readings in one order and use them in the other.
        return bool(self.boot) and self.boot == earlier.boot and self.uptime > earlier.uptime - 60

    def least_since(self, earlier: "Reading") -> timedelta:
        """Return the time that has surely passed. Nothing counts it from one boot to the next."""
        seconds = self.uptime - earlier.uptime if self.boot == earlier.boot else 0
        return timedelta(seconds=max(0, seconds))


class Clock:
    def now(self) -> datetime:
        """Return the wall clock's time in UTC. It can jump either way."""
        return datetime.now(UTC)

    def whole_seconds(self) -> datetime:
        """Return `now` as records store it."""
        return self.now().replace(microsecond=0)

    def monotonic(self) -> float:
        """Return seconds on a clock that only goes forward, for measuring intervals."""
        return time.monotonic()

    def reading(self) -> Reading:
        return Reading(self.whole_seconds(), self.monotonic(), _boot_id())


@cache
def _boot_id() -> str:
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return ""


SYSTEM_CLOCK = Clock()
