"""Signing in and out, and choosing a password."""

from functools import partial

from msgspec import UNSET, Struct, UnsetType

from hushgate import __version__
from hushgate.site.operators import Operator
from hushgate.support.operator import acting_as
from hushgate.web.answers import HttpError
from hushgate.web.routing import ApiRoute, Call, Text

# A route that takes a secret from anyone, who may be guessing.
guessable = partial(ApiRoute, role="anyone", max_bytes=4096, per_minute=60)


class Invitee(Struct):
    """`name` is null for the first admin, who chooses it."""

    name: str | None


class SessionView(Struct):
    """With no valid cookie or token, `operator` is null and the other fields are left out."""

    operator: Operator | None
    version: str | UnsetType = UNSET
    timezone: str | UnsetType | None = UNSET
    modalities: list[str] | UnsetType = UNSET
    is_kiosk: bool | UnsetType = UNSET
    demo_screen: str | UnsetType | None = UNSET
    walk_up: bool | UnsetType = UNSET
    badge_sheets: int | UnsetType = UNSET  # How many of theirs wait to be printed.


@ApiRoute("GET session", "anyone")
def who_is_signed_in(call: Call) -> SessionView:
    return _session(call, call.operator) if call.operator else SessionView(None)


@guessable("POST session")
def sign_in(call: Call, *, name: Text, password: Text) -> SessionView:
    return _sign_in(call, call.console.sign_ins.check_password(name, password))


@guessable("POST session/link")
def sign_in_by_link(call: Call, *, secret: Text) -> SessionView:
    """Use the sign-in link that the console's demo prints."""
    return _sign_in(call, call.console.sign_ins.use_link(secret))


@ApiRoute("DELETE session", "viewer")
def sign_out(call: Call) -> SessionView:
    call.console.sign_ins.end(call.cookie)
    if call.operator and call.operator.kind == "operator":
        call.console.sign_ins.log.signed_out(call.operator)
    call.response.delete_cookie(call.cookie_name)
    return SessionView(None)


@guessable("POST session/invitation")
def read_invitation(call: Call, *, secret: Text) -> Invitee:
    invited = call.site.operators.invited(secret)
    return Invitee(invited.name if invited else None)


@guessable("POST session/acceptance")
def accept_invitation(call: Call, *, secret: Text, password: Text, name: Text = "") -> SessionView:
    invited = call.site.operators.invited(secret)
    with acting_as(invited.name if invited else name):
        return _sign_in(call, call.site.operators.accept(secret, password, name))


@ApiRoute("PUT session/password", "viewer", per_minute=20)
def change_password(call: Call, *, password: Text, new_password: Text) -> SessionView:
    """This ends the operator's other sign-ins."""
    if call.operator is None or call.operator.kind == "token":
        raise HttpError(400, "no_password", "A token has no password.")
    call.console.sign_ins.check_password(call.operator.name, password)
    return _sign_in(call, call.site.operators.set_password(call.operator.name, new_password))


def _sign_in(call: Call, operator: Operator) -> SessionView:
    call.console.sign_ins.end_lockout(operator.name)
    cookie, is_tls = call.console.sign_ins.begin(operator), call.request.url.scheme == "https"
    call.response.set_cookie(
        call.cookie_name, cookie, secure=is_tls, httponly=True, samesite="strict"
    )
    return _session(call, operator)


def _session(call: Call, operator: Operator) -> SessionView:
    site, screen = call.site, call.console.demo_screen
    modalities, is_kiosk = list(site.matchers()), site.link is None
    zone, sheets = site.rules.timezone, len(call.console.sheets.of(operator.logged_as))
    return SessionView(
        operator, __version__, zone, modalities, is_kiosk, screen, site.settings.walk_up, sheets
    )
