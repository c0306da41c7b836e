"""Compares names loosely. Nothing here is stored, unlike `name_key`, so it is free to improve."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import combinations

from hushgate.records.names import SUFFIXES, name_key, spoken_key

# Accents, and the optional vowels of Hebrew and Arabic. In other scripts a mark makes the letter.
ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0670]")
PLAIN_LETTERS = str.maketrans(
    # Letters whose accent Unicode does not split off, and the apostrophe that people leave out.
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "'": ""}
    | {"æ": "ae", "œ": "oe", "þ": "th"}
    # Arabic, Persian and Urdu keyboards have their own yeh, kaf, heh and alef. Tatweel only pads.
    | dict.fromkeys("\u06cc\u0649\u06d2", "\u064a")
    | dict.fromkeys("\u0629\u06c1\u06be\u06d5", "\u0647")
    | {"\u06a9": "\u0643", "\u0671": "\u0627", "\u0640": ""}
)
BETWEEN_WORDS = re.compile(r"[\s,._()\"\u00b7\u30fb\u2010-\u2014-]+")
TITLES = SUFFIXES | {"mr", "mrs", "ms", "miss", "mx", "dr", "prof"}
# Mueller is Müller, and Philipp is Philip.
SILENT_LETTERS = re.compile(r"(?<=[aou])e|([a-z])(?=\1)")
# In a shorter name, one letter more often makes another person than a slip.
MIN_LETTERS_FOR_A_SLIP = 7
# These bound the work for one name.
MAX_WORDS, MAX_LETTERS = 8, 48


def plain_words(key: str) -> list[str]:
    """Split a `name_key` into words with no accents, and one form of each letter."""
    if not key.isascii():
        key = ACCENTS.sub("", unicodedata.normalize("NFKD", key))
    return [word for word in BETWEEN_WORDS.split(key.translate(PLAIN_LETTERS)) if word]


def plain_key(name: str) -> str:
    """Return a key under which "MUNOZ, RENEE" is Renée Muñoz."""
    return " ".join(plain_words(spoken_key(name))) or name_key(name)


def differ_in_accents(one: str, other: str) -> bool:
    """Hùng and Hưng are two names, though either may be written Hung."""
    accents = [ACCENTS.findall(unicodedata.normalize("NFKD", name)) for name in (one, other)]
    return all(accents) and sorted(accents[0]) != sorted(accents[1])


def script_of(name: str) -> str:
    """Return the script of the first letter, such as LATIN or CJK."""
    letter = next(filter(str.isalpha, name_key(name)), "a")
    return unicodedata.name(letter, "").partition(" ")[0]


def are_alike(one: str, other: str) -> bool:
    return one == other or Lookalikes([one]).find(other) is not None


class Lookalikes:
    """Finds a name much like another, in a time that does not depend on how many it holds.

    Two names are alike if they have the same words in any order or spacing; or if one has an
    initial for a word, or up to two words fewer; or if they are one slip of the keyboard apart.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._whole: dict[str, str] = {}
        self._shortened: dict[str, str] = {}
        self._slipped: dict[str, str] = {}
        for name in names:
            words = _words(name)
            self._whole.update(dict.fromkeys(_whole(words), name))
            self._shortened.update(dict.fromkeys(_shortened(words), name))
            self._slipped.update(dict.fromkeys(_slipped(words), name))

    def find(self, name: str) -> str | None:
        if not self._whole:
            return None
        words = _words(name)
        searches = (
            (self._whole, _whole),
            (self._shortened, _whole),
            (self._whole, _shortened),
            (self._slipped, _slipped),
        )
        found = (index[key] for index, keys in searches for key in keys(words) if key in index)
        return next(found, None)


def _words(name: str) -> list[str]:
    words = plain_key(name).split()
    return [word for word in words if word not in TITLES] or words


def _whole(words: list[str]) -> set[str]:
    return {SILENT_LETTERS.sub("", "".join(order)) for order in (words, sorted(words))}


def _shortened(words: list[str]) -> Iterator[str]:
    if not 1 < len(words) <= MAX_WORDS:
        return
    for count in range(max(2, len(words) - 2), len(words)):
        for kept in combinations(words, count):
            yield from _whole(list(kept))
    for at, word in enumerate(words):
        if word.isalpha():
            yield from _whole([*words[:at], word[0], *words[at + 1 :]])


def _slipped(words: list[str]) -> Iterator[str]:
    """Two texts that are one slip apart are the same once each has lost at most one letter."""
    for text in dict.fromkeys(("".join(words), "".join(sorted(words)))):
        yield text
        if MIN_LETTERS_FOR_A_SLIP <= len(text) <= MAX_LETTERS:
            yield from (text[:at] + text[at + 1 :] for at, one in enumerate(text) if one.isalpha())
