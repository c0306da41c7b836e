"""Copies a store of any format into a new file, under the same site key or another.

A record that fails its MAC or signature keeps it, so damage stays visible and is never approved.
"""

from contextlib import closing
from pathlib import Path

import msgspec

from hushgate.crypto.identity import UNREADABLE, PrivateKeys, Signed
from hushgate.crypto.keys import SiteKey
from hushgate.records.modes import Factor
from hushgate.records.people import Credential, Person
from hushgate.store.base import PADDING, is_authentic, key_purpose, parse, unwrapped_keys
from hushgate.store.database import creating
from hushgate.store.revocations import LABEL
from hushgate.store.store import Store, person_row
from hushgate.support.sqlite import Connection, all_rows, blobs, readable_rows

TEXT = "CAST(? AS TEXT)"


def copy_store(source: Connection, old: SiteKey, path: Path, new: SiteKey) -> None:
    """Write the copy at `path`, with an index that is built afresh."""
    keys = unwrapped_keys(source, old)
    with creating(path, new) as target:
        target.executemany(
            "INSERT INTO hashing_keys VALUES (?, ?)",
            [(id_, new.wrap(key, key_purpose(id_))) for id_, key in keys.items()],
        )
        copier = _Copier(source, old, target, new)
        copier.people(needing_finger=copier.credentials())
        copier.documents()
        copier.revocations()
        copier.plain_rows()
    with closing(Store(path, new)) as store:
        store.rebuild_index()


class _Copier:
    def __init__(self, source: Connection, old: SiteKey, target: Connection, new: SiteKey) -> None:
        self._source, self._old, self._target, self._new = source, old, target, new

    def credentials(self) -> set[str]:
        """Copy them with their shares, and return who has a finger that their face chooses."""
        needing_finger = set()
        query = f"SELECT id, {blobs('person_id', 'record')} FROM credentials NOT INDEXED"
        for id_, owner, record in all_rows(self._source, query):
            mac, digests = self._large("digests", "credentials WHERE id = ?", id_)
            if credential := _described(record):
                if is_authentic(self._old, "credential", mac, record, digests):
                    owner = credential.person_id.encode()
                if credential.protection.factor is Factor.FACE:
                    needing_finger |= {credential.person_id, owner.decode(errors="replace")}
            mac = self._renewed("credential", mac, record, digests)
            self._target.execute(
                f"INSERT INTO credentials VALUES (?, {TEXT}, {TEXT}, ?, ?, ?)",
                (id_, owner, record, PADDING, mac, digests),
            )
            self._shares(id_, record)
        return needing_finger

    def people(self, needing_finger: set[str]) -> None:
        columns = blobs("id", "name_tag", "record", "mac")
        for number, sequence, card_tag, id_, name_tag, record, mac in self._source.execute(
            f"SELECT number, {_integer('sequence')}, CAST(card_tag AS BLOB), {columns}"
            " FROM people NOT INDEXED"
        ):
            row = number, id_, sequence, name_tag, card_tag, None, PADDING, record, mac
            if is_authentic(self._old, "person", mac, record):
                person = parse(record, Person)
                if person.id in needing_finger:
                    person = msgspec.structs.replace(person, needs_finger=True)
                row = person_row(self._new, person)
            self._target.execute(
                f"INSERT INTO people VALUES (?, {TEXT}, ?, ?, ?, ?, ?, {TEXT}, ?)", row
            )

    def documents(self) -> None:
        query = f"SELECT {blobs('name', 'record', 'mac')} FROM documents NOT INDEXED"
        for name, record, mac in self._source.execute(query):
            row = name, record, self._renewed("document", mac, name, record)
            self._target.execute(f"INSERT INTO documents VALUES ({TEXT}, {TEXT}, ?)", row)

    def revocations(self) -> None:
        old, new = PrivateKeys(self._old).public, PrivateKeys(self._new)
        for subject, record, signature, *numbers in self._source.execute(
            f"SELECT {blobs('subject', 'record', 'signature')}, {_integer('credential')},"
            f" {_integer('sequence')} FROM revocations NOT INDEXED"
        ):
            if old.verify(Signed(record, signature), LABEL):  # A gate keeps its kiosk's signatures.
                signature = new.sign(record, LABEL).signature
            self._target.execute(
                f"INSERT INTO revocations VALUES ({TEXT}, ?, ?, ?, ?)",
                (subject, *numbers, record, signature),
            )

    def plain_rows(self) -> None:
        """Copy the tables that do not depend on the key."""
        self._target.executemany(
            f"INSERT INTO counters VALUES ({TEXT}, ?)",
            self._source.execute(f"SELECT {blobs('name')}, {_integer('value')} FROM counters"),
        )
        self._target.executemany(
            f"INSERT INTO deliveries VALUES ({TEXT}, {TEXT}, ?)",
            self._source.execute(
                f"SELECT {blobs('person_id', 'gate')}, {_integer('sequence')} FROM deliveries"
            ),
        )

    def _shares(self, credential_id: int, record: bytes) -> None:
        place = "shares WHERE credential_id = ?"
        if all_rows(self._source, f"SELECT 1 FROM {place}", credential_id):
            mac, shares = self._large("shares", place, credential_id)
            row = credential_id, PADDING, self._renewed("shares", mac, record, shares), shares
            self._target.execute("INSERT INTO shares VALUES (?, ?, ?, ?)", row)

    def _large(self, column: str, place: str, id_: int) -> tuple[bytes, bytes]:
        """Return a row's MAC and blob. If a page of them is damaged, both are empty."""
        query = f"SELECT {blobs('mac', column)} FROM {place}"
        mac, content = next(readable_rows(self._source, query, id_), (b"", b""))
        return mac, content

    def _renewed(self, kind: str, mac: bytes, *parts: bytes) -> bytes:
        is_good = is_authentic(self._old, kind, mac, *parts)
        return self._new.tag(f"hushgate {kind}", *parts) if is_good else mac


def _described(record: bytes) -> Credential | None:
    try:
        return msgspec.json.decode(record, type=Credential)
    except UNREADABLE:
        return None


def _integer(column: str) -> str:
    return f"IFNULL(CAST({column} AS INTEGER), 0)"
