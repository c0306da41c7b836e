"""Printing. Names and paths are users' text, so control characters are shown, never obeyed."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import click
import msgspec

from hushgate.records.results import Skipped
from hushgate.support.text import printable

T = TypeVar("T")
LINES_AT_ONCE = 500


def say(text: str) -> None:
    click.echo(printable(text))


def say_lines(lines: Iterable[str]) -> None:
    """Print many lines that are already safe to show, and have their ends."""
    waiting: list[str] = []
    try:
        for line in lines:
            waiting.append(line)
            if len(waiting) == LINES_AT_ONCE:
                text, waiting = "".join(waiting), []
                click.echo(text, nl=False)
    finally:  # What came before a fault is still shown.
        click.echo("".join(waiting), nl=False)


def warn(text: str) -> None:
    click.echo(printable(text), err=True)


def say_json(value: object) -> None:
    click.echo(json.dumps(msgspec.to_builtins(value)))


def say_each(results: Iterable[T], words: Callable[[T], str], *, as_json: bool) -> None:
    """Print a line for each result, as JSON or in words."""
    for result in results:
        if as_json:
            say_json(result)
        else:
            say(words(result))


def say_recovery_code(code: str) -> None:
    say(f"Recovery code: {code}")
    say("It is shown only now, and replaces any earlier code. Keep it away from this machine.")


def warn_skipped(skipped: Iterable[Skipped]) -> None:
    for one in skipped:
        warn(f"Skipped {one.source}: {one.message}")


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def progress_bar(verb: str, *, shown: bool = True) -> Callable[[Sequence[T]], Iterable[T]]:
    """Show a bar on standard error, if that is a terminal."""
    if not (shown and sys.stderr.isatty()):
        return iter
    from tqdm import tqdm  # Slow to import, and `verify` seldom needs it.

    return lambda items: tqdm(items, desc=verb, unit="", leave=False)
