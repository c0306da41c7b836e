"""Reads a store as a stream of changes, and applies one. Updates and backups both use it."""

from collections.abc import Callable, Iterable, Iterator

import msgspec
import numpy as np
from msgspec import Struct

from hushgate.crypto.identity import Signed
from hushgate.errors import RefusedError, SiteError
from hushgate.rcph import Anchor
from hushgate.records.modes import Factor
from hushgate.records.people import Person
from hushgate.store import Store
from hushgate.store.database import damaged
from hushgate.store.revocations import Revocation
from hushgate.store.store import damaged_credential
from hushgate.sync import access_records
from hushgate.sync.items import CredentialBody, PersonItem, Revoked

BATCH = 64


def changes(
    store: Store,
    since: int,
    item_for: Callable[[Person], Struct | None],
    closing: Callable[[], Iterable[Struct]] = tuple,
    *,
    write: bool = False,
) -> Iterator[Struct]:
    """Yield the changes after `since`, in short transactions that hold up no other writer.

    A person who changes meanwhile is yielded again, so the stream adds up to the store as the
    last transaction saw it.
    """
    after, seen, is_last = since, set(), False
    while not is_last:
        with store.transaction(write=write):
            people = store.people_changed(after, BATCH)
            seen |= {person.id for person in people}
            items = [item for item in map(item_for, people) if item]
            if is_last := len(people) < BATCH:
                if not since and store.person_ids() - seen:
                    raise damaged("its list of changes lacks someone")
                items += [Revoked(signed) for signed, _ in store.revocations.filed_after(since)]
                items += closing()
            else:
                after = people[-1].sequence
        yield from items


def body_of(
    store: Store, person: Person, credential_id: int, *, shares: bool = False
) -> CredentialBody:
    try:
        credential, anchor = store.credential(credential_id)
        blob = store.shares(credential_id) if shares else None
    except SiteError as error:
        raise SiteError(error.reason, damaged_credential(person)) from None
    return CredentialBody(credential, anchor.digests.tobytes(), blob or b"")


def apply_person(store: Store, item: PersonItem) -> None:
    person = item.person
    if store.revocations.covers(person.id):
        return
    person = store.without_cancelled_badges(person)
    store.put_person(person)
    held = set(store.credential_ids(person.id))
    for credential_id in held - item.credentials.keys():
        store.drop_credential(credential_id)
    for credential_id, body in item.credentials.items():
        if body:
            _apply_body(store, credential_id, body, is_held=credential_id in held)
        elif credential_id not in held and not store.revocations.covers(person.id, credential_id):
            raise gap()
    if not person.needs_finger and _has_chosen_finger(store, item):
        store.put_person(msgspec.structs.replace(person, needs_finger=True))


def _has_chosen_finger(store: Store, item: PersonItem) -> bool:
    """A format 1 kiosk or backup says only by the credential that a finger is required."""
    sent = [body.credential for body in item.credentials.values() if body]
    held = store.credentials_of(item.person).values()
    return any(one.protection.factor is Factor.FACE for one in (*sent, *held))


def _apply_body(store: Store, credential_id: int, body: CredentialBody, *, is_held: bool) -> None:
    credential = body.credential
    if store.revocations.covers(credential.person_id, credential_id, credential.sequence):
        if is_held:  # A restored kiosk has reused the ID, and no longer has the held one.
            store.drop_credential(credential_id)
        return
    intact = store.intact_credential(credential_id) if is_held else None
    if not (intact and (intact[0], intact[1].digests.tobytes()) == (credential, body.digests)):
        digests = np.frombuffer(body.digests, f"<u{credential.digest_bytes}")
        store.put_credential(
            credential_id, credential, Anchor(digests, credential.indexed), body.shares
        )


def apply_revocation(store: Store, signed: Signed, revocation: Revocation, filed: int) -> None:
    if revocation.kind == "person":
        store.drop_person(revocation.subject)
        access_records.forget(store, revocation.subject)
    elif revocation.credential in store.credential_ids(revocation.subject):
        intact = store.intact_credential(revocation.credential)
        if not intact or intact[0].sequence <= revocation.sequence:
            store.drop_credential(revocation.credential)
    store.revocations.keep(signed, revocation, filed)
    if revocation.kind == "badge" and (holder := store.person_with_id(revocation.subject)):
        store.put_person(store.without_cancelled_badges(holder))


def gap() -> RefusedError:
    return RefusedError(
        "gap",
        "It builds on changes that this gate does not have.",
        "Take the receipt to the kiosk, whose next update will have everything.",
    )
