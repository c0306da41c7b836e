import numpy as np
import pytest

from hushgate.policy.threshold import (
    Calibration,
    first_hit_candidates,
    fit,
    quorum_candidates,
    threshold,
)
from hushgate.rcph import SCHEMES

EVERYDAY = SCHEMES["face", "everyday", 1]
TRUE = Calibration(centre=-1.5, spread=1.1)
PRIOR = Calibration(centre=0, spread=1.1)


def counts(size, seed=0):
    return np.random.default_rng(seed).lognormal(TRUE.centre, TRUE.spread, size).astype(int)


@pytest.mark.parametrize("people", [50, 108, 10_000, 100_000])
def test_the_threshold_is_the_least_that_holds_the_rate(people):
    hits = threshold(EVERYDAY, TRUE, people, 0.001)
    assert TRUE.stranger_rate(hits, people) <= 0.001 < TRUE.stranger_rate(hits - 1, people)


def test_a_small_site_gets_no_lax_threshold():
    assert threshold(EVERYDAY, TRUE, 1, 0.001) == threshold(EVERYDAY, TRUE, 50, 0.001)
    assert threshold(EVERYDAY, Calibration(-40, 0.1), 1, 0.001) == EVERYDAY.least_threshold


def test_ample_data_recovers_the_tail_whatever_the_prior():
    fitted = fit(counts(500_000), range(100), Calibration(centre=3, spread=0.3))
    assert threshold(EVERYDAY, fitted, 100, 0.001) == pytest.approx(
        threshold(EVERYDAY, TRUE, 100, 0.001), rel=0.15
    )
    assert fitted.recognition_rate(10) == pytest.approx(0.9, abs=0.02)
    assert not fitted.is_extrapolated(5)
    assert fitted.is_extrapolated(100)


def test_little_data_errs_towards_caution():
    thresholds = [
        threshold(EVERYDAY, fit(counts(30, seed), [50], PRIOR), 100, 0.001) for seed in range(40)
    ]
    assert np.quantile(thresholds, 0.1) >= threshold(EVERYDAY, TRUE, 100, 0.001)


def test_quorum():
    assert quorum_candidates({"a": 9, "b": 30}) == ["b"]
    assert quorum_candidates({}) == []
    assert quorum_candidates({"a": 30, "b": 30}) == ["a", "b"]


def test_first_hit_wins_and_a_shared_digest_counts_for_neither():
    assert first_hit_candidates({"a": [7, 8, 9], "b": [3]}) == ["b"]
    assert first_hit_candidates({"a": [1, 5], "b": [1, 6]}) == ["a"]
    assert first_hit_candidates({"a": [1], "b": [1], "c": []}) == ["a", "b"]
    assert first_hit_candidates({"a": []}) == []
