"""Keeps a value for its operator a while, such as an answer that a closed tab would lose."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from hushgate.site.operators import Operator
from hushgate.support.text import ignore

T = TypeVar("T")


class Kept(Generic[T]):
    """Values stay in memory, by owner and key, until they are dropped or their time is up."""

    def __init__(self, seconds: float, on_drop: Callable[[T], None] = ignore) -> None:
        self.seconds, self._on_drop = seconds, on_drop
        self._held: dict[tuple[str, str], tuple[T, threading.Timer]] = {}
        self._lock = threading.RLock()

    def __len__(self) -> int:
        return len(self._held)

    def keep(self, owner: Operator | None, value: T, key: str = "") -> None:
        """A program has no page to lose, so nothing is kept for a token."""
        if owner and owner.kind != "token":
            self._put(owner.logged_as, value, key)

    def _put(self, owner: str, value: T, key: str) -> None:
        expiry = threading.Timer(self.seconds, self.drop, [owner, key])
        expiry.daemon = True
        with self._lock:
            self.drop(owner, key)
            self._held[owner, key] = value, expiry
            expiry.start()

    def of(self, owner: str) -> dict[str, T]:
        with self._lock:
            return {key: held[0] for (whose, key), held in self._held.items() if whose == owner}

    def drop(self, owner: str, key: str = "") -> None:
        with self._lock:
            held = self._held.pop((owner, key), None)
        if held:
            held[1].cancel()
            self._on_drop(held[0])

    def close(self) -> None:
        for owner, key in list(self._held):
            self.drop(owner, key)
