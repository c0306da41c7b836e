"""What a screen at the door may show. The gate only assigns to it, and so never waits for one."""

import math
from dataclasses import dataclass
from itertools import count
from typing import Literal

from hushgate.capture import Frame
from hushgate.capture.live import LiveSource
from hushgate.capture.live.feed import Feed
from hushgate.capture.sensors import Sensor, sensor_of
from hushgate.door_control.state import DoorMode
from hushgate.gate.prompts import NEXT_STEPS, WORDS
from hushgate.support.arrays import Pixels
from hushgate.support.clock import SYSTEM_CLOCK, Clock

# Every refusal is one kind, with no reason: a stranger must not learn how near they came.
Kind = Literal["granted", "unlocked", "denied", "next_step", "advice"]
Mode = DoorMode | Literal["out_of_service", "away"]

# In seconds.
MESSAGE_LIFE = 3.0
NEXT_STEP_LIFE = 8.0
PICTURE_LIFE = 1.0
# A gate that has been silent this long has hung.
SILENCE = 3.0


@dataclass(frozen=True)
class Message:
    number: int  # It tells a second refusal from the first.
    kind: Kind
    words: str = ""


@dataclass(frozen=True)
class View:
    mode: Mode
    # Of "face", "finger", "image", "badge" and "keypad", those that this door takes.
    inputs: tuple[str, ...] = ()
    message: Message | None = None


class Display:
    """Any thread may call any method."""

    def __init__(self, *, show_names: bool = False, clock: Clock = SYSTEM_CLOCK) -> None:
        self._show_names, self._clock, self._numbers = show_names, clock, count(1)
        # Each with the time at which it is out of date.
        self._view = View("away"), -math.inf
        self._message: tuple[Message | None, float] = None, -math.inf
        self._picture: tuple[Pixels | None, float] = None, -math.inf
        self._has_camera = False

    def granted(self, name: str) -> None:
        self._show("granted", name if self._show_names else "")

    def unlocked(self) -> None:
        self._show("unlocked")

    def denied(self) -> None:
        self._show("denied")

    def prompt(self, prompt: str) -> None:
        self._show("next_step" if prompt in NEXT_STEPS else "advice", WORDS[prompt])

    def running(self, mode: Mode, inputs: tuple[str, ...]) -> None:
        """The gate says this on every tick."""
        if mode != self._view[0].mode and mode in ("lockdown", "out_of_service"):
            self._message = None, -math.inf  # A welcome is no longer true.
        self._view = View(mode, inputs), self._clock.monotonic() + SILENCE

    def stopped(self) -> None:
        self._view = View("away"), -math.inf
        self._message = self._picture = None, -math.inf

    def watch(self, source: LiveSource) -> LiveSource:
        """Preview the first camera, and never a finger. Return the source for the gate to read."""
        if self._has_camera or sensor_of(source) is not Sensor.CAMERA:
            return source
        self._has_camera = True
        if isinstance(source, Feed):  # Its frames also arrive while the gate is busy with one.
            source.on_frame = self.show_frame
            return source
        return _Watched(source, self)

    def show_frame(self, frame: Frame) -> None:
        self._picture = frame.pixels, self._clock.monotonic() + PICTURE_LIFE

    def view(self) -> View:
        now, (view, view_ends), (message, ends) = self._clock.monotonic(), self._view, self._message
        if now > view_ends:
            return View("away")
        return View(view.mode, view.inputs, message if now <= ends else None)

    def picture(self) -> Pixels | None:
        pixels, ends = self._picture
        return pixels if self._clock.monotonic() <= min(ends, self._view[1]) else None

    def _show(self, kind: Kind, words: str = "") -> None:
        life = NEXT_STEP_LIFE if kind == "next_step" else MESSAGE_LIFE
        self._message = Message(next(self._numbers), kind, words), self._clock.monotonic() + life


class _Watched:
    """A source, such as a clip, that has a frame only when it is asked for one."""

    sensor = Sensor.CAMERA

    def __init__(self, source: LiveSource, display: Display) -> None:
        self.label, self._source, self._display = source.label, source, display

    def next_frame(self, timeout: float) -> Frame | None:
        if frame := self._source.next_frame(timeout):
            self._display.show_frame(frame)
        return frame

    def close(self) -> None:
        self._source.close()
