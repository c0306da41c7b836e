"""Steals a throw-away store with its key, at each step of a badge's life."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hushgate.credentials import issuing
from hushgate.credentials.badges import Badge
from hushgate.credentials.protection import choose_protection
from hushgate.diagnostics.audit.linking import LINE_UP, Linkage, Scores, linkage
from hushgate.diagnostics.audit.stolen_store import throw_away_store
from hushgate.diagnostics.audit.thief import KeyThief
from hushgate.matching.enrolment import PendingCredential, commit_credentials
from hushgate.matching.matcher import Matcher
from hushgate.records.modes import Factor
from hushgate.records.people import Consent, Person
from hushgate.store import Store
from hushgate.support.arrays import Floats
from hushgate.support.clock import SYSTEM_CLOCK


@dataclass(frozen=True)
class KeyTheft:
    """The thief tests each person's enrolled code against a line-up of records."""

    case: str
    # In a control, the same attack must work.
    is_control: bool
    linkage: Linkage
    # The share of records that their own person's code matched.
    opened: float
    is_at_chance: bool


def steal_keys(like: Matcher, codes: Sequence[Floats]) -> tuple[KeyTheft, ...]:
    """Enrol the codes under the settings of `like`. The first theft is of new badge records."""
    needed, now = like.least_threshold(1, is_claim=True), SYSTEM_CLOCK.whole_seconds()
    thefts: list[KeyTheft] = []

    def steal(case: str, held: Sequence[Badge] = (), *, is_control: bool = False) -> None:
        scores = _line_up(thief, [store.person(one.id) for one in people], codes, held)
        found, opened = linkage(scores), float((scores[:, 0] >= needed).mean())
        is_at_chance = not opened and found.is_chance_among(len(codes))
        thefts.append(KeyTheft(case, is_control, found, opened, is_at_chance))

    first, second = ([Badge.new() for _ in codes] for _ in range(2))
    with throw_away_store(like) as (_, store, matcher):
        thief, people = KeyThief(store, matcher), _enrol(store, matcher, codes, first)
        steal("Badge records, as enrolled")
        for person, present, new in zip(people, first, second, strict=True):
            issuing.issue(store, person, new, issuing.vouch(store, person, present).value, now)
        steal("After a second badge")
        for person in people:
            issuing.cancel(store, store.person(person.id), now, 1)
        steal("After the first is cancelled")
        steal("The same, and the thief holds the cancelled badge", first)
        steal("The thief holds a live badge", second, is_control=True)
    with throw_away_store(like) as (_, store, matcher):
        thief, people = KeyThief(store, matcher), _enrol(store, matcher, codes, [None] * len(codes))
        steal("Records with no badge", is_control=True)
    return tuple(thefts)


def _enrol(
    store: Store, matcher: Matcher, codes: Sequence[Floats], badges: Sequence[Badge | None]
) -> list[Person]:
    # Argon2id changes what a hash costs and not what hits.
    matcher.scheme = replace(matcher.scheme, stretch_kib=0)
    consent, people = Consent(SYSTEM_CLOCK.whole_seconds()), []
    with store.many_changes():
        for number, (code, badge) in enumerate(zip(codes, badges, strict=True)):
            protection = choose_protection({Factor.BADGE: bool(badge)}, None, login=False)
            pending = [PendingCredential.of_code(matcher, code, protection)]
            person = commit_credentials(
                store, f"Person {number}", pending, consent, replace=False, allow_similar=True
            )
            if badge and protection.secret:
                person = issuing.issue(store, person, badge, protection.secret.value, consent.time)
            people.append(person)
    return people


def _line_up(
    thief: KeyThief, people: Sequence[Person], codes: Sequence[Floats], held: Sequence[Badge]
) -> Scores:
    scores = np.zeros((len(codes), min(LINE_UP, len(codes))), np.int64)
    steps = np.arange(scores.shape[1])
    for place, person in enumerate(people):
        tried = (place - steps) % len(codes)
        badge = held[place] if held else None
        scores[tried, steps] = thief.hits(person, [codes[at] for at in tried.tolist()], badge)
    return scores
