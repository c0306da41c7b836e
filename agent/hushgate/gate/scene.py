"""Cheap checks of whether a camera's scene has moved, or has come to rest."""

import cv2
import numpy as np

from hushgate.capture import Frame
from hushgate.capture.frames import Sensor
from hushgate.capture.images import as_rgb
from hushgate.capture.live import LiveSource
from hushgate.support.arrays import Pixels
from hushgate.support.clock import Clock

THUMBNAIL = (40, 30)
CHANGED_LEVELS = 12
CHANGED_CELLS = 4
# Someone may creep in, or already be standing there.
LOOK_ANYWAY_SECONDS = 0.5
STILL_SECONDS = 0.3


def _thumbnail_of(rgb: Pixels) -> Pixels:
    step = max(1, len(rgb) // (4 * THUMBNAIL[1]))
    small = cv2.resize(rgb[::step, ::step, 1], THUMBNAIL, interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.uint8)


def _differ(one: Pixels, other: Pixels) -> bool:
    return bool((cv2.absdiff(one, other) > CHANGED_LEVELS).sum() >= CHANGED_CELLS)


class Scene:
    def __init__(self) -> None:
        self.moved_at = self._looked_at = float("-inf")
        self._thumbnail: Pixels | None = None

    def is_worth_a_look(self, rgb: Pixels, now: float) -> bool:
        """Return True if the scene has changed since the last look, or that was a while ago."""
        thumbnail = _thumbnail_of(rgb)
        if self._thumbnail is None or _differ(thumbnail, self._thumbnail):
            self.moved_at = now
        elif now - self._looked_at < LOOK_ANYWAY_SECONDS:
            return False
        self._thumbnail, self._looked_at = thumbnail, now
        return True


class Stills:
    """Turns a camera's stream into one frame for each thing that is held up to it.

    The first view that keeps still is taken for the empty scene.
    """

    def __init__(self, camera: LiveSource, clock: Clock) -> None:
        self._camera, self._clock, self.label = camera, clock, camera.label
        self.sensor = Sensor.CAMERA
        self._empty: Pixels | None = None
        self._answered: Pixels | None = None
        self._view: Pixels | None = None
        self._since = 0.0

    def next_frame(self, timeout: float) -> Frame | None:
        if (frame := self._camera.next_frame(timeout)) is None:
            return None
        view, now = _thumbnail_of(as_rgb(frame.pixels)), self._clock.monotonic()
        if self._view is None or _differ(view, self._view):
            self._view, self._since = view, now
        if now - self._since < STILL_SECONDS:
            return None
        if self._empty is None or self._answered is None:
            self._empty = self._answered = view
        if not _differ(view, self._answered):
            return None
        self._answered = view
        return frame if _differ(view, self._empty) else None

    def close(self) -> None:
        self._camera.close()
