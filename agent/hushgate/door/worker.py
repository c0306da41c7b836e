"""A thread behind a bounded queue, so that slow work never holds up its caller."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")
DRAIN_SECONDS = 2.0

log = logging.getLogger(__name__)


class Worker(Generic[T]):
    def __init__(self, name: str, handle: Callable[[T], object], capacity: int) -> None:
        self._handle = handle
        self._items: deque[T] = deque(maxlen=capacity)
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def put(self, item: T) -> bool:
        """Queue an item. Return False if the oldest was dropped to make room."""
        with self._changed:
            had_room = len(self._items) != self._items.maxlen
            if not self._closed:
                self._items.append(item)
                self._changed.notify()
            return had_room

    def close(self) -> None:
        """Give what is queued a moment to finish, and drop the rest."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        if threading.current_thread() is not self._thread:
            self._thread.join(DRAIN_SECONDS)
        with self._changed:
            self._items.clear()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._closed)
                if not self._items:
                    return
                item = self._items.popleft()
            try:
                self._handle(item)
            except Exception as error:
                # Only the type: a message could quote a card number or a secret.
                log.error("%s failed with %s.", self._thread.name, type(error).__name__)
