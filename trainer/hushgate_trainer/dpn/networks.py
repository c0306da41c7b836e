"""Defines a DPN: a body maps each image to features, and a head maps their sum to 1024 logits."""

import numpy as np
import torch
from torch import nn

from hushgate.encode.runtime import random_hyperplanes
from hushgate.rcph import CODE_BITS
from hushgate_trainer.aliases import Array
from hushgate_trainer.dpn.dataset import Dataset
from hushgate_trainer.dpn.heads import DenseHead, MpsHead
from hushgate_trainer.dpn.recipe import Recipe

PAPER_WIDTHS = (64, 64, 64, 64)
# Channels cost least where the picture is smallest.
WIDENING = (32, 64, 96, 128)
FEATURES = 64


class Standardise(nn.Module):
    """Scales pixels so that the median background is zero, like the convolutions' padding."""

    levels: torch.Tensor

    def __init__(self, items: Array) -> None:
        super().__init__()
        some = torch.from_numpy(items[:: max(1, len(items) // 1000)]).float()
        self.register_buffer("levels", torch.stack([some.median(), some.std().clamp(min=1)]))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return (pixels - self.levels[0]) / self.levels[1]


class UnitLength(nn.Module):
    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return nn.functional.normalize(features)


class Dpn(nn.Module):
    # The bias on each bit. Its name is written into exported graphs, so it affects their hash.
    lean: torch.Tensor

    def __init__(self, recipe: Recipe, dataset: Dataset, shots: int) -> None:
        super().__init__()
        self.shots = shots
        self.body: nn.Module = nn.Identity()
        items = dataset.train.items
        features = items.shape[1]
        if not dataset.is_frozen:
            self.body, features = _convolutions(items, whole=recipe.objective == "collision")
        self.head: nn.Module = nn.Identity()
        if recipe.objective == "collision" or recipe.head == "mps":
            planes, mean = random_hyperplanes(features), np.zeros(features)
            if dataset.planes is not None:
                planes, mean = dataset.planes / shots, items.mean(axis=0) * shots
            self.head = (MpsHead if recipe.head == "mps" else DenseHead)(planes, mean)
        elif recipe.objective == "paper":
            self.head = nn.Linear(features, CODE_BITS)
        outputs = features if recipe.objective == "prototypical" else CODE_BITS
        self.register_buffer("lean", torch.zeros(outputs), persistent=False)

    def features(self, items: torch.Tensor) -> torch.Tensor:
        layout = torch.channels_last if items.ndim == 4 else torch.contiguous_format
        return self.body(items.float().contiguous(memory_format=layout)).float()

    def forward(self, mean_features: torch.Tensor) -> torch.Tensor:
        """Return the logits for mean features.

        The mean times K stands for a sum of K, so any number of samples can make a code.
        """
        return self.head(mean_features * self.shots) + self.lean


def _convolutions(items: Array, *, whole: bool) -> tuple[nn.Sequential, int]:
    """Build the paper's four convolution blocks, and return them with their feature count.

    With `whole`, the blocks widen, pooling keeps the edges, and the result is projected.
    """
    layers: list[nn.Module] = [Standardise(items)]
    channels, side = items.shape[1:3]
    for width in WIDENING if whole else PAPER_WIDTHS:
        layers += [
            nn.Conv2d(channels, width, 3, padding=1, bias=False),
            # Pooling first leaves a quarter of the values to normalise.
            nn.MaxPool2d(2, ceil_mode=whole),
            nn.BatchNorm2d(width),
            nn.ReLU(inplace=True),
        ]
        channels, side = width, (side + whole) // 2
    layers.append(nn.Flatten())
    features = channels * side**2
    if whole:
        layers += [nn.Linear(features, FEATURES, bias=False)]
        layers += [nn.BatchNorm1d(FEATURES, affine=False), UnitLength()]
    body = nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return body, FEATURES if whole else features
