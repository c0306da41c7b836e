"""The libsodium calls that Hushgate makes. Every hash input starts with a purpose label."""

import threading
from functools import lru_cache
from itertools import repeat

import numpy as np
from nacl import bindings

# PyNaCl's wrapper costs ten times the hash itself, so hashing uses its private handle.
# The version is pinned, and a test holds the two paths equal.
from nacl._sodium import ffi, lib  # type: ignore[import-not-found]
from numpy.typing import NDArray

KEY_BYTES = 32
LABEL_BYTES = 16
BULK_HASH_BYTES = 16
BLOCK_ROWS = 1024


def derive(key: bytes, label: str, *parts: bytes) -> bytes:
    """Return keyed BLAKE2b-256 over the label and parts, each preceded by its length."""
    message = b"".join([len(one).to_bytes(4, "little") + one for one in (label.encode(), *parts)])
    return _blake2b(message, KEY_BYTES, key)


def _blake2b(message: bytes, size: int, key: bytes) -> bytes:
    digest = ffi.new("unsigned char[]", size)
    if lib.crypto_generichash_blake2b_salt_personal(
        digest, size, message, len(message), key, len(key), ffi.NULL, ffi.NULL
    ):
        raise ValueError("a key and a hash have at most 64 bytes each")
    return ffi.buffer(digest)[:]


def seeded_words(seed: bytes, count: int) -> NDArray[np.uint32]:
    """Return random words that, unlike NumPy's, cannot change between releases."""
    return np.frombuffer(bindings.randombytes_buf_deterministic(4 * count, seed), "<u4")


def wide_hashes(
    label: bytes, key: bytes, rows: NDArray[np.uint8], size: int, stretch_kib: int
) -> NDArray[np.uint8]:
    """Hash each row to `size` bytes by one pass of Argon2id, or BLAKE2b if `stretch_kib` is 0."""

    def hashed(row: bytes) -> bytes:
        if not stretch_kib:
            return _blake2b(label + row, size, key)
        kind = bindings.crypto_pwhash_ALG_ARGON2ID13
        return bindings.crypto_pwhash_alg(size, key + row, label, 1, 1024 * stretch_kib, kind)

    return np.frombuffer(bytearray().join(map(hashed, map(bytes, rows))), np.uint8).reshape(
        -1, size
    )


def hash_rows(label: bytes, key: bytes, rows: NDArray[np.uint8]) -> NDArray[np.uint64]:
    """Return the first 64 bits of BLAKE2b-128(label | key | row), for each row."""
    if len(label) != LABEL_BYTES or len(key) != KEY_BYTES:
        raise ValueError("wrong label or key length")
    buffers = _buffers(LABEL_BYTES + KEY_BYTES + rows.shape[1], threading.get_ident())
    hashes = np.empty(len(rows), np.uint64)
    try:
        buffers.messages[: len(rows), : LABEL_BYTES + KEY_BYTES] = np.frombuffer(
            label + key, np.uint8
        )
        for start in range(0, len(rows), BLOCK_ROWS):
            block = rows[start : start + BLOCK_ROWS]
            buffers.messages[: len(block), LABEL_BYTES + KEY_BYTES :] = block
            hashes[start : start + BLOCK_ROWS] = buffers.hash(len(block))
    finally:
        buffers.messages.fill(0)
    return hashes


class _Buffers:
    """Buffers with a pointer to each row. Making the pointers costs a third as much as hashing."""

    def __init__(self, length: int) -> None:
        self.messages = np.zeros((BLOCK_ROWS, length), np.uint8)
        self._hashes = np.zeros((BLOCK_ROWS, BULK_HASH_BYTES // 8), "<u8")
        self._into, self._from = map(_row_pointers, (self._hashes, self.messages))

    def hash(self, count: int) -> NDArray[np.uint64]:
        none = ffi.cast("unsigned char *", 0)
        calls = map(
            lib.crypto_generichash_blake2b_salt_personal,
            self._into,
            repeat(BULK_HASH_BYTES, count),
            self._from,
            repeat(self.messages.shape[1]),
            *map(repeat, (none, 0, none, none)),
        )
        if any(calls):
            raise RuntimeError("libsodium refused to hash")
        return self._hashes[:count, 0]


def _row_pointers(buffer: NDArray[np.generic]) -> list[object]:
    first = ffi.cast("unsigned char *", buffer.ctypes.data)
    return [first + offset for offset in range(0, buffer.nbytes, buffer.strides[0])]


@lru_cache(32)
def _buffers(length: int, thread: int) -> _Buffers:
    return _Buffers(length)
