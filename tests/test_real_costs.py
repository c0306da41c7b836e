"""Other tests lower Argon2's costs. These pay the ones that users pay."""

import pytest

from hushgate.credentials.keypad_codes import hash_code, is_right_code
from hushgate.crypto.custody.passphrase import PassphraseLock
from hushgate.sync import pairing
from tests import fleet

pytestmark = [pytest.mark.slow, pytest.mark.no_shortcuts]


def test_a_passphrase():
    lock, key = PassphraseLock.create(fleet.PASSPHRASE)
    assert (lock.passes, lock.mebibytes) == (3, 256)
    assert lock.open(fleet.PASSPHRASE) == key


def test_a_keypad_code():
    keys = {1: bytes(32)}
    hashed = hash_code(keys, "471108")
    assert "$m=65536,t=2," in hashed and is_right_code(keys, hashed, "471108")


def test_a_pairing_code(front):
    assert (pairing.CODE_PASSES, pairing.CODE_MEMORY) == (2, 64 * 2**20)
    assert fleet.names(front) == ["Ana", "Bo"]
