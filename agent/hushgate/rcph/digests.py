"""Turns logits into keyed digests."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hushgate.crypto import sodium
from hushgate.rcph.pairs import MESSAGE, Pairs, choose_pairs, logits_of
from hushgate.rcph.schemes import Pairing, Scheme
from hushgate.rcph.subsets import IndependentPool, RotatedPool, WordPool

Digests = NDArray[np.unsignedinteger]

DIGEST_LABEL = b"hushgate digest\0"
SIEVE_SIZE = 2**19

MAX_TABLE_BYTES = 2**23
# Filling the table takes about a second, which a single command would never win back.
USES_BEFORE_FILLING = 16


@dataclass(frozen=True, eq=False)
class Anchor:
    """What enrolment keeps: two sorted runs of digests. The first goes into the search index."""

    digests: Digests = field(repr=False)
    indexed: int


@dataclass(frozen=True, eq=False)
class Probe:
    """A presentation's distinct digests, surest first, and the row that each came from."""

    digests: Digests = field(repr=False)
    rows: NDArray[np.intp] = field(repr=False)
    scheme: Scheme

    def hits(self, anchor: Anchor) -> NDArray[np.intp]:
        """Return the places in this probe of the digests that the anchor also has."""
        sieve, order, ordered = self._lookup_tables
        likely = anchor.digests[sieve.take(anchor.digests & (SIEVE_SIZE - 1))]
        places = np.minimum(ordered.searchsorted(likely), len(ordered) - 1)
        return order[places[ordered[places] == likely]]

    def count(self, hits: NDArray[np.intp]) -> int:
        """Count hits towards a quorum. The cap stops one row from reaching it alone."""
        return int(self.total(np.bincount(self.rows[hits])))

    def total(self, hits_by_row: NDArray[np.intp]) -> NDArray[np.int64]:
        """Add up the rows' hits along the last axis."""
        total = np.minimum(hits_by_row, self.scheme.most_hits_per_row).sum(axis=-1)
        if self.scheme.pairing:
            # Strangers' hits come together, from pairs that look alike, so further ones count half.
            total -= (total - np.count_nonzero(hits_by_row, axis=-1)) // 2
        return np.asarray(total)

    @cached_property
    def _lookup_tables(self) -> tuple[NDArray[np.bool_], NDArray[np.intp], Digests]:
        sieve = np.zeros(SIEVE_SIZE, np.bool_)
        sieve[self.digests & (SIEVE_SIZE - 1)] = True
        order = np.argsort(self.digests)
        return sieve, order, self.digests[order]


@dataclass(frozen=True, eq=False)
class Selection:
    """The biometric data to hash, surest first, and the row or pair that each message is of."""

    messages: NDArray[np.uint8] = field(repr=False)
    rows: NDArray[np.intp] = field(repr=False)


class Hasher:
    """Hashes codes under one scheme and key. `context` keeps unrelated codes apart."""

    def __init__(self, scheme: Scheme, key: bytes, context: bytes = b"") -> None:
        if len(key) != sodium.KEY_BYTES:
            raise ValueError(f"a hashing key has {sodium.KEY_BYTES} bytes")
        self.scheme = scheme
        name = f"{scheme.preset}/{scheme.version}".encode()
        self._key = sodium.derive(key, "hushgate digest key", name, context)
        seed = sodium.derive(key, "hushgate subset pool", name, context)
        pool = IndependentPool if scheme.first_hit else RotatedPool
        self._pool = pool(seed, scheme.pool_size, scheme.subset_bits)
        self._word_seed = sodium.derive(key, "hushgate word pool", name, context)

    @cached_property
    def word_pool(self) -> WordPool:
        pairing = self.scheme.pairing
        assert pairing, "only a scheme of pairs has words"
        return WordPool(self._word_seed, pairing.pool_size, pairing.word_bits)

    def anchor(self, logits: NDArray[np.float32]) -> Anchor:
        digests = self._hash(self.select(logits, enrolling=True))[0][: self.scheme.most_stored]
        indexed = min(len(digests), self.scheme.most_indexed)
        # Sorting hides which subset a digest belongs to.
        digests[:indexed].sort()
        digests[indexed:].sort()
        return Anchor(digests, indexed)

    def probe(self, logits: NDArray[np.float32]) -> Probe:
        return Probe(*self._hash(self.select(logits, enrolling=False)), self.scheme)

    def select(self, code: NDArray[np.float32], *, enrolling: bool) -> Selection:
        """Return what enrolment or a probe hashes. Enrolment keeps the first `most_stored`."""
        if self.scheme.pairing:
            return self._select_pairs(code, self.scheme.pairing, enrolling=enrolling)
        per_row = self.scheme.stored_per_row if enrolling else self.scheme.probed_per_row
        messages = self.messages(code, per_row)
        return Selection(messages, np.arange(len(messages)) % len(code))

    def hash_messages(
        self, label: bytes, messages: NDArray[np.uint8], size: int
    ) -> NDArray[np.uint8]:
        """Hash messages for another purpose, unrelated to the digests."""
        return sodium.wide_hashes(label, self._key, messages, size, self.scheme.stretch_kib)

    def positions(self, message: NDArray[np.uint8]) -> NDArray[np.intp]:
        """Return the positions of the code's bits that a message holds."""
        return self._pool.positions(int.from_bytes(message[:4].tobytes(), "little"))

    def digests(self, messages: NDArray[np.uint8]) -> Digests:
        if kib := self.scheme.stretch_kib:
            wide = sodium.wide_hashes(
                DIGEST_LABEL, self._key, messages, sodium.BULK_HASH_BYTES, kib
            )
            hashes = wide.view("<u8")[:, 0]
        else:
            hashes = sodium.hash_rows(DIGEST_LABEL, self._key, messages)
        return hashes.astype(f"<u{self.scheme.digest_bytes}")

    def _hash(self, selection: Selection) -> tuple[Digests, NDArray[np.intp]]:
        """Return the distinct digests and their rows."""
        digests = self.digests(selection.messages)
        first = _first_occurrences(digests)
        return digests[first], selection.rows[first]

    def _select_pairs(
        self, code: NDArray[np.float32], pairing: Pairing, *, enrolling: bool
    ) -> Selection:
        scheme, logits, pairs = self.scheme, logits_of(code), Pairs.of(code, pairing.geometry)
        budget = pairing.stored if enrolling else pairing.probed
        per_row = scheme.stored_per_row if enrolling else scheme.probed_per_row
        total, singles = budget.messages, budget.singles
        parts = []
        if pairs.per_impression < budget.few_pairs:
            single = self.messages(logits, min(per_row, -(-singles // len(code))))[:singles]
            # No pair has a distance of all ones, so the two kinds never meet.
            filling = (0, 0), (0, MESSAGE.itemsize - single.shape[1])
            rows = np.arange(len(single)) % len(code)
            parts.append(Selection(np.pad(single, filling, constant_values=255), rows))
            total -= len(single)
        if pairs.per_impression:
            # Impressions repeat one another's messages, so enrolment takes some to spare.
            wanted = 2 * total if enrolling else total
            chosen, pair = choose_pairs(code, pairs, self.word_pool, budget.ranks, wanted)
            first = np.arange(len(chosen))
            if enrolling:
                first = np.sort(np.unique(chosen.view("V12"), return_index=True)[1])[:total]
            messages = chosen[first].view(np.uint8).reshape(-1, MESSAGE.itemsize)
            parts.append(Selection(messages, len(code) + pair[first]))
        return parts[0] if len(parts) == 1 else _interleave(parts)

    def messages(self, logits: NDArray[np.float32], per_row: int) -> NDArray[np.uint8]:
        """Return the messages of single rows: every row's surest subset, then their next."""
        logits = logits_of(logits)
        numbers = self._pool.choose(logits, per_row)
        bits = self._pool.read(logits, numbers)
        padded = np.zeros((per_row, len(logits), -(-bits.shape[2] // 8) * 8), np.bool_)
        padded[..., : bits.shape[2]] = bits.transpose(1, 0, 2)
        return np.hstack(
            [
                numbers.T.astype("<u4", order="C").reshape(-1, 1).view(np.uint8),
                np.packbits(padded).reshape(numbers.size, -1),
            ]
        )


def _interleave(parts: list[Selection]) -> Selection:
    """Mix the parts evenly, so that the index and the look-ups get the surest of each."""
    shares = np.concatenate([np.arange(len(part.rows)) / len(part.rows) for part in parts])
    order = np.argsort(shares, kind="stable")
    messages = np.vstack([part.messages for part in parts])
    return Selection(messages[order], np.concatenate([part.rows for part in parts])[order])


def _first_occurrences(digests: Digests) -> NDArray[np.intp]:
    ordered = np.sort(digests)
    if (ordered[1:] != ordered[:-1]).all():  # The usual case, and far cheaper than a stable sort.
        return np.arange(len(digests))
    return np.sort(np.unique(digests, return_index=True)[1])


def hasher_for(scheme: Scheme, key: bytes, context: bytes) -> Hasher:
    """Return a hasher for a key that will be used many times."""
    table_bytes = scheme.digest_bytes * scheme.pool_size << scheme.subset_bits
    is_small = scheme.subset_bits <= 8 and table_bytes <= MAX_TABLE_BYTES
    return (TabulatedHasher if is_small else Hasher)(scheme, key, context)


class TabulatedHasher(Hasher):
    """Saves a long-running process time, by keeping the digest of every value of every subset.

    The table depends on the key, and on no sample.
    """

    _table: Digests | None = None
    _uses = 0

    def fill_table(self) -> None:
        if self._table is None:
            bits = self.scheme.subset_bits
            messages = np.empty((self.scheme.pool_size, 2**bits, 5), np.uint8)
            messages[..., :4] = (
                np.arange(len(messages), dtype="<u4").view(np.uint8).reshape(-1, 1, 4)
            )
            messages[..., 4] = np.arange(2**bits) << 8 - bits
            self._table = super().digests(messages.reshape(-1, 5))

    def digests(self, messages: NDArray[np.uint8]) -> Digests:
        self._uses += 1
        if self._uses > USES_BEFORE_FILLING:
            self.fill_table()
        if self._table is None:
            return super().digests(messages)
        bits, numbers = self.scheme.subset_bits, messages[:, :4].copy().view("<u4")[:, 0]
        return self._table.take(numbers << bits | messages[:, 4] >> 8 - bits)
