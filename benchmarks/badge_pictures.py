"""Reads simulated phones that show a badge, beside OpenCV; and times a roster to a print sheet."""

import argparse
import csv
import math
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import zxingcpp
from PIL import Image

from benchmarks import common
from hushgate import Site, throw_away_folder
from hushgate.credentials.badge_pictures import Caption, badge_png, find_badge
from hushgate.credentials.badges import Badge
from hushgate.credentials.issuing import open_badge
from hushgate.support.arrays import Pixels


@dataclass(frozen=True)
class Kind:
    side: int  # The picture's width in the frame, with the code's margin.
    frame: tuple[int, int] = (640, 480)
    is_inverted: bool = False


KINDS = {
    "200 px in 640 x 480": Kind(200),
    "130 px": Kind(130),
    "100 px": Kind(100),
    "200 px, inverted": Kind(200, is_inverted=True),
    "200 px in 1920 x 1080": Kind(200, (1920, 1080)),
}
HARDER_KINDS = {
    "80 px": Kind(80),
    "100 px, inverted, in 1920 x 1080": Kind(100, (1920, 1080), is_inverted=True),
    "1,200 px in 4032 x 3024": Kind(1200, (4032, 3024)),
}
MAX_TURN_DEGREES = 25
MAX_CORNER_SHIFT = 0.06
BLUR_PIXELS = (0.5, 1.0)
NOISE_LEVELS = 6
JPEG_QUALITY = 80
# Large frames are slow to make, so there are fewer of them.
MAX_PIXELS_OF_A_KIND = 30 * 1920 * 1080


def held_up(badge: Badge, kind: Kind, background: Pixels, random: np.random.Generator) -> Pixels:
    """Return a frame in which a phone shows the badge's picture, turned, tilted and washed out."""
    shown = np.asarray(Image.open(BytesIO(badge_png(badge, Caption("Ana Lee")))), np.float32) / 255
    dark, light = random.uniform(20, 70), random.uniform(170, 245)
    shown = dark + (light - dark) * (1 - shown if kind.is_inverted else shown)
    scale = kind.side / shown.shape[1]
    small = cv2.resize(shown, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    phone = np.pad(small, kind.side // 20, constant_values=15)
    height, width = phone.shape
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    angle = np.radians(random.uniform(-MAX_TURN_DEGREES, MAX_TURN_DEGREES))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    seen = (
        corners + kind.side * random.uniform(-MAX_CORNER_SHIFT, MAX_CORNER_SHIFT, (4, 2))
    ) @ turn
    seen += random.uniform(-seen.min(axis=0), np.array(kind.frame) - seen.max(axis=0))
    warp = cv2.getPerspectiveTransform(corners, seen.astype(np.float32))
    frame = cv2.resize(background, kind.frame).astype(np.float32)
    cv2.warpPerspective(
        np.dstack([phone] * 3), warp, kind.frame, frame, borderMode=cv2.BORDER_TRANSPARENT
    )
    blurred = cv2.GaussianBlur(frame, (0, 0), random.uniform(*BLUR_PIXELS))
    noisy = blurred + NOISE_LEVELS * random.standard_normal(frame.shape, np.float32)
    stream = BytesIO()
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(stream, "JPEG", quality=JPEG_QUALITY)
    return np.asarray(Image.open(stream))


def with_opencv(pixels: Pixels) -> Badge | None:
    return Badge.parse(cv2.QRCodeDetector().detectAndDecode(pixels)[0])


def reading(most_phones: int, seed: int) -> None:
    backgrounds = sorted(common.shared("data/faces/nuaa/live").rglob("*.jpg"))
    random, rows = np.random.default_rng(seed), []
    cv2.setNumThreads(1)
    for label, kind in (KINDS | HARDER_KINDS).items():
        phones = min(most_phones, MAX_PIXELS_OF_A_KIND // math.prod(kind.frame))
        read, seconds = np.zeros((phones, 2), int), np.zeros((phones, 2))
        for phone in range(phones):
            badge = Badge(random.bytes(16))
            background = Image.open(backgrounds[random.integers(len(backgrounds))]).convert("RGB")
            frame = held_up(badge, kind, np.asarray(background), random)
            for place, reader in enumerate((find_badge, with_opencv)):
                began = time.process_time()
                read[phone, place] = reader(frame) == badge
                seconds[phone, place] = time.process_time() - began
        times = (f"{1000 * one:.0f} ms" for one in np.median(seconds, axis=0))
        rows.append([label, phones, *read.sum(axis=0), *times])
    header = ["Phones", "Hushgate", "OpenCV", "Hushgate's time", "OpenCV's time"]
    common.print_table(["Badge's width, and frame", *header], rows)


def roster_to_sheet(people: int) -> None:
    """One photo each, as HR has. The baseline is the same import as walk-up, with no badges."""
    lfw, rows = common.shared("data/faces/lfw"), []
    photos = [min(one.iterdir()) for one in sorted((lfw / "enrol").iterdir())]
    photos = (photos + sorted((lfw / "strangers").iterdir()))[:people]
    with throw_away_folder() as folder:
        sheet = folder / "badges.pdf"
        (folder / "photos").mkdir()
        with open(folder / "staff.csv", "w", newline="") as file:
            csv.writer(file).writerow(["Name", "Employee ID"])
            for number, photo in enumerate(photos, 1000):
                shutil.copy(photo, folder / f"photos/{number}.jpg")
                csv.writer(file).writerow([photo.stem[:-5].replace("_", " "), number])
        for label, more in ("With a print sheet", ["--badges", sheet]), ("Walk-up", []):
            models, path = common.shared("models/sface"), folder / label
            Site.init(path, modality="face", models=models, walk_up=not more).close()
            given = ["roster", folder / "staff.csv", "--add", "--photos", folder / "photos", *more]
            began = time.perf_counter()
            done = subprocess.run(
                common.hushgate_command("--site", path, *given), capture_output=True, text=True
            )
            seconds = time.perf_counter() - began
            print(*(one for one in done.stderr.splitlines() if "Not enrolled" in one), sep="\n")
            with Site(path) as site:
                enrolled = sum(bool(one.credentials) for one in site.list())
                read = badges_that_open(site, sheet) if more else ""
            rows.append([label, f"{enrolled} of {len(photos)}", read, f"{seconds:.1f} s"])
        common.print_table(["Import", "Enrolled", "Badges read back", "Time"], rows)
        print(f"The sheet has {sheet.stat().st_size / 1e6:.1f} MB.")


def badges_that_open(site: Site, sheet: Path) -> int:
    """Render the sheet with Poppler, and count the people whom its codes belong to."""
    if not shutil.which("pdftoppm"):
        sys.exit("Install poppler-utils.")
    subprocess.run(["pdftoppm", "-r", "100", "-gray", sheet, sheet.with_name("page")], check=True)
    pages = map(Image.open, sheet.parent.glob("page*.pgm"))
    qr = zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode)
    codes = (
        Badge.require(code.text) for page in pages for code in zxingcpp.read_barcodes(page, qr)
    )
    return len({claim.person.id for code in codes if (claim := open_badge(site.store, code))})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["reading", "sheet"])
    parser.add_argument("--phones", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--people", type=int, default=150)
    options = parser.parse_args()
    common.print_machine()
    if options.part == "reading":
        reading(options.phones, options.seed)
    else:
        roster_to_sheet(options.people)


if __name__ == "__main__":
    main()
