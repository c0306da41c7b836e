"""Training objectives for a DPN."""

import math

import torch
from torch.nn.functional import normalize

# Keeps the arc cosine's gradient finite.
MOST_COSINE = 0.9999


def log_collision(one: torch.Tensor, other: torch.Tensor, bits: float) -> torch.Tensor:
    """log (1 - angle / pi)^bits for every pair: the chance that random hyperplanes all agree."""
    cosine = (normalize(one) @ normalize(other).T).clamp(-MOST_COSINE, MOST_COSINE)
    return bits * torch.log1p(-torch.acos(cosine) / math.pi)


def collision_loss(
    support: torch.Tensor,
    query: torch.Tensor,
    strangers: torch.Tensor,
    bits: float,
    genuine_weight: float,
) -> torch.Tensor:
    """Raise the chance that a class's subsets collide, and lower the sum of strangers' chances.

    Row i of `support` and `query` is one class; `strangers[i, j]` says whether j may not match i.
    """
    both = torch.cat([support, query])
    chances = log_collision(both, both, bits)
    genuine = chances.diagonal(len(support))
    false = chances.masked_fill(~strangers.repeat(2, 2), -math.inf)
    return false.flatten().logsumexp(0) - genuine_weight * genuine.mean()
