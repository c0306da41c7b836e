import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx.numpy_helper import to_array

from hushgate import SiteError
from hushgate.tabular.model import TableModel
from hushgate_export.canonical_graph import canonical_graph
from hushgate_trainer.mps import canonical
from hushgate_trainer.mps.model import Mps, paper_features
from hushgate_trainer.mps.train import CORES_FILE, load_mps
from tests.trainer.test_canonical import assert_close, random_cores, regauged
from tests.workstation import (
    clinic,
    export,
    glyph,
    lenient_image_site,
    train,
    write_csv,
    write_glyphs,
)


def weights(graph):
    return [to_array(one) for one in onnx.load_from_string(graph).graph.initializer]


def manifest(bundle):
    return json.loads(Path(bundle, "manifest.json").read_text())


@pytest.mark.slow
def test_a_bundle_predicts_in_onnxruntime_and_holds_no_gauge_seed_or_row(run):
    table = clinic()
    train(f"mps {write_csv('a.csv', table)} --target outcome --out run --steps 200 --seed 987654")
    assert "univocal form" in export("run --out one").output
    np.savez(f"run/{CORES_FILE}", *regauged(load_mps(Path("run"))[2], np.random.default_rng(0)))
    export("run --out other")
    one, other = (Path(bundle, "mps.onnx").read_bytes() for bundle in ("one", "other"))
    for mine, theirs in zip(weights(one), weights(other), strict=True):
        assert_close(mine, theirs)
    assert {node.domain for node in onnx.load_from_string(one).graph.node} == {""}
    text = Path("one/manifest.json").read_text()
    assert "987654" not in text
    assert not [row[1] for row in table[1:] if row[1] in text]
    rows = [{"age": 25, "smoker": "no", "weight": 1e9}, {"age": 60, "smoker": " YES", "ward": "?"}]
    with pytest.warns(UserWarning, match="ward: not given"):
        assert TableModel(Path("one")).predict(rows) == ["well", "ill"]
    scored = run("score", "one", "a.csv", "--json").lines
    assert (
        np.mean([one["label"] == row[4] for one, row in zip(scored, table[1:], strict=True)]) > 0.9
    )
    assert not [one for one in scored if one["unseen"] or one["unknown"] or one["unreadable"]]
    assert run("models", "one").exit_code == 0


@pytest.mark.slow
def test_a_private_bundle_states_its_epsilon_and_no_accuracy():
    train(f"mps {write_csv('a.csv', clinic())} --target outcome --out run --steps 20 --epsilon 2")
    export("run --out bundle")
    assert 1.9 < manifest("bundle")["training"]["epsilon"] <= 2
    assert list(manifest("bundle")["metrics"]) == ["parity"]


def test_an_ill_conditioned_model_falls_back_to_fixed_signs():
    cores, centre = random_cores(4, 2, 2, random := np.random.default_rng(3))
    assert centre > 0
    # The first site gives zero on the one public input that the univocal form would try.
    unseen = canonical._public(1, 2)[0, ::-1] * [1, -1]
    cores[0] = np.outer(unseen, [1, 2])[None]
    inputs = random.random((50, 4), np.float32)
    one, other = (
        canonical_graph(chain, centre, paper_features, inputs)
        for chain in (cores, regauged(cores, random))
    )
    assert one.form == other.form == "fixed-sign SVD"
    for mine, theirs in zip(weights(one.graph), weights(other.graph), strict=True):
        assert_close(mine, theirs)


def test_a_model_that_no_form_keeps_is_not_exported():
    cores, centre = random_cores(4, 2, 2, np.random.default_rng(0))
    cores[1][0, 0, 0] = np.nan
    with pytest.raises(SiteError, match="No canonical form"):
        canonical_graph(cores, centre, paper_features, np.ones((2, 4), np.float32))


@pytest.mark.slow
def test_a_long_chain_exports_in_float32():
    mps = Mps(270, 4, 3)
    cores = [core.detach()[0].double().numpy() for core in mps.cores]
    inputs = np.random.default_rng(0).random((50, 270), np.float32)
    assert canonical_graph(cores, mps.centre, paper_features, inputs).parity["largest_error"] < 1e-3


@pytest.mark.parametrize("base", ["--models bundle", "--side 16 --shots 2"])
def test_an_mps_head_enrols_and_verifies(glyph_bundle, tmp_path, base):
    write_glyphs(tmp_path / "data", range(500, 530), copies=4)
    assert train(f"dpn data --out run --head mps --episodes 40 {base}").exit_code == 0
    assert export("run --out adapted").exit_code == 0
    assert manifest("adapted")["training"]["canonical_form"] == "univocal"
    with lenient_image_site("adapted", allow_unproven=True) as site:
        for number in (300, 303):
            site.enroll(str(number), [glyph(number, copy) for copy in range(4)])
        assert [site.verify(glyph(number, 0)).person for number in (300, 303)] == ["300", "303"]
