"""Refuses a face that carries no identity, and names the fault.

An embedder puts covered, turned and ruined faces close to one another, so whoever is enrolled
with such a face is matched by strangers who are seen the same way.
"""

import json
from collections.abc import Callable
from functools import cache
from math import hypot, inf
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hushgate.encode.base import Measurements
from hushgate.encode.face import quality
from hushgate.encode.face.detect import CROP_SIDE, Face, align
from hushgate.encode.face.quality import EYES_TO_MOUTH, TINY
from hushgate.errors import UnusableSampleError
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


class Limit(NamedTuple):
    """A sign starts to count against a face at `usual`, and refuses it alone at `worst`."""

    sign: str
    usual: float
    worst: float
    reason: str
    most: float = inf  # Under 1, it needs other signs to refuse a face.

    def excess(self, signs: Measurements) -> float:
        share = (signs.get(self.sign, self.usual) - self.usual) / (self.worst - self.usual)
        return min(max(0, share), self.most)

    def proves(self, reason: str) -> bool:
        return self.reason == reason and self.sign not in VAGUE


LIMITS = (
    Limit("inversion", -5, 0, "negative"),
    Limit("glare", 0.15, 0.5, "washed_out"),
    Limit("grain", 0.25, 0.4, "noisy"),
    Limit("blocks", 0.25, 0.6, "coarse"),
    Limit("sharpness", 0.33, 0.275, "blurred"),
    Limit("least_sharpness", 0.095, 0.079, "blurred"),
    Limit("across_over_down", 0.42, 0.3, "blurred"),
    Limit("across_over_down", 1.15, 1.55, "blurred"),
    Limit("mouth", 2, -2.5, "covered_mouth"),
    Limit("eyes", 3, -1, "covered_eyes"),
    Limit("mouth_unused", 0.91, 0.97, "covered_mouth"),
    Limit("eyes_unused", 0.7, 0.85, "covered_eyes"),
    Limit("flatness", 0.05, 0.18, "coarse"),
    Limit("yaw", 0.18, 0.4, "turned_away"),
    Limit("nose_drop", 0.64, 0.75, "turned_away"),
    Limit("nose_drop", 0.52, 0.42, "turned_away"),
    Limit("not_narrow", 1.5, -1.5, "squeezed"),
    Limit("not_wide", -1, -6, "squeezed"),
    Limit("eye_spread", 0.88, 0.7, "turned_away"),
    # The detector is less sure of old and dark faces, so its mild doubt needs other signs.
    Limit("confidence", 0.92, 0.892, "unclear", most=0.8),
    Limit("confidence", 0.892, 0.85, "unclear"),
)
PARTS = {"mouth", "eyes", "mouth_unused", "eyes_unused"}
SHAPE = {"yaw", "nose_drop", "eye_spread", "not_narrow", "not_wide"}
COVER = {"flatness", "blocks", "across_over_down", *SHAPE}
# The signs of other faults that each fault brings about. Glare, for one, leaves flat areas.
SIDE_EFFECTS = {
    "negative": PARTS | SHAPE,
    "washed_out": {"flatness", *PARTS, *SHAPE},
    "noisy": PARTS | SHAPE,
    "coarse": {"flatness", *SHAPE},
    "blurred": set(),
    "covered_mouth": COVER,
    "covered_eyes": COVER,
    "turned_away": {"eye_spread", "not_narrow", "not_wide", "across_over_down"},
    "squeezed": {"across_over_down", "sharpness", "least_sharpness", "eye_spread"},
}
# Many faults bring these about, so they prove none.
VAGUE = {"flatness", "eye_spread", "confidence"}
# A fault is blamed for its side effects only if its own signs reach this excess.
EVIDENT = 0.4
# A sign that is far worse than this has a cause of its own.
MAX_SIDE_EFFECT = 1.5
# If no fault accounts for this much, the worst sign names the fault.
EXPLAINS_ENOUGH = 0.7
ADVICE = {
    "negative": ("The picture is a negative.", "Turn off the effect that inverts it."),
    "washed_out": (
        "The face, or a part of it, is washed out.",
        "Move out of glare or window light, or lower the exposure.",
    ),
    "noisy": ("The face is drowned in noise.", "Add light from the front, or lower the gain."),
    "coarse": (
        "The picture is too coarse: it is pixelated, or has lost its shades.",
        "Use the original, or raise the camera's resolution and quality.",
    ),
    "blurred": (
        "The face is blurred, or has too few pixels.",
        "Come closer, hold still, and check the focus and the lens.",
    ),
    "covered_mouth": ("The nose or mouth is covered.", "Take away the mask, scarf or hand."),
    "covered_eyes": (
        "The eyes are covered.",
        "Take off dark glasses, and keep hair, hats and shadows off the eyes.",
    ),
    "turned_away": ("The face is turned away.", "Look straight at the camera."),
    "squeezed": (
        "The face looks squeezed or stretched.",
        "Look straight at the camera, and check the camera's aspect.",
    ),
    "unclear": (
        "The face is too unclear to tell from others.",
        "Show the whole face, upright and in even light, with no filter or effect.",
    ),
}


def identity_fault(
    rgb: Pixels, face: Face, embed: Embed, embedding: Floats
) -> UnusableSampleError | None:
    """Return the reason not to enrol this face, if there is one."""
    crop = align(rgb, face.landmarks)
    signs = _picture_signs(rgb, face, crop)
    reason = _reason(signs) or _reason(signs | _embedder_signs(crop, embed, embedding))
    return UnusableSampleError(reason, *ADVICE[reason]) if reason else None


def _reason(signs: Measurements) -> str | None:
    """Add up the excesses, since damage of a kind that has no sign shows a little in several."""
    if hypot(*(limit.excess(signs) for limit in LIMITS)) < 1:
        return None
    cause = max(SIDE_EFFECTS, key=lambda reason: _explained(reason, signs))
    worst = max(LIMITS, key=lambda limit: limit.excess(signs))
    return cause if _explained(cause, signs) >= EXPLAINS_ENOUGH else worst.reason


def _explained(reason: str, signs: Measurements) -> float:
    """Return how much of what is wrong this fault would account for."""
    own = hypot(*(one.excess(signs) for one in LIMITS if one.proves(reason)))
    effects = (one.excess(signs) for one in LIMITS if one.sign in SIDE_EFFECTS[reason])
    return hypot(own, *(min(one, MAX_SIDE_EFFECT) for one in effects)) if own >= EVIDENT else 0


def _picture_signs(rgb: Pixels, face: Face, crop: Pixels) -> Measurements:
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


def _embedder_signs(crop: Pixels, embed: Embed, embedding: Floats) -> Measurements:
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
