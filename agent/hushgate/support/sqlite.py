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
from hushgate.support.formats import CIPHERS, FORMAT, PLAIN_FORMAT, would_crash_on_aes
from hushgate.support.paths import SWAP_FOLDER

Connection = apsw.Connection

BUSY_ERRORS = ("SQLITE_BUSY", "SQLITE_LOCKED")
SYSTEM_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")
ERROR_NAMES = {**apsw.mapping_result_codes, **apsw.mapping_extended_result_codes}
# EXTRA also syncs the folder, without which a power cut could undo a commit.
COMMON_PRAGMAS = (
    "PRAGMA synchronous = EXTRA; PRAGMA trusted_schema = OFF; PRAGMA temp_store = MEMORY;"
)
# A cipher does not hide this much of page 1, and format 2's does not authenticate it. So all of it
# is compared.
HEADER_BYTES = 24
RESERVED_BYTES_AT = 20
SALT_BYTES = 16
KEY_CHECK_BYTES = 8
PLAIN_START = b"SQLite format 3\0"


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
    """One kind of SQLite file. An earlier `version` opens a file of that format.

    Call `connect` and `transaction` within `translated_errors`.
    """

    application_id: int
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
            self._set_key(connection, key, FORMAT)
            connection.execute(
                f"PRAGMA page_size = {self.page_bytes}; {COMMON_PRAGMAS} BEGIN;"
                f"PRAGMA application_id = {self.application_id};"
                f"PRAGMA user_version = {FORMAT}; {schema}"
            ).fetchall()
            yield connection
            connection.execute("COMMIT")

    def connect(self, path: Path, key: Key, version: int = FORMAT) -> Connection:
        """Open a file that exists. Threads that share the connection must take turns."""
        connection = self._open(path)
        try:
            # Before any page is read: under a wrong key, a hot journal could not be rolled back.
            self._check_header(_header(connection), path, key, version)
            if version != PLAIN_FORMAT:
                self._set_key(connection, key, version)
            connection.execute(COMMON_PRAGMAS + self.pragmas).fetchall()
        except BaseException:
            connection.close()
            raise
        return connection

    @contextmanager
    def transaction(
        self, connection: Connection, path: Path, *, write: bool = False, version: int = FORMAT
    ) -> Iterator[None]:
        """Check the file, run the block, and commit unless it raises."""
        try:
            self._begin(connection, path, write=write, version=version)
            yield
            connection.execute("COMMIT")
        except BaseException:
            with suppress(apsw.Error):  # Some faults have ended the transaction already.
                connection.execute("ROLLBACK")
            raise

    @contextmanager
    def frozen(self, path: Path, key: Key, version: int = FORMAT) -> Iterator[Connection]:
        """Yield the file for reading, and keep writers waiting. The block may erase the file.

        The reader has no transaction, since a damaged page would fail all the rest of one.
        """
        with (
            self.translated_errors(),
            closing(self.connect(path, key, version)) as holder,
            closing(self.connect(path, key, version)) as reader,
        ):
            self._begin(holder, path, write=True, version=version)
            yield reader

    def read_unchecked(
        self, path: Path, key: Key | None, query: str, *values: str
    ) -> Iterator[tuple[Any, ...]]:
        """Yield the rows that can be read, in any format, whatever the header says."""
        with self.translated_errors(), closing(self._open(path)) as connection:
            header = _header(connection)
            if (version := _format_in(header)) != PLAIN_FORMAT:
                if key is None or self._is_under_another_key(header, key):
                    raise self.errors.wrong_key() if _is_intact(header) else self._bad_header()
                if not _is_intact(header):  # Page 1's tag covers it. The caller checks each row.
                    connection.pragma("hmac_check", 0)
                self._set_key(connection, key, version)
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

    def _set_key(self, connection: Connection, key: Key, version: int) -> None:
        cipher = CIPHERS[version]
        if cipher.uses_aes and would_crash_on_aes():
            raise SiteError(
                "no_aes",
                f"This site has format {version}, whose cipher needs AES instructions that this "
                "processor lacks; nothing was changed.",
                "Open the site once with this Hushgate on a PC or a Raspberry Pi 5, which migrates "
                "it, and bring it back. Or restore a backup here, or pair a gate again.",
            )
        raw = key.tag(self.key_label, *cipher.key_parts) + self._salt(key)
        answers = {name: connection.pragma(name, value) for name, value in cipher.pragmas.items()}
        # Plain APSW installs under the same name, and ignores these pragmas.
        if answers != cipher.pragmas or connection.pragma("key", f"raw:{raw.hex()}") != "ok":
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

    def _check_header(self, header: bytes, path: Path, key: Key, version: int) -> None:
        is_plain = version == PLAIN_FORMAT
        if not header.startswith(PLAIN_START if is_plain else self.application_id.to_bytes(4)):
            raise self.errors.foreign(path)
        if is_plain:
            return
        if self._is_under_another_key(header, key):
            raise self.errors.wrong_key()
        if (found := _format_in(header)) < version:
            raise self.errors.damaged(f"it still has format {found}")
        reserved = CIPHERS[version].reserved_bytes
        layout = self.page_bytes.to_bytes(2) + bytes([1, 1, reserved, 64, 32, 32])
        if header != self._salt(key) + layout:
            raise self._bad_header()

    def _begin(self, connection: Connection, path: Path, *, write: bool, version: int) -> None:
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        if write:
            require_no_swap(path.parent)
        pages, page_bytes, application_id, found = (
            first_value(connection, f"PRAGMA {name}")
            for name in ("page_count", "page_size", "application_id", "user_version")
        )
        if application_id != self.application_id or (found != version and found <= FORMAT):
            raise self.errors.foreign(path)
        if found != version:
            raise self.errors.too_new(found)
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


def file_format(path: Path) -> int:
    """Return the earlier format that a file's header shows, and otherwise this one."""
    with suppress(apsw.Error), closing(_open(path)) as connection:
        return _format_in(_header(connection))
    return FORMAT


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


def _format_in(header: bytes) -> int:
    if header.startswith(PLAIN_START):
        return PLAIN_FORMAT
    versions = {cipher.reserved_bytes: version for version, cipher in CIPHERS.items()}
    return versions.get(header[RESERVED_BYTES_AT], FORMAT)


def _is_intact(header: bytes) -> bool:
    return zlib.crc32(header[: SALT_BYTES - 4]).to_bytes(4) == header[SALT_BYTES - 4 : SALT_BYTES]
