"""Finds duplicates among people who are enrolled together, whose records nothing can search."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hushgate.crypto.keys import new_key
from hushgate.matching.enrolment import PendingCredential, duplicate_error, usual_match
from hushgate.matching.matcher import Matcher
from hushgate.rcph import Probe
from hushgate.rcph.digests import Digests, hasher_for
from hushgate.support.arrays import Floats


class BatchDuplicates:
    """A search index in memory, under a key that goes with it. Each code is hashed once."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        # Stretching slows a thief, and changes no hit. These digests are never stored.
        self._hasher = hasher_for(replace(matcher.scheme, stretch_kib=0), new_key(), b"")
        self._names: list[str] = []  # One for each credential.
        # Sorted digests and their credentials. Each run is at least twice the size of the next.
        self._runs: list[tuple[Digests, NDArray[np.int32]]] = []

    def refuse_duplicate(self, pending: PendingCredential) -> None:
        matches = [
            {name for code in probe[self._matcher] for name in self._everyone_matching(code)}
            for probe in pending.probes
        ]
        if name := usual_match(matches):
            raise duplicate_error(pending, f"in this batch as {name}")

    def add(self, name: str, code: Floats) -> None:
        digests = self._hasher.anchor(code).digests
        owners = np.full(len(digests), len(self._names), np.int32)
        while self._runs and len(self._runs[-1][0]) < 2 * len(digests):
            earlier, theirs = self._runs.pop()
            digests, owners = np.append(earlier, digests), np.append(theirs, owners)
        order = np.argsort(digests, kind="stable")
        self._runs.append((digests[order], owners[order]))
        self._names.append(name)

    def _everyone_matching(self, code: Floats) -> set[str]:
        if not self._names:
            return set()
        probe = self._hasher.probe(code)
        places, owners = self._hits(probe)
        searched = self._matcher.searchable() + len(self._names)
        needed = self._matcher.duplicate_threshold(code, searched)
        # A count is never more than the hits.
        likely = np.flatnonzero(np.bincount(owners) >= needed)
        return {self._names[one] for one in likely if probe.count(places[owners == one]) >= needed}

    def _hits(self, probe: Probe) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
        """Return each hit's place in the probe, and its credential."""
        places, found = [], []
        for digests, owners in self._runs:
            starts = digests.searchsorted(probe.digests)
            sizes = digests.searchsorted(probe.digests, "right") - starts
            places.append(np.arange(len(sizes)).repeat(sizes))
            offsets = (starts - sizes.cumsum() + sizes).repeat(sizes)
            found.append(owners[offsets + np.arange(len(offsets))])
        return np.concatenate(places), np.concatenate(found)
