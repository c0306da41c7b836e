import pytest
from playwright.sync_api import expect

from hushgate import Site
from hushgate.support.mqtt import MqttSettings
from tests.console import check_page
from tests.fleet import PASSPHRASE, set_tables
from tests.simulators.broker import HOST, Broker


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


@pytest.mark.usefixtures("front")
def test_health_theft_and_gates(console, kiosk, visit, tmp_path):
    kiosk.set_person("Cy", add=True, card="71", card_alone=True)
    kiosk.set_person("Di", add=True, code="739104")
    page = visit(console, "system")
    dialog = page.get_by_role("dialog")
    for guard, name, step in (
        ("Card by itself", "Cy", "new card"),
        ("Keypad code", "Di", "new code"),
    ):
        loss = page.locator(".finding", has_text=guard).filter(has_text=step)
        loss.get_by_text("Who they are").click()
        expect(loss.get_by_role("link")).to_have_text([name])
    expect(page.get_by_text("Records and index are intact")).to_be_visible()
    expect(page.get_by_text("Without the key, a copy of the site")).to_be_visible()
    check_page(page, "system")
    press(page, "Pair a gate")
    page.get_by_label("Door's name").fill("<b>back</b>")
    press(page, "Get a join code")
    expect(dialog).to_contain_text("This kiosk has no broker")
    with Broker(tmp_path) as broker:
        set_tables(kiosk, door={"mqtt": {"host": HOST, "port": broker.port}})
        press(page, "Get a join code")
        code = page.locator(".copyable").inner_text()
        check_page(page, "system-pairing")
        Site.join_over_mqtt(tmp_path / "back", MqttSettings(HOST, broker.port), code)
        expect(page.get_by_role("row", name="<b>back</b>")).to_contain_text("Behind")
    press(page, "Unpair: front")
    press(dialog, "Unpair")
    expect(page.get_by_role("dialog", name="Who should")).to_contain_text("Ana: finger")

    desk = visit(console, "system", "desk")
    expect(desk.get_by_text("2 people should enrol again")).to_be_visible()
    expect(desk.get_by_role("main").get_by_role("button")).to_have_text(["Check again"])


def test_operators_tokens_and_a_backup(console, kiosk, visit, open_page):
    page = visit(console, "system")
    dialog = page.get_by_role("dialog")
    press(page, "Add an operator")
    dialog.get_by_label("Name").fill("<b>Noor</b>")
    console.stop()
    press(dialog, "Add")
    expect(dialog).to_contain_text("The console did not answer")
    console.start()
    dialog.get_by_role("button", name="Add").dblclick()
    welcome = open_page(page.locator(".copyable").inner_text())
    expect(welcome.get_by_label("Name")).to_have_value("<b>Noor</b>")
    check_page(page, "system-link")
    press(page, "Done")
    press(page, "Change role: <b>Noor</b>")
    dialog.get_by_role("radio", name="Desk").check()
    press(dialog, "Save")
    expect(page.get_by_role("row", name="<b>Noor</b>")).to_contain_text("Desk")
    press(page, "Remove: admin")
    press(dialog, "Remove")
    expect(dialog).to_contain_text("admin is the only admin")
    press(dialog, "Cancel")

    press(page, "Add a token")
    dialog.get_by_label("Name").fill("payroll")
    press(dialog, "Add")
    assert kiosk.operators.with_token(page.locator(".copyable").inner_text()).role == "viewer"
    press(page, "Done")
    press(page, "Withdraw: payroll")
    press(dialog, "Withdraw")
    expect(page.get_by_text("There are no tokens")).to_be_visible()

    def type_passphrase(passphrase):
        for label in ("Passphrase", "Repeat it"):
            dialog.get_by_label(label).fill(passphrase)

    expect(page.get_by_text("It holds no operators or tokens")).to_be_visible()
    press(page, "Download a backup")
    type_passphrase("a" * 12)
    press(dialog, "Download")
    expect(dialog).to_contain_text("too easy to guess")
    type_passphrase(PASSPHRASE)
    page.route("**/api/v1/backup", lambda _: None)  # The answer is slow to come.
    with page.expect_request("**/api/v1/backup"):
        press(dialog, "Download")
    with page.expect_event("requestfailed"):
        press(dialog, "Cancel")
    page.unroute("**/api/v1/backup")
    press(page, "Download a backup")
    type_passphrase(PASSPHRASE)
    with page.expect_download() as saving:
        press(dialog, "Download")
    assert saving.value.suggested_filename.endswith(".backup")
    expect(page.get_by_text("The backup is checked")).to_be_visible()


def test_the_focus_comes_back_after_each_dialog(console, visit):
    page = visit(console, "system")
    dialog = page.get_by_role("dialog")

    def button(name):
        return page.get_by_role("button", name=name, exact=True)

    button("Change role: viewer").click()
    dialog.get_by_role("radio", name="Desk").check()
    button("Save").click()
    expect(page.get_by_role("cell", name="Desk", exact=True)).to_have_count(2)
    expect(button("Change role: viewer")).to_be_focused()
    button("Add a token").click()
    dialog.get_by_label("Name").fill("payroll")
    button("Add").click()
    button("Done").click()
    expect(button("Add a token")).to_be_focused()
    button("Withdraw: payroll").click()
    button("Withdraw").click()
    expect(page.locator("main :focus")).to_contain_text("There are no tokens.")
