"""Turns frames into codes. An encoder's output is the last place where biometric data exists."""

from hushgate.encode.base import Encoder, Sample
from hushgate.encode.modalities import FINGERS, FURTHER_FINGERS, MODALITIES, Modality

__all__ = ["FINGERS", "FURTHER_FINGERS", "MODALITIES", "Encoder", "Modality", "Sample"]
