"""Records of erasure. The kiosk signs each, so any copy can prove one to a restored site."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from hushgate.crypto.identity import PrivateKeys, Signed
from hushgate.records.people import IssuedBadge
from hushgate.store.database import Database, damaged

LABEL = "hushgate revocation"
SELECT = "SELECT CAST(record AS BLOB), CAST(signature AS BLOB) FROM revocations"
# A gate files under this what its kiosk seems to have forgotten.
UNKNOWN_TO_KIOSK = 0


class Revocation(Struct, frozen=True):
    kind: Literal["person", "credential", "badge", "gate", "stolen gate"]
    subject: str  # A person's or a gate's ID.
    credential: int  # A credential's ID, or minus a badge's number. Otherwise 0.
    sequence: int
    time: datetime


class Revocations:
    def __init__(self, database: Database, identity: PrivateKeys) -> None:
        self._database, self._identity = database, identity

    def issue(self, revocation: Revocation) -> None:
        self.keep(self._identity.sign(revocation, LABEL), revocation, revocation.sequence)

    def keep(self, signed: Signed, revocation: Revocation, filed: int) -> None:
        """Store a revocation. `filed` is this store's sequence number when it learnt of it."""
        if revocation.kind == "person":
            self._database.change("DELETE FROM revocations WHERE subject = ?", revocation.subject)
        elif revocation.credential and self._has_later(revocation):
            return
        self._database.change(
            "INSERT OR REPLACE INTO revocations VALUES (?, ?, ?, ?, ?)",
            *(revocation.subject, revocation.credential, filed, signed.content, signed.signature),
        )

    def covers(self, subject: str, credential: int = 0, sequence: int = 0) -> bool:
        """Return True if a revocation applies to this person, gate or credential.

        A restored kiosk reuses credential IDs, so a revocation covers only older credentials.
        """
        query = f"{SELECT} WHERE subject = ? AND credential IN (0, ?)"
        found = (one.unchecked(Revocation) for one in self._signed(query, subject, credential))
        return any(not one or not one.credential or one.sequence >= sequence for one in found)

    def covers_badge(self, person_id: str, badge: IssuedBadge) -> bool:
        return self.covers(person_id, -badge.number, badge.sequence)

    def filed_after(self, sequence: int) -> list[tuple[Signed, Revocation]]:
        """Return a kiosk's later revocations. A damaged one raises: no gate would accept it."""
        found = []
        # By the index and by the column, so that no flipped bit in either can hide one.
        indexed = "SELECT rowid FROM revocations WHERE sequence > ?"
        query = f"{SELECT} WHERE +sequence > ? OR rowid IN ({indexed}) ORDER BY +sequence"
        for signed in self._signed(query, sequence, sequence):
            if not (revocation := self._identity.public.open(signed, LABEL, Revocation)):
                raise damaged("a revocation was altered")
            found.append((signed, revocation))
        return found

    def count(self) -> int:
        return int(self._database.select("SELECT COUNT(*) FROM revocations")[0][0])

    def filed_at(self, sequence: int) -> list[Signed]:
        """Return those filed under exactly this sequence number, without verifying them."""
        return self._signed(f"{SELECT} WHERE sequence = ?", sequence)

    def unknown_to_kiosk(self) -> list[Signed]:
        return self.filed_at(UNKNOWN_TO_KIOSK)

    def assume_unknown_to_kiosk(self) -> None:
        self._database.change("UPDATE revocations SET sequence = ?", UNKNOWN_TO_KIOSK)

    def _has_later(self, revocation: Revocation) -> bool:
        """Return True if a later revocation has this credential ID, and so covers both."""
        query = f"{SELECT} WHERE subject = ? AND credential = ?"
        held = self._signed(query, revocation.subject, revocation.credential)
        found = (one.unchecked(Revocation) for one in held)
        return any(one and one.sequence > revocation.sequence for one in found)

    def _signed(self, query: str, *values: object) -> list[Signed]:
        rows = self._database.select(query, *values)
        return [Signed(record or b"", signature or b"") for record, signature in rows]
