import numpy as np
import pytest
import torch
from click.testing import CliRunner

from hushgate import Site, SiteError
from hushgate_export.cli import main as export
from hushgate_export.parity import check_parity
from hushgate_trainer.cli import main as train
from hushgate_trainer.onnx_graph import to_onnx
from tests.support import FINGERS

TINY = "--enhancer-fingers 8 --enhancer-steps 125 --dpn-fingers 12 --dpn-episodes 6"


@pytest.mark.slow
def test_a_tiny_model_trains_exports_and_runs_in_the_agent(monkeypatch):
    monkeypatch.setattr("hushgate_trainer.finger.train.CROPS_PER_STEP", 8)
    runner = CliRunner()
    assert runner.invoke(train, f"finger --out run {TINY}").exit_code == 0
    other = runner.invoke(train, f"finger --out run {TINY} --seed 1")
    assert (other.exit_code, "other settings: seed" in other.output) == (2, True)
    assert runner.invoke(export, "run --out bundle").exit_code == 0
    with Site.init(
        "site", modality="finger", walk_up=True, models="bundle", allow_unproven=True
    ) as site:
        image = FINGERS / "probe/whorl-1.png"
        site.enroll("Ana", image)
        assert site.verify(image).person == "Ana"


def test_parity_fails_for_a_graph_of_other_weights():
    one, other = torch.nn.Linear(4, 8), torch.nn.Linear(4, 8)
    graph, batch = to_onnx(one, torch.zeros(1, 4), (0,)), np.ones((3, 4), np.float32)
    assert check_parity(one, graph, [batch])["flipped_signs"] == 0
    with pytest.raises(SiteError, match="differ"):
        check_parity(other, graph, [batch])
