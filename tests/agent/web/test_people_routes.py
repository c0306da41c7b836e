from datetime import date, time, timedelta
from itertools import product

import msgspec
import pytest

from hushgate import Site


@pytest.fixture
def desk(console):
    return console.client("desk")


def names(client, **query):
    return [row["name"] for row in client.get("people", params=query).json()]


def test_a_row_is_the_command_lines_and_pages_follow_one_another(desk, run):
    first = desk.get("people", params={"limit": 1})
    second = desk.get(first.links["next"]["url"])
    listed = run("list", "--json").lines
    assert [list(row) for row in first.json() + second.json()] == [list(row) for row in listed]
    assert [first.json()[0]["id"], second.json()[0]["id"]] == [row["id"] for row in listed]
    assert (first.headers["x-total-count"], second.links) == ("2", {})
    for query in ({"limit": 0}, {"offset": -1}, {"status": "x"}, {"group": "x"}, {"q": "x" * 257}):
        assert desk.get("people", params=query).status_code == 400


def test_a_search_ignores_order_and_accents_and_puts_the_best_first(kiosk, desk):
    kiosk.set_group("Lab", doors=None)
    kiosk.add_person("Zoë Søren-O\u2019Brien", employee_id="0042", groups=["Lab"])
    kiosk.add_person("Anders Diana", employee_id="1420", card="212:7041")
    kiosk.add_person("Adriana 李")
    kiosk.suspend("Bo")
    for text in ("obrien, zoe", "SOREN z", "00042", "Zoe\u0308"):
        assert names(desk, q=text) == ["Zoë Søren-O\u2019Brien"]
    for text in ("212:7041", "0013900673", "0xD41B81", "139006"):
        assert names(desk, q=text) == ["Anders Diana"]
    assert names(desk, q="ana") == ["Ana", "Adriana 李", "Anders Diana"]
    assert names(desk, q="42") == ["Zoë Søren-O\u2019Brien", "Anders Diana"]
    assert names(desk, q="李") == ["Adriana 李"]
    assert names(desk, group="lab") == ["Zoë Søren-O\u2019Brien"]
    assert names(desk, status="suspended") == ["Bo"]
    assert names(desk, q="%") == names(desk, q="ana", status="suspended") == []


def test_a_search_follows_another_process_and_reads_only_what_changed(kiosk, desk, monkeypatch):
    assert names(desk) == ["Ana", "Bo"]
    read, real = [], kiosk.store.people_changed
    monkeypatch.setattr(kiosk.store, "people_changed", lambda *a: read.append(real(*a)) or read[-1])
    with Site(kiosk.folder) as other:
        other.rename("Ana", "Cy")
        assert names(desk) == ["Bo", "Cy"]
        other.revoke("Bo")
        assert names(desk) == ["Cy"]
    assert [[one.name for one in batch] for batch in read] == [["Cy"]]
    kiosk.revoke("Cy")
    assert kiosk._people_index._entries == []


def test_a_search_finds_a_record_that_arrives_with_an_older_sequence(kiosk):
    ana = kiosk.person("Ana")
    kiosk.store.drop_person(ana.id)
    assert kiosk.search_people().total == 1
    kiosk.store.put_person(ana)
    assert [row.name for row in kiosk.search_people().rows] == ["Ana", "Bo"]


def test_a_status_filter_agrees_with_the_whole_list_in_a_far_zone(kiosk):
    kiosk.set_timezone("Pacific/Kiritimati")
    now = kiosk.device.clock.now().astimezone(kiosk.timezone)
    for hours in (-72, -13, -1, 1, 13, 72):
        moment = now + timedelta(hours=hours)
        for field, value in product(("starts", "expires"), (moment, moment.date())):
            kiosk.set_person(f"{field} {value}", add=True, **{field: value})
    for state in ("active", "not_started", "expired"):
        found = {row.id for row in kiosk.search_people(status=state).rows}
        assert found == {one.person.id for one in kiosk.list(status=state)} != set()


def test_a_viewer_can_neither_read_nor_search_for_a_card(kiosk, console, desk):
    cy = kiosk.add_person("Cy", employee_id="E5", card="5984193", card_alone=True)
    viewer = console.client("viewer")
    for client, card, found in ((desk, "5984193", ["Cy"]), (viewer, "hidden", [])):
        assert [row["card"] for row in client.get("people").json()] == [None, None, card]
        assert client.get(f"people/{cy.id}").json()["card"] == card
        assert names(client, q="cy e5") == ["Cy"]
        for text in ("5984193", "91:20417", "598", "cy 41"):
            assert names(client, q=text) == found
    for path in (f"people/{cy.id}/why", f"people/{cy.id}/export", "events", "events.csv"):
        assert "5984193" not in viewer.get(path).text


def test_adding_never_changes_someone_who_is_here(kiosk, desk):
    easy = desk.post("people", json={"name": "Cy", "code": "123456"})
    assert (easy.status_code, easy.json()["reason"]) == (400, "easy_to_guess")
    added = desk.post("people", json={"name": "Cy", "card": "77", "code": "493817"})
    assert (added.status_code, added.json()["code"]) == (201, True)
    assert "argon2" not in added.text
    for name in ("ana", kiosk.person("Ana").id):
        again = desk.post("people", json={"name": name, "card": "88", "card_alone": True})
        assert (again.status_code, again.json()["reason"]) == (409, "name_taken")
    assert desk.post("people", json={"name": "Di", "card": "77"}).json()["reason"] == "card_taken"
    assert (names(desk), kiosk.person("Ana").card) == (["Ana", "Bo", "Cy"], None)


def test_a_change_is_whole_or_nothing_and_a_late_one_is_refused(kiosk, desk):
    ana = kiosk.person("Ana")
    path = f"people/{ana.id}"
    for bad in ({"card": "?"}, {"expire": "2040-01-01"}, {"groups": None}, {"starts": "1/2/2040"}):
        assert desk.patch(path, json={"name": "Anna", **bad}).status_code == 400
    assert kiosk.person(ana.id) == ana
    body = {"name": "Anna", "expires": "2040-01-31 00:00", "if_sequence": ana.sequence}
    assert desk.patch(path, json=body).json()["name"] == "Anna"
    saved = kiosk.person(ana.id)
    assert (saved.expires, saved.end_time) == (date(2040, 1, 31), time.min)
    assert desk.patch(path, json=body).json()["reason"] == "changed_meanwhile"
    assert desk.patch(path, json={"expires": None}).json()["end_time"] is None


def test_a_stay_from_suspension_to_erasure(kiosk, console, desk):
    kiosk.set_timezone("Asia/Kolkata")
    ana = kiosk.person("Ana")
    path = f"people/{ana.id}"
    assert desk.post(f"{path}/suspend").json()["status"] == "suspended"
    assert [row["reason"] for row in desk.get(f"{path}/why").json()] == ["suspended"]
    assert desk.post(f"{path}/resume").json()["status"] == "active"
    assert desk.delete(f"{path}/lockout").is_success
    assert kiosk.person("Ana").lockout_resets == 1
    assert desk.get(f"{path}/export").json() == msgspec.json.decode(
        msgspec.json.encode(kiosk.export_person("Ana"))
    )
    page = desk.get(f"{path}/export.html")
    assert "Ana" in page.text
    assert "Ana" not in page.headers["content-disposition"]
    left = desk.post(f"{path}/offboard").json()
    assert (left["credentials"], left["offboarded"][-6:]) == ([], "+05:30")
    assert desk.delete(path).status_code == 403
    admin = console.client("admin")
    assert admin.delete("people/Bo").status_code == 404
    assert admin.delete(path).json() == {"person_id": ana.id}
    assert (desk.get(path).status_code, names(desk)) == (404, ["Bo"])
    assert all(row.operator for row in kiosk.history(person=ana.id) if row.reason != "enrolled")
