from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch

from hushgate.encode.runtime import random_hyperplanes
from hushgate.matching.thresholds import Thresholds
from hushgate_trainer.dpn.dataset import Classes, Dataset
from hushgate_trainer.evaluation import face_heads
from hushgate_trainer.evaluation.face_heads import HeadComparison, Row
from hushgate_trainer.intervals import paired_difference, share_interval
from tests.workstation import train

WIDTH = 128


def test_a_perfect_score_of_a_few_people_keeps_a_wide_interval():
    assert str(share_interval(np.ones(12))) == "100.0 (75.7 to 100.0)"
    assert paired_difference(np.ones(12), np.ones(12)).high > 0.1


@pytest.mark.parametrize(
    ("people", "at_site", "strangers", "at_equal_rate", "verdict"),
    [
        (100, 0.2, 0, 0.2, "better"),
        (100, 0.01, 0, 0.01, "no gain"),
        (100, 0.2, 0, 0, "no gain"),  # Only its threshold is lower.
        (100, 0.2, 0.1, 0.2, "worse"),
        (100, -0.2, 0, 0.2, "worse"),
        (100, 0, 0, -0.2, "worse"),
        (24, 0.5, 0, 0.5, "too few to tell"),
    ],
)
def test_the_verdict_follows_the_intervals(people, at_site, strangers, at_equal_rate, verdict):
    default = np.full(people, 0.5)
    rows = (Row.of(default, default + gain) for gain in (at_site, strangers, at_equal_rate))
    assert HeadComparison(people, people, *rows).verdict == verdict


def synthetic_people(seed):
    random = np.random.default_rng(seed)
    photos = random.normal(size=(25, 1, WIDTH)) + random.normal(0, 0.6, (25, 2, WIDTH))
    photos /= np.linalg.norm(photos, axis=-1, keepdims=True)
    return Classes(photos.reshape(-1, WIDTH).astype(np.float32), np.full(25, 2), np.arange(25))


@pytest.mark.slow
@pytest.mark.parametrize(("kept_features", "verdict"), [(WIDTH, "no gain"), (4, "worse")])
def test_really_hashed_heads_get_their_verdict_and_a_calibration(kept_features, verdict):
    planes = torch.tensor(random_hyperplanes(WIDTH)[:kept_features])
    trained = SimpleNamespace(
        dataset=Dataset(*map(synthetic_people, range(3)), "seeded"),
        model=lambda means: means[:, :kept_features] @ planes,
    )
    measured = face_heads._measure(trained)
    assert measured.comparison.verdict == verdict
    assert measured.comparison.recognised.default.mean > 0.9
    assert Thresholds("face", face_heads.SCHEME, "", measured.calibration).is_calibrated


def test_photographs_need_a_modality(tmp_path):
    random = np.random.default_rng(0)
    for number in range(8):
        (folder := tmp_path / f"data/{number // 2}").mkdir(parents=True, exist_ok=True)
        shades = cv2.resize(random.integers(256, size=(6, 6, 3), dtype=np.uint8), (64, 64))
        cv2.imwrite(str(folder / f"{number}.png"), shades)
    refused = train("dpn data --out run --episodes 1")
    assert (refused.exit_code, "--modality face" in refused.output) == (2, True)
    assert not (tmp_path / "run").exists()
    assert train("dpn data --out run --episodes 1 --modality image").exit_code == 0
    assert train("dpn data --out run --episodes 1").exit_code == 0  # A begun run resumes.
