"""The rules, signed by the kiosk and kept by gates, so that no restore can widen them."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from hushgate.config.narrowing import narrow_rules
from hushgate.crypto.identity import PublicKeys, Signed
from hushgate.device.door_rules import hash_of
from hushgate.device.link import KioskSettings
from hushgate.policy.narrowing import narrower_rules
from hushgate.policy.rules import Rules
from hushgate.store import Store
from hushgate.support.files import locked_folder
from hushgate.support.limits import Count
from hushgate.sync.access_records import lost_sequences

LABEL = "hushgate rule record"
# Documents. The first is a gate's, and the second a restored kiosk's.
HELD, RESTORED = "held rules", "restored rules"


class RuleRecord(Struct, frozen=True):
    sequence: Count
    rules: Rules
    # The hashes of the rules that the kiosk has taken into account since it was restored.
    merged: frozenset[str]


class Held(Struct, frozen=True):
    latest: Signed
    # Earlier records that the kiosk has lost, until it says that it has merged them.
    returned: tuple[Signed, ...]


class Restored(Struct):
    backed_up: Rules
    merged: set[str]


# At a kiosk


def sign(store: Store, rules: Rules, sequence: int, *, is_news: bool) -> Signed | None:
    """Return None if the record that the gate holds still says it all."""
    merged = frozenset(hash_ for one in _restored(store) for hash_ in one.merged)
    if not (is_news or merged):
        return None
    return store.identity.sign(RuleRecord(sequence, rules, merged), LABEL)


def note_restored(store: Store, rules: Rules) -> None:
    with store.transaction(write=True):
        store.documents.put(RESTORED, Restored(rules, {hash_of(rules)}))


def merge(folder: Path, store: Store, later: Rules) -> bool:
    """Narrow site.toml by these rules, once. Return True if that changed it."""
    is_narrower = False
    for restored in _restored(store):
        if hash_of(later) not in restored.merged:
            is_narrower = narrow_rules(folder, later, restored.backed_up)
            restored.merged.add(hash_of(later))
            with store.transaction(write=True):
                store.documents.put(RESTORED, restored)
    return is_narrower


def reapply(folder: Path, store: Store, found: Iterable[Signed]) -> bool:
    """Merge each of this kiosk's own records that a restore lost."""
    (after, until), is_narrower = lost_sequences(store), False
    for signed in found:
        record = store.identity.public.open(signed, LABEL, RuleRecord)
        if record and after < record.sequence <= until:
            with locked_folder(folder):
                is_narrower |= merge(folder, store, record.rules)
    return is_narrower


def _restored(store: Store) -> list[Restored]:
    with store.transaction():
        return store.documents.matching(RESTORED, Restored)


# At a gate


def receive(
    store: Store,
    kiosk: PublicKeys,
    signed: Signed | None,
    lost: tuple[int, int],
    terms: KioskSettings,
) -> KioskSettings:
    """Keep the record. Return `terms` without what the rules that the kiosk lost took away."""
    if not (signed and (record := kiosk.open(signed, LABEL, RuleRecord))):
        return terms
    rules, kept = msgspec.structs.replace(terms.rules, doors=terms.schedules), []
    for held in store.documents.matching(HELD, Held):
        for one in (*held.returned, held.latest):
            earlier = kiosk.open(one, LABEL, RuleRecord)
            is_lost = earlier and lost[0] < earlier.sequence <= lost[1]
            if earlier and is_lost and hash_of(earlier.rules) not in record.merged:
                rules = narrower_rules(rules, earlier.rules)
                kept.append(one)
    store.documents.put(HELD, Held(signed, tuple(kept)))
    plain = msgspec.structs.replace(rules, doors=msgspec.UNSET)
    return msgspec.structs.replace(terms, rules=plain, schedules=rules.doors)


def returned(store: Store) -> list[Signed]:
    return [one for held in store.documents.matching(HELD, Held) for one in held.returned]
