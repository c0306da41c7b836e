"""Describes each column. The description is exported, so it must reveal no single row."""

import re
from collections import Counter
from math import floor, log10

import numpy as np

from hushgate.tabular.columns import ModelColumn, Value, category_of

MAX_CATEGORIES = 32
MIN_ROWS_PER_CATEGORY = 5
# A few whole numbers are codes, such as 1, 2 and 99 for yes, no and unknown.
MAX_CODES = 6
# The range leaves out this share at each end, and at least the most extreme row.
OUTLIERS = 0.005
ID_NAME = re.compile(r"(?:^|[\W_])(?:id|no|nr|uuid|key|index|row)(?:[\W_]|$)|^#?$", re.IGNORECASE)
DATE = re.compile(
    r"\d{1,4}([-/. ])(?:\d{1,2}|[^\W\d]{3,9}),?\1 ?\d{2,4}\b|[^\W\d]{3,9}\.? \d+,? \d{4}"
)


def why_unusable(name: str, values: list[Value]) -> str | None:
    filled = [one for one in values if one is not None]
    distinct = set(filled)
    if len(set(values)) < 2:
        return "it is constant"
    if isinstance(filled[0], str):
        if sum(bool(DATE.match(str(one))) for one in distinct) > len(distinct) / 2:
            return "it holds dates; turn them into numbers to use them"
        is_unique = len(distinct) > max(len(filled) / 2, 2)
        return "nearly every row differs, as in an ID" if is_unique else None
    numbers = np.array(filled)
    is_serial = len(distinct) == len(filled) > MAX_CODES and bool((numbers % 1 == 0).all())
    is_counted = np.ptp(numbers) < 1.2 * len(numbers) or bool((np.diff(numbers) > 0).all())
    return "it looks like an ID" if is_serial and (is_counted or ID_NAME.search(name)) else None


def is_number(values: list[Value]) -> bool:
    distinct = set(values) - {None}
    numbers = [one for one in distinct if isinstance(one, float)]
    return len(numbers) > MAX_CODES or (len(numbers) > 2 and any(one % 1 for one in numbers))


def describe_categories(name: str, values: list[Value]) -> ModelColumn:
    counts = Counter(map(category_of, values))
    common = sorted(counts, key=lambda one: (-counts[one], one))[:MAX_CATEGORIES]
    kept = sorted(one for one in common if counts[one] >= MIN_ROWS_PER_CATEGORY)
    if len(kept) == len(counts) == 2:
        return ModelColumn(name, categories=(kept[1],), other=(kept[0],))
    return ModelColumn(name, categories=tuple(kept), other=() if len(kept) == 1 else None)


def describe_number(name: str, values: list[Value], pieces: int) -> ModelColumn:
    numbers = np.array([one for one in values if one is not None])
    edge = min(max(OUTLIERS, 1.5 / len(numbers)), 0.25)
    shares = np.linspace(edge, 1 - edge, pieces + 1)
    knots = np.quantile(numbers, shares, method="inverted_cdf")
    # Rounded to between a tenth and a hundredth of the range.
    digits = 1 - floor(log10(np.ptp(knots) or 1))
    rounded = sorted({round(float(one), digits) + 0.0 for one in knots})
    has_gaps = len(values) - len(numbers) >= MIN_ROWS_PER_CATEGORY
    return ModelColumn(name, tuple(rounded) if len(rounded) > 1 else (), ("",) * bool(has_gaps))
