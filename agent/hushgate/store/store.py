"""People and credentials in the store. Every record is authenticated with the site key."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from nacl.bindings import sodium_memcmp

from hushgate.errors import SiteError
from hushgate.files import replacing
from hushgate.keys import SiteKey, new_key
from hushgate.names import name_key
from hushgate.rcph import Anchor
from hushgate.rcph.digests import Digests
from hushgate.store import index
from hushgate.store.database import (
    PAGE_BYTES,
    Database,
    add_to_counter,
    create_tables,
    damaged,
    read_counter,
)
from hushgate.store.records import Consent, Credential, Person

Record = TypeVar("Record", Person, Credential)

# The most of a row that SQLite keeps in a table's own page; see schema.sql.
PADDING = bytes(PAGE_BYTES - 35)
# Short enough that a stale copy in an SQLite index cannot confirm a guessed name.
TAG_BYTES = 2
FAMILY = "family "
SALTED = "salted "


class Store:
    def __init__(self, path: Path, key: SiteKey) -> None:
        self._database = Database(path)
        self._key = key

    @classmethod
    def create(cls, path: Path, key: SiteKey) -> None:
        with replacing(path) as draft:
            create_tables(draft)
            store = cls(draft, key)
            try:
                wrapped = key.wrap(new_key(), _key_purpose(1))
                with store.transaction(write=True) as connection:
                    connection.execute("INSERT INTO hashing_keys VALUES (1, ?)", (wrapped,))
            finally:
                store.close()

    def close(self) -> None:
        self._database.close()

    def transaction(self, *, write: bool = False) -> AbstractContextManager[sqlite3.Connection]:
        return self._database.transaction(write=write)

    def hashing_keys(self) -> dict[int, bytes]:
        """By key ID. Unwrapping them also proves that the site key belongs to this store."""
        rows = self._select("SELECT id, CAST(wrapped AS BLOB) FROM hashing_keys")
        if not rows:
            raise damaged("it has no hashing key")
        return {id_: self._key.unwrap(wrapped or b"", _key_purpose(id_)) for id_, wrapped in rows}

    def next_sequence(self) -> int:
        """Numbers every change, in order."""
        with self.transaction(write=True) as connection:
            return add_to_counter(connection, "sequence", 1)

    def people(self) -> list[Person]:
        return self._people("1")

    def person(self, person_id: str) -> Person:
        if person := self.person_with_id(person_id):
            return person
        raise damaged("a credential has no person")

    def person_with_id(self, person_id: str) -> Person | None:
        return next((one for one in self._people("id = ?", person_id) if one.id == person_id), None)

    def person_named(self, name: str) -> Person | None:
        wanted = name_key(name)
        tagged = self._people("name_tag = ?", self._tag(wanted))
        return next((person for person in tagged if name_key(person.name) == wanted), None)

    def person_numbered(self, number: int) -> Person | None:
        return next(
            (one for one in self._people("number = ?", number) if one.number == number), None
        )

    def card_holders(self, card: str) -> list[Person]:
        return [one for one in self._people("card_tag = ?", self._tag(card)) if one.card == card]

    def add_person(self, name: str, consent: Consent) -> Person:
        with self.transaction(write=True) as connection:
            number = add_to_counter(connection, "last person", 1)
            return self.save_person(Person(secrets.token_hex(16), number, name, consent, 0))

    def save_person(self, person: Person) -> Person:
        with self.transaction(write=True) as connection:
            person = msgspec.structs.replace(person, sequence=self.next_sequence())
            record = msgspec.json.encode(person)
            connection.execute(
                "INSERT OR REPLACE INTO people VALUES (?, ?, ?, ?, ?, ?, ?)",
                (
                    person.number,
                    person.id,
                    self._tag(name_key(person.name)),
                    person.card and self._tag(person.card),
                    PADDING,
                    record.decode(),
                    self._key.tag("hushgate person", record),
                ),
            )
        return person

    def erase_person(self, person: Person, now: datetime) -> None:
        with self.transaction(write=True) as connection:
            for credential_id in self.credentials_of(person):
                self.erase_credential(credential_id)
            connection.execute("DELETE FROM people WHERE id = ?", (person.id,))
            connection.execute(
                "INSERT OR REPLACE INTO revocations VALUES (?, ?, ?)",
                (person.id, self.next_sequence(), now.isoformat()),
            )

    def credentials_of(self, person: Person) -> dict[int, Credential]:
        """Descriptions by credential ID. Only `credential` authenticates one."""
        rows = self._select(
            "SELECT id, CAST(record AS BLOB) FROM credentials WHERE person_id = ?", person.id
        )
        return {id_: _parse(record, Credential) for id_, record in rows}

    def credential(self, credential_id: int) -> tuple[Credential, Anchor]:
        rows = self._select(
            "SELECT CAST(record AS BLOB), CAST(digests AS BLOB), CAST(mac AS BLOB)"
            " FROM credentials WHERE id = ?",
            credential_id,
        )
        if not rows:
            raise damaged("its index is out of date, which `hushgate doctor --repair` mends")
        record, digests, mac = rows[0]
        self._authenticate("credential", mac, record, digests)
        credential = _parse(record, Credential)
        values = np.frombuffer(digests, f"<u{credential.digest_bytes}")
        return credential, Anchor(values, credential.indexed)

    def add_credential(self, credential: Credential, anchor: Anchor, shares: bytes = b"") -> None:
        record, digests = msgspec.json.encode(credential), anchor.digests.tobytes()
        mac = self._key.tag("hushgate credential", record, digests)
        with self.transaction(write=True) as connection:
            credential_id = add_to_counter(connection, "last credential", 1)
            connection.execute(
                "INSERT INTO credentials VALUES (?, ?, ?, ?, ?, ?)",
                (credential_id, credential.person_id, record.decode(), PADDING, mac, digests),
            )
            self._index(connection, credential_id, credential, anchor)
            if shares:
                row = (
                    credential_id,
                    PADDING,
                    self._key.tag("hushgate shares", record, shares),
                    shares,
                )
                connection.execute("INSERT INTO shares VALUES (?, ?, ?, ?)", row)

    def shares(self, credential_id: int) -> bytes | None:
        for record, shares, mac in self._select(
            "SELECT CAST(record AS BLOB), CAST(shares AS BLOB), CAST(shares.mac AS BLOB)"
            " FROM shares JOIN credentials ON id = credential_id WHERE id = ?",
            credential_id,
        ):
            self._authenticate("shares", mac, record, shares)
            return bytes(shares)
        return None

    def erase_credential(self, credential_id: int) -> None:
        """A damaged credential can be erased too; the index is then rebuilt without it."""
        with self.transaction(write=True) as connection:
            try:
                credential, anchor = self.credential(credential_id)
            except SiteError:
                connection.execute("DELETE FROM credentials WHERE id = ?", (credential_id,))
                self.rebuild_index()
                return
            connection.execute("DELETE FROM credentials WHERE id = ?", (credential_id,))
            if anchor.indexed:
                index.remove(connection, anchor.digests[: anchor.indexed], credential_id)
            add_to_counter(connection, _counter(credential), -1)

    def families(self) -> dict[str, int]:
        """How many searchable credentials each family in use has."""
        return self._counters(FAMILY)

    def families_in_use(self) -> set[str]:
        return {*self._counters(FAMILY), *self._counters(SALTED)}

    def has_salted(self) -> bool:
        return bool(self._counters(SALTED))

    def _counters(self, prefix: str) -> dict[str, int]:
        with self.transaction() as connection:
            names = self._select("SELECT name FROM counters WHERE name GLOB ?", prefix + "*")
            sizes = {name: read_counter(connection, name) for (name,) in names}
        return {name.removeprefix(prefix): size for name, size in sizes.items() if size}

    def find(self, digests: Digests) -> tuple[index.Integers, index.Integers]:
        """Places in `digests`, and the credentials that may hold them."""
        with self.transaction() as connection:
            return index.find(connection, digests)

    def check(self) -> list[str]:
        """Read everything, and describe what is wrong."""
        with self.transaction() as connection:
            if connection.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
                raise damaged("SQLite's integrity check fails")
            faults, expected = [], 0
            for person in self.people():
                for credential_id in self.credentials_of(person):
                    try:
                        anchor = self.credential(credential_id)[1]
                        self.shares(credential_id)
                        expected += index.checksum(anchor.digests[: anchor.indexed], credential_id)
                    except SiteError:
                        faults.append(
                            f"A credential of {person.name} is damaged. Enrol them with --replace."
                        )
            if not faults and index.whole_checksum(connection) != expected % 2**64:
                faults.append("The search index is damaged. Run `hushgate doctor --repair`.")
            return faults

    def rebuild_index(self) -> None:
        with self.transaction(write=True) as connection:
            index.clear(connection)
            for prefix in (FAMILY, SALTED):
                connection.execute("DELETE FROM counters WHERE name GLOB ?", (prefix + "*",))
            for credential_id, credential, anchor in self._intact_credentials():
                self._index(connection, credential_id, credential, anchor)

    def _intact_credentials(self) -> Iterator[tuple[int, Credential, Anchor]]:
        for (credential_id,) in self._select("SELECT id FROM credentials"):
            try:
                credential, anchor = self.credential(credential_id)
            except SiteError:
                continue  # `check` names its owner.
            yield credential_id, credential, anchor

    def _index(
        self, connection: sqlite3.Connection, id_: int, credential: Credential, anchor: Anchor
    ) -> None:
        if anchor.indexed:
            index.add(connection, anchor.digests[: anchor.indexed], id_)
        add_to_counter(connection, _counter(credential), 1)

    def _people(self, condition: str, *values: object) -> list[Person]:
        people = []
        for record, mac in self._select(
            f"SELECT CAST(record AS BLOB), CAST(mac AS BLOB) FROM people WHERE {condition}", *values
        ):
            self._authenticate("person", mac, record)
            people.append(_parse(record, Person))
        return people

    def _select(self, query: str, *values: object) -> list[Any]:
        with self.transaction() as connection:
            return connection.execute(query, values).fetchall()

    def _authenticate(self, kind: str, mac: bytes | None, *parts: bytes | None) -> None:
        expected = self._key.tag(f"hushgate {kind}", *(part or b"" for part in parts))
        if not sodium_memcmp(expected, mac or b""):
            raise damaged(f"a {kind} record was altered")

    def _tag(self, text: str) -> bytes:
        return self._key.tag("hushgate tag", text.encode(errors="replace"))[:TAG_BYTES]


def _parse(record: bytes | None, kind: type[Record]) -> Record:
    try:
        return msgspec.json.decode(record or b"", type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise damaged("a record is unreadable") from None


def _counter(credential: Credential) -> str:
    return (FAMILY if credential.indexed else SALTED) + credential.family


def _key_purpose(key_id: int) -> bytes:
    return f"hashing key {key_id}".encode()
