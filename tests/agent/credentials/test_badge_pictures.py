"""Badges as they are drawn, printed and held up."""

import os
import shutil
import subprocess
import time
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import pytest
import zxingcpp
from PIL import Image, features

from hushgate import Badge, Site, UnusableSampleError, UsageError
from hushgate.capture.live import camera
from hushgate.credentials import badge_pictures, lettering
from hushgate.credentials.badge_pictures import Caption, as_badge, badge_png, find_badge, modules
from hushgate.credentials.badge_sheets import CARDS, STICKERS, badge_sheet
from hushgate.credentials.lettering import draw_name, unprintable_notice
from tests.support import FINGERS

BADGE, OTHER = Badge(bytes(range(16))), Badge(bytes(range(1, 17)))
NAMES = ["José Łukasz", "محمد الخطيب", "שרה כהן", "क्षितिज श्रीवास्तव", "สมชาย", "Bo (x)\\", "W" * 200]
DPI = 127  # Five pixels a millimetre.


def needs(is_there, package):
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {package}")


def picture(badge, width):
    drawn = Image.open(BytesIO(badge_png(badge, Caption("Ana"))))
    return drawn.resize((width, drawn.height * width // drawn.width), Image.LANCZOS)


def ink(name):
    """Return the name's dark pixels, without the white around them."""
    dark = np.asarray(draw_name(name, "", (600, 200), 60)) < 128
    rows, columns = np.nonzero(dark)
    return dark[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


@pytest.mark.parametrize(
    ("width", "frame"), [(100, (640, 480)), (200, (1920, 1080)), (400, (4032, 3024))]
)
def test_a_small_turned_badge_is_read_in_light_and_dark_mode(width, frame):
    scene = Image.new("RGB", frame, "grey")
    scene.paste(picture(BADGE, width).rotate(20, Image.BICUBIC, True, fillcolor=128), (300, 200))
    assert find_badge(np.asarray(scene)) == find_badge(255 - np.asarray(scene)) == BADGE


def test_two_badges_in_view_give_none_but_one_twice_is_read():
    one, other = (modules(badge).repeat(4, 0).repeat(4, 1) for badge in (BADGE, OTHER))
    assert find_badge(np.hstack([one, other])) is find_badge(np.hstack([one, 255 - other])) is None
    assert find_badge(np.hstack([one, one])) == BADGE


def test_the_picture_is_a_square_code_with_the_name_beneath():
    ana, bo = (np.asarray(Image.open(BytesIO(badge_png(BADGE, Caption(x))))) for x in ("Ana", "Bo"))
    side = ana.shape[1]
    assert (ana[:side] == bo[:side]).all() and (ana[side:] != bo[side:]).any()
    assert find_badge(ana[:side]) == BADGE


@pytest.mark.outside
def test_letters_join_and_run_from_right_to_left():
    needs(features.check_feature("raqm"), "libfribidi0")
    assert not any(map(unprintable_notice, NAMES))
    assert (
        cv2.connectedComponents(ink("محمد").astype(np.uint8))[0] == 2
    )  # One shape, and the paper.
    # Lamed, the first letter, is the only one that rises above the others.
    top = ink("לממממ")[0]
    assert np.flatnonzero(top).min() > 0.7 * len(top)


def test_what_cannot_be_printed_is_left_out_and_reported(monkeypatch):
    monkeypatch.setattr(lettering, "_system_font", lambda _: None)
    assert "fonts-noto-cjk" in unprintable_notice("王伟").message
    assert np.array_equal(ink("王伟"), ink("…"))
    monkeypatch.setattr(features, "check_feature", lambda _: False)
    assert "libfribidi0" in unprintable_notice("محمد").message
    assert unprintable_notice("José Иванов") is None


@pytest.mark.outside
def test_a_system_font_prints_what_the_packaged_one_lacks():
    needs(shutil.which("fc-match") and Path("/usr/share/fonts/truetype/dejavu").exists(), "DejaVu")
    assert unprintable_notice("Արամ") is None and not np.array_equal(ink("Արամ"), ink("…"))


@pytest.mark.outside
@pytest.mark.parametrize(("layout", "pages"), [(CARDS, 2), (STICKERS, 1)])
def test_a_sheet_reads_back_in_order_and_fits_a4_and_letter(layout, pages):
    needs(shutil.which("pdftoppm"), "poppler-utils")
    badges = [(Badge.new(), Caption(name, "ID 7")) for name in NAMES * 2]
    Path("sheet.pdf").write_bytes(badge_sheet(badges, layout))
    subprocess.run(["pdftoppm", "-r", str(DPI), "-gray", "sheet.pdf", "page"], check=True)
    rendered = [np.asarray(Image.open(one)) for one in sorted(Path().glob("page*"))]
    assert len(rendered) == pages
    width, height = (85.6, 54) if layout is CARDS else (30, 38)
    for place, (badge, _) in enumerate(badges):
        page, place = divmod(place, layout.columns * layout.rows)
        left = 105 + (place % layout.columns - layout.columns / 2) * width
        top = 148.5 + (place // layout.columns - layout.rows / 2) * height
        cut = Image.fromarray(rendered[page]).crop(
            [5 * x for x in (left, top, left + width, top + height)]
        )
        assert [one.text for one in zxingcpp.read_barcodes(cut, zxingcpp.BarcodeFormat.QRCode)] == [
            badge.text()
        ]
    # Letter is 18 mm shorter than A4, and a printer leaves 6 mm blank.
    rows, columns = np.nonzero(rendered[0] < 250)
    assert (
        15 < rows.min() / 5 < rows.max() / 5 < 273
        and 6 < columns.min() / 5 < columns.max() / 5 < 204
    )
    text = subprocess.check_output(["pdftotext", "sheet.pdf", "-"], text=True)
    assert all(f"{NAMES[one]} ID 7" in text for one in (0, 3, 5))


class Webcam:
    """Stands in for V4L2, and shows one picture."""

    def __init__(self, pixels):
        self.pixels = pixels

    def grab(self):
        time.sleep(0.01)
        return True

    def retrieve(self):
        return True, self.pixels.copy()

    def get(self, _):
        return 0

    def release(self):
        pass


@pytest.mark.slow
def test_a_badge_is_held_up_to_a_camera(run, monkeypatch):
    with Site.init("site", modality="finger") as site:
        made = site.enroll("Ana", FINGERS / "enrol/loop", badge=True)
    webcam = Webcam(np.asarray(picture(Badge.require(made.badge_text), 200).convert("RGB")))
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: webcam)
    monkeypatch.setattr(camera, "WARM_UP_SECONDS", 0)
    verified = run("verify", "--badge", "camera:0", FINGERS / "probe/loop-1.png")
    assert verified.exit_code == 0 and "Hold the badge up" in verified.stderr
    assert run("badge", "add", "Ana", "--with", "camera:0", "--out", "phone.png").exit_code == 0
    webcam.pixels = np.full((48, 64, 3), 128, np.uint8)
    monkeypatch.setattr(badge_pictures, "CAMERA_SECONDS", 0.2)
    with pytest.raises(UnusableSampleError, match="did not see"):
        as_badge("camera:0")
    with pytest.raises(UsageError, match="finger reader"):
        as_badge("fprint:")
