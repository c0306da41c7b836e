from playwright.sync_api import expect

from tests.console import check_page
from tests.support import FINGERS

PRINTS = sorted((FINGERS / "enrol/whorl").iterdir())


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_enrol_and_the_record_say_what_the_door_would_do(console, kiosk, visit):
    person = kiosk.set_person("Cy", add=True, card="71")
    kiosk.suspend("Cy")
    page = visit(console, f"enrol?person={person.id}", "desk")
    press(page, "Continue")
    page.get_by_label("They agree").check()
    press(page, "Continue")
    page.get_by_role("radio", name="Walk-up").check()
    press(page, "Continue")
    page.get_by_label("Choose pictures").set_input_files(PRINTS)
    expect(page.get_by_text("3 samples so far")).to_be_visible()
    page.get_by_label("Test with one more").set_input_files(FINGERS / "probe/whorl-1.png")
    expect(page.get_by_text("The test was recognised")).to_be_visible()
    press(page, "Save")
    for words in ("No door lets them in now", "Their access is suspended", "it opens nothing"):
        expect(page.get_by_text(words)).to_be_visible()
    expect(page.get_by_text("At the door they")).to_have_count(0)
    check_page(page, "enrol-refused")

    kiosk.resume("Cy")
    kiosk.enroll("Twin", PRINTS, allow_similar=True)
    page.get_by_role("link", name="Open their record").click()
    expect(page.get_by_text("cannot tell their finger from that of Twin")).to_be_visible()
    expect(page.get_by_text("Gets in", exact=True)).to_have_count(0)
    expect(page.get_by_text("Opens nothing: it is not allowed by itself")).to_be_visible()
    check_page(page, "person-ambiguous")
