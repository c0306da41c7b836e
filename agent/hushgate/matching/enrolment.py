"""Adds a credential: the duplicate check and the write are one transaction."""

from collections import Counter
from dataclasses import dataclass, field, replace
from datetime import datetime

import msgspec
import numpy as np

from hushgate.credentials.claims import padded
from hushgate.credentials.protection import Protection
from hushgate.encode import MODALITIES, Sample
from hushgate.errors import RefusedError, UsageError
from hushgate.login.shares import lock
from hushgate.matching.encoder_versions import EncoderVersions
from hushgate.matching.matcher import Matcher
from hushgate.matching.recognition import modes_of, uses_factor
from hushgate.rcph import Anchor
from hushgate.records.modes import CHOSEN_BY_FACE, WALK_UP, Factor, Mode
from hushgate.records.people import Consent, Credential, Person
from hushgate.store import Store
from hushgate.store.lookup import person_for
from hushgate.support.arrays import Floats

MAX_DUPLICATE_PROBES = 5
# For one face or finger. Each is one more chance for a stranger, which the threshold makes up for.
MAX_CREDENTIALS = 12


@dataclass(frozen=True)
class PendingCredential:
    """A hashed presentation that is ready to store."""

    matcher: Matcher
    finger: str | None
    anchor: Anchor
    # A few of its samples' codes, to find a duplicate among walk-up records.
    probes: list[dict[Matcher, list[Floats]]] = field(repr=False)
    mode: Mode = WALK_UP
    salt: bytes = b""
    shares: bytes = field(default=b"", repr=False)
    # What a salted anchor was made from, for a batch to find its own duplicates.
    code: Floats = field(default_factory=lambda: np.empty(0, np.float32), repr=False)

    @classmethod
    def of(
        cls, matcher: Matcher, samples: list[Sample], finger: str | None, protection: Protection
    ) -> "PendingCredential":
        code = matcher.encoder.enrolment_code(samples)
        spread_out = samples[:: -(-len(samples) // MAX_DUPLICATE_PROBES)]
        probes = [EncoderVersions(matcher).codes([sample]) for sample in spread_out]
        return replace(cls.of_code(matcher, code, protection), finger=finger, probes=probes)

    @classmethod
    def of_code(cls, matcher: Matcher, code: Floats, protection: Protection) -> "PendingCredential":
        secret = protection.secret_for(matcher.modality, matcher.scheme)
        if secret.mode.is_searchable:
            return cls(matcher, None, matcher.hasher.anchor(code), [])
        hasher, locked = matcher.salted_hasher(secret, protection.salt), b""
        if protection.login_secret:
            # The threshold is stored in the clear, so it must not depend on the face.
            needed = matcher.least_threshold(1, is_claim=True)
            locked = lock(protection.login_secret, hasher, code, needed)
        anchor = padded(hasher.anchor(code), matcher.scheme)
        return cls(matcher, None, anchor, [], secret.mode, protection.salt, locked, code)

    def without_codes(self) -> "PendingCredential":
        """Return it with only its digests, once duplicates have been looked for."""
        return PendingCredential(
            self.matcher, self.finger, self.anchor, [], self.mode, self.salt, self.shares
        )


def replaced_credentials(
    store: Store, person: Person | None, modality: str, finger: str | None, *, replace: bool
) -> list[int]:
    """Return the credentials that a new one would take the place of, if that was asked for."""
    if person is None:
        return []
    held = store.credentials_of(person).items()
    taken = [id_ for id_, one in held if (one.modality, one.finger) == (modality, finger)]
    if taken and not replace:
        other = " name another finger," if MODALITIES[modality].labels else ""
        raise RefusedError(
            "name_taken",
            f"{person.name} is already enrolled ({finger or modality}).",
            f"Replace that enrolment,{other} or give someone else another name or an employee ID.",
        )
    return taken


def commit_credentials(
    store: Store,
    name: str,
    credentials: list[PendingCredential],
    consent: Consent,
    *,
    replace: bool,
    allow_similar: bool,
    employee_id: str | None = None,
    beside: datetime | None = None,
) -> Person:
    """With a time as `beside`, the credentials join the person's own then, and replace none."""
    with store.transaction(write=True):
        if person := person_for(store, name, employee_id):
            person.require_not_offboarded()
        # If it is required and has been lost, only a new finger may settle that.
        is_finger_lost = bool(
            person
            and person.needs_finger
            and not uses_factor(store, person, Factor.FACE)
            and not any(CHOSEN_BY_FACE.is_for(one.matcher.modality) for one in credentials)
        )
        for pending in credentials:
            modality = pending.matcher.modality
            for id_ in replaced_credentials(
                store, None if beside else person, modality, pending.finger, replace=replace
            ):
                assert person
                store.erase_credential(person, id_, consent.time)
            if not allow_similar:
                refuse_duplicate(store, pending, person)
        if person:
            # A new PIN ends a lock-out, at the gates too.
            is_new_pin = any(pending.mode.factor is Factor.PIN for pending in credentials)
            changes = {"consent": consent, "lockout_resets": person.lockout_resets + is_new_pin}
            person = store.save_person(msgspec.structs.replace(person, **changes))
        else:
            person = store.add_person(name, consent)
        if employee_id and not person.employee_id:
            person = store.save_person(msgspec.structs.replace(person, employee_id=employee_id))
        for pending in credentials:
            store.add_credential(
                _describe(pending, person, beside or consent.time), pending.anchor, pending.shares
            )
        needs_finger = is_finger_lost or uses_factor(store, person, Factor.FACE)
        if needs_finger != person.needs_finger:
            person = store.save_person(msgspec.structs.replace(person, needs_finger=needs_finger))
        _check_face_can_choose(store, person)
    return person


def _check_face_can_choose(store: Store, person: Person) -> None:
    has_plain_face = any(mode.factor is None for mode in modes_of(store, person, "face"))
    if person.needs_finger and not has_plain_face:
        raise UsageError(
            "no_face",
            f"A finger that is chosen by face needs {person.name}'s face, with no PIN or badge.",
            "Enrol the face and the finger together.",
        )


def refuse_duplicate(store: Store, pending: PendingCredential, person: Person | None) -> None:
    matches = []
    for probe in pending.probes:
        searches = [(matcher, code) for matcher, codes in probe.items() for code in codes]
        found = {id_ for matcher, code in searches for id_ in matcher.everyone_matching(code)}
        matches.append(found - {person.id} if person else found)
    if other := usual_match(matches):
        raise duplicate_error(pending, f"enrolled as {store.person(other).name}")


def usual_match(matches: list[set[str]]) -> str | None:
    """Return whom at least half of the samples were recognised as."""
    votes = Counter(one for found in matches for one in found)
    return next((one for one, count in votes.most_common(1) if 2 * count >= len(matches)), None)


def duplicate_error(pending: PendingCredential, where: str) -> RefusedError:
    return RefusedError(
        "duplicate",
        f"This {pending.matcher.modality} is already {where}, or is very like theirs.",
        "If they really are two people, such as twins or young children, allow similar people.",
    )


def _describe(pending: PendingCredential, person: Person, now: datetime) -> Credential:
    matcher = pending.matcher
    return Credential(
        person_id=person.id,
        modality=matcher.modality,
        finger=pending.finger,
        mode=pending.mode.name,
        salt=pending.salt,
        preset=matcher.scheme.preset,
        scheme_version=matcher.scheme.version,
        encoder=matcher.settings.hash,
        key_id=matcher.key_id,
        sequence=person.sequence,
        enrolled=now,
        digest_bytes=pending.anchor.digests.itemsize,
        indexed=pending.anchor.indexed,
    )
