"""Filters the event log as someone typed, and shows it with names, in the site's time zone."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any

from msgspec import Struct, structs

from hushgate.device.context import DeviceContext
from hushgate.errors import SiteError, UsageError
from hushgate.events import EVENTS_LOST, KINDS, Event, pages
from hushgate.events.log import bounded
from hushgate.events.search import Filter
from hushgate.records.names import name_key
from hushgate.site.base import SiteBase
from hushgate.site.doors import known_doors, require_door
from hushgate.store.lookup import PERSON_ID, require_person
from hushgate.support.csv_writing import csv_line, csv_lines
from hushgate.support.dates import Day, Moment, in_zone, names_weekday, parse_day, parse_moment
from hushgate.support.text import ignore

CSV_HEADER = "time,kind,reason,door,person,person_id,device,number,operator,subject"

Kinds = str | Iterable[str] | None


class HistoryRow(Struct, frozen=True):
    """An event. `person` is None for someone who has been erased."""

    time: datetime
    kind: str
    reason: str
    door: str | None
    person: str | None
    person_id: str | None
    device: str
    number: int
    # How many events this one stands for, if they were only counted.
    count: int | None = None
    # Who made a change or gave a door command.
    operator: str | None = None
    # Which operator, token, gate or rule it is about.
    subject: str | None = None

    @property
    def reason_in_full(self) -> str:
        return self.reason if self.count is None else f"{self.reason} ({self.count})"

    def as_text(self) -> dict[str, object]:
        """Return the fields for JSON."""
        return structs.asdict(self) | {"time": self.time.isoformat(timespec="seconds")}


@dataclass(frozen=True)
class HistoryPage:
    """Events, newest first. `cursor` asks for the older ones, and is None on the last page."""

    rows: tuple[HistoryRow, ...]
    cursor: str | None


@dataclass(frozen=True)
class Arrivals:
    """Events, oldest first. Ask again with `marker`: at once, if `more` are waiting."""

    rows: tuple[HistoryRow, ...]
    marker: str
    more: bool


@dataclass(frozen=True)
class LogChoices:
    """`doors` includes those that only the log remembers. `today` is the site's."""

    doors: list[str]
    today: date


@dataclass(frozen=True)
class LogCheck:
    """True if the log is intact. `device` is None if it is not, or if there is no log."""

    faults: tuple[str, ...]
    device: str | None = None
    logged: int = 0
    # How many events its gates could not write, by their own records.
    lost: int = 0

    def __bool__(self) -> bool:
        return not self.faults


class LogMethods(SiteBase):
    def history(
        self, *, warn: Callable[[str], None] | None = None, **filters: Any
    ) -> Iterator[HistoryRow]:
        """Return events, oldest first. The filters are those of `filter_for`.

        A damaged store is an error. With `warn`, it is a warning, and the rows have no names.
        `warn` also hears of a door that the site does not know.
        """
        wanted = filter_for(self.device, warn=warn or ignore, **filters)
        try:
            names = {one.id: one.name for one in self.store.people()}
        except SiteError as error:  # The log is most wanted when something is broken.
            if warn is None:  # Rows with no names would read as those of erased people.
                raise
            warn(f"Showing IDs for names. {error}")
            names = {}
        return self._history_rows(self.events.matching(wanted), names)

    def history_page(
        self, *, limit: int = 100, cursor: str | None = None, **filters: Any
    ) -> HistoryPage:
        """Return up to `limit` events, newest first. Give a page's `cursor` to get the next."""
        wanted = filter_for(self.device, **filters)
        events, older = pages.newest(self.events, wanted, cursor, limit)
        return HistoryPage(self._page_rows(events), older)

    def new_events(
        self, marker: str | None = None, *, limit: int = 100, **filters: Any
    ) -> Arrivals:
        """Return the events that have reached this log since `marker`, however old they are.

        With no marker, return no events, and the marker of the present end.
        """
        wanted = filter_for(self.device, **filters)
        events, end, more = pages.arrived(self.events, wanted, marker, limit)
        return Arrivals(self._page_rows(events), end, more)

    def log_choices(self) -> LogChoices:
        """Return what a form that filters the log can offer."""
        today = self.device.clock.now().astimezone(self.timezone).date()
        return LogChoices(known_doors(self.device), today)

    def check_log(self) -> LogCheck:
        """Read the whole log, and look for entries that were edited or removed."""
        if (faults := self.events.check()) or not (devices := self.events.devices()):
            return LogCheck(tuple(faults))
        lost = sum(one.count or 0 for one in self.events.read() if one.reason == EVENTS_LOST)
        return LogCheck((), devices[0].id, self.events.last_number(), lost)

    def _page_rows(self, events: list[Event]) -> tuple[HistoryRow, ...]:
        """Look up only the people on this page, since a site may have very many."""
        with self.store.transaction():
            ids = {one.person_id for one in events if one.person_id}
            names = {one.id: one.name for one in map(self.store.person_with_id, ids) if one}
        return tuple(self._history_rows(events, names))

    def _history_rows(
        self, events: Iterable[Event], names: Mapping[str, str]
    ) -> Iterator[HistoryRow]:
        local = in_zone(self.timezone)
        return (
            HistoryRow(
                local(one.time),
                one.kind,
                one.reason,
                one.door,
                names.get(one.person_id or ""),
                one.person_id,
                one.device,
                one.number,
                one.count,
                one.operator,
                one.subject,
            )
            for one in events
        )


def history_csv(rows: Iterable[HistoryRow]) -> Iterator[str]:
    """Yield the lines of a CSV file that is safe to open in a spreadsheet."""
    yield from csv_lines(CSV_HEADER.split(","), ())
    # Few different texts recur through a log, so each run of cells is written only once.
    cells = lru_cache(maxsize=2**16)(csv_line)
    for row in rows:
        what = cells((row.kind, row.reason_in_full, row.door))
        who = cells((row.person, row.person_id, row.device))
        by = cells((row.operator, row.subject))
        yield f"{row.time.isoformat(timespec='seconds')},{what},{who},{row.number},{by}\r\n"


def filter_for(
    device: DeviceContext,
    person: str | Collection[str] | None = None,
    door: str | None = None,
    since: Moment = None,
    until: Moment = None,
    on: Day = None,
    kind: Kinds = None,
    warn: Callable[[str], None] | None = None,
) -> Filter:
    """`person` is a name or an ID, or several, and times may be typed text.

    A door that the site does not know is an error, or with `warn` a warning.
    """
    named = [person] if isinstance(person, str) else person or ()
    ids = {
        one if PERSON_ID.fullmatch(one) else require_person(device.store, one).id for one in named
    }
    if person is not None and not ids:
        raise UsageError("unknown_person", "Nobody matches that.", "Try part of their name.")
    now = device.clock.now().astimezone(device.config.rules().zone)
    start, end = _period(since, until, on, now)
    doors = () if door is None else _spellings(device, door, warn)
    return Filter(ids or (), doors, start, end, _kinds(kind))


def _period(
    since: Moment, until: Moment, on: Day, now: datetime
) -> tuple[datetime | None, datetime | None]:
    if on is not None:
        if since is not None or until is not None:
            raise UsageError("bad_period", "Give one day, or a start and an end, but not both.")
        since = until = parse_day(on, now.date())
    start, end = parse_moment(since, now), parse_moment(until, now, whole_day=True)
    if start and end and end <= start and names_weekday(until):
        end += timedelta(weeks=1)  # On a Wednesday, "Monday to Friday" means this week.
    if start and end and end <= start:
        raise UsageError("bad_period", "The end of the period must come after its start.")
    return start, end


def _spellings(
    device: DeviceContext, door: str, warn: Callable[[str], None] | None
) -> tuple[str, ...]:
    """Return each way in which the log spells this door."""
    if logged := tuple(one for one in device.events.doors() if name_key(one) == name_key(door)):
        return logged
    try:
        with suppress(SiteError):  # With a damaged store, its gates cannot be listed.
            require_door(device, door)
    except UsageError as error:
        if warn is None:
            raise
        warn(str(error))
    return (bounded(door),)


def _kinds(given: Kinds) -> tuple[str, ...]:
    texts = [given] if isinstance(given, str) else given or ()
    kinds = {one.strip().lower() for text in texts for one in text.split(",")}
    if unknown := sorted(kinds.difference(KINDS)):
        raise UsageError("bad_kind", f"No event is a {unknown[0]!r}.", f"Use {', '.join(KINDS)}.")
    return tuple(sorted(kinds))
