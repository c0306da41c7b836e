"""A simulated fingerprint reader, keypad and lock. The gate that they serve is the real one."""

import queue
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import cv2
import numpy as np

from hushgate.capture import Frame, read_frames
from hushgate.capture.frames import Sensor
from hushgate.capture.keypad import Keypad, KeypadEntry
from hushgate.credentials.badge_pictures import read_badge
from hushgate.demo.prints import FINGERS, STRANGER
from hushgate.errors import RefusedError, UsageError
from hushgate.events import Event
from hushgate.gate.display import Display
from hushgate.gate.service import run_gate
from hushgate.site import Site
from hushgate.support.arrays import Pixels

T = TypeVar("T")
MAX_WAITING = 4
# In grey levels. With none, the gate would refuse a second touch as a replay.
SENSOR_NOISE = 2
# In pixels, which is wider than a ridge.
SMUDGE_WIDTH = 12
POOR_TOUCHES: dict[str, Callable[[Pixels], Pixels]] = {
    "A smudge": lambda grey: np.asarray(cv2.GaussianBlur(grey, (0, 0), SMUDGE_WIDTH), np.uint8),
    "Too light a touch": lambda grey: np.full_like(grey, 255),
}
TOUCHES = (*FINGERS, *POOR_TOUCHES)


@dataclass
class Lock:
    """Stands in for the relay's GPIO line."""

    value: bool = False

    def close(self) -> None:
        self.value = False


class _Reader:
    label, sensor = "simulated reader", Sensor.FINGER_READER

    def __init__(self) -> None:
        self.touches: queue.Queue[Frame] = queue.Queue(MAX_WAITING)

    def next_frame(self, timeout: float) -> Frame | None:
        return _take(self.touches, timeout)

    def close(self) -> None:
        """It holds no device."""


class _Keypad(Keypad):
    def __init__(self) -> None:
        super().__init__("simulated keypad")
        self.lines: queue.Queue[KeypadEntry] = queue.Queue(MAX_WAITING)

    def next_entry(self, timeout: float) -> KeypadEntry | None:
        return _take(self.lines, timeout)


class SimulatedDoor:
    def __init__(self, site: Site, badges: Mapping[str, str]) -> None:
        self.badges = badges
        self._site, self._reader, self._keypad = site, _Reader(), _Keypad()
        self.lock, self.display = Lock(), Display(show_names=True)

    def run(self, stop: threading.Event, on_start: Callable[[], None]) -> None:
        def listen(event: Event, _words: str) -> None:
            if (event.kind, event.reason) == ("gate", "started"):
                on_start()

        device, sources = self._site.device, (self._reader, self._keypad)
        run_gate(device, sources, listen, stop, display=self.display, relay_line=self.lock)

    def touch(self, name: str) -> None:
        """Put one of the sample fingers on the reader."""
        if name not in TOUCHES:
            raise UsageError("bad_finger", "There is no such sample finger.")
        (frame,) = read_frames(FINGERS.get(name, STRANGER).door)
        noise = np.random.default_rng().normal(0, SENSOR_NOISE, frame.pixels.shape[:2])
        grey = np.atleast_3d(frame.pixels)[..., 0]
        pixels = (grey + noise).clip(0, 255).astype(np.uint8)
        _offer(self._reader.touches, Frame(POOR_TOUCHES.get(name, np.asarray)(pixels)))

    def type(self, text: str) -> None:
        """Enter a card's number, or `NUMBER*DIGITS`. On a keypad, # is the Enter key."""
        if not (text := text.strip().removesuffix("#")):
            raise UsageError("bad_entry", "Nothing was typed.")
        entry = KeypadEntry(text.upper(), self._site.device.clock.monotonic())
        _offer(self._keypad.lines, entry)

    def show(self, name: str) -> None:
        """Hold one of the sample badges to the scanner."""
        if name not in self.badges:
            raise UsageError("bad_badge", "There is no such sample badge.")
        self.type(self.badges[name])

    def scan(self, picture: bytes) -> None:
        """Read a badge as a scanner does, which types its text."""
        self.type(read_badge(picture).text())


def _take(waiting: queue.Queue[T], timeout: float) -> T | None:
    with suppress(queue.Empty):
        return waiting.get(timeout=timeout)
    return None


def _offer(waiting: queue.Queue[T], item: T) -> None:
    try:
        waiting.put_nowait(item)
    except queue.Full:
        raise RefusedError("too_many", "The door is still busy.", "Wait a moment.") from None
