"""The kinds of device that give frames. One sensor can serve several modalities."""

from enum import StrEnum


class Sensor(StrEnum):
    CAMERA = "camera"
    FINGER_READER = "finger reader"
