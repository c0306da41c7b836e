import numpy as np
import pytest

from hushgate.rcph import SCHEMES, Hasher
from hushgate.rcph.digests import USES_BEFORE_FILLING, TabulatedHasher, hasher_for
from tests.support import code

KEY = bytes(range(32))


@pytest.mark.slow
def test_the_table_gives_the_digests_that_hashing_does():
    scheme = SCHEMES["face", "everyday", 2]
    plain, tabulated = Hasher(scheme, KEY, b"x"), hasher_for(scheme, KEY, b"x")
    for number in range(USES_BEFORE_FILLING + 3):
        expected = plain.probe(code(number)).digests
        assert np.array_equal(tabulated.probe(code(number)).digests, expected)
    assert len(tabulated._table) == scheme.pool_size * 2**scheme.subset_bits


def test_no_other_scheme_has_a_table():
    hashers = {name: hasher_for(scheme, KEY, b"") for name, scheme in SCHEMES.items()}
    tabulated = [name for name, one in hashers.items() if isinstance(one, TabulatedHasher)]
    assert tabulated == [("face", "everyday", 2)]
