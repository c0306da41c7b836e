"""Checks the string that names a live source, labels it for the log, and starts its driver."""

import os
import re
from functools import partial
from typing import Protocol
from urllib.parse import urlsplit

from hushgate.capture.frames import Frame, Sensor
from hushgate.capture.live import fprint, r30x
from hushgate.capture.live.feed import Feed
from hushgate.errors import UsageError
from hushgate.support.clock import SYSTEM_CLOCK, Clock

SENSORS = {
    "camera:": Sensor.CAMERA,
    "rtsp://": Sensor.CAMERA,
    "rtsps://": Sensor.CAMERA,
    "r30x:": Sensor.FINGER_READER,
    "fprint:": Sensor.FINGER_READER,
}
HOST_AND_PORT = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::\d{1,5})?", re.ASCII)
R30X = re.compile(r"(/[^?]+)(?:\?(.*))?")


class LiveSource(Protocol):
    label: str
    sensor: Sensor

    def next_frame(self, timeout: float) -> Frame | None:
        """Return a new frame, or None. Raises SiteError while the device is faulty."""

    def close(self) -> None:
        """Release the device. Safe to repeat, and to call from another thread."""


def is_live(source: object) -> bool:
    return isinstance(source, str) and source.startswith(tuple(SENSORS))


def live_sensor(source: str) -> Sensor:
    for prefix, sensor in SENSORS.items():
        if source.startswith(prefix):
            return sensor
    hint = "Give camera:0, rtsp://HOST/PATH, r30x:/dev/ttyUSB0 or fprint:."
    raise _malformed("This is not a live source.", hint)


def live_label(source: str) -> str:
    """Return a name that is safe to log. A URL loses its path, which can hold a password."""
    before, is_url, rest = source.partition("://")
    if not is_url:
        label = source.partition("?")[0]
        hidden = "@" in source or not label.isprintable() or not is_live(source)
        return "<live source>" if hidden else label
    scheme = before if re.fullmatch(r"[A-Za-z:]{1,16}", before) else "url"
    authority = re.split(r"[/?#]", rest, maxsplit=1)[0]
    host = authority.rpartition("@")[2]
    # After a later @, what looks like the host may be a piece of a password.
    if "@" in rest[len(authority) :] or not HOST_AND_PORT.fullmatch(host):
        host = "<camera>"
    return f"{scheme}://{host}"


def open_live(source: str, clock: Clock = SYSTEM_CLOCK) -> LiveSource:
    """Start a source. An absent device is reported by `next_frame`, not here."""
    from hushgate.capture.live import camera  # Both load OpenCV.
    from hushgate.capture.mounting import Mounting, split_mounting

    sensor, label = live_sensor(source), live_label(source)
    source, mounting = split_mounting(source) if sensor is Sensor.CAMERA else (source, Mounting())
    kind, _, rest = source.partition(":")
    if not source.isprintable():  # Text that is not valid Unicode crashes OpenCV.
        raise _malformed("The source has a control character.", "Type it again.")
    if kind == "camera":
        driver = partial(camera.watch_camera, _camera_device(rest), mounting)
    elif kind == "r30x":
        r30x.require_library()
        driver = partial(r30x.watch_reader, *_serial_line(rest))
    elif kind == "fprint":
        if not re.fullmatch(r"\w*", rest, re.ASCII):
            raise _malformed("That is not a libfprint driver.", "Give fprint: or fprint:uru4000.")
        driver = partial(fprint.watch_reader, fprint.load_library(), rest)
    else:
        driver = partial(camera.watch_stream, _stream_url(source), mounting)
    return Feed(label, sensor, driver, clock)


def _malformed(problem: str, hint: str) -> UsageError:
    return UsageError("bad_source", problem, hint)


def _camera_device(name: str) -> int | str:
    if re.fullmatch(r"[0-9]{1,3}", name):
        return int(name)
    if os.path.isabs(name):
        return name
    raise _malformed(
        "A camera is a number or a full path.", "Give camera:0 or camera:/dev/v4l/by-id/NAME."
    )


def _serial_line(text: str) -> tuple[str, int]:
    found = R30X.fullmatch(text)
    if not found:
        raise _malformed("The reader's serial port is missing.", "Give r30x:/dev/ttyUSB0.")
    options = {None: r30x.DEFAULT_BAUD} | {f"baud={baud}": baud for baud in r30x.BAUDS}
    if found[2] not in options:
        raise _malformed(
            "The reader's one option is baud, a multiple of 9600 up to 115200.",
            "Give r30x:/dev/ttyUSB0?baud=57600.",
        )
    return found[1], options[found[2]]


def _stream_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        if HOST_AND_PORT.fullmatch(parts.netloc.rpartition("@")[2]) and parts.port != 0:
            return url
    except ValueError:  # Its text may quote the password.
        pass
    raise _malformed(
        "The camera's URL has no valid host and port.",
        "Give rtsp://USER:PASSWORD@HOST/PATH; in a password, write / as %2F, ? as %3F, # as %23.",
    )
