"""The commands under `badge`, and showing a badge at a terminal."""

import sys
from contextlib import suppress
from pathlib import Path

import click

from hushgate.cli.hints import with_hint
from hushgate.cli.options import at_terminal, json_option, open_site, read_secret
from hushgate.cli.output import counted, say, say_each, warn
from hushgate.credentials.badge_pictures import as_badge, badge_lines
from hushgate.credentials.badges import Badge
from hushgate.records.results import Enrolment, NewBadge, Removal
from hushgate.site import Site
from hushgate.support.text import printable

# The terminal's second screen has no scrollback, so the badge goes when the first one returns.
OTHER_SCREEN, OWN_SCREEN = "\x1b[?1049h\x1b[H", "\x1b[2J\x1b[?1049l"
WITH_HELP = "Their present badge: a picture, a camera, or - to read its text from a scanner."


@click.group()
def badge() -> None:
    """List, add or cancel a person's badges. No sample is needed."""


@badge.command("list")
@click.argument("name")
@json_option
def list_badges(name: str, as_json: bool) -> None:
    """List NAME's badges. They are numbered from 1, in order of issue."""
    badges = open_site().badges(name)
    say_each(
        badges, lambda one: f"{one.number:>3}  issued {one.issued:%Y-%m-%d %H:%M}", as_json=as_json
    )
    if not badges and not as_json:
        warn("They have no badge.")


@badge.command()
@click.argument("name")
@click.option("--with", "present", metavar="BADGE", required=True, help=WITH_HELP)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="OUT.png",
    help="Write it here. At a terminal the default is to show it.",
)
def add(name: str, present: str, out: Path | None) -> None:
    """Give NAME another badge, such as one for their phone."""
    if not (out or can_show_badge()):
        raise click.UsageError("There is no terminal to show the badge on. Add --out OUT.png.")
    site = open_site()
    result = site.add_badge(name, present_badge(present), out or True)
    deliver(result, out)
    report_warnings(result)
    say(f"Issued badge {result.number} to {result.person.name}.")
    if site.has_gates():
        warn("Paired gates know it after the next `hushgate sync`.")


@badge.command()
@click.argument("name")
@click.option("--number", type=int, metavar="N", help="Cancel only this one. Default: all.")
def cancel(name: str, number: int | None) -> None:
    """Cancel NAME's badges. The last one takes their digests with it."""
    site = open_site()
    report_removal(site, site.cancel_badge(name, number))


def report_removal(site: Site, removal: Removal) -> None:
    name = removal.person.name
    for number in removal.badges:
        say(f"Cancelled badge {number} of {name}.")
    if removal.credentials:
        what = ", ".join(sorted({one.finger or one.modality for one in removal.credentials}))
        say(f"Erased {counted(len(removal.credentials), 'credential')} of {name} ({what}).")
    if not site.person_view(removal.person.id).ways_in():
        warn("They have no way in now. Enrol them again.")
    if site.has_gates():
        warn("Gates accept it until `hushgate sync` reaches each. See `hushgate gates`.")


def present_badge(given: str) -> Badge:
    return Badge.require(read_secret("Scan the badge")) if given == "-" else as_badge(given, warn)


def can_show_badge() -> bool:
    """Return False if the drawing could end up in a file or a pipe."""
    return at_terminal() and sys.stderr.isatty()


def deliver(result: Enrolment | NewBadge, file: object) -> None:
    """Show the new badge until the operator is done, or say what to do with its file."""
    if result.badge_text:
        lines = [*badge_lines(Badge.require(result.badge_text)), printable(result.person.name)]
        lines.append("Photograph this badge with their phone. It cannot be shown again.")
        try:
            click.echo(OTHER_SCREEN + "\n".join(lines), err=True, color=True)
            with suppress(click.Abort):
                click.prompt("Then press Enter", "", show_default=False, err=True)
        finally:
            click.echo(OWN_SCREEN, nl=False, err=True, color=True)
    elif file:
        warn_to_print(file)


def report_warnings(result: Enrolment | NewBadge) -> None:
    for one in result.warnings:
        # A terminal shows the name in its own fonts.
        if not (result.badge_text and one.reason == "name_not_printed"):
            warn(f"Warning: {with_hint(one.message, one.reason)}")


def warn_to_print(file: object) -> None:
    warn(f"Print {file} and delete it. The site cannot make it again.")
