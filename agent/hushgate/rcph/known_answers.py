"""Known-answer vectors. If one changes, every site's digests have stopped matching."""

import hashlib

import numpy as np

from hushgate.crypto import sodium
from hushgate.rcph.digests import Hasher
from hushgate.rcph.pairs import ROW_WIDTH, Column
from hushgate.rcph.schemes import CODE_BITS, Scheme
from hushgate.support.arrays import Floats

ANSWERS = {
    ("face", "everyday", 1): "2eca1495ff20c988c98bf836063447cd",
    ("face", "everyday", 2): "6afe7558e0e00af87e6e6701c6fbe4d0",
    ("face", "paper", 1): "93d691579d4f46c3492bddc9361c0132",
    ("finger", "everyday", 1): "5ee699c43aecae893de8fa7e3ef84af9",
    ("face", "strict", 1): "fae88141acbaf857efa985fa321f8d08",
    ("finger", "strict", 1): "5ec0fcd9a93e26bc23814976e30cc5a5",
    ("finger", "everyday", 2): "cc962bd877c1c852651730db6e9daa2c",
    ("finger", "strict", 2): "0f98980612625badf8e05d297b4283ff",
    ("finger", "everyday", 3): "b8309e8e6512c573a6368892eb3ed2ce",
    ("image", "everyday", 1): "811ee8223f8732bd3685ef115ec7366b",
    ("image", "paper", 1): "4d23796e7ce9a60f1e824a79fb148059",
}


def answer(scheme: Scheme) -> str:
    """Return the start of the sha256 of a fixed code's anchor. Whole numbers avoid rounding."""
    rows = min(3, scheme.most_stored // scheme.stored_per_row)
    words = sodium.seeded_words(bytes(32), rows * CODE_BITS).reshape(rows, CODE_BITS)
    logits = (words % 2001).astype(np.float32) - 1000
    if scheme.pairing:
        logits = _placed_minutiae()
    anchor = Hasher(scheme, bytes(range(32)), b"known answer").anchor(logits)
    return hashlib.sha256(anchor.digests.tobytes()).hexdigest()[:32]


def _placed_minutiae() -> Floats:
    """Return two impressions of twelve minutiae, which are few enough to be hashed singly too."""
    words = sodium.seeded_words(bytes(32), 24 * ROW_WIDTH).reshape(24, ROW_WIDTH)
    code = (words % 2001).astype(np.float32) - 1000
    code[:, CODE_BITS:] = code[:, CODE_BITS:] / [64, 64, 256, 8192, 4096, 1] + [0, 0, 0, 1, 0.75, 0]
    code[:, Column.IMPRESSION] = np.arange(24) // 12
    code[12:18, :CODE_BITS] = code[:6, :CODE_BITS]
    return code
