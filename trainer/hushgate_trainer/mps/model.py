"""Defines a matrix product state, f(x) = M . (psi(x_1) x ... x psi(x_N)), and the baseline.

Both are batches of independent models: every tensor's first axis is the model.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import sqrt

import torch
from torch import nn

SITES_PER_RESCALING = 8
START_NOISE = 0.25
BASELINE_WIDTHS = (16, 16, 8, 4)


def contract(
    cores: Sequence[torch.Tensor], centre: int, vectors: Sequence[torch.Tensor]
) -> torch.Tensor:
    """Evaluate the paper's Equation 2, and return outputs shaped (models, rows, outputs).

    Cores are (models, left, d, right), and the one at `centre` has the outputs for its d. Each
    other core has a vector (models, rows, d).
    """
    # With the rows last, each product runs along them and not along a short bond.
    vectors = [vector.transpose(1, 2) for vector in vectors]
    one = torch.ones_like(vectors[0][:, :1])
    left, left_scale = _sweep(cores[:centre], vectors[:centre], one)
    mirrored = [core.transpose(1, 3) for core in cores[:centre:-1]]
    right, right_scale = _sweep(mirrored, list(vectors[centre:])[::-1], one)
    both = (left[:, :, None] * right[:, None]).flatten(1, 2)  # (models, left x right, rows)
    outputs = cores[centre].transpose(1, 2).flatten(2) @ both
    return (outputs * (left_scale + right_scale).exp()).transpose(1, 2)


def _sweep(
    cores: Sequence[torch.Tensor], vectors: Sequence[torch.Tensor], state: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the chain's product (models, bond, rows) and, separately, the log of its scale."""
    log_scale = torch.zeros_like(state)
    for place, (core, vector) in enumerate(zip(cores, vectors, strict=True), 1):
        both = (state[:, :, None] * vector[:, None]).flatten(1, 2)  # (models, left x d, rows)
        state = core.flatten(1, 2).transpose(1, 2) @ both
        if place % SITES_PER_RESCALING == 0:
            size = state.detach().abs().amax(1, keepdim=True) + torch.finfo(state.dtype).tiny
            state, log_scale = state / size, log_scale + size.log()
    return state, log_scale


def paper_features(inputs: torch.Tensor) -> list[torch.Tensor]:
    """Return psi(x) = (1 - x, x) for each site of inputs shaped (models, rows, sites)."""
    by_site = inputs.transpose(1, 2).contiguous()
    return [pair.transpose(1, 2) for pair in torch.stack([1 - by_site, by_site], 2).unbind(1)]


class Mps(nn.Module):
    def __init__(self, sites: int, bond: int, classes: int, models: int = 1) -> None:
        """Start near the identity, whose product is stable at any length since psi sums to one."""
        super().__init__()
        self.centre = (sites + 1) // 2
        bonds = [1, *[bond] * sites, 1]
        cores = []
        for place, (left, right) in enumerate(pairwise(bonds)):
            if place == self.centre:
                cores.append(START_NOISE * torch.randn(models, left, classes, right))
            else:
                noise = START_NOISE / sqrt(sites) * torch.randn(models, left, 2, right)
                cores.append(torch.eye(left, right)[:, None] + noise)
        self.cores = nn.ParameterList(cores)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return contract(list(self.cores), self.centre, paper_features(inputs))


class Perceptron(nn.Module):
    def __init__(self, widths: Sequence[int], models: int = 1) -> None:
        super().__init__()
        self.weights = nn.ParameterList(
            torch.randn(models, inputs, outputs) / sqrt(inputs)
            for inputs, outputs in pairwise(widths)
        )
        # A small positive bias keeps the narrow layers from starting dead.
        self.biases = nn.ParameterList(torch.full((models, 1, one), 0.1) for one in widths[1:])

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        for place, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            values = torch.baddbmm(bias, values.relu() if place else values, weight)
        return values


def baseline(inputs: int, classes: int, models: int = 1) -> Perceptron:
    """Build the paper's 16-16-8-4-2 network, with no layer narrower than its output."""
    return Perceptron([inputs, *(max(one, classes) for one in BASELINE_WIDTHS), classes], models)
