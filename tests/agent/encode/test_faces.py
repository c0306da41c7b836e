import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFilter

from hushgate import UnusableSampleError
from hushgate.encode.face.detect import TEMPLATE, align
from tests.support import FACE_PEOPLE


def framed(*placed, size=(1920, 1080)):
    frame = Image.new("RGB", size, (110, 120, 130))
    for photo, side, corner in placed:
        frame.paste(photo.resize((side, side), Image.Resampling.LANCZOS), corner)
    return frame


FRAMINGS = {
    "grey": lambda photo: photo.convert("L"),
    "palette": lambda photo: photo.quantize().convert("RGB"),
    "tight crop": lambda photo: photo.crop((78, 66, 172, 186)),
    "close-up": lambda photo: photo.crop((60, 50, 190, 200)).resize((2600, 3000)),
    "small in 1080p": lambda photo: framed((photo, 130, (1500, 700))),
    "medium in 1080p": lambda photo: framed((photo, 400, (100, 50))),
    "tilted": lambda photo: photo.rotate(25, Image.Resampling.BICUBIC),
    "dim": lambda photo: photo.point(lambda level: level // 3),
}
SPOILED = {
    "blurred": lambda photo: photo.filter(ImageFilter.GaussianBlur(4)),
    "too_dark": lambda photo: photo.point(lambda level: level // 14),
    "too_small": lambda photo: framed((photo, 50, (200, 200)), size=(640, 480)),
    "no_face": lambda photo: Image.new("RGB", photo.size, "white"),
}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_framing_does_not_change_the_answer(face_site, people, stranger, framing):
    for name, photo in [(None, stranger), *((one[0], one[2][0]) for one in people[:FACE_PEOPLE])]:
        result = face_site.verify(np.asarray(FRAMINGS[framing](Image.open(photo))))
        assert (result.person, result.decision) == (name, "match" if name else "no_match")


@pytest.mark.parametrize("reason", SPOILED)
def test_poor_pictures_are_unusable_with_advice(face_site, people, reason):
    pixels = np.asarray(SPOILED[reason](Image.open(people[-1][1][0])))
    result = face_site.verify(pixels)
    assert (bool(result), result.decision, result.reason) == (False, "unusable", reason)
    with pytest.raises(UnusableSampleError) as caught:
        face_site.enroll("new", pixels)
    assert caught.value.hint


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (5000, 2, 3), (31, 33, 3)])
def test_odd_shapes_have_no_face(face_site, shape):
    assert face_site.verify(np.full(shape, 128, np.uint8)).reason == "no_face"


def test_heic(face_site, people):
    # Only the encoder comes from pillow-heif; its Pillow plug-in stays unregistered.
    import pillow_heif

    stream = io.BytesIO()
    pillow_heif.from_pillow(Image.open(people[0][2][0])).save(stream)
    assert face_site.verify(stream.getvalue()).person == people[0][0]


def test_verification_takes_the_largest_face(face_site, people):
    first, second = (Image.open(person[2][0]) for person in people[:2])
    for sides, winner in (((700, 500), 0), ((400, 800), 1), ((200, 150), 0)):
        frame = framed((first, sides[0], (0, 0)), (second, sides[1], (1000, 0)))
        assert face_site.verify(np.asarray(frame)).person == people[winner][0]


def test_enrolment_refuses_two_faces_of_like_size_only(face_site, people):
    subject, other = (Image.open(person[1][0]) for person in people[-2:])
    for side in (150, 250, 300, 350, 400, 450, 500, 800):
        pair = framed((subject, side, (0, 0)), (other, side * 3 // 4, (1000, 0)))
        with pytest.raises(UnusableSampleError, match="two faces"):
            face_site.enroll("new", np.asarray(pair))
    face_site.enroll("new", np.asarray(framed((subject, 900, (0, 0)), (other, 300, (1000, 0)))))
    assert face_site.verify(people[-2][2][0]).person == "new"


@pytest.mark.parametrize(("ones", "others"), [(1, 1), (3, 1), (3, 3)])
def test_samples_must_be_one_person(face_site, people, ones, others):
    mixed = people[-1][1][:ones] + people[-2][1][:others]
    with pytest.raises(UnusableSampleError, match="same person"):
        face_site.enroll("new", mixed)
    assert face_site.verify(mixed).reason == "not_one_person"


def test_video_enrols_and_verifies_despite_empty_frames(face_site, people):
    _, photos, probes = people[-1]
    writer = cv2.VideoWriter("clip.mp4", cv2.VideoWriter.fourcc(*"mp4v"), 10, (250, 250))
    for frame in [np.zeros((250, 250, 3), np.uint8), *(cv2.imread(str(one)) for one in photos)]:
        for _ in range(6):
            writer.write(frame)
    writer.release()
    assert face_site.enroll("new", "clip.mp4").samples == 9
    assert face_site.verify(probes[0]).person == face_site.verify("clip.mp4").person == "new"


def test_alignment_puts_landmarks_on_the_template():
    points = TEMPLATE * 1.5 * np.exp(0.4j) + (120 + 40j)
    picture = np.zeros((400, 400, 3), np.uint8)
    for point in points:
        cv2.circle(picture, (round(point.real), round(point.imag)), 3, (255, 255, 255), -1)
    crop = align(picture, np.stack([points.real, points.imag], axis=1).astype(np.float32))
    assert all(crop[round(point.imag), round(point.real), 0] > 200 for point in TEMPLATE)
