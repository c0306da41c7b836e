"""Pairs and syncs through a folder, such as a USB stick."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, TypeVar

from hushgate.capture import list_folder
from hushgate.device.context import DeviceContext
from hushgate.errors import RefusedError, UsageError
from hushgate.support.files import replacing
from hushgate.support.mqtt import topic_level
from hushgate.sync import gate_end, kiosk_end
from hushgate.sync.envelope import AGAIN, HEADER_BYTES
from hushgate.sync.gates import PairedGate, gate_with_id
from hushgate.sync.handover import MAX_BYTES, encode_handovers, follow_handover
from hushgate.sync.messages import Kind, Transfer

T = TypeVar("T")


def files_of(place: Path, kind: str) -> list[Path]:
    """Return the files with this suffix, in any case: some file systems change it."""
    if not place.is_dir():
        hint = "Name a folder, and check that the stick is mounted."
        raise UsageError("bad_path", f"There is no folder {place}.", hint)
    return [one for one in list_folder(place) if one.suffix.lower() == f".{kind}" and one.is_file()]


def file_name(door: str, gate_id: str, kind: str) -> str:
    return f"{topic_level(door)}.{gate_id}.{kind}"


@contextmanager
def writing_for_peer(path: Path) -> Iterator[IO[bytes]]:
    """Open a file for the other machine, where the same user may have another number."""
    with replacing(path) as draft, draft.open("wb") as file:
        with suppress(OSError):  # FAT has no permissions.
            draft.chmod(0o644)
        yield file


def write_for_peer(path: Path, content: bytes) -> None:
    with writing_for_peer(path) as file:
        file.write(content)


def read_pairing_files(
    place: Path, kind: str, read: Callable[[bytes], T]
) -> list[tuple[Path, bytes, T]]:
    """Return each usable invitation or answer. Raises if all are of another format."""
    found, mismatch = [], None
    for path in files_of(place, kind):
        with path.open("rb") as file:
            content = file.read(HEADER_BYTES)
        try:
            found.append((path, content, read(content)))
        except RefusedError as error:
            if error.reason != "unreadable":
                mismatch = error
    if mismatch and not found:
        raise mismatch
    return found


def at_kiosk(device: DeviceContext, place: Path, gates: Sequence[PairedGate]) -> list[Transfer]:
    """Read receipts first, so that the updates are small and have any forgotten revocation."""
    folder, transfers = place.parent if place.is_file() else place, []
    for path in [place] if place.is_file() else files_of(place, "receipt"):
        transfer = _read(path, "receipt", lambda file: kiosk_end.read_receipt(device, file)[0])
        transfers.append(transfer)
        if transfer or transfer.reason == "old":
            with suppress(OSError):
                path.unlink()
    for gate in gates:
        if present := gate_with_id(device.store, gate.keys.id):
            transfers.append(write_update(device, folder, present))
    return transfers


def write_update(device: DeviceContext, folder: Path, gate: PairedGate) -> Transfer:
    write = partial(kiosk_end.write_update, device, gate.door)
    handover = folder / file_name(gate.door, gate.keys.id, "handover")
    if gate.handovers:
        write_for_peer(handover, encode_handovers(gate))
    return _write(device, folder / file_name(gate.door, gate.keys.id, "update"), write)


def at_gate(device: DeviceContext, place: Path) -> list[Transfer]:
    own, door = device.store.identity.id, device.config.settings.door.name
    folder = place.parent if place.is_file() else place
    found = [place] if place.is_file() else files_of(place, "update")
    for path in files_of(folder, "handover"):
        with suppress(OSError), path.open("rb") as file:
            if follow_handover(device, file.read(MAX_BYTES)):
                path.unlink()
    receipt, link = folder / file_name(door, own, "receipt"), device.config.link
    is_unread = receipt.exists() and bool(link and link.held) and not place.is_file()
    # Other gates' updates share the stick. They are tried only if ours may have been renamed.
    ours = [path for path in found if own in path.name.lower()] or found
    transfers = [_read(path, "update", partial(gate_end.apply_update, device)) for path in ours]
    for path, transfer in zip(ours, transfers, strict=True):
        if transfer or transfer.reason == "old":
            with suppress(OSError):  # It may hold someone who is erased later.
                path.unlink()
    addressed = [one for one in transfers if one.reason != "misaddressed"]
    if not addressed and is_unread and not any(own in path.name.lower() for path in found):
        # A kiosk deletes the receipt that it reads, so there has been no newer update.
        addressed = [Transfer("update", "repeated", door)]
    transfers = addressed or transfers
    if not transfers:
        hint = "Run `hushgate sync` on it at the kiosk."
        missing = RefusedError("no_update", f"{place} holds no update.", hint)
        transfers = [Transfer.refusal("update", missing, door)]
    for transfer in transfers if found else ():
        gate_end.log_refusal(device, replace(transfer, door=door))
    fault = None if any(transfers) else transfers[0].reason
    write = partial(gate_end.write_receipt, device, fault=fault)
    return [*transfers, _write(device, receipt, write)]


def _read(path: Path, kind: Kind, read: Callable[[IO[bytes]], Transfer]) -> Transfer:
    try:
        with path.open("rb") as file:
            transfer = read(file)
    except RefusedError as error:
        transfer = Transfer.refusal(kind, error)
    except OSError as error:  # One bad sector must not hold up the other gates.
        unreadable = RefusedError("unreadable", f"Cannot read it: {error.strerror}.", AGAIN)
        transfer = Transfer.refusal(kind, unreadable)
    return replace(transfer, file=str(path))


def _write(device: DeviceContext, path: Path, write: Callable[[IO[bytes]], Transfer]) -> Transfer:
    with device.reserve.lent(), writing_for_peer(path) as file:  # It may be the site's own disk.
        return replace(write(file), file=str(path))
