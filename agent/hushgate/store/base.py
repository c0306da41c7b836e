"""What every part of the store uses: transactions, keys, counters, documents and deliveries."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypeVar

import msgspec
from nacl.bindings import sodium_memcmp

from hushgate.crypto.identity import UNREADABLE, PrivateKeys
from hushgate.crypto.keys import SiteKey, new_key
from hushgate.store.database import USABLE_BYTES, Database, add_to_counter, damaged, read_counter
from hushgate.store.revocations import Revocations
from hushgate.support.sqlite import Connection, all_rows, blobs, first_value

T = TypeVar("T")

# The largest part of a row that SQLite keeps in a table's own page; see schema.sql.
PADDING = bytes(USABLE_BYTES - 35)
SPARE_SEQUENCE = "copy of sequence"

WITHDRAWN = 0
# Stands for every stolen gate. Its sequence number is that of the latest theft.
THIEF = "thief"


class StoreBase:
    def __init__(self, path: Path, key: SiteKey) -> None:
        self._database = Database(path, key)
        self._select, self._change = self._database.select, self._database.change
        self.revision = self._database.revision
        self._key = key
        self.identity = PrivateKeys(key)
        self.revocations = Revocations(self._database, self.identity)
        self.deliveries = Deliveries(self._database)
        self.documents = Documents(self._database, key)

    @property
    def last_wait(self) -> float:
        """When this store was last found busy, by `time.monotonic`."""
        return self._database.last_wait

    def close(self) -> None:
        self._database.close()

    def modified(self) -> int:
        """Return when the file last changed, in nanoseconds, or 0 if it has gone."""
        try:
            return self._database.path.stat().st_mtime_ns
        except OSError:
            return 0

    def transaction(self, *, write: bool = False) -> AbstractContextManager[Connection]:
        return self._database.transaction(write=write)

    def hashing_keys(self) -> dict[int, bytes]:
        """Return the keys by ID. Unwrapping them also proves that the site key is this store's."""
        with self.transaction() as connection:
            return unwrapped_keys(connection, self._key)

    def set_hashing_keys(self, keys: dict[int, bytes]) -> None:
        with self.transaction(write=True) as connection:
            connection.execute("DELETE FROM hashing_keys")
            connection.executemany(
                "INSERT INTO hashing_keys VALUES (?, ?)",
                [(id_, self._key.wrap(key, key_purpose(id_))) for id_, key in keys.items()],
            )

    def start_hashing_key(self) -> int:
        """Add a key and return its ID: a sequence number, which a restored kiosk never reuses."""
        with self.transaction(write=True):
            keys = self.hashing_keys()
            self.raise_counter("sequence", max(keys))
            key_id = self.next_sequence()
            self.set_hashing_keys({**keys, key_id: new_key()})
        return key_id

    def next_sequence(self) -> int:
        """Return the next sequence number. These put all changes in order.

        It is kept twice: after a flipped bit had lowered it, no update would carry the changes.
        """
        with self.transaction(write=True):
            sequence = max(map(self.counter, ("sequence", SPARE_SEQUENCE))) + 1
            for name in ("sequence", SPARE_SEQUENCE):
                self.raise_counter(name, sequence)
        return sequence

    def counter(self, name: str) -> int:
        with self.transaction() as connection:
            return read_counter(connection, name)

    def raise_counter(self, name: str, minimum: int) -> None:
        with self.transaction(write=True) as connection:
            add_to_counter(connection, name, max(0, minimum - read_counter(connection, name)))

    def _next_id(self, counter: str, table: str) -> int:
        """Return an ID above the counter and every row's, in case the counter is damaged."""
        with self.transaction(write=True) as connection:
            highest = first_value(connection, f"SELECT IFNULL(MAX(rowid), 0) FROM {table}")
            self.raise_counter(counter, highest)
            return add_to_counter(connection, counter, 1)

    def _authenticate(self, kind: str, mac: bytes | None, *parts: bytes | None) -> None:
        if not is_authentic(self._key, kind, mac, *parts):
            raise damaged(f"a {kind} record was altered")


def is_authentic(key: SiteKey, kind: str, mac: bytes | None, *parts: bytes | None) -> bool:
    expected = key.tag(f"hushgate {kind}", *(part or b"" for part in parts))
    return sodium_memcmp(expected, mac or b"")


def unwrapped_keys(connection: Connection, key: SiteKey) -> dict[int, bytes]:
    rows = all_rows(connection, f"SELECT id, {blobs('wrapped')} FROM hashing_keys")
    if not rows:
        raise damaged("it has no hashing key")
    return {id_: key.unwrap(wrapped, key_purpose(id_)) for id_, wrapped in rows}


def parse(record: bytes | None, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(record or b"", type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise damaged("a record is unreadable") from None


def key_purpose(key_id: int) -> bytes:
    return f"hashing key {key_id}".encode()


class Documents:
    """Small authenticated records, by name, that change in the same transactions as people do."""

    def __init__(self, database: Database, key: SiteKey) -> None:
        self._database, self._key = database, key

    def matching(self, pattern: str, kind: type[T]) -> list[T]:
        documents = []
        for name, record, mac in self._database.select(
            "SELECT CAST(name AS BLOB), CAST(record AS BLOB), CAST(mac AS BLOB) FROM documents"
            " WHERE name GLOB ?",
            pattern,
        ):
            if not is_authentic(self._key, "document", mac, name, record):
                raise damaged("a record of its pairing was altered")
            try:
                documents.append(msgspec.json.decode(record, type=kind))
            except UNREADABLE:
                raise damaged("a record of its pairing is from a newer Hushgate") from None
        return documents

    def put(self, name: str, document: msgspec.Struct) -> None:
        record = msgspec.json.encode(document)
        row = name, record.decode(), self._key.tag("hushgate document", name.encode(), record)
        self._database.change("INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", *row)

    def delete(self, name: str) -> None:
        self._database.change("DELETE FROM documents WHERE name = ?", name)


class Deliveries:
    """Which people a kiosk has ever sent to which gate."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def of(self, person_id: str) -> dict[str, int]:
        """Return, by gate, the update that first sent this person there, or WITHDRAWN."""
        query = "SELECT gate, CAST(sequence AS INTEGER) FROM deliveries WHERE person_id = ?"
        return dict(self._database.select(query, person_id))

    def note(self, person_id: str, gate: str, sequence: int) -> None:
        query = "INSERT OR REPLACE INTO deliveries VALUES (?, ?, ?)"
        self._database.change(query, person_id, gate, sequence)

    def forget_gate(self, gate: str) -> None:
        self._database.change("DELETE FROM deliveries WHERE gate = ?", gate)
