"""Evens out users' text, and escapes what a terminal or a spreadsheet would obey."""

import unicodedata

# Overrides and isolates reorder the text around a name. Joiners stay: some scripts need them.
DIRECTION_CONTROLS = frozenset(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))
# Right-to-left programs put these around text. U+202E stays, to be refused: it reverses letters.
DIRECTION_MARKS = dict.fromkeys(map(ord, DIRECTION_CONTROLS - {"\u202e"} | {*"\u200e\u200f\u061c"}))


def without_direction_marks(text: str) -> str:
    return text if text.isascii() else text.translate(DIRECTION_MARKS)


def plain_digits(text: str) -> str:
    """Write the digits of any script as 0 to 9, with no direction marks around them."""
    if text.isascii():
        return text
    return "".join(str(unicodedata.decimal(one, one)) for one in without_direction_marks(text))


def is_unprintable(character: str) -> bool:
    unprintable_kinds = ("Cc", "Cs", "Zl", "Zp")
    return character in DIRECTION_CONTROLS or unicodedata.category(character) in unprintable_kinds


def printable(text: str) -> str:
    if text.isprintable():  # The usual case, and many times faster.
        return text
    return "".join(ascii(part)[1:-1] if is_unprintable(part) else part for part in text)


def ignore(*message: object) -> None:
    """Do nothing. It is the default for a callback that would tell the user something."""
