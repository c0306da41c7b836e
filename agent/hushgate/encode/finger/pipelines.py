"""The versions of the front end. Stored digests depend on them: add one, never edit one."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from hushgate.encode.finger.minutiae import MAX_SIDE, PERIOD, PrintReading, read_print, ridge_period
from hushgate.encode.runtime import Network
from hushgate.support.arrays import Floats, Pixels

# In ridge periods: what is kept of a scanned page.
PAGE_WINDOW = 80


@dataclass(frozen=True)
class Pipeline:
    name: str  # Part of the encoder hash.
    # How many times the spectrum's broad trend a period must reach to be taken for the ridges'.
    prominence: float
    # Otherwise a page is shrunk to fit, and the print with it.
    crops_pages: bool
    patch_side: int
    patch_span: float  # in ridge periods
    # How much closer together a patch's samples are at its middle, where prints overlap most.
    foveation: float
    # The likeness at which enrolment takes two impressions for one finger. No digest depends on it.
    same_finger: float

    def read(self, enhancer: Network, pixels: Pixels, dpi: float | None = None) -> PrintReading:
        grey = pixels.astype(np.float32)
        period = ridge_period(grey, dpi, self.prominence)
        if self.crops_pages and max(grey.shape) / period > MAX_SIDE / PERIOD:
            grey = _busiest_part(grey, round(PAGE_WINDOW * period))
        return read_print(enhancer, grey, period)

    @cached_property
    def grid(self) -> NDArray[np.complex64]:
        """Return where a patch is sampled around its minutia, as x + iy in pixels."""
        even = np.linspace(-0.5, 0.5, self.patch_side)
        axis = even * (1 + self.foveation * (4 * even**2 - 1)) * self.patch_span * PERIOD
        return np.asarray(axis + 1j * axis[:, None], np.complex64)


NEWEST = Pipeline(
    "hushgate finger 2",
    prominence=1.4,
    crops_pages=True,
    patch_side=24,
    patch_span=20,
    foveation=0.3,
    same_finger=1.7,
)
_FIRST = Pipeline(
    "hushgate finger 1",
    prominence=0,
    crops_pages=False,
    patch_side=32,
    patch_span=15,
    foveation=0,
    same_finger=2.4,
)


def _busiest_part(grey: Floats, side: int) -> Floats:
    detail = np.abs(cv2.Laplacian(grey, -1))
    for _ in range(2):  # Twice, so that the peak lies at the print's middle.
        detail = cv2.blur(detail, (side // 3, side // 3))
    top, left = np.maximum(np.array(np.unravel_index(detail.argmax(), grey.shape)) - side // 2, 0)
    return grey[top : top + side, left : left + side]


def pipeline_for(dpn_input: tuple[object, ...]) -> Pipeline:
    """A DPN's input says which version it was trained for."""
    return _FIRST if dpn_input[-2:] == _FIRST.grid.shape else NEWEST
