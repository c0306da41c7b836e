"""Any picture becomes one row of logits: resize, then a trained DPN."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import cv2
import msgspec
import numpy as np

from hushgate.capture import Frame
from hushgate.capture.images import as_rgb
from hushgate.encode.base import Encoder, Sample, encoder_hash
from hushgate.encode.bundle import Manifest, check_bundle
from hushgate.encode.runtime import HEAD_FILE, Head, Network, read_model
from hushgate.errors import SiteError, UnusableSampleError
from hushgate.support.arrays import Floats, Pixels

# Part of the encoder hash. A change to `shrink` needs a new one.
PIPELINE = "hushgate image 1"
FEATURES_FILE = "features.onnx"
MIN_CONTRAST = 4


class Preprocessing(msgspec.Struct, frozen=True):
    side: Annotated[int, msgspec.Meta(ge=1, le=1024)]
    colour: bool


class ImageEncoder(Encoder):
    def __init__(self, folder: Path, verified: Manifest | None = None) -> None:
        """Verify the bundle, unless `verified` is what `check_bundle` just returned for it."""
        manifest = verified or check_bundle(folder)
        try:
            self.preprocessing = msgspec.convert(manifest.preprocessing, Preprocessing)
        except msgspec.ValidationError:
            raise SiteError("bad_model", f"{folder} is a {manifest.kind} bundle.") from None
        graphs = [read_model(folder / name, "") for name in (FEATURES_FILE, HEAD_FILE)]
        self.hash = encoder_hash(PIPELINE, graphs, *msgspec.structs.astuple(self.preprocessing))
        self._body, self._head = Network(graphs[0]), Head(graphs[1])

    def encode(self, frame: Frame, *, enrolling: bool) -> Sample:
        small = shrink(frame.pixels, self.preprocessing.side, self.preprocessing.colour)
        return Sample(self._body.run(small[None].astype(np.float32))[0])

    def enrolment_code(self, samples: Sequence[Sample]) -> Floats:
        return self._head(np.mean([sample.features for sample in samples], axis=0))

    def check(self) -> None:
        ramp = Frame(np.indices((64, 64)).sum(axis=0).astype(np.uint8))
        self.enrolment_code([self.encode(ramp, enrolling=False)])


def shrink(pixels: Pixels, side: int, colour: bool) -> Pixels:
    """Resize to (channels, side, side). This is all the preprocessing, for training too."""
    if not colour and pixels.ndim == 3:
        pixels = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
    small = np.asarray(cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA), np.uint8)
    if np.ptp(small) < MIN_CONTRAST:
        raise UnusableSampleError("blank", "The picture is blank.", "Take it again.")
    return as_rgb(small).transpose(2, 0, 1) if colour else small[None]
