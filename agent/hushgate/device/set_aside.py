"""Keeps the sites that restores have set aside from giving away what the site's own seal guards.

Such a site usually has the same key, and always the same people. So it keeps no seal of its own:
its key is wrapped under the site's, and follows every later seal and rotation.
"""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from hushgate.crypto.custody.key_file_locks import keep_in_state
from hushgate.crypto.custody.key_files import KEY_FILES, erase
from hushgate.crypto.custody.move import PLAIN_FILES, retire
from hushgate.crypto.custody.sealed import has_default_custody, is_sealed, present_lock, unseal_key
from hushgate.crypto.custody.wrapped import WRAPPED_FILE, is_wrapped, unwrap, write_wrapped
from hushgate.crypto.keys import SiteKey, new_key
from hushgate.device.rewriting import bring_up_to_date, finish_swap, rekey
from hushgate.device.state import StateFile
from hushgate.errors import HushgateError, SiteError
from hushgate.events import EVENTS_FILE
from hushgate.store.salvage import Salvage
from hushgate.support.formats import FORMAT, PLAIN_FORMAT
from hushgate.support.paths import REPLACED, RESTORING_FOLDER, STATE_FILE, STORE_FILE
from hushgate.support.sqlite import file_format
from hushgate.support.text import ignore

DATABASES = (STORE_FILE, EVENTS_FILE)
DATA_FILES = (STATE_FILE, *(name + tail for name in DATABASES for tail in ("", "-journal")))
DAMAGE = ("store_damaged", "log_damaged", "state_damaged", "wrong_key")


def set_aside_in(folder: Path) -> list[Path]:
    found = folder.glob(REPLACED + "*")
    return sorted(one for one in found if one.is_dir() and not one.is_symlink())


def key_of(aside: Path, known: Sequence[SiteKey]) -> SiteKey | None:
    """Return its key, if that needs no secret, is one of `known`, or is wrapped under one."""
    if own := _key_at_hand(aside) or next((one for one in known if _is_under(aside, one)), None):
        return own
    for outer in known:
        with suppress(SiteError):
            key = unwrap(aside, outer)
            if is_wrapped(aside) or _is_under(aside, key):
                return key
    return None


def cover(folder: Path, key: SiteKey, earlier: Sequence[SiteKey] = ()) -> list[str]:
    """Wrap each set-aside site's key under `key`, and erase its own. Return notes for the user.

    `earlier` are keys that the site has had. The caller holds the folder's lock.
    """
    notes = []
    for aside in set_aside_in(folder):
        try:
            notes += _cover(aside, key, [key, *earlier])
        except (HushgateError, OSError) as error:
            notes.append(f"{aside} may still give its key away, so delete it soon. {error}")
    return notes


def discard_unfinished_restore(folder: Path) -> None:
    """The caller holds the folder's lock, so no restore is running."""
    for name in KEY_FILES:
        with suppress(OSError):
            erase(folder / RESTORING_FOLDER / name)
    shutil.rmtree(folder / RESTORING_FOLDER, ignore_errors=True)


def prepare_rotation(folder: Path, old: SiteKey, new: SiteKey) -> list[str]:
    """Leave nothing set aside that is plain or under `old`. Both keys then unwrap what is there."""
    notes = cover(folder, old)
    for aside in set_aside_in(folder):
        try:
            notes += _renew(aside, old, new)
        except (HushgateError, OSError) as error:
            problem = f"The key was not changed, because {aside} could not be. {error}"
            raise SiteError("cannot_write", problem, "Delete that folder, and try again.") from None
    return notes


def exposures(folder: Path, key: SiteKey) -> Iterator[tuple[bool, str]]:
    """Describe what is set aside and not covered, each with True if it defeats the site's seal."""
    for aside in set_aside_in(folder):
        if own := [one for one in (*KEY_FILES, *PLAIN_FILES) if os.path.lexists(aside / one)]:
            if is_sealed(folder) and key_of(aside, [key]) == key:
                yield True, f"{aside / own[0]} holds this site's key, outside its seal."
            else:
                yield False, f"{aside / own[0]} may give a key away. Delete its folder."
        if _has_plain_data(aside):
            yield False, f"{aside} is not encrypted, and leaks likeness. Delete that folder."


def _cover(aside: Path, outer: SiteKey, known: Sequence[SiteKey]) -> list[str]:
    finish_swap(aside)
    notes, secrets = [], [one.secret for one in known]
    if key := key_of(aside, known):
        write_wrapped(aside, key, [outer])
        secrets.append(key.secret)
        lock = present_lock(aside)
        for name in set(KEY_FILES) - set(PLAIN_FILES):
            erase(aside / name)
        # A copy of the site's own seal names the key file that is still in use.
        if lock != present_lock(aside.parent):
            notes += retire(lock, aside.parent)
    elif is_sealed(aside):
        notes.append(f"{aside} keeps a seal of its own, which may hold this key. Delete it soon.")
    for path in (aside / name for name in PLAIN_FILES if os.path.lexists(aside / name)):
        content = path.read_bytes() if path.is_file() else b""
        if any(content) and not any(one.startswith(content[: len(one)]) for one in secrets):
            # It is damaged or another site's, and may be the only copy.
            notes.append(f"{path} was moved to {keep_in_state(content, aside.parent)}.")
        if not erase(path):
            notes.append(f"{path} was a link. Erase the plain key under its other name.")
    return notes


def _renew(aside: Path, old: SiteKey, new: SiteKey) -> list[str]:
    key, fresh = key_of(aside, [old]), SiteKey(new_key())
    is_old = key == old
    if key:
        write_wrapped(aside, key, [old, new])
    try:
        if is_old and (aside / STORE_FILE).exists():
            rekey(aside, old, fresh, ignore, lambda to: write_wrapped(to, fresh, [old, new]))
            is_old = False
        elif key and _has_plain_data(aside):
            bring_up_to_date(aside, key)
    except SiteError as error:
        if error.reason not in DAMAGE:
            raise
    if not (is_old or _has_plain_data(aside)):
        return []
    for name in (*DATA_FILES, WRAPPED_FILE):
        erase(aside / name)
    return [f"The store and log in {aside} could not be put under a new key, so they are erased."]


def _key_at_hand(aside: Path) -> SiteKey | None:
    with suppress(SiteError):  # A lost key may be the reason for the restore.
        if has_default_custody(aside) and not is_wrapped(aside):
            return unseal_key(aside)
    return None


def _is_under(aside: Path, key: SiteKey) -> bool:
    """The state often outlives a damaged store."""
    with suppress(SiteError):
        if (aside / STORE_FILE).exists() and Salvage(aside / STORE_FILE, key).hashing_keys():
            return True
    return any(StateFile(aside, key).read_as(one) for one in range(PLAIN_FORMAT + 1, FORMAT + 1))


def _has_plain_data(aside: Path) -> bool:
    paths = (aside / name for name in DATABASES)
    return any(path.exists() and file_format(path) == PLAIN_FORMAT for path in paths)
