"""Runs a table bundle on rows or a CSV file: values become the MPS's inputs, logits a class."""

import json
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache
from itertools import chain, count, islice, starmap
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from hushgate.encode.bundle import check_bundle
from hushgate.encode.runtime import Network, read_model
from hushgate.errors import SiteError, UsageError
from hushgate.support.csv_reading import CsvFile, Row
from hushgate.support.csv_writing import csv_lines, guarded, unguarded
from hushgate.tabular.columns import (
    LISTED_NAMES,
    CellInputs,
    ColumnReader,
    HeadingMatch,
    MarkEvidence,
    Schema,
    category_of,
    match_headings,
    unclear_mark,
)

MPS_FILE = "mps.onnx"
BATCH = 1024
# Each of a prediction's lists of columns, in words.
NOTES = {
    "missing": "not given",
    "unknown": "not a column of the model",
    "empty": "empty",
    "unreadable": "not a number",
    "unseen": "a value that was rare or absent in training",
}

CELL_NOTES = ("empty", "unreadable", "unseen")
NO_VALUES = "no usable value, so no prediction"
DIGITS = 4
# A spreadsheet takes these as numbers, so a guard would only turn them into text.
SIGNED_NUMBER = re.compile(r"[+-][\d.,]*\d(?:[eE][+-]?\d+)?%?", re.ASCII)


class TableWarning(UserWarning):
    """A row given to `predict` did not fit the model's columns."""


@dataclass(frozen=True)
class Prediction:
    # None only for a file's row that has no usable value.
    label: str | None
    probabilities: dict[str, float]
    # The model's columns that the row does not name, and the row's that the model does not use.
    missing: tuple[str, ...] = ()
    unknown: tuple[str, ...] = ()
    # The columns that hold a gap, something other than the number expected, or a new category.
    empty: tuple[str, ...] = ()
    unreadable: tuple[str, ...] = ()
    unseen: tuple[str, ...] = ()


class TableModel:
    def __init__(self, folder: str | os.PathLike[str], signer: str | None = None) -> None:
        folder = Path(folder)
        self.manifest = check_bundle(folder, signer)
        try:
            self.schema = msgspec.convert(self.manifest.preprocessing, Schema)
        except msgspec.ValidationError:
            problem = f"{folder} is a {self.manifest.kind} bundle."
            raise UsageError("bad_model", problem, "Name one from `hushgate-train mps`.") from None
        self._network = Network(read_model(folder / MPS_FILE, ""))
        self.readers = [ColumnReader(column) for column in self.schema.columns]

    def predict(
        self, rows: Iterable[Mapping[str, object]], *, decimal: str | None = None
    ) -> list[str]:
        """Return each row's class. Whatever did not fit the model gives one `TableWarning`."""
        predictions = self.score(rows, decimal=decimal)
        faults = dict.fromkeys(
            f"{name}: {words}"
            for note, words in NOTES.items()
            if note != "empty"
            for one in predictions
            for name in getattr(one, note)
        )
        if faults:
            warnings.warn(f"{'; '.join(faults)}. `score` says in which rows.", TableWarning, 2)
        return [str(one.label) for one in predictions]

    def score(
        self, rows: Iterable[Mapping[str, object]], *, decimal: str | None = None
    ) -> list[Prediction]:
        """Return each row's class and probabilities, with whatever did not fit the model."""
        if decimal not in (None, ".", ","):
            raise UsageError("bad_options", 'The decimal mark is "." or ",".')
        matched: dict[tuple[str, ...], HeadingMatch] = {}
        table: list[tuple[HeadingMatch, list[object]]] = []
        for number, row in enumerate(rows, 1):
            items = _items(row, number)
            names = tuple(str(name) for name, _ in items)
            if names not in matched:
                matched[names] = match_headings(self.schema, names, f"row {number}")
            table.append((matched[names], [value for _, value in items]))
        return self.score_cells(
            table, [decimal] * len(self.readers) if decimal else self._marks(table)
        )

    def score_cells(
        self, table: Sequence[tuple[HeadingMatch, Sequence[object]]], marks: Sequence[str]
    ) -> list[Prediction]:
        """Score rows whose headings are matched, given each column's decimal mark."""
        predictions, classes = [], self.schema.classes
        for start in range(0, len(table), BATCH):
            part = table[start : start + BATCH]
            readings = [
                [
                    reader.absent if at is None else reader.read(cells[at], mark)
                    for reader, at, mark in zip(self.readers, headings.places, marks, strict=True)
                ]
                for headings, cells in part
            ]
            for (headings, _), row, shares in zip(part, readings, self._run(readings), strict=True):
                notes: dict[str, Any] = {"missing": headings.missing, "unknown": headings.unknown}
                for column, reading in zip(self.schema.columns, row, strict=True):
                    if reading.note:
                        notes[reading.note] = (*notes.get(reading.note, ()), column.name)
                label = classes[shares.index(max(shares))]
                predictions.append(
                    Prediction(label, dict(zip(classes, shares, strict=True)), **notes)
                )
        return predictions

    def _run(self, readings: list[list[CellInputs]]) -> list[list[float]]:
        inputs = [list(chain.from_iterable(one.inputs for one in row)) for row in readings]
        logits = self._network.run(np.array(inputs, np.float32))[0].astype(np.float64)
        is_whole = logits.size and logits.shape == (len(inputs), len(self.schema.classes))
        if not (is_whole and np.isfinite(logits).all()):
            raise SiteError("bad_model", "The MPS's output is wrong.", "Export it again.")
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return (odds / odds.sum(axis=1, keepdims=True)).tolist()

    def _marks(self, table: list[tuple[HeadingMatch, list[object]]]) -> list[str]:
        @cache
        def table_votes() -> int:
            whole = MarkEvidence()
            whole.add(cell for _, cells in table for cell in cells if isinstance(cell, str))
            return whole.votes

        marks = []
        for column, reader in enumerate(self.readers):
            places = ((headings.places[column], cells) for headings, cells in table)
            values = (None if at is None else cells[at] for at, cells in places)
            texts = [value if isinstance(value, str) else "" for value in values]
            evidence = MarkEvidence()
            evidence.add(texts)
            mark, unclear = reader.mark(evidence, table_votes)
            if unclear:
                hint = 'Give decimal="," or decimal="." to say which is the decimal mark.'
                place = f"row {texts.index(unclear) + 1}"
                raise unclear_mark(reader.column.name, place, unclear, hint)
            marks.append(mark)
        return marks


def _items(row: Any, number: int) -> list[tuple[object, object]]:
    if not hasattr(row, "items"):
        problem = f"Row {number} is a {type(row).__name__}, which has no headings."
        raise UsageError(
            "bad_table", problem, 'Give a list of dictionaries, such as [{"age": 60}].'
        )
    return list(row.items())


class ScoredFile:
    """Scores a CSV file of any length: one pass checks it, and a second gives the predictions.

    A loop over it gives each row, as wide as `header`, and its prediction.
    """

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
