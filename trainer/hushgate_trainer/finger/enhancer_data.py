"""Makes training pairs of a degraded impression and its clean ridges."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hushgate.encode.finger.minutiae import LEVEL_LIMIT, PERIOD, levels, rescale
from hushgate.support.arrays import Floats
from hushgate_trainer.prints import grow_master, press
from hushgate_trainer.prints.decoys import decoy
from hushgate_trainer.prints.impression import SENSOR_PERIOD
from hushgate_trainer.shards import Arrays

IMPRESSIONS = 5
DECOY_SHAPE = (200, 200)
# How far the measured spacing may be from the true one.
SCALE_DEVIATION = 0.1
STEPS_PER_UNIT = 127 / LEVEL_LIMIT
CROP_SIDE = 96


def make_pairs(random: np.random.Generator) -> Arrays:
    """Generate one finger's impressions and a decoy.

    Each has the shape (3, H, W): two input levels, then the target.
    """
    master = grow_master(random)
    impressions = [press(master, random, random.uniform(0.1, 1.15)) for _ in range(IMPRESSIONS)]
    pairs = [(one.pixels, one.ridges) for one in impressions]
    pairs.append((decoy(random, DECOY_SHAPE), np.zeros(DECOY_SHAPE, np.float32)))
    stacks = {}
    for number, (pixels, ridges) in enumerate(pairs):
        scale = PERIOD / SENSOR_PERIOD * np.exp(random.normal(0, SCALE_DEVIATION))
        scale = max(scale, CROP_SIDE / min(pixels.shape))
        stack = [*levels(rescale(pixels.astype(np.float32), scale)), rescale(ridges, scale)]
        stacks[str(number)] = np.rint(np.stack(stack) * STEPS_PER_UNIT).astype(np.int8)
    return stacks


def draw_crops(
    stacks: Sequence[NDArray[np.int8]], count: int, random: np.random.Generator
) -> Floats:
    """Draw random crops, rotated, mirrored and inverted at random, favouring large pictures."""
    areas = np.array([stack[0].size for stack in stacks])
    crops = []
    for index in random.choice(len(stacks), count, p=areas / areas.sum()):
        top, left = (random.integers(side - CROP_SIDE + 1) for side in stacks[index].shape[1:])
        crop = stacks[index][:, top : top + CROP_SIDE, left : left + CROP_SIDE]
        crop = np.rot90(crop, int(random.integers(4)), axes=(1, 2))[..., :: random.choice([-1, 1])]
        crops.append(crop * np.float32(random.choice([-1, 1]) / STEPS_PER_UNIT))
    return np.stack(crops)
