"""Weighs all the attacks on what a bundle reveals as one test."""

from dataclasses import dataclass
from math import ceil
from typing import Literal

import numpy as np

from hushgate_trainer.intervals import DEVIATIONS
from hushgate_trainer.leak import views
from hushgate_trainer.leak.design import AttackResult, Attacks, Design, Finding

Outcome = Literal["leaks", "does not leak", "too small"]

SIGNIFICANCE = 0.05
ONE_SIDED_DEVIATIONS = 1.645
# An audit can bound a leak, but never show that there is none. This is the bound that we ask for.
TOLERATED = 0.6
# With fewer, an attacker that fails may only have had too little to learn from.
MIN_DATA_SETS = 50


@dataclass(frozen=True)
class Evidence:
    outcome: Outcome
    attacks: int
    best: float
    control: float
    # No attack's accuracy is higher, with 95% confidence.
    bound: float
    # For the best attack, allowing for the choice of the best.
    p_value: float
    has_enough_shuffles: bool
    # The best attack on the positive control, and whether it shows a leak over the tolerated one.
    known_leak: float
    finds_known_leak: bool
    # About enough to bring the bound for an attack at chance well under the tolerated one.
    data_sets_needed: int


def public_attacks(finding: Finding) -> list[AttackResult]:
    return [one for view in views.PUBLIC for one in finding.attacks[view].values()]


def best_accuracy(finding: Finding) -> float:
    return max(one.accuracy.mean for one in public_attacks(finding))


def weigh(finding: Finding, control: Finding, known: Attacks, design: Design) -> Evidence:
    attacks, best = public_attacks(finding), best_accuracy(finding)
    p_value = _p_value(attacks)
    known_leak = max(one.accuracy.mean for one in known.values())
    finds_known_leak = known_leak >= TOLERATED and _p_value(list(known.values())) <= SIGNIFICANCE
    errors = [_standard_error(one) for one in attacks]
    bound = max(
        one.accuracy.mean + ONE_SIDED_DEVIATIONS * error
        for one, error in zip(attacks, errors, strict=True)
    )
    has_enough_shuffles = 1 / (design.shuffles + 1) <= SIGNIFICANCE
    is_strong = finds_known_leak and design.data_sets >= MIN_DATA_SETS
    outcome: Outcome = "too small"
    if p_value <= SIGNIFICANCE:
        if best > best_accuracy(control):
            outcome = "leaks"
    elif has_enough_shuffles and is_strong and bound < TOLERATED:
        outcome = "does not leak"
    # Errors fall with the square root of the number of data sets.
    growth = max(2, (2 * DEVIATIONS * max(errors) / (TOLERATED - 0.5)) ** 2)
    return Evidence(
        outcome,
        len(attacks),
        best,
        best_accuracy(control),
        min(1, max(0.5, bound)),
        p_value,
        has_enough_shuffles,
        known_leak,
        finds_known_leak,
        MIN_DATA_SETS * ceil(growth * design.data_sets / MIN_DATA_SETS),
    )


def _p_value(attacks: list[AttackResult]) -> float:
    """Westfall and Young's test: the best attack is set against the best under each shuffle."""
    best = max(one.accuracy.mean for one in attacks)
    by_shuffle = np.max([one.by_shuffle for one in attacks], axis=0)
    as_good = int(((by_shuffle > best) | np.isclose(by_shuffle, best)).sum())
    return (1 + as_good) / (1 + len(by_shuffle))


def _standard_error(result: AttackResult) -> float:
    """Folds share training data, so the shuffles can vary more than the data sets suggest."""
    over_shuffles = float(np.std(result.by_shuffle, ddof=1)) if len(result.by_shuffle) > 1 else 0
    return max(result.accuracy.margin / DEVIATIONS, over_shuffles)
