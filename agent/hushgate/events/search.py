"""Finds a chain's entries by time, person, kind and door.

SQLite computes the indexes from the records, so nothing unsigned is stored beside them. Callers
filter the events that they get once more, and `hidden` finds any that an index would leave out.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime

from hushgate.events.records import ChainEntry, Event, PublicDevice
from hushgate.support.sqlite import Connection, all_rows, blobs, first_value

_JSON = "CAST(record AS TEXT)"
_STAMP = f"({_JSON} ->> 'time')"
_WITHOUT_FRACTION = f"substr({_STAMP}, 1, 19) || ltrim(substr({_STAMP}, 20), '.0123456789')"


def _if_readable(expression: str) -> str:
    return f"(CASE WHEN json_valid({_JSON}) THEN {expression} END)"


# The fraction is cut off, since versions of SQLite round it differently. GLOB keeps out "now".
SECOND = _if_readable(f"CASE WHEN {_STAMP} GLOB '[0-9]*' THEN unixepoch({_WITHOUT_FRACTION}) END")
KIND, DOOR, PERSON = (_if_readable(f"{_JSON} ->> '{one}'") for one in ("kind", "door", "person_id"))
INDEXES = f"""
CREATE INDEX events_by_time ON events (device, {SECOND}, number, {KIND}, {DOOR});
CREATE INDEX events_by_person ON events (device, {PERSON}, {SECOND}, number);
CREATE INDEX events_by_kind ON events (device, {KIND}, {SECOND}, number, {DOOR});
CREATE INDEX events_by_door ON events (device, {DOOR}, {SECOND}, number);
"""
ENTRY = f"number, {blobs('previous', 'record', 'signature')}"
LAST = 2**63 - 1


@dataclass(frozen=True)
class Filter:
    """Events with since <= time < until. What is left out matches everything."""

    person_ids: Collection[str] = ()
    doors: Collection[str] = ()
    since: datetime | None = None
    until: datetime | None = None
    kinds: Collection[str] = ()

    def __bool__(self) -> bool:
        return self != Filter()

    def matches(self, event: Event) -> bool:
        return (
            (not self.person_ids or event.person_id in self.person_ids)
            and (not self.doors or event.door in self.doors)
            and (not self.kinds or event.kind in self.kinds)
            and (self.since is None or self.since <= event.time)
            and (self.until is None or event.time < self.until)
        )

    def covers(self, device: PublicDevice) -> bool:
        return not (self.doors and device.door) or device.door in self.doors


def second_of(time: datetime) -> int:
    return math.floor(time.replace(microsecond=0).timestamp())


def numbers(connection: Connection, device: PublicDevice, wanted: Filter) -> list[int]:
    """Return the numbers of the entries that match or are unreadable, in the chain's order."""
    where, values = _condition(device, wanted)
    query = (
        f"SELECT CAST(number AS INTEGER) FROM events WHERE {where} UNION ALL"
        f" SELECT CAST(number AS INTEGER) FROM events WHERE device = ? AND {SECOND} IS NULL"
    )
    return sorted({number for (number,) in connection.execute(query, (*values, device.id))})


def numbered(connection: Connection, device: PublicDevice, chosen: list[int]) -> list[ChainEntry]:
    marks = ",".join("?" * len(chosen))
    query = f"SELECT {ENTRY} FROM events WHERE device = ? AND number IN ({marks}) ORDER BY number"
    return [ChainEntry(*row) for row in connection.execute(query, (device.id, *chosen))]


def newest(
    connection: Connection,
    device: PublicDevice,
    wanted: Filter,
    before: tuple[int, int],
    count: int,
) -> list[tuple[int, ChainEntry]]:
    """Return entries with their seconds, newest first, from before this second and number."""
    where, values = _condition(device, wanted, last_second=before[0])
    query = (
        f"SELECT {SECOND}, {ENTRY} FROM events WHERE {where} AND ({SECOND} < ? OR number < ?)"
        f" ORDER BY {SECOND} DESC, number DESC LIMIT ?"
    )
    rows = connection.execute(query, (*values, *before, count))
    return [(second, ChainEntry(*entry)) for second, *entry in rows]


def last_held(connection: Connection, device: PublicDevice) -> int:
    """Return the last entry's number. A gate's marker is ahead while entries are on their way."""
    query = "SELECT number FROM events WHERE device = ? AND number <= ? ORDER BY number DESC"
    return first_value(connection, f"{query} LIMIT 1", device.id, LAST) or 0


def doors(connection: Connection, device: PublicDevice) -> list[str]:
    if device.door:
        return [device.door]
    # Stepping from one name to the next reads a few pages of the index, and not all of it.
    query, found = f"SELECT MIN({DOOR}) FROM events WHERE device = ? AND {DOOR} > ?", [""]
    while door := first_value(connection, query, device.id, found[-1]):
        if door <= found[-1]:  # Only a damaged index could go round in a circle.
            break
        found.append(door)
    return found[1:]


def hidden(
    connection: Connection, device: PublicDevice, entries: list[ChainEntry]
) -> Iterator[int]:
    """Yield the numbers of the readable entries that a search for their own fields would miss."""
    present = all_rows(connection, "SELECT name FROM sqlite_schema WHERE type = 'index'")
    lookups = [
        f"EXISTS (SELECT 1 FROM events INDEXED BY {name}"
        f" WHERE device = ?1 AND number = ?2 AND {SECOND} = ?3 AND {condition})"
        for name, condition in (
            ("events_by_time", f"{KIND} = ?4 AND {DOOR} IS ?5"),
            ("events_by_person", f"{PERSON} IS ?6"),
            ("events_by_kind", f"{KIND} = ?4 AND {DOOR} IS ?5"),
            ("events_by_door", f"{DOOR} IS ?5"),
        )
        if (name,) in present  # Without an index, a search reads the records themselves.
    ]
    query = f"SELECT {' AND '.join([*lookups, '1'])}, ?6"
    for entry in entries:
        if event := entry.event():
            fields = second_of(event.time), event.kind, event.door, event.person_id
            if not first_value(connection, query, device.id, entry.number, *fields):
                yield entry.number


def _condition(
    device: PublicDevice, wanted: Filter, last_second: int = LAST
) -> tuple[str, list[object]]:
    first = second_of(wanted.since) if wanted.since else -LAST
    last = min(last_second, second_of(wanted.until) if wanted.until else LAST)
    terms = [f"device = ? AND {SECOND} BETWEEN ? AND ?"]
    values: list[object] = [device.id, first, last]
    # A gate's events are all at the door that it was paired for, whatever they say.
    at = () if device.door else wanted.doors
    for field, choices in ((PERSON, wanted.person_ids), (KIND, wanted.kinds), (DOOR, at)):
        if choices:
            # Only the first term's index is used, as it is the narrowest. A plus turns one off.
            plus = "+" if len(terms) > 1 else ""
            terms.append(f"{plus}{field} IN ({','.join('?' * len(choices))})")
            values += choices
    return " AND ".join(terms), values
