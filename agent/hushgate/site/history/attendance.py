"""Each person's first and last admission of each working day, and their totals for a month."""

from calendar import monthrange
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass, fields, replace
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cache
from operator import attrgetter
from typing import Any

from hushgate.errors import UsageError
from hushgate.events import Event
from hushgate.policy.shifts import WorkingDays, has_night_shifts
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


@dataclass(frozen=True)
class MonthTotal:
    """On how many `days` of a month, such as "2030-01", one person came in."""

    month: str
    person: str | None
    employee_id: str | None
    days: int
    admissions: int
    person_id: str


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
        return sorted(rows, key=lambda one: (one.date, *_by_name(one.person)))

    def attendance_by_day(self, **filters: Any) -> list[DayCount]:
        """Return how many people came in on each day that anyone did, filtered as `attendance`."""
        visits = {visit for visit, _ in self._admissions(**filters)}
        return [DayCount(*one) for one in sorted(Counter(day for day, _ in visits).items())]

    def attendance_totals(self, *, month: str | None = None, **filters: Any) -> list[MonthTotal]:
        """Return a row for each month and person. With no period or `month`, it is this month's."""
        if month is not None or not _has_period(filters):
            if _has_period(filters):
                raise UsageError("bad_period", "Give a month, or other dates, but not both.")
            today = self.device.clock.now().astimezone(self.timezone)
            filters["since"], filters["until"] = _days_of(month or f"{today:%Y-%m}")
        months: dict[tuple[str, str], list[Attendance]] = defaultdict(list)
        for row in self.attendance(**filters):
            months[row.date.isoformat()[:7], row.person_id].append(row)
        totals = []
        for (month, id_), days in months.items():
            who, admissions = days[0], sum(one.admissions for one in days)
            totals.append(
                MonthTotal(month, who.person, who.employee_id, len(days), admissions, id_)
            )
        return sorted(totals, key=lambda one: (one.month, *_by_name(one.person)))

    def _admissions(self, **filters: Any) -> Iterator[tuple[tuple[date, str], Event]]:
        """Yield ((working day, person's ID), event) for each admission."""
        if not _has_period(filters):
            filters["on"] = "today"
        wanted = filter_for(self.device, kind="granted", **filters)
        rules, local = self.rules, in_zone(self.timezone)
        if not has_night_shifts(rules):
            events = self.events.matching(wanted)
            yield from (
                ((local(one.time).date(), one.person_id), one) for one in events if one.person_id
            )
            return
        days_of = cache(lambda id_: WorkingDays(rules, self.store.person_with_id(id_)))
        # A period of whole days takes whole shifts. One with a time of day is cut at that time.
        first, end = (_day_begun_at(one, self.timezone) for one in (wanted.since, wanted.until))
        times = replace(wanted, until=None if end else wanted.until)
        wider = replace(wanted, since=_moved(wanted.since, -1), until=_moved(wanted.until, 1))
        for event in self.events.matching(wider):
            if event.person_id:
                day = days_of(event.person_id).day_of(local(event.time))
                if times.matches(event) and (first or date.min) <= day < (end or date.max):
                    yield (day, event.person_id), event


def _has_period(filters: dict[str, Any]) -> bool:
    return any(filters.get(name) is not None for name in ("on", "since", "until"))


def _by_name(name: str | None) -> tuple[bool, str]:
    return not name, name_key(name or "")


def _days_of(month: str) -> tuple[date, date]:
    try:
        first = datetime.strptime(month, "%Y-%m").date()
    except ValueError:
        raise UsageError("bad_period", f"{month} is not a month.", "Write it as 2030-01.") from None
    return first, first.replace(day=monthrange(first.year, first.month)[1])


def _day_begun_at(moment: datetime | None, zone: tzinfo) -> date | None:
    with suppress(OverflowError):
        if moment and (local := moment.astimezone(zone)).time() == time.min:
            return local.date()
    return None


def _moved(moment: datetime | None, days: int) -> datetime | None:
    with suppress(OverflowError):
        return moment and moment + timedelta(days)
    return None


def totals_csv(rows: Iterable[MonthTotal]) -> Iterator[str]:
    return csv_lines((one.name for one in fields(MonthTotal)), map(astuple, rows))


def attendance_csv(rows: Iterable[Attendance]) -> Iterator[str]:
    """Yield the lines of a CSV file. Its times are the site's, as a spreadsheet can subtract."""
    texts = (
        vars(row) | {"first": f"{row.first:%H:%M:%S}", "last": f"{row.last:%H:%M:%S}"}
        for row in rows
    )
    return csv_lines((one.name for one in fields(Attendance)), (one.values() for one in texts))
