"""A gate's end of a sync: it applies updates and writes receipts."""

import re
import shutil
from collections import Counter
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import IO

import msgspec
from msgspec import Struct

from hushgate.config.site import LivenessSettings
from hushgate.crypto.identity import ID_BYTES, Signed
from hushgate.crypto.receiving_keys import ReceivingKeys
from hushgate.device.context import DeviceContext
from hushgate.device.link import KioskLink, KioskSettings, read_link, save_link
from hushgate.door_control.state import take_order
from hushgate.encode import MODALITIES
from hushgate.errors import HushgateError, RefusedError, SiteError
from hushgate.events import exchange
from hushgate.matching.encoder_versions import unpinned
from hushgate.policy.timekeeping import KioskTime, learn
from hushgate.rcph import SCHEMES
from hushgate.records.names import name_key
from hushgate.store import Store
from hushgate.store.database import damaged
from hushgate.store.revocations import LABEL, Revocation
from hushgate.support.files import waiting_for, writing
from hushgate.support.paths import SYNC_LOCK_FILE
from hushgate.sync import access_records, formats, messages, rule_records
from hushgate.sync.access_records import AccessRecord
from hushgate.sync.changes import apply_person, apply_revocation, gap
from hushgate.sync.envelope import altered
from hushgate.sync.items import (
    FilePart,
    Opening,
    PersonItem,
    Receipt,
    Revoked,
    UpdateItem,
    Withdrawal,
)
from hushgate.sync.messages import HEADER_LABEL, Header, Transfer
from hushgate.sync.model_files import MODELS, append_part, move_in

STAGING = ".arriving"


def apply_update(
    device: DeviceContext, file: IO[bytes], just_sent: Container[bytes] = ()
) -> Transfer:
    """Apply the whole update or none of it. Raises RefusedError with the reason.

    `just_sent` has the nonces of receipts so recent that an answer to one tells the exact time.
    """
    arrival = device.clock.reading()
    store, staging = device.store, device.folder / STAGING
    signed, header = messages.claimed_header(file)
    with waiting_for(device.folder / SYNC_LOCK_FILE), device.reserve.lent():
        link = _link(store)
        messages.check_header(signed, header, "update", link.kiosk, store.identity.id)
        mismatch = formats.mismatch_at_gate(signed)
        if signed == link.held:
            return Transfer("update", "repeated", link.door).with_warning(mismatch)
        if link.must_confirm:
            hint = "Type the code that the kiosk showed, with `hushgate pair confirm`."
            raise RefusedError("unconfirmed", "This gate has not confirmed its kiosk.", hint)
        with _noting_refusal(store, link, signed):
            secret = _receiving_key(link, header)
        read = partial(
            messages.read_message, file, store.identity, link.kiosk, signed, UpdateItem, secret
        )
        # Read it through first: only then is it known to be the kiosk's, and whole.
        for _ in read():
            pass
        shutil.rmtree(staging, ignore_errors=True)
        earlier = None
        with suppress(HushgateError):  # A damaged state must not stop a revocation.
            earlier = device.time.kiosk_time(arrival)
        heard = partial(learn, earlier, header.nonce, header.time, arrival)
        try:
            with (
                _noting_refusal(store, link, signed),
                writing(device.folder),
                device.changes.changing(must_log=False) as note,
                store.many_changes(),
            ):
                transfer = _apply(device, read(), signed, header, staging, heard, just_sent)
                # Empty updates come every few minutes, and would crowd the log.
                if transfer.people or transfer.revocations or transfer.removed:
                    note("updated", door=link.door)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        device.config.refresh()
        for unused in _model_folders(device.folder) - _named_folders(_link(store).terms):
            # Renamed first, since the kiosk takes a folder that is there to be whole.
            with suppress(OSError):
                shutil.rmtree((device.folder / MODELS / unused).rename(staging))
    return transfer.with_warning(mismatch)


@contextmanager
def _noting_refusal(store: Store, link: KioskLink, signed: Signed) -> Iterator[None]:
    """Remember a refused update, so that the next receipt tells the kiosk what to send."""
    try:
        yield
    except RefusedError as error:
        _note_seen(link, signed)
        link.wants_everything |= error.reason == "gap"
        save_link(store, link)
        raise


def _receiving_key(link: KioskLink, header: Header) -> bytes:
    """Return an update's receiving key, which is empty if the kiosk used none."""
    if header.until <= _until(link.held):
        hint = "Take the receipt to the kiosk for a new one."
        raise RefusedError("old", "This gate has had a newer update.", hint)
    if not header.receiving:
        return b""
    keys = link.receiving
    if keys and keys.id == header.receiving and (key := keys.key_for(header.until)):
        return key
    if keys and keys.id[:ID_BYTES] == header.receiving[:ID_BYTES]:
        # The kiosk agreed them under another identity, so neither end can use them.
        link.receiving = None
    raise gap()


def _apply(
    device: DeviceContext,
    items: Iterator[UpdateItem],
    signed: Signed,
    header: Header,
    staging: Path,
    heard: Callable[..., KioskTime],
    just_sent: Container[bytes],
) -> Transfer:
    store, link, counts = device.store, _link(device.store), Counter[type]()
    if not isinstance(opening := next(items, None), Opening):
        raise altered()
    _require_known_schemes(opening.terms)
    lead = timedelta(seconds=opening.lead_seconds)
    link.kiosk_time = heard(is_exact=opening.answers in just_sent, seen_lead=lead)
    absent: set[str] = set()
    removed = 0
    if is_everything := not header.since:
        absent = store.person_ids()
        store.revocations.assume_unknown_to_kiosk()
    elif (
        not (held := link.held and link.held.unchecked(Header)) or held.nonce not in opening.follows
    ):
        raise gap()
    elif not store.hashing_keys().items() <= opening.hashing_keys.items():
        raise _changes_encoder()
    store.set_hashing_keys(opening.hashing_keys)
    access_records.forget_returned(store, header.since)
    if is_everything and any(opening.lost):
        access_records.return_lost(store, opening.lost, header.until)
    for item in items:
        counts[type(item)] += 1
        match item:
            case FilePart():
                append_part(staging, item)
            case PersonItem():
                apply_person(store, _no_wider(store, item, opening, header.until))
                absent.discard(item.person.id)
            case Withdrawal():
                removed += store.person_with_id(item.person_id) is not None
                store.drop_person(item.person_id)
                access_records.receive(store, item.access, opening.lost, header.until)
            case Revoked() if revocation := link.kiosk.open(item.signed, LABEL, Revocation):
                apply_revocation(store, item.signed, revocation, header.until)
            case _:
                raise altered()
    for person_id in absent:
        removed += store.person_with_id(person_id) is not None
        store.drop_person(person_id)
    _install_encoders(device, opening.terms, staging)
    if order := (opening.terms.orders or {}).get(name_key(link.door)):
        take_order(store, order)
    link.terms = rule_records.receive(store, link.kiosk, opening.rules, opening.lost, opening.terms)
    link.events, link.held = opening.events, signed
    _note_seen(link, signed)
    link.updated = header.time
    link.wants_everything &= not is_everything
    link.receiving = link.receiving and link.receiving.after(header.until)
    save_link(store, link)
    return Transfer(
        "update", "applied", link.door, None, counts[PersonItem], counts[Revoked], removed=removed
    )


def _no_wider(store: Store, item: PersonItem, opening: Opening, until: int) -> PersonItem:
    """Keep the gate's narrower record until a restored kiosk has taken it into account."""
    access_records.receive(store, item.access, opening.lost, until)
    if not (own := item.access and item.access.unchecked(AccessRecord)):
        return item
    person = access_records.no_wider(store, item.person, own, opening.lost, item.merged)
    return msgspec.structs.replace(item, person=person)


def _require_known_schemes(terms: KioskSettings) -> None:
    for pinned in terms.encoders:
        if (scheme := (pinned.modality, pinned.preset, pinned.scheme_version)) not in SCHEMES:
            raise RefusedError(
                "too_new",
                f"It uses the scheme {'/'.join(map(str, scheme))}, from a newer Hushgate.",
                "Upgrade this gate, and sync again. Until then it gets no update or revocation.",
            )


def _install_encoders(device: DeviceContext, terms: KioskSettings, staging: Path) -> None:
    if unpinned(device.store, terms.encoders):
        raise _changes_encoder()
    arrived = {name for name in _named_folders(terms) if (staging / name).is_dir()}
    for pinned in terms.encoders:
        name = pinned.models.removeprefix(f"{MODELS}/")
        if name in arrived and MODALITIES[pinned.modality].load(staging / name).hash != pinned.hash:
            raise _changes_encoder()
    for name in arrived:
        move_in(staging / name, device.folder)


def _changes_encoder() -> RefusedError:
    return RefusedError(
        "encoder_changed",
        "It would change an encoder or a key under which people are enrolled.",
        "Run `hushgate doctor` at the kiosk, then a full sync.",
    )


def write_receipt(
    device: DeviceContext, file: IO[bytes], *, fault: str | None = None, asks: bool = False
) -> Transfer:
    store, events = device.store, 0
    _ensure_receiving_keys(device)
    with store.transaction():
        link, forgotten = _link(store), store.revocations.unknown_to_kiosk()
        # The update is deleted once applied, so its receipt keeps its revocations for a restore.
        latest = store.revocations.filed_at(_until(link.held)) if link.held else []
        access, rules = access_records.returned(store), rule_records.returned(store)
    # After a handover, the kiosk cannot verify a header that its old key signed.
    held = link.held if link.held and link.kiosk.verify(link.held, HEADER_LABEL) else None
    receiving = link.receiving.public if link.receiving else b""
    try:
        exchange.last_numbers(device.events)
    except SiteError as error:
        fault = fault or error.reason
    if mismatch := formats.mismatch_at_gate(link.held):  # An older kiosk shows any fault.
        fault = fault or mismatch.reason

    door = None
    with suppress(HushgateError):  # A model that cannot be loaded must not stop a receipt.
        door = msgspec.structs.replace(device.door_report(), time=device.clock.now())

    def items() -> Iterator[Struct]:
        nonlocal events
        models = frozenset(_model_folders(device.folder))
        yield Receipt(
            held,
            link.seen,
            link.wants_everything,
            models,
            fault,
            asks,
            receiving,
            access,
            door,
            rules=rules,
        )
        yield from map(Revoked, forgotten + latest)
        with suppress(SiteError):  # A broken log must not stop a confirmation.
            for part in exchange.parts(device.events, link.events):
                events += len(part.entries)
                yield part

    header = messages.new_header(
        store.identity, "receipt", link.kiosk, device.clock.whole_seconds()
    )
    messages.write_message(file, store.identity, link.kiosk, header, items())
    return Transfer("receipt", "written", link.door, None, 0, len(forgotten), events)


def _ensure_receiving_keys(device: DeviceContext) -> None:
    """Make receiving keys if this gate has none. A full disk must not stop a receipt."""
    if _link(device.store).receiving is None:
        with suppress(SiteError), waiting_for(device.folder / SYNC_LOCK_FILE):
            link = _link(device.store)
            link.receiving = link.receiving or ReceivingKeys.at_gate(link.kiosk)
            save_link(device.store, link)


def log_refusal(device: DeviceContext, transfer: Transfer) -> None:
    if not transfer:
        with suppress(SiteError):
            device.events.append("alarm", f"update_{transfer.reason}", door=transfer.door)


def _link(store: Store) -> KioskLink:
    if link := read_link(store):
        return link
    raise damaged("the record of its kiosk is missing")


def _note_seen(link: KioskLink, signed: Signed) -> None:
    if _until(signed) >= _until(link.seen):
        link.seen = signed


def _until(signed: Signed | None) -> int:
    header = signed and signed.unchecked(Header)
    return header.until if header else 0


def _named_folders(terms: KioskSettings) -> set[str]:
    paths = [
        path for pinned in terms.encoders for path in (pinned.models, pinned.capture_check or "")
    ]
    if isinstance(terms.liveness, LivenessSettings):
        paths.append(terms.liveness.models)
    return {found[1] for path in paths if (found := re.fullmatch(MODELS + "/([0-9a-f]{16})", path))}


def _model_folders(site: Path) -> set[str]:
    return {path.name for path in (site / MODELS).glob("[0-9a-f]" * 16)}
