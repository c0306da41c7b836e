"""Measures how well a thief tells whose record is whose."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray

LINE_UP = 10
# Guessing comes this many standard deviations above chance about once in 10,000 audits.
MAX_DEVIATIONS = 4
BINS = 10
SHUFFLES = 200

# (people, line-up), with each person's own record first.
Scores = NDArray[np.int64]


@dataclass(frozen=True)
class Linkage:
    picked: float
    picked_margin: float
    chance: float
    d_sys: float
    shuffled_d_sys: float

    def is_chance_among(self, people: int) -> bool:
        deviation = sqrt(self.chance * (1 - self.chance) / people)
        return self.picked <= self.chance + MAX_DEVIATIONS * deviation


def linkage(scores: Scores) -> Linkage:
    is_best = scores == scores.max(axis=1, keepdims=True)
    picked = is_best[:, 0] / is_best.sum(axis=1)  # The thief breaks a tie by guessing.
    random = np.random.default_rng(0)
    shuffled = np.mean([d_sys(random.permuted(scores, axis=1)) for _ in range(SHUFFLES)])
    margin = 1.96 * picked.std() / sqrt(len(picked))
    chance = 1 / scores.shape[1]
    return Linkage(float(picked.mean()), float(margin), chance, d_sys(scores), float(shuffled))


def d_sys(scores: Scores) -> float:
    """Gomez-Barrero et al. 2018, with even prior odds: 0 is unlinkable and 1 fully linkable."""
    edges = np.unique(np.quantile(scores, np.linspace(0, 1, BINS + 1)[:-1], method="lower"))
    mated, others = (
        np.bincount(np.searchsorted(edges, part.ravel()), minlength=len(edges) + 1) / part.size
        for part in (scores[:, 0], scores[:, 1:])
    )
    local = np.maximum(mated - others, 0) / np.maximum(mated + others, 1e-12)
    return float(mated @ local)
