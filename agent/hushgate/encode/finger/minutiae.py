"""From a grey picture to ridges and minutiae, for the agent and the trainer alike."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from hushgate.encode.finger.ridges import (
    PERIOD,
    Ridges,
    enhance,
    read_ridges,
    rescale,
    ridge_period,
)
from hushgate.encode.runtime import Network
from hushgate.support.arrays import Floats, Pixels

# In ridge periods.
EDGE_MARGIN = (0.5, 1.8)
CANCEL_DISTANCE = 0.9
CLARITY_RANGE = (0.1, 0.55)
MAX_CANDIDATES = 400
MIN_WEIGHT = 0.05

# About 130 ridges: more than any finger, and a bound on time and memory.
MAX_SIDE = 800


@dataclass(frozen=True, eq=False)
class Minutiae:
    """Most trusted first."""

    position: Floats = field(repr=False)  # (n, 2): x, y
    direction: Floats = field(repr=False)
    weight: Floats = field(repr=False)  # 0 to 1

    def __len__(self) -> int:
        return len(self.weight)


def find_minutiae(ridges: Ridges) -> Minutiae:
    """Find the points around which the ridge phase makes a full turn. No thinning is needed."""
    amplitude = np.abs(ridges.wave)
    # The wave vanishes at a minutia, so only weak cells need their winding worked out.
    rows, columns = np.nonzero((ridges.mask & (amplitude < 0.5))[:-1, :-1])
    corners = rows + np.array([[0], [0], [1], [1]]), columns + np.array([[0], [1], [1], [0]])
    normal, wave = ridges.normal[corners], ridges.wave[corners]
    # Where the normal flips, the phase runs backwards.
    wave = np.where(np.cos(normal - normal[0]) < 0, wave.conj(), wave)
    winding = np.rint(np.angle(np.roll(wave, -1, axis=0) * wave.conj()).sum(axis=0) / (2 * np.pi))
    found = np.flatnonzero(winding)
    found = found[np.argsort(-ridges.clarity[rows[found], columns[found]])[:MAX_CANDIDATES]]
    at = rows[found], columns[found]
    position = np.stack(at[::-1], axis=1).astype(np.float32) + 0.5
    # Ridges bend at a minutia, so the flow around it gives a steadier direction.
    flow = ridges.flow[at]
    backwards = np.cos(flow - normal[0, found]) < 0
    direction = (flow + (winding[found] / 2 + backwards) * np.pi).astype(np.float32)

    framed = np.pad(ridges.mask, 1).astype(np.uint8)
    inside = cv2.distanceTransform(framed, cv2.DIST_L2, 3)[1:-1, 1:-1]
    weight = np.interp(inside[at].astype(np.float32) / PERIOD, EDGE_MARGIN, (0, 1))
    weight *= np.interp(ridges.clarity[at], CLARITY_RANGE, (0, 1))
    # A break in one ridge makes two minutiae that face each other, and the next touch has neither.
    distance = np.linalg.norm(position[:, None] - position, axis=2) / PERIOD
    opposed = np.cos(direction[:, None] - direction) < 0
    weight *= (1 - opposed * np.exp(-((distance / CANCEL_DISTANCE) ** 2))).prod(axis=1)
    kept = np.argsort(-weight * (1 + ridges.clarity[at]))
    kept = kept[weight[kept] >= MIN_WEIGHT]
    return Minutiae(position[kept], direction[kept], weight[kept].astype(np.float32))


@dataclass(frozen=True, eq=False)
class PrintReading:
    scale: float  # From the picture's pixels to those of the other fields.
    grey: Floats = field(repr=False)
    ridges: Ridges
    minutiae: Minutiae


def read_print(enhancer: Network, pixels: Pixels, dpi: float | None = None) -> PrintReading:
    grey = pixels.astype(np.float32)
    scale = min(PERIOD / ridge_period(grey, dpi), MAX_SIDE / max(grey.shape))
    grey = rescale(grey, scale)
    ridges = read_ridges(enhance(enhancer, grey))
    return PrintReading(scale, grey, ridges, find_minutiae(ridges))
