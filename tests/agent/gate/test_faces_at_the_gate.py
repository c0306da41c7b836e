import cv2
import numpy as np
import pytest

from hushgate import SiteError
from hushgate.capture import Frame
from hushgate.gate import face_handler
from hushgate.matching import authenticator
from tests.simulators.doorway import CLOCK, Feed, RunningGate, noisy, view, wait_for
from tests.support import shared

EMPTY = view()


def leave(camera):
    CLOCK.advance(face_handler.LOST + 0.1)
    camera.show(EMPTY)


@pytest.fixture
def camera():
    return Feed()


@pytest.fixture
def gate(face_site, camera):
    with RunningGate(face_site.folder, camera, allow_photos=True) as running:
        camera.show(EMPTY)
        yield running


def test_each_of_a_queue_gets_one_decision_of_their_own(gate, camera, people, stranger):
    queue = [people[0][2][0], stranger, people[1][2][0]]
    for count, photo in enumerate(queue, 1):
        camera.hold(view(photo), 1, until=lambda count=count: len(gate.decisions) == count)
    assert gate.decisions == ["face", "not_recognised", "face"]
    granted = [event.person_id for event in gate.events if event.kind == "granted"]
    assert granted == [gate.site.person(name).id for name, *_ in people[:2]]
    assert gate.pulses == 2


def test_a_visit_gets_three_searches_on_ever_more_frames(gate, camera, stranger, monkeypatch):
    searches, identify = [], authenticator.identify

    def counted(store, samples, *others):
        searches.extend(map(len, samples.values()))
        return identify(store, samples, *others)

    monkeypatch.setattr(authenticator, "identify", counted)
    camera.hold(view(stranger), 2, until=lambda: gate.decisions)
    assert (searches, gate.decisions) == ([3, 6, 9], ["not_recognised"])


def test_passers_by_are_ignored_and_hide_nobody(gate, camera, people, stranger):
    photo = people[0][2][0]
    aside = np.roll(view(photo), 285, axis=1)
    camera.hold(aside, 0.6)
    camera.hold(view(photo, side=90), 0.6)
    assert gate.decisions == []
    both = np.roll(view(stranger), 285, axis=1)
    both[:, 170:450] = view(photo, side=280)[:, 170:450]
    camera.hold(both, until=lambda: gate.decisions)
    assert gate.decisions == ["face"]


def test_enrolments_and_revocations_apply_at_once(gate, camera, face_site, people):
    name, photos, probes = people[-1]
    face_site.enroll(name, photos)
    face_site.revoke(people[0][0])
    camera.hold(view(probes[0]), until=lambda: gate.decisions)
    camera.hold(view(people[0][2][0]), until=lambda: len(gate.decisions) == 2)
    assert gate.decisions == ["face", "not_recognised"]


@pytest.mark.parametrize("first", [0, 5, 11])
def test_a_replay_is_refused_whichever_frame_is_examined(gate, camera, people, first):
    frames = [noisy(view(people[0][2][0])) for _ in range(12)]
    camera.show(*frames)
    assert gate.decisions == ["face"]
    leave(camera)
    stamped = frames[first].copy()
    stamped[:10, :50] = 0
    camera.show(stamped, *frames[first + 1 :])
    assert gate.decisions[1:] == ["replay"]


def test_frames_that_the_camera_dropped_are_known_too(gate, camera, people):
    frames = [noisy(view(people[0][2][0])) for _ in range(6)]
    camera.show(*frames[:2], Frame(frames[5], dropped=tuple(frames[2:5])))
    leave(camera)
    camera.show(*frames[2:5])
    assert gate.decisions == ["face", "replay"]


def test_two_frames_are_too_few_however_often_they_come(gate, camera, people):
    frames = [noisy(view(people[0][2][0])) for _ in range(2)]
    camera.show(*frames * 6)
    leave(camera)
    assert (gate.decisions, gate.pulses) == (["still_picture"], 0)


def test_an_unchanging_empty_scene_ends_a_visit_and_is_no_fault(gate, camera, people):
    for _ in range(2):
        camera.show(*(noisy(view(people[0][2][0])) for _ in range(3)))
        for _ in range(20):
            CLOCK.advance(0.4)
            camera.show(EMPTY)
    assert (gate.decisions, gate.reasons("fault")) == (["face", "face"], [])


def test_one_frame_of_someone_enrolled_does_not_help_a_stranger(gate, camera, people, stranger):
    for photo in [stranger, stranger, people[0][2][0]] * 5:
        CLOCK.advance(0.2)
        camera.show(noisy(view(photo)))
    assert (gate.decisions, gate.pulses) == (["not_recognised"], 0)


def test_someone_who_looks_away_and_back_gets_no_second_decision(gate, camera, people, stranger):
    for photo in [people[0][2][0]] * 3 + [stranger] * 3 + [people[0][2][0]] * 5:
        CLOCK.advance(0.2)
        camera.show(noisy(view(photo)))
    leave(camera)
    assert gate.decisions == ["face"]


@pytest.mark.parametrize(
    ("prompt", "spoil"),
    [
        ("too_far", lambda photo: view(photo, side=90)),
        ("blurred", lambda photo: cv2.GaussianBlur(view(photo), (0, 0), 14)),
        ("too_dark", lambda photo: view(photo) // 9),
    ],
)
def test_advice_is_a_prompt_and_the_wasted_visit_an_event(gate, camera, people, prompt, spoil):
    for _ in range(4):
        camera.show(noisy(spoil(people[0][2][0])))
        CLOCK.advance(0.55)
    leave(camera)
    assert (set(gate.reasons("prompt")), gate.decisions) == ({prompt}, ["no_usable_frame"])
    assert "prompt" not in {event.kind for event in gate.site.events.read()}


def test_a_frozen_camera_opens_nothing(face_site, camera, people, stranger):
    with RunningGate(face_site.folder, camera, allow_photos=True) as gate:
        camera.show(*[view(people[0][2][0])] * 20)
        frozen = view(stranger)
        wait_for(lambda: camera.show(frozen) or CLOCK.advance(0.4) or gate.reasons("fault"))
    assert (gate.reasons("fault"), gate.pulses) == (["frozen"], 0)


def test_without_liveness_no_door_is_driven(face_site, camera, people):
    with RunningGate(face_site.folder, camera) as gate:
        camera.hold(view(people[0][2][0]), until=lambda: gate.decisions)
    assert (gate.decisions, gate.pulses) == (["no_liveness"], 0)


def test_a_fault_is_logged_once_without_its_words_and_passes(gate, camera, people):
    camera.show(*[SiteError("camera_gone", "Gone.")] * 3, ValueError("pixels"))
    camera.hold(view(people[0][2][0]), until=lambda: gate.reasons("recovered"))
    logged = [event.reason for event in gate.site.events.read() if event.kind == "fault"]
    assert (logged, gate.decisions) == (["camera_gone", "unexpected"], ["face"])


def test_a_wrong_liveness_folder_stops_the_gate_from_starting(face_site, camera):
    settings = {"liveness": str(shared("models/face"))}
    with pytest.raises(SiteError, match="crop scale"):
        RunningGate(face_site.folder, gate=settings).site.gate([camera])
