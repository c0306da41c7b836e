"""Updates and receipts: damaged on the way, or signed by a paired device that says anything."""

import io
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any

import msgspec

from benchmarks.fuzz.envelopes import UNSIGNED_SHARE, encoded, mutate_signed, try_unsigned, verbatim
from benchmarks.fuzz.harness import Case, Fault
from benchmarks.fuzz.sites import (
    DOOR,
    command,
    copy_of,
    make_sites,
    must_work,
    receipt_of,
    update_of,
)
from hushgate import HushgateError, Site
from hushgate.crypto.identity import UNREADABLE, PrivateKeys, Signed
from hushgate.events import database, exchange
from hushgate.events.chain import own_device
from hushgate.events.records import SigningDevice
from hushgate.sync import gate_end, gates, kiosk_end, messages
from hushgate.sync.gates import PairedGate
from hushgate.sync.items import FilePart, ReceiptItem, Revoked, UpdateItem, Withdrawal

FLOOD_SHARE, FLOOD_BYTES = 0.001, 40_000_000


def updates(folder: Path) -> Case:
    kiosk_folder, gate_folder = make_sites(folder)
    with Site(kiosk_folder) as kiosk, Site(gate_folder) as gate:
        sender, recipient = kiosk.store.identity, gate.store.identity
        seeds = [update_of(kiosk)]
        kiosk.sync(folder, full=True)
        seeds.append(update_of(kiosk))
        before, paired = gate.store.people(), gates.require_gate_at(kiosk.store, DOOR)
    extras = encoded([Withdrawal("0" * 32), FilePart("0" * 16, "model.onnx", b"graph")])

    def case(random: Random) -> bool:
        whole = random.choice(seeds)
        with copy_of(gate_folder) as gate:

            def read(content: bytes) -> None:
                try:
                    gate_end.apply_update(gate.device, io.BytesIO(content))
                except HushgateError:
                    with must_work("the gate"):
                        gate.device.config.refresh()
                        if gate.store.people() != before:
                            raise Fault("a refused update changed the people") from None
                    raise

            if random.random() < UNSIGNED_SHARE:
                return try_unsigned(random, whole, read)
            header, items = _opened(whole, sender, recipient, UpdateItem, paired)
            read(
                _message(sender, recipient, *mutate_signed(random, header, items + extras), paired)
            )
            with must_work("the gate"):
                receipt_of(gate)
            for person in gate.store.people():
                gate.device.door_rules.denial(person)
            command("--site", gate.folder, "list")
        return True

    return case


def receipts(folder: Path) -> Case:
    kiosk_folder, gate_folder = make_sites(folder)
    with Site(kiosk_folder) as kiosk, Site(gate_folder) as gate:
        sender, recipient = gate.store.identity, kiosk.store.identity
        gate_end.apply_update(gate.device, io.BytesIO(update_of(kiosk)))
        before, paired = kiosk.store.people(), gates.require_gate_at(kiosk.store, DOOR)
        paired.last_contact = None  # An earlier contact would hide whatever time a receipt claims.
        gates.save_gate(kiosk.store, paired)
        for person in before:
            gate.events.append("granted", "finger", door=DOOR, person_id=person.id)
        with database.transaction(gate.events.path, gate.key) as connection:
            device = own_device(connection, gate.key)
        whole = receipt_of(gate)
        header, items = _opened(whole, sender, recipient, ReceiptItem)
        items += encoded(Revoked(signed) for signed, _ in kiosk.store.revocations.filed_after(0))

    def case(random: Random) -> bool:
        with copy_of(kiosk_folder) as kiosk:

            def read(content: bytes) -> None:
                try:
                    kiosk_end.read_receipt(kiosk.device, io.BytesIO(content))
                finally:
                    _check_kiosk(kiosk, before)

            if (choice := random.random()) < FLOOD_SHARE:
                read(_message(sender, recipient, header, _flooded(random, *items[:2])))
            elif choice < UNSIGNED_SHARE:
                return try_unsigned(random, whole, read)
            else:
                new_header, new_items = mutate_signed(random, header, items)
                signer = device if random.random() < 0.7 else SigningDevice(random.randbytes(32))
                new_items = [_with_signed_marker(item, signer) for item in new_items]
                read(_message(sender, recipient, new_header, new_items))
            for verb in ("gates", "log"):
                command("--site", kiosk.folder, verb, *random.choice([[], ["--json"]]))
        return True

    return case


def _check_kiosk(kiosk: Site, people: object) -> None:
    with must_work("the kiosk"):
        if kiosk.store.people() != people:
            raise Fault("a receipt changed the people")
        if any(not fault.startswith(f"{DOOR}: ") for fault in kiosk.events.check()):
            raise Fault("a receipt damaged the kiosk's own events")
        update_of(kiosk)
        list(exchange.parts(kiosk.events, {}))


def _opened(
    whole: bytes,
    sender: PrivateKeys,
    recipient: PrivateKeys,
    kinds: Any,
    gate: PairedGate | None = None,
) -> tuple[bytes, list[bytes]]:
    signed, _ = messages.claimed_header(file := io.BytesIO(whole))
    items = messages.read_message(
        file, recipient, sender.public, signed, kinds, _secret(signed, gate)
    )
    return signed.content, encoded(items)


def _message(
    sender: PrivateKeys,
    recipient: PrivateKeys,
    header: bytes,
    items: list[bytes],
    gate: PairedGate | None = None,
) -> bytes:
    signed, file = sender.sign(header, messages.HEADER_LABEL), io.BytesIO()
    messages.write_message(
        file, sender, recipient.public, signed, verbatim(items), _secret(signed, gate)
    )
    return file.getvalue()


def _secret(signed: Signed, gate: PairedGate | None) -> bytes:
    header = signed.unchecked(messages.Header)
    return gate.key_for(header.until) if gate and header and header.receiving else b""


def _with_signed_marker(item: bytes, device: SigningDevice) -> bytes:
    """A stolen gate has its log's key too, and can make more."""
    sign: Callable[[Any], tuple[bytes, bytes]] = device.sign_marker
    with suppress(*UNREADABLE, LookupError, TypeError):
        part = msgspec.msgpack.decode(item, type=dict[str, msgspec.Raw])
        marker = msgspec.msgpack.decode(part["marker"], type=Signed)
        signed = Signed(*sign(msgspec.Raw(marker.content)))
        return msgspec.msgpack.encode({**part, "marker": signed, "public_key": device.public_key})
    return item


def _flooded(random: Random, receipt: bytes, part: bytes) -> list[bytes]:
    """A list of very many small values, which take far more room once decoded."""

    def fill(item: bytes, name: str, value: object) -> bytes:
        count = FLOOD_BYTES // len(one := msgspec.msgpack.encode(value))
        values = msgspec.Raw(b"\xdd" + count.to_bytes(4) + one * count)
        return msgspec.msgpack.encode(msgspec.msgpack.decode(item) | {name: values})

    if random.random() < 0.5:
        return [receipt, fill(part, "entries", [1, b"", b"", b""])]
    return [fill(receipt, "models", "0" * 16), part]
