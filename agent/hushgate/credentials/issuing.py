"""Issues, opens and cancels the badges on a person's record."""

from datetime import datetime

from msgspec.structs import replace

from hushgate.credentials.badges import Badge
from hushgate.credentials.claims import Claim
from hushgate.errors import RefusedError
from hushgate.records.modes import Factor
from hushgate.records.people import Credential, IssuedBadge, Person
from hushgate.store import Store

MAX_BADGES = 8


def live_badges(store: Store, person: Person) -> tuple[IssuedBadge, ...]:
    held = person.live_badges(() if person.badges_issued else store.credentials_of(person).values())
    # A damaged index can bring back an older record, so the signed cancellations are asked too.
    return tuple(one for one in held if not store.revocations.covers_badge(person.id, one))


def badge_credentials(store: Store, person: Person) -> dict[int, Credential]:
    held = store.credentials_of(person).items()
    return {id_: one for id_, one in held if one.protection.factor is Factor.BADGE}


def open_badge(store: Store, badge: Badge) -> Claim | None:
    """Return its holder's claim, with their record secret. Only a sample can confirm HG1's."""
    with store.transaction():
        named = store.person_with_id(badge.person_id) if badge.person_id else None
        for holder in [named] if named else store.badge_holders(badge.tag):
            for issued in live_badges(store, holder):
                if secret := badge.unwrap(issued, holder.id):
                    return Claim(holder, Factor.BADGE, secret, issued)
    return None


def vouch(store: Store, person: Person, badge: Badge) -> Claim:
    claim = open_badge(store, badge)
    if claim is None or claim.person.id != person.id:
        problem = f"That badge is not {person.name}'s, or it was cancelled."
        raise RefusedError("unknown_badge", problem, "If theirs is lost, enrol them again.")
    return claim


def record_badges(store: Store, person: Person) -> Person:
    """Put an HG1 badge on the record, before anything changes what it is inferred from."""
    if person.badges_issued or not (held := live_badges(store, person)):
        return person
    return store.save_person(replace(person, badges=held, badges_issued=1))


def issue(store: Store, person: Person, badge: Badge, secret: bytes, now: datetime) -> Person:
    """Give them one more badge that opens the record secret."""
    held = person.badges
    if len(held) >= MAX_BADGES:
        problem = f"{person.name} has {len(held)} badges already."
        raise RefusedError("too_many_badges", problem, "Cancel one first.")
    number = person.badges_issued + 1
    wrapped = badge.wrap(secret, person.id)
    issued = IssuedBadge(number, now, store.next_sequence(), badge.tag, wrapped)
    return store.save_person(replace(person, badges=(*held, issued), badges_issued=number))


def cancel(
    store: Store, person: Person, now: datetime, number: int | None = None
) -> tuple[Person, tuple[int, ...], tuple[Credential, ...]]:
    """Cancel one badge, or all. The last one takes its credentials with it.

    Return the person, the numbers of the cancelled badges, and the erased credentials.
    """
    held = live_badges(store, person)
    kept = tuple(one for one in held if number not in (None, one.number))
    cancelled = tuple(one.number for one in held if one not in kept)
    for one in cancelled:
        store.revoke_badge(person, one, now)
    erased = {} if kept else badge_credentials(store, person)
    for credential_id in erased:
        store.erase_credential(person, credential_id, now)
    if cancelled or erased:
        issued = max(person.badges_issued, len(held))
        person = store.save_person(replace(person, badges=kept, badges_issued=issued))
    return person, cancelled, tuple(erased.values())
