"""Says what a theft would give away on this site. It claims only what the threat model does."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hushgate.config.site import Settings
from hushgate.crypto.custody import read_custody
from hushgate.records.modes import Factor, Mode
from hushgate.store import Store

Guard = Literal["nothing", "pin", "badge"]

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
    "badge": (
        "The thief learns nothing of their face or fingerprint, until their badge is stolen too "
        "or shown to the stolen gate."
    ),
}


@dataclass(frozen=True)
class Loss:
    """The people whose weakest credential has this guard."""

    guard: Guard
    people: int
    detail: str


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
    return not settings.walk_up and set(_guards(store)) <= {"badge"}


def _guards(store: Store) -> Counter[Guard]:
    with store.transaction():
        held = (store.credentials_of(person).values() for person in store.people())
        return Counter(_weakest(one.protection for one in theirs) for theirs in held if theirs)


def theft_of(folder: Path, store: Store) -> Theft:
    custody, counts = read_custody(folder), _guards(store)
    losses = tuple(Loss(one, counts[one], words) for one, words in LOSSES.items() if counts[one])
    has_key = custody.kind == "file"
    copied = COPY_WITH_KEY if has_key else COPY_WITHOUT_KEY
    return Theft(custody.kind, custody.protection, has_key, copied, WITH_KEY, losses)


def _weakest(modes: Iterable[Mode]) -> Guard:
    exposed = [mode for mode in modes if not mode.survives_theft]
    if not exposed:
        return "badge"
    return "pin" if all(mode.factor is Factor.PIN for mode in exposed) else "nothing"
