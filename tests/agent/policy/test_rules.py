from datetime import date, datetime, timedelta

import pytest
from msgspec.structs import replace

from hushgate.policy.rules import DENIALS, Group, History, Rules, denial, parse_hours
from hushgate.policy.throttle import Failures, RateCap
from hushgate.policy.timekeeping import judge
from hushgate.records.people import Consent, Person
from tests.support import NOW

RULES = Rules(
    "Europe/Berlin",
    frozenset({date(2026, 5, 1)}),
    {
        "Staff": Group(("front",), ("Mon - Fri 8:00-18:00",)),
        "night": Group(None, ("thu-sat 22:00-06:00",)),
        "early": Group(None, ("sun 02:00-03:00",)),
        "guards": Group(on_holidays=True),
        "everyone": Group(("lobby",)),
    },
)
ANA = Person("id", 1, "Ana", Consent(NOW), 1)


def decide(when, door="front", latest=None, rules=RULES, **fields):
    time = judge(datetime.fromisoformat(when), latest and datetime.fromisoformat(latest), None)
    history = History(time.furthest, is_clock_lost=time.is_lost)
    reason = denial(rules, replace(ANA, **fields), door, datetime.fromisoformat(when), history)
    assert reason is None or reason in DENIALS
    return reason


@pytest.mark.parametrize(
    ("group", "when", "expected"),
    [
        ("staff", "2026-03-27T06:59Z", "out_of_hours"),
        ("staff", "2026-03-27T07:00Z", None),
        ("staff", "2026-03-30T06:00Z", None),  # Summer time has begun.
        ("staff", "2026-03-30T16:00Z", "out_of_hours"),
        ("staff", "2026-03-28T12:00Z", "out_of_hours"),
        ("staff", "2026-05-01T10:00Z", "holiday"),
        ("guards", "2026-05-01T10:00Z", None),
        ("night", "2026-03-29T03:59Z", None),  # Saturday's shift, an hour shorter.
        ("night", "2026-03-29T04:00Z", "out_of_hours"),
        ("night", "2026-03-26T02:00Z", "out_of_hours"),  # Wednesday had no shift.
        ("night", "2026-05-01T02:00Z", None),  # It began before the holiday.
        ("night", "2026-05-02T02:00Z", "holiday"),
        ("early", "2026-10-25T00:30Z", None),  # 02:30 comes twice.
        ("early", "2026-10-25T01:30Z", None),
        ("removed", "2026-03-27T12:00Z", "wrong_door"),
    ],
)
def test_hours_follow_the_wall_clock(group, when, expected):
    assert decide(when, groups=(group,)) == expected


def test_groups_name_doors():
    noon = "2026-03-27T12:00Z"
    assert decide(noon, "lab", groups=("staff",)) == "wrong_door"
    assert decide(noon, "Lobby") is None
    assert decide(noon, "lab", rules=Rules()) is None


def test_first_and_last_days_are_whole_local_days():
    day = {"starts": date(2026, 6, 2), "expires": date(2026, 6, 2), "groups": ("guards",)}
    moments = ["2026-06-01T21:59Z", "2026-06-01T22:00Z", "2026-06-02T21:59Z", "2026-06-02T22:00Z"]
    assert [decide(when, **day) for when in moments] == ["not_started", None, None, "expired"]
    assert decide(moments[0], consent=Consent(NOW, term_days=30)) == "consent_expired"


def test_a_clock_put_back_revives_nobody():
    past, latest = "2026-03-27T12:00Z", "2026-06-03T12:00Z"
    assert decide(past, latest=latest, groups=("guards",), expires=date(2026, 6, 2)) == "expired"
    assert decide(past, latest=latest, groups=("staff",)) == "clock_fault"
    assert decide(past, latest=latest, groups=("guards",)) is None


@pytest.mark.parametrize(
    "text", ["", "mon 8-18", "mo 08:00-09:00", "mon 09:00-09:00", "tue 1:00-25:00"]
)
def test_unclear_hours_are_refused(text):
    with pytest.raises(ValueError, match="should read like"):
        parse_hours(text)


def test_the_delay_starts_after_five_failures_and_grows():
    def waits(count, seconds):
        return Failures(count, NOW).blocks(NOW + timedelta(seconds=seconds))

    assert [waits(4, 0), waits(5, 29), waits(5, 30), waits(7, 119)] == [False, True, False, True]
    assert not waits(10**6, 3600)


def test_the_rate_cap_slows_but_never_locks_out():
    cap, now, attempts = RateCap(30), 0.0, 0
    while now < 600:
        assert cap.wait(now) <= 2
        now += cap.wait(now) + 0.01
        cap.count(now)
        attempts += 1
    assert 300 <= attempts <= 320
