"""The command `score`."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import click

from hushgate.cli.options import FILE, FOLDER, OUT_FILE, json_option
from hushgate.cli.output import counted, say_lines, warn
from hushgate.errors import UsageError
from hushgate.support.files import replacing
from hushgate.tabular.model import ScoredFile, TableModel, scored_csv, scored_json


@click.command()
@click.argument("bundle", type=FOLDER)
@click.argument("file", type=FILE)
@click.option("--out", type=OUT_FILE, help="Default: standard output.")
@click.option("--replace", is_flag=True, help="Replace --out if it exists.")
@click.option("--encoding", default="utf-8-sig", help="Such as cp1252 or utf-16.")
@click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if unclear.")
@click.option("--signer", metavar="HEX", help="Fail unless this key signed the bundle.")
@json_option
def score(
    bundle: Path,
    file: Path,
    out: Path | None,
    replace: bool,
    encoding: str,
    decimal: str | None,
    signer: str | None,
    as_json: bool,
) -> None:
    """Add a table model's predictions to each row of the CSV FILE. It needs no site."""
    if out is None:
        _check_standard_output(file)
    else:
        _check_out(out, bundle, file, replace)
    model = TableModel(bundle, signer and signer.strip().lower())
    scored = ScoredFile(model, file, encoding, decimal)
    for note in scored.heading_notes():
        warn(note)
    lines = scored_json(scored) if as_json else scored_csv(scored)
    if out is None:
        say_lines(lines)
    else:
        with replacing(out.resolve()) as draft, draft.open("w", -1, "utf-8", newline="") as stream:
            stream.writelines(lines)
    for note, rows, line in scored.cell_notes():
        warn(f"{counted(rows, 'row')}, from line {line}: {note}.")
    if out is not None:
        warn(f"Wrote {counted(scored.rows, 'row')} to {out}.")


def _check_out(out: Path, bundle: Path, file: Path, replace: bool) -> None:
    if out.exists() and out.samefile(file):
        raise UsageError("bad_options", f"{out} is the file to score.", "Name another --out.")
    if out.resolve().is_relative_to(bundle.resolve()):
        problem = f"{out} is in the bundle, which must stay as it was signed."
        raise UsageError("bad_options", problem, "Name another --out.")
    if out.exists() and not out.is_file():
        raise UsageError("bad_options", f"{out} is not an ordinary file.", "Leave out --out.")
    if out.exists() and not replace:
        raise UsageError("file_exists", f"{out} exists.", "Name a new file, or replace this one.")


def _check_standard_output(file: Path) -> None:
    with suppress(OSError):  # A caller's own stream may have no descriptor.
        if os.path.samestat(os.fstat(sys.stdout.fileno()), file.stat()):
            raise UsageError("bad_options", f"The output is sent to {file} itself.", "Use --out.")
