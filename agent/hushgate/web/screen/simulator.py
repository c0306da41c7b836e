"""The routes by which a demonstration's visitor works its simulated door. No real gate has them."""

from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from hushgate.demo.door import TOUCHES, SimulatedDoor
from hushgate.web.answers import body_size, error_answer

MAX_TEXT_BYTES = 200
MAX_BADGE_BYTES = 2**20


def simulator_routes(door: SimulatedDoor) -> list[Route]:
    async def state(_: Request) -> Response:
        samples = {"badges": list(door.badges), "fingers": TOUCHES}
        return JSONResponse({**samples, "is_unlocked": door.lock.value})

    return [
        Route("/api/simulator", state),
        _action("finger", MAX_TEXT_BYTES, lambda body: door.touch(body.decode(errors="replace"))),
        _action("holder", MAX_TEXT_BYTES, lambda body: door.show(body.decode(errors="replace"))),
        _action("keys", MAX_TEXT_BYTES, lambda body: door.type(body.decode(errors="replace"))),
        _action("badge", MAX_BADGE_BYTES, door.scan),
    ]


def _action(name: str, max_bytes: int, act: Callable[[bytes], None]) -> Route:
    async def handle(request: Request) -> Response:
        try:
            body_size(request, max_bytes)
            await run_in_threadpool(act, await request.body())
        except Exception as error:
            return error_answer(error)
        return JSONResponse({})

    return Route(f"/api/simulator/{name}", handle, methods=["POST"])
