"""Measures the finger model's hit counts and records them in the package's calibrations.json.

Strangers are mirrored prints, which are like real ones and nobody's, so the false-match tail uses
none of the comparisons that `benchmarks.fingers` scores.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from benchmarks import common
from benchmarks.scheme_fingers import all_fingers, person
from hushgate.capture import read_frames
from hushgate.crypto.keys import new_key
from hushgate.diagnostics.calibration import Gallery
from hushgate.encode import MODALITIES
from hushgate.encode.modalities import BUNDLED_FINGER_MODELS
from hushgate.encode.sampling import present
from hushgate.errors import UnusableSampleError
from hushgate.rcph import SCHEMES, Hasher
from hushgate.support.arrays import Floats, Pixels


@click.command(help=__doc__)
@click.option("--models", type=click.Path(exists=True, path_type=Path), help="An exported model.")
@click.option("--preset", "presets", multiple=True, default=["everyday", "strict"])
@click.option("--version", default=2)
def main(models: Path | None, presets: tuple[str, ...], version: int) -> None:
    modality = MODALITIES["finger"]
    encoder = modality.load(models or BUNDLED_FINGER_MODELS)
    fingers = [(person(key), images) for key, images in all_fingers().items()]
    people = np.array([who for who, _ in fingers])
    enrolled = [
        encoder.enrolment_code(present(encoder, images[:4], enrolling=True).samples)
        for _, images in fingers
    ]

    def code(pixels: Pixels) -> Floats | None:
        try:
            return present(encoder, [pixels], enrolling=False).samples[0].features
        except UnusableSampleError:
            return None

    mirrored, own = [], []
    for owner, (_, images) in enumerate(fingers):
        prints = [next(read_frames(image)).pixels for image in images]
        mirrored += [(owner, code(pixels[:, ::-1])) for pixels in prints]
        own += [(owner, code(pixels)) for pixels in prints[4:]]
    for preset in presets:
        hasher = Hasher(replace(SCHEMES["finger", preset, version], stretch_kib=0), new_key())
        counts = partial(hit_counts, hasher, Gallery(list(map(hasher.anchor, enrolled))))
        strangers, genuine = [], []
        for owner, shown in mirrored:
            # A whorl can resemble its own mirror image, on any sensor.
            strangers += counts(shown, len(people))[people != people[owner]].tolist()
        for owner, shown in own:
            genuine.append(int(counts(shown, len(people))[owner]))
        common.record_calibration(f"finger/{preset}/{version}", encoder.hash, strangers, genuine)


def hit_counts(
    hasher: Hasher, gallery: Gallery, code: Floats | None, enrolled: int
) -> NDArray[np.int64]:
    return np.zeros(enrolled, np.int64) if code is None else gallery.counts(hasher.probe(code))


if __name__ == "__main__":
    main()
