"""Each person's first and last admission of each day."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import date, datetime
from operator import attrgetter
from typing import Any

from hushgate.events import Event
from hushgate.records.names import name_key
from hushgate.site.base import SiteBase
from hushgate.site.history.log import filter_for
from hushgate.support.csv_writing import csv_lines
from hushgate.support.dates import in_zone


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


class AttendanceMethods(SiteBase):
    def attendance(self, **filters: Any) -> list[Attendance]:
        """Return a row for each day and person, by day and name. With no period, it is today's."""
        local, by_time = in_zone(self.timezone), attrgetter("time")
        days: dict[tuple[date, str], tuple[Event, Event, int]] = {}
        for visit, event in self._admissions(**filters):
            first, last, count = days.get(visit, (event, event, 0))
            # A clock that was put back leaves a gate's events out of order.
            days[visit] = min(first, event, key=by_time), max(event, last, key=by_time), count + 1
        with self.store.transaction():
            people = {id_: self.store.person_with_id(id_) for id_ in {id_ for _, id_ in days}}
        rows = []
        for (day, id_), (first, last, count) in days.items():
            who = people[id_]
            name, employee_id = (who.name, who.employee_id) if who else (None, None)
            times = local(first.time), first.door, local(last.time), last.door
            rows.append(Attendance(day, name, employee_id, *times, count, id_))
        return sorted(rows, key=lambda one: (one.date, not one.person, name_key(one.person or "")))

    def attendance_by_day(self, **filters: Any) -> list[DayCount]:
        """Return how many people came in on each day that anyone did, filtered as `attendance`."""
        visits = {visit for visit, _ in self._admissions(**filters)}
        return [DayCount(*one) for one in sorted(Counter(day for day, _ in visits).items())]

    def _admissions(self, **filters: Any) -> Iterator[tuple[tuple[date, str], Event]]:
        """Yield ((day, person's ID), event) for each admission."""
        if all(filters.get(name) is None for name in ("on", "since", "until")):
            filters["on"] = "today"
        wanted = filter_for(self.device, kind="granted", **filters)
        local = in_zone(self.timezone)
        for event in self.events.matching(wanted):
            if event.person_id:
                yield (local(event.time).date(), event.person_id), event


def attendance_csv(rows: Iterable[Attendance]) -> Iterator[str]:
    """Yield the lines of a CSV file. Its times are the site's, as a spreadsheet can subtract."""
    texts = (
        vars(row) | {"first": f"{row.first:%H:%M:%S}", "last": f"{row.last:%H:%M:%S}"}
        for row in rows
    )
    return csv_lines((one.name for one in fields(Attendance)), (one.values() for one in texts))
