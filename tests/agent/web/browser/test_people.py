import json

from playwright.sync_api import expect

from tests.console import check_page
from tests.support import FINGERS

NAME = "Zoë <img src=x> Finch"


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def test_a_visitor_is_added_found_suspended_exported_and_erased(kiosk, console, visit):
    kiosk.set_group("Staff", doors=None)
    kiosk.set_group("Visitors", doors=None)
    kiosk.set_person("Bo", card="77", groups=["Staff"], employee_id="E-2")
    page = visit(console, "people")
    page.get_by_role("link", name="Add with a card or code").click()
    page.get_by_label("Name", exact=True).fill(NAME)
    page.get_by_label("Visitors").check()
    page.get_by_label("Card number").fill("77")
    page.get_by_label("New keypad code").fill("480716")
    press(page, "Add")
    expect(page.get_by_role("alert")).to_contain_text("Bo has that card.")
    page.get_by_label("Card number").fill("78")
    page.get_by_role("button", name="Add", exact=True).dblclick()
    expect(page.get_by_role("heading", name=NAME)).to_be_visible()
    expect(page.get_by_text("Gets in", exact=True)).to_be_visible()
    added = kiosk.person(NAME)
    assert (added.card, added.card_alone, added.groups) == ("78", True, ("Visitors",))
    press(page, "Clear lock-out")
    expect(page.get_by_text("Their wrong tries are forgotten.")).to_be_visible()
    page.get_by_label("Employee ID").fill("V-1")
    press(page, "Suspend")
    expect(page.get_by_text("Refused", exact=True)).to_be_visible()
    press(page, "Save")
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    check_page(page, "person")
    with page.expect_download() as saved:
        press(page, "Export as JSON")
    assert json.loads(saved.value.path().read_text())["employee_id"] == "V-1"

    page.get_by_role("link", name="All people").click()
    expect(page.get_by_text("3 people")).to_be_visible()
    check_page(page, "people")
    page.get_by_label("Search").press_sequentially("finch zoe")
    expect(page.get_by_text("1 person")).to_be_visible()
    page.get_by_role("link", name=NAME).click()
    press(page, "Offboard")
    press(page.get_by_role("dialog"), "Offboard")
    expect(page.get_by_label("Card number")).to_have_value("")
    press(page, "Erase")
    assert kiosk.person(added.id).offboarded
    press(page.get_by_role("dialog"), "Erase")
    expect(page.get_by_text("Nobody matches")).to_be_visible()
    page.goto(f"{console.url}/#/people/{added.id}")
    expect(page.get_by_text("There is no such person")).to_be_visible()


def test_the_record_of_someone_with_a_pin_shows_their_keypad_number(kiosk, console, visit):
    person = kiosk.enroll("Cy", FINGERS / "enrol/whorl", pin="730518").person
    page = visit(console, f"people/{person.id}", "desk")
    expect(page.get_by_text(f"They start by typing {person.number}*")).to_be_visible()


def test_the_second_of_two_operators_is_told_and_loses_nothing(kiosk, console, visit):
    for group in ("Lab", "Roof", "Staff"):
        kiosk.set_group(group, doors=None)
    ana = kiosk.set_person("Ana", groups=["Lab"])
    first, second = (visit(console, f"people/{ana.id}", role) for role in ("admin", "desk"))
    expect(second.get_by_role("button", name="Erase")).to_have_count(0)
    second.get_by_label("Staff").check()
    second.get_by_label("Employee ID").fill("second")
    first.get_by_label("Lab").uncheck()
    first.get_by_label("Employee ID").fill("first")
    first.get_by_label("Last day").fill("2040-01-31")
    press(first, "Save")
    expect(first.get_by_text("Saved.", exact=True)).to_be_visible()
    press(second, "Save")
    expect(second.get_by_text("Someone else changed this person")).to_be_visible()
    expect(second.get_by_text("Employee ID is now “first”. Saving replaces")).to_be_visible()
    assert kiosk.person("Ana").employee_id == "first"
    check_page(second, "person-conflict")
    console.stop()
    press(second, "Save")
    expect(second.get_by_text("The console did not answer. Check")).to_be_visible()
    console.start()
    press(second, "Save")
    expect(second.get_by_text("Saved.", exact=True)).to_be_visible()
    ana = kiosk.person("Ana")
    assert (ana.employee_id, ana.groups, str(ana.expires)) == ("second", ("Staff",), "2040-01-31")


def test_a_viewer_pages_through_people_and_can_change_nothing(kiosk, console, visit):
    with kiosk.store.transaction(write=True):
        for number in range(55):
            kiosk.store.add_person(f"Person {number:02}", kiosk.person("Ana").consent)
    page = visit(console, "people", "viewer")
    expect(page.get_by_role("link", name="Enrol someone")).to_have_count(0)
    press(page, "Next")
    expect(page.get_by_text("51 to 57 of 57 people")).to_be_visible()
    page.get_by_role("link", name="Person 54").click()
    expect(page.get_by_label("Card number")).to_be_disabled()
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)


def test_resume_on_a_stale_page_does_not_bring_a_leaver_back(kiosk, console, visit):
    page = visit(console, f"people/{kiosk.suspend('Ana').id}", "desk")
    kiosk.offboard("Ana")
    press(page, "Resume")
    expect(page.get_by_text("Someone else has changed Ana meanwhile, so nothing")).to_be_visible()
    expect(page.get_by_role("button", name="Bring back")).to_be_focused()
    assert kiosk.person("Ana").offboarded
    check_page(page, "person-stale")
