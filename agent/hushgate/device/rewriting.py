"""Writes a site's files afresh: to migrate from format 1, to change the key, or to mend damage."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from hushgate.config.site import FORMAT, read_settings
from hushgate.crypto.custody import has_key
from hushgate.crypto.custody.holders import HOLDERS_FILE
from hushgate.crypto.custody.sealed import KEY_FILES
from hushgate.crypto.keys import SiteKey
from hushgate.device import swap
from hushgate.device.state import StateFile
from hushgate.errors import SiteError
from hushgate.events import EVENTS_FILE, EventLog
from hushgate.events import database as log_database
from hushgate.events.exchange import copy_log
from hushgate.store import Store
from hushgate.store import database as store_database
from hushgate.store.copying import copy_store
from hushgate.support.files import locked_folder
from hushgate.support.paths import STATE_FILE, STORE_FILE
from hushgate.support.sqlite import is_plain

CANNOT_MIGRATE = "This site's files must be encrypted before it opens, and a gate is running on it."
GATE_RUNS = "A gate is running on this site."


def bring_up_to_date(folder: Path, key: SiteKey) -> None:
    """Migrate the site if it needs it. The folder's lock is taken only then."""
    if is_plain(folder / STORE_FILE) or _names_old_format(folder):
        with locked_folder(folder):
            migrate(folder, key)


def migrate(folder: Path, key: SiteKey) -> None:
    """Do what `bring_up_to_date` does, for a caller that holds the folder's lock."""
    swap.settle(folder)
    if not is_plain(folder / STORE_FILE):
        swap.update_format(folder)
        return
    with _staged_store(folder, None, key, CANNOT_MIGRATE) as staging, ExitStack() as held:
        _stage_log(folder, staging, key, held)
        # A state that cannot be read stays too, since an empty one would end every lock-out.
        if (folder / STATE_FILE).exists() and (state := StateFile(folder, key).read_plain()):
            StateFile(staging, key).write(state)
        swap.commit(staging)


def _names_old_format(folder: Path) -> bool:
    with suppress(SiteError):
        return read_settings(folder).format != FORMAT
    return False


def _stage_log(folder: Path, staging: Path, key: SiteKey, held: ExitStack) -> None:
    """A log that cannot be opened stays as it is, and goes on being reported as damaged."""
    if not is_plain(folder / EVENTS_FILE):
        return
    try:
        log = held.enter_context(log_database.FORMAT.frozen(folder / EVENTS_FILE, None))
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
                swap.commit(staging, remove=KEY_FILES)


def rewrite_store(folder: Path, key: SiteKey) -> None:
    """Replace the store with a copy. SQLite cannot delete a page that fails authentication.

    This mends the index, and leaves a credential that had such a page ready to be replaced.
    """
    with locked_folder(folder):
        migrate(folder, key)
        with _staged_store(folder, key, key) as staging:
            swap.commit(staging)


@contextmanager
def _staged_store(
    folder: Path, old: SiteKey | None, new: SiteKey, problem: str = GATE_RUNS
) -> Iterator[Path]:
    """Yield a staging folder with a copy of the store, which is plain if there is no `old` key."""
    with (
        swap.staging_in(folder, problem) as staging,
        store_database.FORMAT.frozen(folder / STORE_FILE, old) as store,
    ):
        copy_store(store, old or new, staging / STORE_FILE, new)
        yield staging
