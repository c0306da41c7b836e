"""What updates and receipts hold."""

from typing import Annotated

from msgspec import Meta, Struct

from hushgate.crypto.identity import Key, Signed
from hushgate.device.link import KioskSettings
from hushgate.door_control.state import DoorReport
from hushgate.encode.bundle import FileName
from hushgate.events.exchange import ChainPart
from hushgate.records.people import Credential, Person
from hushgate.support.limits import Count

CredentialId = Annotated[int, Meta(ge=1, lt=2**32)]
FolderName = Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]


class Opening(Struct, frozen=True, tag="opening"):
    terms: KioskSettings
    hashing_keys: Annotated[dict[Count, Key], Meta(min_length=1)]
    events: dict[str, Count]
    # The nonces of the updates that this one can follow. A kiosk that was put back to an earlier
    # state uses sequence numbers again, so they alone cannot tell.
    follows: frozenset[bytes]
    # The sequence numbers that the last restore skipped: after the first, up to the second.
    lost: tuple[Count, Count] = (0, 0)
    # The nonce of the gate's last receipt, and by how many seconds its time was ahead when read.
    answers: bytes = b""
    lead_seconds: Annotated[int, Meta(ge=0, le=10**12)] = 0
    rules: Signed | None = None  # A `RuleRecord`.


class CredentialBody(Struct, frozen=True):
    credential: Credential
    digests: bytes
    shares: bytes = b""

    def __post_init__(self) -> None:
        size, total = self.credential.digest_bytes, len(self.digests)
        if size not in (4, 8) or total % size or total < max(self.credential.indexed, 1) * size:
            raise ValueError("the digests do not fit their credential")


class PersonItem(Struct, frozen=True, tag="person"):
    """A person, and all their credentials. None stands for one that the gate has already."""

    person: Person
    credentials: dict[CredentialId, CredentialBody | None]
    deliveries: dict[str, Count] = {}  # Only in a backup.
    access: Signed | None = None  # Only in an update.
    merged: tuple[Count, ...] = ()  # The lost access records that a restored kiosk has taken in.


class Withdrawal(Struct, frozen=True, tag="withdrawal"):
    """Someone who is not, or no longer, allowed through this door."""

    person_id: str
    access: Signed | None = None


class Revoked(Struct, frozen=True, tag="revocation"):
    signed: Signed


class FilePart(Struct, frozen=True, tag="file"):
    folder: FolderName
    name: FileName
    content: bytes


class Receipt(Struct, frozen=True, tag="receipt"):
    """The headers are the kiosk's own, so a gate cannot claim an update that was never made."""

    held: Signed | None
    seen: Signed | None
    wants_everything: bool
    models: Annotated[frozenset[FolderName], Meta(max_length=1024)]
    # Why the last update was refused, or why there are no events.
    fault: Annotated[str, Meta(pattern=r"\A[a-z_]{1,40}\Z")] | None
    asks: bool  # Over a network: whether it wants an answer.
    receiving: bytes = b""  # The public half of its receiving keys.
    # Access records that the kiosk seems to have forgotten.
    access: list[Signed] = []
    door: DoorReport | None = None
    rules: Annotated[list[Signed], Meta(max_length=64)] = []  # The same, for rule records.


UpdateItem = Opening | FilePart | PersonItem | Withdrawal | Revoked
ReceiptItem = Receipt | Revoked | ChainPart
