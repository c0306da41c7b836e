"""Reads video files: a few lit frames for a sample, or every frame as a stand-in camera."""

import os
import time
from collections.abc import Callable, Iterator
from io import BufferedIOBase
from typing import Any

import cv2
import numpy as np

from hushgate.capture.frames import Frame, Sensor, open_file
from hushgate.capture.mounting import split_mounting
from hushgate.errors import UnusableSampleError
from hushgate.support import limits
from hushgate.support.arrays import Pixels
from hushgate.support.clock import SYSTEM_CLOCK, Clock

HEADER_BYTES = 200
STILL_IMAGE_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1", b"avif")
TRANSPORT_PACKET = 188
LOG_LEVEL_SILENT = 0
USUAL_RATE = 25
# These tell lit frames from dark ones, such as an infrared camera gives between its flashes.
DARK = 24
UNLIT_RATIO = 0.4
HIGHLIGHT_PERCENTILE = 98
SAMPLE_STEP = 8


def is_video(header: bytes) -> bool:
    """Return True for a known container, so that FFmpeg never sees a playlist that names a URL."""
    if header[4:8] == b"ftyp":
        return header[8:12] not in STILL_IMAGE_BRANDS
    return (
        header[4:8] in (b"moov", b"mdat", b"wide")
        or (header[:4], header[8:12]) == (b"RIFF", b"AVI ")
        or header.startswith((b"\x1a\x45\xdf\xa3", b"\x30\x26\xb2\x75", b"\0\0\1\xba", b"FLV\1"))
        or (header[::TRANSPORT_PACKET] == b"GG" and not header.startswith(b"GIF8"))
    )


def silence_opencv() -> None:
    """Keep OpenCV's and FFmpeg's own messages, which may quote a URL, off the terminal."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # OpenCV 4.11 and 4.12 have the function only at the top level.
    logging: Any = getattr(cv2.utils, "logging", cv2)
    logging.setLogLevel(LOG_LEVEL_SILENT)


def open_video(stream: BufferedIOBase) -> cv2.VideoCapture:
    """Open a video from a stream, because some file names crash OpenCV."""
    silence_opencv()
    video = cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
    if is_too_large(video):
        video.release()
        raise UnusableSampleError("too_large", "The video is above 8K.", "Scale it down.")
    video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    return video


def bgr_to_rgb(bgr: cv2.typing.MatLike) -> Pixels:
    return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)


def is_too_large(video: cv2.VideoCapture) -> bool:
    pixels = video.get(cv2.CAP_PROP_FRAME_WIDTH) * video.get(cv2.CAP_PROP_FRAME_HEIGHT)
    return pixels > limits.VIDEO_FRAME_PIXELS


def decode_video(stream: BufferedIOBase) -> Iterator[Pixels]:
    """Yield a few evenly spaced RGB frames, lit ones if there are any."""
    video = open_video(stream)
    try:
        stated = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
        length = min(stated, limits.VIDEO_FRAMES_READ) if stated > 0 else limits.VIDEO_FRAMES_READ
        # Streamed recordings state no length; those are sampled about three times a second.
        step = -(-length // limits.VIDEO_FRAMES_USED) if stated > 0 else 10
        used, unlit = 0, None
        for start in range(0, length, step):
            frame = _lit_frame(video, min(step, length - start))
            if frame is None or used == limits.VIDEO_FRAMES_USED:
                break
            if is_lit(highlights(frame)):
                used += 1
                yield frame
            else:
                unlit = frame
        if not used and unlit is not None:
            yield unlit  # So that the advice is about light, and not about the file.
        elif not used:
            raise UnusableSampleError(
                "unreadable", "The video is damaged or has no frames.", "Export it again as MP4."
            )
    finally:
        video.release()


def _lit_frame(video: cv2.VideoCapture, count: int) -> Pixels | None:
    """Pass over so many frames, and return the first that is lit, or else the last."""
    chosen, level, is_settled = None, 0.0, False
    for _ in range(count):
        if not video.grab():
            break
        if not is_settled and (frame := video.retrieve()[1]) is not None:
            # A frame is kept only once the next one shows that it was not between flashes.
            later = highlights(np.asarray(frame, np.uint8))
            if not (is_settled := is_lit(level, later)):
                chosen, level = frame, later
    return None if chosen is None else bgr_to_rgb(chosen)


class Clip:
    """Plays a video file as if it were a camera, for trying a gate out. No frame is dropped."""

    sensor = Sensor.CAMERA

    def __init__(self, path: str, clock: Clock = SYSTEM_CLOCK) -> None:
        self.label = path
        self._clock = clock
        path, self._mounting = split_mounting(path)
        self._stream = open_file(path)
        if not is_video(self._stream.read(HEADER_BYTES)):
            self._stream.close()
            hint = "A gate takes a camera, a reader, a keypad or a recorded video."
            raise UnusableSampleError("unreadable", f"{path} is not a video.", hint)
        self._stream.seek(0)
        self._video = open_video(self._stream)
        rate = self._video.get(cv2.CAP_PROP_FPS)
        self._interval = 1 / (rate if 1 <= rate <= 1000 else USUAL_RATE)
        self._due = 0.0
        self.on_frame: Callable[[Frame], None] | None = None  # As a Feed's.

    def next_frame(self, timeout: float) -> Frame | None:
        """Return the next frame, or raise EOFError after the last."""
        decoded, bgr = self._video.read()
        if not decoded:
            raise EOFError
        time.sleep(max(0, self._due - self._clock.monotonic()))
        self._due = self._clock.monotonic() + self._interval
        frame = Frame(self._mounting.correct(bgr_to_rgb(bgr)), taken=self._clock.monotonic())
        if self.on_frame:
            self.on_frame(frame)
        return frame

    def close(self) -> None:
        self._video.release()
        self._stream.close()


def highlights(pixels: Pixels) -> float:
    return float(np.percentile(pixels[::SAMPLE_STEP, ::SAMPLE_STEP], HIGHLIGHT_PERCENTILE))


def is_lit(level: float, neighbour: float = 0) -> bool:
    """Return True unless a frame's highlights are dark, or far below its neighbour's."""
    return level >= max(DARK, neighbour * UNLIT_RATIO)
