import cv2
import numpy as np
import pytest
import wsq  # noqa: F401 - lets Pillow write WSQ
from PIL import Image

from hushgate import Site, UnusableSampleError, UsageError
from hushgate.capture import read_frames
from hushgate.encode.finger.encoder import FingerEncoder
from hushgate.encode.finger.minutiae import ridge_period
from hushgate.encode.finger.pipelines import NEWEST
from hushgate.rcph.pairs import Column
from hushgate.support.paths import BUNDLED_MODELS
from tests.support import FINGERS, grey, saved, shared

PROBE = grey(FINGERS / "probe/loop-1.png")
Y, X = np.indices((360, 300))
RANDOM = np.random.default_rng(0)


def turned(degrees):
    image = Image.fromarray(PROBE)
    return np.asarray(image.rotate(degrees, Image.BICUBIC, expand=True, fillcolor=int(PROBE[0, 0])))


def scaled(factor):
    return np.asarray(Image.fromarray(PROBE).resize([round(factor * n) for n in (288, 360)]))


def picture(values):
    return cv2.normalize(np.float32(values), None, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)


def noise(blur):
    return cv2.GaussianBlur(RANDOM.normal(size=X.shape), (0, 0), blur)


VARIANTS = {
    **{kind: saved(PROBE, kind) for kind in ("TIFF", "BMP", "PPM", "JPEG", "WSQ")},
    "4 bits": saved(Image.fromarray(PROBE).quantize(16), "PNG", bits=4),
    "4 bits, unscaled": PROBE >> 4,
    "4-bit PGM": b"P5 288 360 15\n" + (PROBE >> 4).tobytes(),
    "12 bits": saved(PROBE.astype(np.uint16) * 16, "PNG"),
    "16 bits": saved(PROBE.astype(np.uint16) * 257, "TIFF"),
    "colour": np.dstack([PROBE, PROBE // 2, PROBE // 3]),
    "light ridges": 255 - PROBE,
    "states 72 dpi": saved(PROBE, "PNG", dpi=(72, 72)),
    "on a large page": np.pad(PROBE, 700, constant_values=PROBE[0, 0]),
    "in a corner of a page": np.pad(PROBE, ((2400, 30), (40, 1800)), constant_values=PROBE[0, 0]),
    **{f"{degrees} degrees": turned(degrees) for degrees in (30, 90, 135, 180, 250)},
    **{f"{factor * 500:.0f} dpi": scaled(factor) for factor in (0.6, 1.4, 2, 2.4)},
}
NOT_PRINTS = {
    "white": np.full(X.shape, 255, np.uint8),
    "black": np.zeros(X.shape, np.uint8),
    "one pixel": PROBE[:1, :1],
    "a sliver": np.tile(PROBE[:70], (1, 40))[:, :3500:1] // 200,
    "gradient": picture(X + Y),
    "noise": RANDOM.integers(256, size=X.shape, dtype=np.uint8),
    **{f"noise blurred by {blur}": picture(noise(blur)) for blur in (1, 2, 3, 5, 12)},
    "smudge": picture(noise(4) - np.exp(-((X - 150) ** 2 + (Y - 180) ** 2) / 9000)),
    "smeared print": cv2.GaussianBlur(PROBE, (0, 0), 7),
    "stripes": picture(np.sin(X / 1.5)),
    "hard stripes": picture((X + 2 * Y) // 11 % 2),
    "noisy stripes": picture(np.sin((X + Y) / 2) + 4 * noise(1)),
    "rings": picture(np.sin(np.hypot(X - 150, Y - 180) / 1.5)),
    **{f"chequers of {side}": picture((X // side + Y // side) % 2) for side in (1, 4, 5, 8, 30)},
}


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_print_as_users_save_it_is_recognised(finger_site, variant):
    assert finger_site.verify(VARIANTS[variant]).person == "loop"


def test_a_stated_resolution_is_used_and_checked(finger_site):
    assert finger_site.verify(scaled(2), dpi=1000).person == "loop"
    assert finger_site.verify(scaled(2), dpi=200).decision == "unusable"
    with pytest.raises(UsageError, match="200 to 2400"):
        finger_site.verify(PROBE, dpi=72)


@pytest.mark.slow
@pytest.mark.parametrize("kind", NOT_PRINTS)
def test_what_is_not_a_print_is_unusable(finger_site, kind):
    assert finger_site.verify(NOT_PRINTS[kind]).decision == "unusable"
    with pytest.raises(UnusableSampleError):
        finger_site.enroll("Nobody", NOT_PRINTS[kind])


def test_face_photos_are_unusable(finger_site, lfw):
    photos = sorted((lfw / "strangers").iterdir())[:40]
    assert {result.decision for result in finger_site.verify_each(photos)} == {"unusable"}


def test_advice_says_what_to_do(finger_site):
    def through(opening):
        return np.where(opening, PROBE, PROBE[0, 0])

    y, x = np.indices(PROBE.shape)
    tip = through(np.hypot(x - 144, y - 180) < 42)
    assert "press harder" in finger_site.verify(tip).message
    assert "Centre the finger" in finger_site.verify(np.roll(tip, 100, axis=1)).message
    assert "Wipe the sensor" in finger_site.verify(NOT_PRINTS["smudge"]).message


@pytest.mark.outside
def test_real_prints_are_recognised_in_every_format_and_strangers_are_not(tmp_path):
    folder = shared("data/fingers/FVC2000_DB1_B")
    with Site.init(tmp_path / "site", modality="finger", walk_up=True) as site:
        for finger in (101, 102):
            site.enroll(str(finger), sorted(folder.glob(f"{finger}_[2-5].*")))
        copies = shared("data/fingers/formats")
        assert [result.person for result in site.verify_each(copies)] == ["101", "101"]
        others = site.verify_each(sorted(folder.glob("10[3-5]_*")))
        assert {result.decision for result in others} == {"no_match"}


def test_the_blotches_of_a_wet_print_are_not_taken_for_its_ridges():
    fields = np.random.default_rng(1).normal(size=(5, *PROBE.shape))
    blotches = sum(cv2.GaussianBlur(one, (0, 0), 2**n) * 3**n for n, one in enumerate(fields, 1))
    wet = np.float32(PROBE / PROBE.std() + 10 * blotches / blotches.std())
    dry = ridge_period(np.float32(PROBE), None, 0)
    assert ridge_period(wet, None, 0) > 2 * dry
    assert ridge_period(wet, None, NEWEST.prominence) == pytest.approx(dry, rel=0.1)


@pytest.mark.parametrize(
    ("model", "encoder_hash", "place", "bits"),
    [
        ("finger-1", "2c9ee4dcdd9ca868", (7.25, 26.25), "883dee8dc2f66c0910881a59b578432f"),
        ("finger-2", "285f4c4ba211b964", (4.58, 16.75), "e9ad5ac4055125961cb2d50eacf8abec"),
    ],
)
def test_a_bundled_model_gives_the_codes_that_people_enrolled(model, encoder_hash, place, bits):
    encoder = FingerEncoder(BUNDLED_MODELS / model)
    assert encoder.hash.startswith(encoder_hash)
    code = encoder.encode(next(read_frames(FINGERS / "probe/loop-1.png")), enrolling=False).features
    (row,) = code[np.hypot(*(code[:, [Column.X, Column.Y]] - place).T) < 0.1]
    recorded = np.unpackbits(np.frombuffer(bytes.fromhex(bits), np.uint8))
    # Another processor may round a logit across zero.
    assert np.count_nonzero((row[: len(recorded)] > 0) != recorded) <= 1
