"""Shows and commands doors. A door's name goes in the body, since it may hold a slash."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field, StrictBool
from starlette.responses import Response

from hushgate.door_control.results import DoorResult
from hushgate.errors import UsageError
from hushgate.web.access import ThisConsole, api_router, needs
from hushgate.web.answers import answer
from hushgate.web.bodies import Body

router = api_router("Doors")
COMMAND = needs("desk", max_bytes=4096, per_minute=600)
STATUSES = {"obeyed": 200, "refused": 409, "unreachable": 503}

Text = Annotated[str, Field(min_length=1, max_length=256)]


class OneDoor(Body):
    door: Text


class Hold(OneDoor):
    until: Text | None = Field(None, examples=["17:00", "2030-01-31 06:00"])
    minutes: Annotated[int, Field(ge=1, le=24 * 60)] | None = None


class Doors(Body):
    """Name a door or give `all`. Giving neither is an error."""

    door: Text | None = None
    all: StrictBool = False

    def chosen(self) -> str | None:
        if (self.door is not None) == self.all:
            raise UsageError("bad_request", "Name one door, or set `all`.")
        return self.door


@router.get("/doors", openapi_extra=needs("viewer"))
def list_doors(console: ThisConsole) -> Response:
    """Each door's state as it was last heard. `running` is null if its gate has gone silent."""
    return answer(console.site.doors())


@router.post("/doors/unlock", openapi_extra=COMMAND)
def unlock_door(console: ThisConsole, body: OneDoor) -> Response:
    """Unlock it once. The status is 200 if its gate obeyed, 409 if it refused, or else 503."""
    return _result(console.site.unlock_door(body.door))


@router.post("/doors/hold", openapi_extra=COMMAND)
def hold_door(console: ThisConsole, body: Hold) -> Response:
    """Keep it unlocked `until` a time or for some `minutes`. Statuses are as for an unlock."""
    if (body.until is None) == (body.minutes is None):
        raise UsageError("bad_request", "Say when it ends, with either `until` or `minutes`.")
    end = body.until or timedelta(minutes=body.minutes or 0)
    return _result(console.site.hold_door(body.door, end))


@router.post("/doors/lockdown", openapi_extra=COMMAND)
def lock_down(console: ThisConsole, body: Doors) -> Response:
    """Admit nobody. Each door has an `outcome`: the status is 200 if all obeyed, or else 207."""
    return _results(console.site.lock_down(body.chosen()))


@router.post("/doors/normal", openapi_extra=COMMAND)
def return_to_normal(console: ThisConsole, body: Doors) -> Response:
    """End a lockdown or a hold. Statuses are as for a lockdown."""
    return _results(console.site.release_door(body.chosen()))


def _result(result: DoorResult) -> Response:
    return answer(result, STATUSES[result.outcome])


def _results(results: list[DoorResult]) -> Response:
    return answer(results, 200 if all(results) else 207)
