"""Finds a face in a picture that is on its side, upside down or squeezed."""

from dataclasses import dataclass

import cv2
import numpy as np

from hushgate.encode.face.detect import Detector, Face
from hushgate.errors import UnusableSampleError
from hushgate.support.arrays import Floats, Pixels

# YuNet also finds turned and squeezed faces, with wrong landmarks, but is less sure of them.
SURE_SCORE = 0.91
SURE_ROLL = 30
# A corrected picture must score this, and beat the picture as it is by the margin.
VIEW_SCORE = 0.87
MARGIN = 0.025
# The width of a face's box over its height. Beyond these, the picture may be squeezed.
NARROW, WIDE = 0.62, 0.92
# A corrected picture is searched for faces down to this share of its longer side, to bound time.
SMALLEST_FACE = 1 / 40
ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


@dataclass(frozen=True)
class Correction:
    """A turn or a stretch that may put a picture right."""

    quarter_turns: int = 0  # Anticlockwise.
    widening: float = 1

    def of(self, rgb: Pixels) -> Pixels:
        if self.quarter_turns:
            return np.asarray(cv2.rotate(rgb, ROTATIONS[self.quarter_turns]), np.uint8)
        across, down = max(self.widening, 1), max(1 / self.widening, 1)
        return np.asarray(cv2.resize(rgb, None, fx=across, fy=down), np.uint8)

    def place(self, point: Floats, rgb: Pixels) -> Floats:
        """Return where a point of the picture lies once corrected, as shares of the sides."""
        across, down = point / rgb.shape[1::-1]
        for _ in range(self.quarter_turns):
            across, down = down, 1 - across
        return np.array([across, down], np.float32)

    def fault(self) -> UnusableSampleError:
        if not self.quarter_turns:
            shape = "narrow" if self.widening > 1 else "wide"
            return UnusableSampleError(
                "squeezed",
                f"The picture is squeezed, so the face is too {shape}.",
                "Set the camera's aspect, or use a picture in its true proportions.",
            )
        reason = "upside_down" if self.quarter_turns == 2 else "on_its_side"
        return UnusableSampleError(
            reason,
            f"The face is {reason.replace('_', ' ')}.",
            "Set the camera's rotation, or turn the picture.",
        )


TURNS = (Correction(2), Correction(1), Correction(3))
WIDER, TALLER = Correction(widening=2), Correction(widening=1 / 2)


def better_correction(detector: Detector, rgb: Pixels, face: Face | None) -> Correction | None:
    """Return what shows this face clearly better. With no face, return what shows one."""
    if face and _is_sure(face):
        return None
    needed = max(VIEW_SCORE, face.score + MARGIN) if face else VIEW_SCORE
    best = None
    for correction in _worth_trying(face):
        seen = _look(detector, rgb, correction, face)
        if seen and seen.score >= needed and NARROW < seen.proportion < WIDE:
            best, needed = correction, seen.score
            if _is_sure(seen):
                break
    return best


def _is_sure(face: Face) -> bool:
    is_level = abs(face.roll) <= SURE_ROLL
    return face.score >= SURE_SCORE and is_level and NARROW < face.proportion < WIDE


def _worth_trying(face: Face | None) -> tuple[Correction, ...]:
    if face is None:
        return *TURNS, WIDER, TALLER
    if face.proportion <= NARROW:
        return WIDER, *TURNS
    return (*TURNS, TALLER) if face.proportion >= WIDE else TURNS


def _look(
    detector: Detector, rgb: Pixels, correction: Correction, face: Face | None
) -> Face | None:
    picture = correction.of(rgb)
    if face is None:
        faces = detector.find(picture, min_size=SMALLEST_FACE * max(picture.shape[:2]))
    else:
        place = correction.place(face.centre, rgb) * picture.shape[1::-1]
        faces = detector.find(
            picture,
            min_size=face.size / 2,
            wanted=lambda seen: bool(abs(seen.centre - place).max() < seen.size / 2),
        )
    return faces[0] if faces else None
