import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy

from hushgate.tabular.columns import NO, YES, ModelColumn, Schema
from hushgate_trainer.leak import paper_network, views
from hushgate_trainer.mps.fitting import classify
from hushgate_trainer.mps.model import baseline
from hushgate_trainer.mps.records import Encoded


def test_the_papers_table_gives_nine_inputs_and_614_weights():
    columns = (ModelColumn("age", (0, 1)), *(ModelColumn(name, (), ("yes",)) for name in "abcd"))
    inputs = np.array([[0, NO, NO, YES, YES], [1, YES, NO, NO, YES]], np.float32)
    table = Encoded(Schema(columns, "died", ("no", "yes")), inputs, np.arange(5) > 0)
    assert paper_network.one_hot(table, np.arange(2)).tolist() == [
        [-1, 0, 0, 1, 1, 1, 1, 0, 0],
        [1, 1, 0, 0, 1, 0, 1, 1, 0],
    ]
    network = baseline(9, 2)
    network.weights[0].data[:] = torch.arange(9.0)[:, None]
    seen = views.network_views(network, paper_network.pairs(table))
    assert seen[views.NETWORK].shape == (1, 614)
    assert seen[views.NETWORK_SUMS].tolist() == [[0, *[-4 * 16] * 4]]


def test_the_gradients_are_autograds():
    torch.manual_seed(0)
    network, batch, answers = baseline(9, 3, 5), torch.randn(5, 8, 9), torch.randint(3, (5, 8))
    loss = cross_entropy(network(batch).mT, answers, reduction="none").mean(1).sum()
    expected = torch.autograd.grad(loss, list(network.parameters()))
    layers = list(zip(network.weights, network.biases, strict=True))
    with torch.no_grad():
        paper_network._set_gradients(layers, batch, torch.eye(3)[answers])
    torch.testing.assert_close([one.grad for one in network.parameters()], list(expected))


@pytest.mark.slow
def test_each_network_learns_its_own_rows_and_keeps_its_best_epoch(monkeypatch):
    monkeypatch.setattr(paper_network, "PATIENCE", 8)
    monkeypatch.setattr(paper_network, "LEARNING_RATE", 3e-3)
    torch.manual_seed(0)
    inputs = torch.randn(600, 2)
    labels = (inputs[:, 0] > 0).long().numpy()
    labels[200:400] ^= 1  # The last two networks are taught the opposite of the validation rows.
    rows = np.array([*[np.arange(200)] * 6, *[np.arange(200, 400)] * 2])
    network = paper_network.fit(inputs, labels, 2, rows, np.arange(400, 600))
    accuracy = (classify(network, inputs[400:]) == labels[400:]).mean(axis=1)
    assert accuracy[:6].min() > 0.95
    assert 0.2 < accuracy[6:].min() <= accuracy[6:].max() < 0.8
