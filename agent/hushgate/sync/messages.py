"""Envelopes from one paired device to another: signed by the sender, read only by the two."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import IO, Annotated, Any, Literal

import nacl.utils
from msgspec import Meta, Struct

from hushgate.crypto import sodium
from hushgate.crypto.identity import PrivateKeys, PublicKeys, Signed
from hushgate.errors import HushgateError, RefusedError
from hushgate.support.limits import Count, check_time
from hushgate.sync import envelope, formats

HEADER_LABEL = "hushgate header"
BODY_LABEL = "hushgate body"

Kind = Literal["update", "receipt"]
DeviceId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]


class Header(Struct, frozen=True):
    format: int  # The oldest format that may read it.
    kind: Kind
    sender: DeviceId
    recipient: DeviceId
    time: Annotated[datetime, Meta(tz=True)]
    nonce: bytes
    # An update has the kiosk's changes after `since`, up to `until`. From 0, it has everything.
    since: Count = 0
    until: Count = 0
    # The ID of the receiving keys that an update is under, if it is under any.
    receiving: bytes = b""
    writer: int = 0  # The sender's format. Read it with `formats.format_of`.

    def __post_init__(self) -> None:
        check_time(self.time)


@dataclass(frozen=True)
class Transfer:
    """One update or receipt. False if it was refused.

    One that was not refused may have a warning in `reason` and `message`: the two machines have
    different formats, or the kiosk's log could not take a receipt's events.
    """

    kind: Kind
    outcome: Literal["written", "applied", "repeated", "refused"]
    door: str | None = None
    file: str | None = None
    people: int = 0
    revocations: int = 0
    events: int = 0
    reason: str | None = None
    message: str | None = None
    # How many people an update takes from this door without erasing them.
    removed: int = 0

    def __bool__(self) -> bool:
        return self.outcome != "refused"

    def with_warning(self, warning: HushgateError | None) -> "Transfer":
        return replace(self, reason=warning.reason, message=str(warning)) if warning else self

    @classmethod
    def refusal(cls, kind: Kind, error: HushgateError, door: str | None = None) -> "Transfer":
        return cls(kind, "refused", door, reason=error.reason, message=str(error))


def new_header(
    own: PrivateKeys,
    kind: Kind,
    recipient: PublicKeys,
    now: datetime,
    since: int = 0,
    until: int = 0,
    receiving: bytes = b"",
) -> Signed:
    nonce = nacl.utils.random(16)
    # An older gate must refuse an update. An older kiosk must read a receipt, to go on sending.
    needs = formats.FORMAT if kind == "update" else 1
    header = Header(
        needs, kind, own.id, recipient.id, now, nonce, since, until, receiving, formats.FORMAT
    )
    return own.sign(header, HEADER_LABEL)


def write_message(
    file: IO[bytes],
    own: PrivateKeys,
    recipient: PublicKeys,
    header: Signed,
    items: Iterable[Struct],
    secret: bytes = b"",
) -> None:
    """`secret` is an update's receiving key."""
    key = _key(own, recipient, header, secret)
    envelope.write(file, header, key, items, lambda whole: own.sign(whole, BODY_LABEL).signature)


def claimed_header(file: IO[bytes]) -> tuple[Signed, Header]:
    signed = envelope.read_header(file)
    if (header := signed.unchecked(Header)) is None:
        problem = "It is damaged, or is no update or receipt."
        raise RefusedError("unreadable", problem, envelope.AGAIN)
    return signed, header


def check_header(signed: Signed, header: Header, kind: Kind, sender: PublicKeys, own: str) -> None:
    if header.sender != sender.id:
        problem = f"It is from {header.sender}, which is not paired with this device."
        raise RefusedError("misaddressed", problem, "Use one from this site's own kiosk or gates.")
    if not sender.verify(signed, HEADER_LABEL):
        raise envelope.altered()
    if (header.kind, header.recipient) != (kind, own):
        problem = f"It is for {header.recipient}, and this device is {own}."
        raise RefusedError("misaddressed", problem, "Take it there.")
    if header.format > formats.FORMAT:
        here = "gate" if kind == "update" else "kiosk"
        problem = f"It has format {header.format}, and this {here} has format {formats.FORMAT}."
        raise RefusedError("too_new", problem, f"Upgrade Hushgate at this {here}, and sync again.")


def read_message(
    file: IO[bytes],
    own: PrivateKeys,
    other: PublicKeys,
    header: Signed,
    kinds: Any,
    secret: bytes = b"",
    *,
    ours: bool = False,
) -> Iterator[Any]:
    """`ours` reads back a message that this device sent to `other`."""
    sender = own.public if ours else other

    def is_signed(whole: bytes, signature: bytes) -> bool:
        return sender.verify(Signed(whole, signature), BODY_LABEL)

    return envelope.read_items(file, _key(own, other, header, secret), kinds, is_signed)


def _key(own: PrivateKeys, other: PublicKeys, header: Signed, secret: bytes) -> bytes:
    parts = (header.content, secret) if secret else (header.content,)
    return sodium.derive(own.shared_key(other), "hushgate letter key", *parts)
