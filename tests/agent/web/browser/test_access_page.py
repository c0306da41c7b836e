from datetime import date

from playwright.sync_api import expect

from tests.console import check_page

ODD_HOURS = ("sat 08:30-12:15", "Friday 22:00 - 06:00")


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def hour(page, label):
    return page.get_by_role("gridcell", name=label)


def save(page):
    press(page.get_by_role("dialog"), "Save")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("heading", name="Door schedules")).to_be_visible()


def test_hours_are_painted_reviewed_and_saved_and_odd_ones_survive(console, kiosk, visit):
    kiosk.set_group("<b>staff</b>", doors=None, hours=["mon-fri 08:00-18:00", *ODD_HOURS])
    kiosk.set_person("Ana", groups=["<b>staff</b>"])
    page = visit(console, "access", has_touch=True, viewport={"width": 1280, "height": 1200})
    page.get_by_role("link", name="Edit the group <b>staff</b>").click()
    hour(page, "Monday 17:00").drag_to(hour(page, "Friday 16:00"))
    hour(page, "Sunday 09:00").tap()
    hour(page, "Sunday 09:00").press("Shift+ArrowDown")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Space")
    check_page(page, "access-group")
    console.stop()
    press(page, "Review")
    expect(page.get_by_text("The console did not answer")).to_be_visible()
    console.start()
    press(page, "Review")
    expect(page.get_by_role("dialog")).to_contain_text("Other hours 1 person at doorAna")
    check_page(page, "access-review")
    save(page)
    hours = kiosk.rules.groups["<b>staff</b>"].hours
    assert hours == ("mon-fri 08:00-16:00", "sun 09:00-12:00", *ODD_HOURS)

    kiosk.set_holidays(add=[date(2030, 12, 18)])
    page.get_by_label("Date").fill("2030-12-25")
    press(page, "Add the holiday")
    expect(page.get_by_role("dialog")).to_contain_text("Fewer hours 1 person at doorAna")
    save(page)
    expect(page.get_by_text("Wed 25 Dec 2030", exact=False).first).to_be_visible()
    page.get_by_label("Zone").select_option("Asia/Tokyo")
    press(page, "Set the time zone")
    save(page)
    page.get_by_role("link", name="Edit the schedule door").click()
    press(page, "Add exact times")
    press(page, "Add")
    page.get_by_label("Wait for").select_option("<b>staff</b>")
    press(page, "Review")
    expect(page.get_by_role("dialog")).to_contain_text("door: Anyone can walk in at new times")
    save(page)
    check_page(page, "access")
    rules = kiosk.rules
    assert (rules.timezone, rules.holidays) == (
        "Asia/Tokyo",
        {date(2030, 12, 18), date(2030, 12, 25)},
    )
    assert rules.schedules["door"].open_hours == ("mon-fri 08:30-17:30",)
    assert rules.schedules["door"].open_after == "<b>staff</b>"


def test_a_first_group_is_made_with_its_members_on_a_phone(console, kiosk, visit):
    kiosk.set_person("Zoë <b>", add=True)
    phone = {"has_touch": True, "is_mobile": True, "viewport": {"width": 390, "height": 844}}
    page = visit(console, "access/group", **phone)
    dialog = page.get_by_role("dialog")
    page.get_by_label("Name", exact=True).fill("staff")
    expect(page.get_by_text("Chosen: 3 people")).to_be_visible()
    page.get_by_label("Find a person").fill("zoe")
    press(page, "Untick all found")
    press(page, "Review")
    expect(dialog).to_contain_text("The group staff has no door")
    press(dialog, "Cancel")
    page.get_by_label("Every door").check()

    hour(page, "Saturday 10:00").evaluate("cell => cell.scrollIntoView({ block: 'center' })")
    touches = page.context.new_cdp_session(page)
    for kind, at in ("touchStart", 9), ("touchMove", 10), ("touchMove", 11), ("touchMove", 12):
        box = hour(page, f"Saturday {at:02}:00").bounding_box()
        point = {"x": box["x"] + 9, "y": box["y"] + 9}
        touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(page.get_by_text("Sat 09:00\u201313:00")).to_be_visible()
    press(page, "Review")
    expect(dialog).to_contain_text("Fewer hours 2 people at doorAna, Bo")
    expect(dialog).to_contain_text("Lose access 1 person at doorZoë <b>")
    save(page)
    assert [one.person.groups for one in kiosk.list()] == [("staff",), ("staff",), ()]

    page.get_by_role("link", name="Edit the group staff").click()
    page.get_by_label("Zoë").check()
    page.get_by_label("Bo", exact=True).uncheck()
    page.get_by_role("link", name="Back to Access").click()
    press(dialog, "Stay")
    # The Review bar floats over whatever is at the bottom of the window.
    page.get_by_label("Find a person").evaluate("box => box.scrollIntoView()")
    check_page(page, "access-members")
    press(page, "Review")
    expect(dialog).to_contain_text("Gain access 1 person at doorZoë <b>")
    save(page)
    assert [one.person.groups for one in kiosk.list()] == [("staff",), (), ("staff",)]


def test_two_admins_lose_nothing_and_the_desk_only_reads(console, kiosk, visit):
    page = visit(console, "access/group")
    page.get_by_label("Name").fill("night")
    page.get_by_label("Every door").check()
    kiosk.set_group("day", doors=None, hours=["Mon, Wed 9.00-17.00"])
    press(page, "Review")
    save(page)
    assert list(kiosk.rules.groups) == ["day", "night"]

    page.get_by_role("link", name="Edit the group day").click()
    page.get_by_label("Also on holidays").check()
    kiosk.set_group("day", doors=None, hours=["sun"])
    press(page, "Review")
    expect(page.get_by_role("alert")).to_contain_text("changed it to: Every door · Sun")
    expect(page.get_by_role("alert")).to_be_in_viewport()
    assert kiosk.rules.groups["day"].hours == ("sun",)
    press(page, "Review")
    save(page)
    assert kiosk.rules.groups["day"].hours == ("Mon, Wed 9.00-17.00",)
    assert kiosk.rules.groups["day"].on_holidays

    desk = visit(console, "access/group?name=day", "desk")
    expect(desk.get_by_role("cell", name="night")).to_be_visible()
    expect(desk.get_by_role("main").get_by_role("button")).to_have_count(0)
    expect(desk.get_by_role("main").get_by_role("link")).to_have_count(0)
