"""Grows a finger's ridge pattern. Minutiae arise, as in skin, where growing patches meet."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from hushgate.encode.finger.minutiae import PERIOD
from hushgate.support.arrays import Floats
from hushgate_trainer.prints.fields import noise, plane, strokes

SHAPE = (320, 256)
PATTERNS = {"arch": 0.08, "tented arch": 0.04, "loop": 0.56, "whorl": 0.32}
GROWTH_STEPS = 26


@dataclass(frozen=True, eq=False)
class Master:
    pattern: str
    ridges: Floats  # Near +1 on a ridge and -1 in a valley, PERIOD pixels apart.
    scars: Floats


def grow_master(random: Generator, pattern: str | None = None) -> Master:
    pattern = pattern or str(random.choice(list(PATTERNS), p=list(PATTERNS.values())))
    points = plane(SHAPE)
    along = np.exp(1j * _flow(random, pattern)).astype(np.complex64)
    # Ridges lie closer above the core than near the joint, and may spread again at the very tip.
    down = points.imag / 160
    swell = random.uniform(0, 0.2) * down + random.uniform(0, 0.25) * (down**2 - 0.2)
    swell += 0.05 * noise(random, SHAPE, 70) + random.uniform(0.02, 0.07) * noise(random, SHAPE, 22)
    period = PERIOD * np.exp(swell)

    def neighbours(offset: np.typing.NDArray[np.complex64]) -> list[tuple[Floats, Floats]]:
        centre = complex(SHAPE[1], SHAPE[0]) / 2
        ends = (points + centre + offset, points + centre - offset)
        return [(end.real.astype(np.float32), end.imag.astype(np.float32)) for end in ends]

    def mean_of(image: Floats, maps: list[tuple[Floats, Floats]]) -> Floats:
        one, other = (
            cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT) for x, y in maps
        )
        return np.asarray((one + other) / 2, np.float32)

    on_ridge = neighbours(along * 0.55 * PERIOD)
    in_valleys = neighbours(1j * along * period / 2)
    # Few seeds leave few minutiae, as at the tip, and many leave many.
    density = np.exp(random.uniform(-6.5, -3.3) + random.uniform(0, 2) * down.clip(None, 0))
    seeded = random.random(SHAPE, np.float32) < density
    ridges = seeded * random.standard_normal(SHAPE, np.float32)
    for _ in range(GROWTH_STEPS):
        ridges = np.tanh(3 * ridges)
        ridges = 0.4 * ridges + 0.6 * mean_of(ridges, on_ridge)
        ridges = (ridges - mean_of(ridges, in_valleys)) / 2
        ridges = np.asarray(cv2.GaussianBlur(ridges, (5, 5), 0.75), np.float32)
    ridges = np.clip(ridges / (ridges.std() * np.sqrt(2)), -1.1, 1.1)
    return Master(pattern, ridges, strokes(random, SHAPE, random.poisson(0.8), 2))


def _flow(random: Generator, pattern: str) -> Floats:
    """Return the ridge direction.

    It is half the angle to each core, less half the angle to each delta, plus a dome.
    """
    points = plane(SHAPE)
    centre = complex(random.normal(0, 10), random.normal(-10, 14))

    def below(side: float) -> complex:
        return centre + complex(side * random.uniform(25, 95), random.uniform(35, 115))

    cores, deltas = [centre], [below(random.choice([-1, 1]))]
    if pattern == "arch":
        cores, deltas = [], []
    elif pattern == "tented arch":
        deltas = [centre + complex(random.normal(0, 4), random.uniform(20, 55))]
    elif pattern == "whorl":
        cores = [centre, centre + random.uniform(4, 45) * 1j * np.exp(1j * random.normal(0, 0.5))]
        deltas = [below(-1), below(1)]
    bent = points + 4 * (noise(random, SHAPE, 70) + 1j * noise(random, SHAPE, 70))
    flow = np.zeros(SHAPE, np.float32)
    for core, delta in zip(cores, deltas, strict=True):
        flow += np.angle((bent - core) * np.conj(bent - delta)) / 2
    x, y = (bent - centre).real, (bent - centre).imag
    if pattern == "arch":
        width = random.uniform(25, 70)
        height = random.uniform(0.8, 2) * np.exp(-((y / random.uniform(50, 90)) ** 2))
        flow += np.arctan(height * x / width * np.exp(-((x / width) ** 2) / 2))
    dome = np.arctan(x / random.uniform(70, 150)) * np.clip((40 - y) / 190, 0, 1)
    return flow + random.uniform(0.3, 1) * dome + 0.07 * noise(random, SHAPE, 50)
