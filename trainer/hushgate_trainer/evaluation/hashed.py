"""Measures accuracy with real digests, made by the agent's own hashing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import floor

import numpy as np
from tqdm import tqdm

from hushgate.diagnostics.calibration import Gallery
from hushgate.matching.thresholds import shipped_calibration
from hushgate.policy.threshold import Calibration, first_hit_candidates, fit
from hushgate.rcph import CODE_BITS, Hasher, Scheme
from hushgate.rcph.schemes import paper_scheme
from hushgate_trainer.aliases import Array
from hushgate_trainer.evaluation.codes import Codes, Task
from hushgate_trainer.evaluation.table import cells
from hushgate_trainer.intervals import Estimate, estimate

# These digests protect nothing and are never stored, and a fixed key makes results repeat.
KEY = bytes(32)
MAX_CLASSES = 2000
FIRST_HIT_CLASSES = 300
CALIBRATION_CLASSES = 250
MIN_CALIBRATION_CLASSES = 20
CALIBRATION_QUERIES = 5
UNLIKELY = 0.05


@dataclass(frozen=True, eq=False)
class Counts:
    """Holds hit counts: hits[i, q, j] digests are shared by class j and query q of class i."""

    hits: Array

    def genuine(self) -> Array:
        return np.diagonal(self.hits, axis1=0, axis2=2).ravel()

    def strangers(self) -> Array:
        return self.hits.transpose(0, 2, 1)[~np.eye(len(self.hits), dtype=bool)].ravel()

    def episodes(self, ways: int, count: int) -> tuple[Array, Array, Array]:
        """Draw episodes, and return their classes and two hit counts for each query.

        The counts are the hits on the query's own class, and the highest on any other.
        """
        random, size = np.random.default_rng(ways), len(self.hits)
        ways = min(ways, size)
        chosen = np.stack([random.choice(size, ways, replace=False) for _ in range(count)])
        hits = self.hits[chosen[:, :, None], :, chosen[:, None, :]]  # (episodes, i, j, q)
        own = hits[:, np.arange(ways), np.arange(ways)]
        hits[:, np.arange(ways), np.arange(ways)] = 0
        return chosen, own, hits.max(axis=2)

    def accuracy(self, ways: int, episodes: int, threshold: int = 1) -> Estimate:
        """Return the share of queries whose own class has the most hits.

        A tie, or a count below the threshold, is an error.
        """
        chosen, own, rival = self.episodes(ways, episodes)
        return _by_class(chosen, ((own > rival) & (own >= threshold)).mean(-1))

    def strangers_let_in(self, ways: int, episodes: int, threshold: int) -> Estimate:
        chosen, _, rival = self.episodes(ways + 1, episodes)
        return _by_class(chosen, (rival >= threshold).mean(-1))


def _by_class(classes: Array, shares: Array) -> Estimate:
    """Estimate a mean over classes, which are the independent trials, as episodes reuse them."""
    turns = np.bincount(classes.ravel())
    return estimate(np.bincount(classes.ravel(), shares.ravel())[turns > 0] / turns[turns > 0])


def count_hits(
    codes: Codes, scheme: Scheme, classes: Array, shots: Sequence[int], queries: int
) -> list[Counts]:
    """Hash each class once for each number of shots, and each query once."""
    random, hasher = np.random.default_rng(0), Hasher(scheme, KEY)
    classes = random.permutation(codes.with_shots(max(shots), classes))[:MAX_CLASSES]
    count = min(max(shots) + queries, int(codes.classes.sizes[classes].min()))
    places = codes.classes.draw(classes, count, random)
    enrolled = np.concatenate([codes.of(places[:, :one]) for one in shots])
    gallery = Gallery([hasher.anchor(code[None]) for code in enrolled])
    asked = codes.of(places[:, max(shots) :, None])
    rows = tqdm(asked.reshape(-1, 1, CODE_BITS), "hashing", mininterval=2, leave=False)
    hits = np.array([gallery.counts(hasher.probe(code)).astype(np.int16) for code in rows])
    by_shots = hits.reshape(len(classes), -1, len(shots), len(classes))
    return [Counts(by_shots[:, :, place]) for place in range(len(shots))]


def calibrate(codes: Codes, modality: str, scheme: Scheme, shots: int) -> Calibration:
    classes = codes.with_shots(shots := min(shots, codes.max_shots), codes.classes.unturned)
    (counts,) = count_hits(
        codes, scheme, classes[:CALIBRATION_CLASSES], [shots], CALIBRATION_QUERIES
    )
    return calibration_from(counts, modality, scheme)


def calibration_from(counts: Counts, modality: str, scheme: Scheme) -> Calibration:
    prior = shipped_calibration(modality, scheme)
    strangers = counts.strangers().tolist()
    fitted = fit(strangers, counts.genuine().tolist(), prior)
    if len(counts.hits) >= MIN_CALIBRATION_CLASSES:
        return fitted
    # So few classes can refute the cautious guess, but they measure nothing.
    is_refuted = prior.stranger_rate(max(*strangers, 1), len(strangers)) < UNLIKELY
    return Calibration(fitted.centre, fitted.spread, power=fitted.power) if is_refuted else prior


@dataclass(frozen=True)
class CurvePoint:
    subset_bits: int
    accuracy: Estimate
    # That one stored digest is among those of a query of another class.
    collision_chance: float


def curve_point(codes: Codes, scheme: Scheme, bits: int, task: Task, episodes: int) -> CurvePoint:
    """Measure the accuracy and the collision chance at one subset length.

    Rotated copies are left out, because a rotated circle collides with itself under any model.
    """
    scheme = replace(scheme, subset_bits=bits, digest_bytes=8)
    (counts,) = count_hits(codes, scheme, codes.classes.unturned, [task.shots], 2)
    chance = float(counts.strangers().mean() / scheme.most_stored)
    return CurvePoint(bits, counts.accuracy(task.ways, episodes), chance)


@dataclass(frozen=True)
class FirstHit:
    m: int
    p: float
    accuracy: Estimate
    failure: float
    accuracy_bound: float
    failure_bound: float


def first_hit(codes: Codes, task: Task, p: float, m: int, episodes: int) -> FirstHit:
    """Run Algorithm 1 on one query an episode, and compute the bounds for the same queries."""
    random, hasher = np.random.default_rng(m), Hasher(paper_scheme(floor(p * CODE_BITS), m), KEY)
    classes = random.permutation(codes.with_shots(task.shots))[:FIRST_HIT_CLASSES]
    support, query = codes.draw(classes, task.shots, 1, random)
    anchors = [hasher.anchor(code[None]) for code in support]
    turns = -(-episodes // len(classes))
    right, wrong, distances = [], [], []
    for own, code in enumerate(query):
        probe, others = hasher.probe(code), np.delete(np.arange(len(classes)), own)
        for _ in range(turns):
            chosen = [own, *random.choice(others, task.ways - 1, replace=False)]
            best_candidates = first_hit_candidates(
                {str(j): probe.hits(anchors[j]).tolist() for j in chosen}
            )
            right.append(best_candidates == [str(own)])
            wrong.append(len(best_candidates) == 1 and not right[-1])
            distances.append(((support[chosen] > 0) != (code > 0)).sum(-1))
    bound = next(one for one in cells(np.array(distances)[:, None], p) if one.m == m)
    accuracy = estimate(np.reshape(right, (-1, turns)).mean(-1))
    return FirstHit(m, p, accuracy, float(np.mean(wrong)), bound.accuracy.mean, bound.failure)
