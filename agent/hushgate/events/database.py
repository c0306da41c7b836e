"""The log's SQLite file: making it, short transactions, and turning its faults into SiteError."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from hushgate.errors import SiteError

APPLICATION_ID = int.from_bytes(b"HuEv")
FORMAT_VERSION = 1
BUSY_SECONDS = 10
# Nothing is copied from a record into a column to search by: the copy would be unsigned.
SCHEMA = """
CREATE TABLE devices (
    device TEXT PRIMARY KEY,
    public_key BLOB NOT NULL,
    door TEXT, -- A paired gate's.
    voucher BLOB, -- Shows that this site adopted the chain.
    wrapped_key BLOB, -- Only this device's own row has one.
    marker BLOB NOT NULL,
    signature BLOB NOT NULL
) WITHOUT ROWID;
CREATE TABLE events (
    device TEXT NOT NULL,
    number INTEGER NOT NULL,
    previous BLOB NOT NULL,
    record BLOB NOT NULL,
    signature BLOB NOT NULL,
    PRIMARY KEY (device, number)
) WITHOUT ROWID;
"""


def damaged(fault: str) -> SiteError:
    return SiteError(
        "log_damaged",
        f"The event log is damaged: {fault}.",
        "Move events.sqlite* out of the site folder and keep it; a new log then starts.",
    )


def exists(path: Path) -> bool:
    with _translated_errors():
        return path.exists()


@contextmanager
def creating(path: Path) -> Iterator[sqlite3.Connection]:
    """The file appears whole, so an empty one is always damage. The first of two makers wins."""
    with (
        _translated_errors(),
        tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.") as draft,
    ):
        with closing(sqlite3.connect(draft.name)) as connection, connection:
            connection.executescript(
                f"BEGIN; PRAGMA application_id = {APPLICATION_ID};"
                f"PRAGMA user_version = {FORMAT_VERSION}; {SCHEMA}"
            )
            yield connection
        with suppress(FileExistsError):
            os.link(draft.name, path)


@contextmanager
def transaction(path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """Opens the file afresh, so that a restored or removed one is noticed at once."""
    address = f"{path.as_uri()}?mode=rw"
    with (
        _translated_errors(),
        closing(sqlite3.connect(address, BUSY_SECONDS, uri=True)) as connection,
        connection,
    ):
        # EXTRA also syncs the folder, without which a power cut could undo the commit.
        connection.executescript("PRAGMA synchronous = EXTRA; PRAGMA trusted_schema = OFF;")
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        _check_file(connection, path)
        yield connection


def _check_file(connection: sqlite3.Connection, path: Path) -> None:
    pages, page_bytes, application, version = (
        connection.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "page_size", "application_id", "user_version")
    )
    if application != APPLICATION_ID:
        raise damaged("the file is empty, or is not an event log")
    if version != FORMAT_VERSION:
        raise SiteError(
            "log_too_new",
            f"The event log has format {version}; this Hushgate reads format {FORMAT_VERSION}.",
            "Upgrade Hushgate.",
        )
    if path.stat().st_size < pages * page_bytes:
        raise damaged("the file is cut short")


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unavailable(error.strerror) from None
    except sqlite3.Error as error:
        # Only the code is passed on: SQLite's messages can quote a row.
        code = getattr(error, "sqlite_errorname", "an unreadable value")
        if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise SiteError(
                "log_busy", "Another program holds the event log.", "Let it finish, and try again."
            ) from None
        if code.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")):
            raise _unavailable(code) from None
        raise damaged(f"SQLite reports {code}") from None
    except UnicodeDecodeError:
        raise damaged("its schema is unreadable") from None


def _unavailable(cause: str | None) -> SiteError:
    return SiteError(
        "log_unavailable",
        f"Cannot use the event log ({cause}).",
        "Check the free space, and that this user owns the site folder and events.sqlite.",
    )
