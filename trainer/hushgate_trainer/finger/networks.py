"""Defines the two networks of the fingerprint model."""

import torch
from torch import nn

from hushgate.encode.finger.patches import CHANNELS
from hushgate.encode.finger.pipelines import NEWEST
from hushgate.encode.runtime import random_hyperplanes
from hushgate_trainer.onnx_graph import to_onnx

FEATURES = 128


def _block(inputs: int, outputs: int, *, halve: bool = False) -> nn.Sequential:
    size, stride = (4, 2) if halve else (3, 1)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _Residual(nn.Module):
    def __init__(self, channels: int, dilation: int = 1) -> None:
        super().__init__()
        self.change = nn.Sequential(
            nn.Conv2d(channels, channels, 3, padding=dilation, dilation=dilation, bias=False),
            nn.BatchNorm2d(channels),
        )

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return torch.relu(maps + self.change(maps))


def _double(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, 4 * outputs, 1), nn.PixelShuffle(2))


class Enhancer(nn.Module):
    """A small U-Net from a print's levels (B, 2, H, W) to clean ridges (B, 1, H, W)."""

    def __init__(self) -> None:
        super().__init__()
        self.down_2 = nn.Sequential(nn.Conv2d(2, 16, 6, 2, 2), nn.ReLU(inplace=True))
        self.down_4 = nn.Sequential(_block(16, 32, halve=True), _Residual(32))
        # Layers cost least here, and see far enough to carry ridges across a wet or dry patch.
        wide = (_Residual(64, dilation) for dilation in (1, 2, 1, 1))
        self.down_8 = nn.Sequential(_block(32, 64, halve=True), *wide)
        self.up_4, self.mix_4 = _double(64, 32), nn.Sequential(_Residual(32), _Residual(32))
        self.up_2, self.mix_2 = _double(32, 16), _block(16, 16)
        self.out = nn.Sequential(nn.Conv2d(16, 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, levels: torch.Tensor) -> torch.Tensor:
        half = self.down_2(levels)
        quarter = self.down_4(half)
        quarter = self.mix_4(quarter + self.up_4(self.down_8(quarter)))
        return self.out(self.mix_2(half + self.up_2(quarter)))

    def to_onnx(self) -> bytes:
        return to_onnx(self, torch.zeros(1, 2, 64, 64), free_axes=(0, 2, 3))


class MinutiaNetwork(nn.Module):
    """A DPN from a minutia's maps (B, CHANNELS, side, side) to 1024 logits."""

    hyperplanes: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            _block(CHANNELS, 32, halve=True),
            _block(32, 48, halve=True),
            _Residual(48),
            nn.Flatten(),
            nn.Linear(48 * (NEWEST.patch_side // 4) ** 2, FEATURES, bias=False),
            # Centred features of equal spread give balanced bits.
            nn.BatchNorm1d(FEATURES, affine=False),
        )
        self.register_buffer("hyperplanes", torch.tensor(random_hyperplanes(FEATURES)))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return self.body(maps) @ self.hyperplanes

    def to_onnx(self) -> bytes:
        return to_onnx(self, torch.zeros(1, CHANNELS, *NEWEST.grid.shape), free_axes=(0,))
