"""Warns the installer, once each, of a camera that is grey, turned or squeezed."""

import numpy as np

from hushgate.encode.face.encoder import FaceEncoder
from hushgate.gate.controller import AccessController
from hushgate.support.arrays import Pixels

# Looking for a turned face is slow, so it is seldom done.
SECONDS_BETWEEN_SEARCHES = 5
MOUNTING_FAULTS = ("on_its_side", "upside_down", "squeezed")
# A frame whose channels differ by less than this on average has no colour.
MIN_CHROMA = 1.0
GREY = "This camera has no colour, which the liveness models need. It may refuse real people."


class CameraCheck:
    def __init__(self, controller: AccessController, encoder: FaceEncoder, label: str) -> None:
        self._controller, self._encoder, self._label = controller, encoder, label
        self._warned: set[str] = set()
        self._next_search = float("-inf")

    def note_recognition(self) -> None:
        """Stop searching: a camera that has recognised someone is fitted properly."""
        self._next_search = float("inf")

    def check_colour(self, rgb: Pixels) -> None:
        if "grey_camera" not in self._warned and np.ptp(rgb[::8, ::8], axis=2).mean() < MIN_CHROMA:
            self._warn("grey_camera", GREY)

    def search_for_turned_face(self, rgb: Pixels, now: float) -> None:
        if now >= self._next_search:
            self._next_search = now + SECONDS_BETWEEN_SEARCHES
            if fault := self._encoder.diagnose(rgb, None):
                self.note_fault(fault.reason, str(fault))

    def note_fault(self, reason: str, words: str) -> None:
        if reason in MOUNTING_FAULTS:
            self._warn(f"camera_{reason}", words)

    def _warn(self, reason: str, words: str) -> None:
        if reason not in self._warned:
            self._warned.add(reason)
            self._controller.record("gate", reason, words=f"{self._label}: {words}")
