import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from hushgate.rcph.bounds import bounds
from hushgate_trainer.dpn.dataset import Classes
from hushgate_trainer.evaluation import evaluate, hashed, table
from hushgate_trainer.evaluation.bits import measure_bits
from hushgate_trainer.evaluation.codes import Codes, Task
from tests.workstation import train, write_glyphs


class Given(torch.nn.Identity):
    """A model whose items are already codes."""

    def features(self, items):
        return items


def codes(noise, columns=slice(None), classes=60):
    random = np.random.default_rng(0)
    logits = random.normal(size=(classes, 1, 1024)) + random.normal(0, noise, (classes, 6, 1024))
    items = logits.reshape(-1, 1024)[:, columns].astype(np.float32)
    return Codes(Given(), Classes(items, np.full(classes, 6), np.arange(classes)))


def test_evaluate_reports_every_part(glyph_run, monkeypatch):
    # Hashing is most of an evaluation. The ends of the curve stand for its five points.
    monkeypatch.setattr(evaluate, "CURVE_FACTORS", evaluate.CURVE_FACTORS[::4])
    monkeypatch.setattr(hashed, "CALIBRATION_QUERIES", 2)
    shutil.copytree(glyph_run, "run")
    result = train("evaluate run --episodes 20 --baseline-episodes 2 --sweep-episodes 1")
    assert result.exit_code == 0
    for words in ("Prototypical", "m=1,000,000", "Really hashed", "weakest"):
        assert words in result.output
    found = json.loads(Path("run/evaluation/results.json").read_text())
    assert found["quorum"]["accuracy"][-1]["mean"] > 0.8
    assert len(found["sweep"]) == 4
    assert len(list(Path("run/evaluation").glob("*.png"))) == 3


@pytest.mark.slow
def test_evaluation_shrinks_to_the_held_out_classes(tmp_path):
    write_glyphs(tmp_path / "data", range(8), copies=3)
    train("dpn data --out run --episodes 1")
    result = train("evaluate run --episodes 5 --baseline-episodes 0 --sweep-episodes 0")
    assert (result.exit_code, "at most 2-shot 2-way" in result.output) == (0, True)


def test_a_querys_own_class_comes_first_and_is_not_its_own_support():
    distances = codes(noise=0.3).distances(Task(1, 5), 10)
    assert 0 < distances[..., 0].min() <= distances[..., 0].max() < 250 < distances[..., 1:].min()
    assert table.nearest_accuracy(np.array([[[3, 3], [2, 3]]] * 2)).mean == 0.5


def test_the_table_holds_the_papers_bounds_at_validations_best_p():
    row = [15, 36, 50, 47, 37, 48, 25, 46, 36, 42]
    cell, expected = table.cells(np.array([[row]]), 0.5)[1], bounds(row, 0, n=1024, p=0.5, m=10**4)
    assert (cell.accuracy.mean, cell.failure) == pytest.approx(
        (expected.accuracy, expected.failure)
    )
    validation, test = (table.grid(np.array([[one]])) for one in ([200, 500], [20, 60]))
    assert table.choose(validation, test)[1].p < 0.05 < table.choose(test, test)[1].p


def test_real_first_hits_agree_with_the_bounds():
    found = hashed.first_hit(codes(noise=0.5), Task(1, 5), 0.03, 1000, 60)
    assert 0.2 < found.accuracy_bound < 0.8
    assert found.accuracy.mean == pytest.approx(found.accuracy_bound, abs=0.2)


def test_abstentions_and_ties_are_errors():
    hits = np.zeros((4, 1, 4), np.int16)
    hits[0, 0, 0] = hits[1, 0, 1] = hits[1, 0, 2] = hits[3, 0, 0] = 5
    counts = hashed.Counts(hits)
    assert counts.accuracy(4, 10).mean == 0.25
    assert counts.accuracy(4, 10, threshold=6).mean == 0
    assert counts.strangers_let_in(3, 10, 5).mean == 0.5


def test_entropy_is_the_length_only_for_independent_bits():
    independent = measure_bits(codes(noise=9), 8)
    copied = measure_bits(codes(noise=9, columns=np.arange(1024) % 3), 8)
    assert independent.median_entropy == pytest.approx(8, abs=0.2)
    assert copied.median_entropy == pytest.approx(3, abs=0.2)
    assert copied.weakest_entropy < 2.2 and copied.correlation > 0.3 > independent.correlation
