"""A badge: a secret that the person carries and the site never keeps.

A person's digests are salted with a random record secret. For each badge the site keeps only a
look-up tag and a wrapping of that secret, so any badge opens the record and each can be cancelled.
"""

import re
from base64 import b32decode, b32encode
from dataclasses import dataclass, field

from nacl.exceptions import CryptoError
from nacl.secret import Aead
from nacl.utils import random

from hushgate.crypto import sodium
from hushgate.errors import UsageError
from hushgate.records.people import IssuedBadge

SECRET_BYTES = 16
TAG_BYTES = 16
# Capitals and digits make the smallest QR code, and every scanner can type them. The last
# character has two spare bits, which must be zero so that a badge has one spelling.
TEXT = re.compile("HG2([A-Z2-7]{25}[AEIMQUY4])", re.IGNORECASE | re.ASCII)
HG1_TEXT = re.compile("HG1-([0-9A-F]{32})-([0-9A-F]{32})", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Badge:
    secret: bytes = field(repr=False)
    # Only an HG1 badge names its holder. Its secret is their record secret.
    person_id: str | None = None

    @classmethod
    def new(cls) -> "Badge":
        return cls(random(SECRET_BYTES))

    @classmethod
    def parse(cls, text: str) -> "Badge | None":
        if found := TEXT.fullmatch(text.strip()):
            return cls(b32decode(found[1] + "======", casefold=True))
        found = HG1_TEXT.fullmatch(text.strip())
        return cls(bytes.fromhex(found[2]), found[1].lower()) if found else None

    @classmethod
    def require(cls, text: str) -> "Badge":
        if badge := cls.parse(text):
            return badge
        raise UsageError("bad_badge", "That is not a badge's text.", "Scan the badge again.")

    def text(self) -> str:
        if self.person_id:
            return f"HG1-{self.person_id}-{self.secret.hex()}".upper()
        return "HG2" + b32encode(self.secret).decode().rstrip("=")

    @property
    def tag(self) -> bytes:
        """What the site finds it by. An HG1 badge has none."""
        if self.person_id:
            return b""
        return sodium.derive(self.secret, "hushgate badge tag")[:TAG_BYTES]

    def wrap(self, record_secret: bytes, person_id: str) -> bytes:
        return bytes(self._box().encrypt(record_secret, person_id.encode()))

    def unwrap(self, issued: IssuedBadge, person_id: str) -> bytes | None:
        """Return the record secret, or None if `issued` is the record of another badge."""
        if issued.tag != self.tag:
            return None
        if self.person_id:
            return self.secret
        try:
            return self._box().decrypt(issued.wrapped, person_id.encode())
        except CryptoError:
            return None

    def _box(self) -> Aead:
        return Aead(sodium.derive(self.secret, "hushgate badge wrap"))
