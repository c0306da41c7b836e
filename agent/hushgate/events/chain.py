"""Reads, extends and checks one device's chain of signed entries."""

from collections.abc import Iterable, Iterator

import msgspec
from nacl.bindings import sodium_memcmp

from hushgate.crypto.keys import SiteKey, new_key
from hushgate.errors import SiteError
from hushgate.events.database import damaged
from hushgate.events.records import (
    KEY_PURPOSE,
    NO_ENTRY,
    ChainEntry,
    Event,
    Marker,
    PublicDevice,
    SigningDevice,
    entry_hash,
)
from hushgate.support.sqlite import Connection, all_rows, blobs, first_value


def start_chain(connection: Connection, key: SiteKey) -> None:
    seed = new_key()
    device = SigningDevice(seed)
    marker = device.sign_marker(Marker(first=1, last=0, last_hash=NO_ENTRY))
    connection.execute(
        "INSERT INTO devices VALUES (?, ?, NULL, NULL, ?, ?, ?)",
        (device.id, device.public_key, key.wrap(seed, KEY_PURPOSE), *marker),
    )


def own_device(connection: Connection, key: SiteKey) -> SigningDevice:
    rows = all_rows(
        connection,
        "SELECT device, public_key, CAST(wrapped_key AS BLOB) FROM devices"
        " WHERE wrapped_key IS NOT NULL LIMIT 2",
    )
    if len(rows) != 1:
        raise damaged("its signing key is missing, or there are two")
    device_id, public_key, wrapped = rows[0]
    try:
        device = SigningDevice(key.unwrap(wrapped or b"", KEY_PURPOSE))
    except SiteError:
        raise damaged("its signing key was replaced, or is another site's") from None
    if (device_id, public_key) != (device.id, device.public_key):
        raise damaged("its signing key was replaced")
    return device


def voucher(key: SiteKey, device: PublicDevice) -> bytes:
    """Return the tag that shows that this site adopted the chain."""
    return key.tag("hushgate adopted chain", device.public_key, (device.door or "").encode())


def adopted_devices(connection: Connection, key: SiteKey) -> list[PublicDevice]:
    """Return the paired gates, and this site's own earlier logs, which have no door."""
    devices = []
    for device_id, public_key, door, mac in connection.execute(
        f"SELECT device, {blobs('public_key', 'door', 'voucher')} FROM devices"
        " WHERE wrapped_key IS NULL"
    ):
        device = PublicDevice(public_key, door.decode(errors="replace") or None)
        if device.id == device_id and sodium_memcmp(voucher(key, device), mac):
            devices.append(device)
    return devices


def has_unknown_devices(connection: Connection, devices: list[PublicDevice]) -> bool:
    # Stepping from one device to the next uses the index, and so keeps appends waiting for no scan.
    for table in ("devices", "events"):
        device = first_value(connection, f"SELECT MIN(device) FROM {table}")
        while device is not None:
            if device not in (one.id for one in devices):
                return True
            query = f"SELECT MIN(device) FROM {table} WHERE device > ?"
            device = first_value(connection, query, device)
    return False


class Chain:
    """A device's chain, as one transaction sees it."""

    def __init__(self, connection: Connection, device: PublicDevice) -> None:
        self._connection = connection
        self._device = device

    def marker(self) -> Marker:
        return msgspec.json.decode(self.signed_marker()[0], type=Marker)

    def signed_marker(self) -> tuple[bytes, bytes]:
        row = self._connection.execute(
            f"SELECT {blobs('marker', 'signature')} FROM devices WHERE device = ?",
            (self._device.id,),
        ).fetchone()
        if row is None or not self._device.signed_marker(*row):
            raise damaged("the marker of its first and last entries was altered")
        return row[0], row[1]

    def extend(self, events: Iterable[Event], max_events: int) -> list[Event]:
        """Number and add events after the signed marker, so that any tampering still shows."""
        assert isinstance(self._device, SigningDevice)
        execute, device_id, marker = self._connection.execute, self._device.id, self.marker()
        added, rows, last, last_hash = [], [], marker.last, marker.last_hash
        for last, event in enumerate(events, marker.last + 1):
            added.append(msgspec.structs.replace(event, device=device_id, number=last))
            entry = self._device.sign_event(added[-1], last_hash)
            last_hash = entry_hash(entry.previous, entry.record)
            rows.append((device_id, *entry))
        self._connection.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)
        first = max(marker.first, last - max_events + 1)
        execute(
            "DELETE FROM events WHERE device = ? AND number >= ? AND number < ?",
            (device_id, marker.first, first),
        )
        execute(
            "UPDATE devices SET marker = ?, signature = ? WHERE device = ?",
            (*self._device.sign_marker(Marker(first, last, last_hash)), device_id),
        )
        return added

    def holds(self, event: Event, after: int) -> bool:
        """Return True if an entry past number `after` has this event's time, reason and person."""
        record = msgspec.json.encode(event)
        query = "SELECT 1 FROM events WHERE device = ? AND number > ? AND instr(record, ?)"
        # An earlier release may have logged it, without the later fields.
        values = self._device.id, after, record[record.index(b'"time"') : record.index(b',"count"')]
        return self._connection.execute(query, values).fetchone() is not None

    def oldest(self) -> int | None:
        """Return the number of the first entry that is held."""
        return next((entry.number for entry in self.entries(0, 1)), None)

    def nth_newest(self, count: int) -> int | None:
        """Return that entry's number, or None if fewer are held. This reads all the newer ones."""
        query = "SELECT number FROM events WHERE device = ? ORDER BY number DESC LIMIT 1 OFFSET ?"
        return first_value(self._connection, query, self._device.id, count - 1)

    def keep_newest(self, count: int) -> None:
        """Trim by the rows that are held, since a gate chooses its own numbers and marker."""
        oldest = self.oldest()
        if oldest and self.marker().last - oldest >= count and (first := self.nth_newest(count)):
            query = "DELETE FROM events WHERE device = ? AND number < ?"
            self._connection.execute(query, (self._device.id, first))

    def entries(self, after: float, count: int) -> list[ChainEntry]:
        rows = self._connection.execute(
            f"SELECT number, {blobs('previous', 'record', 'signature')} FROM events"
            " WHERE device = ? AND number > ? ORDER BY number LIMIT ?",
            (self._device.id, after, count),
        )
        entries = [ChainEntry(*row) for row in rows]
        if not all(isinstance(entry.number, int) and entry.number > after for entry in entries):
            raise damaged("an entry's number is unreadable")
        return entries


def audit(device: PublicDevice, pages: Iterable[tuple[Marker, list[ChainEntry]]]) -> Iterator[str]:
    """Yield each fault. A page comes with its own marker, as the gate may append meanwhile."""
    expected = 1
    previous: bytes | None = None  # Unknown after a fault, which is then reported only once.
    marker = None
    for marker, entries in pages:
        if marker.first > expected:
            expected, previous = marker.first, None
        for entry in entries:
            number = entry.number
            if not marker.first <= number <= marker.last:
                yield f"Entry {number} lies outside the log's signed ends."
                continue
            if number > expected:
                yield _missing(expected, number - 1)
                previous = None
            fault = _fault(device, entry, previous)
            if fault:
                yield f"Entry {number} {fault}."
            expected = number + 1
            previous = None if fault else entry_hash(entry.previous, entry.record)
    if marker and expected <= marker.last:
        yield _missing(expected, marker.last)
    elif marker and previous not in (None, marker.last_hash):
        yield f"Entry {marker.last} is not the one that the log ended with."


def _fault(device: PublicDevice, entry: ChainEntry, previous: bytes | None) -> str | None:
    if not device.signed_entry(entry) or (event := entry.event()) is None:
        return "was altered"
    if event.number != entry.number:
        return f"is out of order: it was written as entry {event.number}"
    if previous not in (None, entry.previous):
        return "does not follow from the entry before it"
    return None


def _missing(first: int, last: int) -> str:
    if first == last:
        return f"Entry {first} is missing."
    return f"Entries {first} to {last} are missing."
