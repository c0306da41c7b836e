"""Copies chains between logs: from a gate to its kiosk, through a backup, and into a new file."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain as chained
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from hushgate.crypto.identity import Key, Signed
from hushgate.crypto.keys import SiteKey
from hushgate.events import database
from hushgate.events.chain import Chain, adopted_devices, own_device, start_chain, voucher
from hushgate.events.log import PAGE_ENTRIES, EventLog
from hushgate.events.records import ChainEntry, Marker, PublicDevice
from hushgate.support.sqlite import Connection, blobs, readable_rows

# A gate starts a new chain only when its log is lost.
MAX_CHAINS = 100

DEVICES = (
    f"SELECT {blobs('device', 'public_key')}, CAST(door AS BLOB), CAST(voucher AS BLOB),"
    f" CAST(wrapped_key AS BLOB), {blobs('marker', 'signature')} FROM devices"
)
EVENTS = (
    f"SELECT {blobs('device')}, CAST(number AS INTEGER), {blobs('previous', 'record', 'signature')}"
    " FROM events"
)


class ChainPart(Struct, frozen=True, tag="events"):
    """A run of one device's entries: those that follow entry `after`."""

    public_key: Key
    door: str | None
    marker: Signed
    after: int
    entries: Annotated[list[ChainEntry], Meta(max_length=PAGE_ENTRIES)]


def last_numbers(log: EventLog, door: str | None = None) -> dict[str, int]:
    """Return the last entry number of each of a gate's chains; with no door, of the log's own."""
    if not (devices := [one for one in log.devices() if one.door == door]):
        return {}
    with log.transaction() as connection:
        return {one.id: Chain(connection, one).marker().last for one in devices}


def parts(log: EventLog, after: Mapping[str, int]) -> Iterator[ChainPart]:
    for device in log.devices():
        start, signed, last = after.get(device.id, 0), None, 0
        while signed is None or start < last:
            with log.transaction() as connection:
                chain = Chain(connection, device)
                if signed is None:  # Entries that come after it wait for the next time.
                    signed, last = Signed(*chain.signed_marker()), chain.marker().last
                entries = [one for one in chain.entries(start, PAGE_ENTRIES) if one.number <= last]
            if not entries:
                break
            yield ChainPart(device.public_key, device.door, signed, start, entries)
            start = entries[-1].number


def adopt(log: EventLog, given: Iterable[ChainPart]) -> int:
    """Add them all or none, and count the new entries. `check` verifies their signatures.

    An entry is never replaced. It is deleted only when newer ones fill the log.
    """
    given, added = iter(given), 0
    if (first := next(given, None)) is None:
        return 0
    log.create()
    with log.transaction(write=True) as connection:
        execute, grown = connection.execute, set()
        known = {one.id: one for one in adopted_devices(connection, log.key)}
        for part in chained([first], given):
            device, signed = PublicDevice(part.public_key, part.door), part.marker
            marker = signed.unchecked(Marker)
            if not (marker and device.signed_marker(signed.content, signed.signature)):
                continue
            if device.id in known and known[device.id].door == part.door:
                held = Chain(connection, device).marker().last
            elif execute("SELECT 1 FROM devices WHERE device = ?", (device.id,)).fetchone():
                continue  # Another door's chain, or this device's own.
            elif part.door and sum(one.door == part.door for one in known.values()) >= MAX_CHAINS:
                continue
            else:
                held = 0
            # After a gap, wait: the gate will be told where to start.
            if not held <= marker.last < 2**63 or part.after > max(held, marker.first - 1):
                continue
            row = device.public_key, part.door, voucher(log.key, device)
            execute(
                "INSERT OR REPLACE INTO devices VALUES (?, ?, ?, ?, NULL, ?, ?)",
                (device.id, *row, signed.content, signed.signature),
            )
            known[device.id] = device
            kept = [one for one in part.entries if 0 < one.number <= marker.last]
            if part.door:  # A gate's unreadable entry must not spoil the log. `check` sees the gap.
                kept = [one for one in kept if one.event()]
            before = connection.total_changes()
            connection.executemany(
                "INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?, ?)",
                [(device.id, *one) for one in kept],
            )
            if new := connection.total_changes() - before:
                added += new
                grown.add(device.id)
        for device_id in grown:
            Chain(connection, known[device_id]).keep_newest(log.max_events)
    return added


def copy_log(source: Connection, old: SiteKey, path: Path, new: SiteKey) -> None:
    """Copy a log of any format to `path`, under the same site key or another.

    Entries on damaged pages are left out, and `check` names them.
    Under a new key the log starts a new chain, and vouches for those that it had.
    """
    devices = [own_device(source, old), *adopted_devices(source, old)]
    with database.creating(path, new) as target:
        target.executemany(
            "INSERT INTO devices VALUES (CAST(? AS TEXT), ?, CAST(? AS TEXT), ?, ?, ?, ?)",
            source.execute(DEVICES),
        )
        add = "INSERT OR IGNORE INTO events VALUES (CAST(? AS TEXT), ?, ?, ?, ?)"
        target.executemany(add, readable_rows(source, EVENTS))
        for device in devices:
            _copy_end(source, target, device.id, add)
        if new != old:
            target.executemany(
                "UPDATE devices SET voucher = ?, wrapped_key = NULL WHERE device = ?",
                [(voucher(new, device), device.id) for device in devices],
            )
            start_chain(target, new)


def _copy_end(source: Connection, target: Connection, device: str, add: str) -> None:
    """Copy a chain backwards, for the entries that lie beyond a damaged page."""
    for row in readable_rows(source, f"{EVENTS} WHERE device = ? ORDER BY number DESC", device):
        target.execute(add, row)
        if not target.changes():
            return
