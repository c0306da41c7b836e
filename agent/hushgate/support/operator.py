"""Who is making changes, for the event log. A front end says so once, around its calls."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_operator: ContextVar[str | None] = ContextVar("operator", default=None)


@contextmanager
def acting_as(operator: str | None) -> Iterator[None]:
    """Log this name with each change and door command that this thread or task makes."""
    token = _operator.set(operator)
    try:
        yield
    finally:
        _operator.reset(token)


def current_operator() -> str | None:
    return _operator.get()
