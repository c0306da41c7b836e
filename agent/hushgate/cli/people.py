"""The commands `enroll`, `list` and `revoke`."""

import sys
from pathlib import Path
from typing import Any, get_args

import click

from hushgate.cli.hints import explain, with_hint
from hushgate.cli.options import (
    at_terminal,
    dpi_option,
    face_option,
    finger_option,
    json_option,
    modality_option,
    open_site,
    read_new_secret,
    warn_until_synced,
)
from hushgate.cli.output import counted, progress_bar, say, say_json, warn, warn_skipped
from hushgate.credentials.protection import factor_in_words
from hushgate.encode import FINGERS
from hushgate.records.modes import MODES, Factor
from hushgate.records.people import PersonView, Status
from hushgate.records.results import Enrolment, FailedEnrolment
from hushgate.site import Site
from hushgate.support.text import printable

DECIDE_PROTECTION = ("badge", "chosen_by_face", "drop_protection")
NOBODY = "Nobody is enrolled yet. See `hushgate enroll --help`."


@click.command()
@click.argument("name", required=False)
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option(
    "--from-dir",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Enrol everyone in DIR/<name>/<files>.",
)
@modality_option
@face_option
@finger_option
@click.option(
    "--which",
    type=click.Choice(FINGERS, case_sensitive=False),
    metavar="FINGER",
    help="Label the finger, such as right-index, to add or replace it alone.",
)
@dpi_option
@click.option("--replace", is_flag=True, help="Enrol an existing name again.")
@click.option("--allow-similar", is_flag=True, help="Accept someone who matches another name.")
@click.option("--consent", is_flag=True, help="They have agreed to the site's notice.")
@click.option("--pin", is_flag=True, help="Salt the digests with a PIN, which is asked for.")
@click.option(
    "--badge",
    type=click.Path(path_type=Path),
    metavar="OUT.png",
    help="Salt the digests with a new badge, written here. Print it and delete the file.",
)
@click.option("--login", is_flag=True, help="With --badge: also allow `hushgate prove`.")
@click.option("--chosen-by-face", is_flag=True, help="The face only chooses the finger's salt.")
@click.option("--id", "employee_id", metavar="ID", help="Their employee ID. Namesakes need one.")
@click.option("--drop-protection", is_flag=True, help="With --replace: let their PIN or badge go.")
@json_option
def enroll(
    name: str | None,
    sources: tuple[str, ...],
    from_dir: Path | None,
    pin: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Enrol NAME from images, videos, folders, a camera or a reader."""
    has_sources = bool(sources or options["face"] or options["finger"])
    if from_dir and name is None and not has_sources:
        if pin:
            raise click.UsageError("--from-dir cannot ask for PINs. Enrol those people one by one.")
        _enrol_folder(from_dir, options, as_json=as_json)
    elif not from_dir and name is not None and has_sources:
        _enrol_one(name, sources, options, wants_pin=pin, as_json=as_json)
    else:
        raise click.UsageError("Give NAME and at least one SOURCE, or --from-dir DIR alone.")


def _enrol_folder(folder: Path, options: dict[str, Any], *, as_json: bool) -> None:
    results = open_site().enroll_from_dir(folder, progress=progress_bar("Enrolling"), **options)
    for result in results:
        _report(result, as_json=as_json)
    failures = [result for result in results if isinstance(result, FailedEnrolment)]
    warn(f"Enrolled {len(results) - len(failures)} of {len(results)}.")
    if failures:
        sys.exit(failures[0].error.exit_code)


def _enrol_one(
    name: str, sources: tuple[str, ...], options: dict[str, Any], *, wants_pin: bool, as_json: bool
) -> None:
    site = open_site()
    is_decided = wants_pin or any(options[key] for key in DECIDE_PROTECTION)
    may_ask = options["replace"] and at_terminal() and not is_decided
    if may_ask and (at_risk := site.protection_at_risk(name, sources, **options)):
        mode = MODES[at_risk]
        question = f"{printable(name)} has a {factor_in_words(mode)}. Keep that protection?"
        kept = mode.factor if click.confirm(question, default=True, err=True) else None
        wants_pin = kept is Factor.PIN
        options |= {"drop_protection": kept is None, "chosen_by_face": kept is Factor.FACE}
        if kept is Factor.BADGE:
            options["badge"] = click.prompt("File for the new badge", "badge.png", err=True)
    pin = read_new_secret("PIN") if wants_pin else None
    result = site.enroll(name, sources, pin=pin, prompt=warn, **options)
    _report(result, as_json=as_json)
    if options["badge"]:
        warn(f"Print {options['badge']} and delete it. The site cannot make it again.")
    _offer_to_erase(site, result)


def _offer_to_erase(site: Site, result: Enrolment) -> None:
    is_open = any(one.reason == "unprotected_credential" for one in result.warnings)
    if is_open and at_terminal() and click.confirm("Erase that record?", default=True, err=True):
        site.erase_unprotected(result.person.id)
        warn("Erased.")


def _report(result: Enrolment | FailedEnrolment, *, as_json: bool) -> None:
    if isinstance(result, FailedEnrolment):
        warn(f"Not enrolled: {result.name}: {explain(result.error, 'enroll')}")
        if as_json:
            say_json({"person": result.name, "enrolled": False, "reason": result.error.reason})
        return
    warn_skipped(result.skipped)
    for one in result.warnings:
        warn(f"Warning: {with_hint(one.message, one.reason)}")
    if as_json:
        line = {"person": result.person.name, "enrolled": True, "reason": "enrolled"}
        say_json(line | {"warnings": [one.reason for one in result.warnings]})
    else:
        say(f"Enrolled {result.person.name} from {counted(result.samples, 'sample')}.")


@click.command("list")
@click.option("--group", help="Only this group's members.")
@click.option("--status", type=click.Choice(get_args(Status)), help="Only those in this state.")
@json_option
def list_people(group: str | None, status: Status | None, as_json: bool) -> None:
    """List everyone, one line each."""
    views = [one.view() for one in open_site().list(group=group, status=status)]
    if not views and not as_json:
        warn("Nobody fits." if group or status else NOBODY)
    for view in views:
        if as_json:
            say_json(view)
        else:
            say(_line(view))


def _line(view: PersonView) -> str:
    details = {
        "ID": view.employee_id,
        "groups": ", ".join(view.groups),
        "from": view.start_in_words(),
        "until": view.end_in_words(),
    }
    parts = [f"{view.number:>6}", view.name, f"({', '.join(view.ways_in()) or 'no credential'})"]
    parts += [f"{label} {text}" for label, text in details.items() if text]
    if view.status != "active":
        parts.append(view.status.replace("_", " ").upper())
    return "  ".join(parts)


@click.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Erase NAME and their digests."""
    site = open_site()
    person = site.revoke(name)
    say(f"Revoked {person.name}; their name and digests are erased.")
    say(f"Their events keep only this ID: {person.id}")
    warn_until_synced(site)
