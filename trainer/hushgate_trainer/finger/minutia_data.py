"""Makes episodes for the minutia DPN. Each class is one minutia in different impressions."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hushgate.encode.finger.minutiae import (
    PERIOD,
    Minutiae,
    PrintReading,
    find_minutiae,
    read_ridges,
)
from hushgate.encode.finger.patches import Chart, chart, cut_patches
from hushgate.encode.finger.pipelines import NEWEST
from hushgate.encode.runtime import Network
from hushgate.support.arrays import Floats
from hushgate_trainer.prints import Impression, grow_master, press
from hushgate_trainer.shards import Arrays

IMPRESSIONS = 4
SAME_MINUTIA_DISTANCE = 1.0 * PERIOD
SAME_MINUTIA_ANGLE = 0.5
MIN_WEIGHT = 0.25
CLASSES_PER_FINGER = 10
# The share of patches that lose one side, as at the edge of a small sensor.
CUT_SHARE = 0.3
CUT_DISTANCE = (1, 6)  # from the minutia, in ridge periods
# Mirroring a patch reverses these: the sine of the flow, and the sine of minutia directions.
MIRROR_SIGNS = np.array([1, -1, 1, 1, 1, -1, 1], np.float32)[:, None, None]


def make_charts(enhancer: Path, random: np.random.Generator) -> Arrays:
    """Generate one finger's charts, labelling each minutia with the matching one on the master."""
    master = grow_master(random)
    truth = find_minutiae(read_ridges(master.ridges))
    arrays: Arrays = {}
    for number in range(IMPRESSIONS):
        impression = press(master, random, random.uniform(0.1, 1))
        reading = NEWEST.read(_network(enhancer), impression.pixels)
        seen = chart(reading.ridges, reading.minutiae)
        arrays[f"maps {number}"] = seen.maps.astype(np.float16)
        arrays[f"origins {number}"], arrays[f"axes {number}"] = seen.origins, seen.axes
        arrays[f"labels {number}"] = _labels(truth, impression, reading)
    return arrays


@cache
def _network(path: Path) -> Network:
    return Network(path.read_bytes())


def _labels(truth: Minutiae, impression: Impression, reading: PrintReading) -> NDArray[np.intp]:
    """Return each minutia's index on the master, or -1 if the master does not have it."""
    found = reading.minutiae
    x, y = ((found.position + 0.5) / reading.scale).astype(np.intp).T
    x, y = x.clip(1, impression.source.shape[1] - 2), y.clip(1, impression.source.shape[0] - 2)
    turn = np.angle(impression.source[y, x + 1] - impression.source[y, x - 1])
    distance = np.abs(impression.source[y, x][:, None] - truth.position @ np.array([1, 1j]))
    aligned = np.cos((found.direction + turn)[:, None] - truth.direction) > np.cos(
        SAME_MINUTIA_ANGLE
    )
    distance[~aligned | (found.weight < MIN_WEIGHT)[:, None]] = np.inf
    return np.where(distance.min(axis=1) < SAME_MINUTIA_DISTANCE, distance.argmin(axis=1), -1)


def draw_episode(
    fingers: Sequence[Arrays], classes: int, random: np.random.Generator
) -> tuple[Floats, Floats, NDArray[np.intp]]:
    """Draw a support patch and a query patch for each class, with the finger that it is on."""
    sides: tuple[list[Floats], list[Floats]] = ([], [])
    owners: list[int] = []
    while len(owners) < classes:
        owner = int(random.integers(len(fingers)))
        finger, pair = fingers[owner], random.permutation(IMPRESSIONS)[:2]
        first, second = (finger[f"labels {number}"] for number in pair)
        labels, *places = np.intersect1d(first, second, return_indices=True)
        chosen = random.permutation(np.flatnonzero(labels >= 0))[:CLASSES_PER_FINGER]
        if not len(chosen):
            continue
        mirrored = random.random() < 0.5
        for side, number, place in zip(sides, pair, places, strict=True):
            at = place[chosen]
            maps = finger[f"maps {number}"].astype(np.float32)
            seen = Chart(maps, finger[f"origins {number}"][at], finger[f"axes {number}"][at])
            patches = cut_patches(seen, _distorted_grids(len(at), random))
            patches *= _sensor_edges(len(at), random)
            side.append(patches[:, :, ::-1] * MIRROR_SIGNS if mirrored else patches)
        owners += [owner] * len(chosen)
    support, query = (np.concatenate(side)[:classes] for side in sides)
    return support, query, np.array(owners[:classes])


def _distorted_grids(count: int, random: np.random.Generator) -> NDArray[np.complex64]:
    """Return sampling grids that slightly shift, rotate, scale and shear each patch."""
    amounts = random.standard_normal((3, count, 1, 2), np.float32).view(np.complex64)
    shift, turn, shear = amounts
    grid = NEWEST.grid
    return grid * (1 + 0.015 * turn) + grid.conj() * 0.015 * shear + 0.08 * PERIOD * shift


def _sensor_edges(count: int, random: np.random.Generator) -> Floats:
    """Return masks that fade some patches out beyond a straight line."""
    shape = (count, 1, 1, 1)
    outward = (NEWEST.grid * np.exp(2j * np.pi * random.random(shape))).real / PERIOD
    edge = np.where(random.random(shape) < CUT_SHARE, random.uniform(*CUT_DISTANCE, shape), np.inf)
    return np.asarray((edge - outward + 0.5).clip(0, 1), np.float32)
