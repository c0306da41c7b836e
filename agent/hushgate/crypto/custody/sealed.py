"""The sealed file: the site key, wrapped once for its custodian and once for the recovery code."""

import re
from pathlib import Path
from typing import Literal, Self, TypeVar

import msgspec
import nacl.exceptions
import nacl.utils
from nacl.secret import Aead

from hushgate.crypto import sodium
from hushgate.crypto.custody.drive import DriveLock
from hushgate.crypto.custody.passphrase import PassphraseLock
from hushgate.crypto.custody.systemd import CREDENTIAL_FILE, SystemdLock
from hushgate.crypto.custody.tang import TangLock
from hushgate.crypto.custody.tpm import TpmLock
from hushgate.crypto.keys import SiteKey
from hushgate.errors import SiteError, UsageError
from hushgate.support.paths import KEY_FILE

SEALED_FILE = "site.sealed"
KEY_FILES = (KEY_FILE, SEALED_FILE, CREDENTIAL_FILE)
MAX_FILE_BYTES = 1 << 16
RECOVERY_PURPOSE = b"hushgate recovery 1"
RECOVER = "If it is lost for good, run `hushgate key recover` with the recovery code."

Lock = PassphraseLock | SystemdLock | TpmLock | TangLock | DriveLock

# A recovery code is random bytes and a few that catch a typing mistake, in hexadecimal.
SECRET_BYTES, CHECK_BYTES = 16, 2
LOOKALIKES = str.maketrans("OIL", "011")


class Recoverable(msgspec.Struct, frozen=True):
    """All that recovery reads, so that damage to the custodian's part does not stop it."""

    format: Literal[1]
    recovery: bytes

    def recover(self, recovery_code: str) -> SiteKey:
        if key := _unwrap(self.recovery, _recovery_key(recovery_code), RECOVERY_PURPOSE):
            return key
        raise SiteError(
            "wrong_recovery_code",
            f"The recovery code does not open {SEALED_FILE}.",
            "Use the code from this site's latest `hushgate key seal` or `key recover`.",
        )


class Sealed(Recoverable, frozen=True):
    custodian: Lock
    wrapped: bytes

    @classmethod
    def create(cls, key: SiteKey, lock: Lock, secret: bytes, recovery_code: str) -> Self:
        recovery = Aead(_recovery_key(recovery_code)).encrypt(key.secret, RECOVERY_PURPOSE)
        wrapped = Aead(secret).encrypt(key.secret, _purpose(lock))
        return cls(format=1, recovery=bytes(recovery), custodian=lock, wrapped=bytes(wrapped))

    def unwrap(self, secret: bytes) -> SiteKey:
        if key := _unwrap(self.wrapped, secret, _purpose(self.custodian)):
            return key
        if isinstance(self.custodian, PassphraseLock):
            raise SiteError("wrong_passphrase", "The passphrase is wrong.", RECOVER)
        problem = f"The custodian's secret does not open {SEALED_FILE}."
        raise SiteError("wrong_key", problem, RECOVER)

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


Part = TypeVar("Part", bound=Recoverable)


def read_sealed(path: Path, part: type[Part]) -> Part:
    try:
        with path.open("rb") as file:
            return msgspec.json.decode(file.read(MAX_FILE_BYTES), type=part)
    except OSError as error:
        problem = f"Cannot read the sealed key {path}: {error.strerror}."
        raise SiteError("key_missing", problem, "Check the file and its owner.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise SiteError(
            "key_damaged",
            f"The sealed key {path} is damaged, or from a newer Hushgate.",
            "Put back a copy of it. If part is intact, `hushgate key recover` may open it.",
        ) from None


def _purpose(lock: Lock) -> bytes:
    """Bind the custodian's settings, so that an edit cannot make `doctor` overstate them."""
    return b"hushgate custodian 1" + msgspec.json.encode(lock)


def _unwrap(wrapped: bytes, secret: bytes, purpose: bytes) -> SiteKey | None:
    try:
        return SiteKey(Aead(secret).decrypt(wrapped, purpose))
    except (nacl.exceptions.CryptoError, ValueError):
        return None


def new_recovery_code() -> str:
    secret = nacl.utils.random(SECRET_BYTES)
    return (secret + _check(secret)).hex("-", 2).upper()


def _recovery_key(recovery_code: str) -> bytes:
    digits = re.sub(r"[\s-]", "", recovery_code).upper().translate(LOOKALIKES)
    if re.fullmatch(f"[0-9A-F]{{{2 * (SECRET_BYTES + CHECK_BYTES)}}}", digits):
        typed = bytes.fromhex(digits)
        if _check(secret := typed[:SECRET_BYTES]) == typed[SECRET_BYTES:]:
            return sodium.derive(secret, "hushgate recovery key")
    raise UsageError(
        "bad_recovery_code",
        "The recovery code is mistyped.",
        "It has nine groups of four characters, each 0 to 9 or A to F.",
    )


def _check(secret: bytes) -> bytes:
    return sodium.derive(secret, "hushgate recovery check")[:CHECK_BYTES]
