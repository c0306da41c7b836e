"""What a UART fingerprint module sends during one touch, through a port that is only memory."""

import struct
import threading
from pathlib import Path
from random import Random
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.fuzz.harness import Case, Fault
from benchmarks.fuzz.mutate import mutate_bytes, mutate_list
from hushgate.capture import Frame
from hushgate.capture.live import r30x
from hushgate.capture.live.r30x import ACKNOWLEDGE, DATA, LAST_DATA, QUIET_SECONDS, START

SIDE, PAYLOAD, BYTES_A_SECOND = 160, 128, 5760


class Wire:
    """The port, the clock and the feed. Time passes as bytes arrive, or as reads time out."""

    label, wanted = "the reader", True

    def __init__(self, replies: bytes, noise: bytes = b"") -> None:
        self.clock, self.stopping = self, threading.Event()
        self.frame: Frame | None = None
        self._replies, self._noise, self._is_asked, self._now = replies, noise, False, 0.0

    def write(self, packet: bytes) -> None:
        self._is_asked = True

    def read(self, count: int) -> bytes:
        got = b""
        if self._is_asked:
            self._replies = self._replies or self._noise
            got, self._replies = self._replies[:count], self._replies[count:]
        self._now += len(got) / BYTES_A_SECOND or QUIET_SECONDS
        return got

    def monotonic(self) -> float:
        return self._now

    def working(self) -> None:
        pass

    def publish(self, frame: Frame) -> None:
        self.frame = frame
        self.stopping.set()


def reader_packets(folder: Path) -> Case:
    patch.object(r30x, "POLL_SECONDS", 0).start()
    image = Random(0).randbytes(SIDE * SIDE // 2)
    codes = r30x.OK, r30x.NO_FINGER, r30x.OK, r30x.OK
    seed = [bytes([ACKNOWLEDGE, code]) for code in codes] + [
        bytes([DATA if at + PAYLOAD < len(image) else LAST_DATA]) + image[at : at + PAYLOAD]
        for at in range(0, len(image), PAYLOAD)
    ]
    whole = b"".join(map(_framed, seed))
    expected = _touch(Wire(whole))

    def case(random: Random) -> bool:
        packets = list(seed)
        match random.randrange(5):
            case 0:  # The checksum is a plain sum, so it is sure to find only one changed byte.
                changed = bytearray(whole)
                changed[random.randrange(len(whole))] ^= random.randint(1, 255)
                if not np.array_equal(_touch(Wire(bytes(changed))), expected):
                    raise Fault("accepted a packet with a wrong checksum")
                return True
            case 1:
                return bool(_touch(Wire(mutate_bytes(random, whole))).size)
            case 2:
                packets = mutate_list(random, packets)
            case _:
                at = random.randrange(random.choice([len(codes), len(seed)]))
                packets[at] = mutate_bytes(random, packets[at])[:60_000]
        noise = random.choice([b"", b"\xef", START, _framed(bytes([DATA])), _framed(seed[5])])
        return bool(_touch(Wire(b"".join(map(_framed, packets)), noise)).size)

    return case


def _framed(packet: bytes) -> bytes:
    """`packet` is its kind, then its payload."""
    body = packet[:1] + struct.pack(">H", len(packet) + 1) + packet[1:]
    return START + body + struct.pack(">H", sum(body) & 0xFFFF)


def _touch(wire: Any) -> Any:
    wire.clock = wire
    r30x._serve(r30x.ReaderModule(wire, wire), wire)
    return wire.frame.pixels
