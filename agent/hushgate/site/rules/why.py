"""Says whether a person would get in at a door, and names what is in their way."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from hushgate.capture.live.names import is_live, live_sensor
from hushgate.config.door import DoorSettings
from hushgate.device.context import DeviceContext
from hushgate.encode import MODALITIES
from hushgate.errors import SiteError
from hushgate.policy.rules import DENIALS
from hushgate.records.modes import CHOSEN_BY_FACE, Factor
from hushgate.records.names import name_key
from hushgate.records.people import Credential, Person
from hushgate.site.doors import (
    denial_at,
    doors_in_rules,
    find_door,
    is_own_door,
    present_doors,
    require_door,
)
from hushgate.site.history.filters import Question
from hushgate.site.history.pages import history_page
from hushgate.site.history.rows import HistoryRow
from hushgate.site.rules.why_words import groups_in_words, refusal_in_words, their_groups
from hushgate.store.lookup import require_person
from hushgate.support.dates import Moment, parse_moment
from hushgate.sync.results import GateStatus
from hushgate.sync.status import statuses


@dataclass(frozen=True)
class Obstacle:
    reason: str
    message: str


@dataclass(frozen=True)
class DoorAnswer:
    """True if they would get in. `reason` is `allowed`, or that of the first obstacle."""

    person: str
    person_id: str
    door: str
    time: datetime
    allowed: bool
    reason: str
    message: str
    # What they can present there.
    credentials: tuple[str, ...]
    # What else could keep them out, and why the gate itself might answer otherwise.
    notes: tuple[str, ...]
    # Their latest admission or refusal there.
    last_attempt: HistoryRow | None

    def __bool__(self) -> bool:
        return self.allowed


def why(device: DeviceContext, name: str, door: str | None, at: Moment) -> list[DoorAnswer]:
    person = require_person(device.store, name)
    zone = device.config.rules().zone
    when = parse_moment(at, device.clock.now().astimezone(zone))
    gates = {one.door: one for one in statuses(device.folder, device.store, device.config)}
    doors = _every_door(device) if door is None else [require_door(device, door)]
    return [_answer(device, person, one, when, gates.get(one)) for one in doors]


def _every_door(device: DeviceContext) -> list[str]:
    settings = device.config.settings
    if device.config.link:  # A paired gate holds only its own door's people.
        return [settings.door.name]
    doors = present_doors(device)
    doors += [one for one in doors_in_rules(settings.rules) if not find_door(one, doors)]
    # A kiosk that drives no door still has a name for one.
    is_unused = settings.door == DoorSettings() and not settings.gate.sources
    if is_unused and len(doors) > 1 and is_own_door(device, own := settings.door.name):
        doors.remove(own)
    return sorted(doors, key=name_key)


def _answer(
    device: DeviceContext, person: Person, door: str, at: datetime | None, gate: GateStatus | None
) -> DoorAnswer:
    rules, is_own = device.config.rules(), is_own_door(device, door)
    usable, lacks = _credentials(device, person, is_own=is_own, is_now=at is None)
    obstacles = [] if usable or person.offboarded else lacks[:1]
    if reason := denial_at(device, door, person, at):
        obstacles.insert(0, Obstacle(reason, refusal_in_words(reason, rules, person, door)))
    groups = groups_in_words(their_groups(rules, person, door))
    allowed = f"Allowed by {groups}." if groups else "With no groups, the site admits everyone."
    first = obstacles[0] if obstacles else Obstacle("allowed", allowed)
    notes = [one.message for one in lacks if one is not first and not person.offboarded]
    if not is_own:
        notes += _gate_notes(device, gate)
    last_attempt = None
    with suppress(SiteError):  # The rules can be explained with a broken log too.
        asked = Question(person.id, door, kind=("granted", "denied"))
        last_attempt = next(iter(history_page(device, asked, None, 1).rows), None)
    return DoorAnswer(
        person.name,
        person.id,
        door,
        (at or device.clock.whole_seconds()).astimezone(rules.zone),
        not obstacles,
        first.reason,
        first.message,
        tuple(dict.fromkeys(usable)),
        tuple(notes),
        last_attempt,
    )


def _credentials(
    device: DeviceContext, person: Person, *, is_own: bool, is_now: bool
) -> tuple[list[str], list[Obstacle]]:
    """Return what they can present, and why the rest of what they have is of no use.

    Only this machine's own readers and lock-outs are known.
    """
    held = list(device.store.credentials_of(person).values())
    sources = device.config.settings.gate.sources if is_own else ()
    sensors = set(map(live_sensor, sources)) if all(map(is_live, sources)) else set()
    is_locked_out = is_own and is_now and device.lockouts.is_locked_out(person)
    locked_out = Obstacle("locked_out", DENIALS["locked_out"])
    has_finger = any(one.modality == CHOSEN_BY_FACE.modality for one in held)
    usable, lacks = ["card"] * bool(person.card and person.card_alone), []
    for one in held:
        if sensors and MODALITIES[one.modality].sensor not in sensors:
            lacks.append(Obstacle("no_reader", f"This door has no reader for a {one.modality}."))
        elif one.modality == Factor.FACE and person.needs_finger:
            if not has_finger:
                problem = "Their face only says who they are, and they have no finger enrolled."
                lacks.append(Obstacle("finger_needed", problem))
        elif is_locked_out and one.protection.factor is Factor.PIN:
            lacks.append(locked_out)
        else:
            usable.append(_in_words(one))
    if person.code and is_locked_out:
        lacks.append(locked_out)
    elif person.code:
        usable.append("keypad code")
    if person.card and not (person.card_alone or usable):
        lacks.append(Obstacle("card_not_enough", "Their card is not set to open a door alone."))
    if not (usable or lacks):
        lacks.append(Obstacle("no_credential", "They have no face, finger, card or keypad code."))
    return usable, list(dict.fromkeys(lacks))


def _in_words(credential: Credential) -> str:
    return f"{credential.finger or credential.modality} ({credential.mode})"


def _gate_notes(device: DeviceContext, gate: GateStatus | None) -> Iterator[str]:
    if gate is None:
        yield "No gate is paired with this machine for this door."
        return
    if not gate.up_to_date:
        zone, contact = device.config.rules().zone, gate.last_contact
        heard = f"last heard at {contact.astimezone(zone):%Y-%m-%d %H:%M}" if contact else "silent"
        yield f"The gate ({heard}) has not confirmed the latest changes. Sync it."
    if gate.fault:
        yield f"The gate reports a fault: {gate.fault}."
