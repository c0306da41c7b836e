"""One-to-one matching of faces, at the threshold of a badge or a PIN, under several keys."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from benchmarks import common
from benchmarks.faces import lfw
from hushgate import UnusableSampleError
from hushgate.config.site import DEFAULT_STRANGER_RATE
from hushgate.credentials.claims import one_to_one
from hushgate.crypto.keys import new_key
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.encode.sampling import present
from hushgate.matching.thresholds import Thresholds
from hushgate.policy.threshold import aimed_rate
from hushgate.rcph import SCHEMES, Hasher
from hushgate.support.arrays import Floats

KEYS = 5

# Each person's enrolled code, and the codes of their probes. A refused one is None.
People = list[tuple[Floats | None, list[Floats | None]]]


def encoded(encoder: FaceEncoder, people: list[tuple[list[Path], list[Path]]]) -> People:
    def code(photos: list[Path], *, enrolling: bool) -> Floats | None:
        with suppress(UnusableSampleError):
            return encoder.enrolment_code(present(encoder, photos, enrolling=enrolling).samples)
        return None

    return [
        (code(own, enrolling=True), [code([one], enrolling=False) for one in probes])
        for own, probes in people
    ]


def matches(people: People, hasher: Hasher, needed: Callable[[Floats], int], *, own: bool) -> int:
    """Count the probes that match their own person, or else anyone else."""
    anchors = {at: hasher.anchor(code) for at, (code, _) in enumerate(people) if code is not None}
    return sum(
        probe.count(probe.hits(anchor)) >= least
        for place, (_, codes) in enumerate(people)
        for probe, least in (
            (hasher.probe(code), needed(code)) for code in codes if code is not None
        )
        for at, anchor in anchors.items()
        if (at == place) == own
    )


def print_claims(encoder: FaceEncoder) -> None:
    protocol, root = lfw(), common.shared("data/faces/orl")
    photos = [[root / f"s{n}/{i}.pgm" for i in range(1, 11)] for n in range(1, 41)]
    look_alikes = encoded(encoder, [(own[:3], own[3:]) for own in photos])
    pairs = [
        (own, [photo for photo, whose in protocol.probes.items() if whose == name])
        for name, own in protocol.enrol.items()
    ]
    people, rows = encoded(encoder, pairs), []
    for version in (1, 2):
        scheme = SCHEMES["face", "everyday", version]
        aimed = aimed_rate(one_to_one(scheme), 1, DEFAULT_STRANGER_RATE)
        needed = partial(Thresholds("face", scheme, encoder.hash).needed, aimed=aimed)
        hashers = [Hasher(scheme, new_key()) for _ in range(KEYS)]
        right = [matches(people, one, needed, own=True) / len(protocol.probes) for one in hashers]
        wrong = [matches(look_alikes, one, needed, own=False) for one in hashers]
        rows.append([version, ", ".join(f"{one:.1%}" for one in right), str(wrong)[1:-1]])
    header = ["Version", "LFW recognised, by key", "ORL false matches in 10,920, by key"]
    common.print_table(header, rows)


if __name__ == "__main__":
    print_claims(FaceEncoder(common.shared("models/sface")))
