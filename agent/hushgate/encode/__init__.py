"""Turns frames into codes. An encoder's output is the last place where biometric data exists."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from hushgate.encode.base import Encoder, Sample
from hushgate.encode.face.download import download_face_models
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.encode.finger.encoder import FingerEncoder

__all__ = ["BUNDLED_MODELS", "FINGERS", "MODALITIES", "Encoder", "Modality", "Sample"]

# Sites depend on these: add a folder, never change one.
BUNDLED_MODELS = Path(__file__).resolve().parents[1] / "models"
FINGERS = tuple(
    map("-".join, product(("left", "right"), ("thumb", "index", "middle", "ring", "little")))
)
FACE_PROMPTS = (
    "Look at the camera.",
    "Turn your head a little to the left.",
    "Turn it a little to the right.",
    "Lower your chin a little.",
    "Look at the camera, and smile.",
)
FINGER_PROMPTS = (
    "Press the middle of the finger on the sensor.",
    "Lift it, and press it a little further up.",
    "Lift it, and press it a little to the left.",
    "Lift it, and press it a little to the right.",
    "Lift it, and press the middle again.",
)


@dataclass(frozen=True)
class Modality:
    load: Callable[[Path], Encoder]
    # Finds the default models, telling the user of any download.
    default_models: Callable[[Callable[[str], None]], Path]
    # What guided enrolment asks for, one sample each.
    prompts: tuple[str, ...]
    # What tells one person's credentials of this kind apart.
    labels: tuple[str, ...] = ()


MODALITIES = {
    "face": Modality(FaceEncoder, download_face_models, FACE_PROMPTS),
    "finger": Modality(
        FingerEncoder, lambda announce: BUNDLED_MODELS / "finger-1", FINGER_PROMPTS, FINGERS
    ),
}
