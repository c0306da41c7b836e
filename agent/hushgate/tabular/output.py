"""Writes a scored file as CSV or as lines of JSON."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import count

from hushgate.support.csv_writing import BYTE_ORDER_MARK, FORMULA_START
from hushgate.support.text import printable
from hushgate.tabular.cells import category_of
from hushgate.tabular.file import ScoredFile, row_notes
from hushgate.tabular.model import NOTES

DIGITS = 4
# A spreadsheet takes these as numbers, so a guard would only turn them into text.
SIGNED_NUMBER = re.compile(r"[+-][\d.,]*\d(?:[eE][+-]?\d+)?%?", re.ASCII)


def scored_csv(scored: ScoredFile) -> Iterator[str]:
    """Yield the input's columns and the answers, in the notation that its spreadsheet reads."""
    separator, classes = ";" if scored.separator == ";" else ",", scored.schema.classes
    mark = scored.decimal if separator == ";" else "."
    added = [f"predicted {scored.schema.target}", *(f"probability {one}" for one in classes)]
    added = _unused([*added, "scoring notes"], scored.header)
    yield BYTE_ORDER_MARK + _line([*scored.header, *added], separator)
    for row, found in scored:
        shares = [f"{one:.{DIGITS}f}".replace(".", mark) for one in found.probabilities.values()]
        notes = [*(f"{name}: {NOTES['missing']}" for name in found.missing), *row_notes(found)]
        answer = [found.label or "", *(shares or [""] * len(classes)), "; ".join(notes)]
        yield _line([*row.cells, *answer], separator)


def scored_json(scored: ScoredFile) -> Iterator[str]:
    for row, found in scored:
        shares = {name: round(share, DIGITS) for name, share in found.probabilities.items()}
        yield json.dumps({"line": row.line, **vars(found), "probabilities": shares}) + "\n"


def _unused(names: list[str], header: list[str]) -> list[str]:
    """Number the new headings if the file has them already, as one that was scored before does."""
    taken = set(map(category_of, header))
    choices = ([f"{one} ({n})" if n > 1 else one for one in names] for n in count(1))
    return next(one for one in choices if taken.isdisjoint(map(category_of, one)))


def _line(cells: Iterable[str], separator: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow(map(_as_text, cells))
    return line.getvalue()


def _as_text(cell: str) -> str:
    if cell.isalnum() or SIGNED_NUMBER.fullmatch(cell):
        return cell
    return FORMULA_START.sub(r"\1'", printable(cell))
