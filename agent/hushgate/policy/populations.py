"""Says how strangers of a probe's own kind score, from statistics over many faces.

An embedder puts children, and any group that it saw little of, close to one another. So faces are
split into clusters, which carry no labels, and a probe must beat the cluster that suits it best.
"""

from functools import lru_cache
from typing import Annotated

import numpy as np
from msgspec import Meta, field
from numpy.typing import NDArray

from hushgate.rcph import CODE_BITS
from hushgate.support.toml_tables import Table

Vectors = NDArray[np.floating]
Share = Annotated[float, Meta(ge=0, le=1)]

# No stored vector may stand for a few people: a cluster's mean is over at least this many,
MIN_PEOPLE_PER_CLUSTER = 25
# and a cluster keeps one axis of its spread for this many people in the whole fit.
PEOPLE_PER_AXIS = 10
USUAL_PEOPLE_PER_CLUSTER = 100
MAX_CLUSTERS = 16
# In all, so that a fit takes under a quarter of what site.toml may hold.
MAX_NUMBERS = 5 * 2**14
# A cluster's covariance is shrunk towards the pooled one as if by this many people.
SHRINKAGE = 100
K_MEANS_ROUNDS = 25
# A record averages several photos, and so lies nearer its cluster's mean than one photo does.
MEAN_GAIN = 1.3
# Look-alikes are more common than a normal tail says.
DEVIATION_GAIN = 1.12
# The mean and deviation of strangers' cosines that an unknown embedder is taken to have.
CAUTIOUS_GUESS = (0.25, 0.095)
# A fit from this many people counts for as much as that guess.
GUESS_WEIGHT = 25
# The stranger rates for one comparison that a `Trial` is run at.
AIMED_RATES = tuple(10 ** (-step / 2) for step in range(4, 21))


class Trial(Table, frozen=True):
    """What was measured at each of `AIMED_RATES`."""

    # The worst group's false matches per comparison. It stops where they are too few to count.
    false_matches: Annotated[tuple[Share, ...], Meta(max_length=len(AIMED_RATES))]
    recognised: Annotated[
        tuple[Share, ...], Meta(min_length=len(AIMED_RATES), max_length=len(AIMED_RATES))
    ]

    def false_match_rate(self, aimed: float) -> float:
        """Never less than was aimed at. Past the measurements, it keeps their last excess."""
        pairs = zip(self.false_matches, AIMED_RATES, strict=False)
        excess = [max(found / one, 1) for found, one in pairs] or [1]
        return min(1, aimed * float(np.exp(_at(aimed, np.log(excess)))))

    def is_extrapolated(self, aimed: float) -> bool:
        return not self.false_matches or aimed < AIMED_RATES[len(self.false_matches) - 1]

    def recognition_rate(self, aimed: float) -> float:
        return _at(aimed, np.array(self.recognised))


class Populations(Table, frozen=True):
    """Clusters of unit embeddings."""

    people: Annotated[int, Meta(ge=MIN_PEOPLE_PER_CLUSTER, lt=2**32)]
    width: Annotated[int, Meta(ge=1, le=CODE_BITS)]
    # For each cluster, the variance of strangers' cosines that its axes leave out.
    rest: Annotated[
        tuple[Annotated[float, Meta(gt=0, le=1)], ...], Meta(min_length=1, max_length=MAX_CLUSTERS)
    ]
    # Little-endian float16: each cluster's mean, then its axes, each as long as its deviation.
    vectors: bytes
    # By the scheme's name.
    trials: dict[str, Trial] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.vectors or len(self.vectors) % (2 * self.width * len(self.rest)):
            raise ValueError("vectors is cut short")
        if not (np.abs(np.frombuffer(self.vectors, "<f2")) <= 1).all():
            raise ValueError("vectors is damaged")

    def strangers(self, probe: Vectors) -> list[tuple[float, float]]:
        """Return the mean and deviation of a unit probe's cosines with each cluster's records."""
        along = (_matrix(self.vectors, self.width) @ probe).reshape(len(self.rest), -1)
        deviations = DEVIATION_GAIN * np.sqrt((along[:, 1:] ** 2).sum(axis=1) + self.rest)
        return list(zip((MEAN_GAIN * along[:, 0]).tolist(), deviations.tolist(), strict=True))


def fit_populations(faces: Vectors) -> Populations | None:
    """Fit one unit embedding for each person. Return None if they are too few to hide in it."""
    people, width = faces.shape
    if people < MIN_PEOPLE_PER_CLUSTER:
        return None
    clusters = _clusters(faces.astype(np.float64))
    centred = [one - one.mean(axis=0) for one in clusters]
    pooled = sum(one.T @ one for one in centred) / people
    count = min(people // PEOPLE_PER_AXIS, MAX_NUMBERS // (width * len(clusters)) - 1, width - 1)
    vectors, rest = [], []
    for members, offsets in zip(clusters, centred, strict=True):
        covariance = (offsets.T @ offsets + SHRINKAGE * pooled) / (len(members) + SHRINKAGE)
        variances, axes = np.linalg.eigh(covariance)
        variances, axes = variances[::-1][:count].clip(0), axes.T[::-1][:count]
        # Few people span few directions, so the rest is measured between pairs of them.
        left = offsets - offsets @ axes.T @ axes
        between = (left @ left.T)[np.triu_indices(len(left), 1)]
        rest.append(round(min(max(float(np.mean(between**2)), 1e-4), 1), 6))
        vectors += [members.mean(axis=0), *(axes * np.sqrt(variances)[:, None])]
    return Populations(people, width, tuple(rest), np.array(vectors, "<f2").tobytes())


def _clusters(faces: Vectors) -> list[Vectors]:
    """Run k-means, dissolving any cluster that is too small."""
    count = min(max(len(faces) // USUAL_PEOPLE_PER_CLUSTER, 1), MAX_CLUSTERS)
    means = faces[np.random.default_rng(0).choice(len(faces), count, replace=False)]
    rounds = 0
    while True:
        nearest = (faces @ means.T - (means**2).sum(axis=1) / 2).argmax(axis=1)
        clusters = sorted((faces[nearest == one] for one in np.unique(nearest)), key=len)
        if (rounds := rounds + 1) >= K_MEANS_ROUNDS:
            if len(clusters[0]) >= MIN_PEOPLE_PER_CLUSTER:
                return clusters
            del clusters[0]
        means = np.array([one.mean(axis=0) for one in clusters])


def _at(aimed: float, values: Vectors) -> float:
    return float(np.interp(-np.log(aimed), -np.log(AIMED_RATES[: len(values)]), values))


@lru_cache(8)
def _matrix(vectors: bytes, width: int) -> Vectors:
    return np.frombuffer(vectors, "<f2").astype(np.float32).reshape(-1, width)
