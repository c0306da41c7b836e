"""The search index: a linear-hashing table from digest prefix to credential.

A look-up reads one page and an update touches only its own buckets, whatever the site's size.
One row fills one SQLite page and is overwritten in place, so a removed entry leaves no copy.

With B buckets, and S the least power of two that is at least B, a digest's low 32 bits belong in
bucket `prefix mod S`, less S/2 if that is B or more. A full page is always followed by a next link.
"""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from nacl.exceptions import CryptoError
from nacl.secret import Aead
from numpy.typing import NDArray

from hushgate.crypto.keys import new_key
from hushgate.errors import SiteError
from hushgate.rcph.digests import Digests
from hushgate.store.database import add_to_counter, damaged, read_counter
from hushgate.support.files import writing
from hushgate.support.sqlite import Connection, all_rows

Integers = NDArray[np.int64]
Entries = NDArray[np.void]

ENTRY = np.dtype([("prefix", "<u4"), ("credential", "<u4")])  # Credential 0 marks a free slot.
# The most whose row stays within one page, beside the cipher's reserved bytes.
SLOTS = 119
# Buckets that wait to be split hold twice the mean, and should still fit their page.
MEAN_LOAD = 55
# A page's id is its bucket, then its place in that bucket's chain.
CHAIN_BITS = 12
BUCKETS_PER_BATCH = 8192

ENTRIES_PER_RUN = 2**20
BUCKETS_PER_PART = 2**14


def find(connection: Connection, digests: Digests) -> tuple[Integers, Integers]:
    """Return the digest's place and the credential for each entry with a digest's prefix."""
    places, credentials = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    if buckets := read_counter(connection, "index buckets"):
        prefixes = digests.astype("<u4")
        for asked, pages in _read_chains(connection, bucket_of(prefixes, buckets)):
            # Narrowing whole entries to their prefixes is twice as quick as a strided comparison.
            found = np.flatnonzero(pages.view("<u8").astype("<u4") == prefixes[asked, None])
            owners = pages["credential"][np.divmod(found, SLOTS)]
            places.append(asked[found[owners != 0] // SLOTS])
            credentials.append(owners[owners != 0].astype(np.int64))
    return np.concatenate(places), np.concatenate(credentials)


def entries_of(digests: Digests, credential: int) -> Entries:
    entries = np.empty(len(digests), ENTRY)
    entries["prefix"], entries["credential"] = digests.astype("<u4"), credential
    return entries


def add(connection: Connection, digests: Digests, credential: int) -> None:
    entries = entries_of(digests, credential)
    before = read_counter(connection, "index buckets")
    needed = -(-add_to_counter(connection, "index entries", len(entries)) // MEAN_LOAD)
    after = add_to_counter(connection, "index buckets", max(0, needed - before))
    touched = np.arange(before, after)
    if before:
        # A new bucket's number, read as a prefix, points at the bucket that it splits.
        old = np.unique(bucket_of(np.concatenate([entries["prefix"], touched]), before))
        entries = np.concatenate([_take_entries(connection, old), entries])
        touched = np.concatenate([old, touched])
    write(connection, touched, entries, after)


def remove(connection: Connection, digests: Digests, credential: int) -> None:
    buckets = read_counter(connection, "index buckets")
    touched = np.unique(bucket_of(digests.astype("<u4"), buckets))
    entries = _take_entries(connection, touched)
    kept = entries[entries["credential"] != credential]
    add_to_counter(connection, "index entries", len(kept) - len(entries))
    write(connection, touched, kept, buckets)


def checksum(digests: Digests, credentials: int | NDArray[np.uint32]) -> int:
    """Return a checksum that adds up, modulo 2^64, over any grouping of the same entries."""
    owners = np.asarray(credentials, np.uint64) << np.uint64(32)
    return int((digests.astype("<u4") | owners).sum(dtype=np.uint64))


def whole_checksum(connection: Connection) -> int:
    """Return the checksum of every entry that a look-up can reach."""
    buckets = read_counter(connection, "index buckets")
    total = 0
    for start in range(0, buckets, BUCKETS_PER_BATCH):
        batch = np.arange(start, min(start + BUCKETS_PER_BATCH, buckets))
        for asked, pages in _read_chains(connection, batch):
            reachable = pages[bucket_of(pages["prefix"], buckets) == batch[asked, None]]
            total += checksum(reachable["prefix"], reachable["credential"])
    return total % 2**64


def bucket_of(prefixes: NDArray[np.integer], buckets: int) -> Integers:
    span = 1 << (buckets - 1).bit_length()
    low_bits = prefixes.astype(np.int64) & (span - 1)
    return np.where(low_bits < buckets, low_bits, low_bits - span // 2)


def _read_chains(connection: Connection, buckets: Integers) -> Iterator[tuple[Integers, Entries]]:
    """Yield places in `buckets` with one page for each. A full page always has a successor."""
    order = np.argsort(buckets)  # Neighbours share their way down SQLite's tree.
    for start in range(0, len(buckets), BUCKETS_PER_BATCH):
        asked, link = order[start : start + BUCKETS_PER_BATCH], 0
        while len(asked):
            rows = all_rows(
                connection,
                "SELECT CAST(slots AS BLOB) FROM json_each(?) AS wanted"
                " CROSS JOIN index_pages ON index_pages.id = wanted.value",
                json.dumps((buckets[asked] << CHAIN_BITS | link).tolist()),
            )
            content = b"".join([row[0] or b"" for row in rows])
            if len(content) != len(asked) * SLOTS * ENTRY.itemsize:
                raise damaged("its index lacks a page, which a repair mends")
            pages = np.frombuffer(content, ENTRY).reshape(len(asked), SLOTS)
            yield asked, pages
            asked = asked[pages["credential"][:, -1] != 0]
            link += 1


def _take_entries(connection: Connection, buckets: Integers) -> Entries:
    """Return the buckets' entries for rewriting, and delete their overflow pages."""
    entries, chained = [], []
    for asked, pages in _read_chains(connection, buckets):
        entries.append(pages[pages["credential"] != 0])
        chained += buckets[asked[pages["credential"][:, -1] != 0]].tolist()
    connection.executemany(
        "DELETE FROM index_pages WHERE id > ? AND id < ?",
        [(bucket << CHAIN_BITS, (bucket + 1) << CHAIN_BITS) for bucket in set(chained)],
    )
    return np.concatenate(entries)


def write(connection: Connection, touched: Integers, entries: Entries, buckets: int) -> None:
    """Replace the content of the `touched` buckets, which are in ascending order."""
    homes = bucket_of(entries["prefix"], buckets)
    order = np.argsort(homes)
    homes, entries = homes[order], entries[order]
    first_entry = np.searchsorted(homes, touched)
    sizes = np.searchsorted(homes, touched, side="right") - first_entry
    if sizes.sum() != len(entries):
        raise damaged("its index is out of order, which a repair mends")
    chain_lengths = sizes // SLOTS + 1
    first_page = np.cumsum(chain_lengths) - chain_lengths
    pages = np.zeros((chain_lengths.sum(), SLOTS), ENTRY)
    pages.ravel()[np.arange(len(entries)) + np.repeat(first_page * SLOTS - first_entry, sizes)] = (
        entries
    )
    ids = np.arange(len(pages)) + np.repeat((touched << CHAIN_BITS) - first_page, chain_lengths)
    connection.executemany(
        "INSERT INTO index_pages VALUES (?, ?) ON CONFLICT DO UPDATE SET slots = excluded.slots",
        zip(ids.tolist(), pages.view(f"V{SLOTS * ENTRY.itemsize}").ravel().tolist(), strict=True),
    )


def build(
    connection: Connection, credentials: Iterable[tuple[int, Digests]], scratch: Path
) -> None:
    """Build the whole index, in linear time and bounded memory.

    It is an external sort: order runs by bucket, then merge them part by part.
    """
    connection.execute("DELETE FROM index_pages")
    connection.execute("DELETE FROM counters WHERE name IN ('index buckets', 'index entries')")
    with writing(scratch), spool_in(scratch) as unsorted, spool_in(scratch) as by_part:
        runs, total = [], 0
        for run in _runs(credentials):
            runs.append(unsorted.add(run.tobytes()))
            total += len(run)
        add_to_counter(connection, "index entries", total)
        buckets = add_to_counter(connection, "index buckets", -(-total // MEAN_LOAD))
        edges = np.append(np.arange(0, buckets, BUCKETS_PER_PART), buckets)
        pieces = []
        for block in reversed(runs):
            run = np.frombuffer(unsorted.take_last(block), ENTRY)
            # NumPy sorts 16-bit keys by radix.
            parts = (bucket_of(run["prefix"], buckets) // BUCKETS_PER_PART).astype(np.uint16)
            order = np.argsort(parts, kind="stable")
            cuts = np.searchsorted(parts[order], np.arange(1, len(edges) - 1))
            pieces.append([by_part.add(one.tobytes()) for one in np.split(run.take(order), cuts)])
        for part, blocks in enumerate(zip(*pieces, strict=True)):
            entries = np.frombuffer(b"".join(map(by_part.read, blocks)), ENTRY)
            write(connection, np.arange(*edges[part : part + 2]), entries, buckets)


def _runs(credentials: Iterable[tuple[int, Digests]]) -> Iterator[Entries]:
    held, size = [], 0
    for credential, digests in credentials:
        held.append(entries_of(digests, credential))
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
