"""Decodes a still image by its content, whatever the file is called."""

import re
import warnings
from io import BytesIO
from typing import BinaryIO

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from hushgate.capture import wsq
from hushgate.errors import UnusableSampleError
from hushgate.support import limits
from hushgate.support.arrays import Pixels

PREVIEW_SIDE, PREVIEW_QUALITY = 640, 75
# A fixed list keeps out the plug-ins that start other programs, such as EPS.
FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "TIFF", "WEBP", "AVIF", "JPEG2000")
# Larger images are shrunk by a whole factor, to no less than this, to bound memory.
WORKING_SIDE = 2000
SENSOR_DEPTHS = (8, 10, 12, 14, 16)
# 14-bit data in a 16-bit file leaves the high byte below this.
NEARLY_BLACK = 64

# For a JPEG that lacks its end marker.
JPEG_END = b"\xff\xd9"
PROGRESSIVE_FRAME, SCAN = 0xC2, 0xDA
COEFFICIENTS = 64
# The decoder reads a few bytes ahead of the last block.
FILLERS = (b"\x00" * 32, b"\xaa" * 32)
# A marker that a length follows, so neither a stuffed byte nor a restart.
SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)


def decode_image(stream: BinaryIO, working_side: int = WORKING_SIDE) -> tuple[Pixels, float]:
    """Return HxW grey or HxWx3 RGB pixels, upright, and their scale against the file's."""
    try:
        if stream.read(len(wsq.MAGIC)) == wsq.MAGIC:
            return wsq.decode_wsq(wsq.MAGIC + stream.read(limits.WSQ_BYTES * 8)), 1
        with warnings.catch_warnings(action="ignore"), _open(stream) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise Image.DecompressionBombError
            side = max(image.size)
            try:
                pixels = _pixels(image, stream, working_side)
            except OSError:
                if image.format not in ("JPEG", "MPO"):
                    raise
                pixels = _pixels_of_unended_jpeg(stream, working_side)
            return pixels, max(pixels.shape[:2]) / side
    except UnusableSampleError:
        raise
    except Image.DecompressionBombError:
        raise UnusableSampleError(
            "too_large",
            f"The image has more than {limits.IMAGE_PIXELS // 10**6} million pixels.",
            "Scale it down.",
        ) from None
    except UnidentifiedImageError:
        raise UnusableSampleError(
            "unreadable",
            "The file is not an image or video that Hushgate reads.",
            "Save it as JPEG, PNG or MP4.",
        ) from None
    except Exception:  # Each decoder has its own exception types for a damaged file.
        raise UnusableSampleError(
            "unreadable", "The image is damaged or cut short.", "Copy or export it again."
        ) from None


def was_shrunk(stream: BinaryIO) -> bool:
    """Return True for a still image that `decode_image` shrinks by default."""
    try:
        with warnings.catch_warnings(action="ignore"), _open(stream) as image:
            return max(image.size) // WORKING_SIDE > 1
    except Exception:  # A video, or a format that Pillow does not read.
        return False


def _open(stream: BinaryIO) -> Image.Image:
    stream.seek(0)
    if stream.read(8)[4:] != b"ftyp":  # Every HEIF file starts with this box.
        return Image.open(stream, formats=FORMATS)
    import pi_heif  # Slow to import.

    pi_heif.register_heif_opener()
    return Image.open(stream, formats=("HEIF", *FORMATS))


def _pixels_of_unended_jpeg(stream: BinaryIO, working_side: int) -> Pixels:
    """Decode a JPEG that lacks only its end marker. Raises OSError if it lacks more."""
    stream.seek(0)
    pictures = []
    for ended in map(BytesIO, _with_endings(stream.read(limits.IMAGE_BYTES))):
        with Image.open(ended, formats=["JPEG"]) as image:
            pictures.append(_pixels(image, ended, working_side))
    if not pictures or not np.array_equal(pictures[0], pictures[1]):
        raise OSError("part of the picture is missing")
    return pictures[0]


def _pixels(image: Image.Image, stream: BinaryIO, working_side: int) -> Pixels:
    may_be_deep = image.format in ("PNG", "TIFF", "PPM") and image.mode in ("RGB", "RGBA")
    if (factor := max(image.size) // working_side) > 1:
        image.draft(None, (max(1, image.width // factor), max(1, image.height // factor)))
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(to_eight_bits(np.asarray(image)))
    elif image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in ("L", "RGB"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    if (factor := max(image.size) // working_side) > 1:
        image = image.reduce(factor)
    if may_be_deep and np.asarray(image)[..., :3].max() < NEARLY_BLACK:
        # Pillow keeps only the high byte of 16-bit colour, which loses 10- and 12-bit data.
        stream.seek(0)
        flags = cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH  # As RGB, OpenCV 4.11 garbles a deep TIFF.
        deep = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), flags)
        if deep is not None and deep.dtype == np.uint16:
            return to_eight_bits(np.ascontiguousarray(deep[..., ::-1]))
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    return np.asarray(image)


def as_rgb(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)


def to_eight_bits(values: NDArray[np.generic]) -> Pixels:
    """Scale by the smallest sensor depth that holds the data: files rarely state the real one."""
    levels = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    peak = float(levels.max())
    if values.dtype.kind == "f" and peak <= 1:
        full_scale = 1.0
    else:
        full_scale = next((2**bits - 1 for bits in SENSOR_DEPTHS if peak < 2**bits), peak)
    levels *= 255 / full_scale
    return np.clip(levels + 0.5, 0, 255).astype(np.uint8)


def _with_endings(content: bytes) -> list[bytes]:
    """Return a JPEG with each of two endings, or nothing if it lacks a whole scan.

    Both give the same picture only if none of it came from the ending. An end marker alone would
    not do: the decoder then paints whatever is missing grey.
    """
    content = content.removesuffix(JPEG_END[:1])
    is_progressive, unfinished = False, set()
    at = 0
    while found := SEGMENT.search(content, at):
        kind, at = found[1][0], found.start(2) + max(int.from_bytes(found[2]), 2)
        body = content[found.end() : at]
        if kind == PROGRESSIVE_FRAME:
            is_progressive = True
            unfinished = {(part, one) for part in body[6::3] for one in range(COEFFICIENTS)}
        elif kind == SCAN and len(body) > 3 and not body[-1] & 15:  # It holds the lowest bit.
            band = range(body[-3], body[-2] + 1)
            unfinished -= {(part, one) for part in body[1:-3:2] for one in band}
    if unfinished:
        return []
    marker = JPEG_END if is_progressive else b""  # Only a progressive decoder waits for it.
    return [content + filler + marker for filler in FILLERS]


def preview_jpeg(pixels: Pixels) -> bytes:
    """Return a small JPEG of a camera's frame, for a browser."""
    scale = min(1, PREVIEW_SIDE / max(pixels.shape[:2]))
    small = cv2.resize(pixels, None, fx=scale, fy=scale)
    bgr = small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, PREVIEW_QUALITY])[1].tobytes()
