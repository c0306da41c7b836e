"""What a person may do, signed by the kiosk and kept by gates, so that no restore can widen it."""

from collections.abc import Iterable
from datetime import date, datetime, time
from typing import Any

import msgspec
from msgspec import Struct

from hushgate.crypto.identity import PrivateKeys, Signed
from hushgate.records.names import name_key
from hushgate.records.people import Person
from hushgate.store import Store
from hushgate.support.limits import Count

LABEL = "hushgate access record"
# Documents, each followed by a person's ID. The first two are a gate's, and the last a kiosk's.
HELD, RETURNED, MERGED = "access ", "returned access ", "merged access "
PERIOD = ("starts", "start_time", "expires", "end_time")
LOST_AFTER, LOST_UNTIL = "lost after", "lost until"


class AccessRecord(Struct, frozen=True, array_like=True):
    """One person's access. It has no name, and only keyed hashes of their card and code."""

    person_id: str
    sequence: Count
    groups: tuple[str, ...]
    starts: date | None
    expires: date | None
    card: bytes | None
    card_alone: bool
    code: bytes | None
    needs_finger: bool
    start_time: time | None = None
    end_time: time | None = None
    suspended: bool = False
    offboarded: datetime | None = None
    left: datetime | None = None

    @classmethod
    def of(cls, person: Person, kiosk: PrivateKeys) -> "AccessRecord":
        card, code = (kiosk.tag(text) if text else None for text in (person.card, person.code))
        tags: dict[str, Any] = {"person_id": person.id, "card": card, "code": code}
        return cls(
            *(
                tags[name] if name in tags else getattr(person, name)
                for name in cls.__struct_fields__
            )
        )


class Returned(Struct, frozen=True):
    record: Signed
    # The update that showed the kiosk to have forgotten it.
    until: Count


class Merged(Struct, frozen=True):
    sequence: Count


def narrowed(person: Person, own: AccessRecord, later: AccessRecord) -> Person:
    """Return the person with only what both their own record and the later one allow."""
    if later.offboarded and not person.offboarded:
        return person.as_leaver(later.offboarded)
    groups = set(map(name_key, later.groups))
    period = {name: getattr(later, name) for name in PERIOD}
    left = person.left or later.left
    both = person, msgspec.structs.replace(person, **period)
    starting, ending = (
        max(both, key=lambda one: one.local_start),
        min(both, key=lambda one: one.local_end),
    )
    return msgspec.structs.replace(
        person,
        groups=tuple(group for group in person.groups if name_key(group) in groups),
        starts=starting.starts,
        start_time=starting.start_time,
        expires=ending.expires,
        end_time=ending.end_time,
        left=left,
        end_entered=person.end_entered if ending is person and left == person.left else None,
        suspended=person.suspended or later.suspended,
        card=person.card if own.card == later.card else None,
        card_alone=person.card_alone and later.card_alone,
        code=person.code if own.code == later.code else None,
        needs_finger=person.needs_finger or later.needs_finger,
    )


def forget(store: Store, person_id: str) -> None:
    for kind in (HELD, RETURNED, MERGED):
        store.documents.delete(kind + person_id)


# At a kiosk


def sign(store: Store, person: Person) -> Signed:
    return store.identity.sign(AccessRecord.of(person, store.identity), LABEL)


def lost_sequences(store: Store) -> tuple[int, int]:
    return store.counter(LOST_AFTER), store.counter(LOST_UNTIL)


def own_records(store: Store, found: Iterable[Signed]) -> list[AccessRecord]:
    """Check each signature, and return the records that this kiosk made."""
    opened = (store.identity.public.open(signed, LABEL, AccessRecord) for signed in found)
    return [record for record in opened if record]


def reapply_narrowing(store: Store, records: Iterable[AccessRecord]) -> list[str]:
    """Apply once each record that a restore lost. Return whose access became narrower."""
    (after, until), changed = lost_sequences(store), []
    with store.transaction(write=True):
        for record in records:
            person, name = store.person_with_id(record.person_id), MERGED + record.person_id
            if not person or not (
                record.sequence > person.sequence or after < record.sequence <= until
            ):
                continue
            if any(
                one.sequence >= record.sequence for one in store.documents.matching(name, Merged)
            ):
                continue
            store.documents.put(name, Merged(record.sequence))
            store.raise_counter("sequence", record.sequence)
            result = narrowed(person, AccessRecord.of(person, store.identity), record)
            # Saved even if unchanged: the new sequence number tells gates that the kiosk has it.
            store.save_person(result)
            if result != person:
                changed.append(person.id)
    return changed


# At a gate


def receive(
    store: Store, signed: Signed | None, lost: tuple[int, int], until: int
) -> AccessRecord | None:
    """Store this record unless the gate has a newer one, and return the newer one if it has."""
    if not (signed and (record := signed.unchecked(AccessRecord))):
        return None
    for held in store.documents.matching(HELD + record.person_id, Signed):
        if (earlier := held.unchecked(AccessRecord)) and earlier != record:
            is_later = earlier.sequence > record.sequence
            if is_later or lost[0] < earlier.sequence <= lost[1]:
                store.documents.put(RETURNED + record.person_id, Returned(held, until))
            if is_later:
                return earlier
    store.documents.put(HELD + record.person_id, signed)
    return None


def return_lost(store: Store, lost: tuple[int, int], until: int) -> None:
    """Queue for the next receipt each record that the kiosk lost in a restore."""
    for held in store.documents.matching(HELD + "*", Signed):
        if (record := held.unchecked(AccessRecord)) and lost[0] < record.sequence <= lost[1]:
            store.documents.put(RETURNED + record.person_id, Returned(held, until))


def returned(store: Store) -> list[Signed]:
    return [one.record for one in store.documents.matching(RETURNED + "*", Returned)]


def forget_returned(store: Store, confirmed: int) -> None:
    """Stop sending back the records that the kiosk has now received."""
    for one in store.documents.matching(RETURNED + "*", Returned):
        if one.until <= confirmed and (record := one.record.unchecked(AccessRecord)):
            store.documents.delete(RETURNED + record.person_id)
