"""Gives each touch of a reader, or still of a camera, one decision."""

from hushgate.capture import Frame
from hushgate.capture.live import LiveSource
from hushgate.capture.sensors import Sensor, sensor_of
from hushgate.errors import UnusableSampleError
from hushgate.gate.controller import AccessController
from hushgate.gate.replay import PictureMemory
from hushgate.matching.authenticator import Failed
from hushgate.matching.encoder_versions import EncoderVersions

POLL_SECONDS = 0.25


class TouchHandler:
    def __init__(self, controller: AccessController, source: LiveSource, modality: str) -> None:
        self.source, self._controller = source, controller
        self._matcher = controller.device.config.matcher(modality)
        self._memory, self._cap = PictureMemory(), controller.new_failure_cap()
        # No liveness model knows what an image model is shown.
        self._is_reader = sensor_of(source) is not Sensor.CAMERA
        self._may_open = self._is_reader or controller.device.config.settings.allow_photos
        if not self._may_open:
            advice = "This camera will open no door unless allow_photos = true."
            controller.record("gate", "no_liveness", words=advice)

    def step(self) -> None:
        controller = self._controller
        # Waiting before the touch, not after it, keeps the decision prompt.
        controller.stopping.wait(self._cap.wait(controller.clock.monotonic()))
        if frame := self.source.next_frame(POLL_SECONDS):
            with controller.attempt(self.source.label):
                self._decide(frame, frame.taken or controller.clock.monotonic())

    def _decide(self, frame: Frame, taken: float) -> None:
        controller = self._controller
        try:
            sample = EncoderVersions(self._matcher).encode(frame, enrolling=False)
        except UnusableSampleError as error:
            # Sunlight makes some readers report a finger; that is nobody's attempt.
            if error.reason != "blank":
                controller.refuse(error.reason)
                controller.prompt("press_again" if self._is_reader else "present_sample")
            return None
        if self._memory.has_seen(frame.pixels):
            return controller.refuse("replay")
        waiting = controller.pending.waiting_for(self._matcher.modality)
        outcome, claim = controller.identify({self._matcher: [sample]}, waiting)
        if isinstance(outcome, Failed):
            self._cap.count(controller.clock.monotonic())
        elif not self._may_open:
            return controller.refuse("no_liveness", outcome.person.id)
        return controller.act_on(outcome, taken, claim)
