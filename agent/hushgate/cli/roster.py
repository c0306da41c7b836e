"""The command `roster`."""

import sys
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from hushgate.cli.badge import warn_to_print
from hushgate.cli.hints import with_hint
from hushgate.cli.options import batch_options, json_option, open_site
from hushgate.cli.output import counted, say, say_json, warn
from hushgate.errors import UsageError
from hushgate.site.roster.importing import RosterResult


@click.command()
@click.argument("file", metavar="FILE", required=False, type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@click.option("--add", is_flag=True, help="Add names that are new.")
@click.option("--resume", is_flag=True, help="Let the status 'active' end a suspension.")
@click.option("--column", multiple=True, metavar="HEADING=FIELD", help="Say what a column holds.")
@click.option("--ignore", multiple=True, metavar="HEADING", help="Leave a column out.")
@click.option("--sheet", metavar="NAME", help="Which sheet of a workbook to read.")
@click.option("--encoding", default="utf-8-sig", help="Such as cp1252. Default: UTF-8.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2027.")
@click.option("--photos", metavar="DIR", help="Enrol people from the pictures in this folder.")
@click.option("--modality", help="What the pictures show, if the site has several.")
@click.option("--consent", is_flag=True, help="Record that those pictured have consented.")
@batch_options
@click.option("--export", is_flag=True, help="Print everyone as CSV, in place of reading a file.")
@json_option
def roster(file: Path | None, export: bool, as_json: bool, **options: Any) -> None:
    """Set people's details from a CSV or .xlsx file, or export them."""
    if export == (file is not None):
        raise click.UsageError("Give either FILE or --export.")
    if file is None:
        click.echo(open_site().export_roster().encode(), nl=False)
        return
    columns = dict(map(_mapping, options.pop("column")))
    columns |= dict.fromkeys(options.pop("ignore"), "ignore")
    said: set[str] = set()
    with tqdm(unit="", leave=False, disable=None, delay=1) as bar:

        def progress(stage: str, done: int, total: int) -> None:
            bar.desc, bar.total = stage.capitalize(), total
            bar.update(done - bar.n)

        def prompt(message: str) -> None:
            said.add(message)
            warn(message)

        site = open_site()
        result = site.roster(file, columns=columns, progress=progress, prompt=prompt, **options)
    _warn_of_rows(result, said)
    if as_json:
        say_json(result)
    elif result:
        _say_changes(result)
    people = counted(len(result.changes), "person", "people")
    warn(f"Changed {people}." if result.applied else "Nothing was changed.")
    if result.applied and result.photos:
        enrolled = sum(photo.reason == "enrolled" for photo in result.photos)
        warn(f"Enrolled {enrolled:,} of {len(result.photos):,}.")
        if enrolled and options["badges"]:
            warn_to_print(options["badges"])
    failures = (photo.exit_code for photo in result.photos if photo.exit_code)
    sys.exit(next(failures, 0) if result else UsageError.exit_code)


def _mapping(text: str) -> tuple[str, str]:
    heading, _, field = text.rpartition("=")
    if not (heading.strip() and field.strip()):
        raise click.UsageError('Write --column "HEADING=FIELD", such as "Left on=last_day".')
    return heading, field.strip().lower().replace("-", "_").replace(" ", "_")


def _warn_of_rows(result: RosterResult, said: set[str]) -> None:
    if result.ignored_columns:
        warn(f"Ignored columns: {', '.join(result.ignored_columns)}.")
    for one in (*result.warnings, *result.faults):
        place = f"Line {one.line} ({one.name}): " if one.line else ""
        if one.message not in said:
            warn(place + with_hint(one.message, one.reason, "roster"))
    for photo in result.photos:
        if photo.message:
            failed = "Not enrolled. " if photo.exit_code else ""
            warn(f"Line {photo.line} ({photo.person}): {failed}{photo.message}")


def _say_changes(result: RosterResult) -> None:
    for change in result.changes:
        fields = [
            f"{one.field} {one.before or 'none'} -> {one.after or 'none'}" for one in change.details
        ]
        if change.added:
            fields.insert(0, "new")
        say(f"{change.person}: {', '.join(fields)}")
    for photo in result.photos:
        if not photo.exit_code:
            say(f"{photo.person}: {photo.reason.replace('_', ' ')} from {', '.join(photo.files)}")
