"""Carries files between paired devices through an MQTT broker, which need not be trusted.

A file goes in parts, and each waits for the last to be acknowledged, since a broker drops what a
slow client leaves queued. Every message is signed, so nobody else can fill a disk.

A broker need not say how large a message it takes. A part that goes unanswered is sent again as
the smallest, and if that arrives where no large one has, the parts after it are smaller.
"""

import os
import queue
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import msgspec
import nacl.utils
from msgspec import Struct

from hushgate.crypto.identity import UNREADABLE, PrivateKeys, PublicKeys, Signed
from hushgate.errors import SiteError
from hushgate.support import limits, mqtt_trouble
from hushgate.support.clock import Clock
from hushgate.support.mqtt import MqttClient, MqttSettings

PART_BYTES = 2**16
SMALLEST_PART_BYTES = 2**10
# A broker must pass on this much, which holds the smallest part or a step of pairing.
NEEDED_BYTES = 2**11
MAX_MESSAGE_BYTES = 2**18
MAX_WAITING = 256
# The topic level of a handover, in place of a sender's ID.
HANDOVER = "handover"
# In seconds.
RESEND = 3.0
GIVE_UP = 60.0
SPOOL_BYTES = 2**22


class Part(Struct, frozen=True, tag=True):
    transfer: bytes
    size: int
    offset: int
    content: bytes


class Ack(Struct, frozen=True, tag=True):
    transfer: bytes
    offset: int  # Of the part that is wanted next.


class Nudge(Struct, frozen=True, tag=True):
    """Asks a gate to report."""


@dataclass
class FileInTransit:
    """A file on its way, in either direction."""

    transfer: bytes
    file: IO[bytes]
    size: int
    moved: float
    offset: int = 0
    sent: float = 0
    part_bytes: int = 0
    is_size_proven: bool = False  # Whether a part of `part_bytes` has arrived.


class Mailbox:
    """A connection to the broker that queues the messages of one topic, as far as it has room."""

    def __init__(self, settings: MqttSettings, folder: Path, topic: str, status_topic: str) -> None:
        self._messages: queue.Queue[tuple[str, bytes]] = queue.Queue(MAX_WAITING)
        self._client = MqttClient(settings, folder, status_topic, needs_bytes=NEEDED_BYTES)
        self._client.listen(topic, self._heard)
        self.publish, self.close = self._client.publish, self._client.close

    @property
    def connections(self) -> int:
        return self._client.connections

    @property
    def trouble(self) -> SiteError | None:
        return self._client.trouble

    def check(self, *, is_late: bool = False) -> None:
        """Give up on a broker that has never worked, if it `is_late` or waiting will not help."""
        trouble = None if self._client.has_worked else self.trouble
        if trouble and (is_late or trouble.reason in mqtt_trouble.LASTING):
            raise trouble

    def receive(self, seconds: float) -> tuple[str, bytes]:
        """Return a message's last topic level and its payload, which are empty if none came."""
        with suppress(queue.Empty):
            return self._messages.get(timeout=seconds)
        return "", b""

    def _heard(self, topic: str, payload: bytes) -> None:
        if len(payload) < MAX_MESSAGE_BYTES:
            with suppress(queue.Full):
                self._messages.put_nowait((topic.rpartition("/")[2], payload))


class MqttTransport:
    def __init__(
        self, settings: MqttSettings, folder: Path, own: PrivateKeys, clock: Clock
    ) -> None:
        self._clock = clock
        self.peers: Mapping[str, PublicKeys] = {}
        self.handover: bytes | None = None  # The last that was heard.
        # A clock that runs only within `poll`, so that our own work is not a peer's silence.
        self._waited = 0.0
        self._spoke: dict[str, float] = {}
        self._own, self._folder, self._base = own, folder, f"{settings.topic}/sync"
        self._outgoing: dict[str, FileInTransit] = {}
        self._incoming: dict[str, FileInTransit] = {}
        status = f"{self._base}/status/{own.id}"
        self.mailbox = Mailbox(settings, folder, f"{self._base}/{own.id}/+", status)

    @property
    def connections(self) -> int:
        return self.mailbox.connections

    def close(self) -> None:
        self.mailbox.close()
        for transit in (*self._outgoing.values(), *self._incoming.values()):
            transit.file.close()

    def spool(self) -> IO[bytes]:
        """A small message stays in memory, so that a revocation needs no room on the disk."""
        return tempfile.SpooledTemporaryFile(SPOOL_BYTES, dir=str(self._folder))

    def is_sending(self, peer: str) -> bool:
        return peer in self._outgoing

    def silence(self, peer: str) -> float:
        return self._waited - self._spoke.get(peer, 0)

    def nudge(self, peer: str) -> None:
        self._publish(peer, Nudge())

    def send_handover(self, peer: str, content: bytes) -> None:
        """Send it unsigned: the gate does not know the sender yet, and checks what it holds."""
        self.mailbox.publish(f"{self._base}/{peer}/{HANDOVER}", content)

    def send(self, peer: str, file: IO[bytes]) -> None:
        """Send it in place of whatever was on its way there. It is closed when it has gone."""
        self.stop_sending(peer)
        size, now = file.seek(0, os.SEEK_END), self._clock.monotonic()
        self._outgoing[peer] = FileInTransit(
            nacl.utils.random(16), file, size, now, part_bytes=min(PART_BYTES, size)
        )
        self._send_part(peer)

    def poll(self, seconds: float) -> tuple[str, IO[bytes] | None] | None:
        """Return a peer and the file that has come from it, or None for a nudge."""
        start = self._clock.monotonic()
        peer, payload = self.mailbox.receive(seconds)
        message = self._open(peer, payload)
        if peer == HANDOVER:
            self.handover = payload
        self._waited += self._clock.monotonic() - start
        if message:
            self._spoke[peer] = self._waited
        if isinstance(message, Ack):
            self._advance(peer, message)
        self._resend()
        if isinstance(message, Part) and (file := self._receive(peer, message)):
            return peer, file
        return (peer, None) if isinstance(message, Nudge) else None

    def _advance(self, peer: str, ack: Ack) -> None:
        transit = self._outgoing.get(peer)
        if transit and transit.transfer == ack.transfer and 0 <= ack.offset != transit.offset:
            if ack.offset - transit.offset >= transit.part_bytes:
                transit.is_size_proven = True
            elif ack.offset > transit.offset and not transit.is_size_proven:
                transit.part_bytes = max(SMALLEST_PART_BYTES, transit.part_bytes // 4)
            transit.offset, transit.moved = ack.offset, self._clock.monotonic()
            if ack.offset >= transit.size:
                self.stop_sending(peer)
            else:
                self._send_part(peer)

    def _resend(self) -> None:
        for peer, transit in list(self._outgoing.items()):
            if self._clock.monotonic() - transit.moved > GIVE_UP:
                self.stop_sending(peer)
            elif self._clock.monotonic() - transit.sent > RESEND:
                self._send_part(peer, SMALLEST_PART_BYTES)

    def stop_sending(self, peer: str) -> None:
        if transit := self._outgoing.pop(peer, None):
            transit.file.close()

    def _send_part(self, peer: str, length: int | None = None) -> None:
        transit = self._outgoing[peer]
        transit.file.seek(transit.offset)
        content = transit.file.read(length or transit.part_bytes)
        transit.sent = self._clock.monotonic()
        self._publish(peer, Part(transit.transfer, transit.size, transit.offset, content))

    def _receive(self, peer: str, part: Part) -> IO[bytes] | None:
        transit = self._incoming.get(peer)
        if not 0 <= part.offset < part.offset + len(part.content) <= part.size <= limits.SYNC_BYTES:
            return None
        if not transit or transit.transfer != part.transfer:
            if part.offset:
                self._publish(peer, Ack(part.transfer, 0))
                return None
            if transit:
                transit.file.close()
            transit = self._incoming[peer] = FileInTransit(
                part.transfer, self.spool(), part.size, self._clock.monotonic()
            )
        if is_next := part.offset == transit.offset < transit.size:
            transit.offset += transit.file.write(part.content)
        self._publish(peer, Ack(part.transfer, transit.offset))
        return transit.file if is_next and transit.offset >= transit.size else None

    def _publish(self, peer: str, message: Part | Ack | Nudge) -> None:
        signed = self._own.sign(msgspec.msgpack.encode(message), _label(peer))
        self.mailbox.publish(f"{self._base}/{peer}/{self._own.id}", msgspec.msgpack.encode(signed))

    def _open(self, peer: str, payload: bytes) -> Part | Ack | Nudge | None:
        with suppress(*UNREADABLE):
            signed = msgspec.msgpack.decode(payload, type=Signed)
            if peer in self.peers and self.peers[peer].verify(signed, _label(self._own.id)):
                return msgspec.msgpack.decode(signed.content, type=Part | Ack | Nudge)
        return None


def _label(recipient: str) -> str:
    return f"hushgate message to {recipient}"
