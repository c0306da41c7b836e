"""The commands `operator` and `token`."""

import click

from hushgate.cli.options import json_option, open_site
from hushgate.cli.output import say, say_each, warn
from hushgate.site.operators import ROLES, Operator, Role

role_option = click.option("--role", type=click.Choice(ROLES, case_sensitive=False), required=True)
url_option = click.option(
    "--url", default="http://127.0.0.1:8470", show_default=True, help="The console's address."
)


@click.group()
def operator() -> None:
    """Manage who can sign in to the console."""


@operator.command("add")
@click.argument("name")
@role_option
@url_option
def add_operator(name: str, role: Role, url: str) -> None:
    """Add NAME, and print the link at which they choose a password."""
    _say_link(url, open_site().operators.invite(name, role))


@operator.command()
@click.argument("name")
@url_option
def link(name: str, url: str) -> None:
    """Print a link at which NAME chooses a new password."""
    _say_link(url, open_site().operators.invite_again(name))


@operator.command("set")
@click.argument("name")
@role_option
def set_role(name: str, role: Role) -> None:
    """Change NAME's role."""
    say(_words(open_site().operators.set_role(name, role)))


@operator.command("remove")
@click.argument("name")
def remove_operator(name: str) -> None:
    """Remove NAME, and end their sign-ins."""
    say(f"Removed {open_site().operators.remove('operator', name).name}.")


@operator.command("list")
@json_option
def list_operators(as_json: bool) -> None:
    """List the operators and their roles."""
    say_each(open_site().operators.all("operator"), _words, as_json=as_json)


@click.group()
def token() -> None:
    """Manage the HTTP API's tokens."""


@token.command("add")
@click.argument("name")
@role_option
def add_token(name: str, role: Role) -> None:
    """Make a token called NAME, and print it."""
    made = open_site().operators.add_token(name, role)
    warn("Send this as `Authorization: Bearer TOKEN`. It cannot be shown again.")
    say(made)


@token.command("remove")
@click.argument("name")
def remove_token(name: str) -> None:
    """Withdraw the token called NAME, at once."""
    say(f"Withdrew {open_site().operators.remove('token', name).name}.")


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens' names and roles."""
    say_each(open_site().operators.all("token"), _words, as_json=as_json)


def _say_link(url: str, secret: str) -> None:
    warn("This link works once, within a day, while the console runs:")
    say(f"{url.rstrip('/')}/#/welcome/{secret}")


def _words(one: Operator) -> str:
    is_waiting = one.kind == "operator" and not one.password_set
    return f"{one.name}  {one.role}" + ("  (no password yet)" if is_waiting else "")
