"""Takes samples from a camera or a reader, telling the person what to do."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from hushgate.capture import Frame
from hushgate.capture.frames import Sensor
from hushgate.capture.live import LiveSource, open_live
from hushgate.encode import MODALITIES, Sample
from hushgate.errors import HushgateError, SiteError, UnusableSampleError
from hushgate.matching.encoder_versions import EncoderVersions
from hushgate.matching.matcher import Matcher
from hushgate.support.clock import Clock

Prompt = Callable[[str], None]

# In seconds.
SAMPLE_TIMEOUT = 30
FAULT_TIMEOUT = 3
# libfprint rests a reader for about 205 s.
COOLING_TIMEOUT = 300
POLL = 0.25
TIME_TO_MOVE = 0.8
TEST_TRIES = 3

# In pixels at the usual resolution: about 8 mm square, the smallest UART module's.
USUAL_DPI, MIN_SENSOR_AREA = 500, 160 * 160


class FinalTest:
    """Checks that a door would recognise a further sample if these samples were enrolled."""

    def __init__(self, matcher: Matcher, samples: list[Sample]) -> None:
        encoder, self._matcher = matcher.encoder, matcher
        codes = map(encoder.enrolment_code, encoder.group(samples))
        self._anchors = [matcher.hasher.anchor(code) for code in codes]
        self._searched = matcher.searchable() + 1

    def recognises(self, sample: Sample) -> bool:
        code = self._matcher.encoder.probe_codes([sample])[0]
        probe = self._matcher.hasher.probe(code)
        needed = self._matcher.threshold(code, self._searched)
        return any(probe.count(probe.hits(anchor)) >= needed for anchor in self._anchors)


class GuidedCapture:
    def __init__(self, matcher: Matcher, source: LiveSource, prompt: Prompt, clock: Clock) -> None:
        self._clock, self._is_camera = clock, source.sensor is Sensor.CAMERA
        self._matcher, self._source, self._prompt = matcher, source, prompt
        self._steps = MODALITIES[matcher.modality].prompts
        self._size_checked = False
        self.taken = 0

    def probe(self) -> list[Sample]:
        # Another touch would most likely go the same way, and there are no samples to lose.
        return [self._take(self._steps[0], enrolling=False, give_up_on="reader_unsupported")]

    def enrolment(self) -> list[Sample]:
        """Take samples, then test them with one more, so that a poor set never reaches the door."""
        samples = []
        for number, step in enumerate(self._steps, 1):
            samples.append(self._take(f"{number} of {len(self._steps)}: {step}", enrolling=True))
            self.taken = number
        test = FinalTest(self._matcher, samples)
        for _ in range(TEST_TRIES):
            if test.recognises(self._take(f"Test: {self._steps[0]}", enrolling=False)):
                self._prompt("The test was recognised.")
                return samples
            self._prompt("That was not recognised.")
        raise UnusableSampleError(
            "test_failed", "The test failed, so nobody was enrolled.", "Enrol again."
        )

    def _take(self, instruction: str, *, enrolling: bool, give_up_on: str = "") -> Sample:
        """Wait for a usable sample, and report each fault. At the time-out, raise the last."""
        self._prompt(instruction)
        began = healthy = self._clock.monotonic()
        fault: HushgateError = self._no_frame()
        told = False
        # A reader's frame is a deliberate touch; a camera's may be from before the instruction.
        ready = began + TIME_TO_MOVE if enrolling and self._is_camera else began
        while self._clock.monotonic() - began < SAMPLE_TIMEOUT:
            try:
                frame = self._source.next_frame(POLL)
                healthy, told = self._clock.monotonic(), False
            except SiteError as error:
                if error.reason == give_up_on or self._clock.monotonic() - healthy > FAULT_TIMEOUT:
                    raise
                if not told:  # It may have cost a touch, which the person must know to repeat.
                    self._prompt(str(error))
                fault, told = error, True
                time.sleep(POLL)
                continue
            if frame is None and self._wait_while_cooling():
                self._prompt(instruction)
                began = healthy = self._clock.monotonic()
            if frame is None or healthy < ready:
                continue
            if enrolling:
                self._warn_of_a_small_sensor(frame)
            try:
                return EncoderVersions(self._matcher).encode(frame, enrolling=enrolling)
            except UnusableSampleError as error:
                if error.reason != fault.reason or not self._is_camera:
                    self._prompt(str(error))
                fault = UnusableSampleError(error.reason, error.problem, error.hint)
        raise fault

    def _no_frame(self) -> UnusableSampleError:
        if not self._is_camera:
            return UnusableSampleError("timed_out", "Nothing was presented.", "Try again.")
        # A camera that works gives frames even with nobody there.
        problem = f"{self._source.label} gave no picture that was bright enough."
        return UnusableSampleError("timed_out", problem, "Add light, and uncover the lens.")

    def _wait_while_cooling(self) -> bool:
        """Return True if the reader had to cool, once it has."""
        began, cooled = self._clock.monotonic(), False
        while getattr(self._source, "cooling", False):
            if not cooled:
                self._prompt("The reader is cooling, which takes about three and a half minutes.")
            if self._clock.monotonic() - began > COOLING_TIMEOUT:
                problem = f"{self._source.label} is too hot to use."
                raise SiteError("reader_hot", problem, "Try again in a few minutes.")
            cooled = True
            time.sleep(POLL)
        return cooled

    def _warn_of_a_small_sensor(self, frame: Frame) -> None:
        if self._is_camera or self._size_checked or self._matcher.modality != "finger":
            return
        self._size_checked = True
        height, width = frame.pixels.shape[:2]
        # 500 and 508 dpi are one class of sensor.
        scale = round(USUAL_DPI / (frame.dpi or USUAL_DPI), 1)
        if width * height * scale**2 < MIN_SENSOR_AREA:
            self._prompt(
                f"This sensor, {width} x {height} pixels, is too small to work well: a finger may "
                "enrol and then often be refused. Use one of 192 x 192 at 500 dpi, or larger."
            )


@contextmanager
def guided(matcher: Matcher, source: str, prompt: Prompt, clock: Clock) -> Iterator[GuidedCapture]:
    with closing(open_live(source, clock=clock)) as live:
        yield GuidedCapture(matcher, live, prompt, clock)
