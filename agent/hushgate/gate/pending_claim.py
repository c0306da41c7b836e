"""Holds a badge, a PIN or a recognised face until the sample that it waits for arrives."""

import threading
from collections.abc import Callable

from hushgate.credentials.claims import Claim
from hushgate.matching.recognition import opens_any
from hushgate.records.people import Person
from hushgate.store import Store
from hushgate.support.clock import Clock

TIMEOUT_SECONDS = 15
MAX_TRIES = 3


class PendingClaim:
    """`dropped(claim, was_tried)` hears of each claim that ends without being taken."""

    def __init__(self, store: Store, clock: Clock, dropped: Callable[[Claim, bool], None]) -> None:
        self._store, self._clock, self._dropped = store, clock, dropped
        self._lock = threading.Lock()
        self._claim: Claim | None = None
        self._since, self._tries = 0.0, 0

    def hold(self, claim: Claim | None) -> None:
        """Drop the claim that is waiting, and wait with this one."""
        with self._lock:
            earlier, tries = self._claim, self._tries
            self._claim, self._since, self._tries = claim, self._clock.monotonic(), 0
        if earlier:
            self._dropped(earlier, tries > 0)

    def waiting_for(self, modality: str) -> Claim | None:
        self.expire()
        claim = self._claim
        return claim if claim and opens_any(self._store, claim, modality) else None

    def is_of(self, person: Person) -> bool:
        claim = self._claim
        return claim is not None and claim.person.id == person.id

    def take(self, claim: Claim) -> bool:
        """Use the claim up. Return False if another handler has, so that it opens only once."""
        with self._lock:
            if self._claim is not claim:
                return False
            self._claim = None
            return True

    def failed(self, claim: Claim) -> None:
        with self._lock:
            if claim is self._claim:
                self._tries += 1
        self.expire()

    def expire(self) -> None:
        """Drop a claim that is old or often tried, and with it its secret."""
        with self._lock:
            claim, tries = self._claim, self._tries
            is_over = tries >= MAX_TRIES or self._clock.monotonic() - self._since > TIMEOUT_SECONDS
        if claim and is_over and self.take(claim):
            self._dropped(claim, tries > 0)
