"""The paper's bounds on Algorithm 1, from a query's Hamming distance to each class."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, expm1, floor, log1p


@dataclass(frozen=True)
class Bounds:
    accuracy: float  # at least
    failure: float  # at most
    complexity: float  # expected subsets tried, at most


def hit_probability(distance: int, n: int, p: float) -> float:
    """The chance that a random subset of floor(pn) bits avoids all `distance` differing bits."""
    if not (0 <= distance <= n and 0 < p <= 1):
        raise ValueError("need 0 <= distance <= n and 0 < p <= 1")
    size = floor(p * n)
    return comb(n - distance, size) / comb(n, size)


def bounds(distances: Sequence[int], correct: int, *, n: int, p: float, m: int) -> Bounds:
    """Bound accuracy, failure and work over m subsets.

    The accuracy bound has Pr(correct) - Pr(wrong) in its numerator. Equation 5 as printed gives
    zero for all of the paper's Example 1; this form gives its tables back.
    """
    hits = [hit_probability(distance, n, p) for distance in distances]
    wrong = sum(hit for index, hit in enumerate(hits) if index != correct)
    return Bounds(
        accuracy=max(0.0, hits[correct] - wrong) * _expected_rounds(min(1.0, sum(hits)), m),
        failure=min(1.0, wrong * _expected_rounds(max(hits), m)),
        complexity=min(1 / max(hits), m) if max(hits) else m,
    )


def _expected_rounds(stop: float, m: int) -> float:
    """(1 - (1 - stop)^m) / stop, exact even where `stop` is below rounding error."""
    if stop == 0:
        return m
    return 1.0 if stop == 1 else -expm1(m * log1p(-stop)) / stop
