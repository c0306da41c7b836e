"""The site key, which wraps the hashing keys and authenticates the store's records."""

from dataclasses import dataclass, field
from pathlib import Path

import nacl.exceptions
import nacl.secret
import nacl.utils

from hushgate.crypto import sodium
from hushgate.errors import SiteError

RESTORE_KEY = "Put back this site's own site.key or site.sealed, or restore a backup."


@dataclass(frozen=True)
class SiteKey:
    secret: bytes = field(repr=False)

    def __post_init__(self) -> None:
        if len(self.secret) != sodium.KEY_BYTES:
            raise SiteError("wrong_key", "The site key has the wrong length.", RESTORE_KEY)

    @classmethod
    def read(cls, path: Path) -> "SiteKey":
        try:
            with path.open("rb") as file:
                return cls(file.read(sodium.KEY_BYTES + 1))
        except OSError as error:
            raise SiteError(
                "key_missing", f"Cannot read the key {path}: {error.strerror}.", RESTORE_KEY
            ) from None

    def tag(self, label: str, *parts: bytes) -> bytes:
        return sodium.derive(self.secret, label, *parts)

    def wrap(self, key: bytes, purpose: bytes) -> bytes:
        return bytes(self._box().encrypt(key, purpose))

    def unwrap(self, wrapped: bytes, purpose: bytes) -> bytes:
        try:
            return self._box().decrypt(wrapped, purpose)
        except nacl.exceptions.CryptoError:
            raise SiteError(
                "wrong_key",
                "The key does not open this store: one of them is from another site, or damaged.",
                "Put back this site's own key and store.",
            ) from None

    def _box(self) -> nacl.secret.Aead:
        return nacl.secret.Aead(self.tag("hushgate key wrap"))


def new_key() -> bytes:
    return nacl.utils.random(sodium.KEY_BYTES)
