"""Keeps an answer for its operator a while, so that a reload or a closed tab does not lose it."""

import threading
from typing import Generic, TypeVar

from hushgate.site.operators import Operator

T = TypeVar("T")


class Kept(Generic[T]):
    """Values stay in memory, by owner and key, until they are dropped or their time is up."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._held: dict[tuple[str, str], tuple[T, threading.Timer]] = {}
        self._lock = threading.RLock()

    def keep(self, owner: Operator | None, value: T, key: str = "") -> None:
        """A program has no page to lose, so nothing is kept for a token."""
        if owner is None or owner.kind == "token":
            return
        expiry = threading.Timer(self.seconds, self.drop, [owner.logged_as, key])
        expiry.daemon = True
        with self._lock:
            self.drop(owner.logged_as, key)
            self._held[owner.logged_as, key] = value, expiry
            expiry.start()

    def of(self, owner: str) -> dict[str, T]:
        with self._lock:
            return {key: held[0] for (whose, key), held in self._held.items() if whose == owner}

    def drop(self, owner: str, key: str = "") -> None:
        with self._lock:
            if held := self._held.pop((owner, key), None):
                held[1].cancel()

    def close(self) -> None:
        with self._lock:
            for owner, key in list(self._held):
                self.drop(owner, key)
