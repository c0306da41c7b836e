"""Signing in and out, and choosing a password."""

from functools import partial

from msgspec import UNSET, Struct, UnsetType

from hushgate import __version__
from hushgate.records.operators import Operator
from hushgate.support.operator import acting_as
from hushgate.web.answers import HttpError
from hushgate.web.routing import ApiRoute, Call, Input, Text

# A route that takes a secret from anyone, who may be guessing.
guessable = partial(ApiRoute, role="anyone", max_bytes=4096, per_minute=60)


class NameAndPassword(Input):
    name: Text
    password: Text


class LinkSecret(Input):
    secret: Text


class FirstPassword(LinkSecret):
    password: Text
    name: Text = ""


class NewPassword(Input):
    password: Text
    new_password: Text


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


@ApiRoute("GET session", "anyone")
def who_is_signed_in(call: Call) -> SessionView:
    return _session(call, call.operator) if call.operator else SessionView(None)


@guessable("POST session")
def sign_in(call: Call, body: NameAndPassword) -> SessionView:
    return _sign_in(call, call.console.sign_ins.check_password(body.name, body.password))


@guessable("POST session/link")
def sign_in_by_link(call: Call, body: LinkSecret) -> SessionView:
    """Use the sign-in link that the console's demo prints."""
    return _sign_in(call, call.console.sign_ins.use_link(body.secret))


@ApiRoute("DELETE session", "viewer")
def sign_out(call: Call) -> SessionView:
    call.console.sign_ins.end(call.cookie)
    call.response.delete_cookie(call.cookie_name)
    return SessionView(None)


@guessable("POST session/invitation")
def read_invitation(call: Call, body: LinkSecret) -> Invitee:
    invited = call.site.operators.invited(body.secret)
    return Invitee(invited.name if invited else None)


@guessable("POST session/acceptance")
def accept_invitation(call: Call, body: FirstPassword) -> SessionView:
    invited = call.site.operators.invited(body.secret)
    with acting_as(invited.name if invited else body.name):
        return _sign_in(call, call.site.operators.accept(body.secret, body.password, body.name))


@ApiRoute("PUT session/password", "viewer", per_minute=20)
def change_password(call: Call, body: NewPassword) -> SessionView:
    """This ends the operator's other sign-ins."""
    if call.operator is None or call.operator.kind == "token":
        raise HttpError(400, "no_password", "A token has no password.")
    call.console.sign_ins.check_password(call.operator.name, body.password)
    return _sign_in(call, call.site.operators.set_password(call.operator.name, body.new_password))


def _sign_in(call: Call, operator: Operator) -> SessionView:
    cookie, is_tls = call.console.sign_ins.begin(operator), call.request.url.scheme == "https"
    call.response.set_cookie(
        call.cookie_name, cookie, secure=is_tls, httponly=True, samesite="strict"
    )
    return _session(call, operator)


def _session(call: Call, operator: Operator) -> SessionView:
    site, screen = call.site, call.console.demo_screen
    modalities, is_kiosk = list(site.matchers()), site.link is None
    return SessionView(operator, __version__, site.rules.timezone, modalities, is_kiosk, screen)
