"""Measures the signs that a picture shows a face too poorly to tell it from others."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from hushgate.encode.base import Measurements
from hushgate.encode.face import quality
from hushgate.encode.face.detect import CROP_SIDE, Face
from hushgate.encode.face.quality import EYES_TO_MOUTH, TINY
from hushgate.support.arrays import Floats, Pixels

Embed = Callable[[Pixels], Floats]

COVERS = {"eyes_unused": np.s_[38:64, 18:94], "mouth_unused": np.s_[66:112, 22:90]}
# A pixel is flat if its neighbours differ by less than this share of a strong edge.
FLAT = 0.03
# Half the side of the square that is searched for blocks, over the face's size.
BLOCKS_REACH = 0.42
ACROSS, DOWN = (0, 1), (1, 0)
# Steps across, down and along both diagonals, each with a weight that evens out its length.
STEPS = ((ACROSS, 1), (DOWN, 1), ((1, 1), 0.75), ((1, -1), 0.75))
LONG_STEP = 4

WEIGHTS_FILE = Path(__file__).with_name("parts.json")
WHOLE = np.s_[32:104, 16:96]
REGIONS = {
    "eyes": np.s_[36:68, 24:88],
    "mouth": np.s_[64:104, 32:80],
    "not_narrow": WHOLE,
    "not_wide": WHOLE,
}
CELL = 8
DIRECTIONS = 12
# Edges are compared with those this near, so that skin tone and lighting cancel out.
NEIGHBOURHOOD = 8
# In grey levels. Keeps the faint noise on a plain surface from counting as edges.
NOISE_FLOOR = 0.3


def picture_signs(rgb: Pixels, face: Face, crop: Pixels) -> Measurements:
    """Measure what needs no embedder. Textures are ratios, so skin tone and exposure cancel."""
    grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, middle, coarse = quality.blurred(grey)
    detail = (middle - coarse).std() + TINY
    parts, inverted = log_odds(crop), log_odds(255 - crop)
    signs = {
        "glare": (grey[EYES_TO_MOUTH] > quality.MAX_BRIGHTNESS).mean(),
        "grain": np.median(abs(grey[EYES_TO_MOUTH] - fine)) / detail,
        "sharpness": (fine - middle).std() / detail,
        "blocks": _blocks(rgb, face),
        "flatness": _flatness(grey),
        "inversion": min(inverted[part] - parts[part] for part in ("eyes", "mouth")),
        "confidence": face.score,
    }
    return (
        {name: float(value) for name, value in signs.items()} | parts | _pose(face) | _streaks(grey)
    )


def embedder_signs(crop: Pixels, embed: Embed, embedding: Floats) -> Measurements:
    """Paint over each part. The embedding hardly moves if the part told the embedder nothing."""
    signs = {}
    for name, region in COVERS.items():
        painted = crop.copy()
        painted[region] = np.median(crop[region], axis=(0, 1))
        signs[name] = float(embed(painted) @ embedding)
    return signs


def _pose(face: Face) -> Measurements:
    left, right, nose, *mouth = map(complex, face.landmarks @ np.array([1, 1j]))
    between, across = (left + right) / 2, (right - left) or 1
    nose = (nose - between) / across
    spread = abs(across) / (abs(sum(mouth) / 2 - between) + TINY)
    return {"yaw": abs(nose.real), "nose_drop": nose.imag, "eye_spread": spread}


def _streaks(grey: Floats) -> Measurements:
    """Compare the detail in several directions, since motion blurs only one."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 1)

    def curvature(step: tuple[int, int], length: int) -> float:
        ahead, behind = (np.roll(smooth, np.multiply(step, by), (0, 1)) for by in (length, -length))
        return float(abs(ahead + behind - 2 * smooth)[EYES_TO_MOUTH].mean()) + TINY

    sharpness = (weight * curvature(step, 1) / curvature(step, LONG_STEP) for step, weight in STEPS)
    return {
        "least_sharpness": min(sharpness),
        "across_over_down": curvature(ACROSS, 1) / curvature(DOWN, 1),
    }


def _blocks(rgb: Pixels, face: Face) -> float:
    """Return how far edges gather on a few rows and columns, as pixelation and JPEG make them."""
    corners = face.centre + np.array([[-1], [1]]) * BLOCKS_REACH * face.size
    (left, top), (right, bottom) = corners.clip(0).astype(int)
    square = rgb[top:bottom, left:right]
    if min(square.shape[:2]) < LONG_STEP:
        return 0
    # Blocks too small to survive the crop do no harm.
    size = [min(side, CROP_SIDE) for side in square.shape[1::-1]]
    small = cv2.resize(square, size, interpolation=cv2.INTER_AREA)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY).astype(np.float32)
    profiles = (np.sqrt(abs(np.diff(lines))).mean(axis=0) for lines in (grey, grey.T))
    return float(np.mean([abs(np.diff(one, 2)).mean() / (one.mean() + TINY) for one in profiles]))


def _flatness(grey: Floats) -> float:
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))[EYES_TO_MOUTH]
    return float((edges <= FLAT * np.percentile(edges, 90)).mean())


def log_odds(crop: Pixels) -> dict[str, float]:
    """Return the log odds that the crop has eyes, a mouth and a face's proportions.

    Each has a linear model of edges, which `benchmarks.face_parts` fits. No embedder is involved.
    """
    return {part: float(row @ _weights()[part]) for part, row in edge_features(crop).items()}


def edge_features(crop: Pixels) -> dict[str, Floats]:
    """Return each region's histograms of edge directions, and a constant."""
    grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32)
    down, across = np.gradient(cv2.GaussianBlur(grey, (0, 0), 1))
    strength = np.hypot(down, across)
    strength /= cv2.GaussianBlur(strength, (0, 0), NEIGHBOURHOOD) + NOISE_FLOOR
    direction = np.arctan2(down, across) * DIRECTIONS / (2 * np.pi)
    # Each edge is shared between the two nearest directions.
    lower = np.floor(direction).astype(int)
    rows, columns = np.indices(grey.shape)
    votes = np.zeros((*grey.shape, DIRECTIONS), np.float32)
    for nearest in (lower, lower + 1):
        votes[rows, columns, nearest % DIRECTIONS] = strength * (1 - abs(direction - nearest))
    features = {}
    for part, region in REGIONS.items():
        inside = votes[region]
        cells = inside.reshape(len(inside) // CELL, CELL, -1, CELL, DIRECTIONS).mean(axis=(1, 3))
        features[part] = np.append(np.sqrt(cells), 1).astype(np.float32)
    return features


@cache
def _weights() -> dict[str, Floats]:
    stored = json.loads(WEIGHTS_FILE.read_bytes())
    return {part: np.array(row, np.float32) for part, row in stored.items()}
