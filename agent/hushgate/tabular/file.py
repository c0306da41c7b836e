"""Scores a CSV file of any length: one pass checks it, and a second gives the predictions."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from hushgate.errors import UsageError
from hushgate.support.csv_reading import Row
from hushgate.support.csv_streaming import CsvFile
from hushgate.support.csv_writing import unguarded
from hushgate.tabular.cells import MarkEvidence, category_of, unclear_mark
from hushgate.tabular.model import BATCH, NOTES, Prediction, TableModel
from hushgate.tabular.rows import LISTED_NAMES, match_headings

CELL_NOTES = ("empty", "unreadable", "unseen")
NO_VALUES = "no usable value, so no prediction"


class ScoredFile:
    """A checked file. A loop over it gives each row, as wide as `header`, and its prediction."""

    def __init__(self, model: TableModel, path: Path, encoding: str, decimal: str | None) -> None:
        self.schema, self._model = model.schema, model
        names = {category_of(column.name) for column in model.schema.columns}
        self._file = CsvFile(path, encoding, lambda cell: category_of(unguarded(cell)) in names)
        self.separator = self._file.separator
        self.header = list(map(unguarded, self._file.header.cells))
        place = f"the header of {path} (line {self._file.header.line})"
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
                for note in row_notes(found):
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
        return [(note, count, self._first_lines[note]) for note, count in self._counts.items()]

    def _batches(self) -> Iterator[list[Row]]:
        rows = self._rows()
        while batch := list(islice(rows, BATCH)):
            yield batch

    def _rows(self) -> Iterator[Row]:
        width, folded = len(self.header), list(map(category_of, self.header))
        for line, cells in self._file:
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


def row_notes(found: Prediction) -> list[str]:
    if found.label is None:
        return [NO_VALUES]
    return [f"{name}: {NOTES[note]}" for note in CELL_NOTES for name in getattr(found, note)]
