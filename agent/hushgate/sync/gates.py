"""What a kiosk knows of its gates, and what it does when one is gone."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from msgspec import Struct

from hushgate.crypto.identity import PublicKeys, Signed
from hushgate.crypto.receiving_keys import ReceivingKeys
from hushgate.door_control.state import last_heard
from hushgate.errors import RefusedError, UsageError
from hushgate.policy.rules import EVERYONE, Rules, groups_at
from hushgate.records.names import name_key
from hushgate.records.people import Person
from hushgate.store import Store
from hushgate.store.base import THIEF
from hushgate.store.revocations import LABEL, Revocation
from hushgate.support.limits import Count, check_time
from hushgate.support.version import __version__
from hushgate.sync import formats
from hushgate.sync.access_records import skip_past
from hushgate.sync.changes import apply_revocation

DOCUMENT = "gate "


class Issued(Struct, frozen=True):
    """An update that this kiosk remembers making."""

    nonce: bytes
    terms: str  # A hash.


class PairedGate(Struct):
    keys: PublicKeys
    door: str
    paired: datetime
    # The groups that had this door at the last update.
    groups: frozenset[str]
    # Updates by their `until`: the one that the gate holds, the newest that it has seen, and
    # those that it may yet confirm.
    confirmed: Count = 0
    answered: Count = 0
    issued: dict[int, Issued] = {}
    models: frozenset[str] = frozenset()
    last_contact: datetime | None = None
    fault: str | None = None
    receiving: ReceivingKeys | None = None
    # Each names this kiosk's next identity, until the gate is heard to follow the present one.
    handovers: list[Signed] = []
    format: int = 0  # The gate's, as last heard.
    # The nonce of its last receipt, and by how many seconds that one's time was ahead when read.
    receipt: bytes = b""
    lead_seconds: Count = 0
    # True from a restore until the gate has passed back what that may have lost.
    is_unheard: bool = False

    def __post_init__(self) -> None:
        check_time(self.last_contact or self.paired)
        # The first two releases stored no format. Only a gate of the second has receiving keys.
        self.format = self.format or (2 if self.receiving else 1)

    def key_for(self, until: int) -> bytes:
        """Return the receiving key of an update, which is empty for a gate that has none."""
        return (self.receiving and self.receiving.key_for(until)) or b""

    def admits(self, person: Person) -> bool:
        return is_among(person, self.groups)

    @property
    def mismatch(self) -> RefusedError | None:
        """Says which machine to upgrade, if this gate's format is not the kiosk's."""
        return formats.mismatch_at_kiosk(self.format, self.door)


@dataclass(frozen=True)
class Exposure:
    """What a thief has of someone: any of face, finger, image, card and code."""

    person: Person
    exposed: tuple[str, ...]


def version_of(store: Store, gate: PairedGate) -> str | None:
    heard = last_heard(store, gate.door, gate.keys.id)
    return (heard and heard.report.version) or None


def upgrade_advice(store: Store, gate: PairedGate) -> RefusedError | None:
    """Say what to upgrade, if the gate has another format than the kiosk, or another version."""
    if gate.mismatch or (version := version_of(store, gate)) in (None, __version__):
        return gate.mismatch
    problem = f"The gate of {gate.door} last ran Hushgate {version}, and this kiosk {__version__}."
    return RefusedError("other_version", problem, "They still sync. Upgrade the older one.")


def door_groups(rules: Rules, door: str) -> frozenset[str]:
    return frozenset(groups_at(rules, door) if rules.groups else [EVERYONE])


def is_among(person: Person, groups: frozenset[str]) -> bool:
    return not person.offboarded and not groups.isdisjoint(
        [EVERYONE, *map(name_key, person.groups)]
    )


def paired_gates(store: Store) -> list[PairedGate]:
    gates = store.documents.matching(DOCUMENT + "*", PairedGate)
    return sorted(gates, key=lambda gate: name_key(gate.door))


def gate_with_id(store: Store, gate_id: str) -> PairedGate | None:
    return next(iter(store.documents.matching(DOCUMENT + gate_id, PairedGate)), None)


def gate_at(store: Store, door: str) -> PairedGate | None:
    return next((one for one in paired_gates(store) if name_key(one.door) == name_key(door)), None)


def require_gate_at(store: Store, door: str) -> PairedGate:
    if gate := gate_at(store, door):
        return gate
    raise UsageError("unknown_gate", f"No gate is paired for {door}.", "See `hushgate gates`.")


def save_gate(store: Store, gate: PairedGate) -> None:
    store.documents.put(DOCUMENT + gate.keys.id, gate)


def note_heard(store: Store, gate_id: str) -> None:
    """Only a gate that holds an update from after a restore knows what to pass back."""
    if (gate := gate_with_id(store, gate_id)) and gate.is_unheard and gate.confirmed:
        gate.is_unheard = False
        save_gate(store, gate)


def unpair(store: Store, gate: PairedGate, now: datetime, *, stolen: bool) -> list[Exposure]:
    with store.transaction(write=True):
        sequence = store.next_sequence()
        kind = Revocation("stolen gate" if stolen else "gate", gate.keys.id, 0, sequence, now)
        store.revocations.issue(kind)
        return _forget(store, gate.keys.id, stolen=stolen)


def exposed_modalities(store: Store, person: Person) -> set[str]:
    """Return the modalities in which a stolen gate may have given this person away."""
    theft = store.deliveries.of(person.id).get(THIEF, 0)
    held = store.credentials_of(person).values() if theft else ()
    return {
        one.modality for one in held if one.sequence < theft and not one.protection.survives_theft
    }


def own_revocations(store: Store, found: Iterable[Signed]) -> Iterator[tuple[Signed, Revocation]]:
    """Check each signature, and yield the revocations that this kiosk made."""
    for signed in found:
        if revocation := store.identity.public.open(signed, LABEL, Revocation):
            yield signed, revocation


def reapply(store: Store, own: Iterable[tuple[Signed, Revocation]]) -> list[Revocation]:
    """Apply again the revocations that this kiosk made and then lost in a restore."""
    forgotten = []
    with store.many_changes():
        for signed, one in own:
            if not store.revocations.covers(one.subject, one.credential, one.sequence):
                skip_past(store, one.sequence)
                apply_revocation(store, signed, one, store.next_sequence())
                if one.kind in ("gate", "stolen gate"):
                    _forget(store, one.subject, stolen=one.kind == "stolen gate")
                forgotten.append(one)
    return forgotten


def note_theft_of_everything(store: Store) -> None:
    """Start a new hashing key, and count everyone's present credentials as exposed."""
    theft = store.start_hashing_key()
    for person_id in store.person_ids():
        store.deliveries.note(person_id, THIEF, theft)


def _forget(store: Store, gate_id: str, *, stolen: bool) -> list[Exposure]:
    exposures = []
    if stolen:
        gate, theft = gate_with_id(store, gate_id), store.start_hashing_key()
        for person in sorted(store.people(), key=lambda person: name_key(person.name)):
            # A restored kiosk may not remember all that it sent, or even the gate.
            if not gate or gate.admits(person) or gate_id in store.deliveries.of(person.id):
                store.deliveries.note(person.id, THIEF, theft)
                exposed = sorted(exposed_modalities(store, person))
                if person.card:
                    exposed.append("card")
                if person.code:
                    exposed.append("code")
                if exposed:
                    exposures.append(Exposure(person, tuple(exposed)))
    store.deliveries.forget_gate(gate_id)
    store.documents.delete(DOCUMENT + gate_id)
    return exposures
