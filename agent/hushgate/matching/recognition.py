"""Finds whose samples these are. The authenticator decides what follows from that."""

from collections.abc import Mapping, Sequence

from hushgate.credentials.claims import Claim
from hushgate.encode import Sample
from hushgate.errors import UsageError
from hushgate.login.shares import release
from hushgate.matching.encoder_versions import EncoderVersions
from hushgate.matching.matcher import Matcher
from hushgate.records.modes import CHOSEN_BY_FACE, Factor, Mode
from hushgate.records.people import Person
from hushgate.store import Store
from hushgate.support.arrays import Floats

Samples = Mapping[Matcher, Sequence[Sample]]


def identify(
    store: Store, samples: Samples, claim: Claim | None = None, in_memory: int = 0, share: float = 1
) -> list[Person]:
    """Return who matches best. With several modalities, each must find the same person."""
    found: list[set[str]] = []
    # A PIN or badge that no credential checks must not pass for a right one.
    is_secret_unchecked = bool(claim and claim.value)
    # The face comes first, since it may choose the salt for the finger.
    for matcher in sorted(samples, key=lambda one: one.modality != Factor.FACE):
        codes = EncoderVersions(matcher).codes(samples[matcher]).items()
        opened = _modes_opened(store, claim, matcher.modality) if claim else set()
        chosen = _chosen_by_face(store, found, matcher.modality)
        if salted := chosen or (claim if opened else None):
            is_them = any(one.confirms(salted, theirs, share) for one, theirs in codes)
            found.append({salted.person.id} if is_them else set())
            if not chosen and any(mode.factor for mode in opened):
                is_secret_unchecked = False
        else:
            searches = (
                one.best_candidates(theirs, claim, in_memory, share) for one, theirs in codes
            )
            found.append({id_ for ids in searches for id_ in ids})
    people = map(store.person_with_id, () if is_secret_unchecked else set.intersection(*found))
    return [person for person in people if person]


def opens_any(store: Store, claim: Claim, modality: str) -> bool:
    """Return True if the claim could open one of its person's credentials of this modality."""
    return bool(_modes_opened(store, claim, modality))


def release_secret(
    store: Store, claim: Claim, codes: Mapping[Matcher, Sequence[Floats]]
) -> bytes | None:
    """Return the login secret, if enough shares open. It may lie under any of the matchers."""
    with store.transaction():
        held = [
            (matcher, store.credential(id_)[0], store.shares(id_))
            for matcher in codes
            for id_ in matcher.salted(claim)
        ]
    locked = [(matcher, credential, blob) for matcher, credential, blob in held if blob]
    if held and not locked:
        problem = "That badge was not enrolled for remote login on this device."
        raise UsageError("no_login", problem, "Use the kiosk, or enrol with a badge and login.")
    for matcher, credential, blob in locked:
        secret = claim.secret_for(credential.protection)
        hasher = matcher.salted_hasher(secret, credential.salt, credential.key_id)
        for code in codes[matcher]:
            needed = matcher.threshold(code, len(locked) * len(codes[matcher]), is_claim=True)
            if released := release(blob, hasher, [code], needed):
                return released
    return None


def modes_of(store: Store, person: Person, modality: str | None = None) -> set[Mode]:
    held = store.credentials_of(person).values()
    return {one.protection for one in held if modality in (None, one.modality)}


def uses_factor(store: Store, person: Person, factor: Factor, modality: str | None = None) -> bool:
    return any(mode.factor is factor for mode in modes_of(store, person, modality))


def _modes_opened(store: Store, claim: Claim, modality: str) -> set[Mode]:
    return set(filter(claim.opens, modes_of(store, claim.person, modality)))


def _chosen_by_face(store: Store, found: list[set[str]], modality: str) -> Claim | None:
    person = store.person_with_id(min(found[0])) if found and len(found[0]) == 1 else None
    is_chosen = person and person.needs_finger and CHOSEN_BY_FACE.is_for(modality)
    return Claim(person, Factor.FACE) if person and is_chosen else None
