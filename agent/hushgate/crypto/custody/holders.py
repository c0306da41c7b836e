"""Tracks the processes that hold a site's key, and ends them.

A holder locks the byte of the lock file whose offset is its process ID. The kernel drops the lock
when the process ends, and names the owner of one that stands, so no stale ID is ever signalled.
"""

import fcntl
import os
import signal
import struct
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path

from hushgate.crypto.custody.key_files import hand_to_owner
from hushgate.crypto.keys import SiteKey
from hushgate.errors import SiteError
from hushgate.support.files import PRIVATE_FILE

HOLDERS_FILE = "key.lock"
# Linux's struct flock: type, whence, start, length and process ID.
FLOCK = struct.Struct("hhqqi4x")
END_SECONDS, POLL_SECONDS = 2.0, 0.01
OFFSETS = 1 << 31

FileId = tuple[int, int]

# Closing any descriptor of a file drops all of a process's locks on it, so each is opened once.
_handles: dict[FileId, int] = {}
_users: dict[object, FileId] = {}
_guard = threading.RLock()  # Reentrant, since the garbage collector calls `_release`.


def hold(folder: Path, key: SiteKey) -> None:
    """Mark this process as a holder for as long as it refers to `key`."""
    user = object()
    weakref.finalize(key, _release, user).atexit = False
    try:
        fcntl.lockf(_acquire(folder, user), fcntl.LOCK_SH | fcntl.LOCK_NB, 1, os.getpid())
    except OSError as error:
        # A site must open on a full or read-only disk, where the file cannot be made.
        if os.path.lexists(path := folder / HOLDERS_FILE):
            problem = f"Cannot lock {path}: {error.strerror}."
            raise SiteError("cannot_write", problem, "Check the file and its owner.") from None


def end_other_holders(folder: Path) -> bool:
    """Kill every other holder. Return False if one remains, as another user's does."""
    user, deadline = object(), time.monotonic() + END_SECONDS
    try:
        handle = _acquire(folder, user)
        while holders := _holders(handle, 0, OFFSETS):
            for offset, process in holders:
                _kill(handle, offset, process)
            if time.monotonic() > deadline:
                return False
            time.sleep(POLL_SECONDS)
    except OSError:
        return False
    finally:
        _release(user)
    return True


def _holders(handle: int, start: int, end: int) -> list[tuple[int, int]]:
    """Return the offset and owner of other processes' locks. The kernel shows one at a time."""
    if start >= end:
        return []
    question = FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, start, end - start, 0)
    kind, _, offset, length, process = FLOCK.unpack(fcntl.fcntl(handle, fcntl.F_GETLK, question))
    if kind == fcntl.F_UNLCK:
        return []
    after = offset + length if length else end
    return [*_holders(handle, start, offset), (offset, process), *_holders(handle, after, end)]


def _kill(handle: int, offset: int, process: int) -> None:
    if process <= 0:  # It is in a PID namespace that this process cannot see.
        return
    with suppress(OSError):
        # The process is pinned first and its lock seen again, in case its ID has been reused.
        pinned = os.pidfd_open(process)
        try:
            if (offset, process) in _holders(handle, offset, offset + 1):
                signal.pidfd_send_signal(pinned, signal.SIGKILL)
        finally:
            os.close(pinned)


def _acquire(folder: Path, user: object) -> int:
    path = folder / HOLDERS_FILE
    with _guard:
        with suppress(FileExistsError):
            path.touch(PRIVATE_FILE, exist_ok=False)
            with suppress(PermissionError):
                hand_to_owner(path)
        status = path.stat()
        _users[user] = file = status.st_dev, status.st_ino
        if file not in _handles:
            _handles[file] = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        return _handles[file]


def _release(user: object) -> None:
    with _guard:
        file = _users.pop(user, None)
        if file in _handles and file not in _users.values():
            os.close(_handles.pop(file))


def _hold_in_child() -> None:
    """A forked process inherits the key, but no lock."""
    global _guard
    _guard = threading.RLock()
    for handle in _handles.copy().values():
        with suppress(OSError):
            fcntl.lockf(handle, fcntl.LOCK_SH | fcntl.LOCK_NB, 1, os.getpid())


os.register_at_fork(after_in_child=_hold_in_child)
