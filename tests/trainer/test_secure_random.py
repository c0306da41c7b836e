"""The source has no seed, so each statistical check allows one false alarm in 10**9 runs."""

import random

import numpy as np
import pytest
import torch
from scipy import stats

from hushgate_trainer.mps import fitting, secure_random
from hushgate_trainer.mps.model import Mps
from hushgate_trainer.mps.records import Encoded

FALSE_ALARM = 1e-9
DEVIATIONS = 6.2
DRAWS = 200_000


def private_cores():
    """Fit privately from one seeded start. Also say if that drew from torch's generator."""
    random.seed(0)
    np.random.seed(0)
    torch.manual_seed(0)
    table = Encoded(None, np.full((300, 3), 0.225, np.float32), np.ones(3, bool))
    mps, rows, state = Mps(3, 2, 2), np.arange(300), torch.get_rng_state()
    fitting.fit(mps, table, rows % 2, rows[None], 3, fitting.Privacy(1, 1e-5, 1))
    cores = torch.cat([one.detach().flatten() for one in mps.cores])
    return cores, not torch.equal(state, torch.get_rng_state())


def test_private_training_follows_no_seed_and_leaves_torchs_generator_alone():
    (first, has_drawn), (second, _) = private_cores(), private_cores()
    assert not has_drawn
    assert not torch.allclose(first, second)


def test_libsodiums_256_bit_keys_are_the_only_randomness(monkeypatch):
    sizes = []
    monkeypatch.setattr(
        secure_random.bindings, "randombytes", lambda size: sizes.append(size) or bytes(size)
    )
    assert torch.equal(private_cores()[0], private_cores()[0])
    assert set(sizes) == {32}


def test_uniform_values_have_53_fair_bits():
    values = secure_random.uniform(DRAWS).numpy()
    assert stats.kstest(values, "uniform").pvalue > FALSE_ALARM
    bits = (values * 2**53).astype(np.int64)[:, None] >> np.arange(53) & 1
    assert bits.mean(axis=0) == pytest.approx(0.5, abs=7 * 0.5 / DRAWS**0.5)


def test_the_noise_is_standard_normal_and_independent():
    first, second = secure_random.normal(2, DRAWS).numpy()
    assert stats.kstest(first, "norm").pvalue > FALSE_ALARM
    assert first.std() == pytest.approx(1, abs=DEVIATIONS / (2 * DRAWS) ** 0.5)
    in_tails = int((abs(first) > 3).sum())
    assert stats.binomtest(in_tails, DRAWS, 2 * stats.norm.sf(3)).pvalue > FALSE_ALARM
    for other in (second, np.roll(first, 1), secure_random.normal(DRAWS).numpy()):
        assert abs(np.corrcoef(first, other)[0, 1]) < DEVIATIONS / DRAWS**0.5


@pytest.mark.parametrize("byte", [b"\0", b"\xff"])
def test_the_most_extreme_bits_give_finite_noise(monkeypatch, byte):
    monkeypatch.setattr(
        secure_random.bindings, "randombytes_buf_deterministic", lambda size, key: byte * size
    )
    assert 0 <= secure_random.uniform(1).item() < 1
    assert abs(secure_random.normal(1).item()) < 17.2


def test_each_row_joins_a_batch_independently_at_the_rate():
    batches, rows, rate = 10_000, 50, 0.2
    places, counted = secure_random.poisson_sample(batches, rows, rate)
    joined = torch.zeros(batches, rows).scatter_add(1, places, counted).numpy()
    assert joined.max() == 1
    assert joined.mean(axis=0) == pytest.approx(rate, abs=7 * (0.16 / batches) ** 0.5)
    # Batches of a fixed size would have no variance.
    assert joined.sum(axis=1).var() == pytest.approx(rows * rate * (1 - rate), rel=0.1)


def test_a_batch_may_be_empty_or_hold_every_row():
    assert secure_random.poisson_sample(2, 5, 0)[1].sum() == 0
    assert secure_random.poisson_sample(2, 5, 20)[1].sum() == 10
