"""One who keeps trying spends a bounded share of the stranger rate, and nobody else's."""

from functools import partial

import numpy as np
import pytest

from hushgate import Site
from hushgate.encode import Sample
from hushgate.gate.failures import SECONDS_KEPT, RecentFailures
from hushgate.matching.authenticator import Authenticator
from hushgate.policy.throttle import share_of_rate
from tests.agent.gate.test_badges_at_the_gate import leave, show
from tests.agent.gate.test_claims_at_the_gate import touch
from tests.simulators.clock import StoppedClock
from tests.simulators.doorway import CLOCK, Feed, RunningGate, view, wait_for, with_badge
from tests.support import FINGERS, code


@pytest.fixture
def shares(monkeypatch):
    """The share of the rate that each attempt was given, with whether it had a claim."""
    given, present = [], Authenticator.present_at_gate

    def noted(self, matcher, samples, claim, memory, share):
        given.append((bool(claim), share))
        return present(self, matcher, samples, claim, memory, share)

    monkeypatch.setattr(Authenticator, "present_at_gate", noted)
    return given


def visit(camera, pixels):
    show(camera, pixels, 3)
    leave(camera)


def test_any_number_of_tries_adds_up_to_under_a_tenth_of_a_percent(finger_site):
    total = sum(map(share_of_rate, range(10_000)))
    assert share_of_rate(0) == 1 and total * finger_site.matcher().stranger_rate < 0.001


def test_a_face_that_returns_is_known_and_the_next_is_judged_at_once_and_in_full(
    face_site, people, stranger, shares
):
    camera, few = Feed(), {"failures_per_minute": 10}
    with RunningGate(face_site.folder, camera, allow_photos=True, gate=few) as gate:
        for pose in [view(stranger), view(stranger, side=400)[:, ::-1].copy()] * 7:
            visit(camera, pose)
        tries = len(shares)
        assert 3 < tries < 14  # The cap has held them up.
        assert shares == [(False, share_of_rate(n)) for n in range(tries)]
        visit(camera, view(people[0][2][0]))
        assert (gate.decisions[-1], shares[tries:]) == ("face", [(False, 1)])
        CLOCK.advance(SECONDS_KEPT)
        visit(camera, view(stranger))
        assert shares[-1] == (False, 1)


def test_a_badge_and_a_hands_free_gate_are_bounded_and_its_owner_is_not_touched(
    face_models, people, stranger, shares
):
    with Site.init("site", modality="face", models=face_models) as site:
        site.enroll("Ana", people[0][1], badge="ana.png")
    camera, ana, hours = Feed(), view(people[0][2][0]), {"hands_free_hours": 1}
    with RunningGate(site.folder, camera, allow_photos=True, gate=hours) as gate:
        for _ in range(3):
            visit(camera, with_badge(view(stranger), "ana.png"))
            CLOCK.advance(3)
        visit(camera, with_badge(ana, "ana.png"))
        assert [share for has_claim, share in shares if has_claim] == [1, 1 / 4, 1 / 9, 1]
        shares.clear()
        for face in (view(stranger), view(stranger), ana):
            visit(camera, face)
    assert shares == [(False, 1), (False, 1 / 4), (False, 1)]
    assert gate.reasons("granted") == ["face", "hands_free"]


def test_all_fingers_count_together_and_a_good_one_still_opens(shares):
    with Site.init("site", modality="finger", walk_up=True) as site:
        site.enroll("Ana", FINGERS / "enrol/loop")
    front, side = Feed("finger"), Feed("finger")
    with RunningGate(site.folder, front, side) as gate:
        touches = [(front, "whorl-1"), (side, "whorl-2"), (front, "loop-1"), (front, "whorl-1")]
        answers = [touch(gate, *one) for one in touches]
    assert answers == ["not_recognised", "not_recognised", "finger", "not_recognised"]
    # Her admission gives the stranger nothing back.
    assert [share for _, share in shares] == [1, 1 / 4, 1 / 9, 1 / 9]


def test_a_small_share_raises_both_thresholds(face_site):
    matcher = face_site.matcher()
    for is_claim in (False, True):
        threshold = partial(matcher.threshold, code(1), is_claim=is_claim)
        assert threshold(1, share=share_of_rate(9)) > threshold(1)


def test_a_failed_face_is_dropped_after_a_minute(face_site):
    clock, matcher = StoppedClock(), face_site.matcher()
    failures, one, other = RecentFailures(clock), *(Sample(row[None]) for row in np.eye(2))
    failures.note("search", matcher, [one])
    clock.advance(SECONDS_KEPT)
    asked = [("search", one), ("search", other), ("claim", one)]
    assert [failures.count(kind, matcher, [face]) for kind, face in asked] == [1, 0, 0]
    clock.advance(0.1)
    failures.expire()
    assert not failures._failures


def test_a_gate_with_nobody_at_it_forgets(face_site, monkeypatch):
    expired = []
    monkeypatch.setattr(RecentFailures, "expire", lambda self: expired.append(self))
    with RunningGate(face_site.folder, Feed()):
        CLOCK.advance(1)
        assert wait_for(lambda: len(expired) > 1)
