"""A real feed lets the gate work on several frames at once, which must change no decision."""

import threading

import pytest

from hushgate import SiteError
from hushgate.capture import Frame
from hushgate.capture.frames import Sensor
from hushgate.capture.live.feed import Feed
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.gate import face_handler
from hushgate.gate.looks import Looks
from hushgate.gate.visit import FRAMES_PER_ATTEMPT, MAX_FRAMES
from tests.simulators.doorway import CLOCK, RunningGate, noisy, view, wait_for


class Camera(Feed):
    """Has the next of its pictures, or faults, ready whenever it is asked."""

    def __init__(self):
        self.script = []
        super().__init__("camera", Sensor.CAMERA, lambda feed: feed.stopping.wait(), CLOCK)

    def next_frame(self, timeout):
        if not self.script:
            return super().next_frame(min(timeout, 0.01))
        if isinstance(item := self.script.pop(0), Exception):
            raise item
        return Frame(item, taken=CLOCK.monotonic())


def film(photo, frames=FRAMES_PER_ATTEMPT):
    """The face moves, so that the gate looks at every frame."""
    return [noisy(view(photo, left=50 + 20 * (step % 5))) for step in range(frames)]


@pytest.fixture
def camera():
    return Camera()


@pytest.fixture
def cores():
    return 4


@pytest.fixture
def gate(face_site, camera, cores, monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: cores)
    monkeypatch.setattr(face_handler, "LOST", 60)  # A busy machine must not end a visit.
    monkeypatch.setattr("hushgate.gate.controller.MAX_DECISION_SECONDS", 60)
    with RunningGate(face_site.folder, camera, allow_photos=True) as running:
        yield running


def before_each_embedding(monkeypatch, action):
    embed = FaceEncoder.embed
    monkeypatch.setattr(FaceEncoder, "embed", lambda *given: (action(), embed(*given))[1])


def leave(camera):
    for seconds in (0, face_handler.LOST + 1):
        CLOCK.advance(seconds)
        camera.script += [view()] * (FRAMES_PER_ATTEMPT + 1)  # The last is taken after the rest.
        wait_for(lambda: not camera.script)


def test_the_first_three_frames_are_embedded_at_once(gate, camera, people, monkeypatch):
    before_each_embedding(monkeypatch, threading.Barrier(FRAMES_PER_ATTEMPT, timeout=20).wait)
    camera.script += film(people[0][2][0])
    wait_for(lambda: gate.decisions)
    assert gate.decisions == ["face"]


def test_a_slow_machine_overlaps_later_frames_too(gate, camera, people, monkeypatch):
    take = camera.next_frame

    def spaced(timeout):
        CLOCK.advance(face_handler.BETWEEN_LOOKS * bool(camera.script))
        return take(timeout)

    monkeypatch.setattr(camera, "next_frame", spaced)
    monkeypatch.setattr(FaceEncoder, "diagnose", lambda *_: None)  # It would embed a fourth.
    # No embedding ends until the other two of its run have begun.
    before_each_embedding(monkeypatch, threading.Barrier(FRAMES_PER_ATTEMPT, timeout=20).wait)
    camera.script += film(people[-1][2][0], MAX_FRAMES)  # They are not enrolled.
    wait_for(lambda: gate.decisions)
    assert gate.decisions == ["not_recognised"]


@pytest.mark.parametrize("cores", [1])
def test_one_core_takes_one_frame_at_a_time(gate, camera, people, monkeypatch):
    unread = []
    before_each_embedding(monkeypatch, lambda: unread.append(len(camera.script)))
    camera.script += film(people[0][2][0])
    wait_for(lambda: gate.decisions)
    assert (unread, gate.decisions) == ([2, 1, 0], ["face"])


def test_one_still_is_one_frame_though_it_is_taken_ahead(gate, camera, people):
    camera.script += film(people[0][2][0], 1) * 10
    leave(camera)
    wait_for(lambda: gate.decisions)
    assert (gate.decisions, gate.pulses) == (["still_picture"], 0)


def test_a_frame_that_was_taken_ahead_is_known_as_a_replay(gate, camera, people):
    frames = film(people[0][2][0])
    camera.script += frames
    wait_for(lambda: gate.decisions)
    leave(camera)
    camera.script.append(frames[-1])
    wait_for(lambda: len(gate.decisions) == 2)
    assert gate.decisions == ["face", "replay"]


def test_frames_from_before_a_fault_are_not_used(gate, camera, people):
    *before, first, second = film(people[0][2][0], 4)
    camera.script += [*before, SiteError("camera_gone", "It is unplugged."), first, second]
    leave(camera)
    wait_for(lambda: gate.decisions)
    assert (gate.decisions, gate.pulses) == (["too_brief"], 0)


def test_frames_that_waited_too_long_are_not_used(gate, camera, people, monkeypatch):
    look_ahead = Looks.look_ahead

    def held_up(*given):
        look_ahead(*given)
        CLOCK.advance(face_handler.LOST + 1)

    monkeypatch.setattr(Looks, "look_ahead", held_up)
    camera.script += film(people[0][2][0])
    leave(camera)
    wait_for(lambda: gate.decisions)
    assert gate.decisions == ["too_brief"]


def test_a_model_that_fails_on_a_worker_is_a_fault(gate, camera, people, monkeypatch):
    def fail():
        raise SiteError("bad_model", "The embedder is broken.")

    before_each_embedding(monkeypatch, fail)
    camera.script += film(people[0][2][0])
    wait_for(lambda: "bad_model" in [event.reason for event in gate.events])
    assert gate.pulses == 0
