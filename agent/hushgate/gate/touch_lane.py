"""Gives each touch of a reader, or still of a camera, one decision."""

import time

from hushgate.capture.live import LiveSource
from hushgate.errors import UnusableSampleError
from hushgate.gate.scene import Scene
from hushgate.gate.warden import Warden
from hushgate.lineup import Lineup
from hushgate.recognition import identify

POLL_SECONDS = 0.25


class TouchLane:
    def __init__(self, warden: Warden, source: LiveSource, modality: str) -> None:
        self.source, self._warden = source, warden
        self._matcher = warden.site.matcher(modality)
        self._scene = Scene()
        # No liveness model knows what an image model is shown.
        self._may_open = source.modality != "face" or warden.site.settings.allow_photos
        if not self._may_open:
            advice = "This camera will open no door unless allow_photos = true."
            warden.record("gate", "no_liveness", words=advice)

    def step(self) -> None:
        warden = self._warden
        # Waiting before the touch, not after it, keeps the decision prompt.
        warden.stopping.wait(warden.cap.wait(time.monotonic()))
        if (frame := self.source.next_frame(POLL_SECONDS)) is None:
            return None
        taken = frame.taken or time.monotonic()
        try:
            sample = Lineup(self._matcher).encode(frame, enrolling=False)
        except UnusableSampleError as error:
            # Sunlight makes some readers report a finger; that is nobody's attempt.
            return None if error.reason == "blank" else warden.refuse(error.reason)
        if self._scene.has_seen(frame.pixels):
            return warden.refuse("replay")
        claim = warden.desk.waiting_for(warden.site.store, self._matcher)
        people = identify(warden.site.store, {self._matcher: [sample]}, claim)
        if len(people) == 1 and not self._may_open:
            return warden.refuse("no_liveness", people[0].id)
        if len(people) == 1:
            return warden.recognised(people[0], self._matcher.modality, claim, taken)
        warden.desk.failed(claim)
        warden.cap.fail(time.monotonic())
        return warden.refuse("ambiguous" if people else "not_recognised")
