"""Events as they reach the log, as server-sent events."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from functools import partial
from typing import Annotated

import msgspec
from fastapi import Header
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from hushgate.errors import HushgateError
from hushgate.site.history.log import Arrivals
from hushgate.web.access import ThisConsole, api_router, caller, needs
from hushgate.web.answers import HttpError, error_answer
from hushgate.web.console import Console

router = api_router("Events")
MAX_STREAMS = 32
POLL_SECONDS = 0.4
# A silent connection would be dropped by a firewall, and a dead one never noticed.
KEEP_ALIVE_SECONDS = 15
RETRY_MILLISECONDS = 2000


class EventStream(StreamingResponse):
    """Counts itself among the open streams. They all run on one thread."""

    media_type = "text/event-stream"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        console: Console = scope["app"].state.console
        if console.streams >= MAX_STREAMS:
            problem = f"{MAX_STREAMS} streams of events are open already."
            refusal = HttpError(429, "too_many", problem, "Close one.", Retry_After="5")
            return await error_answer(refusal)(scope, receive, send)
        console.streams += 1
        try:
            await super().__call__(scope, receive, send)
        finally:
            console.streams -= 1


@router.get("/events/stream", openapi_extra=needs("viewer", per_minute=600))
def stream_events(
    console: ThisConsole,
    request: Request,
    person: str | None = None,
    door: str | None = None,
    kind: str | None = None,
    last_event_id: Annotated[str | None, Header()] = None,
) -> Response:
    """Each message's data is one event. The stream ends with the caller's sign-in or token.

    With `Last-Event-ID` it resumes, and loses nothing. After a cut in the middle of a burst some
    events come again, and `device` and `number` tell which.
    """
    read = partial(console.site.new_events, person=person, door=door, kind=kind)
    return EventStream(_messages(console, request, read, read(last_event_id)))


async def _messages(
    console: Console, request: Request, read: Callable[[str], Arrivals], arrivals: Arrivals
) -> AsyncIterator[bytes]:
    yield f"retry: {RETRY_MILLISECONDS}\n".encode() + _encoded(arrivals)
    sent = time.monotonic()
    # The status has gone already. A client that comes back is told of the error.
    with suppress(HushgateError):
        while not console.closing.is_set():
            await asyncio.sleep(0 if arrivals.more else POLL_SECONDS)
            arrivals = await run_in_threadpool(read, arrivals.marker)
            if await run_in_threadpool(caller, request) is None:
                return
            if arrivals.rows or time.monotonic() - sent > KEEP_ALIVE_SECONDS:
                yield _encoded(arrivals)
                sent = time.monotonic()


def _encoded(arrivals: Arrivals) -> bytes:
    """The ID goes with the last event. Alone, it moves a client's place and tells it nothing."""
    events = [b"data: " + msgspec.json.encode(row.as_text()) + b"\n" for row in arrivals.rows]
    return b"\n".join(events) + f"id: {arrivals.marker}\n\n".encode()
