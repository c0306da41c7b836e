"""Lists, adds and cancels a person's badges, and removes one face, finger or PIN."""

from msgspec import Struct

from hushgate.errors import UsageError
from hushgate.records.people import BadgeView, CredentialView, PersonView
from hushgate.records.results import Removal
from hushgate.site.enrolment.form import ShownBadge
from hushgate.web.console import NewBadgeView
from hushgate.web.routes.enrolment import MAX_FORM_BYTES
from hushgate.web.routes.people import known
from hushgate.web.routing import ApiRoute, Call

BADGES = "people/{person_id}/badges"


class RemovalView(Struct):
    """The record afterwards, the numbers of the cancelled badges, and what was erased."""

    person: PersonView
    badges: tuple[int, ...]
    credentials: tuple[CredentialView, ...]


@ApiRoute(f"GET {BADGES}", "viewer")
def list_badges(call: Call, person_id: str) -> list[BadgeView]:
    """Those that work. They are numbered from 1, in order of issue."""
    return list(call.site.badges(known(call, person_id)))


@ApiRoute(f"POST {BADGES}/check", "desk", max_bytes=MAX_FORM_BYTES, per_minute=600)
def check_badge(call: Call, person_id: str, body: ShownBadge) -> BadgeView:
    """Say which of their badges this is. A picture that shows none is answered with 422."""
    return call.site.which_badge(known(call, person_id), body.required())


@ApiRoute(f"POST {BADGES}", "desk", 201, max_bytes=MAX_FORM_BYTES, per_minute=60)
def add_badge(call: Call, person_id: str, body: ShownBadge) -> NewBadgeView:
    """Issue another badge. A present one vouches: its text as `badge`, or `badge_picture`.

    If the answer is lost, cancel the newest badge and ask again.
    """
    new = call.site.add_badge(known(call, person_id), body.required())
    name, badge = new.person.name, (new.badge, new.badge_text)
    view = NewBadgeView(name, person_id, new.number, *badge, new.warnings)
    call.console.new_badges.keep(call.operator, view, person_id)
    return view


@ApiRoute(f"DELETE {BADGES}", "desk", per_minute=600)
def cancel_all_badges(call: Call, person_id: str) -> RemovalView:
    """This erases every face and finger that is stored under them."""
    return _view(call, call.site.cancel_badge(known(call, person_id)))


@ApiRoute(f"DELETE {BADGES}/{{number}}", "desk", per_minute=600)
def cancel_badge(call: Call, person_id: str, number: str) -> RemovalView:
    """The last one erases every face and finger under it. `GET gates` says who has heard."""
    if not (number.isdecimal() and len(number) < 10):
        raise UsageError("unknown_badge", "A badge is named by its number.", "List their badges.")
    return _view(call, call.site.cancel_badge(known(call, person_id), int(number)))


@ApiRoute("DELETE people/{person_id}/credentials/{what}", "desk", per_minute=600)
def remove_credential(call: Call, person_id: str, what: str) -> RemovalView:
    """Erase their `face`, one `finger` such as `right-index`, or all that their `pin` salts.

    A badge that then covers nothing is cancelled.
    """
    return _view(call, call.site.remove_credential(known(call, person_id), what))


def _view(call: Call, removal: Removal) -> RemovalView:
    erased = tuple(CredentialView.of(one, call.site.timezone) for one in removal.credentials)
    return RemovalView(call.site.person_view(removal.person.id), removal.badges, erased)
