"""Moves the key to another custodian. The key itself, and so every enrolment, stays the same.

The sealed file decides who keeps the key, and one rename or unlink changes it. What the new
custodian needs is written before that step, and what the old one had is removed after it.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import msgspec

from hushgate.crypto.custody.custodians import (
    DEFAULT_DEVICE,
    SystemdLock,
    TangLock,
    TpmLock,
    tang_server,
    unit_line,
)
from hushgate.crypto.custody.key_file_locks import DriveLock, KeyFileLock, StateLock
from hushgate.crypto.custody.key_files import (
    CREDENTIAL_FILE,
    KEY_FILES,
    SEALED_FILE,
    erase,
    remove,
    write_for_owner,
)
from hushgate.crypto.custody.passphrase import Passphrase, PassphraseLock, ask
from hushgate.crypto.custody.sealed import (
    CUSTODIES,
    MAX_FILE_BYTES,
    Custody,
    Lock,
    Sealed,
    is_sealed,
    new_recovery_code,
    present_lock,
    read_custody,
    read_sealed,
)
from hushgate.crypto.keys import SiteKey
from hushgate.errors import SiteError, UsageError
from hushgate.support.files import locked_folder
from hushgate.support.paths import KEY_FILE

# The second is what a move to a file leaves if it is killed before its rename.
PLAIN_FILES = (KEY_FILE, f".{KEY_FILE}.new")


@dataclass(frozen=True)
class Choice:
    """A custodian, and its settings."""

    kind: str
    passphrase: Passphrase | None = field(default=None, repr=False)
    with_key: str | None = None
    tpm_device: str | None = None
    tang_url: str | None = None
    tang_thumbprint: str | None = None
    drive: str | None = None  # A folder on it.
    key_folder: str | None = None  # In place of the owner's state folder.
    stands_in: bool = False  # See `PassphraseLock`.

    def __post_init__(self) -> None:
        """Refuse an option that does not apply, or the operator would think it was in force."""
        if (kind := self.kind) not in CUSTODIES:
            problem = f"There is no custody {kind!r}."
            raise UsageError("bad_custody", problem, f"Use {', '.join(CUSTODIES)}.")
        uses_tpm = kind == "tpm" or (kind == "systemd" and self.with_key != "host")
        for name, value, applies in (
            ("passphrase", self.passphrase, kind == "passphrase"),
            ("credential mode", self.with_key, kind == "systemd"),
            ("TPM device", self.tpm_device, uses_tpm),
            ("Tang server", self.tang_url, kind == "tang"),
            ("Tang thumbprint", self.tang_thumbprint, kind == "tang"),
            ("drive", self.drive, kind == "drive"),
            ("key folder", self.key_folder, kind == "state"),
        ):
            if value is not None and not applies:
                raise UsageError("bad_custody", f"This custody takes no {name}.", "Leave it out.")
        if kind == "tang":
            tang_server(self.tang_url, self.tang_thumbprint)

    @classmethod
    def like(cls, lock: Lock, passphrase: Passphrase | None) -> Self:
        """Return the choice that made `lock`."""
        match lock:
            case PassphraseLock():
                return cls("passphrase", passphrase)
            case SystemdLock():
                return cls("systemd", with_key=lock.with_key, tpm_device=lock.device)
            case TangLock():
                return cls("tang", tang_url=lock.url, tang_thumbprint=lock.thumbprint)
            case DriveLock():
                return cls("drive", drive=os.path.dirname(lock.path))
            case StateLock():
                return cls("state", key_folder=str(lock.file.parent))
            case TpmLock():
                return cls("tpm", tpm_device=lock.device)

    def seal(self, key: SiteKey, site: Path) -> tuple[Sealed, str]:
        """Return a seal and its recovery code, once both custodian and code have opened it."""
        code, passphrase = new_recovery_code(), ask(self.passphrase)
        lock, secret = self._new_lock(key, site, passphrase)
        with _discarding_on_failure(lock):
            encoded = Sealed.create(key, lock, secret, code).encode()
            sealed = msgspec.json.decode(encoded, type=Sealed)
            match sealed.custodian:
                case PassphraseLock() as stored:
                    returned = stored.open(passphrase)
                case SystemdLock() as stored:
                    returned = stored.decrypt()
                case stored:
                    returned = stored.open()
            if returned != secret or not sealed.unwrap(returned) == sealed.recover(code) == key:
                raise SiteError(
                    "custodian_failed",
                    f"The {self.kind} custodian did not give back what it sealed. "
                    "Nothing was changed.",
                    "Choose another custody.",
                )
        return sealed, code

    def _new_lock(self, key: SiteKey, site: Path, passphrase: str) -> tuple[Lock, bytes]:
        device = os.path.abspath(self.tpm_device or DEFAULT_DEVICE)
        match self.kind:
            case "passphrase":
                return PassphraseLock.create(passphrase, stands_in=self.stands_in)
            case "systemd":
                return SystemdLock.create(key, self.with_key or "host+tpm2", device)
            case "tang":
                return TangLock.create(self.tang_url, self.tang_thumbprint)
            case "drive":
                return DriveLock.create(self.drive, site)
            case "state":
                return StateLock.create(self.key_folder, site)
        return TpmLock.create(device)


@contextmanager
def _discarding_on_failure(lock: Lock | None) -> Iterator[None]:
    """Leave nothing of a new seal outside the site if the block fails."""
    try:
        yield
    except BaseException:
        if isinstance(lock, KeyFileLock):
            lock.discard()
        raise


@dataclass(frozen=True)
class Sealing:
    """The result of a move. A plain file has no recovery code. `notes` say what is left to do."""

    custody: Custody
    recovery_code: str | None = field(repr=False)
    notes: tuple[str, ...]


def move_to(
    folder: Path,
    key: SiteKey,
    choice: Choice,
    show_code: Callable[[str], None],
    check_key: Callable[[], None] = lambda: None,
) -> Sealing:
    """`check_key` runs under the folder's lock, and raises if `key` is no longer the site's."""
    sealed, recovery_code = (None, None) if choice.kind == "file" else choice.seal(key, folder)
    lock = sealed.custodian if sealed else None
    with locked_folder(folder):
        with _discarding_on_failure(lock):
            check_key()
            _refuse_foreign_key(folder / KEY_FILE, key)
            if recovery_code:
                # First, so that no seal takes effect before its recovery code is seen.
                show_code(recovery_code)
        old = present_lock(folder)
        try:
            notes = _to_sealed(folder, sealed) if sealed else _to_file(folder, key)
        except OSError as error:
            raise SiteError(
                "cannot_write",
                f"The move is unfinished: cannot remove {error.filename}: {error.strerror}.",
                "Check `hushgate key show`, and run the command again.",
            ) from None
        notes += retire(old, folder)
        return Sealing(read_custody(folder), recovery_code, tuple(notes))


def reseal(
    folder: Path,
    staging: Path,
    new_key: SiteKey,
    passphrase: Passphrase | None,
    show_code: Callable[[str], None],
) -> str | None:
    """Write `new_key` into `staging`, kept as `folder` keeps its key. Return the recovery code.

    `folder` is neither changed nor locked. The new seal has a wrapping key of its own.
    `passphrase` is used only under that custody, and need not be the present one.
    """
    choice = Choice("file")
    if is_sealed(folder):
        choice = Choice.like(read_sealed(folder / SEALED_FILE, Sealed).custodian, passphrase)
    return keep_new_key(folder, new_key, choice, show_code, staging)


def keep_new_key(
    folder: Path,
    key: SiteKey,
    choice: Choice,
    show_code: Callable[[str], None],
    staging: Path | None = None,
) -> str | None:
    """Write the key files of the site `folder`, there or in `staging`. Return the recovery code."""
    target = staging or folder
    if choice.kind == "file":
        write_for_owner(target / KEY_FILE, key.secret)
        return None
    sealed, recovery_code = choice.seal(key, folder)
    with _discarding_on_failure(sealed.custodian):
        show_code(recovery_code)
    try:
        _write_seal(target, sealed)
    finally:
        if not is_sealed(target) and isinstance(sealed.custodian, KeyFileLock):
            sealed.custodian.discard()
    return recovery_code


def retire(old: Lock | None, folder: Path) -> list[str]:
    """Erase the key file of a seal that `folder` no longer has, or say why it is left."""
    if isinstance(old, DriveLock):
        return [f"{old.path} now opens only earlier copies of this site. Erase it."]
    return old.retire(folder) if isinstance(old, StateLock) else []


def destroy_key(folder: Path) -> bool:
    """Overwrite and remove each file and its draft. Return False if any content is left."""
    lock, is_gone = present_lock(folder), True
    paths = [folder / one for name in KEY_FILES for one in (name, f".{name}.new")]
    if isinstance(lock, StateLock):  # Even if copies share it: they hold the same key.
        paths.insert(0, lock.file)
    for path in paths:
        try:
            is_gone &= erase(path)
        except OSError:
            is_gone = False
    return is_gone


def leftovers(folder: Path) -> list[str]:
    """Describe what an interrupted move or a restore has left wrong in a sealed site."""
    if not is_sealed(folder):
        return []
    faults = [
        f"{name} lies beside the sealed key. It is not used, but may give the key away."
        for name in PLAIN_FILES
        if os.path.lexists(folder / name)
    ]
    lock = read_sealed(folder / SEALED_FILE, Sealed).custodian
    if (
        isinstance(lock, SystemdLock)
        and _start(folder / CREDENTIAL_FILE) != lock.credential.encode()
    ):
        faults.append(f"{CREDENTIAL_FILE}, which systemd loads, is missing or from another seal.")
    return faults


def _refuse_foreign_key(path: Path, key: SiteKey) -> None:
    """Refuse another site's key, which may be its only copy. Zeros are an unfinished erasure."""
    if os.path.lexists(path) and (content := _start(path)) != key.secret and any(content):
        problem = f"{path} is not this site's key, and would be overwritten."
        raise SiteError("wrong_key", problem, "Move it out of the site's folder.")


def _write_seal(folder: Path, sealed: Sealed) -> None:
    if isinstance(sealed.custodian, SystemdLock):
        write_for_owner(folder / CREDENTIAL_FILE, sealed.custodian.credential.encode())
    write_for_owner(folder / SEALED_FILE, sealed.encode())


def _to_sealed(folder: Path, sealed: Sealed) -> list[str]:
    _write_seal(folder, sealed)
    notes = [
        f"{name} was a link. The plain key is still under its other name: erase it there."
        for name in PLAIN_FILES
        if not erase(folder / name)
    ]
    if isinstance(sealed.custodian, SystemdLock):
        return [*notes, f"Run `hushgate setup`, or give each unit this line: {unit_line(folder)}"]
    return notes + _drop_credential(folder)


def _to_file(folder: Path, key: SiteKey) -> list[str]:
    write_for_owner(folder / KEY_FILE, key.secret)
    remove(folder / SEALED_FILE)
    return _drop_credential(folder)


def _drop_credential(folder: Path) -> list[str]:
    if not os.path.lexists(folder / CREDENTIAL_FILE):
        return []
    remove(folder / CREDENTIAL_FILE)
    return ["No unit starts until you run `hushgate setup`, or take out LoadCredentialEncrypted."]


def _start(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES)
    except OSError:
        return b""
