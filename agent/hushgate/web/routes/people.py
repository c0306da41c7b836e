"""Finds, shows, changes and erases people."""

from datetime import date, datetime, time, tzinfo
from typing import Annotated, Any

import msgspec
from fastapi import Depends
from msgspec.structs import replace
from pydantic import Field, StrictBool
from starlette.requests import Request
from starlette.responses import Response

from hushgate.credentials.keypad_codes import is_easy_to_guess
from hushgate.errors import UsageError
from hushgate.records.people import PersonChanges, PersonView, Status
from hushgate.records.results import Notice
from hushgate.site import Site
from hushgate.site.people.changes import parse_person_fields
from hushgate.web.access import ThisConsole, api_router, needs
from hushgate.web.answers import answer
from hushgate.web.bodies import Body

router = api_router("People")
EASY_CODE = Notice("easy_code", "That keypad code is easy to guess. Choose another.")

Text = Annotated[str, Field(max_length=1024)]


class Fields(Body):
    """A field that is left out stays as it is, and null clears one."""

    employee_id: Text | None = None
    groups: list[Text] = Field([], max_length=1000)
    starts: Text | None = Field(None, examples=["2030-01-31", "2030-01-31 09:00"])
    expires: Text | None = Field(None, examples=["2030-01-31", "2030-01-31 17:00"])
    card: Text | None = None
    card_alone: StrictBool = False
    code: Text | None = None

    def changes(self) -> dict[str, Any]:
        given = self.model_dump(exclude_unset=True, include=set(Fields.model_fields))
        dates = {key: given[key] or "" for key in ("starts", "expires") if key in given}
        parsed = parse_person_fields(**dates)
        for key, text in dates.items():
            # A spreadsheet's 00:00 is dropped, but here that would add a day to an end.
            if ":" in text and type(parsed[key]) is date:
                parsed[key] = datetime.combine(parsed[key], time.min)
        return given | parsed


class NewPerson(Fields):
    name: Text


class Changes(Fields):
    name: Text | None = None
    if_sequence: int | None = None


def _known_id(console: ThisConsole, person_id: str) -> str:
    """Only an ID will do, since `Site` would also take a name."""
    if console.site.store.person_with_id(person_id) is None:
        raise UsageError("unknown_person", "Nobody has that ID.", "They may have been erased.")
    return person_id


KnownId = Annotated[str, Depends(_known_id)]


@router.get("/people", openapi_extra=needs("viewer"))
def list_people(
    console: ThisConsole,
    request: Request,
    q: str = "",
    group: str | None = None,
    status: Status | None = None,
    limit: int = 100,
    offset: int = 0,
) -> Response:
    """`q` is part of a name, in any order and without accents, an employee ID or a card."""
    page = console.site.search_people(q, group=group, status=status, limit=limit, offset=offset)
    headers, zone = {"X-Total-Count": str(page.total)}, console.site.timezone
    if offset + limit < page.total:
        following = request.url.include_query_params(offset=offset + limit)
        headers["Link"] = f'<{following}>; rel="next"'
    return answer([_in_zone(row, zone) for row in page.rows], headers=headers)


@router.post("/people", status_code=201, openapi_extra=needs("desk", per_minute=600))
def add_person(console: ThisConsole, body: NewPerson) -> Response:
    """Add someone with no biometric. For their card to open a door, set `card_alone`."""
    person = console.site.add_person(body.name, **body.changes())
    return answer(_saved(console.site, person.id, body), 201)


@router.get("/people/{person_id}", openapi_extra=needs("viewer"))
def read_person(console: ThisConsole, known: KnownId) -> Response:
    return answer(_view(console.site, known))


@router.patch("/people/{person_id}", openapi_extra=needs("desk", per_minute=600))
def change_person(console: ThisConsole, known: KnownId, body: Changes) -> Response:
    """With the record's `sequence` as `if_sequence`, one that has changed since is refused."""
    changes = body.changes()
    if body.name is not None:
        changes["name"] = body.name
    console.site.change_person(known, PersonChanges(**changes), if_sequence=body.if_sequence)
    return answer(_saved(console.site, known, body))


@router.delete("/people/{person_id}", openapi_extra=needs("admin"))
def erase_person(console: ThisConsole, known: KnownId) -> Response:
    """Erase their name and credentials. Only their random ID stays."""
    return answer({"person_id": console.site.revoke(known).id})


@router.post("/people/{person_id}/suspend", openapi_extra=needs("desk"))
def suspend_person(console: ThisConsole, known: KnownId) -> Response:
    """Refuse them at every door, and keep their credentials."""
    return answer(_view(console.site, console.site.suspend(known).id))


@router.post("/people/{person_id}/resume", openapi_extra=needs("desk"))
def resume_person(console: ThisConsole, known: KnownId) -> Response:
    """End a suspension. A leaver comes back with no credential and no group."""
    return answer(_view(console.site, console.site.resume(known).id))


@router.post("/people/{person_id}/offboard", openapi_extra=needs("desk"))
def offboard_person(console: ThisConsole, known: KnownId) -> Response:
    """Erase their credentials, and keep their name for the log."""
    return answer(_view(console.site, console.site.offboard(known).id))


@router.delete("/people/{person_id}/lockout", openapi_extra=needs("desk"))
def clear_lockout(console: ThisConsole, known: KnownId) -> Response:
    """Forget their wrong keypad codes and PINs."""
    return answer(_view(console.site, console.site.clear_lockout(known).id))


@router.get("/people/{person_id}/why", openapi_extra=needs("viewer"))
def explain_access(
    console: ThisConsole, known: KnownId, door: str | None = None, at: str | None = None
) -> Response:
    """Say for one door, or for each, whether they would get in now or `at` another time."""
    return answer(console.site.why(known, door=door, at=at))


@router.get("/people/{person_id}/export", openapi_extra=needs("desk", per_minute=120))
def export_person(console: ThisConsole, known: KnownId) -> Response:
    """Their record, a description of their credentials, and their events."""
    return answer(console.site.export_person(known), headers=_attachment(known, "json"))


@router.get("/people/{person_id}/export.html", openapi_extra=needs("desk", per_minute=120))
def export_person_as_page(console: ThisConsole, known: KnownId) -> Response:
    """The same, as a page that the person can read."""
    page = console.site.access_request_page(known)
    return Response(page, headers=_attachment(known, "html"), media_type="text/html")


def _attachment(person_id: str, suffix: str) -> dict[str, str]:
    """A browser's list of downloads outlives an erased person, so it gets no name."""
    return {"Content-Disposition": f'attachment; filename="person-{person_id[:8]}.{suffix}"'}


def _saved(site: Site, person_id: str, body: Fields) -> dict[str, Any]:
    warnings = [EASY_CODE] if is_easy_to_guess(body.code or "") else []
    return {**msgspec.structs.asdict(_view(site, person_id)), "warnings": warnings}


def _view(site: Site, person_id: str) -> PersonView:
    return _in_zone(site.person_view(person_id), site.timezone)


def _in_zone(view: PersonView, zone: tzinfo) -> PersonView:
    held = (replace(one, enrolled=one.enrolled.astimezone(zone)) for one in view.credentials)
    return replace(
        view,
        consent=replace(view.consent, time=view.consent.time.astimezone(zone)),
        credentials=tuple(held),
        offboarded=view.offboarded and view.offboarded.astimezone(zone),
    )
