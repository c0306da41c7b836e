"""What a person may do, signed by the kiosk and kept by gates, so that no restore can widen it."""

from collections.abc import Iterable, Sequence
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
# A restore skips at least this many sequence numbers.
MIN_SKIP = 10**6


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
    # What earlier restores lost, if the kiosk was restored again before it had heard.
    earlier: tuple[Signed, ...] = ()


class Merged(Struct, frozen=True):
    sequence: Count
    earlier: tuple[Count, ...] = ()


def is_unmerged(
    record: AccessRecord, person: Person, lost: tuple[int, int], merged: Iterable[int]
) -> bool:
    """Return True if the kiosk's `person` takes no account of this record."""
    # A later record stands for an earlier one, unless a restore lies between them.
    if any(0 <= sequence - record.sequence < MIN_SKIP for sequence in merged):
        return False
    return record.sequence > person.sequence or lost[0] < record.sequence <= lost[1]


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


def skip_past(store: Store, sequence: int) -> None:
    """Number on from one that this kiosk once used. A restore by a slow clock skips too few."""
    if store.counter(LOST_UNTIL) and sequence > store.counter("sequence"):
        sequence += MIN_SKIP
        store.raise_counter(LOST_UNTIL, sequence)
    store.raise_counter("sequence", sequence)


def merged_sequences(store: Store, person_id: str) -> tuple[int, ...]:
    found = store.documents.matching(MERGED + person_id, Merged)
    return tuple(sequence for one in found for sequence in (*one.earlier, one.sequence))


def own_records(store: Store, found: Iterable[Signed]) -> list[AccessRecord]:
    """Check each signature, and return the records that this kiosk made."""
    opened = (store.identity.public.open(signed, LABEL, AccessRecord) for signed in found)
    return [record for record in opened if record]


def reapply_narrowing(store: Store, records: Iterable[AccessRecord]) -> list[str]:
    """Apply once each record that a restore lost. Return whose access became narrower."""
    changed = []
    with store.transaction(write=True):
        for record in records:
            person = store.person_with_id(record.person_id)
            merged = merged_sequences(store, record.person_id)
            if not (person and is_unmerged(record, person, lost_sequences(store), merged)):
                continue
            store.documents.put(MERGED + person.id, Merged(record.sequence, merged))
            skip_past(store, record.sequence)
            result = narrowed(person, AccessRecord.of(person, store.identity), record)
            # Saved even if unchanged: the new sequence number tells gates that the kiosk has it.
            store.save_person(result)
            if result != person:
                changed.append(person.id)
    return changed


# At a gate


def receive(store: Store, signed: Signed | None, lost: tuple[int, int], until: int) -> None:
    """Store this record unless the gate has a newer one. Pass back one that the kiosk has lost."""
    if not (signed and (record := signed.unchecked(AccessRecord))):
        return
    for held in store.documents.matching(HELD + record.person_id, Signed):
        if (earlier := held.unchecked(AccessRecord)) and earlier != record:
            is_later = earlier.sequence > record.sequence
            if is_later or lost[0] < earlier.sequence <= lost[1]:
                _pass_back(store, record.person_id, held, until)
            if is_later:
                return
    store.documents.put(HELD + record.person_id, signed)


def no_wider(
    store: Store, person: Person, own: AccessRecord, lost: tuple[int, int], merged: Sequence[int]
) -> Person:
    """Narrow a restored kiosk's person by each record that has yet to reach that kiosk."""
    for signed in returned(store, person.id):
        if (record := signed.unchecked(AccessRecord)) and is_unmerged(record, person, lost, merged):
            person = narrowed(person, own, record)
    return person


def return_lost(store: Store, lost: tuple[int, int], until: int) -> None:
    """Queue for the next receipt each record that the kiosk lost in a restore."""
    for held in store.documents.matching(HELD + "*", Signed):
        if (record := held.unchecked(AccessRecord)) and lost[0] < record.sequence <= lost[1]:
            _pass_back(store, record.person_id, held, until)


def _pass_back(store: Store, person_id: str, held: Signed, until: int) -> None:
    earlier = tuple(one for one in returned(store, person_id) if one != held)
    store.documents.put(RETURNED + person_id, Returned(held, until, earlier))


def returned(store: Store, person_id: str = "*") -> list[Signed]:
    found = store.documents.matching(RETURNED + person_id, Returned)
    return [signed for one in found for signed in (*one.earlier, one.record)]


def forget_returned(store: Store, confirmed: int) -> None:
    """Stop sending back the records that the kiosk has now received."""
    for one in store.documents.matching(RETURNED + "*", Returned):
        if one.until <= confirmed and (record := one.record.unchecked(AccessRecord)):
            store.documents.delete(RETURNED + record.person_id)
