"""A thief with the key recovers a code, or guesses pairs of minutiae and extends each hit.

The thief studies other people's codes under the same key. Pairs are guessed likeliest first, and on
every record at once, so that a rate as low as one in `budget` x records can be measured.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hushgate.rcph import CODE_BITS, Anchor, Hasher
from hushgate.rcph.digests import Digests
from hushgate.rcph.pairs import MESSAGE, SINGLE, logits_of, pack
from hushgate.support.arrays import Floats

# Closer than a second photo of the same face, which agrees in about three bits of four.
RECOVERED_SHARE = 0.8
RIDGE = 0.3
# A stored subset's bits are surer than most.
CONFIRMED_LOGIT = 1.3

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
class Recovery:
    """Counts of hashes; None where the budget ran out first. It holds no bit of any code."""

    first_hit: int | None
    recovered: int | None
    # (hashes, share of one enrolled row's bits that the thief has right)
    progress: tuple[tuple[int, float], ...]


def recover(
    hasher: Hasher, anchor: Anchor, truth: Floats, others: Sequence[Floats], budget: int
) -> Recovery:
    """Attack one record: each digest that hits confirms bits, and those lead to more.

    The thief has `others`, codes of other people. `truth` only scores the result.
    """
    random, rows = np.random.default_rng(0), np.vstack(list(map(logits_of, others)))
    truth = logits_of(truth)
    rows = rows / rows.std(axis=1, keepdims=True)
    covariance = rows.T @ rows / len(rows)
    votes, estimate = np.zeros(CODE_BITS), rows.mean(axis=0)
    gain, known = np.zeros((0, CODE_BITS), np.float32), np.zeros(0, np.intp)
    seen: set[int] = set()
    hashes, first_hit, progress = 0, None, [(0, agreement(estimate, truth))]
    while hashes < budget and progress[-1][1] < RECOVERED_SHARE:
        # Mixing two codes gives new ones that are still like the model's.
        guesses = rows[random.integers(len(rows), size=(2, len(truth)))]
        guesses = (guesses[0] + random.normal() * guesses[1]).astype(np.float32)
        guesses /= guesses.std(axis=1, keepdims=True) + 1e-9
        wanted = CONFIRMED_LOGIT * np.sign(votes[known])
        guesses += (wanted - guesses[:, known]) @ gain + random.normal(0, 1e-3, guesses.shape)
        guesses[:, known] = wanted
        messages = hasher.select(guesses, enrolling=False).messages
        digests = hasher.digests(messages)
        hashes += len(digests)
        found = np.flatnonzero(np.isin(digests, anchor.digests))
        hits = [at for at in found.tolist() if int(digests[at]) not in seen]
        # The first hit chooses the row, of a finger's many, that the thief goes after.
        for at in hits if first_hit else hits[:1]:
            positions = hasher.positions(messages[at])
            votes[positions] += np.sign(guesses[at % len(guesses), positions])
            seen.add(int(digests[at]))
        if hits:
            first_hit, known = first_hit or hashes, np.flatnonzero(votes)
            among = covariance[np.ix_(known, known)] + RIDGE * np.eye(len(known), dtype=np.float32)
            gain = np.linalg.solve(among, covariance[known])
            estimate = np.where(votes, votes, np.sign(votes[known]) @ gain)
            progress.append((hashes, agreement(estimate, truth)))
    recovered = hashes if progress[-1][1] >= RECOVERED_SHARE else None
    return Recovery(first_hit, recovered, (*progress, (hashes, progress[-1][1])))


def agreement(estimate: Floats, truth: Floats) -> float:
    return float(((truth > 0) == (estimate > 0)).mean(axis=1).max())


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
