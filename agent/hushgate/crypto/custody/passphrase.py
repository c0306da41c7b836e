"""A wrapping key stretched from a passphrase by Argon2id."""

import unicodedata
from collections.abc import Callable
from typing import Annotated, Self

import nacl.exceptions
import nacl.utils
from msgspec import Meta, Struct
from nacl.pwhash import argon2id

from hushgate.crypto import sodium
from hushgate.errors import SiteError, UsageError

Passphrase = str | Callable[[], str]

MIN_CHARACTERS, MAX_CHARACTERS = 12, 256
PASSES, MEBIBYTES = 3, 256


class PassphraseLock(Struct, frozen=True, tag_field="kind", tag="passphrase", omit_defaults=True):
    # Bounded, since the costs are paid before anything can be authenticated.
    salt: Annotated[bytes, Meta(min_length=argon2id.SALTBYTES, max_length=argon2id.SALTBYTES)]
    passes: Annotated[int, Meta(ge=2, le=10)]
    mebibytes: Annotated[int, Meta(ge=64, le=1024)]
    # True if a restore chose it for want of the custodian, and not the site's owner.
    stands_in: bool = False

    @classmethod
    def create(cls, passphrase: str, *, stands_in: bool = False) -> tuple[Self, bytes]:
        if not MIN_CHARACTERS <= len(_normal(passphrase)) <= MAX_CHARACTERS:
            raise UsageError(
                "bad_passphrase",
                f"A passphrase has {MIN_CHARACTERS} to {MAX_CHARACTERS} characters.",
                "Five random words make a good one.",
            )
        lock = cls(nacl.utils.random(argon2id.SALTBYTES), PASSES, MEBIBYTES, stands_in)
        return lock, lock.open(passphrase)

    def open(self, passphrase: str) -> bytes:
        if not (text := _normal(passphrase)):
            raise SiteError(
                "passphrase_needed",
                "This site's key is sealed by a passphrase, and none was given.",
                "Give it at the prompt, as the first line of standard input, or as passphrase=.",
            )
        secret = text.encode(errors="surrogatepass")
        try:
            return argon2id.kdf(
                sodium.KEY_BYTES, secret, self.salt, self.passes, self.mebibytes << 20
            )
        except nacl.exceptions.RuntimeError:
            problem = f"The passphrase needs {self.mebibytes} MiB of free memory."
            raise SiteError("custodian_failed", problem, "Free some and try again.") from None


def ask(passphrase: Passphrase | None) -> str:
    return passphrase() if callable(passphrase) else passphrase or ""


def _normal(passphrase: str) -> str:
    """Normalise it: keyboards compose accents differently, and a pipe adds a line end."""
    return unicodedata.normalize("NFKC", passphrase).strip()
