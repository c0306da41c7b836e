"""A simulated camera, and a real gate on mock GPIO pins for it to drive."""

import queue
import threading
import time
from dataclasses import replace

import cv2
import numpy as np
import tomlkit
from gpiozero import Device
from gpiozero.pins.mock import MockFactory
from msgspec import structs

from hushgate import Site
from hushgate.capture import Frame, read_frames
from hushgate.capture.frames import Sensor
from hushgate.capture.images import as_rgb
from tests.support import ShiftedClock

RELAY_PIN = 17
RELAY = {"pin": RELAY_PIN, "pulse_seconds": 0.05}


class _SharedClock(ShiftedClock):
    """Shared by the sources and the gate, as a machine's clock is."""

    def reading(self):
        """What earlier tests skipped must not count as uptime since a gate's last update."""
        return structs.replace(super().reading(), uptime=time.monotonic())


CLOCK = _SharedClock()
_NOISE = np.random.default_rng(0)


def view(photo=None, side=480, left=None):
    """A 640x480 frame with the photo in it, in the middle unless `left` is given."""
    frame = np.full((480, 640, 3), 120, np.uint8)
    if photo is not None:
        pixels = as_rgb(next(read_frames(photo)).pixels)
        scale = side / len(pixels)
        pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        height, width = pixels.shape[:2]
        top, left = (480 - height) // 2, (640 - width) // 2 if left is None else left
        frame[top : top + height, left : left + width] = pixels
    return frame


def with_badge(frame, picture, side=130):
    """The frame with a badge held in its lower left corner."""
    badge, frame = cv2.imread(picture), frame.copy()
    square = badge[: badge.shape[1]]  # Without the name beneath.
    frame[-side:, :side] = cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA)
    return frame


def noisy(pixels):
    return cv2.add(pixels, _NOISE.integers(3, size=pixels.shape, dtype=np.uint8))


def configure(folder, **tables):
    path = folder / "site.toml"
    document = tomlkit.parse(path.read_text()).unwrap() | tables
    (folder / "draft").write_text(tomlkit.dumps(document))
    (folder / "draft").chmod(0o600)
    (folder / "draft").replace(path)


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return found


class Feed:
    """A live source that gives what it is shown; an exception is raised in place of a frame."""

    def __init__(self, modality="face"):
        self.label = modality
        self.sensor = Sensor.CAMERA if modality == "face" else Sensor.FINGER_READER
        self._queue = queue.Queue()
        self._holding = False
        self.delay = 0  # How long ago each frame was taken.

    def put(self, item):
        self._queue.put(item)

    def show(self, *items):
        """Returns once the gate has dealt with them all."""
        for item in items:
            self._queue.put(item)
        wait_for(lambda: not self._queue.unfinished_tasks)

    def hold(self, pixels, seconds=0.0, until=lambda: True):
        end = time.monotonic() + seconds
        wait_for(lambda: self.show(noisy(pixels)) or (time.monotonic() > end and until()))

    def next_frame(self, timeout):
        if self._holding:
            self._holding = False
            self._queue.task_done()
        try:
            item = self._queue.get(timeout=timeout)
        except queue.Empty:
            return None
        self._holding = True
        if isinstance(item, Exception):
            raise item
        frame = item if isinstance(item, Frame) else Frame(item)
        return replace(frame, taken=CLOCK.monotonic() - self.delay)

    def close(self):
        pass


class RunningGate:
    def __init__(self, folder, *sources, **tables):
        configure(folder, **{"door": {"relay": RELAY}, **tables})
        Device.pin_factory = MockFactory()
        self.pin = Device.pin_factory.pin(RELAY_PIN)
        self.site, self.events, self._stop = Site(folder, clock=CLOCK), [], threading.Event()
        options = {"listener": lambda event, _: self.events.append(event), "stop": self._stop}
        self._thread = threading.Thread(target=self.site.gate, args=[sources], kwargs=options)

    def __enter__(self):
        self._thread.start()
        wait_for(lambda: "started" in self.reasons("gate"))
        return self

    def __exit__(self, *exception):
        self._stop.set()
        self._thread.join()
        CLOCK.set_wall_clock_off(seconds=0)
        self.site.close()

    def reasons(self, *kinds):
        return [event.reason for event in self.events if event.kind in kinds]

    @property
    def decisions(self):
        return self.reasons("granted", "denied")

    @property
    def pulses(self):
        return sum(bool(state.state) for state in self.pin.states)
