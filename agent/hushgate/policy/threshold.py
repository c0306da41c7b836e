"""Says how many hits make a match, from strangers' hit counts, and who wins a search."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import ceil, erfc, exp, log, sqrt
from statistics import NormalDist
from typing import Annotated

import numpy as np
from msgspec import UNSET, Meta, UnsetType

from hushgate.policy.populations import Populations
from hushgate.rcph import Scheme
from hushgate.support.limits import Count
from hushgate.support.toml_tables import Table

# Shares of genuine probes at which `genuine_hits` is recorded.
GENUINE_SHARES = (0.0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0)
# A rate is taken as measured while it rests on this many events.
MIN_EVENTS = 20
MIN_COMPARISONS_FOR_SPREAD = 20_000


class Calibration(Table, frozen=True):
    """Strangers' hit counts have a normal tail, on a scale that is linear in similarity."""

    centre: Annotated[float, Meta(ge=-50, le=10)]
    spread: Annotated[float, Meta(gt=0, le=10)]
    # 0 marks a cautious guess.
    comparisons: Count = 0
    genuine_hits: tuple[Count, ...] = ()
    # The scale's Box-Cox power. Unset, it is the logarithm.
    power: Annotated[float, Meta(ge=0.01, le=1)] | UnsetType = UNSET
    # For faces, what sets a higher threshold for each probe.
    populations: Populations | UnsetType = UNSET

    def __post_init__(self) -> None:
        if len(self.genuine_hits) not in (0, len(GENUINE_SHARES)):
            raise ValueError(f"genuine_hits needs {len(GENUINE_SHARES)} numbers")

    def scaled(self, hits: float) -> float:
        return log(hits) if self.power is UNSET else (hits**self.power - 1) / self.power

    def hits_at(self, deviations: float) -> float:
        value = self.centre + self.spread * deviations
        if self.power is UNSET:
            return exp(value)
        return max(0, 1 + self.power * value) ** (1 / self.power)

    def stranger_rate(self, threshold: int, comparisons: int = 1) -> float:
        """Return the chance that a stranger reaches the threshold in any of the comparisons."""
        each = erfc((self.scaled(threshold) - self.centre) / self.spread / sqrt(2)) / 2
        return 1 - (1 - each) ** comparisons

    def recognition_rate(self, threshold: int) -> float | None:
        if not self.genuine_hits:
            return None
        return 1 - float(np.interp(threshold - 0.5, self.genuine_hits, GENUINE_SHARES))

    def is_extrapolated(self, threshold: int) -> bool:
        return self.stranger_rate(threshold) * self.comparisons < MIN_EVENTS


def threshold(scheme: Scheme, calibration: Calibration, comparisons: int, rate: float) -> int:
    """Return the lowest hit count that keeps strangers to `rate` per attempt."""
    return threshold_at(scheme, calibration, aimed_rate(scheme, comparisons, rate))


def aimed_rate(scheme: Scheme, comparisons: int, rate: float) -> float:
    """Return one comparison's share of an attempt's `rate`."""
    return rate / max(comparisons, scheme.least_comparisons)


def threshold_at(scheme: Scheme, calibration: Calibration, aimed: float) -> int:
    if scheme.first_hit:
        return 1
    deviations = -NormalDist().inv_cdf(aimed)
    return max(ceil(calibration.hits_at(deviations)), scheme.least_threshold)


def fit(strangers: Sequence[int], genuine: Sequence[int], prior: Calibration) -> Calibration:
    """Fit the tail to measured hit counts.

    The curve passes through an upper bound on the rarest well-measured rate, so little data gives
    a cautious result. Only ample data replaces the prior's spread.
    """
    total = len(strangers)
    reaching = np.cumsum(np.bincount(strangers, minlength=2)[::-1])[::-1]
    measured = [hits for hits in range(1, len(reaching)) if reaching[hits] >= MIN_EVENTS] or [1]
    tail = [hits for hits in measured if hits > 1 and reaching[hits] < total / 10]
    spread = prior.spread
    if total >= MIN_COMPARISONS_FOR_SPREAD and len({reaching[hits] for hits in tail}) >= 3:
        deviations = [-NormalDist().inv_cdf(reaching[hits] / total) for hits in tail]
        spread = float(np.polyfit(deviations, list(map(prior.scaled, tail)), 1)[0])
    events = reaching[measured[-1]]
    upper_bound = min((events + sqrt(events) + 2) / total, 0.999)
    centre = prior.scaled(measured[-1]) + spread * NormalDist().inv_cdf(upper_bound)
    quantiles = np.quantile(genuine, GENUINE_SHARES, method="lower") if len(genuine) else ()
    genuine_hits = tuple(map(int, quantiles))
    return Calibration(round(centre, 4), round(spread, 4), total, genuine_hits, prior.power)


def quorum_candidates(counts: Mapping[str, int]) -> list[str]:
    """Of the people who reached their threshold, return the best. More than one is no match."""
    best = max(counts.values(), default=0)
    return [person for person, count in counts.items() if count == best]


def first_hit_candidates(hits: Mapping[str, Iterable[int]]) -> list[str]:
    """Return the owner of the first hit, as Algorithm 1 does.

    A digest that two people share counts for neither; if there is no other, both are returned.
    """
    places = {person: set(found) for person, found in hits.items()}
    holders = Counter(place for found in places.values() for place in found)
    first = min((place for place, count in holders.items() if count == 1), default=None)
    return [
        person for person, found in places.items() if (found if first is None else first in found)
    ]
