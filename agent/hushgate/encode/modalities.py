"""The modalities. Other code looks up what is particular to each in `MODALITIES`."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from hushgate.capture.frames import Sensor
from hushgate.encode.base import LIVENESS, Encoder
from hushgate.encode.bundle import bundle_files
from hushgate.support.paths import BUNDLED_MODELS

BUNDLED_FINGER_MODELS = BUNDLED_MODELS / "finger-2"
FINGERS = tuple(
    map("-".join, product(("left", "right"), ("thumb", "index", "middle", "ring", "little")))
)
# For further fingers that nobody has named.
FURTHER_FINGERS = tuple(f"finger-{number}" for number in range(2, len(FINGERS) + 1))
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
IMAGE_PROMPTS = ("Present it.", "Present it again.", "Present it once more.")


@dataclass(frozen=True)
class Modality:
    sensor: Sensor
    load: Callable[[Path], Encoder]
    # Returns, by name, every file that `load` reads from a folder.
    files: Callable[[Path], dict[str, bytes]]
    # What guided enrolment asks for, one sample each.
    prompts: tuple[str, ...]
    # The models that ship with Hushgate. Those for faces are downloaded instead.
    bundled_models: Path | None = None
    # What tells one person's credentials of this kind apart.
    labels: tuple[str, ...] = ()
    # What a capture check can be trained on.
    measurements: Callable[[], tuple[str, ...]] = tuple
    # Labels for further ones that nobody has named.
    further_labels: tuple[str, ...] = ()
    # True if its models are always a signed bundle.
    needs_bundle: bool = False
    # True if `init` installs liveness models with it.
    has_liveness: bool = False


def _imported(name: str) -> Any:
    return resolve_name(f"hushgate.encode.{name}")


def _deferred(name: str) -> Callable[[Any], Any]:
    """Each modality's code is slow to import, so it loads when it is first called."""
    return lambda argument: _imported(name)(argument)


MODALITIES = {
    "face": Modality(
        Sensor.CAMERA,
        _deferred("face.encoder:FaceEncoder"),
        _deferred("face.models:face_files"),
        FACE_PROMPTS,
        measurements=lambda: (*_imported("face.quality:MEASUREMENTS"), LIVENESS),
        has_liveness=True,
    ),
    "finger": Modality(
        Sensor.FINGER_READER,
        _deferred("finger.encoder:FingerEncoder"),
        _deferred("finger.encoder:finger_files"),
        FINGER_PROMPTS,
        BUNDLED_FINGER_MODELS,
        FINGERS,
        lambda: _imported("finger.quality:MEASUREMENTS"),
        FURTHER_FINGERS,
    ),
    "image": Modality(
        Sensor.CAMERA,
        _deferred("image:ImageEncoder"),
        bundle_files,
        IMAGE_PROMPTS,
        needs_bundle=True,
    ),
}


def usual_modality(sensor: Sensor) -> str:
    """Return what a sensor is taken to show when nothing else says."""
    return next(name for name, one in MODALITIES.items() if one.sensor is sensor)
