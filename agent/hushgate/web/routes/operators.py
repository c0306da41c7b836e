"""Operators and tokens. A name goes in the body or the query, since a path cannot hold them all."""

from functools import partial

from msgspec import Struct

from hushgate.site.operators import Operator, Role
from hushgate.web.routing import ApiRoute, Call, Text

for_admins = partial(ApiRoute, role="admin", max_bytes=4096)
WELCOME = "/#/welcome/"


class WelcomeLink(Struct):
    """They choose a password at `link`, under the console's address, once and within a day."""

    link: str


class NewToken(Struct):
    """The token cannot be shown again."""

    token: str


@for_admins("GET operators")
def list_operators(call: Call) -> list[Operator]:
    """`password_set` is null for one who has not used their link."""
    return call.site.operators.all("operator")


@for_admins("POST operators", status=201)
def add_operator(call: Call, *, name: Text, role: Role) -> WelcomeLink:
    return WelcomeLink(WELCOME + call.site.operators.invite(name, role))


@for_admins("POST operators/link")
def renew_link(call: Call, *, name: Text) -> WelcomeLink:
    """It replaces any earlier link, and ends a lock-out. Their password works until they use it."""
    secret = call.site.operators.invite_again(name)
    call.console.sign_ins.end_lockout(name)
    return WelcomeLink(WELCOME + secret)


@for_admins("PATCH operators")
def change_role(call: Call, *, name: Text, role: Role) -> Operator:
    """The last admin cannot be demoted."""
    return call.site.operators.set_role(name, role)


@for_admins("DELETE operators")
def remove_operator(call: Call, *, name: Text) -> Operator:
    return call.site.operators.remove("operator", name)


@for_admins("GET tokens")
def list_tokens(call: Call) -> list[Operator]:
    return call.site.operators.all("token")


@for_admins("POST tokens", status=201)
def add_token(call: Call, *, name: Text, role: Role) -> NewToken:
    return NewToken(call.site.operators.add_token(name, role))


@for_admins("DELETE tokens")
def withdraw_token(call: Call, *, name: Text) -> Operator:
    return call.site.operators.remove("token", name)
