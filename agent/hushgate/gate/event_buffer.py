"""Holds a gate's events while its log cannot be written, and accounts for those that it drops."""

import heapq
import itertools
import os
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path

import msgspec

from hushgate.events import EVENTS_LOST, Event, EventLog
from hushgate.support.clock import Clock

MAX_WAITING = 1000
# These explain a gap, so no flood of refusals can push them out.
KEPT_KINDS = ("fault", "recovered", "alarm", "gate")
COUNT_DIGITS = 20


class EventBuffer:
    """`count_file` always says how many events an exit now would lose, for the next start to log.

    It is overwritten in place, which a full disk allows.
    """

    def __init__(self, log: EventLog, count_file: Path, door: str, clock: Clock) -> None:
        self._log, self._lock, self._order = log, threading.Lock(), itertools.count()
        self._kept: deque[tuple[int, Event]] = deque()
        self._others: deque[tuple[int, Event]] = deque()
        self._count_file = count_file
        self._recorded: int | None = None
        with suppress(OSError, ValueError):
            self._recorded = int(count_file.read_bytes())
        self._gap: tuple[int, Event] | None = None
        if self._recorded:
            self._lose(-1, Event("", 0, clock.whole_seconds(), "", "", door), self._recorded)
        self._record_count()

    @property
    def unwritten(self) -> int:
        """How many events are waiting or were dropped."""
        dropped = self._gap[1].count if self._gap else 0
        return len(self._kept) + len(self._others) + (dropped or 0)

    def add(self, event: Event) -> None:
        waiting = self._kept if event.kind in KEPT_KINDS else self._others
        with self._lock:
            if event.count:
                return self._lose(next(self._order), event, event.count)
            waiting.append((next(self._order), event))
            if len(waiting) > MAX_WAITING:
                self._lose(*waiting.popleft())
        return None

    def flush(self) -> None:
        """Write everything, in order. Raises SiteError, and keeps it all, if the log fails."""
        with self._lock:
            try:
                gap = [self._gap] if self._gap else []
                if waiting := [event for _, event in heapq.merge(self._kept, gap, self._others)]:
                    self._log.append_all(waiting)
                self._kept.clear()
                self._others.clear()
                self._gap = None
            finally:
                self._record_count()

    def _lose(self, place: int, event: Event, count: int = 1) -> None:
        """Add to the count of lost events. One event reports them, dated as the first was."""
        new_gap = place, Event("", 0, event.time, "fault", EVENTS_LOST, event.door)
        place, first = self._gap or new_gap
        self._gap = place, msgspec.structs.replace(first, count=(first.count or 0) + count)

    def _record_count(self) -> None:
        if (count := self.unwritten) != self._recorded:
            with suppress(OSError), self._count_file.open("r+b", buffering=0) as file:
                os.pwrite(file.fileno(), b"%0*d" % (COUNT_DIGITS, count), 0)
                self._recorded = count
