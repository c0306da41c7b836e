"""The log a page at a time, for a front end that scrolls back or follows it."""

from dataclasses import dataclass

from hushgate.device.context import DeviceContext
from hushgate.events import Event, pages
from hushgate.site.history.filters import Question, filter_for
from hushgate.site.history.rows import HistoryRow, as_rows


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


def history_page(
    device: DeviceContext, asked: Question, cursor: str | None, limit: int
) -> HistoryPage:
    events, older = pages.newest(device.events, filter_for(device, asked), cursor, limit)
    return HistoryPage(_named(device, events), older)


def arrivals(device: DeviceContext, asked: Question, marker: str | None, limit: int) -> Arrivals:
    events, end, more = pages.arrived(device.events, filter_for(device, asked), marker, limit)
    return Arrivals(_named(device, events), end, more)


def _named(device: DeviceContext, events: list[Event]) -> tuple[HistoryRow, ...]:
    with device.store.transaction():
        ids = {one.person_id for one in events if one.person_id}
        names = {one.id: one.name for one in map(device.store.person_with_id, ids) if one}
    return tuple(as_rows(events, names, device.config.rules().zone))
