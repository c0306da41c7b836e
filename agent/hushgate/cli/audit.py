"""The command `audit`."""

import os
from pathlib import Path

import click

from hushgate.cli.options import json_option, modality_option, open_site
from hushgate.cli.output import say, say_json, warn, warn_skipped
from hushgate.diagnostics.audit import DEFAULT_EFFORT, DEFAULT_PEOPLE
from hushgate.diagnostics.audit.page import page, store_verdict
from hushgate.support.files import write_private


@click.command(context_settings={"show_default": True})
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), default="hushgate-audit.html"
)
@click.option("--people", type=click.IntRange(3, 1000), default=DEFAULT_PEOPLE, help="At most.")
@click.option(
    "--effort",
    type=click.IntRange(14, 34),
    default=DEFAULT_EFFORT,
    help="Each recovery gives up after 2 to this power hashes.",
)
@modality_option
@json_option
def audit(
    folder: Path, out: Path, people: int, effort: int, modality: str | None, as_json: bool
) -> None:
    """Measure what a thief would get, on throw-away enrolments of DIR/<person>/<files>."""
    if not os.access(out.parent, os.W_OK):
        raise click.UsageError("--out needs a folder that you can write.")
    found = open_site().audit(folder, modality=modality, people=people, effort=effort, tell=warn)
    warn_skipped(found.skipped)
    write_private(out, page(found).encode())
    if as_json:
        return say_json(found)
    for one in found.modes:
        picked, chance = one.with_key.picked, one.with_key.chance
        say(
            f"{one.mode}: a thief with the key picks {picked:.0%} of records (chance {chance:.0%})."
        )
    say(store_verdict(found.store_thefts))
    return say(f"The full report is {out}.")
