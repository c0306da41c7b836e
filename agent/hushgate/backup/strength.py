"""Refuses a new backup passphrase that a thief could guess. Reading a backup never asks."""

import unicodedata

from hushgate.errors import UsageError

# zxcvbn's best score: it expects more than 10^10 guesses.
LEAST_SCORE = 4
# It takes no more, since its time grows quickly with the length.
JUDGED_CHARACTERS = 72
OBVIOUS_WORDS = ("hushgate", "backup", "passphrase")


def require_hard_to_guess(passphrase: str) -> None:
    from zxcvbn import zxcvbn  # Its word lists are slow to load.

    text = unicodedata.normalize("NFKC", passphrase).strip()[:JUDGED_CHARACTERS]
    if not text or zxcvbn(text, OBVIOUS_WORDS)["score"] < LEAST_SCORE:
        raise UsageError(
            "bad_passphrase",
            "That passphrase is too easy to guess.",
            "Five random words make a good one.",
        )
