"""People in the store. Every record is authenticated with the site key."""

import itertools
import secrets
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from hushgate.crypto.keys import SiteKey, new_key
from hushgate.errors import SiteError
from hushgate.records.cards import in_other_base
from hushgate.records.names import employee_key, name_key
from hushgate.records.people import Consent, Person
from hushgate.store import index
from hushgate.store.base import PADDING, SPARE_SEQUENCE, is_authentic, key_purpose, parse
from hushgate.store.credentials import CredentialStore
from hushgate.store.database import creating, damaged
from hushgate.store.revocations import Revocation
from hushgate.support.files import replacing
from hushgate.support.sqlite import blobs, first_value

PUT_PERSON = "INSERT OR REPLACE INTO people VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
# Short enough that a stale copy in an SQLite index cannot confirm a guessed name.
TAG_BYTES = 2
BADGE_TAG_BYTES = 4


class Store(CredentialStore):
    @classmethod
    def create(cls, path: Path, key: SiteKey) -> None:
        with replacing(path) as draft, creating(draft, key) as connection:
            wrapped = key.wrap(new_key(), key_purpose(1))
            connection.execute("INSERT INTO hashing_keys VALUES (1, ?)", (wrapped,))

    def people(self) -> list[Person]:
        return self._people("1")

    def person_ids(self) -> set[str]:
        return {id_ for (id_,) in self._select("SELECT id FROM people NOT INDEXED")}

    def person_sequences(self) -> dict[int, int]:
        """Return each person's sequence number by their own number. It reads only an index."""
        return dict(self._select("SELECT number, sequence FROM people"))

    def people_changed(self, after: int, max_people: int) -> list[Person]:
        """Return the people changed after a sequence number, in the order of their changes."""
        return self._people("sequence > ? ORDER BY sequence LIMIT ?", after, max_people)

    def last_change(self) -> int:
        """Return the sequence number of the latest change to a person or revocation."""
        return max(
            self._select(f"SELECT CAST(IFNULL(MAX(sequence), 0) AS INTEGER) FROM {table}")[0][0]
            for table in ("people", "revocations")
        )

    def person(self, person_id: str) -> Person:
        if person := self.person_with_id(person_id):
            return person
        raise damaged("a credential has no person")

    def person_with_id(self, person_id: str) -> Person | None:
        return next((one for one in self._people("id = ?", person_id) if one.id == person_id), None)

    def people_named(self, name: str) -> list[Person]:
        wanted = name_key(name)
        tagged = self._people("name_tag = ?", _tag(self._key, wanted))
        return [person for person in tagged if name_key(person.name) == wanted]

    def person_with_employee_id(self, employee_id: str) -> Person | None:
        wanted = employee_key(employee_id)
        tagged = self._people("employee_tag = ?", _tag(self._key, wanted))
        held = (one for one in tagged if one.employee_id)
        return next((one for one in held if employee_key(one.employee_id or "") == wanted), None)

    def person_numbered(self, number: int) -> Person | None:
        found = self._unrevoked("number = ?", number)
        return next((one for one in found if one.number == number), None)

    def card_holders(self, card: str) -> list[Person]:
        """Compare by value. The same spelling comes first: format 1 told 1A and 26 apart."""
        other = in_other_base(card)
        return self._holders_of(card) or (self._holders_of(other) if other else [])

    def _holders_of(self, card: str) -> list[Person]:
        tagged = self._unrevoked("card_tag = ?", _tag(self._key, card))
        return [one for one in tagged if one.card == card]

    def badge_holders(self, tag: bytes) -> list[Person]:
        """Return who may have this badge. Their records say whether they do."""
        holders = "id IN (SELECT person_id FROM badge_tags WHERE tag = ?)"
        return self._people(holders, tag[:BADGE_TAG_BYTES])

    def add_person(self, name: str, consent: Consent) -> Person:
        return self.add(new_person(name, consent))

    def add(self, person: Person) -> Person:
        """Give a new person their number, and save them."""
        with self.transaction(write=True):
            number = self._next_id("last person", "people")
            return self.save_person(msgspec.structs.replace(person, number=number))

    def save_people(self, people: list[Person]) -> None:
        """Save many, and number those who are new. The counters are raised once for them all."""
        new = sum(not person.number for person in people)
        rows = []
        with self.transaction(write=True) as connection:
            first_number = self._next_id("last person", "people") if new else 0
            numbers, first = itertools.count(first_number), self.next_sequence()
            for sequence, person in enumerate(people, first):
                number = person.number or next(numbers)
                saved = msgspec.structs.replace(person, number=number, sequence=sequence)
                rows.append(person_row(self._key, saved))
            connection.executemany(PUT_PERSON, rows)  # Each number is theirs already, or unused.
            self.raise_counter("last person", first_number + new - 1)
            for name in ("sequence", SPARE_SEQUENCE):
                self.raise_counter(name, first + len(people) - 1)

    def save_person(self, person: Person) -> Person:
        with self.transaction(write=True):
            person = msgspec.structs.replace(person, sequence=self.next_sequence())
            self.put_person(person)
        return person

    def put_person(self, person: Person) -> None:
        """Store a person unchanged, in place of whoever had their number."""
        with self.transaction(write=True):
            query = "SELECT id FROM people WHERE number = ? AND id <> ?"
            for (other,) in self._select(query, person.number, person.id):
                self.drop_person(other)
            self._change(PUT_PERSON, *person_row(self._key, person))
            self._index_badges(person)

    def drop_person(self, person_id: str) -> None:
        """Remove a person without revoking them, so that a later update can add them again."""
        with self.transaction(write=True):
            for credential_id in self.credential_ids(person_id):
                self.drop_credential(credential_id)
            self._change("DELETE FROM people WHERE id = ?", person_id)
            self._change("DELETE FROM badge_tags WHERE person_id = ?", person_id)
            self._change("DELETE FROM deliveries WHERE person_id = ?", person_id)

    def erase_person(self, person: Person, now: datetime) -> None:
        with self.transaction(write=True):
            self.drop_person(person.id)
            self.revocations.issue(Revocation("person", person.id, 0, self.next_sequence(), now))

    def erase_credential(self, person: Person, credential_id: int, now: datetime) -> None:
        with self.transaction(write=True):
            self.drop_credential(credential_id)
            self.revocations.issue(
                Revocation("credential", person.id, credential_id, self.next_sequence(), now)
            )

    def revoke_badge(self, person: Person, number: int, now: datetime) -> None:
        """Sign that the badge is cancelled, so that no restore can bring it back."""
        self.revocations.issue(Revocation("badge", person.id, -number, self.next_sequence(), now))

    def without_cancelled_badges(self, person: Person) -> Person:
        """Apply the cancellations that are held to a record from before them."""
        covers = self.revocations.covers_badge
        kept = tuple(one for one in person.badges if not covers(person.id, one))
        # From formats 1 and 2, a person's only badge is number 1.
        issued = person.badges_issued or int(self.revocations.covers(person.id, -1))
        return msgspec.structs.replace(person, badges=kept, badges_issued=issued)

    def rebuild_index(self) -> None:
        with self.transaction(write=True) as connection:
            super().rebuild_index()
            connection.execute("DELETE FROM badge_tags")
            for mac, record in self._select(f"SELECT {blobs('mac', 'record')} FROM people"):
                if b'"tag":' in record and is_authentic(self._key, "person", mac, record):
                    self._index_badges(parse(record, Person))

    def check(self) -> list[str]:
        """Read everything, and describe what is wrong."""
        with self.transaction() as connection:
            if first_value(connection, "PRAGMA integrity_check(1)") != "ok":
                raise damaged("SQLite's integrity check fails")
            faults, expected, are_badges_indexed = [], 0, True
            for person in self.people():
                tags = (one.tag for one in person.badges if one.tag)
                are_badges_indexed &= all(person in self.badge_holders(tag) for tag in tags)
                for credential_id in self.credentials_of(person):
                    try:
                        anchor = self.credential(credential_id)[1]
                        self.shares(credential_id)
                        expected += index.checksum(anchor.digests[: anchor.indexed], credential_id)
                    except SiteError:
                        faults.append(damaged_credential(person))
            if not faults and not (
                are_badges_indexed and index.whole_checksum(connection) == expected % 2**64
            ):
                faults.append("The search index is damaged. A repair mends it.")
            return faults

    def _index_badges(self, person: Person) -> None:
        self._change("DELETE FROM badge_tags WHERE person_id = ?", person.id)
        for tag in {one.tag[:BADGE_TAG_BYTES] for one in person.badges if one.tag}:
            self._change("INSERT INTO badge_tags VALUES (?, ?)", person.id, tag)

    def _unrevoked(self, condition: str, value: object) -> list[Person]:
        """Return the people who meet a condition, and raise if any was revoked.

        A card or a keypad code needs no credential, and a damaged index can hide a row from
        erasure.
        """
        with self.transaction():
            found = self._people(condition, value)
            if any(self.revocations.covers(one.id) for one in found):
                raise damaged("it still holds someone who was revoked")
        return found

    def _people(self, condition: str, *values: object) -> list[Person]:
        people = []
        for record, mac, sequence in self._select(
            "SELECT CAST(record AS BLOB), CAST(mac AS BLOB), sequence FROM people"
            f" WHERE {condition}",
            *values,
        ):
            self._authenticate("person", mac, record)
            people.append(parse(record, Person))
            if people[-1].sequence != sequence:
                raise damaged("a person record was altered")
        return people


def new_person(name: str, consent: Consent) -> Person:
    """Return a record that has no number until the store gives it one."""
    return Person(secrets.token_hex(16), 0, name, consent, 0)


def person_row(key: SiteKey, person: Person) -> tuple[Any, ...]:
    record = msgspec.json.encode(person)
    return (
        person.number,
        person.id,
        person.sequence,
        _tag(key, name_key(person.name)),
        person.card and _tag(key, person.card),
        _tag(key, employee_key(person.employee_id)) if person.employee_id else None,
        PADDING,
        record.decode(),
        key.tag("hushgate person", record),
    )


def _tag(key: SiteKey, text: str) -> bytes:
    return key.tag("hushgate tag", text.encode(errors="replace"))[:TAG_BYTES]


def damaged_credential(person: Person) -> str:
    return f"A credential of {person.name} is damaged. Enrol them again."
