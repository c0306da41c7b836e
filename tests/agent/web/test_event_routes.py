from datetime import UTC, datetime, timedelta

import pytest

from hushgate import history_csv
from hushgate.records.people import PersonChanges
from hushgate.site.people.changes import newcomer
from tests.fleet import enrol
from tests.support import sql
from tests.web_jobs import finished

MONDAY = datetime(2030, 1, 7, 23, 30, tzinfo=UTC)


@pytest.fixture
def viewer(console, kiosk):
    """Ana and a formula come in at 00:30 on Tuesday by the site's clock, and Ana on Wednesday."""
    kiosk.set_timezone("Europe/Berlin")
    enrol(kiosk, "=1+1", 3)
    for name, hours in (("Ana", 0), ("=1+1", 0), ("Ana", 1), ("Ana", 24)):
        id_, time = kiosk.store.people_named(name)[0].id, MONDAY + timedelta(hours=hours)
        kiosk.events.append("granted", "finger", door="front", person_id=id_, time=time)
    kiosk.events.append("denied", "spoof", door="back", time=MONDAY)
    return console.client("viewer")


def test_pages_lead_back_through_the_filtered_events(viewer):
    first = viewer.get("events", params={"kind": "granted", "person": "ana", "limit": 2})
    last = viewer.get(first.links["next"]["url"])
    times = [row["time"] for row in first.json() + last.json()]
    assert times == [f"2030-01-{one}:30:00+01:00" for one in ("09T00", "08T01", "08T00")]
    assert "next" not in last.links
    assert [row["reason"] for row in viewer.get("events?door=BACK").json()] == ["spoof"]
    assert viewer.get("events/choices").json()["doors"] == ["back", "door", "front"]


@pytest.mark.parametrize(
    "path",
    [
        "events?kind=party",
        "events?cursor=x",
        "events?limit=0",
        "events?persn=Ana",
        "events.csv?since=soon",
        "attendance?since=2030-02-01&until=2030-01-01",
    ],
)
def test_a_bad_filter_is_refused(viewer, path):
    assert viewer.get(path).status_code == 400


def test_the_csv_is_the_command_lines_over_several_chunks(viewer, kiosk, monkeypatch):
    monkeypatch.setattr("hushgate.web.routes.events.LINES_A_CHUNK", 2)
    text = viewer.get("events.csv?kind=granted").content.decode()
    assert text == "".join(history_csv(kiosk.history(kind="granted")))
    assert text.count("\r\n") == 5
    assert ",'=1+1," in text


def test_attendance_follows_the_sites_calendar(viewer):
    days = viewer.get("attendance/days?since=2030-01-01").json()
    assert days == [{"date": "2030-01-08", "people": 2}, {"date": "2030-01-09", "people": 1}]
    page = viewer.get("attendance?on=2030-01-08&limit=1")
    assert page.headers["X-Total-Count"] == "2"
    (ana,) = viewer.get(page.links["next"]["url"]).json()
    assert (ana["person"], ana["admissions"]) == ("Ana", 2)
    assert "00:30:00,front,01:30:00" in viewer.get("attendance.csv?on=2030-01-08").text


def test_the_check_finds_a_removed_entry(viewer, kiosk):
    assert finished(viewer, viewer.post("events/check"))["result"]["intact"]
    sql(kiosk.events.path, "DELETE FROM events WHERE number = 3")
    result = finished(viewer, viewer.post("events/check"))["result"]
    assert not result["intact"]
    assert result["faults"]


@pytest.mark.parametrize("path", ["events", "attendance", "attendance/totals"])
def test_a_search_finds_whom_people_finds(console, viewer, kiosk, path):
    kiosk.set_person("Ana", card="73001")
    kiosk.rename("Ana", "Renée Muñoz")
    desk, period = console.client("desk"), {"since": "2030-01-01"}

    def found(client, text):
        answer = client.get(path, params={"q": text, **period})
        return {one["person"] for one in answer.json()} if answer.is_success else answer.json()

    for text in ("renee", "MUN", "73001"):
        assert found(desk, text) == {"Renée Muñoz"}
    assert found(viewer, "renee") == {"Renée Muñoz"}
    assert found(viewer, "73001") == found(viewer, "99999")
    assert found(viewer, "73001")["reason"] == "unknown_person"
    assert found(desk, "1") == {"Renée Muñoz", "=1+1"}
    assert found(viewer, kiosk.revoke("=1+1").id) == {None}


@pytest.mark.slow
def test_a_search_takes_up_to_a_thousand_people(viewer, kiosk):
    with kiosk.store.transaction(write=True):
        crowd = [
            kiosk.store.add(newcomer(kiosk.device, f"Guest {n:04}", PersonChanges()))
            for n in range(1000)
        ]
    for one in (crowd[0], crowd[-1]):
        kiosk.events.append("granted", "card", door="front", person_id=one.id)
    found = viewer.get("events?q=guest&kind=granted").json()
    assert [row["person"] for row in found] == ["Guest 0999", "Guest 0000"]
    kiosk.add_person("Guest 1000")
    refused = viewer.get("events?q=guest")
    assert (refused.status_code, refused.json()["reason"]) == (400, "bad_search")
    assert "Over 1,000 people" in refused.text
