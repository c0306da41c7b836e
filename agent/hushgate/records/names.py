"""People's names: any script, one stored spelling, and one form to compare by."""

import re
import unicodedata

from hushgate.errors import UsageError
from hushgate.support import limits
from hushgate.support.text import printable, without_direction_marks

APOSTROPHES = str.maketrans("\u2018\u2019\u02bc", "'''")
# After a comma these follow the name, where anything else is the given name.
SUFFIXES = frozenset({"jr", "sr", "ii", "iii", "iv", "phd", "md", "esq"})


def clean_name(name: str) -> str:
    """Return the spelling to store: composed, with single spaces."""
    name = without_direction_marks(name)
    if len(name) > limits.NAME_CHARACTERS:
        raise UsageError(
            "bad_name", f"A name has at most {limits.NAME_CHARACTERS} characters.", "Shorten it."
        )
    if printable(name.strip()) != name.strip():
        raise UsageError(
            "bad_name", "The name has a control character, or is not UTF-8.", "Type it again."
        )
    if not name_key(name):
        raise UsageError("bad_name", "The name is empty.", "Give the person's name.")
    return " ".join(unicodedata.normalize("NFC", name).split())


def name_key(name: str) -> str:
    """Return a key that ignores normal form, case, spacing and kind of apostrophe."""
    if name.isascii():  # The same result, many times faster.
        return " ".join(name.lower().split())
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", name).casefold())
    visible = "".join(part for part in folded if unicodedata.category(part) != "Cf")
    return " ".join(visible.translate(APOSTROPHES).split())


def spoken_key(name: str) -> str:
    """Return a key under which "Finch, Orla" and "Orla_Finch" are Orla Finch."""
    parts = [part.strip() for part in name_key(name).replace("_", " ").split(",")]
    if len(parts) > 1 and parts[1].replace(".", "") not in SUFFIXES:
        parts[:2] = parts[1], parts[0]
    return " ".join(" ".join(parts).split())


def other_spellings(name: str) -> list[str]:
    """Return the usual ways to write the same name, for a search by `name_key`."""
    words = spoken_key(name).split()
    spellings = [" ".join(words), "_".join(words)] + [
        " ".join(words[at:]) + comma + " ".join(words[:at])
        for at in range(1, len(words))
        for comma in (", ", ",")
    ]
    return [one for one in dict.fromkeys(spellings) if one != name_key(name)]


def word_key(name: str) -> str:
    """Return a key that also ignores the order of the words, and the marks between them."""
    return " ".join(sorted(re.split(r"[\s,_.]+", name_key(name)))).strip()


def clean_employee_id(text: str) -> str:
    text = " ".join(without_direction_marks(text).split())
    if not 0 < len(text) <= limits.EMPLOYEE_ID_CHARACTERS or printable(text) != text:
        problem = f"An employee ID has 1 to {limits.EMPLOYEE_ID_CHARACTERS} printable characters."
        raise UsageError("bad_employee_id", problem, "Type it again.")
    return text


def employee_key(text: str) -> str:
    """Return a key that ignores case, and the leading zeros that a spreadsheet drops."""
    key = name_key(text)
    return (key.lstrip("0") or "0") if key.isdecimal() else key
