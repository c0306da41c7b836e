"""Keeps some of the disk back, so that someone can still be shut out when it is full."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from hushgate.crypto.custody.key_files import hand_to_owner
from hushgate.support.files import PRIVATE_FILE
from hushgate.support.paths import RESERVE_FILE, STORE_FILE

MIB = 2**20
MAX_BYTES = 64 * MIB
BLOCK_BYTES = 512  # The unit of `st_blocks`.


class Reserve:
    """Nothing here fails: a site must work where there is no reserve to be had."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def fill(self, at_least: int = 0) -> None:
        """Take what is missing. Beyond `at_least`, half of the room is left for the log."""
        with suppress(OSError), opened(self._folder / RESERVE_FILE) as handle:
            held = os.fstat(handle).st_blocks * BLOCK_BYTES
            room = held + shutil.disk_usage(self._folder).free
            if (size := min(self._wanted(), room, max(at_least, room // 2))) > held:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)  # Not while it is lent.
                os.posix_fallocate(handle, 0, size)

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Free it if the disk is nearly full, and take it back before anything else can."""
        held = 0
        try:
            with ExitStack() as lending:
                with suppress(OSError):
                    handle = lending.enter_context(opened(self._folder / RESERVE_FILE))
                    fcntl.flock(handle, fcntl.LOCK_SH)
                    if shutil.disk_usage(self._folder).free < self._wanted():
                        held = os.fstat(handle).st_size
                        os.ftruncate(handle, 0)
                        os.fsync(handle)  # Some file systems free the blocks only then.
                yield
        finally:
            self.fill(held)

    def _wanted(self) -> int:
        """An erasure's journal holds each page that it changes, so it grows with the store."""
        return min(MAX_BYTES, (2 + (self._folder / STORE_FILE).stat().st_size // MIB) * MIB)


@contextmanager
def opened(path: Path) -> Iterator[int]:
    """Open a file that the site's processes share. One that root makes is still the owner's."""
    with suppress(FileExistsError):
        path.touch(PRIVATE_FILE, exist_ok=False)
        hand_to_owner(path)
    handle = os.open(path, os.O_RDWR | os.O_NOFOLLOW)
    try:
        yield handle
    finally:
        os.close(handle)
