"""The log's SQLite file: its format, its errors, and a connection for each transaction."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path

from hushgate.crypto.keys import SiteKey
from hushgate.errors import SiteError
from hushgate.events.search import INDEXES
from hushgate.support import formats
from hushgate.support.sqlite import Connection, FileErrors, FileFormat, file_format

APPLICATION_ID = int.from_bytes(b"HuEv")
PAGE_BYTES = 4096
BUSY_SECONDS = 10
# No column repeats a field of the record, since that copy would not be signed.
TABLES = """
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
# A process's readers share one file lock, and a new one joins it even while a writer waits. If
# they overlapped, a busy console could keep a gate from logging, and so from opening.
_reading = threading.RLock()


def damaged(fault: str) -> SiteError:
    return SiteError(
        "log_damaged",
        f"The event log is damaged: {fault}.",
        "Move events.sqlite* out of the site folder and keep it; a new log then starts.",
    )


def _unavailable(cause: str | None) -> SiteError:
    return SiteError(
        "log_unavailable",
        f"Cannot use the event log ({cause}).",
        "Check the free space, and that this user owns the site folder and events.sqlite.",
    )


FORMAT = FileFormat(
    application_id=APPLICATION_ID,
    key_label="hushgate log key",
    check_label="hushgate log check",
    busy_seconds=BUSY_SECONDS,
    page_bytes=PAGE_BYTES,
    errors=FileErrors(
        damaged=damaged,
        foreign=lambda _: damaged("the file is empty, or is not an encrypted event log"),
        wrong_key=lambda: damaged("its key was replaced, or it is another site's"),
        too_new=lambda version: SiteError(
            "log_too_new",
            f"The event log has format {version}; this Hushgate reads format {formats.FORMAT}.",
            "Upgrade Hushgate.",
        ),
        busy=lambda: SiteError(
            "log_busy", "Another program holds the event log.", "Let it finish, and try again."
        ),
        unavailable=_unavailable,
    ),
)


def exists(path: Path) -> bool:
    with _translated_errors():
        return path.exists()


@contextmanager
def creating(path: Path, key: SiteKey) -> Iterator[Connection]:
    """Create the file atomically, so that an empty one is always damage. The first caller wins."""
    with (
        _translated_errors(),
        tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.") as draft,
    ):
        with FORMAT.creating(Path(draft.name), key, TABLES + INDEXES) as connection:
            yield connection
        with suppress(FileExistsError):
            os.link(draft.name, path)


@contextmanager
def transaction(
    path: Path, key: SiteKey, *, write: bool = False, any_format: bool = False
) -> Iterator[Connection]:
    """Open the file afresh, so that a restored or removed one is noticed at once."""
    version = file_format(path) if any_format and not write else formats.FORMAT
    with (
        nullcontext() if write else _reading,
        _translated_errors(),
        closing(FORMAT.connect(path, key, version)) as connection,
        FORMAT.transaction(connection, path, write=write, version=version),
    ):
        yield connection


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        with FORMAT.translated_errors():
            yield
    except OSError as error:
        raise _unavailable(error.strerror) from None
