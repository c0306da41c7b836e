"""Spares the tests work that they would repeat. The agent itself has no such switch.

A test that is marked `no_shortcuts` takes none, and nor does a program that a test starts.
"""

import copy
import hashlib
from functools import lru_cache, partial

import numpy as np
from nacl.pwhash import argon2id

from hushgate.crypto import sodium
from hushgate.crypto.custody import passphrase
from hushgate.encode.finger.pipelines import Pipeline
from hushgate.encode.runtime import Network
from hushgate.sync import pairing


def _remembered(function, size):
    """Keep `size` results of a pure function, by its arguments. Each caller gets its own copy."""

    @lru_cache(size)
    def results_for(key):
        return []

    def remembering(*arguments, **options):
        results = results_for(_as_key((*arguments, *options.items())))
        if not results:
            results.append(function(*arguments, **options))
        return copy.deepcopy(results[0])

    return remembering


def _as_key(value):
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, Network):
        return value._session
    if isinstance(value, list | tuple):
        return tuple(map(_as_key, value))
    return value


def _loading_once(initialise):
    """Let networks of the same graph share one session of onnxruntime."""

    @lru_cache(16)
    def loaded(graph, any_size):
        network = object.__new__(Network)
        initialise(network, graph, any_size=any_size)
        return network

    def sharing(network, graph, *, any_size=False):
        vars(network).update(vars(loaded(graph, any_size)))

    return sharing


# Each is the owner, the name and the value that takes its place.
SHORTCUTS = [
    # These give what the originals give.
    (argon2id, "kdf", _remembered(argon2id.kdf, 256)),
    (sodium, "hash_rows", _remembered(sodium.hash_rows, 512)),
    (sodium, "wide_hashes", _remembered(sodium.wide_hashes, 64)),
    (Pipeline, "read", _remembered(Pipeline.read, 64)),
    (Network, "run", _remembered(Network.run, 1024)),
    (Network, "__init__", _loading_once(Network.__init__)),
    # These lower each of Argon2's costs that no stored digest depends on.
    (argon2id, "str", partial(argon2id.str, opslimit=1, memlimit=argon2id.MEMLIMIT_MIN)),
    (pairing, "CODE_PASSES", 1),
    (pairing, "CODE_MEMORY", argon2id.MEMLIMIT_MIN),
    (passphrase, "PASSES", 2),  # A sealed key may state no less than these two.
    (passphrase, "MEBIBYTES", 64),
]
