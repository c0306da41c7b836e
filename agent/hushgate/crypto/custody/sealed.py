"""Finds who keeps a site's key, and gets it from them and from nobody else.

The sealed file holds the key twice: wrapped for its custodian, and for the recovery code.
"""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self, TypeVar

import msgspec
import nacl.exceptions
import nacl.utils
from nacl.secret import Aead

from hushgate.crypto import sodium
from hushgate.crypto.custody.custodians import SystemdLock, TangLock, TpmLock
from hushgate.crypto.custody.holders import hold
from hushgate.crypto.custody.key_file_locks import DriveLock, KeyFileLock, StateLock
from hushgate.crypto.custody.key_files import SEALED_FILE, refuse_if_latched
from hushgate.crypto.custody.passphrase import Passphrase, PassphraseLock, ask
from hushgate.crypto.custody.wrapped import is_wrapped, unwrap
from hushgate.crypto.keys import SiteKey
from hushgate.errors import SiteError, UsageError
from hushgate.support.paths import KEY_FILE

MAX_FILE_BYTES = 1 << 16
RECOVERY_PURPOSE = b"hushgate recovery 1"
RECOVER = (
    "If it is lost for good, run `hushgate key recover` with the recovery code, or restore a "
    "backup."
)

Lock = PassphraseLock | SystemdLock | TpmLock | TangLock | DriveLock | StateLock

# A recovery code is random bytes and a few that catch a typing mistake, in hexadecimal.
SECRET_BYTES, CHECK_BYTES = 16, 2
LOOKALIKES = str.maketrans("OIL", "011")

CUSTODIES = ("state", "file", "passphrase", "systemd", "tpm", "tang", "drive")

BY_FILE = "It is a file beside the store: whoever copies both can recover templates."
BY_STATE = "That protects a copy of the site's folder, not a copied disk or a stolen gate."
BY_PASSPHRASE = (
    "A passphrase seals it. That protects a copied disk, and a stolen gate once it is off, as "
    "far as the passphrase resists guessing. It does not protect a running gate."
)
BY_HOST = (
    "systemd seals it with a secret on the same disk. That protects a copy of the site's folder, "
    "not a copied disk or a stolen gate."
)
BY_TPM = "That protects a copied disk, not a stolen gate, which unseals itself."
BY_TANG = (
    "That protects a copied disk, and a stolen gate once it is off, while the thief cannot reach "
    "that server. It does not protect a running gate."
)
BY_DRIVE = (
    "That protects a copied disk, and a stolen gate once it is off, if the drive stays behind. "
    "It does not protect a running gate."
)
BY_SAME_DISK = (
    "That file is on the same file system as the site, so it protects a copy of the site's "
    "folder, not a copied disk or a stolen gate."
)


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
            "Use the latest code: each seal, recovery, rotation and restore shows a new one.",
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
        if isinstance(self.custodian, KeyFileLock):
            problem = f"The key file {self.custodian.file} does not open {SEALED_FILE}."
            raise SiteError("wrong_key", problem, f"Put back this site's own. {RECOVER}")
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


@dataclass(frozen=True)
class Custody:
    """`kind` is one of CUSTODIES. `protection` says in words what it does and does not stop."""

    kind: str
    protection: str


def is_sealed(folder: Path) -> bool:
    """Return True even for a dangling link: site.key must never replace a lost sealed file."""
    return os.path.lexists(folder / SEALED_FILE)


def present_lock(folder: Path) -> Lock | None:
    """Return the custodian's part of the seal, unless there is no seal or it is damaged."""
    with suppress(SiteError):
        return read_sealed(folder / SEALED_FILE, Sealed).custodian
    return None


def has_default_custody(folder: Path) -> bool:
    """Return True if the key is kept as this or an earlier release keeps that of a new site."""
    return not is_sealed(folder) or isinstance(present_lock(folder), StateLock)


def note_opened(folder: Path) -> None:
    if isinstance(lock := present_lock(folder), StateLock):
        lock.note_opened(folder)


def has_key(folder: Path) -> bool:
    return is_sealed(folder) or os.path.lexists(folder / KEY_FILE) or is_wrapped(folder)


def read_custody(folder: Path) -> Custody:
    """Describe the site's custody. This needs no secret."""
    if is_wrapped(folder):
        return read_custody(folder.resolve().parent)
    if not is_sealed(folder):
        SiteKey.read(folder / KEY_FILE)
        return Custody("file", BY_FILE)
    match read_sealed(folder / SEALED_FILE, Sealed).custodian:
        case PassphraseLock():
            return Custody("passphrase", BY_PASSPHRASE)
        case SystemdLock(with_key="host"):
            return Custody("systemd", BY_HOST)
        case SystemdLock(with_key=mode):
            return Custody("systemd", f"systemd seals it to the TPM ({mode}). {BY_TPM}")
        case TangLock(url=url, thumbprint=thumbprint):
            server = f"The Tang server at {url} (thumbprint {thumbprint})"
            return Custody("tang", f"{server} unseals it. {BY_TANG}")
        case StateLock() as state:
            lack = "" if os.path.lexists(state.file) else ", but this user cannot find it"
            return Custody("state", f"The key file {state.file} seals it{lack}. {BY_STATE}")
        case DriveLock() as drive:
            protection = BY_SAME_DISK if drive.shares_file_system(folder) else BY_DRIVE
            return Custody("drive", f"The key file {drive.path} seals it. {protection}")
        case lock:
            return Custody("tpm", f"The TPM at {lock.device} seals it. {BY_TPM}")


def lies_beside_store(folder: Path) -> bool:
    """Return True if the key, or a file that opens it, is plain on the store's file system."""
    if is_wrapped(folder):
        return lies_beside_store(folder.resolve().parent)
    if not is_sealed(folder):
        return True
    lock = read_sealed(folder / SEALED_FILE, Sealed).custodian
    return isinstance(lock, KeyFileLock) and lock.shares_file_system(folder)


def read_key(
    folder: Path, passphrase: Passphrase | None = None, recovery_code: str | None = None
) -> SiteKey:
    """Return the key, and mark this process as its holder.

    After a tamper alarm only a recovery code gets it, since no restart can supply one.
    """
    if recovery_code is None:
        refuse_if_latched(folder)
    key = unseal_key(folder, passphrase, recovery_code)
    hold(folder, key)
    if recovery_code is None:
        refuse_if_latched(folder)  # An alarm in between would have missed this process.
    return key


def unseal_key(
    folder: Path, passphrase: Passphrase | None = None, recovery_code: str | None = None
) -> SiteKey:
    """Ask the custodian, whatever the tamper latch says. To use the key, call `read_key`."""
    if is_wrapped(folder):
        return unwrap(folder, read_key(folder.resolve().parent, passphrase, recovery_code))
    if recovery_code is not None:
        if not is_sealed(folder):
            raise UsageError(
                "not_sealed",
                f"This site has no {SEALED_FILE}, which is what a recovery code opens.",
                "If the key was sealed, put back a copy of that file.",
            )
        return read_sealed(folder / SEALED_FILE, Recoverable).recover(recovery_code)
    if not is_sealed(folder):
        return SiteKey.read(folder / KEY_FILE)
    sealed = read_sealed(folder / SEALED_FILE, Sealed)
    if isinstance(sealed.custodian, PassphraseLock):
        return sealed.unwrap(sealed.custodian.open(ask(passphrase)))
    try:
        secret = sealed.custodian.open()
    except SiteError as error:
        problem = f"The site key stays sealed. {error.problem}"
        raise SiteError(error.reason, problem, f"{error.hint} {RECOVER}") from None
    return sealed.unwrap(secret)
