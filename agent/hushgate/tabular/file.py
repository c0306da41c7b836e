"""Scores a CSV file of any length: one pass checks it, and a second gives the predictions."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from itertools import count, islice, starmap
from pathlib import Path

from hushgate.errors import UsageError
from hushgate.support.csv_reading import CsvFile, Row
from hushgate.support.csv_writing import csv_lines, guarded, unguarded
from hushgate.tabular.columns import (
    LISTED_NAMES,
    MarkEvidence,
    category_of,
    match_headings,
    unclear_mark,
)
from hushgate.tabular.model import BATCH, NOTES, Prediction, TableModel

CELL_NOTES = ("empty", "unreadable", "unseen")
NO_VALUES = "no usable value, so no prediction"
DIGITS = 4
# A spreadsheet takes these as numbers, so a guard would only turn them into text.
SIGNED_NUMBER = re.compile(r"[+-][\d.,]*\d(?:[eE][+-]?\d+)?%?", re.ASCII)


class ScoredFile:
    """A checked file. A loop over it gives each row, as wide as `header`, and its prediction."""

    def __init__(self, model: TableModel, path: Path, encoding: str, decimal: str | None) -> None:
        self.schema, self._model = model.schema, model
        names = {category_of(column.name) for column in model.schema.columns}
        self._file = CsvFile(
            path, str(path), encoding, lambda cell: category_of(unguarded(cell)) in names
        )
        self.separator = self._file.separator
        self._header_line, headings = self._file.header()
        self.header = list(map(unguarded, headings))
        place = f"the header of {path} (line {self._header_line})"
        self._headings = match_headings(model.schema, self.header, place)
        self._evidence = [MarkEvidence() for _ in self.header]
        self.rows = 0
        for batch in self._batches():
            self.rows += len(batch)
            columns = zip(*(row.cells for row in batch), strict=True)
            for evidence, cells in zip(self._evidence, columns, strict=True):
                evidence.add(cells)
        if not self.rows:
            raise UsageError("bad_table", f"{path} has no rows below its header.", "Add rows.")
        self._votes = sum(one.votes for one in self._evidence)
        self.decimal = decimal or ("," if self._votes < 0 else ".")
        self._marks = [decimal or self._mark(column) for column in range(len(model.readers))]
        self._counts: Counter[str] = Counter()
        self._first_lines: dict[str, int] = {}

    def __iter__(self) -> Iterator[tuple[Row, Prediction]]:
        self._counts.clear()
        for batch in self._batches():
            table = [(self._headings, row.cells) for row in batch]
            for row, found in zip(batch, self._model.score_cells(table, self._marks), strict=True):
                unusable = len(found.missing) + len(found.empty) + len(found.unreadable)
                if unusable == len(self.schema.columns):
                    found = replace(found, label=None, probabilities={})
                for note in _row_notes(found):
                    self._counts[note] += 1
                    self._first_lines.setdefault(note, row.line)
                yield row, found

    def heading_notes(self) -> Iterator[str]:
        unknown = {category_of(name): name for name in self._headings.unknown}
        for name in self._headings.missing:
            near = get_close_matches(category_of(name), unknown, 1)
            hint = f" If {unknown[near[0]]} is that column, rename it." if near else ""
            yield f"The column {name} is missing, and counts as empty in every row.{hint}"
        if names := list(unknown.values()):
            more = " and others" if len(names) > LISTED_NAMES else ""
            yield f"The model does not use: {', '.join(names[:LISTED_NAMES])}{more}."

    def cell_notes(self) -> list[tuple[str, int, int]]:
        """Return each note on the rows scored so far, with its count of rows and its first line."""
        return [(note, rows, self._first_lines[note]) for note, rows in self._counts.items()]

    def _batches(self) -> Iterator[list[Row]]:
        rows = self._rows()
        while batch := list(islice(rows, BATCH)):
            yield batch

    def _rows(self) -> Iterator[Row]:
        width, folded = len(self.header), list(map(category_of, self.header))
        for line, cells in self._file:
            if line <= self._header_line:
                continue
            if len(cells) > width:
                raise UsageError(
                    "bad_table",
                    f"Line {line} has {len(cells)} cells, and the header has {width}.",
                    "Put quotes round a cell that holds the separator, or add the missing heading.",
                )
            cells = [*map(unguarded, cells), *[""] * (width - len(cells))]
            # Joined exports repeat their header.
            if category_of(cells[-1]) != folded[-1] or list(map(category_of, cells)) != folded:
                yield Row(line, cells)

    def _mark(self, column: int) -> str:
        if (at := self._headings.places[column]) is None:
            return "."
        mark, unclear = self._model.readers[column].mark(self._evidence[at], lambda: self._votes)
        if unclear:
            line = next(row.line for row in self._rows() if row.cells[at] == unclear)
            raise unclear_mark(self.header[at], f"line {line}", unclear, "Name the decimal mark.")
        return mark


def _row_notes(found: Prediction) -> list[str]:
    if found.label is None:
        return [NO_VALUES]
    return [f"{name}: {NOTES[note]}" for note in CELL_NOTES for name in getattr(found, note)]


def scored_csv(scored: ScoredFile) -> Iterator[str]:
    """Return the input's columns and the answers, in the notation that its spreadsheet reads."""
    separator, classes = ";" if scored.separator == ";" else ",", scored.schema.classes
    mark = scored.decimal if separator == ";" else "."
    added = [f"predicted {scored.schema.target}", *(f"probability {one}" for one in classes)]
    header = [*scored.header, *_unused([*added, "scoring notes"], scored.header)]

    def cells(row: Row, found: Prediction) -> list[str]:
        shares = [f"{one:.{DIGITS}f}".replace(".", mark) for one in found.probabilities.values()]
        notes = [*(f"{name}: {NOTES['missing']}" for name in found.missing), *_row_notes(found)]
        return [*row.cells, found.label or "", *(shares or [""] * len(classes)), "; ".join(notes)]

    return csv_lines(
        header, starmap(cells, scored), separator=separator, guard=_guarded_unless_number
    )


def scored_json(scored: ScoredFile) -> Iterator[str]:
    for row, found in scored:
        shares = {name: round(share, DIGITS) for name, share in found.probabilities.items()}
        yield json.dumps({"line": row.line, **vars(found), "probabilities": shares}) + "\n"


def _unused(names: list[str], header: list[str]) -> list[str]:
    """Number the new headings if the file has them already, as one that was scored before does."""
    taken = set(map(category_of, header))
    choices = ([f"{one} ({n})" if n > 1 else one for one in names] for n in count(1))
    return next(one for one in choices if taken.isdisjoint(map(category_of, one)))


def _guarded_unless_number(cell: str) -> str:
    return cell if cell.isalnum() or SIGNED_NUMBER.fullmatch(cell) else guarded(cell)
