"""Builds the whole index in time that grows linearly, and in memory that does not grow."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from nacl.exceptions import CryptoError
from nacl.secret import Aead

from hushgate.crypto.keys import new_key
from hushgate.errors import SiteError
from hushgate.rcph.digests import Digests
from hushgate.store import index
from hushgate.store.database import add_to_counter
from hushgate.support.files import writing
from hushgate.support.sqlite import Connection

ENTRIES_PER_RUN = 2**20
BUCKETS_PER_PART = 2**14


def build(
    connection: Connection, credentials: Iterable[tuple[int, Digests]], scratch: Path
) -> None:
    """Build the index by an external sort: order runs by bucket, then merge them part by part."""
    index.clear(connection)
    with writing(scratch), spool_in(scratch) as unsorted, spool_in(scratch) as by_part:
        runs, total = [], 0
        for run in _runs(credentials):
            runs.append(unsorted.add(run.tobytes()))
            total += len(run)
        add_to_counter(connection, "index entries", total)
        buckets = add_to_counter(connection, "index buckets", -(-total // index.MEAN_LOAD))
        edges = np.append(np.arange(0, buckets, BUCKETS_PER_PART), buckets)
        pieces = []
        for block in reversed(runs):
            run = np.frombuffer(unsorted.take_last(block), index.ENTRY)
            # NumPy sorts 16-bit keys by radix.
            parts = (index.bucket_of(run["prefix"], buckets) // BUCKETS_PER_PART).astype(np.uint16)
            order = np.argsort(parts, kind="stable")
            cuts = np.searchsorted(parts[order], np.arange(1, len(edges) - 1))
            pieces.append([by_part.add(one.tobytes()) for one in np.split(run.take(order), cuts)])
        for part, blocks in enumerate(zip(*pieces, strict=True)):
            entries = np.frombuffer(b"".join(map(by_part.read, blocks)), index.ENTRY)
            index.write(connection, np.arange(*edges[part : part + 2]), entries, buckets)


def _runs(credentials: Iterable[tuple[int, Digests]]) -> Iterator[index.Entries]:
    held, size = [], 0
    for credential, digests in credentials:
        held.append(index.entries_of(digests, credential))
        size += len(digests)
        if size >= ENTRIES_PER_RUN:
            yield np.concatenate(held)
            held, size = [], 0
    if size:
        yield np.concatenate(held)


class Block(NamedTuple):
    start: int
    size: int


class Spool:
    """A temporary file of blocks, encrypted under a key that is only ever in memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._box = file, Aead(new_key())

    def add(self, content: bytes) -> Block:
        start = self._file.seek(0, os.SEEK_END)
        return Block(start, self._file.write(self._box.encrypt(content)))

    def read(self, block: Block) -> bytes:
        self._file.seek(block.start)
        try:
            return self._box.decrypt(self._file.read(block.size))
        except CryptoError:
            problem = "A temporary file did not read back as it was written; nothing was changed."
            raise SiteError("store_unavailable", problem, "Check the disk.") from None

    def take_last(self, block: Block) -> bytes:
        """Read the file's last block, and give its space back."""
        content = self.read(block)
        self._file.truncate(block.start)
        return content


@contextmanager
def spool_in(folder: Path) -> Iterator[Spool]:
    with tempfile.TemporaryFile(dir=folder) as file:
        yield Spool(file)
