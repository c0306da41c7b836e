"""Takes one image per touch from a ZFM-20, R30x, AS608 or R503 module. Its matcher is unused.

The line is 8N1, and numbers are big-endian. A packet is START, a type byte, a 2-byte length of the
rest, the payload, and a 2-byte sum of the type, length and payload bytes. A pixel has 4 bits, and
the left one is the high half of its byte. Nothing is stored or changed in the module.
"""

import errno
import importlib.util
import os
import struct
from typing import TYPE_CHECKING

import numpy as np

from hushgate.capture.frames import Frame
from hushgate.capture.live.feed import Feed
from hushgate.errors import SiteError
from hushgate.support.extras import missing_extra

if TYPE_CHECKING:
    from serial import Serial

# The start code, then the factory address.
START = b"\xef\x01\xff\xff\xff\xff"
COMMAND, DATA, ACKNOWLEDGE, LAST_DATA = 0x01, 0x02, 0x07, 0x08
MAX_PAYLOAD_BYTES = 256
PACKET_SECONDS = 2.0
# The port's read time-out, and so the silence that counts as a quiet line.
QUIET_SECONDS = 0.1
# Over the largest image in the smallest packets.
MAX_LEFTOVER_BYTES = 2**16
DEFAULT_BAUD = 57600
BAUDS = range(9600, 115201, 9600)
POLL_SECONDS = 0.05
CAPTURE, UPLOAD, VERIFY_PASSWORD = 0x01, 0x0A, 0x13
OK, NO_FINGER, WRONG_PASSWORD = 0x00, 0x02, 0x13
POOR_CAPTURES = (0x03, 0x06, 0x07)
# Width, height and dpi by the bytes uploaded: few modules can be asked for their size.
SENSORS = {
    width * height // 2: (width, height, dpi)
    for width, height, dpi in [(256, 288, 500), (192, 192, 508), (208, 288, 508), (160, 160, None)]
}


class ReaderModule:
    """Sends and receives the module's packets."""

    def __init__(self, port: "Serial", feed: Feed) -> None:
        self._port, self._feed = port, feed

    def drain(self) -> None:
        """Wait for silence: an abandoned upload keeps coming."""
        dropped = 0
        while not self._feed.stopping.is_set() and (stray := self._port.read(4096)):
            dropped += len(stray)
            if dropped > MAX_LEFTOVER_BYTES:
                raise self._garbled()

    def ask(self, command: int, arguments: bytes = b"") -> int:
        """Send a command, and return the module's status."""
        body = struct.pack(">BHB", COMMAND, len(arguments) + 3, command) + arguments
        self._port.write(START + body + _checksum(body))
        kind, payload = self._packet()
        if kind != ACKNOWLEDGE or not payload:
            raise self._garbled()
        return payload[0]

    def data(self, max_bytes: int) -> bytes:
        """Join the payloads of an upload."""
        joined, kind = bytearray(), DATA
        while kind == DATA:
            kind, payload = self._packet()
            joined += payload
            if kind not in (DATA, LAST_DATA) or len(joined) > max_bytes:
                raise self._garbled()
            if kind == DATA and not payload:  # These could go on for ever.
                raise self._garbled()
        return bytes(joined)

    def _garbled(self) -> SiteError:
        return SiteError(
            "reader_garbled",
            f"{self._feed.label} sends damaged data.",
            "Check the baud rate and the wires, or try another serial adapter.",
        )

    def _packet(self) -> tuple[int, bytes]:
        deadline = self._feed.clock.monotonic() + PACKET_SECONDS
        window = self._read(len(START), deadline)
        while window != START:
            window = window[1:] + self._read(1, deadline)
        head = self._read(3, deadline)
        length = int.from_bytes(head[1:])
        if not 2 <= length <= MAX_PAYLOAD_BYTES + 2:
            raise self._garbled()
        rest = self._read(length, deadline)
        if rest[-2:] != _checksum(head + rest[:-2]):
            raise self._garbled()
        return head[0], rest[:-2]

    def _read(self, count: int, deadline: float) -> bytes:
        got = b""
        while len(got) < count:
            if self._feed.clock.monotonic() > deadline or self._feed.stopping.is_set():
                raise SiteError(
                    "reader_stalled",
                    f"{self._feed.label} does not answer.",
                    "Check the baud rate and the wires, then cut its power for a moment.",
                )
            got += self._port.read(count - len(got))
        return got


def _checksum(body: bytes) -> bytes:
    return (sum(body) & 0xFFFF).to_bytes(2)


def require_library() -> None:
    if importlib.util.find_spec("serial") is None:
        raise missing_extra("serial")


def watch_reader(path: str, baud: int, feed: Feed) -> None:
    import serial

    try:
        with serial.Serial(
            path, baud, timeout=QUIET_SECONDS, write_timeout=PACKET_SECONDS, exclusive=True
        ) as port:
            _serve(ReaderModule(port, feed), feed)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else "no serial port answers"
        if error.errno == errno.EWOULDBLOCK:
            cause = "another program has it"
        raise SiteError(
            "reader_gone",
            f"Cannot use {feed.label}: {cause}.",
            "Check its cable and path, and that this user is in the dialout group.",
        ) from None


def _serve(module: ReaderModule, feed: Feed) -> None:
    module.drain()
    status = module.ask(VERIFY_PASSWORD, bytes(4))
    if status == WRONG_PASSWORD:
        raise SiteError(
            "reader_locked", f"{feed.label} has a password.", "Set it back to the factory's, 0."
        )
    _expect_ok(status, feed)
    # A finger that is down at the start may have been counted before a fault or a restart.
    lifted = False
    while not feed.stopping.is_set():
        if lifted and not feed.wanted:
            feed.stopping.wait(POLL_SECONDS)
            continue
        status = module.ask(CAPTURE)
        if status == NO_FINGER:
            lifted = True
        elif status not in POOR_CAPTURES:
            _expect_ok(status, feed)
        feed.working()
        if status == OK and lifted:
            lifted = False
            feed.publish(_upload(module, feed))
        else:
            feed.stopping.wait(POLL_SECONDS)


def _upload(module: ReaderModule, feed: Feed) -> Frame:
    _expect_ok(module.ask(UPLOAD), feed)
    packed = np.frombuffer(module.data(max_bytes=max(SENSORS)), np.uint8)
    if len(packed) not in SENSORS:
        raise SiteError(
            "reader_unsupported",
            f"{feed.label} sent an image of {len(packed)} bytes, which fits no known sensor.",
            "Check the wires, or use a module that firmware_notes/readers.md lists.",
        )
    width, height, dpi = SENSORS[len(packed)]
    pixels = np.stack([packed >> 4, packed & 15], axis=1).reshape(height, width) * np.uint8(17)
    return Frame(pixels, dpi, feed.clock.monotonic())


def _expect_ok(status: int, feed: Feed) -> None:
    if status != OK:
        raise SiteError(
            "reader_error",
            f"{feed.label} reports error 0x{status:02X}.",
            "Cut its power for a moment.",
        )
