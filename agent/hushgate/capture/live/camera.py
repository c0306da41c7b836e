"""Local and network cameras, read without pause so that no queued frame shows an earlier person."""

import os
import stat
import sys

import cv2
import numpy as np

from hushgate.capture.frames import Frame
from hushgate.capture.images import to_eight_bits
from hushgate.capture.live.feed import Feed
from hushgate.capture.mounting import Mounting
from hushgate.capture.video import bgr_to_rgb, highlights, is_lit, is_too_large, silence_opencv
from hushgate.errors import SiteError
from hushgate.support.arrays import Pixels

OPEN_MILLISECONDS = 5000
READ_MILLISECONDS = 3000
# A stream shows nothing before a keyframe, and FFmpeg then probes for a few seconds more.
KEYFRAME_MILLISECONDS = 20000
# Dropped at the start: exposure settles, and FFmpeg hands over what it read while probing.
WARM_UP_SECONDS = 0.5
# With no caller for this long, frames are drained but not converted.
IDLE_SECONDS = 0.5


def watch_camera(device: int | str, mounting: Mounting, feed: Feed) -> None:
    gone = SiteError(
        "camera_gone",
        f"{feed.label} gives no picture.",
        "Check its cable, that no other program has it, and that this user is in the video group.",
    )
    silence_opencv()
    if isinstance(device, str):
        # Resolved on each attempt: a stable link moves when the camera is plugged in again.
        device = os.path.realpath(device)
        if not os.path.exists(device) or not stat.S_ISCHR(os.stat(device).st_mode):
            raise gone
    backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
    video = cv2.VideoCapture(device, backend)
    try:
        if not _first_grab(video, feed):
            raise gone
        _relay(video, mounting, feed, gone)
    finally:
        video.release()


def watch_stream(url: str, mounting: Mounting, feed: Feed) -> None:
    gone = SiteError(
        "camera_gone",
        f"{feed.label} gives no picture.",
        "Check the network, and the URL's path, user name and password.",
    )
    # FFmpeg's messages quote the URL, so the environment may not turn them back on.
    os.environ["OPENCV_FFMPEG_LOGLEVEL"] = "-8"
    os.environ.pop("OPENCV_FFMPEG_DEBUG", None)
    silence_opencv()
    video = _connect(url, OPEN_MILLISECONDS, READ_MILLISECONDS)
    try:
        if not video.isOpened():
            raise gone
        if not _first_grab(video, feed):
            # It answers, so it may be between keyframes. A time-out can leave the decoder unusable,
            # and can be set only on connecting.
            video.release()
            if feed.stopping.is_set():
                return
            feed.expect_within(KEYFRAME_MILLISECONDS / 1000, gone)
            video = _connect(url, KEYFRAME_MILLISECONDS, KEYFRAME_MILLISECONDS)
            if not _first_grab(video, feed):
                raise gone
        _relay(video, mounting, feed, gone)
    finally:
        video.release()


def _connect(url: str, open_milliseconds: int, read_milliseconds: int) -> cv2.VideoCapture:
    options = [
        *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, open_milliseconds),
        *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, read_milliseconds),
        *(cv2.CAP_PROP_N_THREADS, 1),  # Each further decoding thread holds a frame back.
    ]
    return cv2.VideoCapture(url, cv2.CAP_FFMPEG, options)


def _first_grab(video: cv2.VideoCapture, feed: Feed) -> bool:
    if is_too_large(video):
        raise SiteError("camera_too_large", f"{feed.label} is above 8K.", "Lower its resolution.")
    return not feed.stopping.is_set() and video.grab()


def _relay(video: cv2.VideoCapture, mounting: Mounting, feed: Feed, gone: SiteError) -> None:
    previous, warm = 0.0, feed.clock.monotonic() + WARM_UP_SECONDS
    while not feed.stopping.is_set():
        feed.expect_within(READ_MILLISECONDS / 1000, gone)
        asked = feed.clock.monotonic()
        if not video.grab():
            raise gone
        taken = feed.clock.monotonic()
        if taken - asked >= READ_MILLISECONDS / 1000:
            raise gone  # After a time-out, a decoder gives up the old frames that it held.
        feed.working()
        is_wanted = feed.waiting or feed.on_frame or taken - feed.asked <= IDLE_SECONDS
        if taken < warm or not is_wanted:
            continue
        decoded, raw = video.retrieve()
        if not decoded:
            raise gone
        pixels = _pixels(raw)
        level = highlights(pixels)
        if is_lit(level, previous):
            feed.publish(Frame(mounting.correct(pixels), taken=taken))
        previous = level


def _pixels(raw: cv2.typing.MatLike) -> Pixels:
    pixels = np.asarray(raw, np.uint8) if raw.dtype == np.uint8 else to_eight_bits(raw)
    if pixels.ndim == 2 or pixels.shape[2] == 1:
        return pixels.reshape(pixels.shape[:2])
    return bgr_to_rgb(pixels)
