"""Reads the log a page at a time: backwards by time, or onwards as events arrive."""

import heapq
from base64 import urlsafe_b64decode, urlsafe_b64encode
from itertools import islice
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from hushgate.crypto.identity import UNREADABLE
from hushgate.errors import UsageError
from hushgate.events import search
from hushgate.events.chain import Chain
from hushgate.events.log import EventLog, event_of
from hushgate.events.records import Event
from hushgate.events.search import LAST, Filter

MAX_PAGE = 1000

Integer = Annotated[int, Meta(ge=-LAST, le=LAST)]
# A second, a device and a number. They put all events in one order, whatever the clocks did.
Place = tuple[Integer, str, Integer]
# The last number that was seen, by device.
Seen = dict[str, Integer]


def newest(
    log: EventLog, wanted: Filter, before: str | None, limit: int
) -> tuple[list[Event], str | None]:
    """Return events, newest first, and the cursor of the next page if there may be one."""
    _check_limit(limit)
    place: Place = _parse(before, Place) if before else (LAST, "", 0)
    second, last_device, last_number = place
    found: list[tuple[Place, Event | None]] = []
    if devices := [one for one in log.devices() if wanted.covers(one)]:
        with log.transaction() as connection:
            for device in devices:
                rest = LAST if device.id < last_device else -LAST
                start = second, last_number if device.id == last_device else rest
                found += [
                    ((when, device.id, entry.number), event_of(device, entry))
                    for when, entry in search.newest(connection, device, wanted, start, limit + 1)
                ]
    found.sort(key=lambda one: one[0], reverse=True)
    events = [event for _, event in found[:limit] if event and wanted.matches(event)]
    return events, _cursor(found[limit - 1][0]) if len(found) > limit else None


def arrived(
    log: EventLog, wanted: Filter, after: str | None, limit: int
) -> tuple[list[Event], str, bool]:
    """Return the events that came after a cursor, the next cursor, and whether more are waiting.

    With no cursor, return none and the present end. The cursor holds entry numbers and not
    times, since a gate's events can arrive long after they happened.
    """
    _check_limit(limit)
    given = _parse(after, Seen) if after else None
    seen: Seen = {}
    chains: list[list[tuple[Event, str, int]]] = []
    more = False
    if devices := log.devices():
        with log.transaction() as connection:
            for device in devices:
                if given is None:
                    seen[device.id] = search.last_held(connection, device)
                    continue
                seen[device.id] = given.get(device.id, 0)
                entries = Chain(connection, device).entries(seen[device.id], limit + 1)
                decoded = ((event_of(device, one), one.number) for one in entries)
                chains.append([(event, device.id, number) for event, number in decoded if event])
                more |= len(entries) > limit
                if entries and not chains[-1]:  # Unreadable ones must not stall the stream.
                    seen[device.id] = entries[-1].number
    taken = list(islice(heapq.merge(*chains, key=lambda one: one[0].time), limit))
    seen.update((device_id, number) for _, device_id, number in taken)
    more |= sum(map(len, chains)) > limit
    return [event for event, _, _ in taken if wanted.matches(event)], _cursor(seen), more


def _check_limit(limit: int) -> None:
    if not 1 <= limit <= MAX_PAGE:
        raise UsageError("bad_limit", f"A page has 1 to {MAX_PAGE:,} events.", "Ask for that many.")


def _cursor(value: Place | Seen) -> str:
    return urlsafe_b64encode(msgspec.json.encode(value)).decode().rstrip("=")


def _parse(cursor: str, kind: Any) -> Any:
    try:
        return msgspec.json.decode(urlsafe_b64decode(cursor + "=="), type=kind)
    except (ValueError, *UNREADABLE):
        problem = "That is not a cursor of this list."
        raise UsageError("bad_cursor", problem, "Start again without one.") from None
