"""Writes a store as format 1 had it, unencrypted, so that the audit has one to attack."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from hushgate.store import Store, index

PAGE_BYTES = 1024
SLOTS = 122
MEAN_LOAD = 56
HEADER = f"""
PRAGMA page_size = {PAGE_BYTES}; PRAGMA application_id = {int.from_bytes(b"Hush")};
PRAGMA user_version = 1; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
"""
# Format 1 has the present tables, without this column.
NO_EMPLOYEE_TAG = "DROP INDEX people_by_employee; ALTER TABLE people DROP COLUMN employee_tag"
COPIED = ("counters", "hashing_keys", "people", "credentials")


def write_format_1(store: Store, path: Path) -> None:
    """Copy the people and credentials of a store in which some are searchable."""
    with closing(sqlite3.connect(path)) as plain, store.transaction() as source:
        schema = source.execute("SELECT sql FROM sqlite_schema WHERE sql NOT NULL ORDER BY rowid")
        plain.executescript(HEADER + "".join(f"{sql};" for (sql,) in schema) + NO_EMPLOYEE_TAG)
        for table in COPIED:
            columns = [row[1] for row in plain.execute(f"PRAGMA table_info({table})")]
            rows = source.execute(f"SELECT {', '.join(columns)} FROM {table}")
            plain.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)
        entries = np.concatenate(list(_entries(store)))
        buckets = -(-len(entries) // MEAN_LOAD)
        plain.execute("REPLACE INTO counters VALUES ('index buckets', ?)", (buckets,))
        plain.executemany("INSERT INTO index_pages VALUES (?, ?)", _index_pages(entries, buckets))
        plain.commit()


def _entries(store: Store) -> Iterator[index.Entries]:
    for credential_id in store.all_credential_ids():
        anchor = store.credential(credential_id)[1]
        yield index.entries_of(anchor.digests[: anchor.indexed], credential_id)


def _index_pages(entries: index.Entries, buckets: int) -> Iterator[tuple[int, bytes]]:
    homes = index.bucket_of(entries["prefix"], buckets)
    ends = np.cumsum(np.bincount(homes, minlength=buckets))
    for bucket, held in enumerate(np.split(entries.take(np.argsort(homes)), ends[:-1])):
        for link in range(len(held) // SLOTS + 1):
            slots = held[link * SLOTS :][:SLOTS].tobytes().ljust(SLOTS * entries.itemsize, b"\0")
            yield bucket << index.CHAIN_BITS | link, slots
