"""Shows and commands doors. A door's name goes in the body, since it may hold a slash."""

from datetime import timedelta
from functools import partial
from typing import Annotated

from msgspec import Meta

from hushgate.door_control.client import DoorResult, DoorStatus
from hushgate.errors import UsageError
from hushgate.web.routing import ApiRoute, Call, Input

command = partial(ApiRoute, role="desk", max_bytes=4096, per_minute=600)
STATUSES = {"obeyed": 200, "refused": 409, "unreachable": 503}

Text = Annotated[str, Meta(min_length=1, max_length=256)]
Until = Annotated[Text | None, Meta(examples=["17:00", "2030-01-31 06:00"])]
Minutes = Annotated[int, Meta(ge=1, le=24 * 60)] | None


class DoorOrAll(Input):
    """Name a door or give `all`. Giving neither is an error."""

    door: Text | None = None
    all: bool = False

    def __post_init__(self) -> None:
        if (self.door is not None) == self.all:
            raise UsageError("bad_request", "Name one door, or set `all`.")


@ApiRoute("GET doors", "viewer")
def list_doors(call: Call) -> list[DoorStatus]:
    """Each door's state as it was last heard. `running` is null if its gate has gone silent."""
    return call.site.doors()


@command("POST doors/unlock", other_statuses=(409, 503))
def unlock_door(call: Call, *, door: Text) -> DoorResult:
    """Unlock it once. The status is 200 if its gate obeyed, 409 if it refused, or else 503."""
    return _one_result(call, call.site.unlock_door(door))


@command("POST doors/hold", other_statuses=(409, 503))
def hold_door(
    call: Call, *, door: Text, until: Until = None, minutes: Minutes = None
) -> DoorResult:
    """Keep it unlocked `until` a time or for some `minutes`. Statuses are as for an unlock."""
    if (until is None) == (minutes is None):
        raise UsageError("bad_request", "Say when it ends, with either `until` or `minutes`.")
    end = until or timedelta(minutes=minutes or 0)
    return _one_result(call, call.site.hold_door(door, end))


@command("POST doors/lockdown", other_statuses=(207,))
def lock_down(call: Call, body: DoorOrAll) -> list[DoorResult]:
    """Admit nobody. Each door has an `outcome`: the status is 200 if all obeyed, or else 207."""
    return _all_results(call, call.site.lock_down(body.door))


@command("POST doors/normal", other_statuses=(207,))
def return_to_normal(call: Call, body: DoorOrAll) -> list[DoorResult]:
    """End a lockdown or a hold. Statuses are as for a lockdown."""
    return _all_results(call, call.site.release_door(body.door))


def _one_result(call: Call, result: DoorResult) -> DoorResult:
    call.response.status_code = STATUSES[result.outcome]
    return result


def _all_results(call: Call, results: list[DoorResult]) -> list[DoorResult]:
    call.response.status_code = 200 if all(results) else 207
    return results
