"""Sorts one enrolment's impressions by finger."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hushgate.encode.base import Sample
from hushgate.rcph.pairs import Column, logits_of
from hushgate.support.arrays import Floats

# Two impressions are compared by their likest pairs of minutiae. Each pair counts for its cosine
# above CHANCE_COSINE, if one turn and shift of the print brings it into place with the others.
LIKEST_PAIRS = 40
CHANCE_COSINE = 0.5
SLACK = 1.2  # in ridge periods
STRETCH = 0.12  # of the distance between two minutiae
TWIST = 0.45  # about radians
# A new impression is compared with this many of each finger's, so that a video stays quick.
COMPARED = 8

# Summed weights of minutiae; a whole print has 30 to 48. Impressions with less than TELLING often
# show different skin of one finger, as on a small sensor, so a mismatch among them says nothing.
TELLING = 20
# An impression with this much that matches no other is of another finger.
WHOLE = 25


def alike(samples: Sequence[Sample], same_finger: float) -> list[list[Sample]]:
    """Return the sets that chains of matching impressions make, in the order given."""
    sets: list[list[int]] = []
    for new, sample in enumerate(samples):
        matched = [
            found
            for found in sets
            if any(
                likeness(samples[old].features, sample.features) >= same_finger
                for old in found[:: -(-len(found) // COMPARED)]
            )
        ]
        sets = [found for found in sets if found not in matched]
        sets.append(sorted([*(old for found in matched for old in found), new]))
    return [[samples[number] for number in found] for found in sorted(sets)]


def fingers(samples: Sequence[Sample], named: int, same_finger: float) -> list[list[Sample]]:
    """Return each finger's impressions, without the poor ones that match none of a clear finger."""
    sets = alike(samples, same_finger)
    if len(sets) == named:
        return sets
    sure = [found for found in sets if len(found) > 1 or _detail(found[0]) >= WHOLE]
    return sure if sure and max(map(_detail, samples)) >= TELLING else [list(samples)]


def likeness(one: Floats, other: Floats) -> float:
    cosines = _unit_rows(one) @ _unit_rows(other).T
    likest = np.argsort(-cosines, axis=None)[:LIKEST_PAIRS]
    mine, theirs = np.unravel_index(likest, cosines.shape)
    turns = np.exp(1j * (other[theirs, Column.DIRECTION] - one[mine, Column.DIRECTION]))
    # From here, each array has a row and a column for each pair.
    my_lines, their_lines = _lines(one[mine]), _lines(other[theirs])
    turned = my_lines * np.exp(1j * np.angle(turns + turns[:, None]))
    agrees = abs(turned - their_lines) < SLACK + STRETCH * abs(my_lines)
    agrees &= abs(turns - turns[:, None]) < TWIST
    agrees &= (mine != mine[:, None]) & (theirs != theirs[:, None])
    worth = (cosines[mine, theirs] - CHANCE_COSINE).clip(0)
    return float((agrees @ worth + worth).max())


def _unit_rows(features: Floats) -> Floats:
    logits = logits_of(features)
    return np.asarray(logits / np.linalg.norm(logits, axis=1, keepdims=True))


def _lines(rows: Floats) -> NDArray[np.complex64]:
    places = rows[:, Column.X] + 1j * rows[:, Column.Y]
    return np.asarray(places - places[:, None], np.complex64)


def _detail(sample: Sample) -> float:
    return float(sample.features[:, Column.WEIGHT].sum())
