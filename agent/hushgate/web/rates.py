"""Keeps one caller's flood from holding up the others. It all runs on the server's one thread."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager

from hushgate.policy.throttle import RateCap
from hushgate.web.answers import HttpError

MAX_RATES = 10_000
MAX_GUESSES_AT_ONCE = 2
MAX_GUESSES_WAITING = 128


class Rates:
    def __init__(self) -> None:
        self._caps: dict[Hashable, RateCap] = {}  # The least recently used comes first.

    def count(self, key: Hashable, per_minute: int, now: float) -> float:
        """Count a request and return 0, or else return the seconds until it would be allowed."""
        cap = self._caps[key] = self._caps.pop(key, RateCap(per_minute))
        if len(self._caps) > MAX_RATES:
            del self._caps[next(iter(self._caps))]
        if not (seconds := cap.wait(now)):
            cap.count(now)
        return seconds


class Guesses:
    """Sign-ins wait here, or their slow hashes would take the threads that a lockdown needs."""

    def __init__(self) -> None:
        self._turns, self._waiting = asyncio.Semaphore(MAX_GUESSES_AT_ONCE), 0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        if self._waiting >= MAX_GUESSES_WAITING:
            problem = "Too many people are signing in."
            raise HttpError(429, "too_many", problem, "Try again shortly.", Retry_After="5")
        self._waiting += 1
        try:
            async with self._turns:
                yield
        finally:
            self._waiting -= 1
