"""The public prints, and hard cases made from them by other means than the training prints'."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks import common
from hushgate.capture import read_frames
from hushgate.support.arrays import Floats, Pixels

View = Callable[[Path], Pixels]

OPTICAL = ("FVC2000_DB1_B", "FVC2002_DB1_B", "FVC2002_DB2_B", "FVC2004_DB1_B")
GROUPS = {"CrossMatch": ("CrossMatch",), "Optical FVC": OPTICAL, "Capacitive": ("FVC2000_DB2_B",)}
FLAT = tuple(name for names in GROUPS.values() for name in names)
THERMAL = "FVC2004_DB3_B"
# Impressions 1 to 4 enrol, and 5 to 8 probe.
ENROLLED = 4


@dataclass(frozen=True)
class Finger:
    sensor: str
    name: str
    images: tuple[Path, ...]
    # The model and the scheme were chosen on the other fingers.
    is_held_out: bool

    @property
    def person(self) -> str:
        """FVC2000 DB1 and DB2 show the same fingers."""
        return f"{self.sensor.replace('2000_DB2', '2000_DB1')} {self.name}"


def fingers_of(sensor: str) -> dict[str, list[Path]]:
    """Each finger's eight impressions."""
    fingers: dict[str, list[Path]] = {}
    for path in sorted(common.shared(f"data/fingers/{sensor}").glob("*_[1-8].*")):
        fingers.setdefault(path.stem[:-2], []).append(path)
    return fingers


def all_fingers() -> list[Finger]:
    found = [(sensor, *one) for sensor in (*FLAT, THERMAL) for one in fingers_of(sensor).items()]
    return [
        Finger(sensor, name, tuple(images), number % 2 == 1)
        for number, (sensor, name, images) in enumerate(found)
    ]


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
    return _noisy(random, np.asarray(cv2.erode(grey, _disc(3)), np.float32))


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
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)), np.uint8)


def _patches(random: np.random.Generator, grey: Floats) -> Floats:
    coarse = random.random([side // 60 + 2 for side in grey.shape], np.float32)
    return cv2.resize(coarse, grey.shape[::-1]) ** 0.5


def _noisy(random: np.random.Generator, grey: Floats) -> Pixels:
    return (grey + random.normal(0, 4, grey.shape)).clip(0, 255).astype(np.uint8)


@dataclass(frozen=True)
class Case:
    title: str
    enrolled: View = whole
    shown: View = whole
    impressions: int = ENROLLED


small = partial(window, 192, 192)
CASES = (
    Case("Whole prints"),
    Case("One impression enrolled", impressions=1),
    Case("192 x 192 window", small, small),
    Case("Fingertips", shown=tip),
    Case("Wet", shown=wet),
    Case("Dry", shown=dry),
)


@dataclass(frozen=True)
class Outcome:
    """Of one probe."""

    finger: Finger
    is_recognised: bool
    false_matches: int
    comparisons: int


HEADER = (*GROUPS, "All of those", "Held out", "Thermal", "False matches")


def cells(outcomes: list[Outcome]) -> list[str]:
    flat = [one for one in outcomes if one.finger.sensor in FLAT]
    parts = [
        *([one for one in flat if one.finger.sensor in names] for names in GROUPS.values()),
        flat,
        [one for one in flat if one.finger.is_held_out],
        [one for one in outcomes if one.finger.sensor == THERMAL],
    ]
    false, compared = np.sum([(one.false_matches, one.comparisons) for one in outcomes], axis=0)
    shares = [f"{np.mean([one.is_recognised for one in part]):.1%}" for part in parts]
    return [*shares, f"{false} in {compared:,}"]
