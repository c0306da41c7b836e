"""Serves the door screen. Its routes only read, unless the door is a simulated one."""

import asyncio
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import msgspec
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from hushgate.capture.images import preview_jpeg
from hushgate.config.gate import ScreenSettings
from hushgate.errors import SiteError
from hushgate.gate.display import Display
from hushgate.support.arrays import Pixels
from hushgate.web.server import Address, Guard, serving

# In seconds.
POLL = 0.02
HEARTBEAT = 0.5
RETRY = 2
CLOSE = 1

# In seconds. However many browsers ask, pictures are encoded no more often than BETWEEN_PICTURES.
BETWEEN_PICTURES = 0.025
PICTURE_POLL = 0.005
PICTURE_WAIT = 0.5


@contextmanager
def door_screen(
    door: str, settings: ScreenSettings, tell: Callable[[str], None]
) -> Iterator[Display]:
    """Yield the display for the gate to fill. A port that is taken is tried until it is free.

    The screen has a thread of its own, so that no fault of it stops the gate.
    """
    display, stop = Display(show_names=settings.show_names), threading.Event()
    app = screen_app(display, door, settings)

    def serve() -> None:
        has_failed = False
        while not stop.is_set():
            try:
                with serving(app, Address(settings.port)) as url:
                    tell(f"The door screen is at {url}")
                    stop.wait()
            except SiteError as error:
                if not has_failed:
                    hint = "Free it, or set gate.screen.port."
                    tell(f"The gate runs with no screen for now. {error.problem} {hint}")
                has_failed = True
                stop.wait(RETRY)

    thread = threading.Thread(target=serve, name="door screen", daemon=True)
    thread.start()
    try:
        yield display
    finally:
        stop.set()
        thread.join(CLOSE)


def screen_app(
    display: Display, door: str, settings: ScreenSettings, simulator: Sequence[Route] = ()
) -> ASGIApp:
    preview = Preview(display)
    fixed = {
        "door": door,
        "sound": settings.sound,
        "preview": settings.preview,
        "is_simulated": bool(simulator),
    }

    async def state(request: Request) -> Response:
        """Answer once the state's version is not `after`, or else with the next heartbeat."""
        deadline = time.monotonic() + HEARTBEAT
        while True:
            body = msgspec.json.encode(fixed | vars(display.view()))
            version = str(zlib.crc32(body))
            if version != request.query_params.get("after") or time.monotonic() > deadline:
                return Response(body, 200, {"X-Version": version}, "application/json")
            await asyncio.sleep(POLL)

    async def picture(request: Request) -> Response:
        after = request.query_params.get("after", "")[:18]
        if found := await preview.after(int(after) if after.isdecimal() else 0):
            return Response(found[1], 200, {"X-Version": str(found[0])}, "image/jpeg")
        return Response(status_code=204)

    routes = [Route("/state", state), *simulator]
    if settings.preview:
        routes.append(Route("/picture", picture))
    files = StaticFiles(packages=[("hushgate.web.screen", "static")], html=True)
    return Guard(Starlette(routes=[*routes, Mount("/", files)]))


class Preview:
    """Makes JPEGs of the newest picture, in memory. A browser asks for each, so none queues up."""

    def __init__(self, display: Display) -> None:
        self._display = display
        self._pixels: Pixels | None = None
        self._number, self._jpeg, self._due = 0, b"", 0.0

    async def after(self, number: int) -> tuple[int, bytes] | None:
        """Return a picture other than that one, with its number, or None if none comes soon."""
        deadline = time.monotonic() + PICTURE_WAIT
        while (now := time.monotonic()) < deadline:
            if (pixels := self._display.picture()) is None:
                self._pixels, self._jpeg = None, b""
            elif pixels is not self._pixels and now >= self._due:
                self._pixels, self._jpeg = pixels, preview_jpeg(pixels)
                self._number, self._due = self._number + 1, now + BETWEEN_PICTURES
            if self._jpeg and self._number != number:
                return self._number, self._jpeg
            await asyncio.sleep(PICTURE_POLL if self._jpeg else PICTURE_WAIT / 5)
        return None
