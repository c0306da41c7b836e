"""Decides whose samples these are."""

from collections.abc import Mapping, Sequence

from hushgate.encode import Sample
from hushgate.matcher import Matcher
from hushgate.results import Decision, Verification
from hushgate.store import Person, Store


def recognise(
    store: Store, source: str, samples: Mapping[Matcher, Sequence[Sample]], claimed: Person | None
) -> Verification:
    """With several modalities, each must find the same person."""
    probes = {
        matcher: [matcher.hasher.probe(code) for code in matcher.encoder.probe_codes(shown)]
        for matcher, shown in samples.items()
    }
    with store.transaction():
        found = [set(matcher.leaders(hashed, claimed)) for matcher, hashed in probes.items()]
        leaders = [store.person(id_) for id_ in set.intersection(*found)]
    if len(leaders) > 1:
        message = "Two people match equally well. Claim a name with --as."
        return Verification(source, Decision.NO_MATCH, "ambiguous", message)
    if not leaders:
        return Verification(source, Decision.NO_MATCH, "not_recognised", "Not recognised.")
    person = leaders[0]
    message = f"Recognised {person.name}."
    return Verification(source, Decision.MATCH, "recognised", message, person.name, person.id)
