"""Decides whose samples these are."""

from collections.abc import Mapping, Sequence

from hushgate.claims import Claim, Secret
from hushgate.encode import Sample
from hushgate.encode.runtime import Floats
from hushgate.errors import UsageError
from hushgate.login.shares import release
from hushgate.matcher import Matcher
from hushgate.store import Person, Store
from hushgate.store.records import Mode


def identify(
    store: Store, samples: Mapping[Matcher, Sequence[Sample]], claim: Claim | None = None
) -> list[Person]:
    """Exactly one person is a match. With several modalities, each must find that person."""
    found: list[set[str]] = []
    is_secret_unused = bool(claim and claim.secret.value)
    # The face comes first, since it may choose the salt for the finger.
    for matcher in sorted(samples, key=lambda one: one.modality != "face"):
        codes = matcher.encoder.probe_codes(samples[matcher])
        chosen = _chosen_by_face(store, found, matcher)
        if salted := chosen or (claim if claim and matcher.salted(claim) else None):
            found.append({salted.person.id} if matcher.confirms(salted, codes) else set())
            if salted is claim and claim.secret.mode in modes_of(
                store, claim.person, matcher.modality
            ):
                is_secret_unused = False
        else:
            probes = [matcher.hasher.probe(code) for code in codes if matcher.scheme.most_indexed]
            found.append(set(matcher.leaders(probes, claim.person if claim else None)))
    people = map(store.person_with_id, () if is_secret_unused else set.intersection(*found))
    return [person for person in people if person]


def release_secret(
    store: Store, matcher: Matcher, claim: Claim, codes: Sequence[Floats]
) -> bytes | None:
    """The login secret, if enough of a credential's shares open."""
    with store.transaction():
        held = [(store.credential(id_)[0], store.shares(id_)) for id_ in matcher.salted(claim)]
    if not (locked := [(credential, blob) for credential, blob in held if blob]):
        problem = "That badge was not enrolled for remote login."
        raise UsageError("no_login", problem, "Enrol again with --badge and --login.")
    for credential, blob in locked:
        if secret := release(blob, matcher.salted_hasher(claim.secret, credential.salt), codes):
            return secret
    return None


def modes_of(store: Store, person: Person, modality: str | None = None) -> set[Mode]:
    held = store.credentials_of(person).values()
    return {one.mode for one in held if modality in (None, one.modality)}


def needs_finger(store: Store, person: Person) -> bool:
    """Whether their face only says who they are."""
    return "chosen-by-face" in modes_of(store, person)


def _chosen_by_face(store: Store, found: list[set[str]], matcher: Matcher) -> Claim | None:
    if matcher.modality != "finger" or not found or len(found[0]) != 1:
        return None
    person = store.person_with_id(min(found[0]))
    return (
        Claim(person, Secret("chosen-by-face")) if person and needs_finger(store, person) else None
    )
