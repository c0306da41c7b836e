"""The four messages of a door command. Each is signed for one recipient, and then encrypted.

A command quotes a challenge that its gate has just made, and uses it up. So it works once, at one
gate, for a moment, whatever the two clocks say.
"""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from hushgate.crypto import sodium
from hushgate.crypto.identity import UNREADABLE, PrivateKeys, PublicKeys, Signed
from hushgate.door_control.state import DoorReport, Order, Reason
from hushgate.support.mqtt import MqttSettings

Action = Literal["unlock", "hold", "lockdown", "normal"]

NONCE_BYTES = 16
MAX_MESSAGE_BYTES = 8192
CHALLENGE_SECONDS = 2.0
MAX_HOLD_SECONDS = 24 * 3600


class Hello(Struct, frozen=True, tag=True):
    """Asks for a challenge. The gate's answers quote its nonce."""

    nonce: bytes


class Challenge(Struct, frozen=True, tag=True):
    nonce: bytes
    challenge: bytes
    report: DoorReport


class Command(Struct, frozen=True, tag=True):
    nonce: bytes
    challenge: bytes
    action: Action
    operator: str | None = None
    seconds: Annotated[float, Meta(ge=0, le=MAX_HOLD_SECONDS)] = 0  # Of a hold.
    order: Order | None = None  # A kiosk's `lockdown` and `normal` have one.


class Reply(Struct, frozen=True, tag=True):
    nonce: bytes
    challenge: bytes
    refusal: Reason | None
    report: DoorReport


DoorMessage = Hello | Challenge | Command | Reply


def seal(own: PrivateKeys, recipient: PublicKeys, message: DoorMessage) -> bytes:
    signed = own.sign(message, _label(recipient.id))
    return bytes(_box(own, recipient).encrypt(msgspec.msgpack.encode(signed)))


def unseal(own: PrivateKeys, sender: PublicKeys, payload: bytes) -> DoorMessage | None:
    """Return None unless `sender` signed it for this device."""
    if len(payload) <= MAX_MESSAGE_BYTES:
        with suppress(CryptoError, *UNREADABLE):
            signed = msgspec.msgpack.decode(_box(own, sender).decrypt(payload), type=Signed)
            if sender.verify(signed, _label(own.id)):
                message: DoorMessage = msgspec.json.decode(signed.content, type=DoorMessage)
                return message
    return None


def socket_address(folder: Path, own: PrivateKeys) -> str:
    """Return where this site's gate listens. An abstract socket goes when its process does."""
    status = folder.stat()
    return "\0hushgate-" + own.tag(f"gate socket {status.st_dev} {status.st_ino}").hex()


def command_topic(settings: MqttSettings, recipient: str) -> str:
    """Return a topic under `sync`, so that the broker's rule for syncing covers it too."""
    return f"{settings.topic}/sync/door/{recipient}"


def _box(own: PrivateKeys, other: PublicKeys) -> SecretBox:
    return SecretBox(sodium.derive(own.shared_key(other), "hushgate door command key"))


def _label(recipient: str) -> str:
    return f"hushgate door command to {recipient}"
