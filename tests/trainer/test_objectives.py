import numpy as np
import pytest
import torch

from hushgate.encode.runtime import random_hyperplanes
from hushgate_trainer import objectives


def test_the_first_hit_chance_is_that_of_simulated_subsets():
    random = np.random.default_rng(0)
    support = random.normal(size=(3, 16)) + 1.5
    query = support + random.normal(0, 0.7, support.shape)
    wins = []
    for _ in range(400):
        planes = random.normal(size=(16, 200 * 8))
        bits = (np.vstack([query[0], support]) @ planes > 0).reshape(4, 200, 8)
        hits = (bits[1:] == bits[0]).all(-1)
        first = hits[:, hits.any(0).argmax()]
        wins.append(first[0] / first.sum())
    chances = objectives.log_first_hit(torch.tensor(query), torch.tensor(support), 8, 10**9).exp()
    assert chances[0].item() == pytest.approx(np.mean(wins), abs=0.08)


def test_running_out_of_subsets_counts_against_a_lone_class():
    query, support = torch.tensor([[1.0, 0]]), torch.tensor([[0, 1.0]])
    assert objectives.log_first_hit(query, support, 10, 1024).exp().item() == pytest.approx(0.5)


def test_the_papers_objective_is_a_softmax_over_squared_distances():
    query, support = torch.rand(2, 5, 9, generator=torch.Generator().manual_seed(0))
    expected = (-torch.cdist(query, support).square()).log_softmax(1).diagonal()
    assert torch.allclose(objectives.log_nearest(query, support), expected, atol=1e-5)


def test_scaled_distances_give_each_class_its_share_of_the_hits():
    bits = torch.rand(2, 5, 40, generator=torch.Generator().manual_seed(0)).round()
    hits = 0.86 ** torch.cdist(*bits, p=1)
    chances = objectives.log_nearest(*bits, scale=-np.log(0.86)).exp()
    assert torch.allclose(chances, hits.diagonal() / hits.sum(1), atol=1e-5)


def test_lopsided_or_correlated_bits_cost_more():
    features = np.random.default_rng(0).normal(size=(200, 64))
    even, lopsided, correlated = (
        objectives.bit_correlation(torch.tensor(one @ random_hyperplanes(64))).item()
        for one in (features, features + 1, features * (np.arange(64) < 8))
    )
    assert even == pytest.approx(1 / 64, rel=0.1)
    assert min(lopsided, correlated) > 5 * even
