"""Options that several commands share."""

import sys

import click

from hushgate.encode import MODALITIES
from hushgate.site import Site

MODALITY = click.Choice(list(MODALITIES), case_sensitive=False)

modality_option = click.option(
    "--modality", type=MODALITY, help="What the samples are, if the site has several kinds."
)
face_option = click.option("--face", metavar="SOURCE", multiple=True, help="A face sample.")
finger_option = click.option("--finger", metavar="SOURCE", multiple=True, help="A fingerprint.")
dpi_option = click.option(
    "--dpi", type=float, help="The prints' resolution. Default: measured from the ridges."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print lines of JSON.")


def read_secret(what: str, *, confirm: bool = False) -> str:
    """From a prompt or standard input. An argument would show in the process list and history."""
    if sys.stdin.isatty():
        return str(click.prompt(what, hide_input=True, confirmation_prompt=confirm, err=True))
    return sys.stdin.readline(1024).strip()


def open_site() -> Site:
    """The site that --site names, closed when the command ends."""
    context = click.get_current_context()
    return context.with_resource(Site(context.obj))
