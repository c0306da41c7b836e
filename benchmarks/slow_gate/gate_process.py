"""Makes a site and runs its gate, with whichever Hushgate is first on the path.

It is run as a script, and uses only what the release has too. Standard input is the keypad, and
each line of standard output is a `Report`.
"""

import os
import struct
import sys
import time
from contextlib import suppress
from inspect import signature
from pathlib import Path
from unittest.mock import patch

import msgspec
import numpy as np
from gpiozero import Device
from gpiozero.pins.mock import MockFactory, MockPin

import hushgate
from hushgate import Event, Site
from hushgate.config.site import editing_settings
from hushgate.support.arrays import Pixels

# The camera fills these in turn, as a driver's buffers are filled.
BUFFERS = (32, 480, 640, 3)
# The number of the buffer that was just filled, and when.
NOTICE = struct.Struct("qd")


class Job(msgspec.Struct):
    checkout: str
    folder: str
    models: str
    liveness: str
    enrol: dict[str, str]
    core: int
    cores: int
    buffers: str
    notices: int


class Report(msgspec.Struct):
    kind: str
    reason: str = ""
    name: str = ""
    waited: float = 0
    # Linux has one monotonic clock for all processes.
    at: float = msgspec.field(default_factory=time.monotonic)


def send(report: Report) -> None:
    os.write(sys.stdout.fileno(), msgspec.json.encode(report) + b"\n")


class RelayPin(MockPin):  # type: ignore[misc]
    def _change_state(self, value: bool) -> bool:
        self._state = value
        if value:
            send(Report("relay"))
        return True


class Video:
    """Stands in for OpenCV's capture, beneath the gate's own camera driver."""

    def __init__(self, job: Job) -> None:
        self._buffers = np.memmap(job.buffers, np.uint8, "r", shape=BUFFERS)
        self._notices, self._filled = job.notices, 0

    def grab(self) -> bool:
        if not (notice := os.read(self._notices, NOTICE.size)):
            os._exit(1)  # The benchmark has gone.
        self._filled, taken = NOTICE.unpack(notice)
        send(Report("frame", waited=time.monotonic() - taken))
        return True

    def retrieve(self) -> tuple[bool, Pixels]:
        return True, np.array(self._buffers[self._filled])

    def get(self, _: int) -> int:
        return max(BUFFERS)

    def release(self) -> None:
        """Do nothing: there is no device."""


def main(job: Job) -> None:
    if not Path(hushgate.__file__).is_relative_to(job.checkout):
        sys.exit(f"{job.checkout} is not a checkout of Hushgate.")
    Device.pin_factory = MockFactory(pin_class=RelayPin)
    # The release has no badges by default, and no such argument.
    modes = {"walk_up": True} if "walk_up" in signature(Site.init).parameters else {}
    options = {"modality": "face", "models": job.models, "liveness": job.liveness, **modes}
    with Site.init(job.folder, **options) as site:  # type: ignore[arg-type]
        for name, visit in job.enrol.items():
            site.enroll(name, visit)
        names = {site.person(name).id: name for name in job.enrol}
    with editing_settings(Path(job.folder)) as document:
        document["gate"] = {"failures_per_minute": 6000}
        document["door"] = {"relay": {"pin": 17, "pulse_seconds": 0.05}}

    def hear(event: Event, words: str) -> None:
        send(Report(event.kind, event.reason, names.get(event.person_id or "", "")))

    for thread in os.listdir("/proc/self/task"):  # Later threads inherit it.
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), {job.core})
    with (
        patch("cv2.VideoCapture", return_value=Video(job)),
        patch("os.cpu_count", return_value=job.cores),
        Site(job.folder) as site,
    ):
        site.gate(["camera:0", "keypad:-"], listener=hear)


if __name__ == "__main__":
    main(msgspec.json.decode(sys.argv[1], type=Job))
