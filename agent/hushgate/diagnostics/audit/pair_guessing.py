"""A thief with the key guesses pairs of minutiae, likeliest first, and extends each hit.

The thief studies other people's fingers under the same key. One guess is tried on every record at
once, so that a rate as low as one in `budget` x records can be measured.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hushgate.diagnostics.audit.recovery import CONFIRMED_LOGIT, RIDGE, agreement
from hushgate.rcph import CODE_BITS, Hasher
from hushgate.rcph.digests import Digests
from hushgate.rcph.pairs import MESSAGE, SINGLE, logits_of, pack
from hushgate.support.arrays import Floats

Messages = NDArray[np.void]

BATCH = 2**18
SIEVE_SIZE = 2**24
# How many minutiae the thief imagines at once, and how many words they try for each.
IMAGINED = 1024
WORDS_EACH = 8
# A varied minutia differs from its model about as much as another impression of it would.
VARIATION = 0.6
EXTENSION_ROUNDS = 8
EXTENDED_HITS = 3


@dataclass(frozen=True)
class Strategy:
    name: str
    hashes: int
    records_hit: int
    # For one record. If none was hit, this is only how far the search went.
    hashes_to_first_hit: float


@dataclass(frozen=True)
class Extension:
    hashes: int
    further_hits: int
    bits_right: float  # of the better known of the pair's two minutiae


@dataclass(frozen=True)
class PairGuessing:
    """Counts of hashes. It holds no bit of any code."""

    records: int
    # Those whose prints had too few pairs, and which hold single minutiae too.
    records_with_singles: int
    strategies: tuple[Strategy, ...]
    extensions: tuple[Extension, ...]

    @property
    def best(self) -> Strategy:
        found = [one for one in self.strategies if one.records_hit]
        if not found:
            return max(self.strategies, key=lambda one: one.hashes_to_first_hit)
        return min(found, key=lambda one: one.hashes_to_first_hit)


class Thief:
    """Has the hasher, and `others`: enrolment codes of people who are not attacked."""

    def __init__(self, hasher: Hasher, others: Sequence[Floats]) -> None:
        self._hasher, self._others = hasher, others
        self._random = np.random.default_rng(0)
        rows = np.vstack([logits_of(code) for code in others])
        self._rows = rows / rows.std(axis=1, keepdims=True)
        self._covariance = self._rows.T @ self._rows / len(rows)
        stored = np.concatenate([stored_messages(hasher, code) for code in others])
        self._stored = stored[stored["distance"] != SINGLE]

    def strategies(self) -> dict[str, Callable[[], Iterator[Messages]]]:
        return {
            "Other fingers' surest pairs": self.replayed,
            "Common words in their usual geometry": self.recombined,
            "Common words in any common geometry": self.enumerated,
        }

    def replayed(self) -> Iterator[Messages]:
        """Enrol other fingers, then variations of them, which keep words and geometry in step."""
        yield self._stored
        while len(self._stored):
            for code in self._others:
                varied = code.copy()
                logits = varied[:, :CODE_BITS]
                noise = self._rows[self._random.integers(len(self._rows), size=len(code))]
                logits += VARIATION * logits.std(axis=1, keepdims=True) * noise
                messages = stored_messages(self._hasher, varied)
                yield messages[messages["distance"] != SINGLE]

    def recombined(self) -> Iterator[Messages]:
        """Join two ends that were each seen in a cell of geometry, favouring common ones."""
        words = np.concatenate([self._stored["words"], self._stored["words"][:, ::-1]])[:, 0]
        angles = np.concatenate([self._stored["angles"], self._stored["angles"][:, ::-1]])
        distances = np.tile(self._stored["distance"], 2)
        own, facing = (
            np.ravel_multi_index((*pair, distances), (256, 256, 256))
            for pair in (angles.T, angles.T[::-1])
        )
        order = np.argsort(own)
        start = np.searchsorted(own[order], facing)
        size = np.searchsorted(own[order], facing, side="right") - start
        chance = _frequencies(words) ** 0.5 * size
        while len(words):
            first = self._random.choice(len(words), BATCH, p=chance / chance.sum())
            second = order[start[first] + self._random.integers(size[first])]
            yield pack(words[np.array([first, second])], angles[first].T, distances[first])

    def enumerated(self) -> Iterator[Messages]:
        """Go through words and cells in order of their frequency, ever more of each."""
        cells = np.column_stack([self._stored["angles"], self._stored["distance"]])
        cells = _commonest(np.vstack([cells, cells[:, [1, 0, 2]]]))
        words = _commonest(self._stored["words"].ravel())
        # A word's share falls more slowly than a cell's, so cells are added faster.
        for count in range(1, len(words)):
            used = cells[: 2 * count]
            for new, old in (
                (words[count : count + 1], used),
                (words[:count], used[2 * count - 2 :]),
            ):
                first, second, cell = np.indices((len(new), count + 1, len(old))).reshape(3, -1)
                yield pack(np.array([new[first], words[second]]), old[cell, :2].T, old[cell, 2])

    def extend(self, hit: np.void, digests: Digests, truth: Floats) -> Extension:
        """Keep the geometry and one end's known words, and guess the other minutia's further
        words from its bits so far. `truth` only scores the result."""
        pool, hashes, hits, bits_right = self._hasher.word_pool, 0, 0, 0.0
        known = [[int(word)] for word in hit["words"]]
        for turn in range(EXTENSION_ROUNDS):
            end, votes = turn % 2, np.zeros(CODE_BITS, np.float32)
            for positions, bits in map(pool.spell, known[end]):
                votes[positions] = 2 * bits - 1
            at = np.flatnonzero(votes)
            among = self._covariance[np.ix_(at, at)] + RIDGE * np.eye(len(at), dtype=np.float32)
            gain = np.linalg.solve(among, self._covariance[at])
            bits_right = max(bits_right, agreement(np.where(votes, votes, votes[at] @ gain), truth))
            guesses = self._rows[self._random.integers(len(self._rows), size=IMAGINED)]
            guesses = guesses + (CONFIRMED_LOGIT * votes[at] - guesses[:, at]) @ gain
            new = np.setdiff1d(pool.words(guesses, WORDS_EACH)[0], known[end])
            mine, theirs = (one.ravel() for one in np.meshgrid(new, known[1 - end]))
            words = np.array([theirs, mine] if end else [mine, theirs], np.uint32)
            angles = np.tile(hit["angles"][:, None], len(mine))
            messages = pack(words, angles, np.full(len(mine), hit["distance"]))
            found = np.isin(digests_of(self._hasher, messages), digests)
            known[end] += np.unique(mine[found]).tolist()
            hashes, hits = hashes + len(mine), hits + int(found.sum())
        return Extension(hashes, hits, bits_right)


def guess_pairs(hasher: Hasher, codes: Sequence[Floats], budget: int) -> PairGuessing:
    """Attack every second enrolment with what the rest teach, with `budget` hashes a strategy.

    Give a hasher with 64-bit digests, so that every hit is a true one.
    """
    targets, thief = codes[::2], Thief(hasher, codes[1::2])
    stored = [stored_messages(hasher, code) for code in targets]
    records = [digests_of(hasher, one) for one in stored]
    strategies, hits = [], dict[int, np.void]()
    for name, guesses in thief.strategies().items():
        hashes, first = _first_hits(hasher, guesses(), records, budget)
        hits |= {record: message for record, (_, message) in first.items()}
        counts = sorted(count for count, _ in first.values())
        strategies.append(Strategy(name, hashes, len(first), _cost(counts, len(records), hashes)))
    extensions = tuple(
        thief.extend(hit, records[record], logits_of(targets[record]))
        for record, hit in list(hits.items())[:EXTENDED_HITS]
    )
    singles = sum(bool((one["distance"] == SINGLE).any()) for one in stored)
    return PairGuessing(len(records), singles, tuple(strategies), extensions)


def stored_messages(hasher: Hasher, code: Floats) -> Messages:
    return hasher.select(code, enrolling=True).messages.view(MESSAGE).ravel()


def digests_of(hasher: Hasher, messages: Messages) -> Digests:
    return hasher.digests(messages.view(np.uint8).reshape(-1, MESSAGE.itemsize))


def _first_hits(
    hasher: Hasher, guesses: Iterator[Messages], records: Sequence[Digests], budget: int
) -> tuple[int, dict[int, tuple[int, np.void]]]:
    """Return the hashes spent, and for each record that was hit, when and by what."""
    order = np.argsort(everyone := np.concatenate(records))
    owners = np.repeat(range(len(records)), list(map(len, records)))[order]
    everyone, sieve = everyone[order], np.zeros(SIEVE_SIZE, np.bool_)
    sieve[everyone % SIEVE_SIZE] = True
    hashes, first = 0, dict[int, tuple[int, np.void]]()
    for batch in guesses:
        messages = batch[: budget - hashes]
        digests = digests_of(hasher, messages)
        likely = np.flatnonzero(sieve[digests % SIEVE_SIZE])
        start = np.searchsorted(everyone, digests[likely])
        end = np.searchsorted(everyone, digests[likely], side="right")
        for hit in np.flatnonzero(end > start):
            for owner in owners[start[hit] : end[hit]].tolist():
                first.setdefault(owner, (hashes + int(likely[hit]) + 1, messages[likely[hit]]))
        hashes += len(messages)
        if hashes >= budget or len(first) == len(records):
            break
    return hashes, first


def _cost(first_hits: list[int], records: int, hashes: int) -> float:
    """Return the hashes spent on all records for each one hit, had each been attacked alone."""
    spent = sum(first_hits) + (records - len(first_hits)) * hashes
    return spent / max(len(first_hits), 1)


def _frequencies(values: NDArray[np.uint32]) -> NDArray[np.intp]:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse]


def _commonest(values: NDArray[np.integer]) -> NDArray[np.uint32]:
    distinct, counts = np.unique(values, axis=0, return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")].astype(np.uint32)
