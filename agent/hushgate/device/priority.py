"""Lets a change that shuts someone out go before an import, in any thread or process.

The urgent change holds a shared lock on a file. The import sees that, and steps aside.
"""

import fcntl
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from hushgate.device.reserve import opened
from hushgate.errors import SiteError
from hushgate.support.paths import URGENT_LOCK_FILE

T = TypeVar("T")

LOOK_SECONDS = 0.02
# Long enough for `sync --follow` to take a change to the gates, which also needs the store.
SYNC_SECONDS = 5.0
MAX_RESTARTS = 20


class _GaveWay(Exception):
    pass


class Priority:
    def __init__(self, folder: Path) -> None:
        self._path, self._looked = folder / URGENT_LOCK_FILE, 0.0

    @contextmanager
    def urgent(self) -> Iterator[None]:
        """Enter it before any use of the store, whose connection an import may hold."""
        with ExitStack() as held:
            with suppress(OSError):  # It then waits its turn like any other change.
                fcntl.flock(held.enter_context(opened(self._path)), fcntl.LOCK_SH)
            yield

    def wait(self, quiet_seconds: float = 0) -> None:
        """Between transactions: return once nothing has been urgent for this long."""
        since = time.monotonic()
        while (is_urgent := self._is_urgent()) or time.monotonic() - since < quiet_seconds:
            time.sleep(LOOK_SECONDS)
            since = time.monotonic() if is_urgent else since

    def giving_way(self, transaction: Callable[[], T], *, has_gates: bool) -> T:
        """Run a long transaction that often calls `give_way`. It begins again after each time."""
        for _ in range(MAX_RESTARTS):
            with suppress(_GaveWay):
                return transaction()
            self.wait(SYNC_SECONDS if has_gates else LOOK_SECONDS)
        problem = f"It gave way to {MAX_RESTARTS} urgent changes; nothing was imported."
        raise SiteError("store_busy", problem, "Try again.")

    def give_way(self) -> None:
        """Within `giving_way`: roll the transaction back if an urgent change waits."""
        if (now := time.monotonic()) - self._looked >= LOOK_SECONDS:
            self._looked = now
            if self._is_urgent():
                raise _GaveWay

    def _is_urgent(self) -> bool:
        with suppress(OSError), self._path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False
