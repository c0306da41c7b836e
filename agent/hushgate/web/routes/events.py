"""The event log and attendance: as pages, as CSV files, and as events reach the log."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Annotated, Any, TypeVar

from msgspec import Meta, field, json
from msgspec.structs import asdict
from starlette.concurrency import run_in_threadpool

from hushgate.errors import HushgateError
from hushgate.site.history.attendance import (
    Attendance,
    DayCount,
    MonthTotal,
    attendance_csv,
    totals_csv,
)
from hushgate.site.history.log import Arrivals, HistoryRow, LogCheck, LogChoices, history_csv
from hushgate.web.answers import HttpError
from hushgate.web.console import Job
from hushgate.web.routes.people import sees_cards
from hushgate.web.routing import ApiRoute, Call, Input, Text

LINES_A_CHUNK = 1000
MAX_STREAMS = 32
POLL_SECONDS = 0.4
# A silent connection would be dropped by a firewall, and a dead one never noticed.
KEEP_ALIVE_SECONDS = 15
RETRY_MILLISECONDS = 2000

Row = TypeVar("Row")
Kinds = Annotated[list[str], Meta(max_length=16, description="Repeat it, or use commas.")]
Month = Annotated[Text | None, Meta(description="Such as 2030-01, in place of other dates.")]


class PersonAndDoor(Input):
    person: Annotated[Text | None, Meta(description="An ID or a name.")] = None
    door: Text | None = None


class StreamQuery(PersonAndDoor):
    kind: Kinds = field(default_factory=list)


class PeriodQuery(PersonAndDoor):
    """Days and times are as `hushgate log` takes them."""

    q: Annotated[Text | None, Meta(description="Everyone whom `GET people` finds for it.")] = None
    on: Text | None = None
    since: Text | None = None
    until: Text | None = None


class EventQuery(PeriodQuery):
    kind: Kinds = field(default_factory=list)


class EventPageQuery(EventQuery):
    limit: int = 100
    cursor: str | None = None


class AttendanceQuery(PeriodQuery):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 100
    offset: Annotated[int, Meta(ge=0)] = 0


class TotalsQuery(PeriodQuery):
    month: Month = None


class TotalsPageQuery(AttendanceQuery):
    month: Month = None


@dataclass(frozen=True)
class LogVerdict(LogCheck):
    intact: bool = False


@ApiRoute("GET events", "viewer", schema=list[HistoryRow])
def list_events(call: Call, query: EventPageQuery) -> list[dict[str, Any]]:
    """Newest first, up to 1,000 at a time. The `Link` header leads to the older ones."""
    page = call.site.history_page(**_filters(call, query))
    if page.cursor:
        call.link_next_page(cursor=page.cursor)
    return [row.as_text() for row in page.rows]


@ApiRoute("GET events/choices", "viewer")
def list_filter_choices(call: Call) -> LogChoices:
    """Every door that the site knows or has known, and the site's date."""
    return call.site.log_choices()


@ApiRoute("GET events.csv", "viewer", media_type="text/csv", per_minute=20)
def download_events(call: Call, query: EventQuery) -> Iterator[str]:
    """Every matching event, oldest first, in the same CSV as `hushgate log` writes."""
    call.name_download("events.csv")
    return _chunks(history_csv(call.background_site.history(**_filters(call, query))))


@ApiRoute("POST events/check", "viewer", 202, per_minute=20)
def check_the_log(call: Call) -> Job[None, LogVerdict]:
    """Start a job that looks for edited or missing entries."""

    def work(*_: object) -> LogVerdict:
        check = call.background_site.check_log()
        return LogVerdict(**vars(check), intact=bool(check))

    return call.console.jobs.start(call.caller, work)


@ApiRoute(
    "GET events/stream",
    "viewer",
    media_type="text/event-stream",
    headers=("Last-Event-ID",),
    per_minute=600,
)
async def stream_events(call: Call, query: StreamQuery) -> AsyncIterator[bytes]:
    """Each message's data is one event. The stream ends with the caller's sign-in or token.

    With `Last-Event-ID` it resumes, and loses nothing. After a cut in the middle of a burst some
    events come again, and `device` and `number` tell which.
    """
    console, read = call.console, partial(call.site.new_events, **asdict(query))
    arrivals = await run_in_threadpool(read, call.request.headers.get("Last-Event-ID"))
    if console.streams >= MAX_STREAMS:
        problem = f"{MAX_STREAMS} streams of events are open already."
        raise HttpError(429, "too_many", problem, "Close one.", Retry_After="5")
    console.streams += 1  # Every stream runs on one thread, so this needs no lock.
    try:
        yield f"retry: {RETRY_MILLISECONDS}\n".encode() + _messages(arrivals)
        sent = time.monotonic()
        # The status has been sent already. A client that reconnects is told of the error.
        with suppress(HushgateError):
            while not console.closing.is_set():
                await asyncio.sleep(0 if arrivals.more else POLL_SECONDS)
                arrivals = await run_in_threadpool(read, arrivals.marker)
                if await run_in_threadpool(call.identify) is None:
                    return
                if arrivals.rows or time.monotonic() - sent > KEEP_ALIVE_SECONDS:
                    yield _messages(arrivals)
                    sent = time.monotonic()
    finally:
        console.streams -= 1


@ApiRoute("GET attendance", "viewer", schema=list[Attendance], per_minute=300)
def list_attendance(call: Call, query: AttendanceQuery) -> list[dict[str, Any]]:
    """Each person's first and last admission of each day. With no period, it is today's."""
    return [row.as_text() for row in _page(call, query, call.background_site.attendance)]


@ApiRoute("GET attendance/days", "viewer", per_minute=300)
def count_attendance(call: Call, query: PeriodQuery) -> list[DayCount]:
    """How many people came in on each day. A day on which nobody did is left out."""
    return call.background_site.attendance_by_day(**_filters(call, query))


@ApiRoute("GET attendance.csv", "viewer", media_type="text/csv", per_minute=20)
def download_attendance(call: Call, query: PeriodQuery) -> Iterator[str]:
    call.name_download("attendance.csv")
    return _chunks(attendance_csv(call.background_site.attendance(**_filters(call, query))))


@ApiRoute("GET attendance/totals", "viewer", per_minute=300)
def list_totals(call: Call, query: TotalsPageQuery) -> list[MonthTotal]:
    """On how many days of each month each person came in. With no period, it is this month's."""
    return _page(call, query, call.background_site.attendance_totals)


@ApiRoute("GET attendance/totals.csv", "viewer", media_type="text/csv", per_minute=20)
def download_totals(call: Call, query: TotalsQuery) -> Iterator[str]:
    call.name_download("attendance-totals.csv")
    return _chunks(totals_csv(call.background_site.attendance_totals(**_filters(call, query))))


def _filters(call: Call, query: PeriodQuery) -> dict[str, Any]:
    filters = asdict(query)
    if (text := filters.pop("q")) is not None:
        if query.person is not None:
            raise HttpError(400, "bad_request", "Give a person or a search, but not both.")
        filters["person"] = call.site.ids_matching(text, by_card=sees_cards(call))
    return filters


def _page(call: Call, query: AttendanceQuery, read: Callable[..., list[Row]]) -> list[Row]:
    filters = _filters(call, query)
    start = filters.pop("offset")
    end = start + filters.pop("limit")
    rows = read(**filters)
    call.count_pages(len(rows), end)
    return rows[start:end]


def _chunks(lines: Iterator[str]) -> Iterator[str]:
    return iter(lambda: "".join(islice(lines, LINES_A_CHUNK)), "")


def _messages(arrivals: Arrivals) -> bytes:
    """The last event carries the ID. An ID with no event only moves the client's place on."""
    events = [b"data: " + json.encode(row.as_text()) + b"\n" for row in arrivals.rows]
    return b"\n".join(events) + f"id: {arrivals.marker}\n\n".encode()
