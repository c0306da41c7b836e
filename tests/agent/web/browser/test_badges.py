import re

import pytest
from playwright.sync_api import expect

from tests import fleet
from tests.agent.web.browser.test_enrolling import PRINTS, PROBE, answer_consent, begin, press
from tests.agent.web.test_badge_routes import LOOP, LOOP_PROBE
from tests.console import check_page

CARD_PIXELS = pytest.approx((85.6 / 25.4 * 96, 54 / 25.4 * 96), abs=1)


@pytest.fixture
def cy(kiosk):
    return kiosk.enroll("Cy", PRINTS, badge=True, which="right-index")


def shown_badge(page):
    return page.get_by_role("img", name="QR code").screenshot()


def save_pictures(page, files):
    page.get_by_label("Choose pictures").set_input_files(files)
    expect(page.get_by_text(f"{len(files)} samples so far")).to_be_visible()
    press(page, "Save without a test")


@pytest.mark.usefixtures("cy")
def test_a_pan_private_site_offers_the_badge_and_the_page_keeps_it(kiosk, console, visit):
    fleet.set_tables(kiosk, walk_up=False)
    page = visit(console, "enrol", "desk")
    begin(page, "Di 李")
    expect(page.get_by_text("This site is pan-private")).to_be_visible()
    ways = page.get_by_role("radio").evaluate_all("all => all.map(one => one.value)")
    assert ways == ["badge", "card", "code"]
    check_page(page, "enrol-pan-private")
    press(page, "Continue")
    page.get_by_label("Choose pictures").set_input_files(LOOP)
    expect(page.get_by_text("3 samples so far")).to_be_visible()
    expect(page.get_by_text("Nothing can check whether this person")).to_be_visible()
    press(page, "Save without a test")
    badge = shown_badge(page)

    for leave in page.get_by_role("link", name="People"), page.get_by_text("Sign out"):
        leave.click()
        expect(page.get_by_role("dialog")).to_contain_text("cannot be shown again")
        press(page, "Stay")
    with page.expect_event("dialog") as asked:
        page.evaluate("setTimeout(() => location.reload())")
    asked.value.dismiss()
    assert page.url.endswith("#/enrol")

    page.emulate_media(media="print")
    expect(page.get_by_role("main")).to_be_hidden()
    card = page.get_by_role("figure")
    expect(card).to_have_text("Di 李")
    assert (card.bounding_box()["width"], card.bounding_box()["height"]) == CARD_PIXELS
    for picture in badge, card.screenshot():
        assert kiosk.verify(LOOP_PROBE, badge=picture).person == "Di 李"
    assert len(re.findall(rb"/Type /Page\b", page.pdf())) == 1
    page.emulate_media(media="screen")
    press(page, "They have it")
    expect(page.get_by_alt_text("QR code")).to_have_count(0)
    page.get_by_role("link", name="Open their record").click()
    expect(page.get_by_text("Badge 1", exact=True)).to_be_visible()


def test_a_walk_up_site_offers_card_first_and_says_its_cost(kiosk, console, visit):
    page = visit(console, "enrol", "desk")
    page.get_by_label("Card number").fill("4711")
    begin(page, "Di")
    expect(page.get_by_text("can recover their fingerprint")).to_have_count(3)
    page.get_by_label("Card first").check()
    press(page, "Continue")
    save_pictures(page, PRINTS)
    expect(page.get_by_text("they present their card, then show")).to_be_visible()
    assert kiosk.person_view("Di").ways_in() == ["finger + card-first"]


def test_enrolling_again_with_another_finger_asks_and_ends_the_lost_badge(console, visit, cy):
    page = visit(console, f"enrol?person={cy.person.id}", "desk")
    page.get_by_label("Enrol again").check()
    press(page, "Continue")
    answer_consent(page)
    page.get_by_label("Which finger").select_option("left-index")
    press(page, "Continue")
    expect(page.get_by_role("dialog")).to_contain_text("Their present badge stops working")
    expect(page.get_by_role("dialog")).to_contain_text("erases their right-index too")
    check_page(page, "enrol-asks")
    press(page, "Go back")
    press(page, "Continue")
    press(page, "Go on")
    assert console.site.verify(PROBE, badge=cy.badge)
    save_pictures(page, LOOP)
    assert console.site.verify(LOOP_PROBE, badge=shown_badge(page)).person == "Cy"
    assert not console.site.verify(PROBE, badge=cy.badge)


def test_a_finger_is_added_under_a_scanned_badge_and_removed_alone(kiosk, console, visit, cy):
    page = visit(console, f"enrol?person={cy.person.id}", "desk")
    page.get_by_label("Add a finger or face").check()
    press(page, "Continue")
    answer_consent(page)
    page.get_by_label("Which finger").select_option("left-index")
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("Read their present badge first")
    for text, answer in ("HG2" + "A" * 26, "not Cy's"), (cy.badge_text, "That is their badge 1"):
        page.get_by_label("Or scan it").press_sequentially(text + "\n")
        expect(page.get_by_text(answer)).to_be_visible()
    check_page(page, "enrol-under-badge")
    press(page, "Continue")
    save_pictures(page, LOOP)
    page.get_by_role("link", name="Open their record").click()
    assert kiosk.verify(PROBE, badge=cy.badge) and kiosk.verify(LOOP_PROBE, badge=cy.badge)

    press(page, "Remove: right index")
    expect(page.get_by_role("dialog")).not_to_contain_text("cancelled too")
    press(page, "Remove right index")
    expect(page.get_by_text("Right index with a badge")).to_have_count(0)
    assert not kiosk.verify(PROBE, badge=cy.badge) and kiosk.verify(LOOP_PROBE, badge=cy.badge)
    press(page, "Remove: left index")
    expect(page.get_by_role("dialog")).to_contain_text("cancelled too")


def test_a_pin_is_removed_with_what_it_salted(kiosk, console, visit):
    person = kiosk.enroll("Di", PRINTS, pin="730518").person
    page = visit(console, f"people/{person.id}", "desk")
    press(page, "Remove: PIN")
    press(page, "Remove PIN")
    expect(page.get_by_text("They have no face, finger, card or code")).to_be_visible()


def test_a_phone_gets_a_badge_and_cancelling_says_who_has_heard(kiosk, console, visit, cy, front):
    page = visit(console, f"people/{cy.person.id}", "desk")
    page.get_by_role("link", name="Add a badge").click()
    picture = {"name": "cy.png", "mimeType": "image/png", "buffer": cy.badge}
    page.get_by_label("Or choose a picture").set_input_files(picture)
    expect(page.get_by_text("That is their badge 1")).to_be_visible()
    press(page, "Make the badge")
    phone = shown_badge(page)
    check_page(page, "badge-added")
    page.go_back()
    press(page, "Leave anyway")

    press(page, "Cancel: badge 1")
    expect(page.get_by_role("dialog")).to_contain_text("Their other badges keep working")
    press(page, "Cancel badge 1")
    expect(page.get_by_text("A cancelled badge may still work at front")).to_be_visible()
    expect(page.get_by_text("Badge cancelled")).to_be_visible()
    check_page(page, "person-badges")
    assert kiosk.verify(PROBE, badge=phone) and not kiosk.verify(PROBE, badge=cy.badge)
    system = visit(console, "system", "viewer")
    expect(system.get_by_text("1 cancelled badge not confirmed")).to_be_visible()
    fleet.round_trip(kiosk, front)
    press(page, "Check again")
    expect(page.get_by_text("Every gate has heard")).to_be_visible()

    press(page, "Cancel: badge 2")
    expect(page.get_by_role("dialog")).to_contain_text("erases what is stored of their right index")
    press(page, "Cancel badge 2")
    expect(page.get_by_text("They have no face, finger, card or code")).to_be_visible()


def test_unlike_prints_are_saved_only_once_each_finger_is_named(kiosk, console, visit):
    page = visit(console, "enrol", "desk")
    begin(page, "Di")
    press(page, "Continue")
    save_pictures(page, [*PRINTS, *LOOP])
    expect(page.get_by_role("dialog")).to_contain_text("2 different fingers")
    page.get_by_label("Finger 1").select_option("right-index")
    page.get_by_label("Finger 2").select_option("left-index")
    check_page(page, "enrol-several-fingers")
    press(page, "They are all theirs")
    badge = shown_badge(page)
    assert kiosk.person_view("Di").ways_in() == ["right-index + badge", "left-index + badge"]
    assert kiosk.verify(LOOP_PROBE, badge=badge)


def test_enrolling_again_ends_no_badge_that_was_added_meanwhile(kiosk, console, visit, cy):
    page = visit(console, f"enrol?person={cy.person.id}", "desk")
    page.get_by_label("Enrol again").check()
    press(page, "Continue")
    answer_consent(page)
    press(page, "Continue")
    press(page, "Go on")
    spare = kiosk.add_badge("Cy", cy.badge)
    save_pictures(page, PRINTS)
    expect(
        page.get_by_text("Someone else has changed Cy meanwhile, so nothing was saved")
    ).to_be_visible()
    expect(page.get_by_text("What do they need?")).to_be_visible()
    assert kiosk.verify(PROBE, badge=spare.badge)
