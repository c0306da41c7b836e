"""The custodians that keep a wrapping key in a file: a drive, and the owner's state folder."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Annotated, ClassVar, Self

from msgspec import Meta, Struct

from hushgate.crypto import sodium
from hushgate.crypto.custody.key_files import erase
from hushgate.crypto.keys import new_key
from hushgate.errors import SiteError, UsageError
from hushgate.support.files import PRIVATE_FILE, PRIVATE_FOLDER, sync_to_disk, writing
from hushgate.support.paths import state_folder
from hushgate.support.text import is_unprintable

NAME_BYTES = 8
# Beside a key file, once a copy of its site has been opened.
SHARED = ".shared"
CHOOSE_STATE = "Set XDG_STATE_HOME to a folder outside the site that its owner can write."


class KeyFileLock(Struct, frozen=True, tag_field="kind"):
    path: str

    IF_MISSING: ClassVar[str]

    @property
    def file(self) -> Path:
        return Path(self.path)

    def open(self) -> bytes:
        try:
            # Non-blocking, so that a pipe in the file's place cannot hang the start.
            with open(os.open(self.file, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                return file.read(sodium.KEY_BYTES + 1) or b""
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else "Bad path"
            problem = f"Cannot read the key file {self.file}: {why}."
            raise SiteError("key_missing", problem, self.IF_MISSING) from None

    def discard(self) -> None:
        """Erase the key file of a seal that never took effect."""
        with suppress(OSError):
            erase(Path(self.path))

    def shares_file_system(self, site: Path) -> bool:
        try:
            return self.file.stat().st_dev == site.stat().st_dev
        except (OSError, ValueError):
            return False


class DriveLock(KeyFileLock, frozen=True, tag="drive"):
    """A wrapping key in a file on a drive, which stays on the secure side of the wall."""

    IF_MISSING = "Check that the drive is mounted and that this user may read the file."

    @classmethod
    def create(cls, drive: str | None, site: Path) -> tuple[Self, bytes]:
        if not drive or not os.path.isdir(drive) or any(map(is_unprintable, drive)):
            problem = "This custody needs a folder on the drive, with a plain UTF-8 name."
            raise UsageError("bad_drive", problem, "Mount the drive, and name a folder on it.")
        if Path(drive).resolve().is_relative_to(site.resolve()):
            problem = "A key file that is kept in the site's folder is stolen with it."
            raise UsageError("bad_drive", problem, "Name a folder on another drive.")
        if cls(drive).shares_file_system(site):
            problem = f"{drive} is on the site's file system, so the key would be stolen with it."
            raise UsageError("bad_drive", problem, "Mount the drive, or choose another custody.")
        secret = new_key()
        with writing(Path(drive)):
            return cls(str(_write_key_file(Path(drive).absolute(), secret, site))), secret


class StateLock(KeyFileLock, frozen=True, tag="state"):
    """A wrapping key in the state folder of the site's owner. Copies of the site share it."""

    # Hushgate erases this file, so a damaged seal must not be able to name any other.
    path: Annotated[str, Meta(pattern=r"^/[^\x00]*hushgate-[0-9a-f]{16}\.key\Z")]
    # The inode of the site's folder, which a rename keeps and a copy does not.
    site: int

    IF_MISSING = "Put the key file back at that path, and run this as the site's owner."

    @classmethod
    def create(cls, key_folder: str | None, site: Path) -> tuple[Self, bytes]:
        secret = new_key()
        return cls(str(keep_in_state(secret, site, key_folder)), site.stat().st_ino), secret

    @property
    def file(self) -> Path:
        """The path that was sealed. If the home folder has moved, the same name in the new one."""
        path = Path(self.path)
        moved = state_folder() / path.name
        return moved if not os.path.lexists(path) and os.path.lexists(moved) else path

    def note_opened(self, site: Path) -> None:
        """Keep the original from erasing the key file, if `site` is a copy that is in use."""
        with suppress(OSError):
            if site.stat().st_ino != self.site and os.path.lexists(self.file):
                Path(f"{self.file}{SHARED}").touch(PRIVATE_FILE, exist_ok=False)

    def retire(self, site: Path) -> list[str]:
        """Erase the key file that `site` has stopped using, unless another folder may need it."""
        if not os.path.lexists(file := self.file):
            return []
        with suppress(OSError):
            is_shared = site.stat().st_ino != self.site or os.path.lexists(f"{file}{SHARED}")
            if not is_shared and erase(file):
                return [f"{file} is erased. Earlier copies now need their own recovery code."]
        return [f"{file} opens other copies of this site. Erase it once none of them needs it."]


def keep_in_state(secret: bytes, site: Path, key_folder: str | None = None) -> Path:
    """Write a new key file into `key_folder`, or else the state folder of the site's owner."""
    folder = Path(key_folder).absolute() if key_folder else state_folder(site)
    if not folder.is_absolute() or any(map(is_unprintable, str(folder))):
        problem = "The state folder, which keeps the key file, has no whole, plain UTF-8 path."
        raise UsageError("bad_state_folder", problem, CHOOSE_STATE)
    if Path(os.path.realpath(folder)).is_relative_to(site.resolve()):
        problem = f"The state folder {folder} is inside the site, so a copy would hold the key."
        raise UsageError("bad_state_folder", problem, CHOOSE_STATE)
    try:
        for missing in reversed([one for one in (folder, *folder.parents) if not one.is_dir()]):
            missing.mkdir(PRIVATE_FOLDER, exist_ok=True)
            _give_to_owner(missing, site)
            sync_to_disk(missing.parent)
        return _write_key_file(folder, secret, site)
    except OSError as error:
        problem = f"Cannot write a key file in the state folder {folder}: {error.strerror}."
        raise SiteError("cannot_write", problem, CHOOSE_STATE) from None


def _write_key_file(folder: Path, secret: bytes, site: Path) -> Path:
    """Write a file with a new name. None is ever replaced."""
    path = folder / f"hushgate-{secrets.token_hex(NAME_BYTES)}.key"
    handle = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, PRIVATE_FILE)
    try:
        with open(handle, "wb") as file:
            file.write(secret)
        _give_to_owner(path, site)
        sync_to_disk(path)
        sync_to_disk(folder)
    except OSError:
        with suppress(OSError):
            erase(path)
        raise
    return path


def _give_to_owner(path: Path, site: Path) -> None:
    if os.geteuid() == 0:
        owner = site.stat()
        with suppress(PermissionError):  # FAT has no owners.
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
