from datetime import UTC, date, datetime

import pytest

from hushgate import UsageError
from hushgate.door_control.state import new_order, save_order
from tests import fleet
from tests.support import FINGERS

RULES = {
    "timezone": "Asia/Tokyo",
    "holidays": [date(2030, 1, 1)],
    "groups": {
        "Staff": {"doors": ["front"], "hours": ["mon-fri 08:00-18:00"]},
        "Porters": {"doors": ["front", "back"], "on_holidays": True},
    },
}


@pytest.fixture
def office(kiosk):
    fleet.set_tables(kiosk, rules=RULES)
    kiosk.set_person("Ana", groups=["staff"])
    kiosk.set_person("Bo", groups=["porters"])
    return kiosk


@pytest.mark.parametrize(
    ("door", "at", "reason", "words"),
    [
        ("front", "2030-01-02 09:00", "allowed", "Staff (mon-fri 08:00-18:00)"),
        ("front", "2030-01-02 18:00", "out_of_hours", "Staff (mon-fri 08:00-18:00)"),
        ("front", "2030-01-01 09:00", "holiday", "Staff"),
        ("BACK", "2030-01-02 09:00", "wrong_door", "have this door are: Porters"),
    ],
)
def test_the_rule_is_named(office, door, at, reason, words):
    (answer,) = office.why("ana", door=door, at=at)
    assert (answer.reason, bool(answer)) == (reason, reason == "allowed")
    assert words in answer.message


def test_each_door_is_answered_but_not_the_kiosks_unused_one(office, run):
    lines = run("why", "Ana", "--at", "2030-01-02 09:00", "--json").lines
    assert [(one["door"], one["allowed"]) for one in lines] == [("back", False), ("front", True)]
    assert lines[0]["time"] == "2030-01-02T09:00:00+09:00"
    assert run("why", "Ana").exit_code == run("why", "Bo", "--door", "back").exit_code == 0
    assert run("why", "Ana", "--door", "back").exit_code == 5
    assert "Did you mean back?" in run("why", "Ana", "--door", "bakc").stderr


def test_an_end_is_dated(office):
    office.set_person("Bo", expires=date(2031, 5, 6))
    assert "2031-05-06" in office.why("Bo", door="back", at="2031-05-07 00:00")[0].message
    assert office.why("Bo", door="back", at="2031-05-06 23:59")[0]


def test_a_missing_credential_is_named_beside_a_rule(office):
    office.set_person("Cy", add=True, groups=["porters"])
    assert office.why("Cy", door="back")[0].reason == "no_credential"
    office.set_person("Cy", card="1234")
    office.suspend("Cy")
    (answer,) = office.why("Cy", door="back")
    assert answer.reason == "suspended"
    assert "card is not set to open a door alone" in answer.notes[0]
    office.resume("Cy")
    office.set_person("Cy", card_alone=True)
    assert office.why("Cy", door="back")[0].credentials == ("card",)


def test_two_whom_the_door_cannot_tell_apart_are_refused_where_it_holds_both(finger_site):
    site, probe = finger_site, FINGERS / "probe/loop-1.png"
    assert site.why("loop")[0] and site.verify(probe)
    site.enroll("twin", FINGERS / "enrol/loop", allow_similar=True)
    (answer,) = site.why("loop")
    assert answer.reason == site.verify(probe).reason == "ambiguous"
    assert "from that of twin" in answer.message
    assert site.why("arch")[0]
    fleet.set_tables(site, rules=RULES)
    site.set_person("loop", groups=["porters"])
    site.set_person("twin", groups=["staff"])
    assert [one.reason for one in site.why("loop")] == ["allowed", "ambiguous"]


def test_a_card_that_opens_nothing_is_said_wherever_it_is_given(office):
    roster = b"Name,Card,Card alone\nBo,71,\nCy,72,yes\nDi,73,no\nEd,74,\n"
    (warning,) = office.roster(roster, add=True).warnings
    assert warning.message.startswith("2 of the cards in this file will open no door")
    (answer,) = office.why("Bo", door="back")
    assert answer and "opens nothing" in answer.notes[0]
    assert [office.person_view(one).card_use for one in ("Ana", "Bo", "Cy")] == [
        None,
        "nothing",
        "opens",
    ]


def test_this_machines_readers_and_lockouts_count(office):
    fleet.set_tables(office, door={"name": "back"}, gate={"sources": ["camera:0"]})
    assert office.why("Bo", door="back")[0].reason == "no_reader"
    person = office.set_person("Cy", add=True, groups=["porters"], code="739104")
    assert office.why("Cy", door="back")[0]
    while office.device.lockouts.count_attempt(person):
        pass
    assert office.why("Cy", door="back")[0].reason == "locked_out"


def test_a_gate_that_is_behind_or_locked_down_is_said(office, front):
    assert not office.why("Bo", door="front")[0].notes
    office.rename("Bo", "Bob")
    assert "has not confirmed" in office.why("Bob", door="front")[0].notes[0]
    assert "No gate is paired" in office.why("Bob", door="back")[0].notes[0]
    save_order(
        office.store, "front", new_order(office.store, "front", True, office.device.clock.now())
    )
    assert [one.reason for one in office.why("Bob")] == ["allowed", "lockdown"]


def test_the_last_attempt_at_that_door_is_shown(office, run):
    bo = office.list()[1].person.id
    for kind, reason, door, hour in (
        ("granted", "finger", "back", 1),
        ("denied", "out_of_date", "back", 2),
        ("granted", "finger", "front", 3),
    ):
        time = datetime(2001, 1, 1, hour, tzinfo=UTC)
        office.events.append(kind, reason, door=door, person_id=bo, time=time)
    shown = run("why", "Bo", "--door", "back").stdout
    assert "Last attempt: 2001-01-01 11:00, denied (out_of_date)." in shown


def test_verify_applies_the_rules_of_the_door_that_is_named(finger_site, run):
    fleet.set_tables(
        finger_site, rules=RULES | {"groups": RULES["groups"] | {"Chefs": {"doors": ["kitchen"]}}}
    )
    finger_site.set_person("loop", groups=["porters"])
    probe = min((FINGERS / "probe").glob("loop*"))
    at_the_kiosk = run("verify", probe)
    assert (at_the_kiosk.exit_code, "--door" in at_the_kiosk.stdout) == (5, True)
    assert run("verify", probe, "--door", "Back").exit_code == 0
    assert finger_site.verify(probe, door="kitchen").reason == "wrong_door"
    with pytest.raises(UsageError, match="Did you mean back"):
        finger_site.verify(probe, door="bakc")
