"""The commands `enroll`, `list` and `revoke`."""

import sys
from pathlib import Path
from typing import get_args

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
from hushgate.credentials.weak_spots import factor_in_words
from hushgate.encode import FINGERS
from hushgate.records.modes import MODES, Factor, Mode
from hushgate.records.people import Status
from hushgate.records.results import Enrolment, FailedEnrolment
from hushgate.records.views import PersonView
from hushgate.site import Site
from hushgate.support.text import printable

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
    modality: str | None,
    face: tuple[str, ...],
    finger: tuple[str, ...],
    which: str | None,
    dpi: float | None,
    replace: bool,
    allow_similar: bool,
    consent: bool,
    pin: bool,
    badge: Path | None,
    login: bool,
    chosen_by_face: bool,
    employee_id: str | None,
    drop_protection: bool,
    as_json: bool,
) -> None:
    """Enrol NAME from images, videos, folders, a camera or a reader."""
    results: list[Enrolment | FailedEnrolment]
    if from_dir is not None and (pin or badge or login or chosen_by_face or employee_id):
        raise click.UsageError("--from-dir makes walk-up credentials. Enrol the others one by one.")
    if from_dir is not None and name is None and not (face or finger):
        results = open_site().enroll_from_dir(
            from_dir,
            modality=modality,
            which=which,
            dpi=dpi,
            replace=replace,
            allow_similar=allow_similar,
            consent=consent,
            progress=progress_bar("Enrolling"),
        )
    elif from_dir is None and name is not None and (sources or face or finger):
        site = open_site()
        if replace and at_terminal() and not (pin or badge or chosen_by_face or drop_protection):
            at_risk = site.protection_at_risk(
                name,
                sources,
                modality=modality,
                face=face,
                finger=finger,
                which=which,
                employee_id=employee_id,
            )
            kept = _ask_to_keep(name, MODES[at_risk]) if at_risk else None
            drop_protection = bool(at_risk and not kept)
            pin, chosen_by_face = kept is Factor.PIN, kept is Factor.FACE
            if kept is Factor.BADGE:
                badge = click.prompt("File for the new badge", "badge.png", type=Path, err=True)
        results = [
            site.enroll(
                name,
                sources,
                modality=modality,
                face=face,
                finger=finger,
                which=which,
                dpi=dpi,
                replace=replace,
                allow_similar=allow_similar,
                consent=consent,
                pin=read_new_secret("PIN") if pin else None,
                badge=badge,
                login=login,
                chosen_by_face=chosen_by_face,
                prompt=warn,
                employee_id=employee_id,
                drop_protection=drop_protection,
            )
        ]
    else:
        raise click.UsageError("Give NAME and at least one SOURCE, or --from-dir DIR alone.")
    for result in results:
        _report(result, as_json=as_json)
    if badge:
        warn(f"Print {badge} and delete it. The site cannot make it again.")
    if not from_dir and isinstance(results[0], Enrolment):
        _offer_to_erase(site, results[0])
    failures = [result for result in results if isinstance(result, FailedEnrolment)]
    if from_dir:
        warn(f"Enrolled {len(results) - len(failures)} of {len(results)}.")
    if failures:
        sys.exit(failures[0].error.exit_code)


def _ask_to_keep(name: str, mode: Mode) -> Factor | None:
    question = f"{printable(name)} has a {factor_in_words(mode)}. Keep that protection?"
    return mode.factor if click.confirm(question, default=True, err=True) else None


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
    return "  ".join(parts + [view.status.replace("_", " ").upper()] * (view.status != "active"))


@click.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Erase NAME and their digests."""
    site = open_site()
    person = site.revoke(name)
    say(f"Revoked {person.name}; their name and digests are erased.")
    say(f"Their events keep only this ID: {person.id}")
    warn_until_synced(site)
