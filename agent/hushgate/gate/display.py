"""What the person at the door is told and shown. The gate never waits for a screen."""

import math
from dataclasses import dataclass, replace
from itertools import count
from typing import TYPE_CHECKING, Literal

from hushgate.capture import Frame
from hushgate.capture.frames import Sensor
from hushgate.capture.live.feed import Feed
from hushgate.door_control.state import DoorMode
from hushgate.support.arrays import Pixels
from hushgate.support.clock import SYSTEM_CLOCK, Clock

if TYPE_CHECKING:  # It loads OpenCV.
    from hushgate.capture.video import Clip

# The prompts. None of them depends on a score or on liveness.
NEXT_STEPS = {
    "look_at_camera": "Now look at the camera.",
    "present_finger": "Now put your finger on the reader.",
    "present_sample": "Now hold it up to the camera.",
    "show_badge": "Show your badge.",
    "present_badge_or_pin": "If you have a badge, a card or a PIN, use it now.",
}
ADVICE = {
    "too_far": "Come closer.",
    "too_dark": "It is too dark. Step into the light.",
    "washed_out": "Step out of the glare.",
    "blurred": "Hold still.",
    "covered": "Uncover your face.",
    "face_the_camera": "Look straight at the camera.",
    "one_at_a_time": "One at a time, please.",
    "press_again": "Press the middle of your finger on the reader again.",
}
WORDS = NEXT_STEPS | ADVICE

# No other refusal gives its reason: a stranger must not learn how near they came.
REFUSALS = {"unknown_badge": "This badge is cancelled, or is not for this door."}

MessageKind = Literal["granted", "unlocked", "denied", "next_step", "advice"]
DisplayMode = DoorMode | Literal["out_of_service", "away"]

# In seconds.
MESSAGE_LIFE = 3.0
NEXT_STEP_LIFE = 8.0
PICTURE_LIFE = 1.0
# A gate that has been silent this long has hung.
SILENCE = 3.0


@dataclass(frozen=True)
class DisplayMessage:
    number: int  # It tells a second refusal from the first.
    kind: MessageKind
    words: str = ""


@dataclass(frozen=True)
class DisplayView:
    mode: DisplayMode
    # Of "face", "finger", "image", "badge" and "keypad", those that this door takes.
    inputs: tuple[str, ...] = ()
    message: DisplayMessage | None = None
    has_only_badges: bool = False


def advice_for(fault: str) -> str:
    """Return the prompt that answers the reason why a face could not be used."""
    if fault.startswith("covered"):
        return "covered"
    return {"too_small": "too_far"}.get(fault, fault if fault in ADVICE else "face_the_camera")


class Display:
    """Any thread may call any method."""

    def __init__(self, *, show_names: bool = False, clock: Clock = SYSTEM_CLOCK) -> None:
        self._show_names, self._clock, self._numbers = show_names, clock, count(1)
        # Each with the time at which it is out of date.
        self._view = DisplayView("away"), -math.inf
        self._message: tuple[DisplayMessage | None, float] = None, -math.inf
        self._picture: tuple[Pixels | None, float] = None, -math.inf
        self._has_camera = False

    def granted(self, name: str) -> None:
        self._show("granted", name if self._show_names else "")

    def unlocked(self) -> None:
        self._show("unlocked")

    def denied(self, reason: str = "") -> None:
        self._show("denied", REFUSALS.get(reason, ""))

    def prompt(self, prompt: str) -> None:
        self._show("next_step" if prompt in NEXT_STEPS else "advice", WORDS[prompt])

    def running(
        self, mode: DisplayMode, inputs: tuple[str, ...], *, has_only_badges: bool = False
    ) -> None:
        """The gate calls this on every tick. If it stops, the screen shows `away`."""
        if mode != self._view[0].mode and mode in ("lockdown", "out_of_service"):
            self._message = None, -math.inf  # A welcome is no longer true.
        view = DisplayView(mode, inputs, has_only_badges=has_only_badges)
        self._view = view, self._clock.monotonic() + SILENCE

    def stopped(self) -> None:
        self._view = DisplayView("away"), -math.inf
        self._message = self._picture = None, -math.inf

    def watch(self, source: "Feed | Clip") -> None:
        """Preview the first camera, and never a finger reader."""
        if source.sensor is Sensor.CAMERA and not self._has_camera:
            self._has_camera, source.on_frame = True, self.show_frame

    def show_frame(self, frame: Frame) -> None:
        self._picture = frame.pixels, self._clock.monotonic() + PICTURE_LIFE

    def view(self) -> DisplayView:
        now, (view, view_ends), (message, ends) = self._clock.monotonic(), self._view, self._message
        if now > view_ends:
            return DisplayView("away")
        return replace(view, message=message if now <= ends else None)

    def picture(self) -> Pixels | None:
        pixels, ends = self._picture
        return pixels if self._clock.monotonic() <= min(ends, self._view[1]) else None

    def _show(self, kind: MessageKind, words: str = "") -> None:
        life = NEXT_STEP_LIFE if kind == "next_step" else MESSAGE_LIFE
        self._message = (
            DisplayMessage(next(self._numbers), kind, words),
            self._clock.monotonic() + life,
        )
