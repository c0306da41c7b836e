"""An import's print sheet is all that holds its badges, so it must outlast the request."""

import threading
from base64 import b64encode

import pytest

from hushgate.site.enrolment.enrolling import PreparedEnrolment
from tests import fleet
from tests.agent.web.test_badge_routes import LOOP, LOOP_PROBE
from tests.agent.web.test_enrolment import PRINTS, PROBE
from tests.console import badges_on
from tests.web_jobs import finished

PHOTOS = {"Cy.png": PRINTS[0], "Di.png": LOOP[0]}
IMPORT = {
    "file": b64encode(b"Name\nCy\nDi\n").decode(),
    "photos": {name: b64encode(file.read_bytes()).decode() for name, file in PHOTOS.items()},
    "add": True,
    "badges": True,
}


@pytest.fixture
def desk(console):
    fleet.set_tables(console.site, walk_up=False)
    return console.client("desk")


def imported(desk):
    job = finished(desk, desk.post("roster", json=IMPORT))
    assert [one["reason"] for one in job["result"]["photos"]] == ["enrolled"] * 2
    return job, "badge-sheets/" + desk.get("badge-sheets").json()[-1]["id"]


def holders(site):
    return [name for name in fleet.names(site) if site.badges(name)]


@pytest.mark.outside
def test_only_its_owner_gets_the_sheet_until_they_confirm_it(console, desk):
    refused = finished(desk, desk.post("roster", json=IMPORT | {"badges": False}))
    assert refused["error"]["reason"] == "badge_required"
    finished(desk, desk.post("roster", json=IMPORT | {"dry_run": True}))
    assert desk.get("badge-sheets").json() == []
    job, path = imported(desk)
    assert console.console.jobs.find("desk (token)", job["id"])[0].result.badge_sheet is None
    desk.delete(f"jobs/{job['id']}")
    admin = console.client("admin")
    assert admin.get("badge-sheets").json() == []
    for answer in admin.get(path), admin.delete(path), admin.post(f"{path}/cancel"):
        assert answer.status_code == 404
    assert desk.delete(path).json()["reason"] == "not_downloaded"
    sheet = desk.get(path)
    assert sheet.headers["cache-control"] == "no-store" and desk.get(path).content == sheet.content
    cy, di = badges_on(sheet.content)
    assert console.site.verify(PROBE, badge=cy).person == "Cy"
    assert console.site.verify(LOOP_PROBE, badge=di).person == "Di"
    assert desk.delete(path).status_code == 204
    assert desk.get(path).json()["reason"] == "unknown_sheet"
    assert holders(console.site) == ["Cy", "Di"]


@pytest.mark.outside
def test_a_sheet_that_expired_can_be_cancelled_and_made_again(console, desk):
    site, (_, path) = console.site, imported(desk)
    cy, di = badges_on(desk.get(path).content)
    phone = site.add_badge("Cy", cy).badge
    console.console.sheets.find("desk (token)", path.partition("/")[2]).expire()
    assert desk.get(path).json()["reason"] == "sheet_expired"
    assert site.verify(LOOP_PROBE, badge=di)
    assert desk.post(f"{path}/cancel").status_code == 204
    assert site.verify(PROBE, badge=phone) and not site.verify(PROBE, badge=cy)
    assert holders(site) == ["Cy"]
    again = finished(desk, desk.post("roster", json=IMPORT))["result"]["photos"]
    assert [(one["person"], one["reason"]) for one in again] == [("Di", "enrolled")]


def test_badges_that_nobody_downloaded_end_with_the_hour_or_the_console(console, desk, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("hushgate.web.sheets.SHEET_SECONDS", 0)
        _, path = imported(desk)
    console.console.sheets.find("desk (token)", path.partition("/")[2])._expiry.join(30)
    assert [one["state"] for one in desk.get("badge-sheets").json()] == ["cancelled"]
    assert holders(console.site) == []
    imported(desk)
    assert holders(console.site) == ["Cy", "Di"]
    console.stop()
    assert holders(console.site) == []


def test_a_job_that_is_stopped_while_it_saves_still_leaves_its_sheet(console, desk, monkeypatch):
    saving, stopped, save = threading.Event(), threading.Event(), PreparedEnrolment.save

    def wait_and_save(self, **options):
        saving.set()
        assert stopped.wait(30)
        return save(self, **options)

    monkeypatch.setattr(PreparedEnrolment, "save", wait_and_save)
    job = desk.post("roster", json=IMPORT).json()
    assert saving.wait(30)
    (sheet,) = desk.get("badge-sheets").json()
    assert desk.get(f"badge-sheets/{sheet['id']}").json()["reason"] == "busy"
    desk.delete(f"jobs/{job['id']}")
    stopped.set()
    assert console.console.sheets.find("desk (token)", sheet["id"]).made.wait(30)
    assert desk.get(f"badge-sheets/{sheet['id']}").content.startswith(b"%PDF")
    assert holders(console.site) == ["Cy", "Di"]
