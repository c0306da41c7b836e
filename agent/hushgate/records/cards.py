"""Card numbers: the spelling to store, and the value to compare by."""

import re
import unicodedata

from hushgate.errors import UsageError
from hushgate.support.text import plain_digits

CARD_BITS = 16
MAX_CHARACTERS = 128
SERIAL = re.compile(r"[0-9A-F]{1,32}|[0-9]{1,39}")
MARKED_HEX = re.compile(r"0X([0-9A-F]{1,32})")
FACILITY_AND_CARD = re.compile(r"([0-9]{1,5}) ?[:/] ?([0-9]{1,5})")
# As printed on 125 kHz cards, often after the whole number: "0005984193 091,20417".
PRINTED_PAIR = re.compile(r"(?:([0-9]{8,10}) )?([0-9]{1,3})(?: ?[,-] ?| )([0-9]{1,5})")
# Thousands, or a facility and a card.
TWO_READINGS = re.compile(r"[1-9][0-9]{0,2}[,. '][0-9]{3}")
THOUSANDS = re.compile(r"[0-9]{1,3}([,. '-])[0-9]{3}(\1[0-9]{3})+")
BYTES = re.compile(r"[0-9A-F]{2}([,: -])[0-9A-F]{2}(\1[0-9A-F]{2})*")
FOURS = re.compile(r"(?![0-9]{4}.[0-9]{4}$)[0-9A-F]{4}([,: -])[0-9A-F]{4}(\1[0-9A-F]{4})*")


def clean_card(text: str) -> str:
    """Return what a keyboard-style reader types for the card: `212:7041` becomes 13900673."""
    text = " ".join(unicodedata.normalize("NFKC", plain_digits(text)).upper().split())
    if TWO_READINGS.fullmatch(text):
        raise UsageError(
            "bad_card",
            "That could be one number, or a facility and a card.",
            "Write only the digits, or FACILITY:CARD.",
        )
    text = _joined(text) if len(text) <= MAX_CHARACTERS else ""
    if not SERIAL.fullmatch(text) or not text.strip("0"):
        raise UsageError(
            "bad_card",
            "That is not a card number.",
            "Give digits, a hexadecimal serial, or FACILITY:CARD such as 212:7041.",
        )
    return text.lstrip("0")


def card_value(card: str) -> int:
    """Return the value of a clean card. Digits alone are decimal."""
    return int(card, 10 if card.isdecimal() else 16)


def in_other_base(card: str) -> str | None:
    """Return the other clean spelling of the same value, if there is one."""
    if not SERIAL.fullmatch(card):
        return None
    other = _spelt(card_value(card)) if card.isdecimal() else str(card_value(card))
    return None if other == card else other


def _joined(text: str) -> str:
    if marked := MARKED_HEX.fullmatch(text):
        return _spelt(int(marked[1], 16))
    if pair := FACILITY_AND_CARD.fullmatch(text):
        return _packed(pair[1], pair[2])
    if printed := PRINTED_PAIR.fullmatch(text):
        packed = _packed(printed[2], printed[3])
        return packed if (printed[1] or packed).lstrip("0") == packed else ""
    if grouped := THOUSANDS.fullmatch(text) or BYTES.fullmatch(text) or FOURS.fullmatch(text):
        return text.replace(grouped[1], "")
    return text


def _packed(facility: str, number: str) -> str:
    return str(int(facility) << CARD_BITS | int(number)) if int(number) < 2**CARD_BITS else ""


def _spelt(value: int) -> str:
    """Use hexadecimal, unless that has no letter and so would be read as decimal."""
    hexadecimal = f"{value:X}"
    return str(value) if hexadecimal.isdecimal() else hexadecimal
