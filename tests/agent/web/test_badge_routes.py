import logging
from base64 import b64decode, b64encode

import pytest

from hushgate.credentials.badges import Badge
from tests import fleet
from tests.agent.web.test_enrolment import PRINTS, PROBE, captured, save
from tests.support import FINGERS

LOOP, LOOP_PROBE = sorted((FINGERS / "enrol/loop").iterdir()), FINGERS / "probe/loop-1.png"


@pytest.fixture
def desk(console):
    return console.client("desk")


@pytest.fixture
def cy(kiosk):
    return kiosk.enroll("Cy", PRINTS, badge=True, which="right-index")


def reasons(desk, **form):
    return [one["reason"] for one in desk.post("enrolment/effects", json=form).json()["questions"]]


def test_badges_are_added_listed_and_cancelled_and_no_secret_is_kept(console, desk, cy, caplog):
    caplog.set_level(logging.DEBUG)
    site, path = console.site, f"people/{cy.person.id}/badges"
    second = desk.post(path, json={"badge": cy.badge_text}).json()
    third = desk.post(path, json={"badge_picture": second["badge"]}).json()
    assert site.verify(PROBE, badge=b64decode(third["badge"])).person == "Cy"
    assert desk.post(f"{path}/check", json={"badge": second["badge_text"]}).json()["number"] == 2
    assert [one["number"] for one in console.client("viewer").get(path).json()] == [1, 2, 3]

    removal = desk.delete(f"{path}/1").json()
    assert (removal["badges"], removal["credentials"]) == ([1], [])
    assert not site.verify(PROBE, badge=cy.badge)
    refusal = desk.post(path, json={"badge": cy.badge_text})
    assert (refusal.status_code, refusal.json()["reason"]) == (409, "unknown_badge")
    for number in ("1", "0", "-2", "two", "9" * 5000):
        assert desk.delete(f"{path}/{number}").json()["reason"] == "unknown_badge"
    assert desk.delete(f"{path}/").status_code == 404  # A missing number does not mean all.
    removal = desk.delete(path).json()
    assert (removal["badges"], removal["credentials"][0]["finger"]) == ([2, 3], "right-index")
    assert removal["person"]["credentials"] == []

    events = list(site.events.read(cy.person.id))
    assert {one.operator for one in events if one.reason.startswith("badge_")} == {"desk (token)"}
    files = b"".join(one.read_bytes() for one in site.folder.rglob("*") if one.is_file())
    seen = files + (refusal.text + caplog.text + desk.get("events").text).encode()
    for text in cy.badge_text, second["badge_text"], third["badge_text"]:
        assert text.encode() not in seen and Badge.require(text).secret not in seen


def test_only_their_own_badge_in_the_body_vouches(kiosk, desk, cy, tmp_path):
    (tmp_path / "cy.png").write_bytes(cy.badge)
    other = kiosk.enroll("Di", LOOP, badge=True)
    bodies = {
        "needs_badge": {},
        "bad_badge": {"badge": str(tmp_path / "cy.png")},  # Text is never opened as a path.
        "unknown_badge": {"badge": other.badge_text},
        "no_badge": {"badge_picture": b64encode(PROBE.read_bytes()).decode()},
        "bad_options": {"badge": cy.badge_text, "badge_picture": b64encode(cy.badge).decode()},
    }
    for reason, body in bodies.items():
        refusal = desk.post(f"people/{cy.person.id}/badges", json=body)
        assert refusal.json()["reason"] == reason and "HG2" not in refusal.text
    assert desk.post("people/Cy/badges", json={"badge": cy.badge_text}).status_code == 404
    assert len(kiosk.badges("Cy")) == 1


def test_another_finger_goes_under_the_present_badge_and_is_removed_alone(kiosk, desk, cy):
    form = {"person_id": cy.person.id, "way": "present-badge", "which": "left-index"}
    assert desk.post("enrolment/check", json=form).json()["reason"] == "needs_badge"
    form["badge"] = cy.badge_text
    assert reasons(desk, **form) == []
    assert save(desk, **form, capture=captured(desk, LOOP))["badge"] is None
    assert kiosk.verify(PROBE, badge=cy.badge) and kiosk.verify(LOOP_PROBE, badge=cy.badge)
    stranger = captured(desk, [FINGERS / "probe/arch-1.png"])
    assert save(desk, **form, capture=stranger)["reason"] == "not_recognised"
    assert reasons(desk, **form, replace=True) == ["would_replace"]

    path = f"people/{cy.person.id}/credentials"
    assert desk.delete(f"{path}/finger").json()["reason"] == "not_enrolled"
    assert desk.delete(f"{path}/right-index").json()["badges"] == []
    assert not kiosk.verify(PROBE, badge=cy.badge) and kiosk.verify(LOOP_PROBE, badge=cy.badge)
    assert desk.delete(f"{path}/left-index").json()["badges"] == [1]


def test_enrolling_again_with_another_finger_needs_agreement_and_ends_the_badge(kiosk, desk, cy):
    form = {"person_id": cy.person.id, "way": "badge", "which": "left-index"}
    assert reasons(desk, **form) == ["would_cancel_badges", "would_erase"]
    form["capture"] = captured(desk, LOOP)
    assert save(desk, **form)["reason"] == "would_erase"
    assert kiosk.verify(PROBE, badge=cy.badge)
    new = save(desk, **form, erase_others=True)
    assert not kiosk.verify(PROBE, badge=cy.badge)
    assert kiosk.verify(LOOP_PROBE, badge=b64decode(new["badge"])).person == "Cy"


def test_what_would_stay_weak_or_working_is_listed(kiosk, desk, cy):
    kiosk.enroll("Cy", LOOP, which="left-index")
    left = {"person_id": cy.person.id, "which": "left-index"}
    assert reasons(desk, **left, way="walk-up") == ["would_replace", "badge_stays", "would_bypass"]
    assert reasons(desk, **left | {"which": "right-index"}, way="pin", digits="730518") == [
        "would_replace",
        "would_drop_protection",
        "would_cancel_badges",
        "unprotected_credential",
    ]


def test_card_first_needs_a_card_and_a_walk_up_site(kiosk, desk):
    form = {"name": "Di", "way": "card-first", "capture": captured(desk)}
    assert save(desk, **form)["reason"] == "no_card"
    form["details"] = {"card": "4711"}
    fleet.set_tables(kiosk, walk_up=False)
    assert not desk.get("enrolment").json()["walk_up"]
    assert save(desk, **form)["reason"] == "badge_required"
    fleet.set_tables(kiosk, walk_up=True)
    assert save(desk, **form)["person"] == "Di"
    assert kiosk.person_view("Di").ways_in() == ["finger + card-first"]
    assert kiosk.verify(PROBE, name="Di") and not kiosk.verify(PROBE)


def test_gates_are_listed_until_they_confirm_a_cancelled_badge(kiosk, desk, cy, front):
    def unconfirmed(person):
        (gate,) = desk.get("gates", params={"person_id": person.id}).json()
        return gate["unconfirmed"], gate["unconfirmed_badges"]

    desk.delete(f"people/{cy.person.id}/badges/1")
    assert (unconfirmed(cy.person), unconfirmed(kiosk.person("Ana"))) == ((2, 1), (0, 0))
    fleet.round_trip(kiosk, front)
    assert unconfirmed(cy.person) == (0, 0)
