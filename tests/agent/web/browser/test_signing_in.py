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
    expect(open_page(link).get_by_role("alert")).to_contain_text("has been used")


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
