"""One decision, whoever asks."""

from datetime import date

import pytest

from hushgate import RefusedError
from hushgate.capture import Frame
from hushgate.credentials.badge_pictures import read_badge
from hushgate.matching.authenticator import Denied, Failed, Granted, Pending
from tests.support import FINGERS, grey

LOOP, PIN = FINGERS / "probe/loop-1.png", "471108"


def samples(site, path):
    matcher = site.matcher()
    return {matcher: [matcher.encoder.encode(Frame(grey(path)), enrolling=False)]}


def test_each_way_in_meets_the_same_rules(finger_site):
    site, ask = finger_site, finger_site.device.authenticator
    badge = site.enroll("loop", FINGERS / "enrol/loop", badge=True, login=True, replace=True).badge
    person = site.set_person("loop", card="7", card_alone=True, code=PIN)

    def outcomes():
        claim = ask.present_badge(read_badge(badge)).claim
        by_finger = ask.present_samples(samples(site, LOOP), claim)
        return [by_finger, ask.present_card("7"), ask.present_keypad_entry(person.number, PIN)]

    assert outcomes() == [Granted(person, way) for way in ("finger", "card", "code")]
    person = site.set_person("loop", expires=date(2020, 1, 1))
    assert outcomes() == [Denied(person, "expired")] * 3
    assert site.verify(LOOP, badge=badge).reason == "expired"
    with pytest.raises(RefusedError, match="ended"):
        site.prover(LOOP, badge=badge, verifier="v")


def test_pins_at_a_keypad_and_in_verify_share_one_count(finger_site):
    site, ask = finger_site, finger_site.device.authenticator
    person = site.enroll("loop", FINGERS / "enrol/loop", pin=PIN, replace=True).person
    for _ in range(4):
        assert isinstance(ask.present_keypad_entry(person.number, "000000"), Pending)
    assert site.verify(LOOP, name="loop", pin="000000").reason == "not_recognised"
    assert ask.present_keypad_entry(person.number, PIN) == Failed("locked_out", person)


def test_two_people_who_are_level_admit_neither(finger_site):
    finger_site.enroll("twin", FINGERS / "enrol/loop", allow_similar=True)
    outcome = finger_site.device.authenticator.present_samples(samples(finger_site, LOOP))
    assert outcome == Failed("ambiguous")
