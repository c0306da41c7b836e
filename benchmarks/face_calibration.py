"""Measures a face encoder's hit counts and records them in the package's calibrations.json.

The false-match tail comes from half of LFW's strangers against the other half, so it uses none of
the comparisons that `benchmarks.faces` scores. The genuine counts are those of its probes, and
serve only for what `doctor` expects: they have no part in the threshold.
"""

from pathlib import Path

import click
import numpy as np

from benchmarks import common
from benchmarks.faces import lfw
from hushgate.crypto.keys import new_key
from hushgate.diagnostics.calibration import Gallery
from hushgate.encode import Sample
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.encode.sampling import present
from hushgate.errors import UnusableSampleError
from hushgate.rcph import SCHEMES
from hushgate.rcph.digests import hasher_for
from hushgate.support.arrays import Floats

STRANGERS_MIXED_IN = 200


@click.command(help=__doc__)
@click.option("--models", type=click.Path(exists=True, path_type=Path), help="A face model folder.")
@click.option("--version", default=2, show_default=True, help="The version of `everyday`.")
def main(models: Path | None, version: int) -> None:
    encoder, protocol = FaceEncoder(models or common.shared("models/sface")), lfw()
    hasher = hasher_for(SCHEMES["face", "everyday", version], new_key(), b"")

    def samples(*photos: Path) -> list[Sample]:
        try:
            return list(present(encoder, photos, enrolling=False).samples)
        except UnusableSampleError:
            return []

    def code(seen: list[Sample]) -> Floats | None:
        try:
            return encoder.enrolment_code(seen) if seen else None
        except UnusableSampleError:
            return None

    others = [one for photo in protocol.strangers if (one := samples(photo))]
    codes = [encoder.enrolment_code(one) for one in others]
    gallery = Gallery([hasher.anchor(one) for one in codes[::2]])
    strangers = [n for one in codes[1::2] for n in gallery.counts(hasher.probe(one)).tolist()]
    people = {name: samples(*photos) for name, photos in protocol.enrol.items()}
    templates = {name: code(own) for name, own in people.items()}
    genuine = []
    for photo, name in protocol.probes.items():
        if (template := templates[name]) is not None and (seen := code(samples(photo))) is not None:
            probe = hasher.probe(seen)
            genuine.append(probe.count(probe.hits(hasher.anchor(template))))
    common.record_calibration(f"face/everyday/{version}", encoder.hash, strangers, genuine)
    random = np.random.default_rng(0)
    mixed = [
        [*own[:2], *others[place]]
        for own in people.values()
        for place in random.choice(len(others), STRANGERS_MIXED_IN, replace=False)
    ]
    refused = sum(template is None for template in templates.values())
    passed = sum(code(three) is not None for three in mixed)
    print(f"One person's photos refused: {common.share(refused, len(people))}")
    print(f"Two of them and a stranger's accepted: {passed:,} of {len(mixed):,}")


if __name__ == "__main__":
    main()
