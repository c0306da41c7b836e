"""Estimates means with their 95% confidence intervals."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import ArrayLike

DEVIATIONS = 1.96


@dataclass(frozen=True)
class Estimate:
    mean: float
    margin: float

    def __str__(self) -> str:
        return f"{100 * self.mean:.1f} ± {100 * self.margin:.1f}"


def estimate(values: ArrayLike) -> Estimate:
    """Return the mean and 95% margin of independent shares. A single value gets a margin of 1."""
    values = np.asarray(values, np.float64)
    margin = DEVIATIONS * values.std(ddof=1) / sqrt(len(values)) if len(values) > 1 else 1
    return Estimate(float(values.mean()), float(margin))


@dataclass(frozen=True)
class Interval:
    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{100 * self.mean:.1f} ({100 * self.low:.1f} to {100 * self.high:.1f})"


def share_interval(shares: ArrayLike) -> Interval:
    """Return Wilson's interval, which stays wide when every one of a few trials succeeds."""
    shares = np.asarray(shares, np.float64)
    mean, pull = float(shares.mean()), DEVIATIONS**2 / len(shares)
    centre, margin = mean + pull / 2, sqrt(pull * max(mean * (1 - mean), 0) + pull**2 / 4)
    return Interval(mean, max((centre - margin) / (1 + pull), 0), (centre + margin) / (1 + pull))


def paired_difference(before: ArrayLike, after: ArrayLike) -> Interval:
    """Return the mean gain of paired shares.

    Half a trial is added that gains, half that loses and one that ties, so that a few equal
    results do not give an interval of no width.
    """
    gains = np.asarray(after, np.float64) - np.asarray(before, np.float64)
    count = len(gains) + 2
    centre = float(gains.sum()) / count
    margin = DEVIATIONS * sqrt(((float(gains @ gains) + 1) / count - centre**2) / count)
    return Interval(float(gains.mean()), max(centre - margin, -1), min(centre + margin, 1))
