import re
from datetime import timedelta

from playwright.sync_api import expect

from hushgate.door_control.state import DoorReport
from tests.console import RunningConsole, check_page
from tests.fleet import confirm, pair
from tests.simulators.doorway import RELAY, Feed, RunningGate

DOOR = "Front / <i>北</i>"


def admit(site, person):
    site.events.append("granted", "finger", door="door", person_id=person.id)


def test_the_desk_commands_a_door_and_sees_what_came_of_it(finger_site, visit):
    gate = RunningGate(finger_site.folder, Feed("finger"), door={"relay": RELAY, "name": DOOR})
    with RunningConsole(finger_site) as console:
        page = visit(console, "today", "desk")
        door = page.get_by_role("region", name=DOOR)
        expect(page.get_by_text("Nobody yet today")).to_be_visible()
        door.get_by_role("button", name="Unlock").click()
        expect(door).to_contain_text("Not confirmed. Its gate is not running.")
        with gate:
            door.get_by_role("button", name="Unlock").dblclick()
            expect(door).to_contain_text("The gate confirmed: Unlocked.")
            assert gate.reasons("door").count("unlocked") == 1
            door.get_by_role("button", name="Hold open").click()
            page.get_by_role("dialog").get_by_role("button", name="Hold open").click()
            expect(door).to_contain_text("Held open until")
            door.get_by_role("button", name="Lock down").click()
            page.get_by_role("dialog").get_by_role("button", name="Lock down").click()
            expect(door.get_by_role("button", name="Unlock")).to_be_hidden()
            assert not gate.pin.state
            check_page(page, "today-lockdown")
            expect(door).to_contain_text("The gate confirmed: Locked down.")
            finger_site.release_door(DOOR)
            finger_site.hold_door(DOOR, timedelta(minutes=5))
            expect(door).to_contain_text("Held open until")
            assert "The gate confirmed" not in door.inner_text()
            door.get_by_role("button", name="Return to normal").click()
            expect(door.get_by_text("Normal", exact=True)).to_be_visible()


def test_one_click_locks_down_every_door_and_says_which_did_not_answer(console, front, visit):
    console.site.lock_down("door")
    page = visit(console, "today", "desk")
    page.get_by_role("button", name="Lock down all doors").click()
    page.get_by_role("dialog").get_by_role("button", name="Lock down").click()
    door = page.get_by_role("region", name="front")
    expect(door).to_contain_text("The order is saved")
    expect(door).to_contain_text("A lockdown is ordered, but the gate has not confirmed it.")
    check_page(page, "today-pending")


def test_a_viewer_sees_arrivals_also_after_a_lost_connection(kiosk, console, visit):
    ana = kiosk.rename("Ana", "<b>Ana</b>")
    page = visit(console, "today", "viewer")
    expect(page.get_by_text("Nobody yet today")).to_be_visible()
    expect(page.get_by_role("button", name="Unlock")).to_have_count(0)
    admit(kiosk, ana)
    expect(page.get_by_role("link", name="<b>Ana</b>")).to_be_visible()
    console.stop()
    expect(page.get_by_text("This may be out of date.").first).to_be_visible()
    admit(kiosk, kiosk.person("Bo"))
    console.start()
    expect(page.get_by_role("link", name="Bo", exact=True)).to_be_visible()
    expect(page.get_by_text("This may be out of date.").first).to_be_hidden()
    check_page(page, "today-arrivals")


def test_a_banner_says_what_is_wrong_until_it_is_mended(kiosk, console, stick, visit):
    with pair(kiosk, "<i>北", stick) as gate:
        page = visit(console, "today", "desk")
        banner = page.get_by_role("region", name="Problems")
        expect(page.get_by_text("Nobody yet today")).to_be_visible()
        expect(banner).to_be_empty()
        with gate.device.state.editing() as state:
            state.door = DoorReport(is_running=True)  # As a gate that was killed leaves it.
        confirm(kiosk, gate)
        kiosk.suspend("Bo")  # An event makes the page look again.
        expect(banner).to_contain_text("<i>北: The gate has stopped or does not answer. People may")
        expect(banner).not_to_contain_text(re.compile("hushgate|`|_"))
        check_page(page, "today-banner")
        with gate.device.state.editing() as state:
            state.door = None
        confirm(kiosk, gate)
        kiosk.resume("Bo")
        expect(banner).to_be_empty()
