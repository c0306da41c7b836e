"""Writes private files whole or not at all, reads secrets from files, and takes locks."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hushgate.errors import SiteError

PRIVATE_FOLDER = 0o700
PRIVATE_FILE = 0o600
MAX_SECRET_BYTES = 4096


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty private file that takes the place of `path` once the block succeeds."""
    draft = path.with_name(f".{path.name}.new")
    with writing(path):
        draft.unlink(missing_ok=True)
        draft.touch(PRIVATE_FILE, exist_ok=False)
        try:
            yield draft
            sync_to_disk(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        sync_to_disk(path.parent)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report what the system refuses within the block as a SiteError."""
    try:
        yield
    except OSError as error:
        raise SiteError(
            "cannot_write",
            f"Cannot write {path}: {error.strerror}.",
            "Check the path, its permissions and the free space.",
        ) from None


def write_private(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def write_new(path: Path, content: bytes) -> None:
    """Write a private file and flush it. Raises OSError if there is one, which it leaves alone."""
    handle = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, PRIVATE_FILE)
    try:
        with open(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
    except BaseException:
        path.unlink()
        raise


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Make the folder if need be, and keep other writers of its settings waiting."""
    with writing(folder):
        folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            folder.chmod(PRIVATE_FOLDER)
    with _lock_file(folder, os.O_RDONLY) as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield


@contextmanager
def held_alone(path: Path, problem: str) -> Iterator[None]:
    """Lock a file for the block, or raise at once if another process has it."""
    with _lock_file(path) as handle:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SiteError("already_running", problem, "Stop it first.") from None
        yield


@contextmanager
def waiting_for(path: Path) -> Iterator[None]:
    """Lock a file for the block, and wait if another process has it."""
    with _lock_file(path) as handle:
        fcntl.flock(handle, fcntl.LOCK_EX)
        yield


@contextmanager
def _lock_file(path: Path, flags: int = os.O_RDONLY | os.O_CREAT) -> Iterator[int]:
    with writing(path):
        handle = os.open(path, flags, PRIVATE_FILE)
    try:
        yield handle
    finally:
        os.close(handle)


def sync_to_disk(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def read_secret(path: Path, setting: str) -> bytes:
    """Read a key or password that is kept out of site.toml."""
    # The path is not quoted, in case the secret itself was typed in its place.
    try:
        with path.open("rb") as file:
            secret = file.read(MAX_SECRET_BYTES + 1)
    except OSError as error:
        raise SiteError(
            "bad_settings",
            f"Cannot read the file that `{setting}` names: {error.strerror}.",
            "Give a path in the site folder that this user can read.",
        ) from None
    secret = secret.removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n")
    if not 0 < len(secret) <= MAX_SECRET_BYTES:
        raise SiteError(
            "bad_settings",
            f"The file that `{setting}` names is empty or too long.",
            "Put only the secret in it, on one line.",
        )
    return secret
