import threading
import time
from base64 import b64decode, b64encode

import pytest

from hushgate.credentials.badge_pictures import read_badge
from hushgate.site.enrolment.capture import SampleCapture
from tests import fleet
from tests.agent.matching.test_guided_capture import OWN, touch
from tests.console import RunningConsole
from tests.simulators.r30x import SimulatedReader
from tests.support import FINGERS

PRINTS, PROBE = sorted((FINGERS / "enrol/whorl").iterdir()), FINGERS / "probe/whorl-1.png"
DETAILS = {"employee_id": "7", "groups": ["Lab"], "expires": "2099-01-31", "card": "4711"}
CY = {"name": "Cy", "details": DETAILS, "consent": True}


@pytest.fixture
def desk(console):
    console.site.set_group("Lab", doors=None)
    return console.client("desk")


def captured(desk, files=PRINTS):
    id_ = desk.post("captures", json={}).json()["id"]
    for file in files:
        assert desk.post(f"captures/{id_}/samples", content=file.read_bytes()).is_success
    return id_


def save(desk, **form):
    return desk.post("enrolment", json=form).json()


def finished(desk, response):
    job = response.json()
    while job["state"] == "running":
        time.sleep(0.02)
        job = desk.get(f"jobs/{job['id']}").json()
    return job


def test_nothing_is_stored_until_the_end_and_a_lost_answer_can_be_had_again(console, desk):
    site, capture = console.site, captured(desk)
    assert desk.post("enrolment/check", json=CY | {"way": "badge"}).is_success
    assert desk.post(f"captures/{capture}/test", content=PROBE.read_bytes()).json()["is_recognised"]
    assert fleet.names(site) == ["Ana", "Bo"]
    saved = save(desk, **CY, way="badge", capture=capture)
    person = site.person("Cy")
    assert (person.employee_id, person.groups, person.card) == ("7", ("Lab",), "4711")
    assert (str(person.expires), person.consent.explicit) == ("2099-01-31", True)
    assert site.verify(PROBE, badge=b64decode(saved["badge"])).person == "Cy"
    assert site.verify(PROBE).person is None
    assert save(desk, **CY, way="badge", capture=capture) == saved
    assert save(desk, name="Di", way="badge", capture=capture)["reason"] == "already_saved"
    assert console.client("admin").delete(f"captures/{capture}").status_code == 404
    desk.delete(f"captures/{capture}")
    assert save(desk, **CY, way="badge", capture=capture)["reason"] == "unknown_capture"


def test_a_refusal_of_the_details_or_of_the_samples_stores_neither(console, desk):
    site, capture = console.site, captured(desk)
    site.set_person("Ana", card="4711")
    assert save(desk, **CY, way="walk-up", capture=capture)["reason"] == "card_taken"
    site.set_person("Ana", card=None)
    assert (
        save(desk, **CY | {"name": "ana"}, way="badge", capture=capture)["reason"] == "name_taken"
    )
    site.enroll("Twin", PRINTS)
    assert save(desk, **CY, way="walk-up", capture=capture)["reason"] == "duplicate"
    assert fleet.names(site) == ["Ana", "Bo", "Twin"]
    assert save(desk, **CY, way="walk-up", capture=capture, allow_similar=True)["person"] == "Cy"


def test_a_failed_test_blocks_saving_and_a_sample_cannot_be_its_own_test(desk):
    capture = captured(desk)

    def attempt(file):
        return desk.post(f"captures/{capture}/test", content=file.read_bytes()).json()

    assert attempt(PRINTS[0])["reason"] == "repeated"
    assert not attempt(FINGERS / "probe/stranger-loop.png")["is_recognised"]
    assert save(desk, **CY, way="walk-up", capture=capture)["reason"] == "test_failed"
    assert attempt(PROBE)["is_recognised"]
    assert save(desk, **CY, way="walk-up", capture=capture)["samples"] == 3


def test_protection_is_kept_by_added_samples_and_dropped_only_when_confirmed(console, desk):
    site = console.site
    first = site.enroll("Cy", PRINTS, badge=True)
    again = {"person_id": first.person.id, "capture": captured(desk, [PROBE])}
    assert save(desk, **again, way="more")["reason"] == "needs_badge"
    assert save(desk, **again, way="more", badge=read_badge(first.badge).text())["samples"] == 1
    again["capture"] = captured(desk, [FINGERS / "probe/whorl-2.png"])
    assert save(desk, **again, way="more", badge_picture=b64encode(first.badge).decode())["samples"]
    again["capture"] = captured(desk)
    assert save(desk, **again, way="pin", digits="730518")["reason"] == "would_drop_protection"
    assert [one.mode for one in site.person_view("Cy").credentials] == ["badge"] * 3
    saved = save(desk, **again, way="pin", digits="730518", drop_protection=True)
    assert [one["reason"] for one in saved["warnings"]] == ["protection_dropped"]
    assert site.verify(PROBE, name="Cy", pin="730518").person == "Cy"


def test_a_card_or_code_needs_no_samples_and_no_consent(console, desk):
    fleet.set_tables(console.site, consent={"notice": "1", "required": True})
    asked = {"name": "Cy", "way": "badge"}
    assert desk.post("enrolment/check", json=asked).json()["reason"] == "consent_required"
    assert save(desk, **CY, way="badge")["reason"] == "bad_options"
    assert save(desk, name="Cy", way="card")["reason"] == "no_card"
    assert save(desk, name="Cy", way="code")["reason"] == "bad_pin"
    save(desk, name="Cy", way="card", details=DETAILS)
    assert save(desk, name="Di", way="code", digits="123456")["reason"] == "easy_to_guess"
    save(desk, name="Di", way="code", digits="493817")
    assert [console.site.person_view(one).ways_in() for one in ("Cy", "Di")] == [["card"], ["code"]]


def test_only_a_listed_sensor_is_opened_and_no_password_is_listed(console, desk, tmp_path):
    fleet.set_tables(console.site, gate={"sources": ["rtsp://ann:secret@127.0.0.1:1/a"]})
    listed = desk.get("enrolment")
    assert "secret" not in listed.text
    for sensor in f"r30x:{tmp_path}/port", listed.json()["sensors"][0]["id"]:  # That is a camera.
        started = desk.post(f"captures/{captured(desk, [])}/sensor", json={"sensor": sensor})
        assert finished(desk, started)["error"]["reason"] == "unknown_sensor"


def test_abandoned_samples_are_dropped(console, desk, monkeypatch):
    closed = threading.Event()
    monkeypatch.setattr(console.console.captures, "seconds", 0.2)
    monkeypatch.setattr(SampleCapture, "close", lambda _: closed.set())
    capture = captured(desk, [])
    assert closed.wait(10)
    assert desk.post(f"captures/{capture}/samples").json()["reason"] == "unknown_capture"


def test_a_roster_is_previewed_applied_under_its_operator_and_exported(finger_site):
    file = b64encode("Who,Card\nZoë,12\n".encode("cp1252")).decode()
    finger_site.revoke("whorl")
    photos = {f"Zoë ({one.stem}).png": b64encode(one.read_bytes()).decode() for one in PRINTS}
    body = {"file": file, "encoding": "cp1252", "columns": {"Who": "name"}}
    with RunningConsole(finger_site) as console:
        desk = console.client("desk")
        assert desk.post("roster/preview", json={"file": file}).json()["reason"] == "bad_encoding"
        assert desk.post("roster/preview", json=body).json()["sample_rows"] == [["Zoë", "12"]]
        body |= {"add": True, "photos": photos}
        assert finished(desk, desk.post("roster", json=body | {"dry_run": True}))["result"][
            "photos"
        ]
        assert "Zoë" not in fleet.names(finger_site)
        assert finished(desk, desk.post("roster", json=body))["result"]["applied"]
        assert finger_site.verify(PROBE).person == "Zoë"
        events = finger_site.events.read(finger_site.person("Zoë").id)
        assert {one.operator for one in events} == {"desk (token)"}
        assert "Zoë" in desk.get("roster").text
        assert console.client("viewer").get("roster").status_code == 403


def test_the_kiosks_reader_takes_the_samples_and_the_test(console, desk):
    with SimulatedReader() as reader:
        fleet.set_tables(console.site, gate={"sources": [reader.source]})
        touch(reader, *OWN, OWN[0])
        capture, sensor = captured(desk, []), desk.get("enrolment").json()["sensors"][0]["id"]
        job = finished(desk, desk.post(f"captures/{capture}/sensor", json={"sensor": sensor}))
    assert job["progress"] == {"taken": 5, "message": "The test was recognised."}
    assert desk.get(f"captures/{capture}/preview").content == b""
    assert save(desk, **CY, way="walk-up", capture=capture)["samples"] == 5
