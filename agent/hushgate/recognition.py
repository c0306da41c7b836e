"""Decides whose samples these are."""

from collections.abc import Mapping, Sequence

from hushgate.encode import Sample
from hushgate.matcher import Matcher
from hushgate.store import Person, Store


def identify(
    store: Store, samples: Mapping[Matcher, Sequence[Sample]], claimed: Person | None = None
) -> list[Person]:
    """Exactly one person is a match. With several modalities, each must find that person."""
    probes = {
        matcher: [matcher.hasher.probe(code) for code in matcher.encoder.probe_codes(shown)]
        for matcher, shown in samples.items()
    }
    with store.transaction():
        found = [set(matcher.leaders(hashed, claimed)) for matcher, hashed in probes.items()]
        return [store.person(id_) for id_ in set.intersection(*found)]
