import re

from playwright.sync_api import expect

from hushgate.web.console import SIGN_IN_IDLE
from tests.console import PASSWORD, check_page


def sign_in(place, name, password):
    place.get_by_label("Name").fill(name)
    place.get_by_label("Password", exact=True).fill(password)
    place.get_by_role("button", name="Sign in").click()


def test_a_wrong_password_keeps_the_name_and_the_right_one_opens_the_page(console, open_page):
    page = open_page(f"{console.url}/#/enrol")
    sign_in(page, "viewer", "not the password")
    expect(page.get_by_role("alert")).to_have_text("The name or the password is wrong.")
    expect(page.get_by_label("Name")).to_have_value("viewer")
    check_page(page, "sign-in")
    sign_in(page, "Viewer", PASSWORD)
    expect(page.get_by_text("This page needs the desk role")).to_be_visible()
    expect(page.get_by_role("link", name="Enrol")).to_have_count(0)
    check_page(page, "refused")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_an_invitation_works_once(console, open_page):
    link = f"{console.url}/#/welcome/{console.site.operators.invite('<b>Noor</b>', 'desk')}"
    page = open_page(link)
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("Repeat it").fill(PASSWORD)
    check_page(page, "welcome")
    page.get_by_role("button", name="Save and sign in").dblclick()
    expect(page.get_by_role("banner")).to_contain_text("<b>Noor</b>")
    again = open_page(link)
    expect(again.get_by_role("alert")).to_have_text(
        "This link has been used, replaced or has lapsed. Ask an admin for a new one."
    )
    check_page(again, "welcome-used")
    again.get_by_role("link", name="Sign in").click()
    expect(again.get_by_role("heading", name="Sign in")).to_be_visible()


def test_what_was_typed_outlives_a_lost_connection_and_an_ended_sign_in(console, visit):
    page = visit(console, "nowhere", "desk")
    page.get_by_role("button", name="Password").click()
    for label in ("Present password", "New password", "Repeat it"):
        page.get_by_label(label).fill(PASSWORD)
    console.stop()
    page.get_by_role("button", name="Change").click()
    expect(page.get_by_text("The connection to Hushgate is lost")).to_be_visible()
    console.start()
    expect(page.get_by_text("The connection to Hushgate is lost")).to_be_hidden()
    console.site.device.clock.advance(SIGN_IN_IDLE)
    page.get_by_role("button", name="Change").click()
    sign_in(page.get_by_role("dialog", name="Your sign-in has ended"), "desk", PASSWORD)
    expect(page.get_by_label("Repeat it")).to_have_value(PASSWORD)
    page.get_by_role("button", name="Change").click()
    expect(page.get_by_text("Your password is changed")).to_be_visible()


def test_a_page_notices_another_tabs_sign_in_and_a_new_role(kiosk, console, visit):
    first = visit(console, f"people/{kiosk.person('Ana').id}", "desk")
    first.get_by_label("Employee ID").fill("typed")
    expect(first.get_by_text("Gets in", exact=True)).to_be_visible()
    second = first.context.new_page()
    second.goto(console.sign_in_link("admin"))
    expect(second.get_by_role("banner")).to_contain_text("admin")
    first.get_by_role("button", name="Suspend").dispatch_event("click")
    dialog = first.get_by_role("dialog", name="Your sign-in has ended")
    expect(dialog).to_contain_text("admin has signed in, in another tab")
    assert not kiosk.person("Ana").suspended
    check_page(first, "other-tab")
    sign_in(dialog, "desk", PASSWORD)
    expect(dialog).to_be_hidden()
    first.get_by_role("button", name="Save", exact=True).click()
    expect(first.get_by_text("Saved.", exact=True)).to_be_visible()
    assert [*kiosk.events.read(kiosk.person("Ana").id)][-1].operator == "desk"

    second.evaluate("dispatchEvent(new Event('focus'))")
    second.get_by_role("button", name="Go on as desk").click()
    expect(second.get_by_role("banner")).to_contain_text("desk")
    kiosk.operators.set_role("desk", "viewer")
    first.get_by_role("button", name="Suspend").dispatch_event("click")
    expect(first.get_by_text("Your role is now Viewer.")).to_be_visible()
    expect(first.get_by_role("button", name="Suspend")).to_have_count(0)
    first.set_viewport_size({"width": 390, "height": 844})
    expect(first.get_by_role("banner").get_by_text("desk", exact=True)).to_be_visible()


def test_an_ended_sign_in_can_be_put_off_renewed_or_left(console, visit):
    page = visit(console, "nowhere")
    dialog = page.get_by_role("dialog", name="Your sign-in has ended")
    console.site.device.clock.advance(SIGN_IN_IDLE)
    page.get_by_role("link", name="System").click()
    dialog.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("You are not signed in.").first).to_be_visible()
    check_page(page, "signed-out")
    page.get_by_role("button", name="Sign in again").click()
    sign_in(dialog, "admin", PASSWORD)
    expect(page.get_by_role("group", name="Operators")).to_be_visible()
    expect(
        page.get_by_text(re.compile("not signed in|no longer signed in")).locator("visible=true")
    ).to_have_count(0)
    console.site.device.clock.advance(SIGN_IN_IDLE)
    page.get_by_role("banner").get_by_role("button", name="Sign out").dispatch_event("click")
    expect(page.get_by_role("heading", name="Sign in", exact=True)).to_be_visible()
