"""Limits on guessing. The caller supplies the time."""

from datetime import datetime, timedelta

from msgspec import Struct

FREE_FAILURES = 5
FIRST_DELAY = timedelta(seconds=30)
MAX_DELAY = timedelta(hours=1)


class Failures(Struct, frozen=True):
    """One person's wrong secrets since their last right one."""

    count: int
    last: datetime
    resets: int = 0  # The person's `lockout_resets` at the time.

    @property
    def ends(self) -> datetime:
        """When the lock-out ends, if there is one."""
        doublings = min(max(self.count - FREE_FAILURES, 0), 16)
        return self.last + min(FIRST_DELAY * (1 << doublings), MAX_DELAY)

    def blocks(self, now: datetime) -> bool:
        return self.count >= FREE_FAILURES and now < self.ends


def share_of_rate(failures: int) -> float:
    """Return how much of the stranger rate an attempt may spend after so many recent failures.

    However many attempts there are, their shares add up to less than pi^2 / 6, or 1.65.
    """
    return 1 / (failures + 1) ** 2


class RateCap:
    """A leaky bucket. It spaces attempts out, and never refuses one."""

    def __init__(self, per_minute: int) -> None:
        self._interval = 60 / per_minute
        self._burst = per_minute // 2 * self._interval
        self._empty_at = float("-inf")

    def wait(self, now: float) -> float:
        """Return the seconds until the next attempt."""
        return max(0, self._empty_at - self._burst - now)

    def count(self, now: float) -> None:
        """Count one attempt towards the cap."""
        self._empty_at = min(max(self._empty_at, now), now + self._burst) + self._interval
