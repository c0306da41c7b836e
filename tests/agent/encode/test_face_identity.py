from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from benchmarks.damage import FITTED, HELD_OUT
from hushgate import UnusableSampleError
from hushgate.capture import Frame
from hushgate.capture.frames import Sensor
from hushgate.encode.base import QualityCheck
from hushgate.encode.face.detect import Correction, align
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.encode.face.identity import _reason
from hushgate.matching.guided_capture import GuidedCapture
from tests.support import ShiftedClock, saved, shared

DAMAGE = FITTED | HELD_OUT
REASONS = {
    "blue mask": "covered_mouth",
    "hand": "covered_mouth",
    "sunglasses": "covered_eyes",
    "pixelated": "coarse",
    "JPEG quality 4": "coarse",
    "low resolution": "blurred",
    "noise": "noisy",
    "window light": "washed_out",
    "half width": "squeezed",
}


@pytest.fixture(scope="module")
def encoder(face_models):
    return FaceEncoder(face_models)


def spoiled(photo, kind):
    return np.asarray(DAMAGE[kind](Image.open(photo)))


def diagnosis(encoder, pixels):
    fault = encoder.diagnose(pixels, next(iter(encoder.detector.find(pixels)), None))
    return fault and fault.reason


@pytest.mark.parametrize("kind", REASONS)
def test_the_refusal_names_the_fault(face_site, people, kind):
    with pytest.raises(UnusableSampleError) as caught:
        face_site.enroll("new", spoiled(people[1][1][0], kind))
    assert caught.value.reason == REASONS[kind]
    assert caught.value.hint
    assert not any(map(str.isdigit, str(caught.value)))


def test_a_covered_photo_among_good_ones_is_skipped(face_site, people):
    good, other, _ = people[-1][1]
    enrolment = face_site.enroll("new", [good, spoiled(other, "blue mask")])
    assert (enrolment.samples, [one.reason for one in enrolment.skipped]) == (1, ["covered_mouth"])


def test_guided_enrolment_waits_for_the_mask_to_come_off(face_site, people):
    photo, clock, said = people[1][1][0], ShiftedClock(), []
    frames = [spoiled(photo, "blue mask")]

    def next_frame(timeout):
        clock.advance(1)
        return Frame(frames.pop() if frames else np.asarray(Image.open(photo)))

    camera = SimpleNamespace(label="camera", sensor=Sensor.CAMERA, next_frame=next_frame)
    assert GuidedCapture(face_site.matcher(), camera, said.append, clock).enrolment()
    assert "mouth is covered" in said[1]


def test_a_capture_check_cannot_let_a_mask_enrol(face_models, people):
    lenient = FaceEncoder(face_models)
    lenient.quality_check = QualityCheck(lambda measurements: None)
    frame = Frame(spoiled(people[1][1][0], "blue mask"))
    assert lenient.encode(frame, enrolling=False).features.any()
    with pytest.raises(UnusableSampleError, match="mouth is covered"):
        lenient.encode(frame, enrolling=True)


def test_grey_faces_with_glasses_and_beards_are_sound(encoder):
    for person in (2, 6, 11, 14, 28, 31, 37):
        photo = Image.open(shared("data/faces/orl") / f"s{person}/1.pgm").convert("RGB")
        assert diagnosis(encoder, np.asarray(photo)) is None


def test_a_webcam_face_in_window_light_is_never_called_coarse(encoder):
    frames = sorted(shared("data/faces/nuaa/live/0013/01_07_03_0").iterdir())
    named = {diagnosis(encoder, np.asarray(Image.open(frame))) for frame in frames}
    assert named - {None} == {"washed_out"}


def test_the_detectors_mild_doubt_refuses_only_with_another_sign():
    assert _reason({"confidence": 0.885}) is None
    assert _reason({"confidence": 0.885, "mouth": -1.5}) == "covered_mouth"
    assert _reason({"confidence": 0.85}) == "unclear"


def test_everyone_masked_enrols_nobody(encoder, lfw):
    for person in sorted((lfw / "enrol").iterdir())[:20]:
        for photo in person.iterdir():
            with pytest.raises(UnusableSampleError):
                encoder.encode(Frame(spoiled(photo, "blue mask")), enrolling=True)


def test_a_camera_that_is_upside_down_matches_no_stranger(face_site, people, lfw):
    for name, photos, probes in people[-4:]:
        face_site.enroll(name, [spoiled(photo, "upside down") for photo in photos])
        assert face_site.verify(probes[0]).person == name
    for photo in sorted((lfw / "strangers").iterdir())[::100]:
        assert not face_site.verify(spoiled(photo, "upside down"))


@pytest.mark.parametrize("turns", range(4))
def test_a_turned_picture_gives_the_upright_embedding(encoder, people, turns):
    for _, photos, _ in people:
        upright = np.asarray(Image.open(photos[0]))
        expected = encoder.embed(align(upright, encoder.detector.find(upright)[0].landmarks))
        turned = np.ascontiguousarray(np.rot90(upright, turns))
        assert (encoder.encode(Frame(turned), enrolling=False).features == expected).all()


@pytest.mark.parametrize(
    "view", [Correction(1), Correction(2), Correction(3), Correction(widening=2)]
)
def test_a_view_knows_where_a_point_goes(view):
    picture = np.zeros((200, 300, 3), np.uint8)
    picture[39:41, 59:61] = 255
    seen = view.of(picture)[..., 0]
    place = view.place(np.array([60, 40], np.float32), picture) * seen.shape[::-1]
    assert seen[round(place[1]), round(place[0])] == 255


def test_a_stream_at_half_width_is_matched_and_named(face_site, encoder, people):
    scene = Image.new("RGB", (1920, 1080), "grey")
    scene.paste(Image.open(people[1][2][0]).resize((700, 700)), (610, 190))
    narrow = np.asarray(scene.resize((960, 1080)))
    assert face_site.verify(narrow).person == people[1][0]
    assert diagnosis(encoder, narrow) == "squeezed"


@pytest.mark.parametrize(
    ("kind", "reason"),
    [("upside down", "upside_down"), ("on its side", "on_its_side"), ("hand", "covered_mouth")],
)
def test_diagnosis_names_what_the_gate_sees(encoder, people, kind, reason):
    assert diagnosis(encoder, spoiled(people[1][1][0], kind)) == reason


def test_an_empty_scene_has_no_diagnosis(encoder):
    assert encoder.diagnose(np.full((480, 640, 3), 120, np.uint8), None) is None


def test_a_small_face_in_a_large_photo_is_found(face_site, people):
    scene = Image.new("RGB", (6000, 1500), "grey")
    scene.paste(Image.open(people[1][2][0]).resize((130, 130)), (4000, 900))
    assert face_site.verify(saved(scene, "JPEG", quality=92)).person == people[1][0]
