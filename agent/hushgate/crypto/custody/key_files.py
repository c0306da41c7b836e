"""Writes and erases the files that hold the key, and shuts them away after a tamper alarm."""

import os
from contextlib import suppress
from pathlib import Path

from hushgate.errors import SiteError
from hushgate.support.files import PRIVATE_FILE, replacing, sync_to_disk, writing
from hushgate.support.paths import KEY_FILE

SEALED_FILE = "site.sealed"
CREDENTIAL_FILE = "site.cred"
KEY_FILES = (KEY_FILE, SEALED_FILE, CREDENTIAL_FILE)
# A tamper alarm makes this file. While it exists, the key stays sealed.
LATCH_FILE = "tampered"


def write_for_owner(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)
        hand_to_owner(draft)


def hand_to_owner(path: Path) -> None:
    """Give a file to its folder's owner, who runs the gate: systemd-creds runs as root."""
    if os.geteuid() == 0:
        folder = path.parent.stat()
        with suppress(FileNotFoundError):
            os.chown(path, folder.st_uid, folder.st_gid, follow_symlinks=False)


def erase(path: Path) -> bool:
    """Overwrite and remove a file. Return False if another link still holds its content."""
    if not os.path.lexists(path):
        return True
    is_only_name = not path.is_symlink() and path.stat().st_nlink == 1
    if is_only_name:
        path.chmod(0o600)
        with path.open("r+b") as file:
            file.write(bytes(path.stat().st_size))
            file.flush()
            os.fsync(file.fileno())
    remove(path)
    return is_only_name


def remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    sync_to_disk(path.parent)


def is_latched(folder: Path) -> bool:
    return os.path.lexists(folder / LATCH_FILE)


def set_latch(folder: Path) -> None:
    """Make an empty file, which fits on a full disk."""
    (folder / LATCH_FILE).touch(PRIVATE_FILE)
    sync_to_disk(folder)


def clear_latch(folder: Path) -> None:
    with writing(folder / LATCH_FILE):
        remove(folder / LATCH_FILE)


def refuse_if_latched(folder: Path) -> None:
    if is_latched(folder):
        raise tamper_error(folder)


def tamper_error(folder: Path) -> SiteError:
    if any(os.path.lexists(folder / name) for name in (KEY_FILE, SEALED_FILE)):
        problem = "The tamper input has tripped, so the site stays shut."
        return SiteError("tampered", problem, "Inspect the gate, and then re-arm it.")
    problem = "The tamper input has tripped, and this gate's key was destroyed."
    hint = "Unpair it at the kiosk, move its folder away, and pair it again."
    return SiteError("key_destroyed", problem, hint)
