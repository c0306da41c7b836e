"""Tells photographs, which may be of faces, from line drawings. It needs no model."""

from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from hushgate.capture import read_frames
from hushgate.errors import UnusableSampleError
from hushgate_trainer.dpn.sources import find_classes

SAMPLED_FILES = 40
# In a drawing, this share of the pixels is within a tenth of the range of its ink or its paper.
TWO_TONE_SHARE = 0.85
PHOTOGRAPH_SHARE = 0.25


def holds_photographs(data: Path) -> bool:
    found = []
    with ExitStack() as cleanup:
        classes = find_classes(data, cleanup)
        files = [one for name, of in classes.items() if name != "." for one in of]
        for file in files[:: max(1, len(files) // SAMPLED_FILES)]:
            with suppress(UnusableSampleError):
                pixels = next(read_frames(file.open())).pixels
                grey = pixels.mean(axis=2) if pixels.ndim == 3 else pixels.astype(float)
                from_ends = np.minimum(grey - grey.min(), grey.max() - grey)
                found.append(np.mean(from_ends <= np.ptp(grey) / 10) < TWO_TONE_SHARE)
    return bool(sum(found) > PHOTOGRAPH_SHARE * len(found))
