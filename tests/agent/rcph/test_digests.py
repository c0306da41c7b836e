import hashlib

import numpy as np
import pytest
from nacl.bindings import crypto_generichash_blake2b_salt_personal as wrapped_blake2b

from hushgate.crypto import sodium
from hushgate.rcph import SCHEMES, Hasher, known_answers
from hushgate.rcph.subsets import RotatedPool, draw_subsets
from tests.support import HYPERPLANES, code

pytestmark = pytest.mark.no_shortcuts

KEY = bytes(range(32))
EVERYDAY = SCHEMES["face", "everyday", 1]


def test_hashing_equals_the_public_wrapper():
    rows = np.random.default_rng(0).integers(0, 256, (sodium.BLOCK_ROWS + 50, 9), np.uint8)
    label = b"sixteen byte tag"
    expected = [wrapped_blake2b(label + KEY + bytes(row), 16)[:8] for row in rows]
    assert sodium.hash_rows(label, KEY, rows).tobytes() == b"".join(expected)
    expected = [wrapped_blake2b(label + bytes(row), 26, KEY) for row in rows]
    assert sodium.wide_hashes(label, KEY, rows, 26, 0).tobytes() == b"".join(expected)
    for key in (KEY, b""):
        assert sodium.derive(key, "a", b"bc") == wrapped_blake2b(b"\1\0\0\0a\2\0\0\0bc", 32, key)


@pytest.mark.slow
@pytest.mark.parametrize("name", SCHEMES)
def test_known_answers_pin_every_scheme(name):
    assert known_answers.answer(SCHEMES[name]) == known_answers.ANSWERS[name]


def test_the_dense_layer_is_pinned_and_keeps_cosines():
    assert HYPERPLANES[0, :3] == pytest.approx([-0.246394, -0.089408, -0.009533], abs=1e-5)
    assert HYPERPLANES[-1, -1] == pytest.approx(-0.033313, abs=1e-5)
    np.testing.assert_allclose(HYPERPLANES @ HYPERPLANES.T, 8 * np.eye(128), atol=1e-4)


def test_a_digest_is_what_the_specification_says():
    def derive(label):
        parts = (label, b"everyday/1", b"context")
        message = b"".join(len(part).to_bytes(4, "little") + part for part in parts)
        return hashlib.blake2b(message, key=KEY, digest_size=32).digest()

    logits = code(1)
    seed = derive(b"hushgate subset pool")
    number = int(RotatedPool(seed, 65536, 14).choose(logits, 1)[0, 0])
    positions = (draw_subsets(seed, 64, 14)[number // 1024] + number % 1024) % 1024
    bits = np.packbits(logits[0, positions] > 0).tobytes()
    message = b"hushgate digest\0" + derive(b"hushgate digest key") + number.to_bytes(4, "little")
    expected = hashlib.blake2b(message + bits, digest_size=16).digest()[:4]
    assert Hasher(EVERYDAY, KEY, b"context").probe(logits).digests[:1].tobytes() == expected


def test_subsets_are_uniform_and_without_repeats():
    subsets = draw_subsets(KEY, 20_000, 38)
    assert (np.diff(np.sort(subsets).astype(int)) > 0).all()
    counts = np.bincount(subsets.ravel(), minlength=1024)
    assert len(counts) == 1024
    assert np.abs(counts - counts.mean()).max() < 5 * np.sqrt(counts.mean())


def test_the_surest_subsets_avoid_weak_bits():
    logits = np.ones((1, 1024), np.float32)
    logits[0, ::16] = -0.01
    pool = RotatedPool(KEY, 65536, 14)
    assert pool.read(logits, pool.choose(logits, 8192)).all()


def test_hits_rise_with_similarity_and_need_the_key():
    hasher = Hasher(EVERYDAY, KEY)
    anchor = hasher.anchor(code(1))
    probes = [hasher.probe(code(1, cosine)) for cosine in (0, 0.5, 0.8, 1)]
    counts = [len(probe.hits(anchor)) for probe in probes]
    assert counts[0] < 4 < counts[1] < counts[2] < counts[3] == len(anchor.digests)
    assert counts == [len(np.intersect1d(one.digests, anchor.digests)) for one in probes]
    for other in (Hasher(EVERYDAY, bytes(32)), Hasher(EVERYDAY, KEY, b"another encoder")):
        assert len(other.probe(code(1)).hits(anchor)) < 2


def test_an_anchor_hides_subset_order_and_ignores_scale():
    hasher = Hasher(EVERYDAY, KEY)
    anchor = hasher.anchor(code(2))
    for run in np.split(anchor.digests, [anchor.indexed]):
        assert (run[1:] > run[:-1]).all()
    np.testing.assert_array_equal(anchor.digests, hasher.anchor(4 * code(2)).digests)


@pytest.mark.parametrize("fill", [0, np.nan, np.inf])
def test_a_degenerate_code_is_refused(fill):
    with pytest.raises(ValueError, match="finite"):
        Hasher(EVERYDAY, KEY).probe(np.full((1, 1024), fill, np.float32))
