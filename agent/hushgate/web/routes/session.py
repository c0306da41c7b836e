"""Signing in and out, and choosing a password."""

from typing import Annotated

from pydantic import Field
from starlette.requests import Request
from starlette.responses import Response

from hushgate import __version__
from hushgate.records.operators import Operator
from hushgate.support.operator import acting_as
from hushgate.web.access import Caller, ThisConsole, api_router, cookie_name, needs
from hushgate.web.answers import HttpError, answer
from hushgate.web.bodies import Body
from hushgate.web.console import Console

router = api_router("Signing in")
GUESSABLE = needs("anyone", max_bytes=4096, per_minute=60)

Text = Annotated[str, Field(max_length=256)]


class Password(Body):
    name: Text
    password: Text


class Link(Body):
    secret: Text


class Acceptance(Link):
    password: Text
    name: Text = ""


class NewPassword(Body):
    password: Text
    new_password: Text


@router.get("/session", openapi_extra=needs("anyone"))
def who_is_signed_in(console: ThisConsole, operator: Caller) -> Response:
    """`operator` is null with no valid cookie or token, and nothing else is then told."""
    return answer(_session(console, operator) if operator else {"operator": None})


@router.post("/session", openapi_extra=GUESSABLE)
def sign_in(console: ThisConsole, request: Request, body: Password) -> Response:
    return _signed_in(console, request, console.sign_ins.check_password(body.name, body.password))


@router.post("/session/link", openapi_extra=GUESSABLE)
def sign_in_by_link(console: ThisConsole, request: Request, body: Link) -> Response:
    """Use the sign-in link that the console's demo prints."""
    return _signed_in(console, request, console.sign_ins.use_link(body.secret))


@router.delete("/session", openapi_extra=needs("viewer"))
def sign_out(console: ThisConsole, request: Request) -> Response:
    console.sign_ins.end(request.cookies.get(cookie_name(request), ""))
    response = answer({"operator": None})
    response.delete_cookie(cookie_name(request))
    return response


@router.post("/session/invitation", openapi_extra=GUESSABLE)
def read_invitation(console: ThisConsole, body: Link) -> Response:
    """`name` is null for the first admin, who chooses it."""
    invited = console.site.operators.invited(body.secret)
    return answer({"name": invited.name if invited else None})


@router.post("/session/acceptance", openapi_extra=GUESSABLE)
def accept_invitation(console: ThisConsole, request: Request, body: Acceptance) -> Response:
    operators = console.site.operators
    invited = operators.invited(body.secret)
    with acting_as(invited.name if invited else body.name):
        operator = operators.accept(body.secret, body.password, body.name)
    return _signed_in(console, request, operator)


@router.put("/session/password", openapi_extra=needs("viewer", per_minute=20))
def change_password(
    console: ThisConsole, request: Request, operator: Caller, body: NewPassword
) -> Response:
    """This ends the operator's other sign-ins."""
    if operator.kind == "token":
        raise HttpError(400, "no_password", "A token has no password.")
    console.sign_ins.check_password(operator.name, body.password)
    changed = console.site.operators.set_password(operator.name, body.new_password)
    return _signed_in(console, request, changed)


def _signed_in(console: Console, request: Request, operator: Operator) -> Response:
    response = answer(_session(console, operator))
    response.set_cookie(
        cookie_name(request),
        console.sign_ins.begin(operator),
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="strict",
    )
    return response


def _session(console: Console, operator: Operator) -> dict[str, object]:
    site = console.site
    return {
        "operator": operator,
        "version": __version__,
        "timezone": site.rules.timezone,
        "modalities": list(site.matchers()),
        "is_kiosk": site.link is None,
        "demo_screen": console.demo_screen,
    }
