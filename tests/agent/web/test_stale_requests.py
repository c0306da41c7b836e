"""A change is refused if its sender has not seen the present record, or the present operator."""

import re
from urllib.parse import quote

from hushgate.web.app import ROUTES
from hushgate.web.routing import OPERATOR_HEADER, SEQUENCE_HEADER
from tests.console import PASSWORD
from tests.support import FINGERS

ONLY_CHECKS = re.compile(r"POST .*/(check|effects)")


def test_every_change_to_a_person_refuses_a_stale_record(kiosk, console):
    enrolled = kiosk.enroll("Cy", FINGERS / "enrol/whorl", badge=True)
    person_id, admin = enrolled.person.id, console.client("admin")
    stale = {SEQUENCE_HEADER: str(kiosk.person("Cy").sequence)}
    present = kiosk.suspend("Cy")
    capture = admin.post("captures", json={}).json()["id"]
    for picture in sorted((FINGERS / "enrol/whorl").iterdir()):
        admin.post(f"captures/{capture}/samples", content=picture.read_bytes())
    form = {"person_id": person_id, "way": "badge", "consent": True, "capture": capture}
    bodies = {
        "PATCH people/{person_id}": {"name": "Cyril"},
        "POST people/{person_id}/badges": {"badge": enrolled.badge_text},
        "POST enrolment": form,
    }
    changes = [
        one for one in ROUTES if SEQUENCE_HEADER in one.headers and not ONLY_CHECKS.match(one.name)
    ]
    assert bodies.keys() < {one.name for one in changes}
    for route in changes:
        path = route.path.format(person_id=person_id, number=1, what="finger")
        answer = admin.request(route.method, path, json=bodies.get(route.name), headers=stale)
        assert (answer.status_code, answer.json()["reason"]) == (409, "changed_meanwhile"), path
        assert kiosk.person("Cy") == present, path
    fresh = {SEQUENCE_HEADER: str(present.sequence)}
    assert admin.post("enrolment", json=form, headers=fresh).status_code == 200
    assert not admin.post(f"people/{person_id}/resume").json()["suspended"]


def test_a_sequence_that_cannot_be_checked_is_refused(kiosk, console):
    desk, path = console.client("desk"), f"people/{kiosk.person('Ana').id}/suspend"
    assert desk.post(path, headers={SEQUENCE_HEADER: "one"}).status_code == 400
    assert desk.post("captures", json={}, headers={SEQUENCE_HEADER: "1"}).status_code == 400
    assert not kiosk.person("Ana").suspended


def test_a_page_that_shows_another_operator_or_role_is_refused(kiosk, console):
    kiosk.operators.accept(kiosk.operators.invite("Zoë 北", "desk"), PASSWORD)
    page, path = console.client(), f"people/{kiosk.person('Ana').id}/suspend"
    page.headers["X-Hushgate-Console"] = "1"
    page.post("session", json={"name": "Zoë 北", "password": PASSWORD})
    for shown in ("desk desk", "admin Zoë 北"):
        answer = page.post(path, headers={OPERATOR_HEADER: quote(shown)})
        assert (answer.status_code, answer.json()["reason"]) == (409, "operator_changed")
    assert not kiosk.person("Ana").suspended
    assert page.post(path, headers={OPERATOR_HEADER: quote("desk Zoë 北")}).json()["suspended"]
