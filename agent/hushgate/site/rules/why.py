"""Says whether a person would get in at a door, and names what is in their way."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from hushgate.capture.live import is_live, live_sensor
from hushgate.config.door import DoorSettings
from hushgate.device.context import DeviceContext
from hushgate.encode import MODALITIES
from hushgate.errors import SiteError
from hushgate.policy.rules import DENIALS, EVERYONE, Group, Rules, groups_at
from hushgate.records.modes import CHOSEN_BY_FACE, Factor
from hushgate.records.names import name_key
from hushgate.records.people import Person
from hushgate.site.doors import (
    denial_at,
    doors_in_rules,
    find_door,
    is_own_door,
    present_doors,
    require_door,
)
from hushgate.site.history.log import HistoryRow, LogMethods
from hushgate.store.lookup import require_person
from hushgate.support.dates import Moment, parse_moment
from hushgate.sync.gates import door_groups, is_among
from hushgate.sync.kiosk_end import GateStatus, statuses

# By credential ID, whom a door cannot tell from its owner.
Rivals = dict[int, list[Person]]
IDLE_CARD = (
    "Their card is not set to open a door alone, so it opens nothing. "
    "To change that, allow it on their record."
)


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


class WhyMethods(LogMethods):
    def why(self, name: str, *, door: str | None = None, at: Moment = None) -> list[DoorAnswer]:
        """Say for one door, or for each, whether they would get in now or `at` another time."""
        device, person = self.device, require_person(self.store, name)
        when = parse_moment(at, device.clock.now().astimezone(self.timezone))
        gates = {one.door: one for one in statuses(device.folder, device.store, device.config)}
        doors = _every_door(device) if door is None else [require_door(device, door)]
        rivals = _rivals(device, person)
        return [self._door_answer(person, one, when, gates.get(one), rivals) for one in doors]

    def _door_answer(
        self,
        person: Person,
        door: str,
        at: datetime | None,
        gate: GateStatus | None,
        rivals: Rivals,
    ) -> DoorAnswer:
        device, rules = self.device, self.rules
        is_own = is_own_door(device, door)
        if not is_own:  # A paired gate holds only its own door's people.
            here = door_groups(rules, door)
            rivals = {
                id_: [one for one in all_ if is_among(one, here)] for id_, all_ in rivals.items()
            }
        usable, lacks = _credentials(device, person, rivals, is_own=is_own, is_now=at is None)
        obstacles = [] if usable or person.offboarded else lacks[:1]
        if reason := denial_at(device, door, person, at):
            obstacles.insert(0, Obstacle(reason, _refusal_in_words(reason, rules, person, door)))
        groups = _groups_in_words(_their_groups(rules, person, door))
        allowed = f"Allowed by {groups}." if groups else "With no groups, the site admits everyone."
        first = obstacles[0] if obstacles else Obstacle("allowed", allowed)
        notes = [one.message for one in lacks if one is not first and not person.offboarded]
        if not is_own:
            notes += _gate_notes(device, gate)
        last_attempt = None
        with suppress(SiteError):  # The rules can be explained with a broken log too.
            page = self.history_page(person=person.id, door=door, kind="granted,denied", limit=1)
            last_attempt = page.rows[0] if page.rows else None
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


def _rivals(device: DeviceContext, person: Person) -> Rivals:
    store, matchers = device.store, device.config.matchers_in_use()
    return {
        id_: [store.person(other) for matcher in matchers for other in matcher.rivals(id_)]
        for id_ in store.credential_ids(person.id)
    }


def _ambiguous(modality: str, rivals: list[Person]) -> Obstacle:
    names = ", ".join(sorted(one.name for one in rivals))
    problem = f"The door cannot tell their {modality} from that of {names}, so it refuses it."
    return Obstacle("ambiguous", f"{problem} Remove the wrong one, or enrol both with a badge.")


def _credentials(
    device: DeviceContext, person: Person, rivals: Rivals, *, is_own: bool, is_now: bool
) -> tuple[list[str], list[Obstacle]]:
    """Return what they can present, and why the rest of what they have is of no use.

    Only this machine's own readers and lock-outs are known.
    """
    by_id = device.store.credentials_of(person)
    held = list(by_id.values())
    sources = device.config.settings.gate.sources if is_own else ()
    sensors = set(map(live_sensor, sources)) if all(map(is_live, sources)) else set()
    is_locked_out = is_own and is_now and device.lockouts.is_locked_out(person)
    locked_out = Obstacle("locked_out", DENIALS["locked_out"])
    has_finger = any(one.modality == CHOSEN_BY_FACE.modality for one in held)
    faces = [id_ for id_, one in by_id.items() if one.modality == Factor.FACE]
    is_face_ambiguous = bool(faces) and all(map(rivals.get, faces))
    card_use = person.card_use(held)
    usable = ["card"] if card_use == "opens" else []
    lacks = []
    for id_, one in by_id.items():
        if sensors and MODALITIES[one.modality].sensor not in sensors:
            lacks.append(Obstacle("no_reader", f"This door has no reader for a {one.modality}."))
        elif rivals.get(id_):
            lacks.append(_ambiguous(one.modality, rivals[id_]))
        elif one.protection.factor is Factor.FACE and is_face_ambiguous:
            lacks.append(_ambiguous(Factor.FACE, rivals[faces[0]]))
        elif one.modality == Factor.FACE and person.needs_finger:
            if not has_finger:
                problem = "Their face only says who they are, and they have no finger enrolled."
                lacks.append(Obstacle("finger_needed", problem))
        elif one.protection.factor is Factor.BADGE and not person.live_badges(held):
            lacks.append(Obstacle("no_credential", "Their badges are all cancelled."))
        elif one.protection.factor is Factor.CARD and not person.card:
            lacks.append(Obstacle("no_credential", "They must show a card first, and have none."))
        elif is_locked_out and one.protection.factor is Factor.PIN:
            lacks.append(locked_out)
        else:
            usable.append(f"{one.finger or one.modality} ({one.mode})")
    if person.code and is_locked_out:
        lacks.append(locked_out)
    elif person.code:
        usable.append("keypad code")
    if card_use == "nothing":
        lacks.append(Obstacle("card_not_enough", IDLE_CARD))
    if not (usable or lacks):
        lacks.append(Obstacle("no_credential", "They have no face, finger, card or keypad code."))
    return usable, list(dict.fromkeys(lacks))


def _gate_notes(device: DeviceContext, gate: GateStatus | None) -> Iterator[str]:
    if gate is None:
        yield "No gate is paired with this machine for this door."
        return
    if not gate.up_to_date:
        zone, contact = device.config.rules().zone, gate.last_contact
        heard = f"last heard at {contact.astimezone(zone):%Y-%m-%d %H:%M}" if contact else "silent"
        yield f"The gate ({heard}) has not confirmed the latest changes, which wait for a sync."
    if gate.fault:
        yield f"The gate reports a fault: {gate.fault}."


def _refusal_in_words(reason: str, rules: Rules, person: Person, door: str) -> str:
    """Name the group, hours or date behind a refusal."""
    theirs = _their_groups(rules, person, door)
    match reason:
        case "wrong_door":
            return _wrong_door(rules, person, door)
        case "out_of_hours":
            return f"It is outside their hours: {_groups_in_words(theirs)}."
        case "holiday":
            return f"It is a holiday, which shuts out {', '.join(theirs)}."
        case "expired":
            end = f"at {person.end_time:%H:%M}" if person.end_time else "at midnight"
            return f"Their access ended on {person.expires} {end}."
        case "not_started":
            return f"Their access begins on {person.starts} at {person.local_start:%H:%M}."
        case "consent_expired" if ends := person.consent.ends:
            day = ends.astimezone(rules.zone).date()
            return f"Their consent ran out on {day}. Enrol them again."
        case "offboarded" if person.offboarded:
            return f"They were offboarded on {person.offboarded.astimezone(rules.zone).date()}."
    return DENIALS[reason]


def _their_groups(rules: Rules, person: Person, door: str) -> dict[str, Group]:
    """Return their groups that have this door, as the rules spell them."""
    keys = groups_at(rules, door).keys() & {EVERYONE, *map(name_key, person.groups)}
    return {name: group for name, group in rules.groups.items() if name_key(name) in keys}


def _groups_in_words(groups: dict[str, Group]) -> str:
    return "; ".join(f"{name} ({_hours(group)})" for name, group in groups.items())


def _hours(group: Group) -> str:
    return "at all hours" if group.hours is None else ", ".join(group.hours) or "at no hour"


def _wrong_door(rules: Rules, person: Person, door: str) -> str:
    defined, here = set(map(name_key, rules.groups)), groups_at(rules, door)
    if not person.groups:
        problem = "They are in no group."
    elif defined.isdisjoint(map(name_key, person.groups)):
        return f"The rules have none of their groups ({', '.join(person.groups)})."
    else:
        problem = f"None of their groups ({', '.join(person.groups)}) has this door."
    having = [name for name in rules.groups if name_key(name) in here]
    if not having:
        return f"{problem} No group has this door."
    return f"{problem} The groups that have this door are: {', '.join(having)}."
