"""The kiosk's end of a sync: it writes updates, reads receipts, and says what each gate holds."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from hushgate.crypto.identity import Signed
from hushgate.crypto.receiving_keys import ReceivingKeys
from hushgate.device.configuration import Configuration
from hushgate.device.context import DeviceContext
from hushgate.device.link import KioskSettings
from hushgate.door_control.state import door_orders, save_report_if_newer
from hushgate.errors import RefusedError, SiteError
from hushgate.events import exchange
from hushgate.events.exchange import ChainPart
from hushgate.matching.encoder_versions import is_in_use
from hushgate.policy.rules import EVERYONE
from hushgate.records.people import Person
from hushgate.store import Store
from hushgate.store.base import WITHDRAWN
from hushgate.support.files import waiting_for, writing
from hushgate.support.paths import SYNC_LOCK_FILE
from hushgate.support.zones import system_zone_name
from hushgate.sync import access_records, formats, gates, messages, rule_records
from hushgate.sync.changes import body_of, changes
from hushgate.sync.envelope import altered
from hushgate.sync.gates import Issued, PairedGate
from hushgate.sync.items import Opening, PersonItem, Receipt, ReceiptItem, Revoked, Withdrawal
from hushgate.sync.messages import HEADER_LABEL, Header, Transfer
from hushgate.sync.model_files import file_parts, folder_name, pack_encoder, pack_liveness

# A gate that holds an update older than this many unconfirmed ones is sent everything.
MAX_ISSUED = 128


@dataclass(frozen=True)
class RevocationStatus:
    kind: str
    subject: str
    time: datetime
    confirmed: bool


@dataclass(frozen=True)
class GateStatus:
    """Its times are in the site's time zone."""

    door: str
    id: str
    paired: datetime
    last_contact: datetime | None
    up_to_date: bool
    fault: str | None
    revocations: tuple[RevocationStatus, ...]
    # True until it is heard to follow the kiosk's key after a rotation.
    follows_old_key: bool = False
    # Says which machine to upgrade, if the gate's format or version is not the kiosk's.
    advice: str | None = None
    format: int = formats.FORMAT  # Of the gate's Hushgate, as last heard.
    version: str | None = None


class KioskState:
    """What the kiosk would now tell a gate, besides people."""

    def __init__(self, folder: Path, store: Store, config: Configuration) -> None:
        config.refresh()
        settings = config.settings
        present = {pinned.modality: pinned for pinned in settings.encoders}.values()
        packed = [
            pack_encoder(pinned, folder, settings)
            for pinned in settings.encoders
            if pinned in present or is_in_use(store, pinned)
        ]
        zone = settings.rules.timezone or system_zone_name()
        self.terms = KioskSettings(
            msgspec.structs.replace(settings.rules, timezone=zone, doors=msgspec.UNSET),
            tuple(moved for moved, _ in packed),
            settings.stranger_rate,
            settings.signer,
            schedules=settings.rules.doors,
            orders=door_orders(store) or msgspec.UNSET,
        )
        self.folders = {name: read for _, folders in packed for name, read in folders.items()}
        if settings.liveness:
            liveness, folders = pack_liveness(settings.liveness, folder)
            self.terms = msgspec.structs.replace(self.terms, liveness=liveness)
            self.folders |= folders
        self.hash = folder_name(msgspec.json.encode(self.terms, order="sorted"))
        self.last_change = store.last_change()

    def is_held_by(self, gate: PairedGate) -> bool:
        issued = gate.issued.get(gate.confirmed)
        has_all = gate.confirmed >= self.last_change and gate.models.issuperset(self.folders)
        return bool(issued and issued.terms == self.hash and has_all)


def statuses(folder: Path, store: Store, config: Configuration) -> list[GateStatus]:
    with store.transaction():
        paired = gates.paired_gates(store)
        if not paired:
            return []
        current, filed = KioskState(folder, store, config), store.revocations.filed_after
        every = [one for _, one in filed(0)]
        pending = {gate.door: {one for _, one in filed(gate.confirmed)} for gate in paired}
    zone = config.settings.rules.zone

    def status(gate: PairedGate) -> GateStatus:
        mismatch, advice = gate.mismatch, gates.upgrade_advice(store, gate)
        return GateStatus(
            gate.door,
            gate.keys.id,
            gate.paired.astimezone(zone),
            gate.last_contact and gate.last_contact.astimezone(zone),
            current.is_held_by(gate) and not mismatch,
            mismatch.reason if mismatch else gate.fault,
            tuple(
                RevocationStatus(
                    one.kind, one.subject, one.time.astimezone(zone), one not in pending[gate.door]
                )
                for one in every
            ),
            bool(gate.handovers),
            str(advice) if advice else None,
            gate.format,
            gates.version_of(store, gate),
        )

    return list(map(status, paired))


def write_update(device: DeviceContext, door: str, file: IO[bytes]) -> Transfer:
    """Write every change since the gate's last confirmation, so that any update may be lost."""
    store, counts = device.store, Counter[type]()
    # One at a time, so that a later update never holds an earlier state.
    with waiting_for(device.folder / SYNC_LOCK_FILE), device.reserve.lent():
        with store.transaction(write=True):
            current = KioskState(device.folder, store, device.config)
            _regroup(store, current.terms)
            gate, until = gates.require_gate_at(store, door), store.next_sequence()
            header = messages.new_header(
                store.identity,
                "update",
                gate.keys,
                device.clock.whole_seconds(),
                gate.confirmed,
                until,
                gate.receiving.id if gate.receiving else b"",
            )
            gate.issued[until] = Issued(_own_header(store, header, gate).nonce, current.hash)
            for old in sorted(gate.issued.keys() - {gate.confirmed})[:-MAX_ISSUED]:
                del gate.issued[old]
            gates.save_gate(store, gate)
            keys = store.hashing_keys()
            is_news = not gate.confirmed or len({one.terms for one in gate.issued.values()}) > 1
            rules = rule_records.sign(store, device.config.settings.rules, until, is_news=is_news)

        def items() -> Iterator[Struct]:
            events: dict[str, int] = {}
            with suppress(SiteError):  # A broken log must not stop a revocation.
                events = exchange.last_numbers(device.events, gate.door)
            follows = frozenset(one.nonce for one in gate.issued.values())
            lost = access_records.lost_sequences(store)
            yield Opening(
                current.terms, keys, events, follows, lost, gate.receipt, gate.lead_seconds, rules
            )
            for name in sorted(current.folders.keys() - gate.models):
                yield from file_parts(name, current.folders[name]())
            item_for = partial(_item_for, store, gate, until)
            for item in changes(store, gate.confirmed, item_for, write=True):
                # Someone who was never sent to this gate does not count as removed.
                if not (isinstance(item, Withdrawal) and item.access is None):
                    counts[type(item)] += 1
                yield item

        messages.write_message(
            file, store.identity, gate.keys, header, items(), gate.key_for(until)
        )
    return Transfer(
        "update",
        "written",
        gate.door,
        None,
        counts[PersonItem],
        counts[Revoked],
        removed=counts[Withdrawal],
    ).with_warning(gate.mismatch)


def forget_confirmations(device: DeviceContext, chosen: Iterable[PairedGate]) -> None:
    """Forget what these gates hold, so that they are sent everything."""
    with waiting_for(device.folder / SYNC_LOCK_FILE), device.store.transaction(write=True):
        for gate in (gates.require_gate_at(device.store, one.door) for one in chosen):
            gate.confirmed, gate.issued, gate.models = 0, {}, frozenset()
            gates.save_gate(device.store, gate)


def _regroup(store: Store, terms: KioskSettings) -> None:
    """Mark a group's members as changed when a door gains or loses that group."""
    for gate in gates.paired_gates(store):
        if not terms.rules.groups and gate.groups != {EVERYONE}:
            continue  # The groups have gone missing, which must not send everyone everywhere.
        if (groups := gates.door_groups(terms.rules, gate.door)) != gate.groups:
            for person in store.people():
                if gate.admits(person) != gates.is_among(person, groups):
                    store.save_person(person)
            gate.groups = groups
            gates.save_gate(store, gate)


def _item_for(store: Store, gate: PairedGate, until: int, person: Person) -> Struct | None:
    since, arrived = gate.confirmed, store.deliveries.of(person.id).get(gate.keys.id)
    if not gate.admits(person):
        if arrived:
            store.deliveries.note(person.id, gate.keys.id, WITHDRAWN)
        # A gate that has had them must hear why not, or a restore could send them there again.
        was_there = arrived is not None
        access = access_records.sign(store, person) if was_there else None
        return Withdrawal(person.id, access) if since or was_there else None
    if not arrived:
        store.deliveries.note(person.id, gate.keys.id, arrived := until)
    return PersonItem(
        person,
        {
            id_: body_of(store, person, id_) if max(arrived, one.sequence) > since else None
            for id_, one in store.credentials_of(person).items()
        },
        access=access_records.sign(store, person),
        merged=access_records.merged_sequences(store, person.id),
    )


def read_receipt(device: DeviceContext, file: IO[bytes]) -> tuple[Transfer, Receipt]:
    store = device.store
    signed, header = messages.claimed_header(file)
    gate = _sender(store, header)
    if gate.handovers and header.recipient != store.identity.id:
        problem = f"{gate.door} wrote it before it heard of this kiosk's new key."
        raise RefusedError("old", problem, "Sync at that gate. Its events will come again.")
    messages.check_header(signed, header, "receipt", gate.keys, store.identity.id)
    read = partial(messages.read_message, file, store.identity, gate.keys, signed, ReceiptItem)
    items = read()
    if not isinstance(receipt := next(items, None), Receipt):
        raise altered()
    # Only the kiosk's own are kept, once each, so a stolen gate cannot fill its memory.
    revoked = dict(
        gates.own_revocations(store, (one.signed for one in items if isinstance(one, Revoked)))
    )
    is_merged = False
    with suppress(SiteError):  # A typo in site.toml must not stop a revocation. They come again.
        if rule_records.reapply(device.folder, store, receipt.rules):
            device.changes.record("narrowing_reapplied")
        is_merged = True
    with (
        waiting_for(device.folder / SYNC_LOCK_FILE),
        device.reserve.lent(),
        writing(device.folder),
        device.changes.changing(must_log=False) as note,
    ):
        forgotten = gates.reapply(store, revoked.items())
        for one in forgotten:
            note("revocation_reapplied", one.subject)
        records = access_records.own_records(store, receipt.access)
        for person_id in access_records.reapply_narrowing(store, records):
            note("narrowing_reapplied", person_id)
        is_newest = _confirm(
            store, header, formats.format_of(signed), receipt, device.clock.whole_seconds()
        )
        if is_merged:
            gates.note_heard(store, header.sender)
    # A gate's events are filed under its own door, whichever door it names.
    parts = (item for item in read() if isinstance(item, ChainPart))
    transfer = Transfer("receipt", "applied", gate.door, None, 0, len(forgotten))
    try:
        theirs = (msgspec.structs.replace(part, door=gate.door) for part in parts)
        transfer = replace(transfer, events=exchange.adopt(device.events, theirs))
    except SiteError as error:  # A broken log must not stop a revocation. The events come again.
        message = f"The events of {gate.door} stay at the gate. {error}"
        transfer = replace(transfer, reason=error.reason, message=message)
    if not is_newest:
        problem = f"The kiosk has had a newer receipt from {gate.door}."
        raise RefusedError("old", problem, "Nothing needs doing.")
    return transfer, receipt


def _sender(store: Store, header: Header) -> PairedGate:
    if gate := gates.gate_with_id(store, header.sender):
        return gate
    if header.recipient != store.identity.id:
        problem = f"It is for {header.recipient}, and this kiosk is {store.identity.id}."
        raise RefusedError("misaddressed", problem, "Take it there.")
    hint = "If it was paired after the backup that this kiosk comes from, pair it again."
    raise RefusedError("unpaired", f"Gate {header.sender} is not paired with this kiosk.", hint)


def _confirm(
    store: Store, header: Header, gate_format: int, receipt: Receipt, now: datetime
) -> bool:
    """Record what the gate holds. Return False if a newer receipt has been read already."""
    if (gate := gates.gate_with_id(store, header.sender)) is None:
        return True  # The receipt held the revocation that unpairs its own gate.
    held, seen = (one and _own_header(store, one, gate) for one in (receipt.held, receipt.seen))
    answered = seen.until if seen else 0
    if answered < gate.answered:
        return False
    # A kiosk that was put back to an earlier state must number its updates above the gate's.
    access_records.skip_past(store, answered)
    issued = gate.issued.get(held.until) if held and not receipt.wants_everything else None
    gate.confirmed = held.until if held and issued and issued.nonce == held.nonce else 0
    # A gate that needs everything can use only an update that is yet to be made.
    kept = gate.issued.items()
    gate.issued = {until: one for until, one in kept if until >= (gate.confirmed or answered + 1)}
    gate.answered, gate.format, gate.handovers = answered, gate_format, []
    # The kiosk compares the formats itself, and may have been upgraded since the gate wrote this.
    gate.fault = None if receipt.fault == formats.UPGRADE_KIOSK else receipt.fault
    if receipt.receiving != (gate.receiving.public if gate.receiving else b""):
        gate.receiving = ReceivingKeys.at_kiosk(store.identity, receipt.receiving)
    gate.models = receipt.models if gate.confirmed else gate.models & receipt.models
    # A receipt can only be late, so one from the future shows that one of the clocks is wrong.
    gate.receipt, gate.lead_seconds = header.nonce, max(0, int((header.time - now).total_seconds()))
    contact = min(header.time, now)
    gate.last_contact = max(gate.last_contact or contact, contact)
    gates.save_gate(store, gate)
    if receipt.door:
        save_report_if_newer(store, gate.door, gate.keys.id, receipt.door, now)
    return True


def _own_header(store: Store, signed: Signed, gate: PairedGate) -> Header:
    header = store.identity.public.open(signed, HEADER_LABEL, Header)
    if not header or header.recipient != gate.keys.id:
        raise altered()
    return header
