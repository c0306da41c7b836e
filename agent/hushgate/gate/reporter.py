"""Sends a gate's events to its log, its door's outputs and its listener, and tracks its faults."""

import heapq
import itertools
import math
import os
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from hushgate.device.context import DeviceContext
from hushgate.door import EVENT_KEYS, Cue, Door
from hushgate.door.worker import Worker
from hushgate.errors import HushgateError, SiteError
from hushgate.events import EVENTS_LOST, Event, EventLog
from hushgate.gate.display import NEXT_STEPS, WORDS, Display
from hushgate.support.clock import Clock
from hushgate.support.paths import GATE_LOCK_FILE

SECONDS_BETWEEN_PROMPTS = 2
# Alarms and faults that are over as soon as they are logged.
MOMENTARY = ("locked_out", "stale_command", "no_card", "card_does_not_fit", "card_not_delivered")
# Hears each event, logged or not, with words for the operator; and each prompt, with its words.
Listener = Callable[[Event, str], None]

MAX_WAITING = 1000
# Wait this long for the listener, so that it usually hears each decision before the next.
LISTENER_WAIT_SECONDS = 0.2

MAX_UNWRITTEN = 1000
# These explain a gap, so no flood of refusals can push them out.
KEPT_KINDS = ("fault", "recovered", "alarm", "gate")
COUNT_DIGITS = 20


class Reporter:
    def __init__(
        self, device: DeviceContext, listener: Listener, display: Display | None = None
    ) -> None:
        self.display = display or Display(clock=device.clock)
        self._config, self._clock, self._events = device.config, device.clock, device.events
        self.door: Door | None = None  # Set later, since a door needs `record`.
        name = device.config.settings.door.name
        self._buffer = EventBuffer(
            device.events, device.folder / GATE_LOCK_FILE, name, device.clock
        )
        self._announcer = _Announcer(listener)
        self._prompted: dict[str, float] = {}
        # By subject, the reason of each fault that has not yet passed.
        self.faults: dict[str, str] = {}
        self.on_fault: Callable[[str], None] = lambda _: None
        self._standing: set[str] = set()

    def record(
        self,
        kind: str,
        reason: str,
        person_id: str | None = None,
        words: str = "",
        operator: str | None = None,
    ) -> None:
        """Log an event. This never fails: one that cannot be written waits for `flush`."""
        self._track(kind, reason)
        event = self._event(kind, reason, person_id, operator)
        self._buffer.add(event)
        with suppress(SiteError):
            self.flush()
        self.announce(event, words)

    def log_now(self, kind: str, reason: str, operator: str | None = None) -> Event:
        """Log an unlock before it happens. Raises SiteError if the log cannot be written."""
        self.flush()
        return self._events.append_all([self._event(kind, reason, None, operator)])[0]

    def standing_alarms(self) -> tuple[str, ...]:
        return tuple(sorted({*self._standing.copy(), *self.faults.copy().values()}))

    def record_lost(self, count: int) -> None:
        """Log how many presentations were dropped before they could be read, if any were."""
        if count:
            self._buffer.add(self._gap(count))
            self.announce(self._gap(count), f"Presentations that could not be read: {count:,}.")

    def flush(self) -> None:
        self._buffer.flush()

    def announce(self, event: Event, words: str = "") -> None:
        if self.door:
            self.door.publish(public_event(event))
        self._announcer.announce(event, words)

    def prompt(self, prompt: str, *, again: bool = False) -> bool:
        """Tell the person at the door what to do. Return False if they were told just now."""
        now = self._clock.monotonic()
        if not again and now - self._prompted.get(prompt, -math.inf) < SECONDS_BETWEEN_PROMPTS:
            return False
        self._prompted[prompt] = now
        self.display.prompt(prompt)
        event = self._event("prompt", prompt)  # The listener hears it, but it is never logged.
        if self.door:
            cue = Cue.NEXT_STEP if prompt in NEXT_STEPS else Cue.TRY_AGAIN
            self.door.prompt(cue, {**public_event(event), "message": WORDS[prompt]})
        self._announcer.announce(event, WORDS[prompt])
        return True

    def fault(self, subject: str, error: Exception) -> None:
        """Lock, and record the fault once however long it lasts."""
        # A library's message could quote a sample or a password.
        known = error if isinstance(error, HushgateError) else None
        reason = known.reason if known else "unexpected"
        if (earlier := self.faults.get(subject)) != reason:
            self._standing.discard(earlier or "")
            self.faults[subject] = reason
            if self.door:
                self.door.lock()
            self.record("fault", reason, words=f"{subject}: {known or type(error).__name__}")

    def recovered(self, subject: str) -> None:
        if reason := self.faults.pop(subject, None):
            self.record("recovered", reason, words=subject)

    def close(self) -> None:
        if lost := self._buffer.unwritten:
            words = f"The log could not take {lost:,} of the events. The next start records that."
            self._announcer.announce(self._gap(lost), words)
        self._announcer.close()

    def _track(self, kind: str, reason: str) -> None:
        if kind == "fault":
            self.on_fault(reason)
        if kind in ("alarm", "fault") and reason not in MOMENTARY:
            self._standing.add(reason)
        elif kind == "recovered":
            self._standing.discard(reason)
        elif (kind, reason) == ("door", "closed"):
            self._standing.difference_update(("forced", "held_open"))

    def _gap(self, count: int) -> Event:
        return msgspec.structs.replace(self._event("fault", EVENTS_LOST), count=count)

    def _event(
        self, kind: str, reason: str, person_id: str | None = None, operator: str | None = None
    ) -> Event:
        door = self._config.settings.door.name
        return Event(
            "", 0, self._clock.whole_seconds(), kind, reason, door, person_id, operator=operator
        )


def public_event(event: Event) -> dict[str, object]:
    fields = msgspec.to_builtins(event)
    return {key: fields[key] for key in EVENT_KEYS}


class _Announcer:
    """Calls the listener from a thread of its own, so that it can never hold up the door."""

    def __init__(self, listener: Listener) -> None:
        self._listener, self._is_behind = listener, False
        self._latest: threading.Event | None = None
        self._worker = Worker("The listener", self._tell, MAX_WAITING)

    def announce(self, event: Event, words: str) -> None:
        self._latest = heard = threading.Event()
        self._worker.put((event, words, heard))
        if not self._is_behind:
            self._is_behind = not heard.wait(LISTENER_WAIT_SECONDS)

    def close(self) -> None:
        self._worker.close()

    def _tell(self, item: tuple[Event, str, threading.Event]) -> None:
        event, words, heard = item
        try:
            self._listener(event, words)
        finally:
            if heard is self._latest:
                self._is_behind = False
            heard.set()


class EventBuffer:
    """Holds events while the log cannot be written, and counts those that it drops.

    `count_file` always says how many events an exit now would lose, for the next start to log.
    It is overwritten in place, which a full disk allows.
    """

    def __init__(self, log: EventLog, count_file: Path, door: str | None, clock: Clock) -> None:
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
            if len(waiting) > MAX_UNWRITTEN:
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
