"""Finds walk-up face records that match one another, as those of twins and children can."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from hushgate.matching.matcher import Matcher
from hushgate.policy.threshold import threshold
from hushgate.rcph.digests import Digests
from hushgate.store import Store

# The chance, by the calibration, of listing anyone at a site with no such record.
FALSE_ALARMS = 1e-4
# Enrolment refuses the closest duplicates, so several weaker likenesses also make a suspect.
SEVERAL = 3
# Each record is compared in full with this many others, so that time grows with the site's size.
SHORTLIST = 6
MIN_SHARED_IN_INDEX = 2
# Of the records that hold one digest, each is paired with only this many.
REACH = 8
# A very large site lowers that reach, to keep near this many pairings.
MAX_PAIRINGS = 2**27
# Digests are sorted in this many parts, to bound memory.
PARTS = 8


def alike_groups(store: Store, matcher: Matcher) -> list[set[str]]:
    """Return groups of people, by ID, who share far more digests than strangers do."""
    families = set(matcher.settings.families(store.hashing_keys()))
    owners, ids, indexed = [], [], []
    with store.transaction():
        for id_ in sorted(store.all_credential_ids()):
            if intact := store.intact_credential(id_):
                credential, anchor = intact
                if credential.family in families and anchor.indexed:
                    owners.append(credential.person_id)
                    ids.append(id_)
                    indexed.append(anchor.digests[: anchor.indexed].astype(np.uint32))
        shared = {
            pair: _count_shared(*(store.credential(ids[one])[1].digests for one in pair))
            for pair in _shortlist(indexed)
        }

    def needed(rate: float) -> int:
        scheme = matcher.scheme
        # A record has fewer digests than a probe. Hits grow as about this power of their number.
        share = (scheme.stored_per_row / scheme.probed_per_row) ** (2 / 3)
        return round(share * threshold(scheme, matcher.thresholds.calibration, len(ids), rate))

    links = _links(shared, needed, len(ids)) if shared else []
    return _groups([(owners[one], owners[other]) for one, other in links])


def _count_shared(one: Digests, other: Digests) -> int:
    return len(np.intersect1d(one, other, assume_unique=True))


def _shortlist(indexed: Sequence[Digests]) -> set[tuple[int, int]]:
    """Pair each record with those that share most of its indexed digests."""
    size, found = len(indexed), []
    reach = min(REACH, max(1, MAX_PAIRINGS // max(1, sum(map(len, indexed)))))
    for part in range(PARTS if size > 1 else 0):
        entries = np.concatenate(
            [
                digests[digests % PARTS == part].astype(np.uint64) << 32 | record
                for record, digests in enumerate(indexed)
            ]
        )
        entries.sort()
        values, records = entries >> 32, entries.astype(np.uint32)
        for step in range(1, reach + 1):
            same = np.flatnonzero(values[step:] == values[:-step])
            found.append(records[same].astype(np.int64) * size + records[same + step])
    pairs, counts = np.unique(np.concatenate([np.empty(0, np.int64), *found]), return_counts=True)
    likely = np.flatnonzero(counts >= MIN_SHARED_IN_INDEX)
    chosen, taken = set(), [0] * size
    for pair in pairs[likely[np.argsort(-counts[likely])]].tolist():
        one, other = divmod(pair, size)
        if one != other and min(taken[one], taken[other]) < SHORTLIST:
            chosen.add((one, other))
            taken[one] += 1
            taken[other] += 1
    return chosen


def _links(
    shared: dict[tuple[int, int], int], needed: Callable[[float], int], size: int
) -> list[tuple[int, int]]:
    """Return pairs that are far too alike, and weaker ones if a record is in several of them."""
    alone = needed(FALSE_ALARMS / size)
    together = needed((FALSE_ALARMS / size) ** (1 / SEVERAL))
    alike = [pair for pair, count in shared.items() if count >= together]
    likenesses = Counter(record for pair in alike for record in pair)
    return [
        pair
        for pair in alike
        if shared[pair] >= alone or max(likenesses[record] for record in pair) >= SEVERAL
    ]


def _groups(links: list[tuple[str, str]]) -> list[set[str]]:
    neighbours = defaultdict(set)
    for one, other in links:
        neighbours[one].add(other)
        neighbours[other].add(one)
    groups = []
    while neighbours:
        group, pending = set(), [next(iter(neighbours))]
        while pending:
            group.add(person := pending.pop())
            pending += neighbours.pop(person, ())
        groups.append(group)
    return [group for group in groups if len(group) > 1]
