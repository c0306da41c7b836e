"""Finds, shows, changes and erases people."""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from hushgate.errors import UsageError
from hushgate.events import Event
from hushgate.records.people import PersonChanges, PersonView, Status, Text
from hushgate.site.rules.why import DoorAnswer
from hushgate.web.routing import ApiRoute, Call, Input

HIDDEN_CARD = "hidden"


class SearchQuery(Input):
    q: str = ""
    group: str | None = None
    status: Status | None = None
    limit: int = 100
    offset: int = 0


class NewPerson(PersonChanges, frozen=True, kw_only=True):
    name: Text


class PersonEdit(PersonChanges, frozen=True, kw_only=True):
    """A field that is left out stays as it is, and null clears one."""

    if_sequence: int | None = None


class PersonExport(PersonView, frozen=True):
    events: tuple[Event, ...] = ()


class ErasedPerson(Struct):
    person_id: str


@ApiRoute("GET people", "viewer")
def list_people(call: Call, query: SearchQuery) -> list[PersonView]:
    """`q` is part of a name, in any order and without accents, an employee ID or a card.

    A viewer finds nobody by card, and reads each card as `hidden`.
    """
    filters = asdict(query)
    page = call.site.search_people(filters.pop("q"), by_card=sees_cards(call), **filters)
    call.count_pages(page.total, query.offset + query.limit)
    return [_as_seen(call, one) for one in page.rows]


@ApiRoute("POST people", "desk", 201, per_minute=600)
def add_person(call: Call, body: NewPerson) -> PersonView:
    """Add someone with no biometric. For their card to open a door, set `card_alone`."""
    return call.site.person_view(call.site.add_person(**body.given()).id)


@ApiRoute("GET people/{person_id}", "viewer")
def read_person(call: Call, person_id: str) -> PersonView:
    """A viewer reads their card as `hidden`."""
    return _as_seen(call, call.site.person_view(known(call, person_id)))


@ApiRoute("PATCH people/{person_id}", "desk", per_minute=600)
def change_person(call: Call, person_id: str, body: PersonEdit) -> PersonView:
    """With the record's `sequence` as `if_sequence`, one that has changed since is refused."""
    call.site.change_person(known(call, person_id), body, if_sequence=body.if_sequence)
    return call.site.person_view(person_id)


@ApiRoute("DELETE people/{person_id}", "admin")
def erase_person(call: Call, person_id: str) -> ErasedPerson:
    """Erase their name and credentials. Only their random ID stays."""
    return ErasedPerson(call.site.revoke(known(call, person_id)).id)


@ApiRoute("POST people/{person_id}/suspend", "desk")
def suspend_person(call: Call, person_id: str) -> PersonView:
    """Refuse them at every door, and keep their credentials."""
    return call.site.person_view(call.site.suspend(known(call, person_id)).id)


@ApiRoute("POST people/{person_id}/resume", "desk")
def resume_person(call: Call, person_id: str) -> PersonView:
    """End a suspension. A leaver comes back with no credential and no group."""
    return call.site.person_view(call.site.resume(known(call, person_id)).id)


@ApiRoute("POST people/{person_id}/offboard", "desk")
def offboard_person(call: Call, person_id: str) -> PersonView:
    """Erase their credentials, and keep their name for the log."""
    return call.site.person_view(call.site.offboard(known(call, person_id)).id)


@ApiRoute("DELETE people/{person_id}/lockout", "desk")
def clear_lockout(call: Call, person_id: str) -> PersonView:
    """Forget their wrong keypad codes and PINs."""
    return call.site.person_view(call.site.clear_lockout(known(call, person_id)).id)


@ApiRoute("GET people/{person_id}/why", "viewer")
def explain_access(
    call: Call, person_id: str, *, door: str | None = None, at: str | None = None
) -> list[DoorAnswer]:
    """Say for one door, or for each, whether they would get in now or `at` another time."""
    return call.site.why(known(call, person_id), door=door, at=at)


@ApiRoute("GET people/{person_id}/export", "desk", schema=PersonExport, per_minute=120)
def export_person(call: Call, person_id: str) -> dict[str, Any]:
    """Their record, a description of their credentials, and their events."""
    # A browser's list of downloads outlives an erased person, so the file is not named after them.
    call.name_download(f"person-{known(call, person_id)[:8]}.json")
    return call.site.export_person(person_id)


@ApiRoute("GET people/{person_id}/export.html", "desk", media_type="text/html", per_minute=120)
def export_person_as_page(call: Call, person_id: str) -> bytes:
    """The same, as a page that the person can read."""
    call.name_download(f"person-{known(call, person_id)[:8]}.html")
    return call.site.access_request_page(person_id).encode()


def known(call: Call, person_id: str) -> str:
    """Refuse anything but an ID, since `Site` would also take a name."""
    if call.site.store.person_with_id(person_id) is None:
        raise UsageError("unknown_person", "Nobody has that ID.", "They may have been erased.")
    return person_id


def sees_cards(call: Call) -> bool:
    """A card's number, typed on a keypad, can open a door, which a viewer may not."""
    return call.operator is not None and call.operator.may_act_as("desk")


def _as_seen(call: Call, person: PersonView) -> PersonView:
    return replace(person, card=HIDDEN_CARD) if person.card and not sees_cards(call) else person
