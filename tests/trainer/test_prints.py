import numpy as np
import pytest

from hushgate.encode.finger.minutiae import find_minutiae, read_ridges, ridge_period
from hushgate_trainer.prints import PATTERNS, grow_master, press
from hushgate_trainer.prints.impression import SENSOR_PERIOD


def impressions(seed):
    random = np.random.default_rng(seed)
    master = grow_master(random)
    return [press(master, random, window=(300, 300)).pixels for _ in range(2)]


def test_prints_depend_on_the_seed_alone():
    first, second = impressions(1)
    assert np.array_equal([first, second], impressions(1))
    assert not np.array_equal(first, second)
    assert not np.array_equal(first, impressions(2)[0])


@pytest.mark.parametrize("pattern", PATTERNS)
def test_every_pattern_has_a_real_fingers_minutiae_and_spacing(pattern):
    random = np.random.default_rng(3)
    master = grow_master(random, pattern)
    assert 20 < len(find_minutiae(read_ridges(master.ridges))) < 250
    pixels = press(master, random, 0.2).pixels.astype(np.float32)
    assert ridge_period(pixels, None, 0) == pytest.approx(SENSOR_PERIOD, rel=0.2)
