"""Logs every change to a site as an `admin` event.

The store and the log are two files. So a change's events go into the store in the change's own
transaction, and are moved to the log afterwards: by this process, or else by the next one.
"""

import fcntl
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from msgspec import Struct

from hushgate.device.reserve import opened
from hushgate.errors import SiteError
from hushgate.events import Event, EventLog
from hushgate.store import Store
from hushgate.store.lookup import require_person, require_unchanged
from hushgate.support.clock import Clock
from hushgate.support.operator import current_operator
from hushgate.support.paths import LOG_LOCK_FILE

DOCUMENT = "unlogged "
COUNTER = "last unlogged"
# A running gate must log before it opens, so the log is held briefly and then left free.
BATCH_EVENTS = 500
PAUSE_SECONDS = 0.03
SHORT_QUEUE = 3  # In batches.

_seen: ContextVar[dict[str, int] | None] = ContextVar("seen", default=None)


@contextmanager
def if_unchanged(sequences: dict[str, int]) -> Iterator[None]:
    """Refuse the block's first change unless these people, by ID, still have these sequences.

    The check is in the change's own transaction, so nobody can get between the two.
    """
    token = _seen.set(dict(sequences))
    try:
        yield
    finally:
        _seen.reset(token)


class Note(Protocol):
    def __call__(self, reason: str, person_id: str | None = None, **about: str | None) -> None:
        """Describe one part of the change that is under way. `about` is a `door` or `subject`."""


class Noted(NamedTuple):
    reason: str
    person_id: str | None = None
    door: str | None = None
    subject: str | None = None

    def event(self, when: datetime) -> Event:
        return Event("", 0, when, "admin", operator=current_operator(), **self._asdict())


class Batch(Struct, frozen=True):
    number: int
    # The log's last number before the change. A batch that is found past it has been logged.
    after: int
    events: list[Event]


class ChangeLog:
    def __init__(self, store: Store, events: EventLog, clock: Clock) -> None:
        self._store, self._events, self._clock = store, events, clock

    @contextmanager
    def changing(self, *, must_log: bool = True) -> Iterator[Note]:
        """Run one write transaction, and log what was noted in it.

        A broken log never stops the change. With `must_log` it is reported afterwards.
        """
        noted: list[Noted] = []

        def note(reason: str, person_id: str | None = None, **about: str | None) -> None:
            noted.append(Noted(reason, person_id, **about))

        with self._store.transaction(write=True):
            while seen := _seen.get():
                person_id, sequence = seen.popitem()
                require_unchanged(require_person(self._store, person_id), sequence)
            yield note
            self._keep(self._store, noted)
        try:
            self.log_unlogged()
        except SiteError as error:
            if must_log:
                problem = f"The change was made, but not logged yet. {error.problem}"
                raise SiteError(error.reason, problem, error.hint) from None

    def record(self, reason: str, subjects: Sequence[str | None] = ()) -> None:
        """Log a change that was made outside the store, once for each of its subjects."""
        with self.changing() as note:
            for subject in subjects or [None]:
                note(reason, subject=subject)

    def report(self, events: Sequence[Event]) -> None:
        """Log what changed nothing. Neither a busy store nor a broken log stops the caller."""
        if events:
            with suppress(SiteError):
                self._events.append_all(events)

    def log_unlogged(self) -> None:
        """A long queue is left to whoever is logging it, so that no lockdown waits for it."""
        while len(batches := self._unlogged()) > SHORT_QUEUE:
            with ExitStack() as held:
                try:
                    lock = held.enter_context(opened(self._events.path.with_name(LOG_LOCK_FILE)))
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    return
                except OSError:
                    break
                self._log(batches)
        self._log(batches)

    def _log(self, batches: list[Batch]) -> None:
        for place, batch in enumerate(sorted(batches, key=lambda batch: batch.number)):
            time.sleep(PAUSE_SECONDS if place else 0)
            self._events.append_all(batch.events, unless_after=batch.after)
            self._store.documents.delete(f"{DOCUMENT}{batch.number}")

    def keep_in(self, store: Store, reason: str) -> None:
        """Note a change in a store that is about to take this one's place."""
        self._keep(store, [Noted(reason)])

    def _keep(self, store: Store, noted: list[Noted]) -> None:
        if not noted:
            return
        after, now = 0, self._clock.now()
        with suppress(SiteError):
            after = self._events.last_number()
        for place, start in enumerate(range(0, len(noted), BATCH_EVENTS)):
            number = store.counter(COUNTER) + 1
            store.raise_counter(COUNTER, number)
            when = now + timedelta(microseconds=place)  # Its time tells a batch from the others.
            events = [one.event(when) for one in noted[start : start + BATCH_EVENTS]]
            store.documents.put(f"{DOCUMENT}{number}", Batch(number, after, events))

    def _unlogged(self) -> list[Batch]:
        return self._store.documents.matching(DOCUMENT + "*", Batch)
