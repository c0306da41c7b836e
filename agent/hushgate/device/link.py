"""What a paired gate knows of its kiosk."""

from datetime import datetime

import msgspec
from msgspec import UNSET, Struct, UnsetType

from hushgate.config.site import (
    DEFAULT_STRANGER_RATE,
    EncoderSettings,
    LivenessSettings,
    Settings,
    StrangerRate,
)
from hushgate.crypto.identity import PublicKeys, Signed
from hushgate.crypto.receiving_keys import ReceivingKeys
from hushgate.door_control.state import Order
from hushgate.errors import RefusedError
from hushgate.policy.rules import DoorSchedule, Rules
from hushgate.policy.timekeeping import KioskTime
from hushgate.store import Store
from hushgate.store.database import damaged

DOCUMENT = "kiosk"
# A counter that also marks a gate, so that one whose link is lost is not taken for a kiosk.
PAIRED = "paired"


class KioskSettings(Struct, frozen=True):
    """The settings that the kiosk decides for its gates."""

    rules: Rules = msgspec.field(default_factory=Rules)
    encoders: tuple[EncoderSettings, ...] = ()
    stranger_rate: StrangerRate = DEFAULT_STRANGER_RATE
    signer: str | None = None
    # Not written when unset, so that terms without it keep their hash.
    liveness: LivenessSettings | UnsetType = UNSET
    # `rules.doors`, which is stored and sent apart from the other rules.
    schedules: dict[str, DoorSchedule] | UnsetType = UNSET
    # By folded door name.
    orders: dict[str, Order] | UnsetType = UNSET


class KioskLink(Struct):
    kiosk: PublicKeys
    door: str
    terms: KioskSettings = msgspec.field(default_factory=KioskSettings)
    # The signed headers of the update that was applied last, and of the newest that was seen.
    held: Signed | None = None
    seen: Signed | None = None
    updated: datetime | None = None
    wants_everything: bool = False
    # By log device, the last event that the kiosk has.
    events: dict[str, int] = {}
    # The code that its kiosk showed on accepting it, until a code has been typed in here.
    confirmation: str | None = None
    confirmed: bool = False
    kiosk_time: KioskTime | None = None  # Read it through `Timekeeper`.
    # Last, so that it lies in overflow pages, which SQLite wipes and never copies.
    receiving: ReceivingKeys | None = None

    @property
    def must_confirm(self) -> bool:
        """True while the gate refuses updates. One that has already had an update goes on."""
        return not (self.confirmed or self.held)

    def applied_to(self, own: Settings) -> Settings:
        """Return this gate's own settings, with the kiosk's in place of those that it decides."""
        door = msgspec.structs.replace(own.door, name=self.door)
        terms = msgspec.structs.asdict(self.terms)
        terms["rules"] = msgspec.structs.replace(self.terms.rules, doors=terms.pop("schedules"))
        del terms["orders"]
        given = {name: value for name, value in terms.items() if value is not UNSET}
        return msgspec.structs.replace(own, door=door, **given)


def read_link(store: Store) -> KioskLink | None:
    with store.transaction():
        link = next(iter(store.documents.matching(DOCUMENT, KioskLink)), None)
        if link is None and store.counter(PAIRED):
            raise damaged("the record of its kiosk is missing")
    return link


def save_link(store: Store, link: KioskLink) -> None:
    with store.transaction(write=True):
        store.documents.put(DOCUMENT, link)
        store.raise_counter(PAIRED, 1)


def require_kiosk(store: Store) -> None:
    """Refuse at a paired gate. Everything that changes people, models or gates calls this."""
    if read_link(store):
        raise RefusedError(
            "paired_gate",
            "This is a paired gate, which holds only a copy of what its kiosk sends.",
            "Do that at the kiosk.",
        )
