"""Writes a site's files afresh: to migrate them, to change the key, or to mend damage.

The new files are built in a staging folder. Renaming that folder commits them. They are then
moved in one by one, which needs no free space, and which whoever opens the site next can finish.
"""

import errno
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from hushgate.config.site import editing_settings, read_settings
from hushgate.crypto.custody import has_key
from hushgate.crypto.custody.holders import HOLDERS_FILE
from hushgate.crypto.custody.key_files import KEY_FILES, erase, hand_to_owner
from hushgate.crypto.keys import SiteKey
from hushgate.device.state import StateFile
from hushgate.errors import SiteError
from hushgate.events import EVENTS_FILE, EventLog
from hushgate.events import database as log_database
from hushgate.events.exchange import copy_log
from hushgate.store import Store
from hushgate.store import database as store_database
from hushgate.store.copying import copy_store
from hushgate.support.files import PRIVATE_FOLDER, held_alone, locked_folder, sync_to_disk, writing
from hushgate.support.formats import FORMAT
from hushgate.support.paths import (
    GATE_LOCK_FILE,
    SETTINGS_FILE,
    STAGING_FOLDER,
    STORE_FILE,
    SWAP_FOLDER,
)
from hushgate.support.sqlite import file_format

CANNOT_MIGRATE = "This site's files must be migrated before it opens, and a gate is running on it."
GATE_RUNS = "A gate is running on this site."

# Formats 1 and 2 gave every image model this stranger rate of its own.
EARLIER_IMAGE_DEFAULT = ("image", 0.05)

# In the staging folder: an empty file that stands for one to remove, and a file that is replaced.
TO_REMOVE = ".remove"
RETIRED = ".retired"


def bring_up_to_date(folder: Path, key: SiteKey) -> None:
    """Migrate the site if it needs it. The folder's lock is taken only then."""
    if file_format(folder / STORE_FILE) < FORMAT or _names_old_format(folder):
        with locked_folder(folder):
            migrate(folder, key)


def migrate(folder: Path, key: SiteKey) -> None:
    """Do what `bring_up_to_date` does, for a caller that holds the folder's lock."""
    settle(folder)
    if (version := file_format(folder / STORE_FILE)) == FORMAT:
        update_settings(folder, key)
        return
    with _staged_store(folder, key, key, version) as staging, ExitStack() as held:
        _stage_log(folder, staging, key, version, held)
        # A state that cannot be read stays too, since an empty one would end every lock-out.
        if state := StateFile(folder, key).read_as(version):
            StateFile(staging, key).write(state)
        walk_up = _needs_walk_up(staging, key)
        # First, so that an earlier Hushgate no longer opens the site.
        commit(staging, first=lambda: _name_format(folder, walk_up=walk_up))


def update_settings(folder: Path, key: SiteKey) -> None:
    """Bring site.toml up to the store's format. The caller holds the folder's lock."""
    if _names_old_format(folder):
        with suppress(SiteError):  # Whoever reads the store next reports its damage.
            _name_format(folder, walk_up=_needs_walk_up(folder, key))


def _names_old_format(folder: Path) -> bool:
    with suppress(SiteError):
        return read_settings(folder).format != FORMAT
    return False


def _needs_walk_up(folder: Path, key: SiteKey) -> bool:
    with closing(Store(folder / STORE_FILE, key)) as store:
        return store.can_be_undone_by_theft()


def _name_format(folder: Path, *, walk_up: bool) -> None:
    """Both change in one write, so an earlier format there means that walk-up is undecided."""
    with suppress(SiteError):  # A site must open on a full disk. Its next opening tries again.
        osdp = read_settings(folder).door.osdp
        with editing_settings(folder) as document:
            document["format"] = FORMAT
            for entry in document.get("encoders", ()):
                if (entry["modality"], entry.get("stranger_rate")) == EARLIER_IMAGE_DEFAULT:
                    del entry["stranger_rate"]
            if walk_up:
                document.setdefault("walk_up", True)
            if osdp and osdp.install_mode:
                # Earlier formats left it on after the panel had set its key.
                del document["door"]["osdp"]["install_mode"]
        hand_to_owner(folder / SETTINGS_FILE)


def _stage_log(folder: Path, staging: Path, key: SiteKey, version: int, held: ExitStack) -> None:
    """A log that cannot be opened stays as it is, and goes on being reported as damaged."""
    if file_format(folder / EVENTS_FILE) != version:
        return
    try:
        log = held.enter_context(log_database.FORMAT.frozen(folder / EVENTS_FILE, key, version))
        copy_log(log, key, staging / EVENTS_FILE, key)
    except SiteError as error:
        if error.reason != "log_damaged":
            raise


def rekey(
    folder: Path,
    old: SiteKey,
    new: SiteKey,
    prepare: Callable[[Store], None],
    keep_key: Callable[[Path], None],
) -> None:
    """Put the store, the log, the state and the key files under `new`, all of them or none.

    `prepare` may change the new store, and `keep_key` writes the key files into the folder that
    it is given. Both run while other writers wait, so neither may open or change the site itself.
    """
    with locked_folder(folder):
        migrate(folder, old)
        with _staged_store(folder, old, new) as staging:
            # Both files must exist, or a process that has the old key could make them later.
            StateFile(staging, new).write(StateFile(folder, old).read())
            EventLog(folder, old).create()
            with log_database.FORMAT.frozen(folder / EVENTS_FILE, old) as log:
                copy_log(log, old, staging / EVENTS_FILE, new)
                with closing(Store(staging / STORE_FILE, new)) as staged:
                    prepare(staged)
                keep_key(staging)
                # Reading the key there makes this file, and the site's own is in use.
                (staging / HOLDERS_FILE).unlink(missing_ok=True)
                if not has_key(staging):
                    problem = "The new key was not saved; nothing was changed."
                    raise SiteError("key_missing", problem, "Choose another custody.")
                commit(staging, remove=KEY_FILES)


def rewrite_store(folder: Path, key: SiteKey) -> None:
    """Replace the store with a copy. SQLite cannot delete a page that fails authentication.

    This mends the index, and leaves a credential that had such a page ready to be replaced.
    """
    with locked_folder(folder):
        migrate(folder, key)
        with _staged_store(folder, key, key) as staging:
            commit(staging)


@contextmanager
def _staged_store(
    folder: Path, old: SiteKey, new: SiteKey, version: int = FORMAT
) -> Iterator[Path]:
    """Yield a staging folder with a copy of the store, which has the format `version`."""
    with (
        staging_in(folder, GATE_RUNS if version == FORMAT else CANNOT_MIGRATE) as staging,
        store_database.FORMAT.frozen(folder / STORE_FILE, old, version) as store,
    ):
        copy_store(store, old, staging / STORE_FILE, new)
        yield staging


def finish_swap(folder: Path) -> None:
    """Finish or discard an interrupted swap, or wait for one that is under way.

    Call it before reading the site's key, and without the folder's lock.
    """
    if any(os.path.lexists(folder / name) for name in (STAGING_FOLDER, SWAP_FOLDER)):
        with locked_folder(folder):
            settle(folder)


def settle(folder: Path) -> None:
    """Do what `finish_swap` does, for a caller that holds the folder's lock."""
    with writing(folder):
        _erase_folder(folder / STAGING_FOLDER)
        if os.path.lexists(folder / SWAP_FOLDER):
            _roll_forward(folder)


@contextmanager
def staging_in(folder: Path, problem: str) -> Iterator[Path]:
    """Yield an empty staging folder, which is erased unless the block calls `commit`.

    The caller holds the folder's lock. `problem` is raised if a gate is running.
    """
    staging = folder / STAGING_FOLDER
    with held_alone(folder / GATE_LOCK_FILE, problem), writing(folder):
        hand_to_owner(folder / GATE_LOCK_FILE)
        staging.mkdir(PRIVATE_FOLDER)
        try:
            hand_to_owner(staging)
            yield staging
        finally:
            _erase_folder(staging)


def commit(
    staging: Path, remove: Iterable[str] = (), first: Callable[[], None] = lambda: None
) -> None:
    """Put the staged files in place, and erase those in `remove` that have no successor.

    `first` runs once the change is certain, before any file moves. A kill can skip it.
    """
    folder = staging.parent
    names = {path.name for path in staging.iterdir()}
    for name in set(remove) - names:
        (staging / (name + TO_REMOVE)).touch()
    for name in names.union(remove):
        # A journal that was needed has been rolled back, so these are only stale copies.
        for leftover in (folder / f"{name}-journal", *folder.glob(f".{name}.*")):
            erase(leftover)
    for path in staging.iterdir():
        hand_to_owner(path)
        sync_to_disk(path)
    sync_to_disk(staging)
    staging.rename(folder / SWAP_FOLDER)
    sync_to_disk(folder)
    try:
        first()
        _roll_forward(folder)
    except OSError as error:
        raise SiteError(
            "cannot_write",
            f"The change was made, but its files are not all in place: {error.strerror}.",
            f"Check {folder}, and open the site again, which finishes it.",
        ) from None


def _roll_forward(folder: Path) -> None:
    swap = folder / SWAP_FOLDER
    for staged in sorted(swap.iterdir()):
        if staged.suffix == RETIRED:
            continue
        live = folder / staged.name.removesuffix(TO_REMOVE)
        retired = swap / (live.name + RETIRED)
        # A second name keeps the old content within reach, and the first is never missing.
        if os.path.lexists(live) and not os.path.lexists(retired):
            os.link(live, retired, follow_symlinks=False)
            sync_to_disk(swap)
        if staged.suffix == TO_REMOVE:
            live.unlink(missing_ok=True)
            sync_to_disk(folder)
            staged.unlink()
        else:
            staged.replace(live)
            sync_to_disk(folder)
    sync_to_disk(swap)
    _erase_folder(swap)


def _erase_folder(folder: Path) -> None:
    if os.path.lexists(folder):
        for path in sorted(folder.iterdir()):
            try:
                erase(path)
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
                path.unlink(missing_ok=True)  # Such a file system would not overwrite in place.
        folder.rmdir()
        sync_to_disk(folder.parent)
