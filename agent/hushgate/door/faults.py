"""How drivers say that something is wrong, or right again."""

import threading
from collections.abc import Callable

OnEvent = Callable[[str, str], None]  # Takes an event's kind and reason.


class Fault:
    """A lasting condition, reported once when it starts and once when it ends."""

    def __init__(self, reason: str, report: OnEvent) -> None:
        self._reason = reason
        self._report = report
        self._present = False
        self._lock = threading.Lock()

    def set(self, present: bool) -> None:
        with self._lock:
            if present != self._present:
                self._present = present
                self._report("fault" if present else "recovered", self._reason)
