import numpy as np
import pytest

from hushgate import SiteError, UnusableSampleError
from hushgate.capture import Frame
from hushgate.capture.frames import Sensor
from hushgate.matching import guided_capture
from tests.simulators.clock import StoppedClock
from tests.simulators.r30x import SimulatedReader
from tests.support import FINGERS, grey

OWN = [*sorted(FINGERS.glob("enrol/loop/*")), *sorted(FINGERS.glob("probe/loop-*"))]


def touch(reader, *images):
    for image in images:
        reader.touch(grey(image)[36:324, 16:272])


def test_guided_enrolment_prompts_retries_and_tests(run):
    run("init", "--modality", "finger", "--walk-up")
    with SimulatedReader() as reader:
        reader.touch(np.full((288, 256), 255, np.uint8))
        touch(reader, *OWN, FINGERS / "probe/arch-1.png", OWN[0])
        result = run("enroll", "Ana", reader.source)
    for words in ("1 of 5", "blank", "5 of 5", "was not recognised", "test was recognised"):
        assert words in result.stderr
    with SimulatedReader() as reader:
        touch(reader, OWN[1])
        assert run("verify", "--json", reader.source).lines[0]["person"] == "Ana"


def test_a_failed_test_enrols_nobody(finger_site):
    with SimulatedReader() as reader, pytest.raises(UnusableSampleError, match="test failed"):
        touch(reader, *OWN, *[FINGERS / "probe/arch-1.png"] * 3)
        finger_site.enroll("Ana", reader.source, allow_similar=True)
    assert not finger_site.store.people_named("Ana")


@pytest.mark.slow
def test_a_missing_reader_is_a_site_problem(finger_site, run, tmp_path):
    assert run("verify", f"r30x:{tmp_path}/absent").exit_code == 4


def test_an_image_one_row_short_is_named_at_once(finger_site, run):
    with SimulatedReader() as reader:
        reader.spoil_next_upload(lambda sent: sent[1:])
        touch(reader, OWN[0], OWN[0])  # The second would be decided on, were it waited for.
        result = run("verify", reader.source)
    assert result.exit_code == 4
    assert "36736 bytes" in result.stderr and "Nothing was presented" not in result.stderr


class Script:
    """A source that gives each step in turn, and then nothing. Every wait moves its clock."""

    label, sensor, cooling = "the source", Sensor.FINGER_READER, False

    def __init__(self):
        self.clock, self.steps, self.said, self.cool_at = StoppedClock(), [], [], 0

    def next_frame(self, timeout):
        self.sleep(timeout)
        step = self.steps.pop(0) if self.steps else None
        if isinstance(step, SiteError):
            raise step
        if isinstance(step, int):  # Seconds of cooling.
            self.cooling, self.cool_at = True, self.clock.monotonic() + step
            return None
        return step

    def sleep(self, seconds):
        self.clock.advance(seconds)
        self.cooling = self.clock.monotonic() < self.cool_at

    def guide(self, site):
        matcher = site.matcher("finger")
        return guided_capture.GuidedCapture(matcher, self, self.said.append, self.clock)


@pytest.fixture
def script(monkeypatch):
    script = Script()
    monkeypatch.setattr(guided_capture, "time", script)
    return script


@pytest.mark.parametrize("method", ["probe", "enrolment"])
@pytest.mark.parametrize(
    "reason",
    ["reader_unsupported", "reader_garbled", "reader_stalled", "reader_error", "camera_gone"],
)
def test_a_fault_that_passes_is_not_taken_for_an_absent_person(finger_site, script, method, reason):
    script.steps = [SiteError(reason, "It broke.")]
    with pytest.raises(SiteError) as caught:
        getattr(script.guide(finger_site), method)()
    assert caught.value.reason == reason


def test_each_fault_is_told_once_and_the_next_touch_is_taken(finger_site, script):
    broke = SiteError("reader_garbled", "It broke.")
    script.steps = [broke, broke, None, broke, Frame(grey(OWN[0]))]
    assert len(script.guide(finger_site).probe()) == 1
    assert script.said[1:] == ["It broke."] * 2


@pytest.mark.parametrize(
    ("sensor", "words"),
    [(Sensor.FINGER_READER, "Nothing was presented"), (Sensor.CAMERA, "bright enough")],
)
def test_no_frame_at_all(finger_site, script, sensor, words):
    script.sensor = sensor
    with pytest.raises(UnusableSampleError, match=words):
        script.guide(finger_site).probe()


def test_cooling_is_told_and_waited_out_but_not_for_ever(finger_site, script):
    script.steps = [205, None, Frame(grey(OWN[0])), 10_000]
    assert len(script.guide(finger_site).probe()) == 1
    assert "cooling" in script.said[1] and script.said[2] == script.said[0]
    with pytest.raises(SiteError, match="too hot"):
        script.guide(finger_site).probe()


@pytest.mark.parametrize(
    ("side", "dpi", "warnings"), [(96, None, 1), (192, 1000, 1), (160, 508, 0), (192, 508, 0)]
)
def test_enrolment_warns_once_of_a_small_sensor(finger_site, script, side, dpi, warnings):
    script.steps = [Frame(grey(OWN[0])[100 : 100 + side, 60 : 60 + side], dpi)] * 2
    with pytest.raises(UnusableSampleError):
        script.guide(finger_site).enrolment()
    assert sum("too small to work" in words for words in script.said) == warnings
