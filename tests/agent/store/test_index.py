import numpy as np
import pytest

from hushgate.crypto.keys import SiteKey
from hushgate.store import index
from hushgate.store.database import creating


@pytest.fixture
def connection(tmp_path):
    with creating(tmp_path / "index", SiteKey(bytes(32))) as opened:
        yield opened


@pytest.mark.slow
@pytest.mark.parametrize("distinct", [7, 500, 2**32])
def test_it_behaves_like_a_set_through_growth_chains_and_removal(connection, distinct):
    random = np.random.default_rng(distinct)
    held = {}
    for credential in range(1, 300):
        held[credential] = np.unique(random.integers(0, distinct, random.integers(1, 200), "u4"))
        index.add(connection, held[credential], credential)
        if random.random() < 0.3:
            gone = int(random.choice(list(held)))
            index.remove(connection, held.pop(gone), gone)
    asked = np.unique(np.concatenate([*held.values(), random.integers(0, 2**32, 50, "u4")]))
    places, owners = index.find(connection, asked)
    expected = [(int(digest), owner) for owner, digests in held.items() for digest in digests]
    assert sorted(zip(asked[places].tolist(), owners.tolist(), strict=True)) == sorted(expected)
    total = sum(index.checksum(digests, owner) for owner, digests in held.items())
    assert index.whole_checksum(connection) == total % 2**64


def test_a_lookup_does_the_same_work_at_any_size(connection):
    random = np.random.default_rng(0)
    asked = random.integers(0, 2**32, 100, "u4")
    work = []
    for credential, size in enumerate((2_000, 400_000), start=1):
        index.add(connection, random.integers(0, 2**32, size, "u4"), credential)
        steps = []
        connection.set_progress_handler(lambda steps=steps: bool(steps.append(1)), 1)
        index.find(connection, asked)
        connection.set_progress_handler(None, 0)
        work.append(len(steps))
    assert work[1] < 1.2 * work[0]


@pytest.mark.parametrize("distinct", [500, 2**32])
def test_building_it_whole_gives_what_adding_does(connection, tmp_path, monkeypatch, distinct):
    monkeypatch.setattr(index, "ENTRIES_PER_RUN", 700)
    monkeypatch.setattr(index, "BUCKETS_PER_PART", 16)
    random = np.random.default_rng(0)
    held = {id_: np.unique(random.integers(0, distinct, 200, "u4")) for id_ in range(1, 60)}
    asked = np.unique(np.concatenate(list(held.values())))
    for id_, digests in held.items():
        index.add(connection, digests, id_)
    added = sorted(zip(*index.find(connection, asked), strict=True))
    index.build(connection, held.items(), tmp_path)
    assert sorted(zip(*index.find(connection, asked), strict=True)) == added
    index.build(connection, [], tmp_path)
    assert len(index.find(connection, asked)[0]) == 0
