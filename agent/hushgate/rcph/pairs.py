"""Chooses what to hash for pairs of minutiae: a word of each, and how they lie to one another.

A cost is about -log of the chance that another impression gives the same value, so costs add up,
and enrolment and probe each take their cheapest messages.
"""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from hushgate.rcph.schemes import CODE_BITS, PairGeometry
from hushgate.rcph.subsets import Numbers, WordPool
from hushgate.support.arrays import Floats

Reals = NDArray[np.float64]

MESSAGE = np.dtype([("words", "<u4", 2), ("angles", "u1", 2), ("distance", "<u2")])
# The distance in the message of a single minutia.
SINGLE = 0xFFFF
# How sharply the chance of crossing a bin's edge falls, per bin's width away from it.
EDGE_SHARPNESS = 8.0
MIN_WEIGHT = 0.01
# A minutia with a mate at this cosine in another impression is likely to be seen again.
MATE_COSINE = 0.7
# Costs are rounded to whole steps, so that their order is the same on every machine.
COST_STEPS = 256
MESSAGES_PER_CELL = 8
_SIDES = np.indices((2, 2, 2)).reshape(3, -1)


class Column(IntEnum):
    """Where a minutia lies. These columns follow the logits in its row of a code."""

    X = CODE_BITS  # in ridge periods
    Y = CODE_BITS + 1
    DIRECTION = CODE_BITS + 2  # in radians
    SPACING = CODE_BITS + 3  # of the ridges around it, over that of the whole print
    WEIGHT = CODE_BITS + 4  # 0 to 1
    IMPRESSION = CODE_BITS + 5  # Positions can be compared only within one impression.


ROW_WIDTH = CODE_BITS + len(Column)


def with_geometry(
    logits: Floats, origins: NDArray[np.complex64], axes: NDArray[np.complex64], weights: Floats
) -> Floats:
    """Return one impression's code. An axis has the minutia's direction and ridge spacing."""
    geometry = origins.real, origins.imag, np.angle(axes), np.abs(axes), weights, 0 * weights
    return np.column_stack([logits, *geometry]).astype(np.float32)


def stack_impressions(codes: list[Floats]) -> Floats:
    stacked = np.vstack(codes)
    if stacked.shape[1] == ROW_WIDTH:
        stacked[:, Column.IMPRESSION] = np.repeat(range(len(codes)), list(map(len, codes)))
    return stacked


def logits_of(code: Floats) -> Floats:
    """Return a code's logits. Raises ValueError if it is malformed."""
    if code.ndim != 2 or code.shape[1] not in (CODE_BITS, ROW_WIDTH) or not len(code):
        raise ValueError(f"a code is one or more rows of {CODE_BITS} logits")
    logits = code[:, :CODE_BITS]
    if not (np.isfinite(code).all() and logits.any(axis=1).all()):
        raise ValueError("a code's rows must be finite and not all zero")
    return logits


@dataclass(frozen=True, eq=False)
class Pairs:
    """The pairs of one code's minutiae that are within range, in the same impression."""

    ends: Numbers = field(repr=False)  # (2, pairs): rows of the code
    # (3, pairs), in bins: the angle at each end, and the distance.
    measures: Reals = field(repr=False)
    impressions: int
    geometry: PairGeometry

    @classmethod
    def of(cls, code: Floats, geometry: PairGeometry) -> "Pairs":
        if code.shape[1] == CODE_BITS:
            return cls(np.empty((2, 0), np.intp), np.empty((3, 0)), 1, geometry)
        x, y, direction, spacing, _, impression = code[:, CODE_BITS:].astype(np.float64).T
        ends = np.array(np.nonzero(np.triu(impression[:, None] == impression, 1)))
        line = np.diff((x + 1j * y)[ends], axis=0)[0]
        length = np.abs(line) / np.sqrt(spacing[ends].prod(axis=0))
        kept = (length >= geometry.nearest) & (length < geometry.farthest)
        ends, line = ends[:, kept], line[kept]
        turns = (np.angle([line, -line]) - direction[ends]) / (2 * np.pi)
        distance = 1 + np.log(length[kept] / geometry.nearest) / geometry.distance_step
        measures = np.vstack([turns % 1 * geometry.angle_bins, distance])
        return cls(ends, measures, len(set(impression)), geometry)

    @property
    def per_impression(self) -> float:
        return self.ends.shape[1] / self.impressions


def choose_pairs(
    code: Floats, pairs: Pairs, pool: WordPool, ranks: int, count: int
) -> tuple[NDArray[np.void], Numbers]:
    """Return the `count` cheapest messages, cheapest first, and the pair that each is of."""
    words, doubt = pool.words(code[:, :CODE_BITS], ranks)
    rank_costs = pairs.geometry.rank_cost * np.log1p(np.arange(ranks))
    word_costs = _steps(doubt + rank_costs + _minutia_costs(code)[:, None])
    bins, cell_costs = _cells(pairs)
    # Only the cheapest cells can hold a message that is chosen.
    least = cell_costs + word_costs[pairs.ends, 0].sum(axis=0)
    side, pair = np.divmod(_cheapest(least, count // MESSAGES_PER_CELL), least.shape[1])
    first, second = word_costs[pairs.ends[:, pair]]
    costs = (cell_costs[side, pair, None] + first)[:, :, None] + second[:, None, :]
    cell, *rank = np.unravel_index(_cheapest(costs, count), costs.shape)
    side, pair = side[cell], pair[cell]
    chosen = bins[:, side, pair]
    return pack(words[pairs.ends[:, pair], rank], chosen[:2], chosen[2]), pair


def pack(
    words: NDArray[np.uint32], angles: NDArray[np.integer], distances: NDArray[np.integer]
) -> NDArray[np.void]:
    """Return messages that do not depend on which minutia came first. Ends are the first axis."""
    swap = (words[0] > words[1]) | ((words[0] == words[1]) & (angles[0] > angles[1]))
    messages = np.empty(len(distances), MESSAGE)
    messages["words"] = np.where(swap, words[::-1], words).T
    messages["angles"] = np.where(swap, angles[::-1], angles).T
    messages["distance"] = distances
    return messages


def _minutia_costs(code: Floats) -> Reals:
    costs = -np.log(np.clip(code[:, Column.WEIGHT].astype(np.float64), MIN_WEIGHT, 1))
    impression = code[:, Column.IMPRESSION]
    if len(numbers := np.unique(impression)) == 1:
        return np.asarray(costs)
    logits = code[:, :CODE_BITS].astype(np.float64)
    logits /= np.linalg.norm(logits, axis=1, keepdims=True)
    alike = (logits @ logits.T > MATE_COSINE) & (impression[:, None] != impression)
    mates = np.sum([alike[:, impression == number].any(axis=1) for number in numbers], axis=0)
    return np.asarray(costs - np.log1p(mates))


def _cells(pairs: Pairs) -> tuple[Numbers, NDArray[np.int32]]:
    """Return the eight cells that each pair is in or next to, (3, 8, pairs), and their costs."""
    own, within = np.divmod(pairs.measures, 1)
    neighbour = own + np.where(within < 0.5, -1, 1)
    margin = np.minimum(within, 1 - within) * EDGE_SHARPNESS
    measure = np.arange(3)[:, None]
    bins = np.array([own, neighbour], np.intp)[_SIDES, measure]
    bins[:2] %= pairs.geometry.angle_bins
    costs = np.logaddexp(0, [-margin, margin])[_SIDES, measure].sum(axis=0)
    cost_per_bin = pairs.geometry.distance_cost * pairs.geometry.distance_step
    return bins, _steps(costs + cost_per_bin * pairs.measures[2])


def _steps(costs: Reals) -> NDArray[np.int32]:
    return np.rint(costs * COST_STEPS).astype(np.int32)


def _cheapest(costs: NDArray[np.integer], count: int) -> Numbers:
    """Return flat places, cheapest first; ties go to the lower place."""
    flat = costs.ravel()
    places = np.arange(len(flat))
    if count < len(flat):
        places = np.flatnonzero(flat <= np.partition(flat, count)[count])
    return np.sort(flat[places].astype(np.int64) << 32 | places)[:count] & (2**32 - 1)
