"""Runs `hushgate` with a simulated camera and a mock relay, and reports what its door does.

The arguments are a pipe's descriptor, the camera's scene, and then the command's own. The taps
only watch. They use a pipe because the gate's output stalls and its disk fills.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import cv2
from gpiozero import Device
from gpiozero.pins.mock import MockFactory, MockPin

from benchmarks.soak.camera import Camera
from benchmarks.soak.ledger import NEXT_STEPS
from benchmarks.soak.record import Source
from hushgate import cli
from hushgate.door import Door
from hushgate.gate.controller import AccessController
from hushgate.gate.face_handler import FaceHandler
from hushgate.gate.handlers import KeypadHandler, TouchHandler

HANDLERS = {FaceHandler: Source.CAMERA, TouchHandler: Source.READER, KeypadHandler: Source.KEYPAD}

_thread = threading.local()


class RelayPin(MockPin):  # type: ignore[misc]
    """Keeps no history, which would grow with the soak."""

    def _change_state(self, value: bool) -> bool:
        self._state = value
        if value:
            _tell("relay")
        return True


def _tell(kind: object, reason: object = "", person_id: object = None) -> None:
    line = [time.monotonic(), getattr(_thread, "source", None), kind, reason, person_id]
    os.write(int(sys.argv[1]), f"{json.dumps(line)}\n".encode())


def _tell_event(event: Mapping[str, object]) -> None:
    _tell(event["kind"], event["reason"], event["person_id"])


def _before(owner: type, name: str, watch: Callable[..., None]) -> None:
    original = getattr(owner, name)

    def watched(self: object, *arguments: Any) -> Any:
        watch(*arguments)
        return original(self, *arguments)

    setattr(owner, name, watched)


def main() -> None:
    Device.pin_factory = MockFactory(pin_class=RelayPin)
    cv2.VideoCapture = lambda *_: Camera(Path(sys.argv[2]))  # type: ignore[assignment, misc]
    for handler, source in HANDLERS.items():
        _before(handler, "step", lambda source=source: setattr(_thread, "source", source))
    _before(
        AccessController,
        "_admit",
        lambda granted, *_: setattr(_thread, "person_id", granted.person.id),
    )
    _before(Door, "admit", lambda _: _tell("admit", "", _thread.person_id))
    _before(Door, "prompt", lambda _, prompt: _tell_event(prompt))
    # The door withholds this prompt while it asks for a finger, which here it nearly always does.
    _before(FaceHandler, "_ask_for_claim", lambda _: _tell("prompt", NEXT_STEPS[Source.CAMERA]))
    _before(Door, "publish", _tell_event)
    cli.main(sys.argv[3:])


if __name__ == "__main__":
    main()
