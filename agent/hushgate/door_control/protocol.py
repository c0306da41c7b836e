"""The four messages of a door command. Each is signed for one recipient, and then encrypted.

A command quotes a challenge that its gate has just made, and uses it up. So it works once, at one
gate, for a moment, whatever the two clocks say.
"""

from contextlib import suppress
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from hushgate.crypto import sodium
from hushgate.crypto.identity import UNREADABLE, Identity, PublicKeys, Signed
from hushgate.door_control.lockdown import Order
from hushgate.door_control.report import DoorReport, Reason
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


Message = Hello | Challenge | Command | Reply


def seal(own: Identity, recipient: PublicKeys, message: Message) -> bytes:
    signed = own.sign(message, _label(recipient.id))
    return bytes(_box(own, recipient).encrypt(msgspec.msgpack.encode(signed)))


def unseal(own: Identity, sender: PublicKeys, payload: bytes) -> Message | None:
    """Return None unless `sender` made it for this device."""
    if len(payload) <= MAX_MESSAGE_BYTES:
        with suppress(CryptoError, *UNREADABLE):
            signed = msgspec.msgpack.decode(_box(own, sender).decrypt(payload), type=Signed)
            if sender.made(signed, _label(own.id)):
                message: Message = msgspec.json.decode(signed.content, type=Message)
                return message
    return None


def command_topic(settings: MqttSettings, recipient: str) -> str:
    """Under `sync`, so that a broker which lets the two sync needs no other rule."""
    return f"{settings.topic}/sync/door/{recipient}"


def _box(own: Identity, other: PublicKeys) -> SecretBox:
    return SecretBox(sodium.derive(own.shared_key(other), "hushgate door command key"))


def _label(recipient: str) -> str:
    return f"hushgate door command to {recipient}"
