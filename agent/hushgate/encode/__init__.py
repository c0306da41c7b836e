"""Turns frames into codes. An encoder's output is the last place where biometric data exists."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from hushgate.encode.base import Encoder, Sample
from hushgate.encode.face.download import download_face_models
from hushgate.encode.face.encoder import FaceEncoder

__all__ = ["MODALITIES", "Encoder", "Modality", "Sample"]


@dataclass(frozen=True)
class Modality:
    load: Callable[[Path], Encoder]
    # Finds the default models, telling the user of any download.
    default_models: Callable[[Callable[[str], None]], Path]


MODALITIES = {"face": Modality(FaceEncoder, download_face_models)}
