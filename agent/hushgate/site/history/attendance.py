"""Each person's first and last admission of each day."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from operator import attrgetter

from hushgate.device.context import DeviceContext
from hushgate.events import Event
from hushgate.events.search import Filter
from hushgate.records.names import name_key
from hushgate.records.people import Person
from hushgate.site.history.filters import Question, filter_for
from hushgate.support.csv_writing import csv_lines
from hushgate.support.dates import in_zone

CSV_COLUMNS = (
    "date",
    "person",
    "employee_id",
    "first",
    "first_door",
    "last",
    "last_door",
    "admissions",
    "person_id",
)


@dataclass(frozen=True)
class Attendance:
    """One person's day. `person` is None for someone who has been erased.

    A door sees nobody leave, so `last` is their last admission, and not their departure.
    """

    date: date
    person: str | None
    employee_id: str | None
    first: datetime
    first_door: str | None
    last: datetime
    last_door: str | None
    admissions: int
    person_id: str

    def as_text(self) -> dict[str, object]:
        """Return the fields for JSON."""
        first, last = (one.isoformat(timespec="seconds") for one in (self.first, self.last))
        return {**vars(self), "date": self.date.isoformat(), "first": first, "last": last}


@dataclass(frozen=True)
class DayCount:
    date: date
    people: int


def by_day(device: DeviceContext, asked: Question) -> list[DayCount]:
    local = in_zone(device.config.rules().zone)
    events = device.events.matching(_admissions(device, asked))
    visits = {(local(one.time).date(), one.person_id) for one in events if one.person_id}
    return [DayCount(*one) for one in sorted(Counter(day for day, _ in visits).items())]


def _admissions(device: DeviceContext, asked: Question) -> Filter:
    if asked.on is None and asked.since is None and asked.until is None:
        asked = replace(asked, on="today")
    return filter_for(device, replace(asked, kind="granted"))


def attendance(
    device: DeviceContext, asked: Question, people: Mapping[str, Person]
) -> list[Attendance]:
    wanted = _admissions(device, asked)
    local, by_time = in_zone(device.config.rules().zone), attrgetter("time")
    days: dict[tuple[date, str], tuple[Event, Event, int]] = {}
    for event in device.events.matching(wanted):
        if event.person_id:
            key = local(event.time).date(), event.person_id
            first, last, count = days.get(key, (event, event, 0))
            # A clock that was put back leaves a gate's events out of order.
            days[key] = min(first, event, key=by_time), max(event, last, key=by_time), count + 1
    rows = [
        Attendance(
            day,
            people[id_].name if id_ in people else None,
            people[id_].employee_id if id_ in people else None,
            local(first.time),
            first.door,
            local(last.time),
            last.door,
            count,
            id_,
        )
        for (day, id_), (first, last, count) in days.items()
    ]
    return sorted(rows, key=lambda one: (one.date, not one.person, name_key(one.person or "")))


def attendance_csv(rows: Iterable[Attendance]) -> Iterator[str]:
    """Yield the lines of a CSV file. Its times are the site's, as a spreadsheet can subtract."""
    texts = (
        vars(row) | {"first": f"{row.first:%H:%M:%S}", "last": f"{row.last:%H:%M:%S}"}
        for row in rows
    )
    return csv_lines(CSV_COLUMNS, (map(text.get, CSV_COLUMNS) for text in texts))
