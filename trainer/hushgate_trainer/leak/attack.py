"""Attackers that learn a data set's majority value from the models trained on it."""

from math import sqrt
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from hushgate_trainer.aliases import Array
from hushgate_trainer.intervals import estimate
from hushgate_trainer.leak.design import AttackResult
from hushgate_trainer.mps.model import Perceptron

# Hidden widths.
ATTACKERS = {"logistic": (), "network": (16,)}
# Raise this when the attackers change, so that no audit resumes from weaker ones' results.
VERSION = 2
FOLDS = 5
STEPS = 60
LEARNING_RATE = 0.03
WEIGHT_DECAY = 0.003
# A leak may lie in four values of hundreds, so an attacker pays for each value that it reads.
COST_OF_A_VALUE = 0.7
VALUES_AT_ONCE = 2**21


def result_path(run: Path, case: str) -> Path:
    return run / f"{case}.v{VERSION}.json"


def features(flat: Array) -> Array:
    """Return each value, with its long tails drawn in, and its distance from the median.

    The paper's leak is in the distances: weights for the rarer value stray further in training,
    but in either direction, so no linear function of the weights shows it.
    """
    low, median, high = np.quantile(flat, [0.16, 0.5, 0.84], axis=0)
    spread = np.maximum(high - low, 1e-3 * flat.std(axis=0))
    varies = spread > 0
    tamed = np.arcsinh((flat - median)[:, varies] / spread[varies])
    both = np.hstack([tamed, np.abs(tamed)])
    return ((both - both.mean(axis=0)) / np.maximum(both.std(axis=0), 1e-6)).astype(np.float32)


def attack(seen: Array, labels: Array, attacker: str, shuffles: int = 0) -> AttackResult:
    """Measure how well an attacker predicts each data set's label from its models.

    `seen` has the shape (data sets, models, values). A data set is attacked only by an attacker
    that was trained on none of its models.
    """
    random = np.random.default_rng(0)
    labellings = np.array([labels, *(random.permutation(labels) for _ in range(shuffles))])
    values = torch.from_numpy(features(seen.reshape(-1, seen.shape[-1])))
    at_once = max(1, VALUES_AT_ONCE // (FOLDS * len(values) * max((1, *ATTACKERS[attacker]))))
    torch.manual_seed(0)
    right = np.vstack(
        [
            _cross_validate(values, labellings[start : start + at_once], ATTACKERS[attacker])
            for start in range(0, len(labellings), at_once)
        ]
    )
    means = right.mean(axis=1, dtype=np.float64)
    if not shuffles:
        return AttackResult(estimate(right[0]))
    p_value = float((means >= means[0]).mean())
    return AttackResult(
        estimate(right[0]), float(means[1:].mean()), p_value, tuple(means[1:].tolist())
    )


def _cross_validate(values: torch.Tensor, labellings: Array, widths: tuple[int, ...]) -> Array:
    """Return, for each labelling and data set, the share of its models classified correctly."""
    count, sets = labellings.shape
    models = len(values) // sets
    # Folds take each label in turn, so that no fold's majority is a clue.
    folds = np.argsort(np.argsort(labellings, axis=1, kind="stable"), axis=1) % FOLDS
    held = (folds[:, None] == np.arange(FOLDS)[:, None]).reshape(-1, sets)
    tested = torch.from_numpy(held.repeat(models, axis=1))
    truth = torch.from_numpy(labellings.repeat(FOLDS, axis=0).repeat(models, axis=1)).float()
    training = ~tested / (~tested).sum(1, keepdim=True)
    network = Perceptron([values.shape[1], *widths, 1], len(truth))
    first = network.weights[0]
    first.data *= 0.1
    # A value that is only noise has a slope that falls with the root of the number of models.
    cost = COST_OF_A_VALUE / sqrt(len(values))
    optimiser = torch.optim.Adam(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(1, 2 - 2 * step / STEPS)
        losses = binary_cross_entropy_with_logits(_logits(network, values), truth, reduction="none")
        optimiser.zero_grad()
        torch.autograd.backward((losses * training).sum() + cost * first.norm(dim=2).sum())
        optimiser.step()
    right = ((_logits(network, values) > 0) == truth) & tested
    return right.view(count, FOLDS, sets, models).sum(1).float().mean(-1).numpy()


def _logits(network: Perceptron, values: torch.Tensor) -> torch.Tensor:
    """Run every attacker on the same values, which makes the first layer a single product."""
    state = values.T
    for place, (weight, bias) in enumerate(zip(network.weights, network.biases, strict=True)):
        state = weight.mT.contiguous() @ (state.relu() if place else state) + bias.mT
    return state[:, 0]
