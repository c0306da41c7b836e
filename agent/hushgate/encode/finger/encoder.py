"""A print becomes a row of logits for each minutia: enhance, find, check, describe."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from hushgate.capture import Frame
from hushgate.encode.base import Encoder, Sample, encoder_hash
from hushgate.encode.finger import quality, sorting
from hushgate.encode.finger.minutiae import PERIOD, enhance
from hushgate.encode.finger.patches import CHANNELS, Chart, chart, cut_patches
from hushgate.encode.finger.pipelines import pipeline_for
from hushgate.encode.runtime import Head, Network, read_model
from hushgate.rcph.pairs import stack_impressions, with_geometry
from hushgate.support.arrays import Floats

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
        self._enhancer, self._describe = Network(graphs[0]), Head(graphs[1])
        self._pipeline = pipeline_for(self._describe.network.input_shape)
        self.hash = encoder_hash(self._pipeline.name, graphs)

    def encode(self, frame: Frame, *, enrolling: bool) -> Sample:
        pixels = frame.pixels
        if pixels.ndim == 3:
            pixels = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
        quality.check_picture(pixels)
        reading = self._pipeline.read(self._enhancer, pixels, frame.dpi)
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
        kept = Chart(seen.maps, seen.origins[best], seen.axes[best])
        patches = cut_patches(kept, self._pipeline.grid)
        place = seen.origins[best] / np.float32(PERIOD), seen.axes[best]
        return Sample(with_geometry(self._describe(patches), *place, reading.minutiae.weight[best]))

    def separate(self, samples: Sequence[Sample], named: int) -> list[list[Sample]]:
        return sorting.fingers(samples, named, self._pipeline.same_finger)

    def group(self, samples: Sequence[Sample]) -> list[list[Sample]]:
        if len(samples) <= SHARED_CREDENTIAL:
            return [list(samples)]
        groups: list[list[Sample]] = []
        sets = sorting.alike(samples, self._pipeline.same_finger)
        for alike in sorted(sets, key=len, reverse=True):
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
        enhance(self._enhancer, np.indices((64, 64), np.float32).sum(axis=0))
        self._describe(np.ones((1, CHANNELS, *self._pipeline.grid.shape), np.float32))
