"""Decides whether each of a table's columns holds numbers or categories, and reads it so."""

from collections import Counter
from functools import cache

from hushgate.support.csv_reading import TextTable
from hushgate.tabular.columns import (
    MarkEvidence,
    Value,
    read_number,
    read_text,
    split_unit,
    unclear_mark,
)
from hushgate_trainer.aliases import ProgressCallback
from hushgate_trainer.mps.columns import MAX_CODES

# A column is numeric if at least this share of its filled cells are.
NUMERIC_SHARE = 0.9


class Cells:
    def __init__(self, table: TextTable, decimal: str | None, progress: ProgressCallback) -> None:
        self._table, self._decimal, self._progress = table, decimal, progress
        self._evidence = cache(self._gather_evidence)
        # By a column's place, the unit that `column` took off its numbers.
        self.units: dict[int, str] = {}

    def column(self, place: int, *, may_have_unit: bool = True) -> list[Value]:
        """Return a column as all numbers or all text, with None for a missing value."""
        cells = [row.cells[place] for row in self._table.rows]
        texts = {cell: text for cell in set(cells) if (text := read_text(cell))}
        point = self._decimal or self._point(place)
        parts = {cell: split_unit(text) for cell, text in texts.items()}
        # A few values with one ending, such as 1a and 2a, are names.
        unit, count = max(
            Counter(one for _, one in parts.values()).items(),
            key=lambda one: one[::-1],
            default=("", 0),
        )
        unit = unit if may_have_unit and count > MAX_CODES else ""
        numbers = {
            cell: read_number(digits, point) if own_unit in ("", unit) else None
            for cell, (digits, own_unit) in parts.items()
        }
        filled = [at for at, cell in enumerate(cells) if cell in texts]
        odd = [at for at in filled if numbers[cells[at]] is None]
        if len(odd) > (1 - NUMERIC_SHARE) * len(filled):
            return [texts.get(cell) for cell in cells]
        self.units[place] = unit
        if odd:
            self._progress(
                f"{self._table.header[place]}: cells that are not numbers count as missing: "
                f"{len(odd):,}, from line {self._table.rows[odd[0]].line}."
            )
        return [numbers.get(cell) for cell in cells]

    def _gather_evidence(self, place: int) -> MarkEvidence:
        evidence = MarkEvidence()
        evidence.add(row.cells[place] for row in self._table.rows)
        return evidence

    def _point(self, place: int) -> str:
        evidence, places = self._evidence(place), range(len(self._table.header))
        point = evidence.mark(lambda: sum(self._evidence(other).votes for other in places))
        if point or "," not in evidence.unclear:
            return point or "."
        cell = evidence.unclear[","]
        line = next(row.line for row in self._table.rows if row.cells[place] == cell)
        hint = "Give --decimal , or --decimal . to say which is the decimal mark."
        raise unclear_mark(self._table.header[place], f"line {line}", cell, hint, "bad_table")
