"""The one access decision. `verify`, `prove` and every reader at a gate ask it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from hushgate.credentials.badges import Badge
from hushgate.credentials.claims import Claim
from hushgate.credentials.issuing import live_badges, open_badge
from hushgate.credentials.keypad_codes import DIGITS, is_right_code
from hushgate.encode import Sample
from hushgate.errors import UsageError
from hushgate.matching.hands_free import HandsFree, VouchedSamples
from hushgate.matching.matcher import Matcher
from hushgate.matching.recognition import Samples, identify, modes_of
from hushgate.records.cards import clean_card
from hushgate.records.modes import CHOSEN_BY_FACE, Factor
from hushgate.records.people import Person
from hushgate.store import Store


@dataclass(frozen=True)
class Granted:
    """The person may pass. `reason` is how: a modality, card, code or hands-free."""

    person: Person
    reason: str
    # For a hands-free gate to remember, once its door has opened.
    vouched: VouchedSamples | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True)
class Denied:
    """The person has shown who they are, and a rule refuses them."""

    person: Person
    reason: str


@dataclass(frozen=True)
class Failed:
    """Nobody has shown who they are. `person` is who they said they were, if anyone."""

    reason: str
    person: Person | None = None


@dataclass(frozen=True)
class Pending:
    """Someone has said who they are, and must now present a sample."""

    claim: Claim

    @property
    def person(self) -> Person:
        return self.claim.person


Outcome = Granted | Denied | Failed | Pending
LOCKED_OUT = "locked_out"
UNKNOWN_BADGE = "unknown_badge"
HANDS_FREE = "hands_free"


class Throttle(Protocol):
    def count_attempt(self, person: Person) -> bool:
        """Count a failure in advance. Return False, and count none, if they are locked out."""

    def reset_failures(self, person_id: str) -> None: ...


class Authenticator:
    """`denial` returns the reason that the rules refuse a person now, or None."""

    def __init__(
        self, store: Store, throttle: Throttle, denial: Callable[[Person], str | None]
    ) -> None:
        self._store, self._throttle, self._denial = store, throttle, denial

    def present_samples(
        self, samples: Samples, claim: Claim | None = None, share: float = 1
    ) -> Outcome:
        """Decide on samples: against the claim if there is one, else among everyone."""
        people = identify(self._store, samples, claim, share=share)
        return self._decide(people, [matcher.modality for matcher in samples], claim)

    def present_at_gate(
        self,
        matcher: Matcher,
        samples: Sequence[Sample],
        claim: Claim | None,
        memory: HandsFree,
        share: float = 1,
    ) -> Outcome:
        """Decide on one sensor's samples. With no claim, whoever is remembered is searched too.

        `share` is how much of the stranger rate this attempt may spend.
        """
        if claim:
            vouched = memory.vouch(claim, matcher, samples)
            outcome = self.present_samples({matcher: samples}, claim, share)
            return replace(outcome, vouched=vouched) if isinstance(outcome, Granted) else outcome
        stored = identify(self._store, {matcher: samples}, None, memory.count(matcher), share)
        people = {one.id: one for one in (*stored, *memory.recognise(matcher, samples, share))}
        outcome = self._decide(list(people.values()), [matcher.modality], None)
        if isinstance(outcome, Denied):
            memory.forget(outcome.person.id)
        if isinstance(outcome, Granted) and not stored:
            return Granted(outcome.person, HANDS_FREE)
        return outcome

    def present_badge(self, badge: Badge, named: Person | None = None) -> Pending | Failed:
        claim = open_badge(self._store, badge)
        if claim and (named is None or named.id == claim.person.id):
            return Pending(claim)
        return Failed(UNKNOWN_BADGE)

    def present_pin(self, person: Person, digits: str) -> Pending | Failed:
        """Hold a PIN as a claim. It counts as wrong until a sample shows that it is right."""
        if not self._throttle.count_attempt(person):
            return Failed(LOCKED_OUT, person)
        return Pending(Claim(person, Factor.PIN, digits.encode()))

    def present_card(self, text: str) -> Outcome:
        try:
            holders = self._store.card_holders(clean_card(text))
        except UsageError:
            holders = []
        if len(holders) != 1:
            return Failed("unknown_card")
        (holder,) = holders
        match holder.card_use(self._store.credentials_of(holder).values()):
            case "opens":
                return self._apply_rules(holder, "card")
            case "claims":
                return Pending(Claim(holder, Factor.CARD))
        return Failed("card_not_enough", holder)

    def present_keypad_entry(self, number: int, digits: str) -> Outcome:
        """Decide on a person's number with their keypad code, their PIN, or no digits."""
        if (person := self._store.person_numbered(number)) is None:
            return Failed("wrong_code")
        modes, by_name = modes_of(self._store, person), Claim(person)
        if not digits and any(map(by_name.opens, modes)):
            return Pending(by_name)
        has_pin = any(mode.factor is Factor.PIN for mode in modes)
        if not (person.code or has_pin):
            return Failed("wrong_code")
        as_pin = self.present_pin(person, digits)
        if isinstance(as_pin, Failed):
            return as_pin
        if person.code and is_right_code(self._store.hashing_keys(), person.code, digits):
            self._throttle.reset_failures(person.id)
            return self._apply_rules(person, "code")
        return as_pin if has_pin and DIGITS.fullmatch(digits) else Failed("wrong_code", person)

    def _decide(self, people: list[Person], shown: list[str], claim: Claim | None) -> Outcome:
        """Decide on the people whom samples of these modalities have matched."""
        if len(people) != 1:
            return Failed("ambiguous" if people else "not_recognised")
        (person,) = people
        if claim and self._is_withdrawn(claim, person):
            return Failed(f"unknown_{claim.factor}")
        if claim and claim.factor is Factor.PIN:
            self._throttle.reset_failures(person.id)
        lacks_finger = Factor.FACE in shown and CHOSEN_BY_FACE.modality not in shown
        if lacks_finger and person.needs_finger:
            return Pending(Claim(person, Factor.FACE))
        return self._apply_rules(person, shown[-1])

    def _is_withdrawn(self, claim: Claim, person: Person) -> bool:
        """Return True if the badge or card has been taken from them since they showed it."""
        if claim.factor is Factor.CARD:
            return not person.card or person.card != claim.person.card
        return claim.badge is not None and claim.badge not in live_badges(self._store, person)

    def _apply_rules(self, person: Person, known_by: str) -> Granted | Denied:
        reason = self._denial(person)
        return Denied(person, reason) if reason else Granted(person, known_by)
