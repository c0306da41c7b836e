"""Credentials in the store, and the index that is kept in step with them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import msgspec
import numpy as np

from hushgate.errors import SiteError
from hushgate.rcph import Anchor
from hushgate.rcph.digests import Digests
from hushgate.records.people import Credential, Person
from hushgate.store import index
from hushgate.store.base import PADDING, StoreBase, parse
from hushgate.store.database import add_to_counter, damaged
from hushgate.support.sqlite import Connection, blobs

FAMILY = "family "
SALTED = "salted "
# Changing one credential in the index costs about as much as building it for this many.
BUILT_PER_CHANGE = 25
FEW_CHANGES = 16


class CredentialStore(StoreBase):
    # Within `many_changes`: how many more are worth making to the index one by one.
    _changes_left: int | None = None

    def credential_ids(self, person_id: str) -> list[int]:
        rows = self._select("SELECT id FROM credentials WHERE person_id = ?", person_id)
        return [id_ for (id_,) in rows]

    def all_credential_ids(self) -> set[int]:
        return {id_ for (id_,) in self._select("SELECT id FROM credentials NOT INDEXED")}

    def credentials_of(self, person: Person) -> dict[int, Credential]:
        """Return descriptions by credential ID. Only `credential` authenticates one."""
        rows = self._select(
            "SELECT id, CAST(record AS BLOB) FROM credentials WHERE person_id = ?", person.id
        )
        return {id_: parse(record, Credential) for id_, record in rows}

    def credential(self, credential_id: int) -> tuple[Credential, Anchor]:
        rows = self._select(
            "SELECT CAST(record AS BLOB), CAST(digests AS BLOB), CAST(mac AS BLOB)"
            " FROM credentials WHERE id = ?",
            credential_id,
        )
        if not rows:
            raise damaged("its index is out of date, which a repair mends")
        record, digests, mac = rows[0]
        self._authenticate("credential", mac, record, digests)
        credential = parse(record, Credential)
        values = np.frombuffer(digests, f"<u{credential.digest_bytes}")
        return credential, Anchor(values, credential.indexed)

    def intact_credential(self, credential_id: int) -> tuple[Credential, Anchor] | None:
        try:
            return self.credential(credential_id)
        except SiteError:
            return None

    def add_credential(self, credential: Credential, anchor: Anchor, shares: bytes = b"") -> None:
        with self.transaction(write=True):
            credential_id = self._next_id("last credential", "credentials")
            self.put_credential(credential_id, credential, anchor, shares)

    def put_credential(
        self, credential_id: int, credential: Credential, anchor: Anchor, shares: bytes = b""
    ) -> None:
        """Store a credential under its ID at the kiosk, in place of whatever had that ID."""
        record, digests = msgspec.json.encode(credential), anchor.digests.tobytes()
        mac = self._key.tag("hushgate credential", record, digests)
        with self.transaction(write=True) as connection:
            if self._select("SELECT 1 FROM credentials WHERE id = ?", credential_id):
                self.drop_credential(credential_id)
            row = credential_id, credential.person_id, record.decode(), PADDING, mac, digests
            self._change("INSERT INTO credentials VALUES (?, ?, ?, ?, ?, ?)", *row)
            if anchor.indexed and self._should_update_index():
                index.add(connection, anchor.digests[: anchor.indexed], credential_id)
            add_to_counter(connection, _counter(credential), 1)
            if shares:
                mac = self._key.tag("hushgate shares", record, shares)
                statement = "INSERT INTO shares VALUES (?, ?, ?, ?)"
                self._change(statement, credential_id, PADDING, mac, shares)

    def shares(self, credential_id: int) -> bytes | None:
        for record, shares, mac in self._select(
            "SELECT CAST(record AS BLOB), CAST(shares AS BLOB), CAST(shares.mac AS BLOB)"
            " FROM shares JOIN credentials ON id = credential_id WHERE id = ?",
            credential_id,
        ):
            self._authenticate("shares", mac, record, shares)
            return bytes(shares)
        return None

    def drop_credential(self, credential_id: int) -> None:
        """Remove a credential. If it is damaged, the index is rebuilt without it."""
        with self.transaction(write=True) as connection:
            intact = self.intact_credential(credential_id)
            self._change("DELETE FROM credentials WHERE id = ?", credential_id)
            if intact is None:
                return self._rebuild_when_done()
            credential, anchor = intact
            if anchor.indexed and self._should_update_index():
                index.remove(connection, anchor.digests[: anchor.indexed], credential_id)
            add_to_counter(connection, _counter(credential), -1)
        return None

    def families(self) -> dict[str, int]:
        """Count the searchable credentials of each family in use."""
        return self._counters(FAMILY)

    def families_in_use(self) -> set[str]:
        return {*self._counters(FAMILY), *self._counters(SALTED)}

    def has_salted(self) -> bool:
        return bool(self._counters(SALTED))

    def can_be_undone_by_theft(self, latest: int = -1) -> bool:
        """Return True if any credential is in a mode that a thief with the key can undo.

        No index holds the modes, so a caller that cannot wait reads only the `latest` few.
        """
        query = f"SELECT {blobs('record')} FROM credentials ORDER BY id DESC LIMIT ?"
        with self.transaction() as connection:
            for (record,) in connection.execute(query, (latest,)):
                with suppress(SiteError):  # `check` reports a damaged one.
                    if not parse(record, Credential).protection.survives_theft:
                        return True
        return False

    def find(self, digests: Digests) -> tuple[index.Integers, index.Integers]:
        """Return places in `digests`, and the credentials that may hold them."""
        with self.transaction() as connection:
            return index.find(connection, digests)

    @contextmanager
    def many_changes(self) -> Iterator[None]:
        """Open one transaction, in which the index cannot be searched."""
        with self.transaction(write=True):
            self._changes_left = FEW_CHANGES + sum(self.families().values()) // BUILT_PER_CHANGE
            try:
                yield
                if self._changes_left < 0:
                    self.rebuild_index()
            finally:
                self._changes_left = None

    def rebuild_index(self) -> None:
        with self.transaction(write=True) as connection:
            for prefix in (FAMILY, SALTED):
                connection.execute("DELETE FROM counters WHERE name GLOB ?", (prefix + "*",))
            index.build(connection, self._recount(connection), self._database.path.parent)

    def _recount(self, connection: Connection) -> Iterator[tuple[int, Digests]]:
        """Count each intact credential, and yield its indexed digests. `check` reports the rest."""
        for credential_id in sorted(self.all_credential_ids()):
            if intact := self.intact_credential(credential_id):
                credential, anchor = intact
                add_to_counter(connection, _counter(credential), 1)
                yield credential_id, anchor.digests[: anchor.indexed]

    def _should_update_index(self) -> bool:
        if self._changes_left is None:
            return True
        self._changes_left -= 1
        return self._changes_left >= 0

    def _rebuild_when_done(self) -> None:
        if self._changes_left is None:
            self.rebuild_index()
        else:
            self._changes_left = -1

    def _counters(self, prefix: str) -> dict[str, int]:
        rows = self._select("SELECT name, value FROM counters WHERE name GLOB ?", prefix + "*")
        if not all(isinstance(name, str) and isinstance(size, int) for name, size in rows):
            raise damaged("a counter is unreadable")
        return {name.removeprefix(prefix): size for name, size in rows if size}


def _counter(credential: Credential) -> str:
    return (FAMILY if credential.indexed else SALTED) + credential.family
