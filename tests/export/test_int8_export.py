import json
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx.numpy_helper import to_array

from hushgate import Site
from hushgate.encode.bundle import check_bundle
from hushgate.matching.encoder_versions import newest_scheme
from hushgate_export import int8
from hushgate_export.quantise import pooling_last
from hushgate_trainer import runs
from hushgate_trainer.dpn.train import load_dpn
from hushgate_trainer.evaluation import hashed
from tests.workstation import export, glyph, train, write_glyphs


@pytest.fixture(autouse=True)
def less_hashing(monkeypatch):
    monkeypatch.setattr(hashed, "CALIBRATION_CLASSES", hashed.MIN_CALIBRATION_CLASSES)
    monkeypatch.setattr(hashed, "CALIBRATION_QUERIES", 2)


def assert_refused(run, exit_code, words):
    result = export(f"{run} --out small --key key --int8")
    assert (result.exit_code, words in result.output) == (exit_code, True), result.output
    assert not Path("small").exists()
    assert not Path("key").exists()


def test_an_int8_bundle_is_calibrated_on_itself_and_serves_a_site(glyph_run, glyph_bundle):
    assert "of the bits" in export(f"{glyph_run} --out small --int8").output
    graphs = [Path("small", name).read_bytes() for name in ("features.onnx", "head.onnx")]
    codes = int8.graph_codes(*graphs, load_dpn(glyph_run).dataset.val)
    own = hashed.calibrate(codes, "image", newest_scheme("image", "everyday"), 3)
    assert list(check_bundle(Path("small")).calibration.values()) == [own]
    assert sum(map(len, graphs)) < sum(f.stat().st_size for f in glyph_bundle.glob("*.onnx")) / 3
    metrics = json.loads(Path("small/manifest.json").read_text())["metrics"]
    assert list(metrics) == ["int8 on validation", "float model, not in this bundle"]
    assert 0.98 <= metrics["int8 on validation"]["bit_agreement"] < 1
    for graph in graphs:
        tensors = map(to_array, onnx.load_from_string(graph).graph.initializer)
        largest = max(np.abs(one.astype(int)).max() for one in tensors if one.dtype == np.int8)
        assert 0 < 2 * 255 * largest < 2**15  # So no pair of products saturates on AVX2.
    with Site.init("site", modality="image", walk_up=True, models="small") as site:
        for number in range(300, 305):
            site.enroll(str(number), [glyph(number, copy) for copy in range(5)])
        assert all(site.verify(glyph(one, 5)).person == str(one) for one in range(300, 305))
        assert sum(bool(site.verify(glyph(number, 0))) for number in range(400, 420)) <= 3


def test_a_model_that_loses_its_bits_is_refused(glyph_run, monkeypatch):
    quantise = int8.quantise_dpn
    # Ranges that are far too wide leave each activation only a few levels.
    monkeypatch.setattr(int8, "quantise_dpn", lambda model, head, x: quantise(model, head, x * 20))
    assert_refused(glyph_run, 4, "of the float model's bits, and must keep 98%")


def test_a_model_that_loses_its_accuracy_is_refused(glyph_run, monkeypatch):
    quantise = int8.quantise_dpn
    monkeypatch.setattr(int8, "quantise_dpn", lambda model, head, x: quantise(model, head, x * 200))
    monkeypatch.setattr(int8, "MIN_BIT_AGREEMENT", 0)
    assert_refused(glyph_run, 4, "accuracy falls from")


def test_pooling_moves_only_where_the_function_stays_the_same(glyph_run):
    trained = load_dpn(glyph_run)
    body, images = (
        trained.model.body.eval(),
        torch.from_numpy(trained.dataset.val.items[:8]).float(),
    )
    with torch.no_grad():
        next(one for one in body if isinstance(one, torch.nn.BatchNorm2d)).weight[0] = -1
        moved = pooling_last(body)
        assert torch.allclose(moved(images), body(images), atol=1e-5)
    assert [at for at, one in enumerate(moved) if isinstance(one, torch.nn.MaxPool2d)] == [
        2,
        8,
        12,
        16,
    ]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--models bundle", "trained only a head"),
        ("--side 16 --head mps", "An MPS head"),
        ("--side 16", "takes 20 validation classes"),
    ],
)
def test_a_dpn_that_int8_does_not_suit_is_told_why(glyph_bundle, tmp_path, options, words):
    write_glyphs(tmp_path / "data", range(500, 510), copies=4)
    assert train(f"dpn data --out run --episodes 1 {options}").exit_code == 0
    assert_refused("run", 2, words)


@pytest.mark.parametrize(("kind", "words"), [("finger", "A finger run"), ("mps", "A table model")])
def test_other_runs_are_told_why(kind, words):
    runs.begin(Path("run"), kind, {})
    assert_refused("run", 2, words)
