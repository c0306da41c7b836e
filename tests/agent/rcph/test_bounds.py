import numpy as np
import pytest

from hushgate.policy.threshold import first_hit_candidates
from hushgate.rcph import Hasher
from hushgate.rcph.bounds import bounds, hit_probability
from hushgate.rcph.schemes import paper_scheme

EXAMPLE_1 = [
    ([7, 35, 50, 28, 34, 45, 28, 31, 49, 37], 0),
    ([36, 50, 47, 15, 37, 48, 25, 46, 36, 42], 3),
    ([36, 25, 30, 38, 26, 39, 21, 30, 32, 26], 2),
]
PRINTED = {
    10**4: [(0.9999, 0, 130.66), (0.2402, 0.0002, 10000), (0, 0.0045, 10000)],
    10**5: [(0.9995, 0, 130.66), (0.9345, 0.0008, 36359), (0, 0.0445, 100000)],
}


@pytest.mark.parametrize("m", PRINTED)
@pytest.mark.parametrize("row", range(3))
def test_example_1_gives_the_printed_tables(m, row):
    result = bounds(*EXAMPLE_1[row], n=1024, p=0.5, m=m)
    accuracy, failure, complexity = PRINTED[m][row]
    assert result.accuracy == pytest.approx(accuracy, abs=0.0006)
    assert result.failure == pytest.approx(failure, abs=0.0023)
    assert result.complexity == pytest.approx(complexity, rel=1e-4)


def test_edge_cases():
    assert [hit_probability(distance, 1024, 1) for distance in (0, 1)] == [1, 0]
    perfect = bounds([0, 3], 0, n=1024, p=1, m=1)
    assert (perfect.accuracy, perfect.failure, perfect.complexity) == (1, 0, 1)
    hopeless = bounds([900, 900], 0, n=1024, p=0.5, m=50)
    assert (hopeless.accuracy, hopeless.failure, hopeless.complexity) == (0, 0, 50)
    with pytest.raises(ValueError, match="distance"):
        hit_probability(1025, 1024, 0.5)


@pytest.mark.slow
def test_real_hashing_agrees_with_the_bounds():
    distances, m, trials = [130, 200, 260], 100, 1500
    random = np.random.default_rng(1)
    query = random.choice([-1, 1], (1, 1024)).astype(np.float32)
    classes = [np.where(random.permutation(1024) < flips, -query, query) for flips in distances]
    winners, tried = [], []
    for _ in range(trials):
        hasher = Hasher(paper_scheme(32, m), random.bytes(32))
        probe = hasher.probe(query)
        hits = {str(n): probe.hits(hasher.anchor(one)) for n, one in enumerate(classes)}
        winners.append(first_hit_candidates(hits))
        tried.append(min([m, *(np.concatenate(list(hits.values())) + 1)]))
    expected = bounds(distances, 0, n=1024, p=1 / 32, m=m)
    accuracy = winners.count(["0"]) / trials
    failure = (winners.count(["1"]) + winners.count(["2"])) / trials
    assert expected.accuracy <= accuracy <= expected.accuracy + expected.failure + 0.04
    assert failure == pytest.approx(expected.failure, abs=0.02)
    assert np.mean(tried) <= expected.complexity
