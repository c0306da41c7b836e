"""A DPN: a body gives each image features, and a head turns their sum into 1024 logits."""

import torch
from torch import nn

from hushgate.encode.dense import random_hyperplanes
from hushgate.rcph import CODE_BITS
from hushgate_trainer.dpn.dataset import Array
from hushgate_trainer.dpn.recipe import Recipe

WIDTH = 64
BLOCKS = 4


class Standardise(nn.Module):
    """Puts the usual background at zero, where the convolutions' padding is."""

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


class Hyperplanes(nn.Module):
    """A dense layer as a trained square map and fixed hyperplanes, whose bits track the angle."""

    planes: torch.Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.change = nn.Parameter(torch.zeros(features, features))
        self.shift = nn.Parameter(torch.zeros(features))
        self.register_buffer("planes", torch.from_numpy(random_hyperplanes(features)))

    def forward(self, summed: torch.Tensor) -> torch.Tensor:
        # Weight decay then pulls towards the untrained layer, which already works.
        return (summed + summed @ self.change + self.shift) @ self.planes


class Dpn(nn.Module):
    def __init__(self, recipe: Recipe, items: Array, shots: int) -> None:
        """`items` are training pixels (N, channels, side, side) or frozen features (N, F)."""
        super().__init__()
        self.shots = shots
        self.body: nn.Module = nn.Identity()
        features = items.shape[1]
        if items.ndim == 4:
            self.body, features = _convolutions(items, whole=recipe.objective == "collision")
        self.head: nn.Module = nn.Identity()
        if recipe.objective == "collision":
            self.head = Hyperplanes(features)
        elif recipe.objective == "paper":
            self.head = nn.Linear(features, CODE_BITS)

    def features(self, items: torch.Tensor) -> torch.Tensor:
        layout = torch.channels_last if items.ndim == 4 else torch.contiguous_format
        return self.body(items.float().contiguous(memory_format=layout)).float()

    def forward(self, mean_features: torch.Tensor) -> torch.Tensor:
        """The mean times K is the sum of K, and lets any number of samples make a code."""
        return self.head(mean_features * self.shots)


def _convolutions(items: Array, *, whole: bool) -> tuple[nn.Sequential, int]:
    """The paper's four blocks. With `whole`, pooling drops no edge and features are projected."""
    layers: list[nn.Module] = [Standardise(items)]
    channels, side = items.shape[1:3]
    for _ in range(BLOCKS):
        layers += [
            nn.Conv2d(channels, WIDTH, 3, padding=1, bias=False),
            # Pooling first leaves a quarter of the values to normalise.
            nn.MaxPool2d(2, ceil_mode=whole),
            nn.BatchNorm2d(WIDTH),
            nn.ReLU(inplace=True),
        ]
        channels, side = WIDTH, (side + whole) // 2
    layers.append(nn.Flatten())
    features = WIDTH * side**2
    if whole:
        layers += [nn.Linear(features, WIDTH, bias=False), nn.BatchNorm1d(WIDTH, affine=False)]
        layers.append(UnitLength())
    body = nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    return body, WIDTH if whole else features
