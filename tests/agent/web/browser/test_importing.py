from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import fleet
from tests.agent.web.browser.test_enrolling import MARKUP, PRINTS, PROBE, press
from tests.console import check_page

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
    site.set_group("Lab")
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
    expect(page.get_by_role("group", name="Photos")).to_contain_text(MARKUP)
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
