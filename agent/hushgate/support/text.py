"""Escapes the characters in users' text that a terminal or a spreadsheet would obey."""

import unicodedata

# Overrides and isolates reorder the text around a name. Joiners stay: some scripts need them.
DIRECTION_CONTROLS = frozenset(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))


def is_unprintable(character: str) -> bool:
    unprintable_kinds = ("Cc", "Cs", "Zl", "Zp")
    return character in DIRECTION_CONTROLS or unicodedata.category(character) in unprintable_kinds


def printable(text: str) -> str:
    if text.isprintable():  # The usual case, and many times faster.
        return text
    return "".join(ascii(part)[1:-1] if is_unprintable(part) else part for part in text)


def ignore(*message: object) -> None:
    """Do nothing. It is the default for a callback that would tell the user something."""
