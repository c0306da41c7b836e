"""A badge: a QR code with a record ID and a secret that the site never keeps."""

import re
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

import numpy as np

from hushgate.capture import Source, read_frames
from hushgate.errors import UnusableSampleError, UsageError
from hushgate.support.arrays import Pixels

SECRET_BYTES = 16
PREFIX = "HG1-"
# Capitals, digits and hyphens make the smallest QR code, and every scanner can type them.
TEXT = re.compile(PREFIX + "([0-9A-F]{32})-([0-9A-F]{32})", re.IGNORECASE | re.ASCII)
PIXELS_PER_MODULE = 12
QUIET_MODULES = 2
PRINT_DPI = 300
SEARCH_SIDES = (640, 1280, 320, 2000)
# A code has three finder squares. OpenCV tries every three, so a sheet of them would stall it.
FINDERS = range(3, 31)


@dataclass(frozen=True)
class Badge:
    person_id: str
    secret: bytes = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> "Badge | None":
        found = TEXT.fullmatch(text.strip())
        return cls(found[1].lower(), bytes.fromhex(found[2])) if found else None

    @classmethod
    def require(cls, text: str) -> "Badge":
        if badge := cls.parse(text):
            return badge
        raise UsageError("bad_badge", "That is not a badge's text.", "Scan the badge again.")

    def text(self) -> str:
        return f"{PREFIX}{self.person_id}-{self.secret.hex()}".upper()

    def png(self) -> bytes:
        import cv2
        from PIL import Image

        options = cv2.QRCodeEncoder.Params()
        options.correction_level = cv2.QRCodeEncoder_CORRECT_LEVEL_M
        modules = np.asarray(cv2.QRCodeEncoder.create(options).encode(self.text()), np.uint8)
        modules = np.pad(modules, QUIET_MODULES, constant_values=255)
        pixels = modules.repeat(PIXELS_PER_MODULE, 0).repeat(PIXELS_PER_MODULE, 1)
        stream = BytesIO()
        Image.fromarray(pixels).save(stream, "PNG", dpi=(PRINT_DPI, PRINT_DPI))
        return stream.getvalue()


def find_badge(pixels: Pixels, side: int = SEARCH_SIDES[0]) -> Badge | None:
    import cv2

    grey = pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    scale = side / max(grey.shape)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    try:
        sized = cv2.resize(grey, None, None, scale, scale, method)
        detector = cv2.QRCodeDetectorAruco()
        if _count_finders(sized, detector) not in FINDERS:
            return None
        texts = detector.detectAndDecodeMulti(sized)[1]
    except (cv2.error, UnicodeError):  # Any pattern can be held up to a camera.
        return None
    badges = set(filter(None, map(Badge.parse, texts)))
    return badges.pop() if len(badges) == 1 else None


def _count_finders(grey: Any, detector: Any) -> int:
    """Count finder squares as the detector finds them: markers of 5x5 bits, up to 4 wrong."""
    import cv2

    bits = np.pad(np.zeros((3, 3), np.uint8), 1, constant_values=1)
    finder = cv2.aruco.Dictionary(cv2.aruco.Dictionary.getByteListFromBits(bits), 5, 4)
    markers = cv2.aruco.ArucoDetector(finder, detector.getArucoParameters())
    return len(markers.detectMarkers(grey)[0])


def read_badge(source: Source) -> Badge:
    for frame in read_frames(source):
        for side in SEARCH_SIDES:
            if badge := find_badge(frame.pixels, side):
                return badge
    raise UnusableSampleError(
        "no_badge",
        "The picture does not show one Hushgate badge.",
        "Show it flat, whole and sharp.",
    )


def as_badge(badge: Source | Badge) -> Badge:
    return badge if isinstance(badge, Badge) else read_badge(badge)
