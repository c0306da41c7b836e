"""Reads a CSV file as labelled rows, and encodes those as an MPS's inputs."""

import difflib
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np

from hushgate.errors import UsageError
from hushgate.support.csv_reading import CsvFile, read_content
from hushgate.tabular.columns import Schema, Value, category_of, check_headings_differ
from hushgate_trainer.aliases import Array, ProgressCallback
from hushgate_trainer.mps import columns
from hushgate_trainer.mps.cells import Cells
from hushgate_trainer.mps.recipe import Recipe

MIN_ROWS = 20
MAX_CLASSES = 100
MAX_INPUTS = 1000
HELD_OUT_SHARE = 0.2
FORGOTTEN_RANGES = 4


@dataclass(frozen=True, eq=False)
class Encoded:
    schema: Schema
    inputs: Array = field(repr=False)  # (rows, sites), from 0 to 1
    is_category: Array


@dataclass(frozen=True, eq=False)
class Records:
    recipe: Recipe
    values: dict[str, list[Value]] = field(repr=False)
    target: str
    classes: tuple[str, ...]
    labels: Array = field(repr=False)
    units: dict[str, str] = field(default_factory=dict)

    def split(self) -> tuple[Array, Array]:
        """Return the training rows and the held-out rows, with each class in proportion."""
        order = np.random.default_rng(self.recipe.seed).permutation(len(self.labels))
        order = order[np.argsort(self.labels[order], kind="stable")]
        every = round(1 / HELD_OUT_SHARE)
        is_held = np.arange(len(order)) % every == every - 1
        return np.sort(order[~is_held]), np.sort(order[is_held])

    def groups(self, name: str) -> Array:
        """Return each row's group number in a column. A numeric column is cut into equal ranges."""
        values = self.values[find(name, list(self.values))]
        if not columns.is_number(values):
            return np.unique(list(map(category_of, values)), return_inverse=True)[1]
        numbers = np.array(values, np.float64)
        low, high = np.nanquantile(numbers, [0.01, 0.99])
        edges = np.linspace(low, high, FORGOTTEN_RANGES + 1)[1:-1]
        return np.where(np.isnan(numbers), FORGOTTEN_RANGES, np.searchsorted(edges, numbers))

    def encode(self, rows: Array, without: str | None, progress: ProgressCallback) -> Encoded:
        """Encode every row, using column descriptions that come from the given rows only."""
        names, described, parts = list(self.values), [], []
        as_categories = {find(one, names) for one in self.recipe.categorical}
        for name, values in self.values.items():
            if without and name == find(without, names):
                continue
            seen = [values[row] for row in rows]
            is_forced = name in as_categories
            if reason := None if is_forced else columns.why_unusable(name, seen):
                progress(f"Left out {name}: {reason}.")
                continue
            if columns.is_number(seen) and not is_forced:
                column = columns.describe_number(name, seen, self.recipe.pieces)
            else:
                column = columns.describe_categories(name, seen)
            if not column.is_category:
                progress(f"Left out {name}: too few rows share a value, or too few differ.")
                continue
            described.append(msgspec.structs.replace(column, unit=self.units.get(name, "")))
            if sum(len(one.is_category) for one in described) > MAX_INPUTS:
                problem = f"The columns give over {MAX_INPUTS:,} inputs."
                raise UsageError("too_large", problem, "Leave some out with --ignore.")
            inputs = {value: column.inputs(value) for value in set(values)}
            parts.append(np.array([inputs[value] for value in values], np.float32))
        if not described:
            raise UsageError("bad_table", f"No column is left to predict {self.target} from.")
        is_category = np.concatenate([one.is_category for one in described])
        schema = Schema(tuple(described), self.target, self.classes)
        return Encoded(schema, np.hstack(parts), is_category)


def equal_shares(groups: Array, random: np.random.Generator) -> Array:
    """Return the places of as many rows from each group as the smallest has, drawn at random.

    Weighting would keep every row, but a model is then noisier on the rarer group, which shows.
    """
    places = [np.flatnonzero(groups == one) for one in np.unique(groups)]
    count = min(map(len, places))
    return np.sort(np.concatenate([random.choice(one, count, replace=False) for one in places]))


def find(name: str, header: list[str]) -> str:
    folded = {category_of(one): one for one in header}
    if (wanted := category_of(name)) in folded:
        return folded[wanted]
    near = difflib.get_close_matches(wanted, folded, 1)
    hint = f"Did you mean {folded[near[0]]}?" if near else f"There are: {', '.join(header[:40])}."
    raise UsageError("unknown_column", f"There is no input column {name}.", hint)


def read_records(recipe: Recipe, progress: ProgressCallback) -> Records:
    path, wanted = Path(recipe.data), category_of(recipe.target)
    table = CsvFile(
        read_content(path), str(path), recipe.encoding, lambda cell: category_of(cell) == wanted
    ).table()
    header = [" ".join(name.split()) for name in table.header]
    check_headings_differ(header)
    target, cells = find(recipe.target, header), Cells(table, recipe.decimal, progress)
    answers = [category_of(one) for one in cells.column(header.index(target), may_have_unit=False)]
    # Joined exports repeat their header.
    kept = [row for row, answer in enumerate(answers) if answer not in ("", category_of(target))]
    if len(kept) < len(answers):
        progress(f"Left out {len(answers) - len(kept):,} rows that have no {target}.")
    classes, labels = np.unique([answers[row] for row in kept], return_inverse=True)
    _check_target(target, len(classes), len(kept))
    for name, count in zip(classes.tolist(), np.bincount(labels).tolist(), strict=True):
        if count < columns.MIN_ROWS_PER_CATEGORY:
            line = table.rows[answers.index(name)].line
            progress(
                f"{target}: the class {name} is in only {count} of the rows, from line {line}. "
                "If it is a slip, correct it: the bundle lists every class."
            )
    ignored = {target, *(find(name, header) for name in recipe.ignore)}
    values = {}
    for place, name in enumerate(header):
        if not name:
            progress(f"Left out column {place + 1}: it has no heading.")
        elif name not in ignored:
            column = cells.column(place)
            values[name] = [column[row] for row in kept]
    units = {header[place]: unit for place, unit in cells.units.items()}
    return Records(recipe, values, target, tuple(classes.tolist()), labels, units)


def _check_target(target: str, classes: int, rows: int) -> None:
    if classes == 1:
        problem = f"{target} has a single class, so there is nothing to learn."
        raise UsageError("bad_target", problem, "Add rows of another.")
    if rows < MIN_ROWS:
        problem = f"Training needs {MIN_ROWS} rows with a value for {target}; there are {rows}."
        raise UsageError("bad_table", problem, "Add rows.")
    if classes > min(MAX_CLASSES, rows / 4):
        problem = f"{target} has {classes:,} different values in {rows:,} rows."
        raise UsageError("bad_target", problem, "The target must be a class; group its values.")
