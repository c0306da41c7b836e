"""The file format of a backup: an envelope whose key comes from a passphrase."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import IO, Annotated, Literal

import msgspec
from msgspec import Meta, Struct
from nacl.bindings import sodium_memcmp

from hushgate.backup.strength import require_hard_to_guess
from hushgate.crypto import sodium
from hushgate.crypto.custody.passphrase import PassphraseLock
from hushgate.crypto.identity import Key, Signed
from hushgate.device.state import State
from hushgate.door_control.state import Lockdown, Order
from hushgate.errors import RefusedError
from hushgate.events.exchange import ChainPart
from hushgate.support.formats import FORMAT
from hushgate.support.limits import Count
from hushgate.sync import envelope
from hushgate.sync.gates import PairedGate
from hushgate.sync.items import FilePart, PersonItem, Revoked


class BackupHeader(Struct, frozen=True):
    format: int  # Format 2 wrote 1.
    kind: Literal["backup"]
    time: datetime
    lock: PassphraseLock


class KeyItem(Struct, frozen=True, tag="vault"):
    site_key: Key
    was_sealed: bool  # By more than a key file in the state folder.


class StoreSummary(Struct, frozen=True, tag="closing"):
    """The store's other contents, read in the same transaction as the last batch of people."""

    hashing_keys: Annotated[dict[Count, Key], Meta(min_length=1)]
    counters: dict[str, Count]
    gates: list[PairedGate]
    people: int
    lockdown: Lockdown | None = None
    orders: dict[str, Order] = {}


class SettingsItem(Struct, frozen=True, tag="setup"):
    settings: str
    state: State
    system_zone: str | None = None


BackupItem = KeyItem | PersonItem | Revoked | StoreSummary | ChainPart | FilePart | SettingsItem


def write_backup(file: IO[bytes], passphrase: str, now: datetime, items: Iterable[Struct]) -> None:
    """Write a backup and read it back, so that a bad one is found before it is needed."""
    require_hard_to_guess(passphrase)
    lock, key = PassphraseLock.create(passphrase)
    header = msgspec.json.encode(BackupHeader(FORMAT, "backup", now, lock))
    envelope.write(file, Signed(header, _check(key, header)), _key(key, header), items, bytes)
    file.flush()
    for _ in envelope.read_items(file, _key(key, header), BackupItem, sodium_memcmp):
        pass


def read_backup(file: IO[bytes], passphrase: str) -> tuple[datetime, Iterator[BackupItem]]:
    signed = envelope.read_header(file)
    if (header := signed.unchecked(BackupHeader)) is None:
        raise RefusedError("unreadable", "It is damaged, or is no backup.", "Check the path.")
    if header.format > FORMAT:
        raise envelope.too_new()
    key = header.lock.open(passphrase) if passphrase.strip() else b""
    if not (key and sodium_memcmp(signed.signature, _check(key, signed.content))):
        problem = "The passphrase is wrong, or the start of the file is damaged."
        raise RefusedError("wrong_passphrase", problem, "Give the one that `backup` was given.")
    return header.time, envelope.read_items(
        file, _key(key, signed.content), BackupItem, sodium_memcmp
    )


def _check(key: bytes, header: bytes) -> bytes:
    return sodium.derive(key, "hushgate backup check", header)


def _key(key: bytes, header: bytes) -> bytes:
    return sodium.derive(key, "hushgate backup key", header)
