import re
from datetime import timedelta
from pathlib import Path

from playwright.sync_api import expect

from hushgate.policy.rules import DENIALS
from tests.console import check_page
from tests.fleet import enrol

DOCS = Path(__file__).parents[4] / "docs"


def test_the_log_is_filtered_paged_saved_checked_and_charted(console, kiosk, visit):
    enrol(kiosk, "<i>Cy</i>", 3)
    now, people = kiosk.device.clock.now(), kiosk.store.people()
    for step in range(60):
        time, id_ = now - timedelta(days=step % 4), people[step % 3].id
        kiosk.events.append("granted", "finger", door="front", person_id=id_, time=time)
    kiosk.events.append("alarm", "forced", door="back")
    page = visit(console, "events", "viewer")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(50)
    expect(rows.nth(1)).to_contain_text("Door forced open")  # After the sign-in.
    page.get_by_label("Kind").select_option("Let in")
    expect(rows.first).to_contain_text("Let in by fingerprint")
    page.get_by_role("button", name="Older").dblclick()
    expect(rows).to_have_count(10)
    check_page(page, "events")

    page.get_by_label("Person").fill("<i>Cy</i>")
    console.stop()
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_text("The console did not answer")).to_be_visible()
    console.start()
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("link", name="<i>Cy</i>")).to_have_count(20)
    assert "Cy" not in page.url
    with page.expect_download() as saving:
        page.get_by_role("button", name="Download CSV").click()
    assert len(saving.value.path().read_bytes().splitlines()) == 21
    page.get_by_label("Door").select_option("back")
    expect(page.get_by_text("No events match")).to_be_visible()
    page.get_by_role("button", name="Check the log").click()
    expect(page.get_by_role("dialog")).to_contain_text("No entry has been altered")
    page.get_by_role("button", name="Done").click()

    page.get_by_role("link", name="Attendance").click()
    bars = page.get_by_role("list", name="People each day").get_by_role("listitem")
    expect(bars).to_contain_text([": 0 people"] * 3 + [": 3 people"] * 4)
    expect(rows).to_have_count(12)
    check_page(page, "attendance")

    page.goto(f"{console.url}/#/events?person={kiosk.person('Ana').id}")
    expect(page.get_by_label("Person")).to_have_value("Ana")
    expect(rows).to_have_count(20)
    page.get_by_label("Person").fill("b")
    expect(page.locator("datalist option")).to_have_attribute("value", "Bo")


def test_every_documented_reason_has_words_of_its_own(console, open_page):
    source = console.client().get(f"{console.url}/event-words.js").text
    page = (DOCS / "event-log.md").read_text()
    changes, at_gates = (
        page.split(heading)[1].split("\n\n")[0]
        for heading in ("| `admin` events about", "| A gate's events | Reasons |")
    )
    cells = [line.split("|")[-2] for line in (changes + at_gates).splitlines() if line.strip()]
    reasons = {*re.findall(r"`([a-z][a-z_]*[a-z])`", " ".join(cells)), *DENIALS}
    assert len(reasons) > 70
    assert [one for one in reasons if not re.search(rf"\b{one}(:|\")", source)] == []
    words = open_page(console.url).evaluate(
        "async (rows) => rows.map((await import('./event-words.js')).eventInWords)",
        [{"kind": "recovered", "reason": "held_open"}, {"kind": "new", "reason": "some_thing"}],
    )
    assert words == ["Over now: door left open", "Some thing"]


def test_back_keeps_the_search_and_the_page_and_the_log_names_things(console, kiosk, visit):
    kiosk.rename("Ana", "Renée Muñoz")
    kiosk.set_group("everyone", doors=None, hours=["daily 22:00-06:00"])
    kiosk.operators.add_token("payroll", "viewer")
    kiosk.unlock_door("door")
    console.client().post("session", json={"name": "admin", "password": "a guess"})
    evening = kiosk.device.clock.now().astimezone(kiosk.timezone).replace(day=1, hour=22, minute=0)
    id_ = kiosk.person("Renée Muñoz").id
    for step in range(55):
        time = evening + timedelta(minutes=5 * step)
        kiosk.events.append("granted", "finger", door="front", person_id=id_, time=time)
    page = visit(console, "events?kind=admin", "desk")
    rows = page.locator("tbody tr")
    for words in (
        "Signed in",
        "Failed sign-in: admin",
        "Unlocking not confirmed",
        "Token added: payroll (viewer)",
        "group everyone added",
    ):
        expect(rows.filter(has_text=words)).to_have_count(1)
    check_page(page, "changes")

    page.get_by_label("Person").fill("munoz")
    page.get_by_label("Kind").select_option("Let in")
    page.get_by_role("button", name="Older").click()
    expect(rows).to_have_count(5)
    rows.get_by_role("link").first.click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Renée")
    page.go_back()
    expect(page.get_by_text("Page 2")).to_be_visible()
    expect(page.get_by_label("Person")).to_have_value("munoz")
    assert "munoz" not in page.url + page.evaluate("JSON.stringify(history.state)")
    page.reload()
    expect(page.get_by_label("Kind")).to_have_value("granted")

    page.get_by_role("link", name="Month totals").click()
    expect(rows.get_by_role("cell")).to_have_text(["Renée Muñoz", "", "1", "55"])
    check_page(page, "totals")
    with page.expect_download() as saving:
        page.get_by_role("button", name="Download CSV").click()
    assert "Renée Muñoz,,1,55," in saving.value.path().read_text("utf-8")
    page.goto(f"{console.url}/#/events/attendance?since={evening:%F}")
    expect(rows).to_contain_text(["02:30 next day"])
    check_page(page, "night-shift")


def test_the_exported_page_fits_a_phone(kiosk, open_page):
    kiosk.rename("Ana", name := "Wolfeschlegelsteinhausenbergerdorff-Featherstonehaugh")
    page = open_page("about:blank", viewport={"width": 390, "height": 844}, is_mobile=True)
    page.set_content(kiosk.access_request_page(name))
    assert page.evaluate("[innerWidth, document.documentElement.scrollWidth]") == [390, 390]
