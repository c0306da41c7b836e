from dataclasses import replace

import numpy as np
import pytest

from hushgate.diagnostics.audit.recovery import guess_pairs, stored_messages
from hushgate.login import shares
from hushgate.rcph import CODE_BITS, SCHEMES, Hasher, Probe
from hushgate.rcph.pairs import SINGLE, Column, logits_of, stack_impressions, with_geometry

SECOND, NEWEST = (Hasher(SCHEMES["finger", "everyday", n], bytes(32)) for n in (2, 3))
each_version = pytest.mark.parametrize("hasher", [SECOND, NEWEST], ids=["2", "3"])


def finger(seed, minutiae=40, layout=None, turn=0.0, shift=0j):
    logits = np.random.default_rng(seed).normal(size=(minutiae, CODE_BITS))
    x, y, direction = np.random.default_rng([layout or seed, 1]).random((3, minutiae))
    origins = 22 * (x + 1j * y) * np.exp(1j * turn) + shift
    return with_geometry(logits, origins, np.exp(1j * (7 * direction + turn)), np.ones(minutiae))


def count(hasher, enrolled, shown):
    probe = hasher.probe(shown)
    return probe.count(probe.hits(hasher.anchor(enrolled)))


def test_version_1_ignores_geometry():
    hasher = Hasher(SCHEMES["finger", "everyday", 1], bytes(32))
    placed, bare = hasher.anchor(finger(1)), hasher.anchor(logits_of(finger(1)))
    np.testing.assert_array_equal(placed.digests, bare.digests)


@each_version
def test_a_finger_matches_turned_moved_and_in_any_order(hasher):
    assert count(hasher, finger(1), finger(1, turn=2.0, shift=30 - 9j)[::-1]) > 200


@each_version
def test_the_same_minutiae_in_other_places_hardly_match(hasher):
    assert count(hasher, finger(1), finger(1, layout=2)) < count(hasher, finger(1), finger(1)) / 20
    assert count(hasher, finger(1), finger(2, layout=1)) < hasher.scheme.least_threshold


@each_version
def test_minutiae_of_two_impressions_make_no_pair(hasher):
    apart = stack_impressions([row[None] for row in finger(1)])
    assert (stored_messages(hasher, apart)["distance"] == SINGLE).all()


@pytest.mark.parametrize(
    ("hasher", "minutiae", "has_singles"),
    [
        (SECOND, 1, True),
        (SECOND, 12, True),
        (SECOND, 40, False),
        (NEWEST, 1, True),
        (NEWEST, 12, False),
    ],
)
def test_only_a_print_with_few_pairs_keeps_single_minutiae(hasher, minutiae, has_singles):
    messages = stored_messages(hasher, finger(1, minutiae))
    assert (messages["distance"] == SINGLE).any() == has_singles
    assert 0 < len(messages) <= hasher.scheme.most_stored


@each_version
def test_one_pair_alone_is_no_match_and_opens_no_shares(hasher):
    enrolled, secret = finger(1), shares.new_secret()
    blob = shares.lock(secret, hasher, enrolled, hasher.scheme.least_threshold)
    assert shares.release(blob, hasher, [finger(1, turn=1.0)]) == secret
    counts = []
    for row in range(1, 12):
        counts.append(count(hasher, enrolled, enrolled[[0, row]]))
        assert shares.release(blob, hasher, [enrolled[[0, row]]]) is None
    assert 0 < max(counts) < hasher.scheme.least_threshold


def test_a_login_needs_the_count_that_a_door_does():
    enrolled, secret = finger(1), shares.new_secret()
    blob, shown = shares.lock(secret, NEWEST, enrolled, 2), enrolled[:8]
    hits = count(NEWEST, enrolled, shown)
    assert shares.release(blob, NEWEST, [shown], hits) == secret
    assert shares.release(blob, NEWEST, [shown], hits + 1) is None


@pytest.mark.parametrize(
    ("hits", "counts"),
    [
        ([], (0, 0, 0)),
        ([9], (2, 2, 3)),
        ([2, 0, 5], (4, 3, 4)),
        ([2, 1, 1], (4, 4, 4)),
        ([3] * 5, (10, 8, 10)),
    ],
)
def test_a_pairs_further_hits_count_as_half(hits, counts):
    rows = np.repeat(np.arange(len(hits)), np.array(hits, int))
    for version, expected in enumerate(counts, 1):
        probe = Probe(rows.astype("u4"), rows, SCHEMES["finger", "everyday", version])
        assert probe.count(np.arange(len(rows))) == expected


def test_geometry_that_is_not_finite_is_refused():
    broken = finger(1)
    broken[3, Column.X] = np.nan
    with pytest.raises(ValueError, match="finite"):
        NEWEST.probe(broken)


def test_the_thief_hits_only_fingers_like_those_they_have_studied():
    hasher = Hasher(replace(SECOND.scheme, digest_bytes=8), bytes(32))
    found = guess_pairs(hasher, [finger(1), finger(1), finger(2), finger(3)], 2**13)
    assert found.best.records_hit == 1 and found.extensions[0].further_hits
    assert not guess_pairs(hasher, [finger(1), finger(2)], 2**13).best.records_hit
