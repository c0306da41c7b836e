"""Picks one reader's commands out of the traffic on an OSDP bus.

libosdp takes one packet for each refresh, whoever it is for, and ends its session on a damaged
one. So it is shown only whole commands to its own address.
"""

from binascii import crc_hqx
from collections.abc import Sequence

MARK = b"\xff"
START = b"\x53"
BROADCAST = 0x7F
MIN_BYTES = 7
MAX_BYTES = 255  # With the mark, all that libosdp's buffer holds.
CONTROL = 4
SEQUENCE_BITS = 0x03
HAS_CRC = 0x04
HAS_SECURITY_BLOCK = 0x08
CRC_SEED = 0x1D0F
ENCRYPTED_REPLY = 0x18


class CommandFinder:
    def __init__(self, address: int) -> None:
        self._addresses = (address, BROADCAST)
        self._unread = b""

    def newest(self, received: bytes) -> bytes | None:
        """Return the last command that these bytes complete. The panel has abandoned any other."""
        data = self._unread + received
        command, used = None, 0
        start = data.find(START)
        while 0 <= start <= len(data) - MIN_BYTES:
            end = start + int.from_bytes(data[start + 2 : start + 4], "little")
            # Noise can look like the start of a long packet, so an unfinished one is not awaited.
            if data[start + 1] in self._addresses and end <= len(data) and _intact(data[start:end]):
                first = start - len(MARK) if data.endswith(MARK, used, start) else start
                command, used = data[first:end], end
            start = data.find(START, max(start + 1, used))
        self._unread = data[used:][-MAX_BYTES:]
        return command


def sequence(packet: bytes) -> int:
    """Return a packet's number. They go 1, 2, 3, 1; with 0 the panel starts afresh."""
    return packet.removeprefix(MARK)[CONTROL] & SEQUENCE_BITS


def is_encrypted(reply: bytes) -> bool:
    control, _, block_type = reply.removeprefix(MARK)[CONTROL : CONTROL + 3]
    return bool(control & HAS_SECURITY_BLOCK) and block_type == ENCRYPTED_REPLY


def packed(frame: Sequence[int]) -> bytes:
    """Pack the bits into bytes, first bit first, padded with zeros on the right."""
    value = int("".join(map(str, frame)), 2) << -len(frame) % 8
    return value.to_bytes((len(frame) + 7) // 8)


def _intact(packet: bytes) -> bool:
    if not MIN_BYTES <= len(packet) <= MAX_BYTES:
        return False
    if packet[CONTROL] & HAS_CRC:
        return crc_hqx(packet[:-2], CRC_SEED) == int.from_bytes(packet[-2:], "little")
    return sum(packet) % 256 == 0
