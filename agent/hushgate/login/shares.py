"""Shamir shares of a secret, each released by one subset of a code.

A subset's hash has two parts. The first is stored, to find its row. The second masks the share,
and is never stored.
"""

import secrets
from collections.abc import Sequence

import numpy as np

from hushgate.rcph import Hasher, Probe
from hushgate.support.arrays import Floats

PRIME = 2**128 - 159
LABEL = b"hushgate shares\0"
VALUE_BYTES = 16
PLACE_BYTES = 2
# Place 0 would be the secret itself.
PLACES = 256**PLACE_BYTES - 1
SHARE_BYTES = PLACE_BYTES + VALUE_BYTES
ROW = np.dtype([("tag", "<u8"), ("masked", "u1", SHARE_BYTES)])
THRESHOLD_BYTES = 2


def new_secret() -> bytes:
    return secrets.randbelow(PRIME).to_bytes(VALUE_BYTES, "little")


def lock(secret: bytes, hasher: Hasher, code: Floats, threshold: int) -> bytes:
    scheme = hasher.scheme
    selection = hasher.select(code, enrolling=True)
    rows = _rows(hasher, selection.messages[: scheme.most_stored])
    row, rank = _ranks(selection.rows[: scheme.most_stored])
    # A minutia, or a pair of them, holds only as many different shares as it may count hits.
    slots = row * scheme.most_hits_per_row + rank % scheme.most_hits_per_row
    # With more subsets than places, as in the paper's scheme, some hold the same share.
    places = (1 + slots % PLACES).tolist()
    polynomial = [secrets.randbelow(PRIME) for _ in range(threshold - 1)]
    polynomial.append(int.from_bytes(secret, "little"))
    shares = {place: _share(polynomial, place) for place in set(places)}
    plain = np.frombuffer(b"".join(shares[place] for place in places), np.uint8)
    rows["masked"] ^= plain.reshape(-1, SHARE_BYTES)
    # Two equal minutiae would use one mask twice.
    rows = rows[np.unique(rows["tag"], return_index=True)[1]]
    filling = secrets.token_bytes((scheme.most_stored - len(rows)) * ROW.itemsize)
    rows = np.append(rows, np.frombuffer(filling, ROW))
    return threshold.to_bytes(THRESHOLD_BYTES, "little") + rows[np.argsort(rows["tag"])].tobytes()


def release(blob: bytes, hasher: Hasher, codes: Sequence[Floats], needed: int = 0) -> bytes | None:
    """Return the secret if a code opens enough shares, and its hits count for `needed`."""
    threshold = int.from_bytes(blob[:THRESHOLD_BYTES], "little")
    stored = np.frombuffer(blob, ROW, offset=THRESHOLD_BYTES)
    for code in codes:
        selection = hasher.select(code, enrolling=False)
        rows = _rows(hasher, selection.messages)
        _, theirs, ours = np.intersect1d(stored["tag"], rows["tag"], return_indices=True)
        shares = map(bytes, stored["masked"][theirs] ^ rows["masked"][ours])
        points = {_number(one[:PLACE_BYTES]): _number(one[PLACE_BYTES:]) for one in shares}
        # Shares cannot be halved as a pair's further hits are, so alone they favour strangers.
        hits = Probe(rows["tag"], selection.rows, hasher.scheme).count(ours)
        if len(points) >= threshold and hits >= needed:
            return _at_zero(list(points.items())[:threshold]).to_bytes(VALUE_BYTES, "little")
    return None


def _rows(hasher: Hasher, messages: np.ndarray) -> np.ndarray:
    return hasher.hash_messages(LABEL, messages, ROW.itemsize).view(ROW).ravel()


def _ranks(owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the owners from 0, and each owner's messages from 0."""
    _, numbers, sizes = np.unique(owners, return_inverse=True, return_counts=True)
    places = np.argsort(np.argsort(numbers, kind="stable"))
    return numbers, places - (np.cumsum(sizes) - sizes)[numbers]


def _share(polynomial: list[int], place: int) -> bytes:
    value = 0
    for coefficient in polynomial:
        value = (value * place + coefficient) % PRIME
    return place.to_bytes(PLACE_BYTES, "little") + value.to_bytes(VALUE_BYTES, "little")


def _at_zero(points: list[tuple[int, int]]) -> int:
    """Return the polynomial's value at zero, by Lagrange interpolation."""
    total = 0
    for place, value in points:
        above = below = 1
        for other, _ in points:
            if other != place:
                above, below = above * other % PRIME, below * (other - place) % PRIME
        total += value * above * pow(below, -1, PRIME)
    return total % PRIME


def _number(content: bytes) -> int:
    return int.from_bytes(content, "little")
