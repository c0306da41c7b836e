"""People's names: any script, one stored spelling, and one form to compare by."""

import unicodedata

from hushgate import limits
from hushgate.errors import UsageError

# Overrides and isolates reorder the text around a name. Joiners stay: some scripts need them.
DIRECTION_CONTROLS = frozenset(map(chr, [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]))
APOSTROPHES = str.maketrans("\u2018\u2019\u02bc", "'''")


def is_unprintable(character: str) -> bool:
    unprintable_kinds = ("Cc", "Cs", "Zl", "Zp")
    return character in DIRECTION_CONTROLS or unicodedata.category(character) in unprintable_kinds


def clean_name(name: str) -> str:
    """The spelling to store: composed, with single spaces."""
    if len(name) > limits.NAME_CHARACTERS:
        raise UsageError(
            "bad_name", f"A name has at most {limits.NAME_CHARACTERS} characters.", "Shorten it."
        )
    if any(is_unprintable(character) for character in name.strip()):
        raise UsageError(
            "bad_name", "The name has a control character, or is not UTF-8.", "Type it again."
        )
    if not name_key(name):
        raise UsageError("bad_name", "The name is empty.", "Give the person's name.")
    return " ".join(unicodedata.normalize("NFC", name).split())


def name_key(name: str) -> str:
    """Equal for names that differ only in normal form, case, spacing or kind of apostrophe."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", name).casefold())
    visible = "".join(part for part in folded if unicodedata.category(part) != "Cf")
    return " ".join(visible.translate(APOSTROPHES).split())
