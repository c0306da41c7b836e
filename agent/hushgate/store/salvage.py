"""Reads what it can from another folder's store, which may be damaged and of any format."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from hushgate.crypto.identity import Signed
from hushgate.crypto.keys import SiteKey
from hushgate.records.people import Person
from hushgate.store.base import is_authentic, key_purpose, parse
from hushgate.store.database import FORMAT, damaged, wrong_key
from hushgate.support.sqlite import blobs

T = TypeVar("T")


class Salvage:
    """Each method yields what it can, and then raises SiteError if there was more.

    The file is not migrated. It changes only if a write to it was cut short, which is undone.
    """

    def __init__(self, path: Path, key: SiteKey | None) -> None:
        """With no key, only the revocations of a format 1 store can be read."""
        self._path, self._key = path, key

    def revocations(self) -> Iterator[Signed]:
        """Yield them without verifying their signatures."""
        query = f"SELECT {blobs('record', 'signature')} FROM revocations"
        for record, signature in FORMAT.read_unchecked(self._path, self._key, query):
            yield Signed(record, signature)

    def hashing_keys(self) -> set[bytes]:
        """Every copy of a site has some of the same ones, whatever its site key has become."""
        if (key := self._key) is None:
            raise wrong_key()
        query = f"SELECT id, {blobs('wrapped')} FROM hashing_keys"
        rows = FORMAT.read_unchecked(self._path, key, query)
        return {key.unwrap(wrapped, key_purpose(id_)) for id_, wrapped in rows}

    def sequence(self) -> int:
        query = "SELECT CAST(value AS INTEGER) FROM counters WHERE name = 'sequence'"
        rows = FORMAT.read_unchecked(self._path, self._key, query)
        return max((value or 0 for (value,) in rows), default=0)

    def people(self) -> Iterator[Person]:
        return self._authentic("person", Person, f"SELECT {blobs('mac', 'record')} FROM people")

    def documents(self, pattern: str, kind: type[T]) -> Iterator[T]:
        columns = blobs("mac", "name", "record")
        query = f"SELECT {columns} FROM documents NOT INDEXED WHERE name GLOB ?"
        return self._authentic("document", kind, query, pattern)

    def _authentic(self, label: str, kind: type[T], query: str, *values: str) -> Iterator[T]:
        """The query gives a MAC and then what it covers, which ends with the record."""
        if self._key is None:
            raise wrong_key()
        is_whole = True
        for mac, *parts in FORMAT.read_unchecked(self._path, self._key, query, *values):
            if is_authentic(self._key, label, mac, *parts):
                yield parse(parts[-1], kind)
            else:
                is_whole = False
        if not is_whole:
            raise damaged(f"a {label} record was altered, or is another site's")
