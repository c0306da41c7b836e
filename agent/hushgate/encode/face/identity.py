"""Refuses a face that carries no identity, and names the fault.

An embedder puts covered, turned and ruined faces close to one another, so whoever is enrolled
with such a face is matched by strangers who are seen the same way.
"""

from math import hypot
from typing import NamedTuple

from hushgate.encode.base import Measurements
from hushgate.encode.face.detect import Face, align
from hushgate.encode.face.signs import Embed, embedder_signs, picture_signs
from hushgate.errors import UnusableSampleError
from hushgate.support.arrays import Floats, Pixels


class Limit(NamedTuple):
    """A sign starts to count against a face at `usual`, and refuses it alone at `worst`."""

    sign: str
    usual: float
    worst: float
    reason: str

    def excess(self, signs: Measurements) -> float:
        return max(0, (signs.get(self.sign, self.usual) - self.usual) / (self.worst - self.usual))


# A cause comes before its effects: noise, for one, also hides the eyes.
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
    Limit("confidence", 0.92, 0.892, "unclear"),
)
ADVICE = {
    "negative": ("The picture is a negative.", "Turn off the effect that inverts it."),
    "washed_out": ("The face is washed out.", "Move out of glare, or lower the exposure."),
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
    signs = picture_signs(rgb, face, crop)
    reason = _reason(signs) or _reason(signs | embedder_signs(crop, embed, embedding))
    return UnusableSampleError(reason, *ADVICE[reason]) if reason else None


def _reason(signs: Measurements) -> str | None:
    """Add up the excesses, since damage of a kind that has no sign shows a little in several."""
    if hypot(*(limit.excess(signs) for limit in LIMITS)) < 1:
        return None
    return max(LIMITS, key=lambda limit: min(limit.excess(signs), 1)).reason
