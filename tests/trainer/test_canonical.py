from functools import partial, reduce
from itertools import pairwise

import numpy as np
import pytest
import torch

from hushgate_trainer.mps import canonical
from hushgate_trainer.mps.model import Mps, contract, paper_features

UNIQUE = [canonical.univocal_form, canonical.fixed_sign_form]
RANDOM_SIGNS = partial(canonical.random_sign_form, random=np.random.default_rng(0))
# Sites, bond, classes.
SIZES = [(1, 1, 2), (1, 3, 2), (2, 2, 3), (5, 2, 2), (6, 5, 4), (12, 8, 2), (40, 4, 3)]


def random_cores(sites, bond, classes, random):
    centre = int(random.integers(sites + 1))
    shapes = enumerate(pairwise([1, *[bond] * sites, 1]))
    cores = [random.normal(size=(a, classes if at == centre else 2, b)) for at, (a, b) in shapes]
    return cores, centre


def regauged(cores, random):
    cores = list(cores)
    for place in range(len(cores) - 1):
        size = cores[place].shape[2]
        gauge = np.linalg.qr(random.normal(size=(size, size)))[0] * random.uniform(0.3, 3, size)
        cores[place] = cores[place] @ gauge
        cores[place + 1] = np.tensordot(np.linalg.inv(gauge), cores[place + 1], 1)
    return cores


def outputs(cores, centre):
    inputs = torch.from_numpy(np.random.default_rng(0).random((1, 20, len(cores) - 1)))
    batched = [torch.tensor(core[None].copy()) for core in cores]
    return contract(batched, centre, paper_features(inputs))[0].numpy()


def assert_close(one, other):
    assert np.abs(one - other).max() <= 1e-6 * np.abs(other).max()


def test_the_contraction_is_equation_2():
    cores, centre = random_cores(9, 3, 4, np.random.default_rng(1))
    whole = np.moveaxis(reduce(partial(np.tensordot, axes=1), cores)[0, ..., 0], centre, -1)
    for x in np.random.default_rng(0).random((20, 9))[0]:
        whole = (1 - x) * whole[0] + x * whole[1]
    assert_close(outputs(cores, centre)[0], whole)


@pytest.mark.parametrize("form", [*UNIQUE, canonical.svd_form, RANDOM_SIGNS])
@pytest.mark.parametrize("size", SIZES)
def test_a_form_keeps_the_function(form, size):
    for seed in range(3):
        cores, centre = random_cores(*size, np.random.default_rng(seed))
        assert_close(outputs(form(cores, centre), centre), outputs(cores, centre))


@pytest.mark.slow
@pytest.mark.parametrize("form", UNIQUE)
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("ignored", [0, 1, 3])
def test_two_gauges_give_equal_weights(form, size, ignored):
    for seed in range(3):
        random = np.random.default_rng(seed)
        cores, centre = random_cores(*size, random)
        for place in random.choice(len(cores), ignored):
            if place != centre:
                cores[place][:, 1] = cores[place][:, 0]
        for one, other in zip(
            form(cores, centre), form(regauged(cores, random), centre), strict=True
        ):
            assert_close(one, other)


def test_an_unused_bond_direction_leaves_no_trace():
    cores, centre = random_cores(6, 2, 2, random := np.random.default_rng(0))
    wider = [np.pad(core, [(0, at > 0), (0, 0), (0, at < 6)]) for at, core in enumerate(cores)]
    wider[3][-1] = random.normal(size=wider[3].shape[1:])
    forms = (canonical.univocal_form(one, centre) for one in (cores, regauged(wider, random)))
    for one, other in zip(*forms, strict=True):
        assert_close(one, other)


def test_a_long_chain_survives_products_that_overflow():
    torch.manual_seed(0)
    mps, inputs = Mps(600, 4, 2), torch.rand(1, 5, 600)
    expected = mps(inputs)
    assert 0.01 < expected.abs().max() < 10
    with torch.no_grad():
        for place in range(100):
            mps.cores[place] *= 10
            mps.cores[place + 100] /= 10
    assert torch.allclose(mps(inputs), expected, atol=1e-3)
