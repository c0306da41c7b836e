"""Fits and rewrites the models that know covered eyes, a covered mouth and a squeezed face."""

import json
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.optimize import minimize
from scipy.special import expit

from benchmarks import common
from hushgate.encode.face.detect import CROP_SIDE, align
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.encode.face.identity import REGIONS, WEIGHTS_FILE, edge_features
from hushgate.support.arrays import Floats, Pixels

COPIES = 4
RIDGE = 1.0
WIDTHS = {"not_narrow": (0.55, 0.78), "not_wide": (1.35, 1.8)}
SHAPE = (CROP_SIDE, CROP_SIDE, 3)


def training_photos() -> list[Path]:
    """LFW strangers whom `degraded_faces` does not score, and who did not set any limit."""
    photos = sorted(common.shared("data/faces/lfw/strangers").iterdir())
    return [photo for number, photo in enumerate(photos) if number % 10][600:]


def outline(part: str, random: np.random.Generator) -> Floats:
    """Return how opaque a random cover is at each pixel."""
    cover, between = np.zeros(SHAPE[:2], np.float32), random.integers
    if part == "mouth":
        left, right, bottom = between(0, 34), between(78, 112), between(104, 130)
        top = [(left, between(62, 82)), (56, between(54, 80)), (right, between(62, 82))]
        cv2.fillPoly(cover, [np.array([*top, (right - 6, bottom), (left + 6, bottom)])], (1,))
    elif random.random() < 0.4:
        top = [(0, between(25, 46)), (112, between(25, 46))]
        cv2.fillPoly(cover, [np.array([*top, (112, between(58, 72)), (0, between(58, 72))])], (1,))
    else:
        axes, row = (int(between(13, 19)), int(between(9, 16))), int(between(50, 57))
        for column in (37, 75):
            cv2.ellipse(cover, (column + int(between(-2, 3)), row), axes, 0, 0, 360, (1,), -1)
    return np.asarray(cv2.GaussianBlur(cover, (0, 0), random.uniform(0.3, 1.5)), "f4")[..., None]


def material(crop: Pixels, photo: Pixels, random: np.random.Generator) -> Floats:
    """Return a plain, mottled or striped surface, or a piece of a photo's background."""
    kind = random.integers(5)
    if kind == 0:
        top, left = random.integers(0, 190), random.choice([0, 190])
        return np.asarray(cv2.resize(photo[top : top + 60, left : left + 60], SHAPE[:2]), "f4")
    shades = [crop[60:75, 30:82].mean(axis=(0, 1)), random.uniform(0, 255, 3), np.full(3, 20)]
    surface = np.zeros(SHAPE) + shades[random.integers(3)]
    if kind == 1:
        blots = random.normal(0, random.uniform(3, 40), (random.integers(3, 40),) * 2)
        surface += cv2.resize(blots, SHAPE[:2], interpolation=cv2.INTER_CUBIC)[..., None]
    elif kind == 2:
        slope = np.array([random.normal(0, 0.5), random.normal(0, 0.25)])
        wave = np.sin(np.tensordot(slope, np.indices(SHAPE)[:2], 1) + random.uniform(0, 7))
        surface += wave ** random.choice([1, 2, 8]) * random.normal(0, 35)
    return surface.astype(np.float32)


def bearded(crop: Pixels, random: np.random.Generator) -> Floats:
    """Add a full beard, which leaves the nose and some of the lips. LFW has too few."""
    cover, between = np.zeros(SHAPE[:2], np.float32), random.integers
    cheek, lip = between(66, 84), between(79, 84)
    edge = [(14, cheek - 10), (38, cheek), (46, lip), (66, lip), (74, cheek), (98, cheek - 10)]
    cv2.fillPoly(cover, [np.array([*edge, (90, 112), (22, 112)])], (random.uniform(0.7, 1),))
    cv2.ellipse(cover, (56, 93), (int(between(9, 16)), int(between(2, 6))), 0, 0, 360, (0,), -1)
    opacity = cv2.GaussianBlur(cover, (0, 0), 2)[..., None]
    strands = random.normal(0, random.uniform(0.1, 0.35), (between(15, 60), between(40, 90)))
    hair = random.choice([25, 60, 110, 190]) * (1 + cv2.resize(strands, SHAPE[:2]))[..., None]
    return np.asarray(crop * (1 - opacity) + hair * opacity, np.float32)


def photographed(crop: Floats | Pixels, random: np.random.Generator) -> Pixels:
    """Vary the exposure, noise and alignment, alike for bare and covered faces."""
    levels = 255 * (crop.clip(0, 255) / 255) ** random.uniform(0.7, 1.8) * random.uniform(0.3, 1)
    levels += random.normal(0, random.exponential(1.2), SHAPE)
    moved = np.roll(levels, random.integers(-1, 2, 2), (0, 1))[:, :: random.choice([1, -1])]
    return np.ascontiguousarray(moved.clip(0, 255), np.uint8)


def logistic_regression(rows: Floats, is_good: Floats) -> list[float]:
    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = rows @ weights
        value = (np.logaddexp(0, odds) - is_good * odds).sum() + RIDGE * weights @ weights
        return value, rows.T @ (expit(odds) - is_good) + 2 * RIDGE * weights

    found = minimize(loss, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B")
    return [round(float(weight), 3) for weight in found.x]


def main() -> None:
    detector = FaceEncoder(common.shared("models/face")).detector
    random = np.random.default_rng(0)
    rows: dict[str, list[Floats]] = {part: [] for part in REGIONS}
    for path in training_photos():
        photo = np.asarray(Image.open(path))
        crop = align(photo, detector.find(photo)[0].landmarks)
        for copy in range(COPIES):
            bare = edge_features(photographed(crop if copy else bearded(crop, random), random))
            for part in ("eyes", "mouth"):
                cover = outline(part, random)
                covered = crop * (1 - cover) + material(crop, photo, random) * cover
                rows[part] += [bare[part], edge_features(photographed(covered, random))[part]]
        for part, widths in WIDTHS.items():
            squeezed = np.asarray(cv2.resize(photo, None, fx=random.uniform(*widths), fy=1), "u1")
            for face in detector.find(squeezed):
                for one in (crop, align(squeezed, face.landmarks)) * 2:
                    rows[part].append(edge_features(photographed(one, random))[part])
    weights = {
        part: logistic_regression(np.array(found, float), np.resize([1, 0], len(found)))
        for part, found in rows.items()
    }
    WEIGHTS_FILE.write_text(json.dumps(weights) + "\n")


if __name__ == "__main__":
    main()
