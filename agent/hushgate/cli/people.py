"""The commands `enroll`, `list` and `revoke`."""

import sys
from pathlib import Path
from typing import Any, get_args

import click

from hushgate.cli.badge import (
    WITH_HELP,
    can_show_badge,
    deliver,
    present_badge,
    report_warnings,
    warn_to_print,
)
from hushgate.cli.hints import explain
from hushgate.cli.options import (
    at_terminal,
    batch_options,
    dpi_option,
    face_option,
    finger_option,
    json_option,
    modality_option,
    open_site,
    read_secret,
    warn_until_synced,
)
from hushgate.cli.output import counted, progress_bar, say, say_each, say_json, warn, warn_skipped
from hushgate.credentials.protection import factor_in_words
from hushgate.encode import FINGERS, FURTHER_FINGERS
from hushgate.errors import RefusedError
from hushgate.records.modes import MODES, Factor
from hushgate.records.people import PersonView, Status
from hushgate.records.results import Enrolment, FailedEnrolment
from hushgate.site import Site
from hushgate.support.text import printable

DECIDE_PROTECTION = ("badge", "with_badge", "card_first", "chosen_by_face", "drop_protection")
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
@batch_options
@modality_option
@face_option
@finger_option
@click.option(
    "--which",
    type=click.Choice((*FINGERS, *FURTHER_FINGERS), case_sensitive=False),
    multiple=True,
    metavar="FINGER",
    help="Label the finger, such as right-index. For several fingers, repeat it in their order.",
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
    help="Write their new badge here, to print and delete. At a terminal it is shown instead.",
)
@click.option("--with", "with_badge", metavar="BADGE", help=WITH_HELP)
@click.option("--card-first", is_flag=True, help="Their card says who, and the sample confirms it.")
@click.option("--login", is_flag=True, help="With --badge: also allow `hushgate prove`.")
@click.option("--chosen-by-face", is_flag=True, help="The face only chooses the finger's salt.")
@click.option("--id", "employee_id", metavar="ID", help="Their employee ID. Namesakes need one.")
@click.option("--drop-protection", is_flag=True, help="With --replace: let their PIN or badge go.")
@click.option("--erase-others", is_flag=True, help="With --replace: erase all under the old badge.")
@json_option
def enroll(
    name: str | None,
    sources: tuple[str, ...],
    from_dir: Path | None,
    badges: Path | None,
    stickers: bool,
    pin: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Enrol NAME from images, videos, folders, a camera or a reader."""
    has_sources = bool(sources or options["face"] or options["finger"])
    if from_dir and name is None and not has_sources:
        if pin:
            raise click.UsageError("--from-dir cannot ask for PINs. Enrol those people one by one.")
        if options["badge"]:
            raise click.UsageError("--badge is for one person. Give --badges OUT.pdf.")
        _enrol_folder(from_dir, options | {"badges": badges, "stickers": stickers}, as_json=as_json)
    elif not from_dir and name is not None and has_sources:
        if badges or stickers:
            raise click.UsageError("--badges is for --from-dir. Give --badge OUT.png.")
        _enrol_one(name, sources, options, wants_pin=pin, as_json=as_json)
    else:
        raise click.UsageError("Give NAME and at least one SOURCE, or --from-dir DIR alone.")


def _enrol_folder(folder: Path, options: dict[str, Any], *, as_json: bool) -> None:
    results = open_site().enroll_from_dir(
        folder, progress=progress_bar("Enrolling"), prompt=warn, **options
    )
    for result in results:
        _report(result, as_json=as_json)
    failures = [result for result in results if isinstance(result, FailedEnrolment)]
    warn(f"Enrolled {len(results) - len(failures)} of {len(results)}.")
    if options["badges"] and any(results):
        warn_to_print(options["badges"])
    if failures:
        sys.exit(failures[0].error.exit_code)


def _enrol_one(
    name: str, sources: tuple[str, ...], options: dict[str, Any], *, wants_pin: bool, as_json: bool
) -> None:
    site = open_site()
    if options["with_badge"]:
        options["with_badge"] = present_badge(options["with_badge"])
    if not (wants_pin or any(options[key] for key in DECIDE_PROTECTION)):
        if not site.settings.walk_up:
            options["badge"] = True if can_show_badge() else None
        elif options["replace"] and at_terminal():
            wants_pin = _ask_to_keep(site, name, sources, options) is Factor.PIN
    pin = read_secret("PIN", confirm=True) if wants_pin else None
    try:
        result = site.enroll(name, sources, pin=pin, prompt=warn, **options)
    except RefusedError as error:  # This one comes before any sample is taken.
        may_ask = error.reason == "would_erase" and at_terminal()
        if not (may_ask and click.confirm(f"{printable(error.problem)} Go on?", err=True)):
            raise
        options["erase_others"] = True
        result = site.enroll(name, sources, pin=pin, prompt=warn, **options)
    deliver(result, options["badge"])
    _report(result, as_json=as_json)
    _offer_to_erase(site, result)


def _ask_to_keep(
    site: Site, name: str, sources: tuple[str, ...], options: dict[str, Any]
) -> Factor | None:
    """Offer to keep the mode that they have, and put the answer into `options`."""
    if (at_risk := site.protection_at_risk(name, sources, **options)) is None:
        return None
    mode = MODES[at_risk]
    question = f"{printable(name)} has a {factor_in_words(mode)}. Keep that protection?"
    kept = mode.factor if click.confirm(question, default=True, err=True) else None
    options["drop_protection"] = kept is None
    options["chosen_by_face"], options["card_first"] = kept is Factor.FACE, kept is Factor.CARD
    if kept is Factor.BADGE:
        question = "File for the new badge"
        options["badge"] = can_show_badge() or click.prompt(question, err=True)
    return kept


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
    report_warnings(result)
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
    say_each(views, _line, as_json=as_json)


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
