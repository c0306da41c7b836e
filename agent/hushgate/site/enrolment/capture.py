"""Gathers one person's samples for an enrolment. It keeps no picture, and writes nothing."""

import itertools
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from hushgate.capture import Frame
from hushgate.capture.frames import Sensor
from hushgate.capture.live import LiveSource, is_live, live_label, live_sensor, open_live
from hushgate.capture.live.discovery import find_devices
from hushgate.capture.live.feed import Feed
from hushgate.device.context import DeviceContext
from hushgate.encode import MODALITIES, Sample
from hushgate.encode.sampling import Presentation, present
from hushgate.errors import RefusedError, UnusableSampleError, UsageError
from hushgate.matching.encoder_versions import EncoderVersions
from hushgate.matching.guided_capture import TEST_TRIES, FinalTest, GuidedCapture
from hushgate.matching.matcher import Matcher
from hushgate.site.enrolment.enrolling import require_still_pinned

MAX_SAMPLES = 24


class SampleCapture:
    def __init__(self, device: DeviceContext, modality: str | None) -> None:
        self._device, self._matcher = device, device.config.matcher(modality)
        self._pictures: dict[int, list[Sample]] = {}
        self._numbers = itertools.count(1)
        self._source: LiveSource | None = None
        self._busy, self._is_closed = threading.Lock(), False
        self._unseen: queue.SimpleQueue[Frame] = queue.SimpleQueue()  # At most one, for a preview.
        self.modality = self._matcher.modality
        self.is_recognised, self.failed_tests = False, 0

    @property
    def taken(self) -> int:
        return len(self._samples)

    @property
    def pictures(self) -> list[int]:
        """The numbers of the pictures whose samples are held. They count from 1, as added."""
        return list(self._pictures)

    @property
    def _samples(self) -> list[Sample]:
        return [sample for samples in list(self._pictures.values()) for sample in samples]

    def add(self, picture: bytes) -> None:
        """Raises UnusableSampleError, with advice, for a picture that is not good enough."""
        with self._alone():
            samples = self._encode(picture, enrolling=True)
            if self.taken + len(samples) > MAX_SAMPLES:
                problem = f"One enrolment takes at most {MAX_SAMPLES} samples."
                raise RefusedError("too_many_samples", problem, "Go on to the test.")
            self._pictures[next(self._numbers)] = samples
            self.is_recognised = False

    def remove(self, picture: int) -> None:
        """Leave a picture's samples out. It is no fault if they have gone already."""
        with self._alone():
            if self._pictures.pop(picture, None):
                self.is_recognised = False

    def unlike(self) -> list[int]:
        """Return the pictures that do not show the person whom most of them show."""
        pictures = dict(self._pictures)

        def agree(numbers: list[int]) -> bool:
            try:
                self._matcher.encoder.enrolment_code([s for one in numbers for s in pictures[one]])
            except UnusableSampleError as error:
                return error.reason != "not_one_person"
            return True

        if not pictures or agree(list(pictures)):
            return []
        people: list[list[int]] = []
        for number in pictures:
            if person := next((one for one in people if agree([*one, number])), None):
                person.append(number)
            elif agree([number]):
                people.append([number])
        most = max(people, key=len, default=[])
        return [number for number in pictures if number not in most]

    def test(self, picture: bytes) -> None:
        """Set `is_recognised` by whether a door would know this picture."""
        with self._alone():
            self._require_samples()
            if self.failed_tests >= TEST_TRIES:
                raise _test_failed()
            sample = self._encode(picture, enrolling=False)[0]
            try:
                test = FinalTest(self._matcher, self._samples)
            except UnusableSampleError as error:  # No further picture can mend that.
                raise RefusedError(error.reason, error.problem, "Start again.") from None
            self.is_recognised = test.recognises(sample)
            self.failed_tests += not self.is_recognised

    def take_from(self, sensor_id: str, progress: Callable[[int, str], None]) -> None:
        """Guide the person at one of this machine's own sensors, test included.

        `progress` is told how many samples there are, and what to say. `close` ends it.
        """
        source, clock = own_sensors(self._device).get(sensor_id), self._device.clock
        if source is None or live_sensor(source) is not MODALITIES[self.modality].sensor:
            problem = f"This machine has no such sensor for a {self.modality}."
            raise UsageError("unknown_sensor", problem, "Check its cable, and choose again.")
        with self._alone():
            self._source = live = open_live(source, clock)
            if isinstance(live, Feed) and live.sensor is Sensor.CAMERA:
                live.on_frame = self._show
            with closing(self._source):
                self._require_open()  # It may have been closed while the sensor was opened.
                guide: GuidedCapture = GuidedCapture(
                    self._matcher, self._source, lambda words: progress(guide.taken, words), clock
                )
                self._pictures, self.is_recognised = {next(self._numbers): guide.enrolment()}, True

    def next_preview(self, timeout: float) -> bytes | None:
        """Return the camera's next frame as a JPEG, during `take_from`."""
        from hushgate.capture.images import preview_jpeg  # It loads OpenCV.

        with suppress(queue.Empty):
            return preview_jpeg(self._unseen.get(timeout=timeout).pixels)
        return None

    def _show(self, frame: Frame | None) -> None:
        with suppress(queue.Empty):
            self._unseen.get_nowait()
        if frame:
            self._unseen.put(frame)

    def encoded(self) -> dict[Matcher, Presentation]:
        with self._alone():
            self._require_samples()
            if self.failed_tests and not self.is_recognised:
                raise _test_failed()
            require_still_pinned(self._device.config, [self._matcher])
            # The hashing key may have changed since the first sample.
            matcher = self._device.config.matcher(self.modality)
            is_same = matcher.settings.hash == self._matcher.settings.hash
            return {matcher if is_same else self._matcher: Presentation(self._samples)}

    def close(self) -> None:
        """Drop the samples and release the sensor. Any thread may call it."""
        self._is_closed, self._pictures = True, {}
        if self._source:
            self._source.close()
        self._show(None)

    def _encode(self, picture: bytes, *, enrolling: bool) -> list[Sample]:
        samples = present(EncoderVersions(self._matcher), [picture], enrolling=enrolling).samples
        if any(np.array_equal(samples[0].features, one.features) for one in self._samples):
            raise UnusableSampleError("repeated", "That picture was used already.", "Use another.")
        return samples

    @contextmanager
    def _alone(self) -> Iterator[None]:
        if not self._busy.acquire(blocking=False):
            raise RefusedError("busy", "A sample is still being taken.", "Wait a moment.")
        try:
            self._require_open()
            yield
        finally:
            self._busy.release()

    def _require_open(self) -> None:
        if self._is_closed:
            raise UsageError("source_closed", "These samples were dropped.", "Start again.")

    def _require_samples(self) -> None:
        if not self._samples:
            raise UsageError("no_source", "No sample was taken yet.", "Take one first.")


def own_sensors(device: DeviceContext) -> dict[str, str]:
    """Return the sources that site.toml names or that are plugged in, by IDs with no password."""
    named = [one for one in device.config.settings.gate.sources if is_live(one)]
    labels = {live_label(one).partition("#")[0] for one in named}
    found = [
        one.source for one in find_devices(Path("/")) if one.modality and one.source not in labels
    ]
    return {f"{place} {live_label(one)}": one for place, one in enumerate(named + found, 1)}


def _test_failed() -> RefusedError:
    return RefusedError("test_failed", "The test was not recognised.", "Start again.")
