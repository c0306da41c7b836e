"""Back, a reload, a link, a card reader or a dropped request must not cost an operator's work."""

import threading

import pytest
from playwright.sync_api import expect

from hushgate import Site
from tests import fleet
from tests.agent.web.browser.test_badges import shown_badge
from tests.agent.web.browser.test_enrolling import PRINTS, PROBE, answer_consent, begin, press
from tests.agent.web.browser.test_importing import drop_roster
from tests.console import RunningConsole, check_page
from tests.support import shared

pytestmark = pytest.mark.slow

DESK, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
ALL_STORED = "JSON.stringify([history.state, { ...localStorage }, { ...sessionStorage }])"


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def expect_heading(page, name):
    expect(page.get_by_role("heading", name=name)).to_be_visible()


def test_an_enrolment_outlives_back_and_its_badge_a_reload(kiosk, console, visit):
    page = visit(console, "today", "desk")
    follow(page, "Enrol")
    page.get_by_label("Full name").fill("Di")
    for field in "Employee ID", "Card number":
        page.get_by_label(field).press_sequentially("4711\n")
    page.get_by_label("Last day").fill("2090-01-31")
    press(page, "Continue")
    answer_consent(page)
    press(page, "Continue")
    page.get_by_label("Choose pictures").set_input_files(PRINTS)
    expect(page.get_by_text("3 samples so far")).to_be_visible()
    assert page.evaluate(ALL_STORED) == '[{"depth":3},{},{}]'
    for heading in "How will Di get in?", "Read this with Di", "Who is it?":
        page.go_back()
        expect_heading(page, heading)
    page.go_back()
    expect(page.get_by_role("dialog")).to_contain_text("samples that you took are not saved")
    press(page, "Stay")
    for heading in "Read this with Di", "How will Di get in?", "Take Di's":
        press(page, "Continue")
        expect_heading(page, heading)
    press(page, f"Remove {PRINTS[0].name}")
    expect(page.get_by_text("2 samples so far")).to_be_visible()
    press(page, "Save without a test")
    expect_heading(page, "Di is enrolled")
    assert (kiosk.person("Di").card, kiosk.person("Di").expires.year) == ("4711", 2090)

    page.reload()
    expect(page.get_by_text("Di's new badge is not handed over")).to_be_visible()
    check_page(page, "badge-reminder")
    follow(page, "Show the badge")
    assert kiosk.verify(PROBE, badge=shown_badge(page)).person == "Di"
    press(page, "They have it")
    expect(page.get_by_text("The badge is handed over")).to_be_visible()
    assert console.console.new_badges.of("desk") == {}


def test_a_wrong_badge_is_refused_before_any_sample(kiosk, console, visit):
    cy = kiosk.enroll("Cy", PRINTS, badge=True).person
    page = visit(console, f"enrol?person={cy.id}", "desk")
    page.get_by_label("Add samples").check()
    press(page, "Continue")
    page.get_by_label("Or scan it").fill("HG2" + "A" * 26)
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("not Cy's")
    assert len(console.console.captures) == 0


def test_leaving_an_edited_record_asks_and_a_long_name_leaves_room(kiosk, console, visit):
    name = "Wolfeschlegelsteinhausenbergerdorff " * 5 + "Jr"
    kiosk.add_person(name, card="12", employee_id="E-100234")
    page = visit(console, "people", "desk", viewport=PHONE)
    expect(page.get_by_role("link", name=name)).to_be_visible()
    check_page(page, "people-long-name")
    page.set_viewport_size(PHONE)
    follow(page, name)
    expect(page.get_by_role("button", name="Offboard")).to_be_in_viewport(ratio=1)
    assert page.get_by_role("heading", level=1).bounding_box()["height"] < PHONE["height"] / 8
    check_page(page, "person-long-name")

    page.get_by_label("Employee ID").fill("E-7")
    for leave in page.go_back, lambda: follow(page, "Today"):
        leave()
        expect(page.get_by_role("dialog")).to_contain_text("details that you typed are not saved")
        press(page, "Stay")
    press(page, "Save")
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert kiosk.person(name).employee_id == "E-7"
    page.go_back()
    expect(page.get_by_label("Search")).to_be_visible()


def test_a_long_name_leaves_a_tables_buttons_on_a_phone(kiosk, console, visit):
    name = "Wolfeschlegelsteinhausenbergerdorff_Maximiliane"
    kiosk.set_group(name, doors=None)
    kiosk.operators.invite(name, "desk")
    page = visit(console, "today", viewport=PHONE)
    for place in "Access", "System":
        follow(page, place)
        expect(page.get_by_role("heading", level=1)).to_have_text(place)  # Both have such a row.
        row = page.get_by_role("row").filter(has_text=name)
        expect(row).to_be_visible()
        box = row.bounding_box()
        assert box["x"] + box["width"] <= PHONE["width"], place
        check_page(page, f"{place.lower()}-long-name")
        page.set_viewport_size(PHONE)


def test_an_import_is_in_view_and_outlives_a_dropped_poll_and_its_page(console, visit, monkeypatch):
    may_apply, roster = threading.Event(), Site.roster

    def held_up(site, **options):
        assert options["dry_run"] or may_apply.wait(60)
        return roster(site, **options)

    monkeypatch.setattr(Site, "roster", held_up)
    page = visit(console, "import", "desk", viewport=DESK)
    drop_roster(page, "Name,Employee ID,Card,Groups,Expires\nDi,1,11,Labb,\n")
    press(page, "See what would change")
    expect(page.get_by_text("no group 'Labb'")).to_be_in_viewport(ratio=1)
    drop_roster(page, "Name,Employee ID,Card,Groups,Expires\nDi,1,11,,\nEd,2,12,,\n")
    expect(page.get_by_text("of 2 rows")).to_be_visible()
    press(page, "See what would change")
    expect(page.get_by_role("button", name="Apply")).to_be_in_viewport(ratio=1)
    follow(page, "Today")
    press(page, "Stay")

    page.route("**/api/v1/jobs/*", lambda route: route.abort(), times=1)
    with page.expect_response("**/api/v1/jobs/*") as after_the_dropped_one:
        press(page, "Apply")
    assert after_the_dropped_one.value.request.method == "GET"
    follow(page, "Today")
    follow(page, "See the outcome")
    expect_heading(page, "Your import is under way")
    page.reload()
    expect_heading(page, "Your import is under way")
    may_apply.set()
    expect(page.get_by_text("2 people added")).to_be_in_viewport(ratio=1)
    check_page(page, "import-outcome")
    assert fleet.names(console.site) == ["Ana", "Bo", "Di", "Ed"]
    assert console.console.imports.of("desk") == {}


def test_another_persons_face_is_marked_and_removed(face_site, visit):
    theirs, other = sorted(shared("data/faces/nuaa/live").iterdir())[:2]
    pictures = [min(min(other.iterdir()).iterdir()), *sorted(min(theirs.iterdir()).iterdir())[:2]]
    uploads = [
        {"name": f"{place}.jpg", "mimeType": "image/jpeg", "buffer": one.read_bytes()}
        for place, one in enumerate(pictures)
    ]
    with RunningConsole(face_site) as console:
        page = visit(console, "enrol", "desk")
        begin(page, "Cy")
        press(page, "Continue")
        press(page, "Upload pictures")
        page.get_by_label("Choose pictures").set_input_files(uploads)
        expect(page.get_by_text("Good", exact=True)).to_have_count(2)
        stranger = page.get_by_role("listitem").filter(has_text="0.jpg")
        expect(stranger).to_contain_text("Another person?")
        expect(page.get_by_role("button", name="Save")).to_have_count(0)
        check_page(page, "enrol-mixed-faces")
        press(page, "Remove 0.jpg")
        press(page, "Save without a test")
        badge = shown_badge(page)
        assert face_site.verify(pictures[1], badge=badge).person == "Cy"
        assert not face_site.verify(pictures[0], badge=badge)
