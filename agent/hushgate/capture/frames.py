"""Expands sources into files, and reads each as frames."""

import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import TypeGuard

import numpy as np

from hushgate.errors import UnusableSampleError, UsageError
from hushgate.support import limits
from hushgate.support.arrays import Pixels

Source = str | os.PathLike[str] | bytes | Pixels
"""A path to an image, video or folder; a file's bytes; or uint8 pixels, grey or RGB."""

# What file managers and phones leave beside photos.
CLUTTER_NAMES = frozenset({"thumbs.db", "desktop.ini", "__macosx", "@eadir"})
CLUTTER_SUFFIXES = (".aae", ".xmp", ":zone.identifier")


class Sensor(StrEnum):
    """A kind of device that gives frames. One sensor can serve several modalities."""

    CAMERA = "camera"
    FINGER_READER = "finger reader"


@dataclass(frozen=True, eq=False)
class Frame:
    """One upright picture: HxW grey or HxWx3 RGB."""

    pixels: Pixels = field(repr=False)
    dpi: float | None = None  # As the user or the sensor states it; a file's own is not trusted.
    taken: float | None = None  # When a live source got it, on that source's monotonic clock.
    # The frames before it that a live source dropped unread. A gate must know them for replays.
    dropped: tuple[Pixels, ...] = field(default=(), repr=False)


def describe(source: Source) -> str:
    """Name a source without showing its content."""
    return os.fspath(source) if isinstance(source, str | os.PathLike) else "<memory>"


def list_folder(folder: Path) -> list[Path]:
    """Return the entries of a folder in name order, without hidden files and clutter."""
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise UsageError(
            "unreadable_folder", f"Cannot list {folder}: {error.strerror}.", "Check the path."
        ) from None
    return [folder / name for name in names if not is_clutter(name)]


def is_clutter(name: str) -> bool:
    name = name.lower()
    return name.startswith(".") or name in CLUTTER_NAMES or name.endswith(CLUTTER_SUFFIXES)


def is_folder(source: Source) -> TypeGuard[str | os.PathLike[str]]:
    return isinstance(source, str | os.PathLike) and os.path.isdir(source)


def expand(sources: Iterable[Source]) -> Iterator[Source]:
    """Replace each folder by the files under it, in name order."""
    for source in sources:
        if is_folder(source):
            yield from _walk(Path(source), depth=0, visited=set())
        else:
            yield source


def _walk(folder: Path, depth: int, visited: set[Path]) -> Iterator[Path]:
    if depth > limits.FOLDER_DEPTH:
        raise UsageError(
            "too_deep",
            f"{folder} is more than {limits.FOLDER_DEPTH} folders deep.",
            "Name a folder nearer to the files.",
        )
    visited.add(folder.resolve())
    for entry in list_folder(folder):
        if not os.path.isdir(entry):
            yield entry
        elif entry.resolve() not in visited:
            yield from _walk(entry, depth + 1, visited)


def read_frames(source: Source, dpi: float | None = None) -> Iterator[Frame]:
    """Yield one frame of an image, or several of a video."""
    from hushgate.capture.images import decode_image  # Both load OpenCV.
    from hushgate.capture.video import HEADER_BYTES, decode_video, is_video

    if isinstance(source, np.ndarray):
        yield Frame(_checked(source), dpi)
        return
    with BytesIO(source) if isinstance(source, bytes) else open_file(source) as stream:
        header = stream.read(HEADER_BYTES)
        size = stream.seek(0, os.SEEK_END)
        stream.seek(0)
        if not size:
            raise UnusableSampleError("unreadable", "The file is empty.", "Copy it again.")
        if is_video(header):
            yield from (Frame(pixels, dpi) for pixels in decode_video(stream))
        elif size > limits.IMAGE_BYTES:
            raise UnusableSampleError(
                "too_large", f"The file is over {limits.IMAGE_BYTES >> 20} MiB.", "Scale it down."
            )
        else:
            pixels, scale = decode_image(stream)
            yield Frame(pixels, dpi and dpi * scale)


def open_file(path: str | os.PathLike[str]) -> BufferedReader:
    try:
        if not stat.S_ISREG(mode := os.stat(path).st_mode):
            kind = "a folder" if stat.S_ISDIR(mode) else "a pipe or a device"
            raise UnusableSampleError("unreadable", f"This is {kind}, not a file.", "Name a file.")
        return open(path, "rb")
    except OSError as error:
        raise UnusableSampleError(
            "unreadable", f"Cannot open the file: {error.strerror}.", "Check the path."
        ) from None


def _checked(pixels: Pixels) -> Pixels:
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    is_picture = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] == 3)
    if pixels.dtype != np.uint8 or not is_picture or not pixels.size:
        raise UsageError("bad_array", "Pixels must be uint8, shaped HxW or HxWx3 (RGB).")
    if pixels.shape[0] * pixels.shape[1] > limits.IMAGE_PIXELS:
        raise UnusableSampleError("too_large", "The array has too many pixels.", "Scale it down.")
    return np.ascontiguousarray(pixels)
