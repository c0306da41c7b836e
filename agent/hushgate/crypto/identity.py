"""A kiosk's or a gate's key pairs. They come from its site key, so its custody covers them."""

from functools import lru_cache
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct
from nacl.bindings import crypto_scalarmult
from nacl.exceptions import CryptoError
from nacl.public import Box, PrivateKey, PublicKey
from nacl.signing import SigningKey, VerifyKey

from hushgate.crypto import sodium
from hushgate.crypto.keys import SiteKey

T = TypeVar("T")
Key = Annotated[bytes, Meta(min_length=sodium.KEY_BYTES, max_length=sodium.KEY_BYTES)]

ID_BYTES = 8
TAG_BYTES = 16
# What msgspec raises on bytes that anyone may have written.
UNREADABLE = (msgspec.MsgspecError, ValueError, OverflowError, RecursionError)


class Signed(Struct, frozen=True):
    """JSON and its signature. The bytes are kept as signed, so that they can be passed on."""

    content: bytes
    signature: bytes

    def unchecked(self, kind: type[T]) -> T | None:
        try:
            return msgspec.json.decode(self.content, type=kind)
        except UNREADABLE:
            return None


class PublicKeys(Struct, frozen=True):
    signing: Key
    exchange: Key

    def __post_init__(self) -> None:
        # Once paired, such a key would make every later sync fail.
        if len(self.exchange) != sodium.KEY_BYTES or not _can_agree(self.exchange):
            raise ValueError("the exchange key has small order")

    @property
    def id(self) -> str:
        return sodium.derive(b"", "hushgate identity", self.signing, self.exchange)[:ID_BYTES].hex()

    def verify(self, signed: Signed, label: str) -> bool:
        """Return True if the owner of these keys signed it, under this label."""
        try:
            digest = sodium.derive(b"", label, signed.content)
            VerifyKey(self.signing).verify(digest, signed.signature)
        except CryptoError:
            return False
        return True

    def open(self, signed: Signed, label: str, kind: type[T]) -> T | None:
        return signed.unchecked(kind) if self.verify(signed, label) else None


class PrivateKeys:
    """This machine's identity: it signs, and agrees keys with other machines."""

    def __init__(self, key: SiteKey) -> None:
        self._signing = SigningKey(key.tag("hushgate signing key"))
        self._exchange = PrivateKey(key.tag("hushgate exchange key"))
        self.public = PublicKeys(bytes(self._signing.verify_key), bytes(self._exchange.public_key))
        self.id = self.public.id
        self._tagging = key.tag("hushgate identity tag key")

    def sign(self, content: bytes | Struct, label: str) -> Signed:
        content = content if isinstance(content, bytes) else msgspec.json.encode(content)
        return Signed(content, self._signing.sign(sodium.derive(b"", label, content)).signature)

    def tag(self, text: str) -> bytes:
        """Return a short keyed hash of the text, which only this machine can compute."""
        return sodium.derive(self._tagging, "hushgate identity tag", text.encode())[:TAG_BYTES]

    def agreed_key(self, exchange: bytes) -> bytes | None:
        """Return the key shared with a one-time public key, or None if that is unusable."""
        is_usable = len(exchange) == sodium.KEY_BYTES and _can_agree(exchange)
        return Box(self._exchange, PublicKey(exchange)).shared_key() if is_usable else None

    def shared_key(self, other: PublicKeys) -> bytes:
        return Box(self._exchange, PublicKey(other.exchange)).shared_key()


@lru_cache(maxsize=1024)
def _can_agree(exchange: bytes) -> bool:
    try:
        crypto_scalarmult(bytes(sodium.KEY_BYTES), exchange)
    except CryptoError:
        return False
    return True
