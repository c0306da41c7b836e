"""Several faces in the zone at once."""

import cv2
import numpy as np
import pytest

from hushgate import Site
from hushgate.capture import read_frames
from hushgate.encode.face.detect import Face
from hushgate.gate.places import faces_to_try
from tests.agent.gate.test_badges_at_the_gate import leave
from tests.simulators.doorway import CLOCK, Feed, RunningGate, noisy, view, with_badge
from tests.support import shared


def beside(host, visitor, apart=330):
    """Two LFW photos in a wide frame. The visitor's face is the larger."""
    frame = np.full((480, 900, 3), 120, np.uint8)
    for photo, side, middle in ((host, 190, 280), (visitor, 310, 280 + apart)):
        frame[:, middle - 70 : middle + 70] = view(photo, side)[:, 250:390]
    return frame


def stay(camera, *frames):
    for frame in frames:
        camera.show(noisy(frame))
        CLOCK.advance(0.2)


@pytest.fixture
def camera():
    return Feed()


@pytest.fixture
def badge_site(face_models, people):
    with Site.init("site", modality="face", models=face_models) as site:
        site.enroll("Ana", people[0][1], badge="ana.png")
        yield site


def test_the_largest_face_and_at_most_two_that_stand_clear_are_tried():
    def tried(*lefts):
        box = np.full(2, 100)
        faces = [Face(np.array([left, 0]), box, box, 1) for left in lefts]
        return [face.centre[0] for face in faces_to_try(faces)]

    assert tried(0, 200, 400, 600) == [0, 200, 400]
    assert tried(0, 190, 400) == [0, 400]
    assert tried(0, 300, 450) == [0]


def test_each_gets_one_decision_though_they_change_places(face_site, camera, people, stranger):
    both = beside(people[0][2][0], stranger)
    with RunningGate(face_site.folder, camera, allow_photos=True) as gate:
        stay(camera, *[both] * 3)
        assert gate.decisions == ["face"]
        stay(camera, *[both[:, ::-1].copy()] * 8)
        leave(camera)
    assert (gate.decisions, gate.pulses) == (["face", "not_recognised"], 1)


def test_a_host_who_is_too_near_is_asked_for_and_keeps_their_badge_s_turn(
    badge_site, camera, people, stranger
):
    close = beside(people[0][2][0], stranger, apart=150)
    with RunningGate(badge_site.folder, camera, allow_photos=True) as gate:
        stay(camera, with_badge(close, "ana.png"), *[close] * 10)
        assert "one_at_a_time" in gate.reasons("prompt") and gate.pulses == 0
        stay(camera, *[beside(people[0][2][0], stranger)] * 3)
    assert gate.decisions == ["not_recognised", "face"]


def test_someone_close_behind_is_no_bother(face_site, camera, people, stranger):
    with RunningGate(face_site.folder, camera, allow_photos=True) as gate:
        stay(camera, *[beside(stranger, people[0][2][0], apart=150)] * 6)
    assert (gate.decisions, gate.reasons("prompt")) == (["face"], [])


@pytest.mark.parametrize("visitor_alone", [0, 8])
def test_a_badge_finds_its_holder_and_blames_no_visitor(
    badge_site, camera, people, stranger, visitor_alone
):
    both, alone = beside(people[0][2][0], stranger), beside(None, stranger)
    with RunningGate(badge_site.folder, camera, allow_photos=True) as gate:
        stay(camera, *[with_badge(alone, "ana.png")] * visitor_alone)
        stay(camera, *[with_badge(both, "ana.png")] * 6)
        leave(camera)
    named = [event.kind for event in gate.events if event.person_id]
    assert (named, gate.pulses) == (["granted"], 1)


@pytest.mark.parametrize(("kind", "expected"), [("live", ["face"]), ("print", [])])
def test_a_host_beside_a_larger_visitor_is_admitted_and_a_print_of_them_is_not(
    camera, kind, expected
):
    nuaa = shared("data/faces/nuaa")
    models = {"models": shared("models/sface"), "liveness": shared("models/minivision")}
    with Site.init("site", modality="face", walk_up=True, **models) as site:
        site.enroll("Imre Vale", sorted((nuaa / "live/0001/00_00_01_0").iterdir())[::4])
        detector = site.matcher().encoder.detector

    def half(subject, size):
        frames = [
            next(read_frames(one)).pixels for one in sorted(sorted(subject.iterdir())[1].iterdir())
        ]
        face = detector.find(frames[0])[0]
        scale = size / face.size
        move = np.column_stack([scale * np.eye(2), (200, 240) - scale * face.centre])
        return [
            cv2.warpAffine(one, move, (400, 480), borderMode=cv2.BORDER_REPLICATE) for one in frames
        ]

    halves = half(nuaa / kind / "0001", 130), half(nuaa / "live/0005", 150)
    with RunningGate(site.folder, camera) as gate:
        stay(camera, *map(np.hstack, zip(*halves, strict=True)))
    assert gate.reasons("granted") == expected
    assert sorted(gate.reasons("denied")) == ["not_recognised"] + ["spoof"] * (kind == "print")
