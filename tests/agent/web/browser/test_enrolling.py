from base64 import b64decode

from playwright.sync_api import expect

from tests import fleet
from tests.console import RunningConsole, check_page
from tests.support import FINGERS

PRINTS, PROBE = sorted((FINGERS / "enrol/whorl").iterdir()), FINGERS / "probe/whorl-1.png"
MARKUP = "<img src=x> O'Neil"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def answer_consent(page, answer="They agree"):
    page.get_by_label(answer).check()
    press(page, "Continue")


def begin(page, name):
    page.get_by_label("Full name").fill(name)
    press(page, "Continue")
    answer_consent(page)


def test_a_new_person_gets_a_badge_once(console, visit, tmp_path):
    site = console.site
    site.set_group("Lab", doors=None)
    site.set_person("Ana", card="12")
    fleet.set_tables(site, consent={"notice": "2030-1", "term_days": 730, "required": True})
    page = visit(console, "enrol", "desk")
    page.get_by_label("Full name").fill(MARKUP)
    page.get_by_label("Card number").fill("12")
    page.get_by_label("Lab").check()
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("Ana has that card")
    check_page(page, "enrol-details")
    page.get_by_label("Card number").fill("13")
    press(page, "Continue")
    expect(page.get_by_text("version 2030-1")).to_be_visible()
    check_page(page, "enrol-consent")
    answer_consent(page)
    expect(page.get_by_label("Recommended")).to_be_checked()
    check_page(page, "enrol-mode")
    press(page, "Continue")
    (tmp_path / "notes.png").write_text("no picture")
    page.get_by_label("Choose pictures").set_input_files([tmp_path / "notes.png", *PRINTS])
    expect(page.get_by_text("3 samples so far")).to_be_visible()
    expect(page.get_by_text("Not used")).to_be_visible()
    page.get_by_label("Test with one more").set_input_files(PROBE)
    expect(page.get_by_text("The test was recognised")).to_be_visible()
    check_page(page, "enrol-uploads")
    assert fleet.names(site) == ["Ana", "Bo"]

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.route("**/api/v1/enrolment", lose_the_answer, times=1)
    press(page, "Save")
    expect(page.get_by_text("The console did not answer")).to_be_visible()
    page.get_by_role("button", name="Save").dblclick()
    expect(page.get_by_role("heading", name=f"{MARKUP} is enrolled")).to_be_visible()
    check_page(page, "enrol-badge")
    picture = page.get_by_role("img", name="QR code")
    for badge in b64decode(picture.get_attribute("src").partition(",")[2]), picture.screenshot():
        assert site.verify(PROBE, badge=badge).person == MARKUP
    assert (site.person(MARKUP).groups, site.person(MARKUP).card) == (("Lab",), "13")
    assert len(console.console.captures) == 0

    press(page, "They have it")
    press(page, "Enrol someone else")
    page.get_by_label("Full name").fill("Di")
    press(page, "Continue")
    answer_consent(page, "They do not agree")
    page.get_by_label("Keypad code only").check()
    expect(page.get_by_label("Recommended")).to_have_count(0)
    page.get_by_label("New code").fill("730518")
    page.get_by_label("The code again").fill("730519")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("differ")
    page.get_by_label("The code again").fill("730518")
    press(page, "Save")
    expect(page.get_by_text("They are in no group")).to_be_visible()
    assert site.person_view("Di").ways_in() == ["code"]


def test_someone_who_is_here_adds_samples_and_is_asked_before_losing_a_pin(console, visit):
    site = console.site
    place = f"enrol?person={site.enroll('Cy', PRINTS, pin='730518').person.id}"
    expect(visit(console, place, "viewer").get_by_text("You cannot use this page")).to_be_visible()
    page = visit(console, place, "desk")
    page.get_by_label("Add samples: fingerprint with a PIN").check()
    check_page(page, "enrol-again")
    press(page, "Continue")
    page.get_by_label("Their PIN").fill("730518")
    press(page, "Continue")
    page.get_by_label("Choose pictures").set_input_files(PROBE)
    press(page, "Save without a test")
    expect(page.get_by_text("Samples were added for Cy")).to_be_visible()

    page.reload()
    page.get_by_label("Enrol again").check()
    press(page, "Continue")
    answer_consent(page)
    page.get_by_label("Walk-up").check()
    press(page, "Continue")
    expect(page.get_by_role("dialog")).to_contain_text("lose the protection of their PIN")
    press(page, "Go on")
    page.get_by_label("Choose pictures").set_input_files(PRINTS[0])
    expect(page.get_by_text("1 sample so far")).to_be_visible()
    assert len(console.console.captures) == 1
    page.get_by_role("link", name="Import").click()
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        press(page, "Leave anyway")
    assert len(console.console.captures) == 0
    assert [one.mode for one in site.person_view("Cy").credentials] == ["pin", "pin"]


def test_a_demonstration_offers_sample_prints(kiosk, visit):
    with RunningConsole(kiosk, demo_screen="http://127.0.0.1:1/") as console:
        page = visit(console, "enrol", "desk")
        begin(page, "Cy")
        page.get_by_label("Walk-up").check()
        press(page, "Continue")
        press(page, "Sample prints")
        first = page.locator(".enrol-prints button").first
        expect(first).to_be_visible()
        check_page(page, "enrol-prints")
        first.click()
        expect(page.get_by_text("The test was recognised")).to_be_visible()
        press(page, "Save")
        expect(page.get_by_role("heading", name="Cy is enrolled")).to_be_visible()
        desk = console.client("desk")
        at_the_door = desk.get(desk.get("demo/prints").json()[0]["door"][0]).content
        assert kiosk.verify(at_the_door).person == "Cy"
