"""Lists, pairs and unpairs gates."""

from datetime import datetime
from threading import Event

from msgspec import Struct, convert

from hushgate.sync.kiosk_end import GateStatus
from hushgate.web.console import Job
from hushgate.web.routing import ApiRoute, Call, Text


class GateView(Struct):
    """`unconfirmed` counts the revocations that the gate has not yet said that it applied.

    `unconfirmed_badges` counts the cancelled badges among them.
    """

    door: str
    id: str
    paired: datetime
    last_contact: datetime | None
    up_to_date: bool
    fault: str | None
    follows_old_key: bool
    advice: str | None  # Which machine to upgrade, if the two differ in format or version.
    format: int
    version: str | None
    unconfirmed: int
    unconfirmed_badges: int


class PairingProgress(Struct):
    door: str
    join_code: str


class ExposedPerson(Struct):
    person: str
    person_id: str
    exposed: tuple[str, ...]


@ApiRoute("GET gates", "viewer")
def list_gates(call: Call, *, person_id: str | None = None) -> list[GateView]:
    """With `person_id`, only that person's revocations are counted."""
    return [_view(gate, person_id) for gate in call.site.gates()]


@ApiRoute("POST gates/pairing", "admin", 202, per_minute=20)
def pair_gate(call: Call, *, door: Text) -> Job[PairingProgress, list[str]]:
    """Start a job whose `progress` has the join code, and whose result lists the door once paired.

    Stopping the job withdraws the code. With no broker it fails as `no_broker`.
    """

    def wait(job: Job[PairingProgress, list[str]], stop: Event) -> list[str]:
        def show(name: str, code: str) -> None:
            job.progress = PairingProgress(name, code)

        return call.background_site.pair_over_mqtt([door], show_code=show, stop=stop)

    return call.console.jobs.start(call.caller, wait)


@ApiRoute("POST gates/unpairing", "admin")
def unpair_gate(call: Call, *, door: Text, destroyed: bool = False) -> list[ExposedPerson]:
    """Unless it was `destroyed`, it counts as stolen, and the answer lists what its thief has."""
    exposures = call.background_site.unpair(door, destroyed=destroyed)
    return [ExposedPerson(one.person.name, one.person.id, one.exposed) for one in exposures]


def _view(gate: GateStatus, person_id: str | None) -> GateView:
    theirs = (one for one in gate.revocations if person_id in (None, one.subject))
    kinds = [one.kind for one in theirs if not one.confirmed]
    counts = {"unconfirmed": len(kinds), "unconfirmed_badges": kinds.count("badge")}
    return convert(vars(gate) | counts, GateView)
