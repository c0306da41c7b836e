"""Writes and reads a cell that lists groups, whose own names may hold a separator."""

import re
from collections.abc import Container, Iterable, Iterator

from hushgate.errors import UsageError
from hushgate.records.names import name_key

SEPARATOR = re.compile(r"([;|,\r\n])")
QUOTED = re.compile(r'(?:^|(?<=[;|,\r\n])) *"((?:[^"]|"")+)" *(?=$|[;|,\r\n])')
NEEDS_QUOTES = re.compile(r'[;|,"]|^(none|\W.*)$', re.IGNORECASE)
# A name with more separators than this must be quoted.
MAX_SEPARATORS = 8


def write_groups(groups: Iterable[str]) -> str:
    return "; ".join(_quoted(one) if NEEDS_QUOTES.search(one) else one for one in groups)


def read_groups(text: str, known: Container[str]) -> Iterator[str]:
    """`known` has the keys of the site's groups."""
    for at, part in enumerate(QUOTED.split(text)):
        yield from [part.replace('""', '"')] if at % 2 else _unquoted(part, known)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _unquoted(text: str, known: Container[str]) -> Iterator[str]:
    """Take the longest run of pieces that is a group's name, or else one piece."""
    parts, start = SEPARATOR.split(text), 0  # Pieces, with a separator between each two.
    while start < len(parts):
        ends = range(min(len(parts), start + 2 * MAX_SEPARATORS + 1), start + 1, -2)
        whole = (end for end in ends if name_key("".join(parts[start:end])) in known)
        end = next(whole, start + 1)
        name, pieces = "".join(parts[start:end]).strip(), parts[start:end:2]
        if len(pieces) > 1 and all(name_key(piece) in known for piece in pieces):
            raise UsageError(
                "bad_roster",
                f"{name} is one group, and also a list of others.",
                "Put each group's name in double quotes.",
            )
        if name:
            yield name
        start = end + 1
