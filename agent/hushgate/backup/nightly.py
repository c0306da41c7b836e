"""The passphrase of the nightly backups. It is in no file but the encrypted store."""

import secrets

from msgspec import Struct

from hushgate.store import Store

DOCUMENT = "setup"
# 32 characters that are hard to confuse on paper. Six groups of four carry 120 bits.
ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz+"
GROUPS = 6


class SetupRecord(Struct):
    """What `setup` remembers. It lies in the store, so the site key's custody guards it."""

    # A keyed hash of the join code that was used last.
    joined_with: bytes = b""
    backup_passphrase: str | None = None


def read_record(store: Store) -> SetupRecord:
    with store.transaction():
        return next(iter(store.documents.matching(DOCUMENT, SetupRecord)), SetupRecord())


def save_record(store: Store, record: SetupRecord) -> None:
    with store.transaction(write=True):
        store.documents.put(DOCUMENT, record)


def new_passphrase() -> str:
    return "-".join("".join(secrets.choice(ALPHABET) for _ in range(4)) for _ in range(GROUPS))


def renew_passphrase(store: Store) -> str | None:
    """Replace the passphrase and return the new one, if this site makes nightly backups."""
    if (record := read_record(store)).backup_passphrase is not None:
        record.backup_passphrase = new_passphrase()
        save_record(store, record)
    return record.backup_passphrase
