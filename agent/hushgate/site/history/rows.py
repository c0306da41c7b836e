"""Queries of the event log, with names and the site's time zone."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import lru_cache
from typing import TypeVar

from hushgate.device.context import DeviceContext
from hushgate.errors import SiteError
from hushgate.events import EVENTS_LOST, Event, EventLog
from hushgate.site.history.filters import Question, filter_for
from hushgate.support.csv_writing import csv_lines
from hushgate.support.dates import in_zone, iso_in_zone
from hushgate.support.text import ignore

CSV_COLUMNS = (
    "time",
    "kind",
    "reason",
    "door",
    "person",
    "person_id",
    "device",
    "number",
    "operator",
)


@dataclass(frozen=True)
class HistoryRow:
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
        """Return the fields for JSON or CSV."""
        return {**vars(self), "time": self.time.isoformat(timespec="seconds")}


Row = TypeVar("Row", HistoryRow, Event)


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


def history(
    device: DeviceContext, asked: Question, warn: Callable[[str], None] | None
) -> Iterator[HistoryRow]:
    return as_rows(*_found(device, asked, warn))


def history_as_csv(
    device: DeviceContext, asked: Question, warn: Callable[[str], None] | None
) -> Iterator[str]:
    """Give the lines of `history_csv`, without the cost of making a row of each event."""
    events, names, zone = _found(device, asked, warn)
    return _csv(events, iso_in_zone(zone), lambda event: names.get(event.person_id or ""))


def _found(
    device: DeviceContext, asked: Question, warn: Callable[[str], None] | None
) -> tuple[Iterator[Event], dict[str, str], tzinfo]:
    wanted = filter_for(device, asked, unknown_door=warn or ignore)
    try:
        names = {one.id: one.name for one in device.store.people()}
    except SiteError as error:  # The log is most wanted when something is broken.
        if warn is None:  # Rows with no names would read as those of erased people.
            raise
        warn(f"Showing IDs for names. {error}")
        names = {}
    return device.events.matching(wanted), names, device.config.rules().zone


def as_rows(
    events: Iterable[Event], names: Mapping[str, str], zone: tzinfo
) -> Iterator[HistoryRow]:
    local = in_zone(zone)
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
    return _csv(rows, lambda time: time.isoformat(timespec="seconds"), lambda row: row.person)


def _csv(
    rows: Iterable[Row], when: Callable[[datetime], str], who: Callable[[Row], str | None]
) -> Iterator[str]:
    yield from csv_lines(CSV_COLUMNS, ())
    # Few different texts recur through a log, so each is escaped once.
    cells = lru_cache(maxsize=2**16)(lambda *texts: ",".join(map(_cell, texts)))
    for row in rows:
        reason = row.reason if row.count is None else f"{row.reason} ({row.count})"
        yield (
            f"{when(row.time)},{cells(row.kind, reason, row.door)},"
            f"{cells(who(row), row.person_id, row.device)},{row.number},{cells(row.operator)}\r\n"
        )


def _cell(text: str | None) -> str:
    _, line = csv_lines((), [[text]])
    return line.removesuffix("\r\n") if text else ""


def check_log(events: EventLog) -> LogCheck:
    if (faults := events.check()) or not (devices := events.devices()):
        return LogCheck(tuple(faults))
    lost = sum(one.count or 0 for one in events.read() if one.reason == EVENTS_LOST)
    return LogCheck((), devices[0].id, events.last_number(), lost)
