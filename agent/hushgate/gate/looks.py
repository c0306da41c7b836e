"""Runs the face models on a camera's frames, several at once. Nothing here decides anything."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np

from hushgate.capture import Frame
from hushgate.capture.images import as_rgb
from hushgate.capture.live import LiveSource
from hushgate.capture.live.feed import Feed
from hushgate.config.gate import GateSettings
from hushgate.encode import Sample
from hushgate.encode.face.detect import Face
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.encode.face.liveness import Liveness
from hushgate.errors import UnusableSampleError
from hushgate.gate.handlers import POLL_SECONDS
from hushgate.gate.places import MAX_FACES, faces_to_try
from hushgate.gate.visit import FRAMES_PER_ATTEMPT
from hushgate.support.arrays import Pixels
from hushgate.support.clock import Clock

# In seconds. No work begins on an older frame.
STALE = 0.5
# A camera's newest frame is up to this old, at 25 frames a second.
FRAME_AGE = 0.04
# With the handler's own thread, which soon waits for them, they fit a Pi's four cores.
MAX_WORKERS = FRAMES_PER_ATTEMPT


class Look:
    """One frame, and what the models make of it."""

    def __init__(self, frame: Frame, now: float) -> None:
        self.frame, self.rgb, self.taken = frame, as_rgb(frame.pixels), frame.taken or now
        # The faces that are tried, once the detector has run.
        self.faces: list[Face] | None = None
        self.is_crowded = False
        # A face that is not good enough has the reason in place of a sample.
        self.samples: dict[Face, Future[Sample | str]] = {}
        self.liveness: dict[Face, Future[float]] = {}


class Looks:
    """Gives a camera's frames in order. The caller's thread detects, and workers do the rest."""

    def __init__(
        self,
        source: LiveSource,
        clock: Clock,
        settings: GateSettings,
        encoder: FaceEncoder,
        liveness: Liveness | None,
    ) -> None:
        self._source, self._clock, self._settings = source, clock, settings
        self._encoder, self._liveness = encoder, liveness
        cores = os.cpu_count() or 1
        self._workers = ThreadPoolExecutor(min(cores, MAX_WORKERS), "face models")
        # Only a feed runs by itself. Asking another source for a frame is what moves it on.
        self._can_look_ahead = cores > 1 and isinstance(source, Feed)
        self._ahead: deque[Look] = deque()

    def next(self) -> Look | None:
        """Return the oldest frame that was taken ahead, or wait briefly for a fresh one."""
        return self._ahead.popleft() if self._ahead else self._take()

    def find(self, look: Look) -> list[Face]:
        """Return the faces to try."""
        if look.faces is None:
            # One more than are tried, to know that there are too many.
            found = self.faces_in_zone(look.rgb, self._settings.min_face_size, MAX_FACES + 1)
            look.faces = faces_to_try(found)
            look.is_crowded = len(look.faces) < len(found)
        return look.faces

    def start(self, look: Look, faces: list[Face]) -> None:
        """Have the workers embed these faces and score their liveness."""
        for face in faces:
            if face not in look.samples:
                look.samples[face] = self._workers.submit(self._sample, look.rgb, face)
                look.liveness[face] = self._workers.submit(self._score, look.rgb, face)

    def look_ahead(self, look: Look, frames: int, spacing: float) -> None:
        """Start on later frames, `spacing` apart, while the workers are busy with this one."""
        while self._can_look_ahead and len(self._ahead) < frames:
            due = (self._ahead[-1] if self._ahead else look).taken + spacing
            pause = due + FRAME_AGE - self._clock.monotonic()
            if spacing and not wait(look.samples.values(), max(pause, 0)).not_done:
                return
            if (later := self._take()) is None:
                return
            self._ahead.append(later)
            if later.taken >= due:
                self.start(later, self.find(later))

    def drop_ahead(self) -> Iterator[Frame]:
        while self._ahead:
            yield self._ahead.popleft().frame

    def faces_in_zone(self, rgb: Pixels, min_size: float, at_most: int) -> list[Face]:
        low, high = np.reshape(self._settings.zone, (2, 2)) * rgb.shape[1::-1]
        return self._encoder.detector.find(
            rgb,
            at_most=at_most,
            min_size=min_size * min(rgb.shape[:2]),
            wanted=lambda face: bool(((low <= face.centre) & (face.centre <= high)).all()),
        )

    def close(self) -> None:
        self._ahead.clear()
        self._workers.shutdown(cancel_futures=True)

    def _take(self) -> Look | None:
        frame = self._source.next_frame(POLL_SECONDS)
        now = self._clock.monotonic()
        return None if frame is None or now - (frame.taken or now) > STALE else Look(frame, now)

    def _sample(self, rgb: Pixels, face: Face) -> Sample | str:
        try:
            return self._encoder.encode_face(rgb, face)
        except UnusableSampleError as error:  # Its traceback would keep the frame alive.
            return error.reason

    def _score(self, rgb: Pixels, face: Face) -> float:
        return self._liveness.score(rgb, face) if self._liveness else 1
