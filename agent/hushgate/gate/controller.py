"""Carries out the authenticator's outcomes. An admission is logged before the door opens."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from hushgate.credentials.claims import Claim
from hushgate.device.context import DeviceContext
from hushgate.door import Door
from hushgate.encode import Sample
from hushgate.errors import SiteError
from hushgate.gate.door_modes import DoorModes
from hushgate.gate.failures import Kind, RecentFailures
from hushgate.gate.health import SITE, HealthMonitor
from hushgate.gate.reporter import Reporter
from hushgate.matching.authenticator import LOCKED_OUT, Denied, Failed, Granted, Outcome, Pending
from hushgate.matching.hands_free import HandsFree
from hushgate.matching.matcher import Matcher
from hushgate.matching.recognition import opens_any
from hushgate.policy.throttle import RateCap, share_of_rate
from hushgate.records.modes import Factor
from hushgate.records.people import Person
from hushgate.store import Store
from hushgate.support.clock import Clock

# A later decision opens nothing, since the person may have left.
MAX_DECISION_SECONDS = 2
PROMPTS = {"face": "look_at_camera", "finger": "present_finger", "image": "present_sample"}

CLAIM_SECONDS = 15
MAX_TRIES = 3  # Of one claim.
# The latest credentials tell whether to ask for a badge, or for a card or a PIN too.
MODES_READ = 200


class AccessController:
    def __init__(
        self, device: DeviceContext, reporter: Reporter, relay_line: object = None
    ) -> None:
        self.device, self.clock, self.authenticator = device, device.clock, device.authenticator
        self.record, self.prompt, self.reporter = reporter.record, reporter.prompt, reporter
        self.health = HealthMonitor(device, reporter)
        self.pending = PendingClaim(device.store, self.clock, self._claim_dropped)
        self.failures = RecentFailures(self.clock)
        self.stopping = threading.Event()
        self._lock = threading.RLock()
        settings = device.config.settings.door
        reporter.door = self.door = Door(
            settings, device.folder, self.record, clock=self.clock, relay_line=relay_line
        )
        hours = device.config.settings.gate.hands_free_hours
        self.hands_free = HandsFree(device.store, self.clock, hours, device.door_rules.denial)
        self.modes = DoorModes(device, reporter, self.door, self.hands_free.forget_everyone)
        self.inputs: tuple[str, ...] = ()  # What the sources that work can take.
        self.has_only_badges = False  # It chooses the words of prompts, and decides nothing.
        self._matchers, self._revision = self.health.matchers, object()

    def review(self) -> None:
        """Do what must happen with nobody at the door. The gate calls this every second."""
        self.pending.expire()
        self.failures.expire()
        if self.health.matchers is not self._matchers:
            self._matchers = self.health.matchers
            self.hands_free.forget_everyone()
        self.hands_free.review()
        with suppress(SiteError):  # The health check reports a store that cannot be read.
            store = self.device.store
            if (revision := store.revision()) != self._revision:
                has_others = store.families() or store.can_be_undone_by_theft(MODES_READ)
                self.has_only_badges = store.has_salted() and not has_others
                self._revision = revision

    def ask_for_claim(self) -> None:
        self.prompt("show_badge" if self.has_only_badges else "present_badge_or_pin", again=True)

    def new_failure_cap(self) -> RateCap:
        """Each source has its own, so that failures at one cannot hold up another."""
        return RateCap(self.device.config.settings.gate.failures_per_minute)

    @contextmanager
    def attempt(self, source: str) -> Iterator[None]:
        """Decide on one presentation within the block. Any error in it is a logged refusal."""
        try:
            yield
        except Exception as error:
            self.refuse("gate_fault")
            self.health.decision_failed(source, error)
        else:
            self.health.decision_made(source)

    def identify(
        self,
        matcher: Matcher,
        samples: Sequence[Sample],
        claim: Claim | None,
        *,
        may_search: bool = True,
    ) -> tuple[Outcome, Claim | None]:
        """Return the outcome, and the claim that it answers.

        Someone else's badge or PIN must not keep out a person who needs none.
        """
        outcome = self._present(matcher, samples, claim)
        if claim and may_search and isinstance(outcome, Failed):
            searched = self._present(matcher, samples, None)
            if not isinstance(searched, Failed) and searched.person.id != claim.person.id:
                return searched, None
        return outcome, claim

    def act_on(self, outcome: Outcome, presented: float, claim: Claim | None = None) -> None:
        """Open, refuse, or wait for a sample. `claim` is the one that the outcome answers."""
        if isinstance(outcome, Failed):
            claimed = claim.person if claim else outcome.person
            self.refuse(outcome.reason, claimed.id if claimed else None)
            if claim:
                self.pending.failed(claim)
            elif claimed and outcome.reason == "wrong_code":
                self._warn_if_locked_out(claimed)
        elif self._is_late(presented) or (claim and not self.pending.take(claim)):
            self.refuse("too_late", outcome.person.id)
        elif isinstance(outcome, Pending):
            self.pending.hold(outcome.claim)
            at_hand_first = sorted(PROMPTS, key=lambda one: one not in self.inputs)
            if modality := next(filter(self.pending.waiting_for, at_hand_first), None):
                self.prompt(PROMPTS[modality], again=True)
        elif isinstance(outcome, Denied):
            self.refuse(outcome.reason, outcome.person.id)
        else:
            self._admit(outcome, presented)

    def refuse(self, reason: str, person_id: str | None = None) -> None:
        self.door.refuse()
        self.reporter.display.denied(reason)
        self.record("denied", reason, person_id)

    def refuse_visit(self, reason: str, claim: Claim | None) -> None:
        """Refuse a face that has had all its tries, which uses its claim up."""
        self.refuse(reason, claim.person.id if claim else None)
        if claim and self.pending.take(claim):
            self._claim_dropped(claim, was_tried=True)

    def unlock(self, operator: str | None, deadline: float, hold: float | None) -> str | None:
        """Unlock for an operator: once, or for `hold` seconds. Return why not, or None."""

        def obstacle() -> str | None:
            # Any fault refuses a hold. A single unlock works with a broken camera or reader.
            if hold is not None and self.reporter.faults:
                return self._obstacle() or "gate_fault"
            return self._obstacle() or ("too_late" if self.clock.monotonic() > deadline else None)

        with self._lock:
            self.device.config.refresh()
            if refusal := obstacle() or (None if self.door.has_relay else "no_relay"):
                return refusal
            event = self.reporter.log_now("door", "unlocked" if hold is None else "held", operator)
            if refusal := obstacle():  # A slow disk can hold that write up.
                return refusal
            if hold is not None:
                self.modes.hold(hold)
            is_on = self.door.unlock() if hold is None else self.door.is_kept_unlocked()
        if is_on and hold is None:
            self.reporter.display.unlocked()
        self.reporter.announce(event)
        return None if is_on else "relay_failed"

    def stop(self) -> None:
        self.stopping.set()
        self.modes.stop()
        self.door.lock()
        self.hands_free.forget_everyone()
        with self._lock:  # Also ends an admission that was under way.
            self.door.lock()

    def _present(self, matcher: Matcher, samples: Sequence[Sample], claim: Claim | None) -> Outcome:
        """Judge the samples the more strictly, the more often their owner has just failed."""
        kind: Kind = "claim" if claim else "search"
        share = share_of_rate(self.failures.count(kind, matcher, samples))
        memory = self.hands_free
        outcome = self.authenticator.present_at_gate(matcher, samples, claim, memory, share)
        # A search among nobody was no try, and its face is not kept.
        if isinstance(outcome, Failed) and (claim or matcher.searchable() or memory.count(matcher)):
            self.failures.note(kind, matcher, samples)
        return outcome

    def _admit(self, granted: Granted, presented: float) -> None:
        person, reason = granted.person, granted.reason

        def obstacle() -> str | None:
            return self._obstacle() or ("too_late" if self._is_late(presented) else None)

        with self._lock:
            denial = self.door.card_fault(person.card) or obstacle()
            if not denial:
                self.reporter.flush()  # So that the log stays in order.
                door = self.device.config.settings.door.name
                event = self.device.events.append("granted", reason, door=door, person_id=person.id)
                denial = obstacle()  # A slow disk can hold that write up.
            if not denial:
                self.door.admit(person.card)
        if denial:
            return self.refuse(denial, person.id)
        self.reporter.display.granted(person.name)
        self.reporter.announce(event)
        with suppress(SiteError):  # The health check reports a state that cannot be written.
            self.device.door_rules.note_arrival(person)
        if granted.vouched:
            self.hands_free.remember(granted.vouched)
        return None

    def _obstacle(self) -> str | None:
        if self.stopping.is_set() or SITE in self.reporter.faults:
            return "gate_fault"
        return "lockdown" if self.modes.is_locked_down else None

    def _is_late(self, presented: float) -> bool:
        return self.clock.monotonic() - presented > MAX_DECISION_SECONDS

    def _claim_dropped(self, claim: Claim, was_tried: bool) -> None:
        if not was_tried:
            self.record("denied", "abandoned", claim.person.id)
        # If they have typed another PIN, that one may yet be right.
        if claim.factor is Factor.PIN and not self.pending.is_of(claim.person):
            self._warn_if_locked_out(claim.person)

    def _warn_if_locked_out(self, person: Person) -> None:
        with suppress(SiteError):  # The health check reports a state that cannot be read.
            if self.device.lockouts.has_too_many_failures(person):
                self.record("alarm", LOCKED_OUT, person.id)


class PendingClaim:
    """Holds a badge, card, PIN or recognised face until the sample that it waits for arrives.

    It calls `dropped(claim, was_tried)` for each claim that ends without being taken.
    """

    def __init__(self, store: Store, clock: Clock, dropped: Callable[[Claim, bool], None]) -> None:
        self._store, self._clock, self._dropped = store, clock, dropped
        self._lock = threading.Lock()
        self._claim: Claim | None = None
        self._since, self._tries = 0.0, 0

    def hold(self, claim: Claim | None) -> None:
        """Drop the claim that is waiting, and wait with this one."""
        with self._lock:
            earlier, tries = self._claim, self._tries
            if claim and earlier and claim.repeats(earlier):  # It gains time, and no tries.
                self._since = self._clock.monotonic()
                return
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
            is_old = self._clock.monotonic() - self._since > CLAIM_SECONDS
        if claim and (is_old or tries >= MAX_TRIES) and self.take(claim):
            self._dropped(claim, tries > 0)
