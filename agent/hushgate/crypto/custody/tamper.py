"""After a tamper alarm, a latch file keeps the key sealed, or the key is destroyed."""

import os
from pathlib import Path

from hushgate.crypto.custody.key_files import erase, remove
from hushgate.crypto.custody.sealed import KEY_FILES, SEALED_FILE
from hushgate.errors import SiteError
from hushgate.support.files import PRIVATE_FILE, sync_to_disk, writing
from hushgate.support.paths import KEY_FILE

LATCH_FILE = "tampered"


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


def destroy_key(folder: Path) -> bool:
    """Overwrite and remove each file and its draft. Return False if any content is left."""
    is_gone = True
    for name in KEY_FILES:
        for path in (folder / name, folder / f".{name}.new"):
            try:
                is_gone &= erase(path)
            except OSError:
                is_gone = False
    return is_gone
