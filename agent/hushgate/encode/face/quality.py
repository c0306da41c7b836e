"""Refuses faces too small, dark or blurred to encode, and says what to change."""

import cv2
import numpy as np

from hushgate.encode.base import Measurements
from hushgate.encode.face.detect import Face
from hushgate.errors import UnusableSampleError
from hushgate.support.arrays import Floats, Pixels

MIN_FACE_PIXELS = 32
MIN_BRIGHTNESS = 22
MAX_BRIGHTNESS = 245
MIN_CONTRAST = 4
# Fine detail over coarse detail, so that skin tone and exposure cancel out.
MIN_SHARPNESS = 0.225
BLUR_SCALES = (1, 2, 6)
EYES_TO_MOUTH = np.s_[36:100, 28:84]
TINY = 1e-3
MEASUREMENTS = (
    *("sharpness", "grain", "brightness", "contrast", "glare"),
    *("size", "confidence", "yaw", "pitch", "roll"),
)


def no_face(rgb: Pixels) -> UnusableSampleError:
    if rgb.mean() < MIN_BRIGHTNESS:
        return UnusableSampleError(
            "too_dark", "The picture is too dark to find a face.", "Add light from the front."
        )
    return UnusableSampleError(
        "no_face", "No face was found.", "Come closer, look at the camera and hold still."
    )


def check_face(crop: Pixels, face_pixels: float) -> None:
    """Check an aligned crop, and the size that the face had in the frame."""
    if face_pixels < MIN_FACE_PIXELS:
        raise UnusableSampleError(
            "too_small",
            f"The face is under {MIN_FACE_PIXELS} pixels across.",
            "Come closer, or use a larger picture.",
        )
    grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32)
    face = grey[EYES_TO_MOUTH]
    if face.mean() < MIN_BRIGHTNESS:
        raise UnusableSampleError("too_dark", "The face is too dark.", "Add light from the front.")
    if face.mean() > MAX_BRIGHTNESS or face.std() < MIN_CONTRAST:
        raise UnusableSampleError(
            "washed_out", "The face is washed out.", "Move out of glare, or lower the exposure."
        )
    fine, middle, coarse = blurred(grey)
    if (fine - middle).std() < MIN_SHARPNESS * (middle - coarse).std():
        raise UnusableSampleError(
            "blurred", "The face is blurred.", "Hold still, and check the focus and the lens."
        )


def measure(crop: Pixels, found: Face) -> Measurements:
    grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32)
    face, (fine, middle, coarse) = grey[EYES_TO_MOUTH], blurred(grey)
    detail = (middle - coarse).std() + TINY
    # The nose, with the eyes' midpoint as 0 and their distance as 1.
    left, right, nose = found.landmarks[:3] @ np.array([1, 1j])
    nose = (nose - (left + right) / 2) / ((right - left) or 1)
    values = (
        (fine - middle).std() / detail,
        np.log2((face - fine).std() / detail + TINY),
        face.mean(),
        face.std(),
        (face > MAX_BRIGHTNESS).mean(),
        np.log2(found.size),
        found.score,
        # Coarse, so that they show a pose and not the shape of a face.
        round(abs(nose.real), 1),
        round(nose.imag, 1),
        round(abs(found.roll)),
    )
    return dict(zip(MEASUREMENTS, map(float, values), strict=True))


def blurred(grey: Floats) -> list[Floats]:
    return [
        np.asarray(cv2.GaussianBlur(grey, (0, 0), scale), np.float32)[EYES_TO_MOUTH]
        for scale in BLUR_SCALES
    ]
