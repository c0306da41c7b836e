"""Remembers, in memory only, whom a gate has admitted by badge and sample.

The digests are of the live sample, under a random key that is never written anywhere.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from hushgate.credentials.claims import Claim
from hushgate.credentials.issuing import badge_credentials, live_badges
from hushgate.crypto.keys import new_key
from hushgate.encode import Sample
from hushgate.errors import HushgateError
from hushgate.matching.matcher import Matcher
from hushgate.rcph import Anchor, Hasher
from hushgate.records.people import Credential, IssuedBadge, Person
from hushgate.store import Store
from hushgate.support.clock import Clock

# One for each person and modality. Past it, the oldest is forgotten.
MAX_REMEMBERED = 1000
# How many one review checks against the store and the rules, so that it never holds a door up.
CHECKS_PER_REVIEW = 100


@dataclass(frozen=True, eq=False)
class Basis:
    """What an admission by badge rested on. Its digests last no longer than any of this."""

    person_id: str
    badge: IssuedBadge
    credentials: dict[int, Credential]
    matcher: Matcher
    since: float
    since_by_wall_clock: datetime
    # The key at that time. A later key means that everyone has been forgotten since.
    key: bytes = field(repr=False)


@dataclass(frozen=True, eq=False)
class VouchedSamples:
    """Samples that a badge came with, to remember if the door then opens."""

    basis: Basis
    samples: Sequence[Sample] = field(repr=False)


class HandsFree:
    """Any thread may call any method. Forgetting never waits for the disk."""

    def __init__(
        self, store: Store, clock: Clock, hours: float, denial: Callable[[Person], str | None]
    ) -> None:
        self._store, self._clock, self._seconds, self._denial = store, clock, 3600 * hours, denial
        self._lock, self._key = threading.Lock(), new_key()
        self._hashers: dict[Matcher, Hasher] = {}
        self._anchors: dict[Basis, Anchor] = {}  # Oldest first.
        self._unchecked: list[Basis] = []

    def vouch(
        self, claim: Claim, matcher: Matcher, samples: Sequence[Sample]
    ) -> VouchedSamples | None:
        """Note what the claim rests on, before the samples are compared with it."""
        # Algorithm 1 has no threshold that could rise with the number of people.
        if not (self._seconds and claim.badge) or matcher.scheme.first_hit:
            return None
        held = badge_credentials(self._store, claim.person).items()
        credentials = {id_: one for id_, one in held if one.modality == matcher.modality}
        times = self._clock.monotonic(), self._clock.now()
        basis = Basis(claim.person.id, claim.badge, credentials, matcher, *times, self._key)
        return VouchedSamples(basis, samples)

    def remember(self, vouched: VouchedSamples) -> None:
        """Keep their digests, in place of any earlier ones of that person and modality."""
        basis, matcher = vouched.basis, vouched.basis.matcher
        anchor = self._hasher(matcher).anchor(matcher.encoder.enrolment_code(vouched.samples))
        with self._lock:
            if basis.key is self._key:
                others = [
                    (one, theirs)
                    for one, theirs in self._anchors.items()
                    if (one.person_id, one.matcher) != (basis.person_id, matcher)
                ]
                self._anchors = dict([*others, (basis, anchor)][-MAX_REMEMBERED:])

    def count(self, matcher: Matcher) -> int:
        return len(self._current(matcher))

    def recognise(
        self, matcher: Matcher, samples: Sequence[Sample], share: float = 1
    ) -> list[Person]:
        """Return everyone whom the samples match, and whose badge and credentials still stand."""
        if not (current := self._current(matcher)):
            return []
        codes = matcher.encoder.probe_codes(samples)
        matched = matcher.matches_in_memory(self._hasher(matcher), current, codes, share)
        return [person for person in map(self._holder, matched) if person]

    def review(self) -> None:
        """Forget whose time is up, and check the next few against the store and the rules."""
        self._forget(self._has_expired)
        unchecked = self._unchecked or list(self._anchors)
        self._unchecked = unchecked[CHECKS_PER_REVIEW:]
        for basis in unchecked[:CHECKS_PER_REVIEW]:
            try:
                person = self._holder(basis)
                is_over = bool(person and self._denial(person))
            except HushgateError:  # What cannot be checked is not kept.
                is_over = True
            if is_over:
                self.forget(basis.person_id)

    def forget(self, person_id: str) -> None:
        self._forget(lambda one: one.person_id == person_id)

    def forget_everyone(self) -> None:
        with self._lock:
            self._key, self._hashers, self._anchors, self._unchecked = new_key(), {}, {}, []

    def _forget(self, is_over: Callable[[Basis], bool]) -> None:
        with self._lock:
            self._anchors = {one: kept for one, kept in self._anchors.items() if not is_over(one)}

    def _current(self, matcher: Matcher) -> dict[Basis, Anchor]:
        self._forget(self._has_expired)
        return {one: anchor for one, anchor in self._anchors.items() if one.matcher is matcher}

    def _has_expired(self, basis: Basis) -> bool:
        # The wall clock can only shorten the time. It runs on while the machine is suspended.
        by_wall_clock = (self._clock.now() - basis.since_by_wall_clock).total_seconds()
        return max(self._clock.monotonic() - basis.since, by_wall_clock) >= self._seconds

    def _holder(self, basis: Basis) -> Person | None:
        """Return the person as they now are, or forget the digests if their basis has gone."""
        with self._store.transaction():
            person = self._store.person_with_id(basis.person_id)
            is_standing = (
                person
                and basis.badge in live_badges(self._store, person)
                and basis.credentials.items() <= self._store.credentials_of(person).items()
            )
        if not is_standing:
            self._forget(lambda one: one is basis)
        return person if is_standing else None

    def _hasher(self, matcher: Matcher) -> Hasher:
        with self._lock:
            key, hashers = self._key, self._hashers
        if matcher not in hashers:
            hashers[matcher] = Hasher(matcher.scheme, key, matcher.settings.hash.encode())
        return hashers[matcher]
