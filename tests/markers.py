"""A pytest plugin that marks tests `outside` or `slow`, and orders them for parallel workers."""

import inspect
from functools import cache
from pathlib import Path
from types import CodeType

import pytest

# Every test reaches outside data, a system program or libfprint through one of these functions.
OUTSIDE_FUNCTIONS = {"shared", "system_program", "load_library"}
# These session fixtures train a model, so all their tests go to one worker, which trains it once.
TRAINING_FIXTURES = {"glyph_run"}
SLOW_NAMES = set(Path(__file__).with_name("slow.txt").read_text("utf-8").splitlines())


@pytest.hookimpl(tryfirst=True)  # The marks must exist before -m selects by them.
def pytest_collection_modifyitems(items):
    for item in items:
        if any(map(needs_outside, _functions_of(item))) or _requests_faces(item):
            item.add_marker("outside")
        if SLOW_NAMES & {item.path.name, item.originalname}:
            item.add_marker("slow")
        for name in sorted(TRAINING_FIXTURES.intersection(item.fixturenames)):
            item.add_marker("slow")
            item.add_marker(pytest.mark.xdist_group(name))
    # Long tests start first, so that no worker is left running one alone at the end.
    items.sort(key=lambda item: [not item.get_closest_marker(one) for one in ("slow", "outside")])


@cache
def needs_outside(start):
    """Return True if the function uses one of OUTSIDE_FUNCTIONS, directly or through helpers."""
    pending, seen = [start], set()
    while pending:
        helper = inspect.unwrap(pending.pop())
        if helper in seen:
            continue
        seen.add(helper)
        if inspect.isclass(helper):
            pending += filter(inspect.isfunction, vars(helper).values())
        elif inspect.isfunction(helper):
            names = _names_in(helper.__code__)
            if names & OUTSIDE_FUNCTIONS:
                return True
            pending += filter(_is_test_helper, map(helper.__globals__.get, names))
    return False


def _functions_of(item):
    """Yield the test's function and the functions of all its fixtures."""
    yield item.function
    for definitions in item._fixtureinfo.name2fixturedefs.values():
        yield definitions[-1].func


def _requests_faces(item):
    """Return True for the "face" case of a fixture that picks its own fixtures as it runs."""
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return any(isinstance(one, str) and one == "face" for one in parameters) and any(
        "getfixturevalue" in _names_in(inspect.unwrap(one).__code__) for one in _functions_of(item)
    )


def _names_in(code):
    nested = (_names_in(one) for one in code.co_consts if isinstance(one, CodeType))
    return set(code.co_names).union(*nested)


def _is_test_helper(value):
    is_code = inspect.isfunction(value) or inspect.isclass(value)
    return is_code and (value.__module__ or "").startswith("tests.")
