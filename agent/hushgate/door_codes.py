"""Keypad codes, for people who give no biometric. Only their Argon2id hashes are stored."""

import re

from nacl import pwhash
from nacl.exceptions import InvalidkeyError

from hushgate.errors import UsageError
from hushgate.keys import SiteKey

DIGITS = re.compile("[0-9]{6,32}")


def check_digits(secret: str) -> None:
    if not DIGITS.fullmatch(secret):
        raise UsageError("bad_pin", "A code or PIN has 6 to 32 digits.", "Choose another.")


def hash_code(key: SiteKey, code: str) -> str:
    check_digits(code)
    return pwhash.argon2id.str(_keyed(key, code)).decode()


def is_right_code(key: SiteKey, hashed: str, code: str) -> bool:
    try:
        return pwhash.argon2id.verify(hashed.encode(), _keyed(key, code))
    except InvalidkeyError:
        return False


def _keyed(key: SiteKey, code: str) -> bytes:
    """A store without its key then cannot even test a guess."""
    return key.tag("hushgate door code", code.encode())
