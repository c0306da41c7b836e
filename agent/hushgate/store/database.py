"""The store's SQLite file: its format, its errors, and a connection that stays open."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from apsw import BusyError

from hushgate.crypto.keys import SiteKey
from hushgate.errors import SiteError
from hushgate.support import formats
from hushgate.support.files import PRIVATE_FILE
from hushgate.support.sqlite import Connection, FileErrors, FileFormat, all_rows

APPLICATION_ID = int.from_bytes(b"Hush")
# Small pages keep a look-up, and an enrolment's scattered writes, small.
PAGE_BYTES = 1024
USABLE_BYTES = PAGE_BYTES - formats.CIPHERS[formats.FORMAT].reserved_bytes
BUSY_SECONDS = 60
RETRY_SECONDS = 0.005
# A page that is not cached is read and decrypted. This keeps the index's inner pages at hand.
CACHE_KIB = 2**15
# A change stays in memory up to this size, since writing any of it early would lock readers out.
UNSPILLED_PAGES = 2**27 // PAGE_BYTES
RESTORE = "Restore it from a backup; Hushgate never replaces a store."


def damaged(fault: str) -> SiteError:
    return SiteError("store_damaged", f"The store is damaged: {fault}.", RESTORE)


def wrong_key() -> SiteError:
    return SiteError(
        "wrong_key",
        "The key does not open this store: one of them is from another site, or the key changed.",
        "Open the site again, or put back its own key and store.",
    )


FORMAT = FileFormat(
    application_id=APPLICATION_ID,
    key_label="hushgate store key",
    check_label="hushgate store check",
    busy_seconds=BUSY_SECONDS,
    page_bytes=PAGE_BYTES,
    # The default rollback journal stays: a write-ahead log would keep erased pages.
    pragmas=(
        "PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON;"
        f"PRAGMA cache_spill = {UNSPILLED_PAGES}; PRAGMA cache_size = -{CACHE_KIB};"
    ),
    errors=FileErrors(
        damaged=damaged,
        foreign=lambda path: SiteError(
            "store_foreign", f"{path} is not an encrypted Hushgate store.", RESTORE
        ),
        wrong_key=wrong_key,
        too_new=lambda version: SiteError(
            "store_too_new",
            f"The store has format {version}; this Hushgate reads format {formats.FORMAT}.",
            "Upgrade Hushgate.",
        ),
        busy=lambda: SiteError(
            "store_busy", "Another program holds the store.", "Let it finish, and try again."
        ),
        unavailable=lambda cause: SiteError(
            "store_unavailable",
            f"Cannot use the store ({cause}); nothing was changed.",
            "Check the free space, and that this user owns the site folder.",
        ),
    ),
)


@contextmanager
def creating(path: Path, key: SiteKey) -> Iterator[Connection]:
    """Make the tables in a new file, and let the block fill them. Foreign keys are not checked."""
    schema = Path(__file__).with_name("schema.sql").read_text("utf-8")
    path.touch(PRIVATE_FILE)
    with FORMAT.creating(path, key, schema) as connection:
        yield connection


class Database:
    """Safe to share between threads. Each transaction checks the file again."""

    def __init__(self, path: Path, key: SiteKey) -> None:
        self.path, self._key = path.absolute(), key
        self._lock = threading.RLock()
        self._connection: Connection | None = None
        self._inode = 0
        self.last_wait = -math.inf  # When another connection was last in the way.

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Connection]:
        """Commit all of the block or none of it. A nested transaction joins the outer one."""
        deadline = time.monotonic() + FORMAT.busy_seconds
        while True:
            with self._lock:
                if self._connection and self._connection.in_transaction:
                    yield self._connection
                    return
                try:
                    with FORMAT.translated_errors(), ExitStack() as begun:
                        connection = self._connect()
                        if self._begin(connection, begun, deadline, write=write):
                            yield connection
                            return
                except SiteError:
                    self.close()  # Forget cached pages, so that a restored file is read afresh.
                    raise
            # Without the lock, so that a change which waits for an import holds up no other thread.
            self._wait()

    def revision(self) -> object:
        """Return a value that differs whenever any connection may have changed the store."""
        with self.transaction() as connection:
            others = connection.pragma("data_version")
            return connection, connection.total_changes(), others

    def select(self, query: str, *values: Any) -> list[Any]:
        with self.transaction() as connection:
            return all_rows(connection, query, *values)

    def change(self, statement: str, *values: Any) -> None:
        with self.transaction(write=True) as connection:
            connection.execute(statement, values)

    def _begin(
        self, connection: Connection, begun: ExitStack, deadline: float, *, write: bool
    ) -> bool:
        """Return False if another connection is in the way, and there is time to try again."""
        connection.set_busy_timeout(0)
        try:
            begun.enter_context(FORMAT.transaction(connection, self.path, write=write))
        except BusyError:
            if time.monotonic() < deadline:
                return False
            raise
        finally:
            connection.set_busy_handler(self._wait_within_transaction)
        return True

    def _wait_within_transaction(self, tries: int) -> bool:
        """Return False to give up. A commit waits in this way for every reader."""
        self._wait()
        return tries * RETRY_SECONDS < FORMAT.busy_seconds

    def _wait(self) -> None:
        self.last_wait = time.monotonic()
        time.sleep(RETRY_SECONDS)

    def _connect(self) -> Connection:
        try:
            status = self.path.stat()
        except OSError as error:
            raise SiteError(
                "store_missing", f"Cannot open the store {self.path}: {error.strerror}.", RESTORE
            ) from None
        if not status.st_size:
            raise damaged("the file is empty")
        if self._connection is None or status.st_ino != self._inode:
            self.close()
            self._inode = status.st_ino
            self._connection = FORMAT.connect(self.path, self._key)
        return self._connection


def read_counter(connection: Connection, name: str) -> int:
    row = connection.execute("SELECT value FROM counters WHERE name = ?", (name,)).fetchone()
    if row and (not isinstance(row[0], int) or row[0] < 0):
        raise damaged("a counter is unreadable")
    return int(row[0]) if row else 0


def add_to_counter(connection: Connection, name: str, amount: int) -> int:
    value = read_counter(connection, name) + amount
    connection.execute("INSERT OR REPLACE INTO counters VALUES (?, ?)", (name, value))
    return value
