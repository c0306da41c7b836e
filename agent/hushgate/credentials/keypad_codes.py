"""Keypad codes, for people who give no biometric. Only their Argon2id hashes are stored."""

import re

from nacl import pwhash
from nacl.exceptions import InvalidkeyError

from hushgate.crypto import sodium
from hushgate.errors import UsageError

DIGITS = re.compile("[0-9]{6,32}")
# Counting, and the rows, columns and diagonals of telephone and calculator keypads.
RUNS = ("0123456789" * 4, "147258369", "741852963", "789456123", "123654789", "159753", "159357")


def check_digits(secret: str) -> None:
    if not DIGITS.fullmatch(secret):
        raise UsageError("bad_pin", "A keypad code or PIN has 6 to 32 digits.", "Choose another.")


def check_new_digits(secret: str) -> None:
    """A lock-out does not protect digits that anyone would try first."""
    check_digits(secret)
    if is_easy_to_guess(secret):
        raise UsageError("easy_to_guess", "Those digits are easy to guess.", "Choose random ones.")


def is_easy_to_guess(digits: str) -> bool:
    """Return True for repeats, runs, mirror images and lines across a keypad."""
    if not DIGITS.fullmatch(digits):
        return False
    undoubled = re.sub(r"(\d)\1+", r"\1", digits)
    is_run = any(undoubled in run or undoubled in run[::-1] for run in RUNS)
    is_repeat = re.fullmatch(r"(\d{1,3})\1+", digits) is not None
    return is_run or is_repeat or len(set(digits)) <= 2 or digits == digits[::-1]


def hash_code(hashing_keys: dict[int, bytes], code: str) -> str:
    check_new_digits(code)
    key_id, key = max(hashing_keys.items())
    return f"{key_id}:{pwhash.argon2id.str(_keyed(key, code)).decode()}"


def is_right_code(hashing_keys: dict[int, bytes], hashed: str, code: str) -> bool:
    key_id, _, hashed = hashed.partition(":")
    try:
        return pwhash.argon2id.verify(hashed.encode(), _keyed(hashing_keys[int(key_id)], code))
    except InvalidkeyError:
        return False


def _keyed(key: bytes, code: str) -> bytes:
    """Key the digits, so that a store without its key cannot even test a guess."""
    return sodium.derive(key, "hushgate door code", code.encode())
