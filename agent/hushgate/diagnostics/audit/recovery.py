"""A thief's attack on one record: each digest that hits confirms bits, and they lead to more."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hushgate.rcph import CODE_BITS, Anchor, Hasher
from hushgate.rcph.pairs import logits_of
from hushgate.support.arrays import Floats

# Closer than a second photo of the same face, which agrees in about three bits of four.
RECOVERED_SHARE = 0.8
RIDGE = 0.3
# A stored subset's bits are surer than most.
CONFIRMED_LOGIT = 1.3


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
    """The thief has `others`, codes of other people. `truth` only scores the result."""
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
