"""A print becomes a row of logits for each minutia: enhance, find, check, describe."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from hushgate.capture import Frame
from hushgate.encode.base import Encoder, Sample, encoder_hash
from hushgate.encode.finger import quality, sorting
from hushgate.encode.finger.minutiae import PERIOD, read_print
from hushgate.encode.finger.patches import CHANNELS, PATCH_SIDE, Chart, chart, cut_patches
from hushgate.encode.runtime import Head, Network, read_model
from hushgate.rcph.pairs import stack_impressions, with_geometry
from hushgate.support.arrays import Floats

# Part of the encoder hash. Any change to the front end needs a new one.
PIPELINE = "hushgate finger 1"
ENHANCER_FILE = "enhancer.onnx"
DPN_FILE = "dpn.onnx"
MAX_MINUTIAE = 48
# More impressions would leave each minutia too few of a credential's digests.
MAX_IMPRESSIONS = 10

# Impressions that match no other, as on a small sensor, may share a credential up to this many.
SHARED_CREDENTIAL = 5


def finger_files(folder: Path) -> dict[str, bytes]:
    advice = "Use the bundled model, or name an exported one."
    return {name: read_model(folder / name, advice) for name in (ENHANCER_FILE, DPN_FILE)}


class FingerEncoder(Encoder):
    def __init__(self, folder: Path) -> None:
        graphs = list(finger_files(folder).values())
        self.hash = encoder_hash(PIPELINE, graphs)
        self._enhancer, self._describe = Network(graphs[0]), Head(graphs[1])

    def encode(self, frame: Frame, *, enrolling: bool) -> Sample:
        pixels = frame.pixels
        if pixels.ndim == 3:
            pixels = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
        quality.check_picture(pixels)
        reading = read_print(self._enhancer, pixels, frame.dpi)
        if self.quality_check is None:
            quality.check_print(reading, enrolling=enrolling)
        else:
            self.quality_check.decide(quality.measure(reading))
        seen = chart(reading.ridges, reading.minutiae)
        # Neighbours see the same skin, so a cluster would count one likeness many times.
        best: list[int] = []
        for number, origin in enumerate(seen.origins):
            if len(best) < MAX_MINUTIAE and (abs(seen.origins[best] - origin) >= PERIOD).all():
                best.append(number)
        patches = cut_patches(Chart(seen.maps, seen.origins[best], seen.axes[best]))
        place = seen.origins[best] / np.float32(PERIOD), seen.axes[best]
        return Sample(with_geometry(self._describe(patches), *place, reading.minutiae.weight[best]))

    def separate(self, samples: Sequence[Sample], named: int) -> list[list[Sample]]:
        return sorting.fingers(samples, named)

    def group(self, samples: Sequence[Sample]) -> list[list[Sample]]:
        if len(samples) <= SHARED_CREDENTIAL:
            return [list(samples)]
        groups: list[list[Sample]] = []
        for alike in sorted(sorting.alike(samples), key=len, reverse=True):
            room = SHARED_CREDENTIAL - len(alike)
            if (shared := next((group for group in groups if len(group) <= room), None)) is None:
                groups.append(alike)
            else:
                shared += alike
        return [sorted(group, key=samples.index) for group in groups]

    def enrolment_code(self, samples: Sequence[Sample]) -> Floats:
        """Return each impression's own rows, since each shows and stretches different skin."""
        spread_out = samples[:: -(-len(samples) // MAX_IMPRESSIONS)]
        return stack_impressions([sample.features for sample in spread_out])

    def probe_codes(self, samples: Sequence[Sample]) -> list[Floats]:
        return [sample.features for sample in samples]

    def check(self) -> None:
        read_print(self._enhancer, np.indices((64, 64)).sum(axis=0).astype(np.uint8))
        self._describe(np.ones((1, CHANNELS, PATCH_SIDE, PATCH_SIDE), np.float32))
