"""Opens encrypted SQLite files, checks their headers, and turns their faults into SiteError.

A process loses its locks on a file when it closes any handle on it. So these files, plain ones
too, are read only through this one build of SQLite, and never with `open`.
"""

import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import apsw

from hushgate.errors import SiteError
from hushgate.support.paths import SWAP_FOLDER

Connection = apsw.Connection

BUSY_ERRORS = ("SQLITE_BUSY", "SQLITE_LOCKED")
SYSTEM_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")
ERROR_NAMES = {**apsw.mapping_result_codes, **apsw.mapping_extended_result_codes}
# EXTRA also syncs the folder, without which a power cut could undo a commit.
COMMON_PRAGMAS = (
    "PRAGMA synchronous = EXTRA; PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY;"
)
# Each page ends with the cipher's tag and nonce.
RESERVED_BYTES = 64
# The cipher neither hides nor authenticates this much of page 1, so all of it is compared.
HEADER_BYTES = 24
SALT_BYTES = 16
KEY_CHECK_BYTES = 8
PLAIN_START = b"SQLite format 3\0"
PLAIN_VERSION = 1


class Key(Protocol):
    def tag(self, label: str, *parts: bytes) -> bytes: ...


@dataclass(frozen=True, kw_only=True)
class FileErrors:
    """Makes the error for each thing that can be wrong with one kind of file."""

    damaged: Callable[[str], SiteError]  # From a description of the fault.
    foreign: Callable[[Path], SiteError]
    wrong_key: Callable[[], SiteError]
    too_new: Callable[[int], SiteError]  # From the file's format version.
    busy: Callable[[], SiteError]
    unavailable: Callable[[str], SiteError]  # From the name of SQLite's error.


@dataclass(frozen=True, kw_only=True)
class FileFormat:
    """One kind of SQLite file. A key of None opens the plain file of format 1.

    Call `connect` and `transaction` within `translated_errors`.
    """

    application_id: int
    version: int
    key_label: str
    check_label: str
    errors: FileErrors
    busy_seconds: float
    page_bytes: int
    pragmas: str = ""  # For each connection to a file that exists, after COMMON_PRAGMAS.

    @contextmanager
    def creating(self, path: Path, key: Key, schema: str) -> Iterator[Connection]:
        """Write the header and schema to an empty file, in one transaction with the block."""
        with self.translated_errors(), closing(self._open(path)) as connection:
            self._set_key(connection, key)
            connection.execute(
                f"PRAGMA page_size = {self.page_bytes}; {COMMON_PRAGMAS} BEGIN;"
                f"PRAGMA application_id = {self.application_id};"
                f"PRAGMA user_version = {self.version}; {schema}"
            ).fetchall()
            yield connection
            connection.execute("COMMIT")

    def connect(self, path: Path, key: Key | None) -> Connection:
        """Open a file that exists. Threads that share the connection must take turns."""
        connection = self._open(path)
        try:
            # Before any page is read: under a wrong key, a hot journal could not be rolled back.
            self._check_header(_header(connection), path, key)
            if key:
                self._set_key(connection, key)
            connection.execute(COMMON_PRAGMAS + self.pragmas).fetchall()
        except BaseException:
            connection.close()
            raise
        return connection

    @contextmanager
    def transaction(
        self, connection: Connection, path: Path, *, write: bool = False, plain: bool = False
    ) -> Iterator[None]:
        """Check the file, run the block, and commit unless it raises."""
        try:
            self._begin(connection, path, write=write, plain=plain)
            yield
            connection.execute("COMMIT")
        except BaseException:
            with suppress(apsw.Error):  # Some faults have ended the transaction already.
                connection.execute("ROLLBACK")
            raise

    @contextmanager
    def frozen(self, path: Path, key: Key | None) -> Iterator[Connection]:
        """Yield the file for reading, and keep writers waiting. The block may erase the file.

        The reader has no transaction, since a damaged page would fail all the rest of one.
        """
        with (
            self.translated_errors(),
            closing(self.connect(path, key)) as holder,
            closing(self.connect(path, key)) as reader,
        ):
            self._begin(holder, path, write=True, plain=key is None)
            yield reader

    def read_unchecked(
        self, path: Path, key: Key | None, query: str, *values: str
    ) -> Iterator[tuple[Any, ...]]:
        """Yield the rows that can be read, in either format, whatever the header says."""
        with self.translated_errors(), closing(self._open(path)) as connection:
            header = _header(connection)
            if not header.startswith(PLAIN_START):
                if key is None or self._is_under_another_key(header, key):
                    raise self.errors.wrong_key() if _is_intact(header) else self._bad_header()
                self._set_key(connection, key)
            yield from connection.execute(query, values)

    @contextmanager
    def translated_errors(self) -> Iterator[None]:
        try:
            yield
        except apsw.Error as error:
            # Only the name is passed on: SQLite's messages can quote a row.
            code = getattr(error, "extendedresult", -1)
            name = str(ERROR_NAMES.get(code, "an unreadable value"))
            if name.startswith(BUSY_ERRORS):
                raise self.errors.busy() from None
            if name.startswith(SYSTEM_ERRORS):
                raise self.errors.unavailable(name) from None
            raise self.errors.damaged(f"SQLite reports {name}") from None
        except UnicodeDecodeError:
            raise self.errors.damaged("it holds unreadable text") from None

    def _open(self, path: Path) -> Connection:
        connection = _open(path)
        connection.set_busy_timeout(int(1000 * self.busy_seconds))
        return connection

    def _set_key(self, connection: Connection, key: Key) -> None:
        raw = key.tag(self.key_label) + self._salt(key)
        answers = (
            connection.pragma("cipher", "aegis"),
            connection.pragma("algorithm", "aegis-256"),
            connection.pragma("key", f"raw:{raw.hex()}"),
        )
        # Plain APSW installs under the same name, and ignores these pragmas.
        if answers != ("aegis", "aegis-256", "ok"):
            raise SiteError(
                "no_cipher",
                "The SQLite that is installed cannot encrypt.",
                "Uninstall apsw, and install apsw-sqlite3mc again.",
            )

    def _salt(self, key: Key) -> bytes:
        """Return the file's first bytes. A raw key needs no salt, so they identify the key."""
        start = self.application_id.to_bytes(4) + key.tag(self.check_label)[:KEY_CHECK_BYTES]
        return start + zlib.crc32(start).to_bytes(4)

    def _is_under_another_key(self, header: bytes, key: Key) -> bool:
        return _is_intact(header) and not header.startswith(self._salt(key))

    def _bad_header(self) -> SiteError:
        return self.errors.damaged("its header was altered")

    def _check_header(self, header: bytes, path: Path, key: Key | None) -> None:
        if not header.startswith(self.application_id.to_bytes(4) if key else PLAIN_START):
            raise self.errors.foreign(path)
        if key is None:
            return
        if self._is_under_another_key(header, key):
            raise self.errors.wrong_key()
        layout = self.page_bytes.to_bytes(2) + bytes([1, 1, RESERVED_BYTES, 64, 32, 32])
        if header != self._salt(key) + layout:
            raise self._bad_header()

    def _begin(self, connection: Connection, path: Path, *, write: bool, plain: bool) -> None:
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        if write:
            require_no_swap(path.parent)
        pages, page_bytes, application_id, version = (
            first_value(connection, f"PRAGMA {name}")
            for name in ("page_count", "page_size", "application_id", "user_version")
        )
        if application_id != self.application_id or (plain and version != PLAIN_VERSION):
            raise self.errors.foreign(path)
        if not plain and version != self.version:
            raise self.errors.too_new(version)
        if path.stat().st_size < pages * page_bytes:
            raise self.errors.damaged("the file is cut short")


def require_no_swap(folder: Path) -> None:
    """Refuse to write to a file that is about to be replaced, since the change would be lost."""
    if os.path.lexists(folder / SWAP_FOLDER):
        raise SiteError(
            "site_replaced",
            "The site's files are being replaced; nothing was changed.",
            "Open the site again.",
        )


def is_plain(path: Path) -> bool:
    """Return True if this is an SQLite file that is not encrypted."""
    with suppress(apsw.Error), closing(_open(path)) as connection:
        return _header(connection).startswith(PLAIN_START)
    return False


def all_rows(connection: Connection, query: str, *values: Any) -> list[Any]:
    return connection.execute(query, values).fetchall()


def first_value(connection: Connection, query: str, *values: Any) -> Any:
    """Return the first column of the first row, or None if there is no row."""
    row = connection.execute(query, values).fetchone()
    return row[0] if row else None


def readable_rows(connection: Connection, query: str, *values: Any) -> Iterator[tuple[Any, ...]]:
    """Yield a query's rows, and stop quietly at a damaged page."""
    with suppress(apsw.CorruptError):
        yield from connection.execute(query, values)


def blobs(*columns: str) -> str:
    """Return SQL that reads columns as bytes, since a damaged column can hold any type."""
    return ", ".join(f"IFNULL(CAST({column} AS BLOB), x'')" for column in columns)


def _open(path: Path) -> Connection:
    # As a URI, so that a path need not be UTF-8.
    flags = apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI
    return Connection(path.absolute().as_uri(), flags=flags)


def _header(connection: Connection) -> bytes:
    """Return the file's first bytes as they are on the disk. Call it before the key is set."""
    return connection.read("main", 0, 0, HEADER_BYTES)[1]


def _is_intact(header: bytes) -> bool:
    return zlib.crc32(header[: SALT_BYTES - 4]).to_bytes(4) == header[SALT_BYTES - 4 : SALT_BYTES]
