import random
from datetime import timedelta

from hushgate.policy.narrowing import narrower_rules
from hushgate.policy.rules import DoorSchedule, Group, History, Rules, denial, is_scheduled_open
from hushgate.records.people import Consent, Person
from tests.support import NOW

HOURS = ["mon-fri 08:00-18:00", "daily 07:30-12:00", "sat,sun", "fri-mon 22:00-09:00", "daily"]
DOORS, NAMES = ["front", "lab"], ["staff", "temps", "everyone"]
PEOPLE = [Person("", 1, "", Consent(NOW), 1, groups=one) for one in ((), ("staff",), ("temps",))]


def some(rng, choices):
    return tuple(one for one in choices if rng.random() < 0.5)


def any_rules(rng):
    def group():
        doors, hours = (rng.choice([None, some(rng, of)]) for of in (DOORS, HOURS))
        return Group(doors, hours, rng.random() < 0.5)

    schedules = {door: DoorSchedule(some(rng, HOURS)) for door in some(rng, DOORS)}
    holidays = frozenset(some(rng, [NOW.date() + timedelta(2)]))
    return Rules("UTC", holidays, {name: group() for name in some(rng, NAMES)}, schedules)


def openings(rules):
    found = set()
    for step in range(0, 7 * 24, 5):
        now = NOW + timedelta(hours=step)
        for door in DOORS:
            if is_scheduled_open(rules, door, now, {}):
                found.add((step, door))
            admitted = (one for one in PEOPLE if not denial(rules, one, door, now, History()))
            found |= {(step, door, one.groups) for one in admitted}
    return found


def test_the_result_opens_only_what_both_versions_open():
    rng, kept = random.Random(1), 0
    for _ in range(80):
        own, later = any_rules(rng), any_rules(rng)
        both = openings(narrower_rules(own, later))
        assert both <= openings(own) & openings(later), (own, later)
        assert narrower_rules(own, own) == own
        kept += len(both)
    assert kept > 1000


def test_hours_that_lie_within_the_others_keep_their_words():
    day, night = (Rules(groups={"a": Group(hours=(one,))}) for one in ("daily", "mon 22:00-06:00"))
    assert narrower_rules(day, night) == narrower_rules(night, day) == night
