"""Appends to the event log, reads it and checks it."""

import heapq
import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from itertools import chain as chained
from operator import attrgetter
from pathlib import Path

import msgspec

from hushgate.crypto.keys import SiteKey
from hushgate.errors import SiteError, UsageError
from hushgate.events import database, search
from hushgate.events.chain import (
    Chain,
    adopted_devices,
    audit,
    has_unknown_devices,
    own_device,
    start_chain,
)
from hushgate.events.records import KINDS, ChainEntry, Event, Marker, PublicDevice
from hushgate.events.search import Filter
from hushgate.support.clock import SYSTEM_CLOCK, Clock
from hushgate.support.sqlite import Connection

EVENTS_FILE = "events.sqlite"
MAX_EVENTS = 200_000
FIELD_CHARACTERS = 200
MAX_FAULTS = 100
# A reader holds the file only while it fetches this many entries.
PAGE_ENTRIES = 500


class _TakenBack(Exception):
    """Rolls a trial back."""


class EventLog:
    """Safe to share between threads, and to open in several processes."""

    def __init__(
        self,
        folder: Path,
        key: SiteKey,
        max_events: int = MAX_EVENTS,
        clock: Clock = SYSTEM_CLOCK,
        *,
        any_format: bool = False,
    ) -> None:
        """With `any_format` it also reads, but never writes, the log of an earlier format."""
        if max_events < 1:
            raise UsageError("bad_limit", "The event log would keep nothing.", "Keep 1 or more.")
        self.path = folder.absolute() / EVENTS_FILE
        self.max_events = max_events
        self.key = key
        self._clock, self._any_format = clock, any_format
        # Threads queue here, because SQLite would make them poll.
        self._appending = threading.Lock()

    def close(self) -> None:
        """Wait for an append in progress. No file stays open between calls."""
        with self._appending:
            return

    def transaction(self, *, write: bool = False) -> AbstractContextManager[Connection]:
        return database.transaction(self.path, self.key, write=write, any_format=self._any_format)

    def create(self) -> None:
        if not database.exists(self.path):
            with database.creating(self.path, self.key) as connection:
                start_chain(connection, self.key)

    def devices(self) -> list[PublicDevice]:
        """Return this log's own device, then those whose chains it has adopted."""
        if not database.exists(self.path):
            return []
        with self.transaction() as connection:
            return [own_device(connection, self.key), *adopted_devices(connection, self.key)]

    def append(
        self,
        kind: str,
        reason: str,
        *,
        door: str | None = None,
        person_id: str | None = None,
        time: datetime | None = None,
    ) -> Event:
        """Add an event. It is on the disk when this returns."""
        if kind not in KINDS:
            raise UsageError("bad_kind", f"No event is a {kind!r}.", f"Use {', '.join(KINDS)}.")
        event = Event("", 0, time or self._clock.now(), kind, reason, door, person_id)
        return self.append_all([event])[0]

    def append_all(self, events: Sequence[Event], unless_after: int | None = None) -> list[Event]:
        """Add all of them or none, under this device's ID and numbers.

        With `unless_after`, add none if the first of them is already logged after that number.
        """
        events = list(map(_as_stored, events))
        with self._appending:
            self.create()
            with self.transaction(write=True) as connection:
                chain = Chain(connection, own_device(connection, self.key))
                if unless_after is not None and chain.holds(events[0], unless_after):
                    return []
                return chain.extend(events, self.max_events)

    def probe(self) -> None:
        """Raise what the next append would, by making one and taking it back."""
        if not database.exists(self.path):
            return
        trial = _as_stored(Event("", 0, self._clock.now(), "granted", "probe", "door", "person"))
        with self._appending, suppress(_TakenBack), self.transaction(write=True) as connection:
            Chain(connection, own_device(connection, self.key)).extend([trial], self.max_events)
            raise _TakenBack

    def last_number(self) -> int:
        """Return how many events this device has ever logged."""
        if not database.exists(self.path):
            return 0
        with self.transaction() as connection:
            return Chain(connection, own_device(connection, self.key)).marker().last

    def read(
        self,
        person_id: str | None = None,
        door: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        *,
        own: bool = False,
        verified: bool = False,
    ) -> Iterator[Event]:
        """Yield events with since <= time < until.

        `own` leaves out those of paired gates, and `verified` those whose signature is bad.
        """
        doors = () if door is None else (bounded(door),)
        people = () if person_id is None else (person_id,)
        return self.matching(Filter(people, doors, since, until), own=own, verified=verified)

    def matching(
        self, wanted: Filter, *, own: bool = False, verified: bool = False
    ) -> Iterator[Event]:
        """Yield each device's events in the order that it logged them, merged by time."""
        unreadable = False

        def events_of(device: PublicDevice) -> Iterator[Event]:
            nonlocal unreadable
            for entry in self._found(device, wanted) if wanted else self._entries(device):
                if (event := event_of(device, entry)) is None:
                    unreadable = True
                elif wanted.matches(event) and (not verified or device.signed_entry(entry)):
                    yield event

        devices = [one for one in self.devices() if wanted.covers(one) and not (own and one.door)]
        yield from heapq.merge(*map(events_of, devices), key=attrgetter("time"))
        if unreadable:
            raise database.damaged("it has unreadable entries, which a check of the log names")

    def doors(self) -> list[str]:
        """Return every spelling of every door that has events."""
        if not (devices := self.devices()):
            return []
        with self.transaction() as connection:
            return sorted({door for one in devices for door in search.doors(connection, one)})

    def check(self) -> list[str]:
        """Read everything, and describe what is wrong. Raises if the file cannot be reached."""
        if not database.exists(self.path):
            return []
        faults: list[str] = []
        try:
            with self.transaction() as connection:
                devices = [own_device(connection, self.key), *adopted_devices(connection, self.key)]
                if has_unknown_devices(connection, devices):
                    faults.append("The log holds rows of an unknown device.")
            for device in devices:
                whose = "" if device is devices[0] else f"{device.door or device.id}: "
                pages = self._pages(device, is_adopted=device is not devices[0])
                for fault in chained(audit(device, pages), self._index_faults(device)):
                    if len(faults) == MAX_FAULTS:
                        return [*faults, "There are more faults."]
                    faults.append(whose + fault)
        except SiteError as error:
            if error.reason != "log_damaged":
                raise
            faults.append(error.problem)
        return faults

    def _entries(self, device: PublicDevice) -> Iterator[ChainEntry]:
        """Yield entries without reading the marker, so that a broken one does not hide them."""
        after = -math.inf
        while True:
            with self.transaction() as connection:
                entries = Chain(connection, device).entries(after, PAGE_ENTRIES)
            yield from entries
            if len(entries) < PAGE_ENTRIES:
                return
            after = entries[-1].number

    def _found(self, device: PublicDevice, wanted: Filter) -> Iterator[ChainEntry]:
        with self.transaction() as connection:
            numbers = search.numbers(connection, device, wanted)
        for start in range(0, len(numbers), PAGE_ENTRIES):
            with self.transaction() as connection:
                entries = search.numbered(connection, device, numbers[start : start + PAGE_ENTRIES])
            yield from entries

    def _index_faults(self, device: PublicDevice) -> Iterator[str]:
        after = -math.inf
        while True:
            with self.transaction() as connection:
                entries = Chain(connection, device).entries(after, PAGE_ENTRIES)
                hidden = list(search.hidden(connection, device, entries))
            yield from (f"Entry {number} is hidden from searches." for number in hidden)
            if len(entries) < PAGE_ENTRIES:
                return
            after = entries[-1].number

    def _pages(
        self, device: PublicDevice, *, is_adopted: bool = False
    ) -> Iterator[tuple[Marker, list[ChainEntry]]]:
        """Yield each page with the marker to check it against.

        This log trims an adopted chain itself, so the chain starts at the oldest row that is held.
        Until the chain is full, it must also reach back as far as the gate's marker says.
        """
        after, is_full = -math.inf, False
        while True:
            with self.transaction() as connection:
                chain = Chain(connection, device)
                marker, entries = chain.marker(), chain.entries(after, PAGE_ENTRIES)
                if is_adopted and (oldest := chain.oldest()):
                    if marker.first < oldest <= marker.last - self.max_events + 1:
                        is_full = is_full or chain.nth_newest(self.max_events) is not None
                    if is_full or oldest < marker.first:
                        marker = msgspec.structs.replace(marker, first=oldest)
            yield marker, entries
            if len(entries) < PAGE_ENTRIES:
                return
            after = entries[-1].number


def event_of(device: PublicDevice, entry: ChainEntry) -> Event | None:
    event = entry.event()
    if event and device.door:  # A gate cannot speak for another.
        return msgspec.structs.replace(event, device=device.id, door=device.door)
    return event


def _as_stored(event: Event) -> Event:
    return msgspec.structs.replace(
        event,
        time=event.time.astimezone(UTC),
        reason=bounded(event.reason),
        door=event.door and bounded(event.door),
        person_id=event.person_id and bounded(event.person_id),
        operator=event.operator and bounded(event.operator),
        subject=event.subject and bounded(event.subject),
    )


def bounded(text: str) -> str:
    """Shorten the text and replace invalid characters, so that no event is refused for it."""
    return text[:FIELD_CHARACTERS].encode(errors="replace").decode()
