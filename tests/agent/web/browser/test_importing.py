from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import fleet
from tests.agent.web.browser.test_enrolling import MARKUP, PRINTS, PROBE, press
from tests.agent.web.test_badge_routes import LOOP, LOOP_PROBE
from tests.console import badges_on, check_page

ROSTER = f"""Name,Staff no,Door teams,Left the firm
Zoë,1042,Lab,no
{MARKUP},1043,Lab,no
Ana,,{{}},yes
"""


def upload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


@pytest.mark.slow
def test_a_roster_is_mapped_mended_reviewed_applied_and_exported(console, visit):
    site = console.site
    site.set_group("Lab", doors=None)
    expect(visit(console, "import", "viewer").get_by_text("You cannot use this")).to_be_visible()
    page = visit(console, "import", "desk")
    check_page(page, "import-empty")

    def drop(groups, *photos):
        roster = upload("staff.csv", ROSTER.format(groups).encode("cp1252"))
        page.get_by_label("Drop a roster").set_input_files([roster, *photos])
        expect(page.get_by_role("alert")).to_contain_text("Cannot read staff.csv")
        page.get_by_label("Text encoding").select_option("cp1252")
        if photos:  # The second time, these choices are remembered.
            expect(page.get_by_label("Meaning of Left the firm")).to_have_value("")
            page.get_by_label("Meaning of Left the firm").select_option("inactive")
            page.get_by_label("Meaning of Door teams").select_option("groups")
        page.get_by_label("Everyone in the photos").check()
        page.get_by_label("Walk-up").check()
        press(page, "See what would change")

    photos = {"1042.png": PRINTS[0].read_bytes(), "1043.png": b"no picture", "who.png": b"?"}
    drop("Labb", *(upload(*one) for one in photos.items()))
    expect(page.get_by_role("group", name="Problems")).to_contain_text("no group 'Labb'")
    expect(page.get_by_role("button", name="Apply")).to_have_count(0)
    drop("Lab")
    expect(page.get_by_text("2 people to add, 1 person to change, 2 people to")).to_be_visible()
    expect(page.get_by_text("1 photo will not be used")).to_be_visible()
    expect(page.get_by_role("group", name="Changes")).to_contain_text(MARKUP)
    check_page(page, "import-review")

    console.stop()
    press(page, "Apply")
    expect(page.get_by_text("The console did not answer")).to_be_visible()
    assert fleet.names(site) == ["Ana", "Bo"]
    console.start()
    page.get_by_role("button", name="Apply").dblclick()
    expect(page.get_by_text("2 people added, 1 person changed, 1 person enrolled")).to_be_visible()
    expect(page.get_by_role("group", name="Photos", exact=True)).to_contain_text(MARKUP)
    check_page(page, "import-done")
    assert site.person("Ana").suspended
    assert site.verify(PROBE).person == "Zoë"

    with page.expect_download() as download:
        press(page, "Export everyone")
    exported = Path(download.value.path()).read_bytes()
    press(page, "Leave out the photos")
    page.get_by_label("Drop a roster").set_input_files(upload("people.csv", exported))
    expect(page.get_by_text("of 4 rows")).to_be_visible()
    press(page, "See what would change")
    expect(page.get_by_text("Nothing would change")).to_be_visible()


@pytest.mark.slow
def test_a_sheet_of_badges_outlives_a_lost_answer_and_a_closed_tab(console, visit):
    site = console.site
    fleet.set_tables(site, walk_up=False)
    site.enroll("Ed", PRINTS[1], badge=True)

    def apply(page, way):
        photos = upload("1.png", PRINTS[0].read_bytes()), upload("2.png", LOOP[0].read_bytes())
        roster = upload("staff.csv", "Name,Employee ID\nZoë,1\nDi,2\n".encode())
        page.get_by_label("Drop a roster").set_input_files([roster, *photos])
        page.get_by_label("Everyone in the photos").check()
        expect(page.get_by_label("printed as a card")).to_be_checked()
        expect(page.get_by_label("Walk-up")).to_have_count(0)
        page.get_by_label(way).check()
        press(page, "See what would change")
        expect(page.get_by_text("nothing can check whether one is already")).to_be_visible()
        press(page, "Apply")
        expect(page.get_by_role("heading", name="A sheet of 2 badges")).to_be_visible()

    def downloaded(page):
        with page.expect_download() as download:
            press(page, "Download the sheet")
        return badges_on(Path(download.value.path()).read_bytes())

    page = visit(console, "import", "desk")
    apply(page, "printed as a sticker")
    check_page(page, "import-badges")
    lost, _ = downloaded(page)
    assert site.verify(PROBE, badge=lost).person == "Zoë"
    press(page, "Cancel these badges")
    press(page, "Cancel the badges")
    expect(page.get_by_text("A sheet of 2 badges")).to_have_count(0)
    assert not site.verify(PROBE, badge=lost)

    def lose_the_answer(route):
        answer = route.fetch()
        if route.request.post_data_json.get("dry_run"):
            return route.fulfill(response=answer)
        while not console.console.sheets.of("desk"):
            page.wait_for_timeout(20)
        return route.abort()

    page.reload()
    page.route("**/api/v1/roster", lose_the_answer)
    apply(page, "printed as a card")
    page.close()
    page = visit(console, "today", "desk")
    page.get_by_role("link", name="See the sheet").click()
    zoe, di = downloaded(page)
    assert site.verify(PROBE, badge=zoe) and site.verify(LOOP_PROBE, badge=di).person == "Di"
    press(page, "It has printed")
    press(page, "Forget the sheet")
    expect(page.get_by_text("A sheet of 2 badges")).to_have_count(0)
    assert console.console.sheets.of("desk") == [] and site.badges("Di")


def drop_roster(page, text):
    page.get_by_label("Drop a roster").set_input_files(upload("staff.csv", text.encode()))


@pytest.mark.slow
def test_apply_is_held_to_the_review(console, visit):
    site = console.site
    site.set_person("Bo", expires="2090-01-01")
    page = visit(console, "import", "desk")
    drop_roster(page, "Name,Expires\nAna,12/31/99\nBo,2090-01-01\n")
    press(page, "See what would change")
    changes = page.get_by_role("group", name="Changes")
    expect(changes).to_contain_text("1999-12-31")
    expect(changes).not_to_contain_text("Bo")

    site.set_person("Bo", expires="2080-01-01")
    press(page, "Apply")
    expect(page.get_by_text("so nothing was applied")).to_be_visible()
    expect(changes).to_contain_text("2080-01-01 → 2090-01-01")
    check_page(page, "import-outdated")
    assert (site.person("Ana").expires, site.person("Bo").expires.year) == (None, 2080)
    press(page, "Apply")
    expect(page.get_by_text("2 people changed")).to_be_visible()
    assert (site.person("Ana").expires.year, site.person("Bo").expires.year) == (1999, 2090)


@pytest.mark.slow
def test_two_columns_of_one_heading_keep_their_own_meanings(console, visit):
    page = visit(console, "import", "desk")
    drop_roster(page, "Name,Status,Status\nAna,Terminated,Married\nBo,Active,Single\n")
    expect(page.get_by_label("Meaning of Status", exact=True)).to_have_value("status")
    page.get_by_label("Meaning of Status (2)").select_option("ignore")
    press(page, "See what would change")
    expect(page.get_by_role("group", name="Changes")).to_contain_text("active → left")
    expect(page.get_by_role("group", name="Notes")).to_contain_text("erased in 30 days")
    press(page, "Apply")
    expect(page.get_by_text("1 person changed")).to_be_visible()
    ana = console.site.person("Ana")
    assert ana.suspended and not console.site.person("Bo").suspended

    page.evaluate("(id) => { location.hash = `#/people/${id}`; }", ana.id)
    expect(page.get_by_text("will be erased unless resumed")).to_be_visible()
    press(page, "Resume")
    expect(page.get_by_text("will be erased unless resumed")).to_have_count(0)
