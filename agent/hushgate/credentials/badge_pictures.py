"""Draws a badge as a QR code, and finds one in a picture."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from io import BytesIO

import numpy as np

from hushgate.capture import Source, read_frames
from hushgate.capture.frames import Sensor
from hushgate.capture.live import is_live, live_sensor, open_live
from hushgate.credentials.badges import Badge
from hushgate.credentials.lettering import draw_name, unprintable_notice
from hushgate.errors import UnusableSampleError, UsageError
from hushgate.records.people import Person
from hushgate.support.arrays import Pixels
from hushgate.support.clock import SYSTEM_CLOCK, Clock
from hushgate.support.text import ignore

PIXELS_PER_MODULE = 16
QUIET_MODULES = 4
PRINT_DPI = 300
NAME_MODULES = 8
LETTER_MODULES = 3
# A larger picture is shrunk to this, which bounds the time that a hostile one can take.
MAX_SEARCHED_PIXELS = 2048 * 1536
CAMERA_SECONDS = 30
POLL_SECONDS = 0.25


@dataclass(frozen=True)
class Caption:
    """What tells a badge from the others. No reader looks at it."""

    name: str
    detail: str = ""

    @classmethod
    def of(cls, person: Person) -> "Caption":
        """Namesakes have employee IDs. A name that cannot be printed gets the keypad number."""
        detail = f"ID {person.employee_id}" if person.employee_id else ""
        if unprintable_notice(detail or person.name):
            detail = f"No. {person.number}"
        return cls(person.name, detail)


def modules(badge: Badge) -> Pixels:
    """Return the code with its margin, one pixel for each module."""
    import zxingcpp

    code = zxingcpp.create_barcode(badge.text(), zxingcpp.BarcodeFormat.QRCode, ec_level="Q")
    bare = np.asarray(code.to_image(scale=1, add_quiet_zones=False))
    return np.pad(bare, QUIET_MODULES, constant_values=255)


def badge_png(badge: Badge, caption: Caption) -> bytes:
    """Return the code, filling the width, with the name beneath."""
    from PIL import Image

    code = modules(badge).repeat(PIXELS_PER_MODULE, 0).repeat(PIXELS_PER_MODULE, 1)
    margin = PIXELS_PER_MODULE
    size = len(code) - 2 * margin, NAME_MODULES * PIXELS_PER_MODULE
    name = draw_name(caption.name, caption.detail, size, LETTER_MODULES * PIXELS_PER_MODULE)
    beneath = np.pad(np.asarray(name), ((0, margin), (margin, margin)), constant_values=255)
    stream = BytesIO()
    Image.fromarray(np.vstack([code, beneath])).save(stream, "PNG", dpi=(PRINT_DPI, PRINT_DPI))
    return stream.getvalue()


def badge_lines(badge: Badge) -> list[str]:
    """Return the code as lines for a terminal, black on white whatever its colours."""
    dark = np.pad(modules(badge) == 0, ((0, 1), (0, 0))).astype(int)
    pairs = zip(dark[::2], dark[1::2], strict=False)
    rows = ("".join(" \u2580\u2584\u2588"[cell] for cell in top + 2 * low) for top, low in pairs)
    return [f"\x1b[30;107m{row}\x1b[0m" for row in rows]


def find_badge(pixels: Pixels) -> Badge | None:
    """Return the badge in view, or None if there is none or more than one."""
    import zxingcpp
    from PIL import Image

    height, width = pixels.shape[:2]
    if (factor := math.ceil(math.sqrt(height * width / MAX_SEARCHED_PIXELS))) > 1:
        pixels = np.asarray(Image.fromarray(pixels).reduce(factor))
    found = zxingcpp.read_barcodes(pixels, zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode))
    badges = set(filter(None, (Badge.parse(one.text) for one in found)))
    return badges.pop() if len(badges) == 1 else None


def read_badge(source: Source) -> Badge:
    for frame in read_frames(source):
        if badge := find_badge(frame.pixels):
            return badge
    raise _no_badge("The picture does not show one Hushgate badge.")


def as_badge(
    badge: Source | Badge, prompt: Callable[[str], None] = ignore, clock: Clock = SYSTEM_CLOCK
) -> Badge:
    """Take a badge, its text, a picture of it, or a camera that it will be held up to."""
    if isinstance(badge, Badge):
        return badge
    if is_live(badge):
        return _watch_for_badge(str(badge), prompt, clock)
    return (Badge.parse(badge) if isinstance(badge, str) else None) or read_badge(badge)


def _watch_for_badge(source: str, prompt: Callable[[str], None], clock: Clock) -> Badge:
    if live_sensor(source) is not Sensor.CAMERA:
        raise UsageError("bad_source", "A finger reader cannot read a badge.", "Give a camera.")
    with closing(open_live(source, clock)) as camera:
        prompt("Hold the badge up to the camera.")
        deadline = clock.monotonic() + CAMERA_SECONDS
        while clock.monotonic() < deadline:
            if (frame := camera.next_frame(POLL_SECONDS)) and (badge := find_badge(frame.pixels)):
                return badge
    raise _no_badge(f"The camera did not see one Hushgate badge in {CAMERA_SECONDS} seconds.")


def _no_badge(problem: str) -> UnusableSampleError:
    return UnusableSampleError("no_badge", problem, "Show it alone, flat, whole and sharp.")
