"""Shows the event log with people's names, in the site's time zone."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime

from msgspec import Struct, structs

from hushgate.errors import SiteError
from hushgate.events import EVENTS_LOST, Event, pages
from hushgate.site.base import SiteBase
from hushgate.site.doors import known_doors
from hushgate.site.history.filters import Kinds, filter_for
from hushgate.support.csv_writing import csv_lines
from hushgate.support.dates import Day, Moment, in_zone
from hushgate.support.text import ignore

CSV_HEADER = "time,kind,reason,door,person,person_id,device,number,operator"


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
    # For `events_lost`, how many.
    count: int | None = None
    # Who made a change or gave a door command.
    operator: str | None = None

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
        self,
        *,
        person: str | None = None,
        door: str | None = None,
        since: Moment = None,
        until: Moment = None,
        on: Day = None,
        kind: Kinds = None,
        warn: Callable[[str], None] | None = None,
    ) -> Iterator[HistoryRow]:
        """Return events, oldest first. `person` is a name or an ID, and times may be typed text.

        A damaged store is an error. With `warn`, it is a warning, and the rows have no names.
        `warn` also hears of a door that the site does not know.
        """
        wanted = filter_for(self.device, person, door, since, until, on, kind, warn or ignore)
        try:
            names = {one.id: one.name for one in self.store.people()}
        except SiteError as error:  # The log is most wanted when something is broken.
            if warn is None:  # Rows with no names would read as those of erased people.
                raise
            warn(f"Showing IDs for names. {error}")
            names = {}
        return self._history_rows(self.events.matching(wanted), names)

    def history_page(
        self,
        *,
        person: str | None = None,
        door: str | None = None,
        since: Moment = None,
        until: Moment = None,
        on: Day = None,
        kind: Kinds = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> HistoryPage:
        """Return up to `limit` events, newest first. Give a page's `cursor` to get the next."""
        wanted = filter_for(self.device, person, door, since, until, on, kind)
        events, older = pages.newest(self.events, wanted, cursor, limit)
        return HistoryPage(self._page_rows(events), older)

    def new_events(
        self,
        marker: str | None = None,
        *,
        person: str | None = None,
        door: str | None = None,
        kind: Kinds = None,
        limit: int = 100,
    ) -> Arrivals:
        """Return the events that have reached this log since `marker`, however old they are.

        With no marker, return no events, and the marker of the present end.
        """
        wanted = filter_for(self.device, person, door, kind=kind)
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
            )
            for one in events
        )


def history_csv(rows: Iterable[HistoryRow]) -> Iterator[str]:
    """Yield the lines of a CSV file that is safe to open in a spreadsheet."""

    def cells(row: HistoryRow) -> tuple[object, ...]:
        what = row.time.isoformat(timespec="seconds"), row.kind, row.reason_in_full, row.door
        return *what, row.person, row.person_id, row.device, row.number, row.operator

    return csv_lines(CSV_HEADER.split(","), map(cells, rows))
