"""Finds who keeps a site's key, and gets it from them and from nobody else."""

import os
from dataclasses import dataclass
from pathlib import Path

from hushgate.crypto.custody.drive import DriveLock
from hushgate.crypto.custody.holders import hold
from hushgate.crypto.custody.passphrase import Passphrase, PassphraseLock, ask
from hushgate.crypto.custody.sealed import RECOVER, SEALED_FILE, Recoverable, Sealed, read_sealed
from hushgate.crypto.custody.systemd import SystemdLock
from hushgate.crypto.custody.tamper import refuse_if_latched
from hushgate.crypto.custody.tang import TangLock
from hushgate.crypto.keys import SiteKey
from hushgate.errors import SiteError, UsageError
from hushgate.support.paths import KEY_FILE

CUSTODIES = ("file", "passphrase", "systemd", "tpm", "tang", "drive")

BY_FILE = "It is a file beside the store: whoever copies both can recover templates."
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


@dataclass(frozen=True)
class Custody:
    """`kind` is one of CUSTODIES. `protection` says in words what it does and does not stop."""

    kind: str
    protection: str


def is_sealed(folder: Path) -> bool:
    """Return True even for a dangling link: site.key must never replace a lost sealed file."""
    return os.path.lexists(folder / SEALED_FILE)


def has_key(folder: Path) -> bool:
    return is_sealed(folder) or os.path.lexists(folder / KEY_FILE)


def read_custody(folder: Path) -> Custody:
    """Describe the site's custody. This needs no secret."""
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
        case DriveLock() as drive:
            protection = BY_SAME_DISK if drive.shares_file_system(folder) else BY_DRIVE
            return Custody("drive", f"The key file {drive.path} seals it. {protection}")
        case lock:
            return Custody("tpm", f"The TPM at {lock.device} seals it. {BY_TPM}")


def lies_beside_store(folder: Path) -> bool:
    """Return True if the key, or a file that opens it, is plain on the store's file system."""
    if not is_sealed(folder):
        return True
    lock = read_sealed(folder / SEALED_FILE, Sealed).custodian
    return isinstance(lock, DriveLock) and lock.shares_file_system(folder)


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
