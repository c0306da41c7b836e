"""Hashes and seeded words. Every hash input starts with a purpose label.

BLAKE2b is the standard library's, which gives libsodium's bytes with less cost to each call.
"""

from hashlib import blake2b

import numpy as np
from nacl import bindings
from numpy.typing import NDArray

KEY_BYTES = 32
LABEL_BYTES = 16
BULK_HASH_BYTES = 16


def derive(key: bytes, label: str, *parts: bytes) -> bytes:
    """Keyed BLAKE2b-256 over the label and parts, each preceded by its length."""
    message = b"".join(len(part).to_bytes(4, "little") + part for part in (label.encode(), *parts))
    return blake2b(message, digest_size=KEY_BYTES, key=key).digest()


def seeded_words(seed: bytes, count: int) -> NDArray[np.uint32]:
    """Reproducible random words. NumPy's generators may change between releases; this cannot."""
    return np.frombuffer(bindings.randombytes_buf_deterministic(4 * count, seed), "<u4")


def wide_hashes(
    label: bytes, key: bytes, rows: NDArray[np.uint8], size: int, stretch_kib: int
) -> NDArray[np.uint8]:
    """`size` bytes for each row: one pass of Argon2id over that much memory, or with 0 BLAKE2b."""

    def hashed(row: bytes) -> bytes:
        if not stretch_kib:
            return blake2b(label + row, digest_size=size, key=key).digest()
        kind = bindings.crypto_pwhash_ALG_ARGON2ID13
        return bindings.crypto_pwhash_alg(size, key + row, label, 1, 1024 * stretch_kib, kind)

    return np.frombuffer(bytearray().join(map(hashed, map(bytes, rows))), np.uint8).reshape(
        -1, size
    )


def hash_rows(label: bytes, key: bytes, rows: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """The first 64 bits of BLAKE2b-128(label | key | row), for each row."""
    if len(label) != LABEL_BYTES or len(key) != KEY_BYTES:
        raise ValueError("wrong label or key length")
    primed, hashes = blake2b(label + key, digest_size=BULK_HASH_BYTES).copy, []
    for row in np.ascontiguousarray(rows).view(f"V{rows.shape[1]}").ravel().tolist():
        state = primed()
        state.update(row)
        hashes.append(state.digest())
    return np.frombuffer(bytearray().join(hashes), "<u8")[:: BULK_HASH_BYTES // 8]
