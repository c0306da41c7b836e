"""Makes hard cases from real prints, by other means than the model's training prints use."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from hushgate.capture import read_frames
from hushgate.support.arrays import Floats, Pixels

View = Callable[[Path], Pixels]


def whole(path: Path) -> Pixels:
    pixels = next(read_frames(path)).pixels
    return pixels if pixels.ndim == 2 else pixels[..., 0]


def window(width: int, height: int, path: Path) -> Pixels:
    """The middle of the print at 4 bits, as when a finger is centred on a small sensor."""
    pixels = whole(path)
    top, left = (
        int(np.clip(middle - size / 2, 0, max(side - size, 0)))
        for middle, side, size in zip(_middle(pixels), pixels.shape, (height, width), strict=True)
    )
    return (pixels[top : top + height, left : left + width] >> 4) * np.uint8(17)


def tip(path: Path) -> Pixels:
    """What lies above the middle of the print."""
    pixels = whole(path)
    return pixels[: max(int(_middle(pixels)[0]), 64)]


def wet(path: Path) -> Pixels:
    """Ridges swell until they merge, most of all in patches."""
    grey, random = whole(path).astype(np.float32), _random(path)
    swollen = cv2.GaussianBlur(cv2.erode(grey, _disc(7)), (0, 0), 1.5)
    grey += _patches(random, grey) * (swollen - grey)
    return _noisy(random, cv2.erode(grey, _disc(3)))


def dry(path: Path) -> Pixels:
    """Ridges thin, break into specks, and fade."""
    grey, random = whole(path).astype(np.float32), _random(path)
    ground = cv2.GaussianBlur(cv2.dilate(grey, _disc(13)), (0, 0), 3)
    specks = cv2.GaussianBlur(random.standard_normal(grey.shape, np.float32), (0, 0), 1.5)
    touching = specks / specks.std() > 1.6 * _patches(random, grey) - 0.6
    ink = cv2.GaussianBlur((ground - cv2.dilate(grey, _disc(2))) * touching, (0, 0), 0.8)
    return _noisy(random, ground - 0.6 * ink)


def _middle(pixels: Pixels) -> list[float]:
    detail = np.abs(np.diff(pixels.astype(np.float32), axis=0, prepend=pixels[:1])) ** 2
    return [
        np.average(range(side), weights=detail.sum(1 - axis))
        for axis, side in enumerate(pixels.shape)
    ]


def _random(path: Path) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(f"{path.parent.name}/{path.name}".encode()))


def _disc(side: int) -> Pixels:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))


def _patches(random: np.random.Generator, grey: Floats) -> Floats:
    coarse = random.random([side // 60 + 2 for side in grey.shape], np.float32)
    return cv2.resize(coarse, grey.shape[::-1]) ** 0.5


def _noisy(random: np.random.Generator, grey: Floats) -> Pixels:
    return (grey + random.normal(0, 4, grey.shape)).clip(0, 255).astype(np.uint8)


small = partial(window, 192, 192)
