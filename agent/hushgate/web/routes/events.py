"""The event log, attendance, and their CSV files."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Annotated

from fastapi import Query
from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from hushgate.site.history.attendance import attendance_csv
from hushgate.site.history.log import LogCheck, history_csv
from hushgate.web.access import Caller, ThisConsole, api_router, needs
from hushgate.web.answers import answer
from hushgate.web.bodies import Body

router = api_router("Events")
SLOW = needs("viewer", per_minute=20)
LINES_A_CHUNK = 1000

Text = Annotated[str | None, Field(max_length=256)]


class Period(Body):
    """`person` is an ID or a name. Days and times are as `hushgate log` takes them."""

    person: Text = None
    door: Text = None
    on: Text = None
    since: Text = None
    until: Text = None


class Filters(Period):
    kind: list[str] = Field([], max_length=16, description="Repeat it, or use commas.")


class EventPage(Filters):
    limit: int = 100
    cursor: str | None = None


class AttendancePage(Period):
    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0)


@router.get("/events", openapi_extra=needs("viewer"))
def list_events(
    console: ThisConsole, request: Request, asked: Annotated[EventPage, Query()]
) -> Response:
    """Newest first, up to 1,000 at a time. The `Link` header leads to the older ones."""
    page = console.site.history_page(**asked.model_dump())
    headers = _next(request, cursor=page.cursor) if page.cursor else {}
    return answer([row.as_text() for row in page.rows], headers=headers)


@router.get("/events/choices", openapi_extra=needs("viewer"))
def list_filter_choices(console: ThisConsole) -> Response:
    """Every door that the site knows or has known, and the site's date."""
    return answer(console.site.log_choices())


@router.get("/events.csv", openapi_extra=SLOW)
def download_events(console: ThisConsole, asked: Annotated[Filters, Query()]) -> Response:
    """Every matching event, oldest first, in the same CSV as `hushgate log` writes."""
    return _csv("events.csv", history_csv(console.background_site.history(**asked.model_dump())))


@router.post("/events/check", openapi_extra=SLOW)
def check_the_log(console: ThisConsole, operator: Caller) -> Response:
    """Start a job that looks for edited or missing entries."""
    job = console.jobs.start(operator, lambda _: _verdict(console.background_site.check_log()))
    return answer(job.view(), 202)


@router.get("/attendance", openapi_extra=needs("viewer", per_minute=300))
def list_attendance(
    console: ThisConsole, request: Request, asked: Annotated[AttendancePage, Query()]
) -> Response:
    """Each person's first and last admission of each day. With no period, it is today's."""
    rows = console.background_site.attendance(**asked.model_dump(exclude={"limit", "offset"}))
    end = asked.offset + asked.limit
    headers = {"X-Total-Count": str(len(rows))}
    headers |= _next(request, offset=end) if end < len(rows) else {}
    return answer([row.as_text() for row in rows[asked.offset : end]], headers=headers)


@router.get("/attendance/days", openapi_extra=needs("viewer", per_minute=300))
def count_attendance(console: ThisConsole, asked: Annotated[Period, Query()]) -> Response:
    """How many people came in on each day. A day on which nobody did is left out."""
    return answer(console.background_site.attendance_by_day(**asked.model_dump()))


@router.get("/attendance.csv", openapi_extra=SLOW)
def download_attendance(console: ThisConsole, asked: Annotated[Period, Query()]) -> Response:
    rows = console.background_site.attendance(**asked.model_dump())
    return _csv("attendance.csv", attendance_csv(rows))


def _verdict(check: LogCheck) -> dict[str, object]:
    return {"intact": bool(check), **vars(check)}


def _next(request: Request, **place: object) -> dict[str, str]:
    return {"Link": f'<{request.url.include_query_params(**place)}>; rel="next"'}


def _csv(name: str, lines: Iterator[str]) -> Response:
    """A fault in the first chunk is an error answer. A later one breaks the download off."""
    chunks = iter(lambda: "".join(islice(lines, LINES_A_CHUNK)), "")
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(chain([next(chunks)], chunks), headers=headers, media_type="text/csv")
