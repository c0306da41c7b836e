"""Describes a table model's columns, and how a value becomes the MPS's inputs."""

from itertools import pairwise
from math import isfinite

import msgspec

from hushgate.tabular.cells import Value, category_of

# The paper draws a category's input from [0, 0.45] or [0.55, 1]. These are the middles.
NO, YES = 0.225, 0.775


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str
    # A number has an input for each stretch between knots, rising from 0 to 1 along it.
    knots: tuple[float, ...] = ()
    # Each of these has an input that says whether the value is it. "" is a missing value.
    categories: tuple[str, ...] = ()
    # A column of two values has an input for only one. This holds the other, or nothing if the
    # rest were rare. It is None beside several categories, and in a bundle that does not say.
    other: tuple[str, ...] | None = None
    # The unit that followed the column's numbers in training, such as "kg".
    unit: str = ""

    def __post_init__(self) -> None:
        if not all(low < high and isfinite(high - low) for low, high in pairwise(self.knots)):
            raise ValueError("knots must rise")

    def inputs(self, value: Value) -> list[float]:
        rises = [
            min(max((value - low) / (high - low), 0), 1) if isinstance(value, float | int) else 0.5
            for low, high in pairwise(self.knots)
        ]
        name = category_of(value) if self.categories else ""
        return rises + [YES if name == category_of(one) else NO for one in self.categories]

    @property
    def is_category(self) -> list[bool]:
        """Return, for each input, True if it stands for a category."""
        return [False] * max(len(self.knots) - 1, 0) + [True] * len(self.categories)


class Schema(msgspec.Struct, frozen=True):
    columns: tuple[Column, ...]
    target: str
    classes: tuple[str, ...]
