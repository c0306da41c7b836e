"""Spares the tests work that they would repeat. The agent itself has no such switch.

A remembered function still runs for each new input, so it gives what it would have given.
Programs that tests start take no shortcut.
"""

import copy
import hashlib
from functools import lru_cache, partial

import numpy as np
from nacl.pwhash import argon2id

from hushgate.crypto import sodium
from hushgate.crypto.custody import passphrase
from hushgate.encode.runtime import Network
from hushgate.rcph.digests import TabulatedHasher
from hushgate.sync import pairing

CHEAPEST_ARGON2 = {"opslimit": argon2id.OPSLIMIT_MIN, "memlimit": argon2id.MEMLIMIT_MIN}


def cheapen_argon2(patch):
    """Lower each cost that no stored digest depends on."""
    patch.setattr(argon2id, "str", partial(argon2id.str, **CHEAPEST_ARGON2))
    patch.setattr(pairing, "CODE_PASSES", argon2id.OPSLIMIT_MIN)
    patch.setattr(pairing, "CODE_MEMORY", argon2id.MEMLIMIT_MIN)
    # The least that a sealed key may state.
    patch.setattr(passphrase, "PASSES", 2)
    patch.setattr(passphrase, "MEBIBYTES", 64)


def remember_pure_results(patch):
    patch.setattr(argon2id, "kdf", _remembered(argon2id.kdf, 256))
    patch.setattr(sodium, "wide_hashes", _remembered(sodium.wide_hashes, 64))
    patch.setattr(Network, "run", _remembered(Network.run, 1024))
    patch.setattr(Network, "__init__", _sharing_sessions(Network.__init__))
    patch.setattr(TabulatedHasher, "fill_table", _sharing_tables(TabulatedHasher.fill_table))


def _remembered(function, size):
    """Cache `size` results by the arguments' contents. Each caller gets its own copy."""

    @lru_cache(size)
    def results_for(key):
        return []

    def remembering(*arguments, **options):
        results = results_for(_contents((*arguments, *options.items())))
        if not results:
            results.append(function(*arguments, **options))
        return copy.deepcopy(results[0])

    return remembering


def _contents(value):
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, Network):
        return value.graph_key
    if isinstance(value, list | tuple):
        return tuple(map(_contents, value))
    return value


def _sharing_sessions(initialise):
    @lru_cache(16)
    def loaded(graph, any_size):
        network = object.__new__(Network)
        initialise(network, graph, any_size=any_size)
        network.graph_key = hashlib.sha256(graph).digest(), any_size
        return network

    def sharing(network, graph, *, any_size=False):
        vars(network).update(vars(loaded(graph, any_size)))

    return sharing


def _sharing_tables(fill_table):
    """Copies of one site have one key, and so one table."""

    @lru_cache(4)
    def tables_for(scheme, key):
        return []

    def sharing(hasher):
        tables = tables_for(hasher.scheme, hasher._key)
        if not tables:
            fill_table(hasher)
            tables.append(hasher._table)
        hasher._table = tables[0]

    return sharing
