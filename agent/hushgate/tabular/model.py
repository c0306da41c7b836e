"""Runs a table bundle: a row's values become the MPS's inputs, and its logits a class."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from hushgate.encode.bundle import check_bundle
from hushgate.encode.runtime import Network, read_model
from hushgate.errors import SiteError, UsageError
from hushgate.tabular.columns import (
    CellInputs,
    ColumnReader,
    HeadingMatch,
    MarkEvidence,
    Schema,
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
