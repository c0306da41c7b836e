"""What the event log holds, and how a device's Ed25519 key hashes and signs it."""

from datetime import datetime
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct
from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

from hushgate.crypto import sodium
from hushgate.crypto.identity import UNREADABLE
from hushgate.support.limits import check_time

KINDS = ("granted", "denied", "alarm", "fault", "recovered", "door", "gate", "admin")
# The reason of the `fault` that stands for events which could not be written.
EVENTS_LOST = "events_lost"
DEVICE_BYTES = 8
KEY_PURPOSE = b"event signing key"
NO_ENTRY = bytes(32)
UNKEYED = b""


class Event(Struct, frozen=True):
    """A person is only an ID here, since their name would outlive their erasure."""

    device: str
    number: int
    time: Annotated[datetime, Meta(tz=True)]
    kind: str
    reason: str
    door: str | None = None
    person_id: str | None = None
    # How many events this one stands for, if they were only counted.
    count: int | None = None
    # Who made a change or gave a door command, if the front end said.
    operator: str | None = None
    # Which operator, token, gate or rule it is about, in words. It is never a person's data.
    subject: str | None = None

    def __post_init__(self) -> None:
        check_time(self.time)


_DECODER = msgspec.json.Decoder(Event)


class Marker(Struct, frozen=True):
    """The ends of a chain. Without them, entries could be cut from either end unseen."""

    first: int
    last: int
    last_hash: bytes


class ChainEntry(NamedTuple):
    """An event as it is stored, not yet authenticated."""

    number: int
    previous: bytes
    record: bytes
    signature: bytes

    def event(self) -> Event | None:
        try:
            return _DECODER.decode(self.record)
        except UNREADABLE:
            return None


def entry_hash(previous: bytes, record: bytes) -> bytes:
    return sodium.derive(UNKEYED, "hushgate event", previous, record)


def _marker_hash(marker: bytes) -> bytes:
    return sodium.derive(UNKEYED, "hushgate event marker", marker)


class PublicDevice:
    def __init__(self, public_key: bytes, door: str | None = None) -> None:
        self.public_key, self.door = public_key, door
        self.id = sodium.derive(UNKEYED, "hushgate device", public_key)[:DEVICE_BYTES].hex()

    def signed_entry(self, entry: ChainEntry) -> bool:
        return self._signed(entry_hash(entry.previous, entry.record), entry.signature)

    def signed_marker(self, marker: bytes, signature: bytes) -> bool:
        return self._signed(_marker_hash(marker), signature)

    def _signed(self, digest: bytes, signature: bytes) -> bool:
        try:
            VerifyKey(self.public_key).verify(digest, signature)
        except CryptoError:
            return False
        return True


class SigningDevice(PublicDevice):
    def __init__(self, seed: bytes) -> None:
        self._key = SigningKey(seed)
        super().__init__(bytes(self._key.verify_key))

    def sign_event(self, event: Event, previous: bytes) -> ChainEntry:
        record = msgspec.json.encode(event)
        signature = self._key.sign(entry_hash(previous, record)).signature
        return ChainEntry(event.number, previous, record, signature)

    def sign_marker(self, marker: Marker) -> tuple[bytes, bytes]:
        encoded = msgspec.json.encode(marker)
        return encoded, self._key.sign(_marker_hash(encoded)).signature
