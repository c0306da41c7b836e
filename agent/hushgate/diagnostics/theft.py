"""Says what a theft would give away on this site. It claims only what the threat model does."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hushgate.config.site import Settings
from hushgate.crypto.custody import read_custody
from hushgate.records.modes import Factor, Mode
from hushgate.records.names import name_key
from hushgate.records.people import Person
from hushgate.store import Store

Guard = Literal["nothing", "pin", "card", "code", "badge"]

MAX_NAMED = 200

COPY_WITH_KEY = "Whoever copies the site's folder has the key too, and so gets everything below."
COPY_WITHOUT_KEY = (
    "Without the key, a copy of the site's folder shows no name, event, face or fingerprint. It "
    "shows groups, doors, hours and any password file for a door, and roughly how much is stored."
)
WITH_KEY = (
    "A thief who has the key, or who gets inside a running kiosk or gate, reads the names, records "
    "and events that are kept there. A backup with its passphrase holds the key too."
)
LOSSES: dict[Guard, str] = {
    "nothing": (
        "The thief can test any photo or print against them and recover their template. "
        "Assume that a matching face or fingerprint can be made from it."
    ),
    "pin": (
        "The thief must guess the PIN first. With the person's photo, six digits fall within a "
        "day, and their template can then be recovered."
    ),
    "card": "The thief reads their card's number. A copy of the card opens their doors.",
    "code": "The thief can guess at their keypad code with no lock-out. It opens their doors.",
    "badge": (
        "The thief learns nothing of their face or fingerprint, until their badge is stolen too "
        "or shown to the stolen gate."
    ),
}
NEXT_STEPS: dict[Guard, str] = {
    "nothing": "Enrol them again with a badge.",
    "pin": "Enrol them again with a badge.",
    "card": "After a theft, give each a new card.",
    "code": "After a theft, give each a new code.",
    "badge": "If a gate is stolen, unpair it as stolen, which lists who should enrol again.",
}


@dataclass(frozen=True)
class NamedPerson:
    person_id: str
    person: str


@dataclass(frozen=True)
class Loss:
    """The people whose weakest face or finger has this guard, or whose card or code opens a door.

    `named` has the first of them by name.
    """

    guard: Guard
    people: int
    detail: str
    next_step: str
    named: tuple[NamedPerson, ...]


@dataclass(frozen=True)
class Theft:
    custody: str
    protection: str
    folder_has_key: bool
    copied_folder: str
    with_key: str
    losses: tuple[Loss, ...]


def is_pan_private(settings: Settings, store: Store) -> bool:
    """Return True if the site holds only badge records, and may take no others."""
    return not settings.walk_up and _exposed(store).keys().isdisjoint(("nothing", "pin"))


def _exposed(store: Store) -> dict[Guard, list[Person]]:
    exposed: dict[Guard, list[Person]] = defaultdict(list)
    with store.transaction():
        for person in store.people():
            if held := store.credentials_of(person).values():
                exposed[_weakest(one.protection for one in held)].append(person)
            if person.card_use(held) == "opens":
                exposed["card"].append(person)
            if person.code:
                exposed["code"].append(person)
    return exposed


def _loss(guard: Guard, people: list[Person]) -> Loss:
    first = sorted(people, key=lambda one: name_key(one.name))[:MAX_NAMED]
    named = tuple(NamedPerson(one.id, one.name) for one in first)
    return Loss(guard, len(people), LOSSES[guard], NEXT_STEPS[guard], named)


def theft_of(folder: Path, store: Store) -> Theft:
    custody, exposed = read_custody(folder), _exposed(store)
    losses = tuple(_loss(guard, exposed[guard]) for guard in LOSSES if guard in exposed)
    has_key = custody.kind == "file"
    copied = COPY_WITH_KEY if has_key else COPY_WITHOUT_KEY
    return Theft(custody.kind, custody.protection, has_key, copied, WITH_KEY, losses)


def _weakest(modes: Iterable[Mode]) -> Guard:
    exposed = [mode for mode in modes if not mode.survives_theft]
    if not exposed:
        return "badge"
    return "pin" if all(mode.factor is Factor.PIN for mode in exposed) else "nothing"
