"""One pinned encoder with its hashing scheme and threshold, searching the store."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from math import isqrt
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hushgate.config.site import EncoderSettings, Settings
from hushgate.credentials.claims import Claim, Secret, one_to_one
from hushgate.encode import Encoder
from hushgate.errors import SiteError
from hushgate.matching.loading import load_encoder
from hushgate.matching.thresholds import Thresholds
from hushgate.policy.threshold import aimed_rate, first_hit_candidates, quorum_candidates
from hushgate.rcph import CODE_BITS, SCHEMES, Anchor, Hasher, Probe, known_answers
from hushgate.rcph.digests import TabulatedHasher, hasher_for
from hushgate.records.people import Credential
from hushgate.store import Store
from hushgate.support.arrays import Floats

T = TypeVar("T")
# By person ID: for each of their credentials, the code's number, its probe and the places that hit.
Hits = dict[str, list[tuple[int, Probe, NDArray[np.intp]]]]

# How many of the index's best candidates have their whole blob compared.
SHORTLIST = 16
# Among more candidates than this, single hits are chance, and most would not fit the list anyway.
MANY_CANDIDATES = 3 * SHORTLIST
# Chance hits grow with the site, so more look-ups are needed for a match to stand out from them.
LOOKUPS_PER_ROOT_OF_SIZE = 3
# The shortlist grows with the look-ups, and drops anyone with at most a third of the top hits.
LOOKUPS_PER_CANDIDATE = 32
CLOSE_TO_BEST = 3
# Comparing this many credentials in full costs about as much as looking up all of a probe's pairs.
FEW_CREDENTIALS = 256
# A finger with this many hits among the first look-ups stands out from chance.
CLEAR_PAIR_HITS = 5


class Matcher:
    def __init__(
        self,
        settings: EncoderSettings,
        folder: Path,
        store: Store,
        site: Settings,
        earlier: Sequence["Matcher"] = (),
    ) -> None:
        self.settings = settings
        self.earlier = earlier  # For the same modality's earlier encoders, latest first.
        self.modality = settings.modality
        self.stranger_rate = settings.stranger_rate or site.stranger_rate
        self._site, self._folder = site, folder
        self._store = store
        try:
            self.scheme = SCHEMES[settings.modality, settings.preset, settings.scheme_version]
        except KeyError:
            raise SiteError(
                "bad_settings",
                f"site.toml names an unknown scheme: modality {settings.modality!r}, preset "
                f"{settings.preset!r}, scheme_version {settings.scheme_version}.",
                "Undo the edit, or upgrade Hushgate.",
            ) from None
        self.thresholds = Thresholds(
            self.modality, self.scheme, settings.hash, settings.calibration
        )
        self._keys = store.hashing_keys()
        self.key_id = max(self._keys)
        self._hashers: dict[int, Hasher] = {}
        # The credentials whose digests can be compared with this matcher's, and their keys' IDs.
        self._families = settings.families(self._keys)
        versions = [settings, *(one for one in site.encoders if one.modality == self.modality)]
        self._all_families = {name for one in versions for name in one.families(self._keys)}

    @cached_property
    def encoder(self) -> Encoder:
        return load_encoder(self.settings, self._folder, self._site)

    def check(self) -> None:
        """Read the models again and run them, and hash the known-answer vector."""
        load_encoder(self.settings, self._folder, self._site).check()
        expected = known_answers.ANSWERS[self.modality, self.scheme.preset, self.scheme.version]
        if known_answers.answer(self.scheme) != expected:
            raise SiteError(
                "self_test_failed", "Hashing gives a wrong known answer.", "Install Hushgate again."
            )

    def warm_up(self) -> None:
        """Load the models and search once, so that the first person at the door need not wait."""
        self.encoder.check()
        self.best_candidates([np.linspace(-1, 1, CODE_BITS, dtype=np.float32)[None]])
        for hasher in {self.hasher, *self._hashers.values()}:
            if isinstance(hasher, TabulatedHasher):
                hasher.fill_table()

    @property
    def hasher(self) -> Hasher:
        """The hasher for new enrolments, which has the newest key."""
        return self._hasher(self.key_id)

    def _hasher(self, key_id: int) -> Hasher:
        if key_id not in self._hashers:
            context = self.settings.hash.encode()
            self._hashers[key_id] = hasher_for(self.scheme, self._keys[key_id], context)
        return self._hashers[key_id]

    def salted_hasher(self, secret: Secret, salt: bytes, key_id: int | None = None) -> Hasher:
        key = secret.key(self._keys[key_id or self.key_id], salt)
        return Hasher(self.scheme, key, self.settings.hash.encode())

    def aimed_rate(self, comparisons: int, share: float = 1, *, is_claim: bool = False) -> float:
        """Return the stranger rate that each of an attempt's comparisons may have."""
        scheme = one_to_one(self.scheme) if is_claim else self.scheme
        return aimed_rate(scheme, comparisons, share * self.stranger_rate)

    def threshold(
        self, code: Floats, comparisons: int, share: float = 1, *, is_claim: bool = False
    ) -> int:
        return self.thresholds.needed(code, self.aimed_rate(comparisons, share, is_claim=is_claim))

    def least_threshold(self, comparisons: int, *, is_claim: bool = False) -> int:
        """Return what any probe needs. Unlike `threshold`, it says nothing about anyone."""
        return self.thresholds.floor(self.aimed_rate(comparisons, is_claim=is_claim))

    def salted(self, claim: Claim) -> list[int]:
        """Return the IDs of the claimed person's salted credentials that this claim could open."""
        held = self._claimed(claim).items()
        return [
            id_ for id_, one in held if one.family in self._families and claim.opens(one.protection)
        ]

    def _claimed(self, claim: Claim) -> dict[int, Credential]:
        held = self._store.credentials_of(claim.person).items()
        return {id_: one for id_, one in held if claim.among is None or id_ in claim.among}

    def confirms(self, claim: Claim, codes: Sequence[Floats], share: float = 1) -> bool:
        with self._store.transaction():
            held = list(map(self._store.credential, self.salted(claim)))
        needed = [
            self.threshold(one, len(held) * len(codes), share, is_claim=True) for one in codes
        ]
        probes: dict[tuple[bytes, int], list[Probe]] = {}  # One person's credentials share a salt.
        for credential, anchor in held:
            if credential.person_id != claim.person.id:
                continue
            if (salted := (credential.salt, credential.key_id)) not in probes:
                secret = claim.secret_for(credential.protection)
                hasher = self.salted_hasher(secret, credential.salt, credential.key_id)
                probes[salted] = list(map(hasher.probe, codes))
            if _any_reaches(probes[salted], needed, anchor):
                return True
        return False

    def is_in_use(self) -> bool:
        return not self._store.families_in_use().isdisjoint(self._families)

    def searchable(self) -> int:
        """Count the credentials under all of the modality's encoders, as a stranger tries all."""
        return sum(
            size for name, size in self._store.families().items() if name in self._all_families
        )

    def best_candidates(
        self,
        codes: Sequence[Floats],
        claimed: Claim | None = None,
        in_memory: int = 0,
        share: float = 1,
    ) -> list[str]:
        """Return the IDs of the people who match best. Exactly one is a match.

        `in_memory` is how many anchors outside the store the same attempt is compared with.
        `share` is how much of the stranger rate the attempt may spend.
        """
        with self._store.transaction():
            hits = self._hits(codes, claimed, only_best=True)
            searched = 1 if claimed else self.searchable() + in_memory
        if self.scheme.first_hit:
            return first_hit_candidates(
                {person: np.concatenate([at for *_, at in found]) for person, found in hits.items()}
            )
        return quorum_candidates(_best_counts(hits, self._needed(codes, searched, share)))

    def matches_in_memory(
        self, hasher: Hasher, anchors: Mapping[T, Anchor], codes: Sequence[Floats], share: float = 1
    ) -> list[T]:
        """Return each anchor that matches, for an attempt that also searches the store."""
        needed = self._needed(codes, self.searchable() + len(anchors), share)
        probes = list(map(hasher.probe, codes))
        return [owner for owner, anchor in anchors.items() if _any_reaches(probes, needed, anchor)]

    def _needed(self, codes: Sequence[Floats], searched: int, share: float) -> list[int]:
        return [self.threshold(code, searched * len(codes), share) for code in codes]

    def everyone_matching(self, code: Floats) -> set[str]:
        with self._store.transaction():
            hits = self._hits([code], None, only_best=False)
            searched = self.searchable()
        return set(_best_counts(hits, [self.duplicate_threshold(code, searched)]))

    def rivals(self, credential_id: int) -> set[str]:
        """Return the other people who are level with this credential's owner on its own digests.

        They hold every one, so no sample can put the owner ahead through it.
        """
        with self._store.transaction():
            credential, anchor = self._store.credential(credential_id)
            if credential.family not in self._families or not credential.protection.is_searchable:
                return set()
            probe = Probe(anchor.digests, np.arange(len(anchor.digests)), self.scheme)
            size = self._store.families()[credential.family]
            counts: dict[str, int] = defaultdict(int)
            ids = {credential_id, *self._shortlist(probe, size, only_best=True)}
            for other, theirs in filter(None, map(self._store.intact_credential, ids)):
                if other.family == credential.family and self._store.person_with_id(
                    other.person_id
                ):
                    counts[other.person_id] = max(counts[other.person_id], len(probe.hits(theirs)))
        return set(quorum_candidates(counts)) - {credential.person_id}

    def duplicate_threshold(self, code: Floats, searched: int) -> int:
        # An encoder with a looser rate of its own would call too many newcomers duplicates.
        needed = self.thresholds.for_probe(code)
        strict = needed(aimed_rate(self.scheme, searched, self._site.stranger_rate))
        return max(needed(self.aimed_rate(searched)), min(strict, self.scheme.most_stored // 4))

    def _hits(self, codes: Sequence[Floats], claimed: Claim | None, *, only_best: bool) -> Hits:
        hits: Hits = defaultdict(list)
        sizes = self._store.families()
        for name in sizes.keys() & self._families.keys():
            for number, probe in enumerate(map(self._hasher(self._families[name]).probe, codes)):
                ids = (
                    self._claimed(claimed)
                    if claimed
                    else self._shortlist(probe, sizes[name], only_best=only_best)
                )
                for credential, anchor in map(self._store.credential, ids):
                    if claimed and credential.person_id != claimed.person.id:
                        continue
                    if credential.family == name and credential.protection.is_searchable:
                        hits[credential.person_id].append((number, probe, probe.hits(anchor)))
        return hits

    def _shortlist(self, probe: Probe, size: int, *, only_best: bool) -> Iterable[int]:
        """Return the credentials worth comparing. The index sees too few digests to decide."""
        fewest = self.scheme.least_lookups or self.scheme.lookups
        lookups = min(max(fewest, LOOKUPS_PER_ROOT_OF_SIZE * isqrt(size)), self.scheme.lookups)
        credentials = self._store.find(probe.digests[:lookups])[1]
        if self.scheme.pairing:
            # A poor print has so few hits that the surest digests may hold none of them.
            most = np.unique(credentials, return_counts=True)[1].max(initial=0)
            if not only_best or most < CLEAR_PAIR_HITS:
                if (compared := self._compare_all(probe)) is not None:
                    return compared
                rest = self._store.find(probe.digests[lookups : self.scheme.lookups])[1]
                credentials, only_best = np.append(credentials, rest), False
        ids, counts = np.unique(credentials, return_counts=True)
        best = ids[np.argsort(-counts, kind="stable")]
        if self.scheme.first_hit:
            return map(int, best)
        worthy = np.count_nonzero(counts > 1) if len(ids) > MANY_CANDIDATES else len(ids)
        if only_best and self.scheme.least_lookups and len(ids):
            close = np.count_nonzero(counts * CLOSE_TO_BEST > counts.max())
            worthy = min(worthy, close, lookups // LOOKUPS_PER_CANDIDATE)
        return map(int, best[: min(worthy, SHORTLIST)])

    def _compare_all(self, probe: Probe) -> list[int] | None:
        """Return the credentials that have any hit, indexed or not, or None if there are many."""
        if sum(self._store.families().values()) > FEW_CREDENTIALS:
            return None
        if len(ids := self._store.all_credential_ids()) > FEW_CREDENTIALS:
            return None
        # One damaged credential must not stop every search.
        held = ((id_, self._store.intact_credential(id_)) for id_ in ids)
        return [id_ for id_, one in held if one and len(probe.hits(one[1]))]


def _best_counts(hits: Hits, needed: Sequence[int]) -> dict[str, int]:
    """Return each person's highest count, of those that reach their own code's threshold."""
    best: dict[str, int] = {}
    for person, found in hits.items():
        for number, probe, at in found:
            if (count := probe.count(at)) >= needed[number]:
                best[person] = max(count, best.get(person, 0))
    return best


def _any_reaches(probes: Sequence[Probe], needed: Sequence[int], anchor: Anchor) -> bool:
    pairs = zip(probes, needed, strict=True)
    return any(probe.count(probe.hits(anchor)) >= least for probe, least in pairs)
