import json
import shutil
from datetime import date, datetime, time
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
import pytest
from openpyxl import Workbook

from hushgate import Site
from hushgate.errors import RefusedError, UsageError
from hushgate.records.cards import clean_card
from hushgate.site.enrolment.folders import owner_of
from hushgate.support import xlsx_reading
from tests.support import FINGERS


@pytest.fixture
def site(tmp_path):
    with Site.init(tmp_path / "site", modality="finger", walk_up=True) as site:
        site.set_person("Orla Finch", add=True, card="7300", card_alone=True)
        yield site


def workbook(*sheets, merge=None):
    book, content = Workbook(), BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"S{number}")
        for row in rows:
            sheet.append(row)
        if merge:
            sheet.merge_cells(merge)
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize(
    ("columns", "cells", "status"),
    [
        ("DateofTermination", "2021-06-16", "expired"),
        ("End date,Leaving date", "2090-01-01,16 Jun 2021", "expired"),
        ("End date,Leaving date", "2021-06-16,2090-01-01", "expired"),
        ("Start date,Last day", "2021-07-01,2021-06-16", "expired"),
        ("Employment Status,Card Status", "Active,Lost", "suspended"),
        ("Active", "FALSE", "suspended"),
        ("Termd", "1", "suspended"),
        ("Status", "offboarded", "offboarded"),
        ("Status,Termination date,Marital status", "Active,N/A,Single", "active"),
    ],
)
def test_a_status_or_an_end_is_honoured(site, columns, cells, status):
    assert site.roster(f"Name,{columns}\nOrla Finch,{cells}".encode())
    assert site.list()[0].status == status


@pytest.mark.parametrize(("heading", "cell"), [("Gone (left on)", "1 Jun 2021"), ("X", "Leaver")])
def test_a_doubtful_column_must_be_mapped_or_ignored(site, run, heading, cell):
    Path("r.csv").write_text(f"Name,{heading}\nOrla Finch,{cell}")
    refused = run("roster", "r.csv")
    assert (refused.exit_code, heading in refused.stderr) == (2, True)
    assert [one.needs_choice for one in site.preview_roster("r.csv").columns] == [False, True]
    assert run("roster", "r.csv", "--ignore", heading).exit_code == 0
    assert site.list()[0].status == "active"
    field = "status" if heading == "X" else "last_day"
    assert run("roster", "r.csv", "--column", f"{heading}={field}").exit_code == 0
    assert site.list()[0].status != "active"


def test_only_resume_ends_a_suspension(site):
    site.suspend("Orla Finch")
    file = b"Name,Status\nOrla Finch,Active"
    assert site.roster(file).warnings[0].reason == "still_suspended"
    assert site.person("Orla Finch").suspended
    assert site.roster(file, resume=True) and not site.person("Orla Finch").suspended
    assert "not a known status" in site.roster(b"Name,Status\nOrla Finch,Hmm").faults[0].message


@pytest.mark.parametrize("name", ["Finch, Orla", "FINCH,ORLA", "Orla_Finch"])
def test_another_spelling_is_no_twin(site, name):
    assert site.roster(f'Name,Card\n"{name}",9'.encode(), add=True)
    site.set_person(name, add=True, card_alone=False)
    (orla,) = (one.person for one in site.list())
    assert (orla.name, orla.card, orla.card_alone) == ("Orla Finch", "9", False)


def test_employee_ids_tell_namesakes_apart(site):
    assert site.roster(b"Name\nFinch Orla", add=True).faults[0].reason == "similar_name"
    site.roster(b"Name,Employee #\nOrla Finch,007")
    assert site.roster(b"Name,Staff no,Card\nOrla Finch,7.0,1\nOrla Finch,8,2", add=True)
    assert (site.person("007").card, site.person("8").card) == ("1", "2")
    assert site.roster(b"Name,Card\nOrla Finch,3").faults[0].reason == "ambiguous_person"
    assert site.roster(b"Name,Staff no\nTom Finch,8").faults[0].reason == "employee_id_taken"
    assert site.roster(b"Employee ID,Status\n8,inactive") and site.person("8").suspended


def test_an_export_imports_back_unchanged(site, tmp_path):
    site.set_person("=Bo;+Wu", add=True, employee_id="-1.0", expires=datetime(2090, 1, 2))
    site.set_person("Total", add=True, card="1E5", starts=datetime(2030, 1, 2, 8, 30))
    site.suspend("Total")
    site.offboard(site.set_person("Cy", add=True).id)
    before, text = site.list(), site.export_roster()
    result = site.roster(text.encode())
    assert (result.applied, result.changes, result.warnings) == (True, (), ())
    assert site.list() == before and "'=Bo;'+Wu" in text
    with Site.init(tmp_path / "other", modality="finger", walk_up=True) as other:
        assert other.roster(text.encode(), add=True)
        ours, theirs = (
            [line[:-32] for line in one.export_roster().splitlines()] for one in (site, other)
        )
        assert theirs == [line for line in ours if "offboarded" not in line]


def test_a_dry_run_describes_each_change(site):
    result = site.roster(b"Name,Card\nOrla Finch,8", dry_run=True)
    (change,) = json.loads(msgspec.json.encode(result))["changes"]
    assert change["details"] == [{"field": "card", "before": "7300", "after": "8"}]
    assert site.person("Orla Finch").card == "7300"


def test_a_workbook_with_a_title_dates_numbers_and_merged_cells(site):
    rows = [
        ["Staff list"],
        ["First name", "Surname", "Card", "Expires", "Active"],
        ["Orla", "Finch", 13900673.0, datetime(2090, 2, 1), False],
        ["Bo", "Wu", 12, datetime(2090, 2, 1, 17, 30)],
    ]
    assert site.roster(workbook([["Read me"]], rows, merge="E3:E4"), add=True)
    orla, bo = site.person("Orla Finch"), site.person("Bo Wu")
    assert (orla.card, orla.expires, orla.end_time) == ("13900673", date(2090, 2, 1), None)
    assert (bo.end_time, bo.suspended) == (time(17, 30), True)
    rounded = site.roster(workbook([["Name", "Card"], ["Bo Wu", 1234567890123456789]]))
    assert "rounded" in rounded.faults[0].message


def test_a_workbook_that_could_be_misread_is_refused(site, monkeypatch):
    two = workbook([["Name"], ["Ana"]], [["Name"], ["Bo"]])
    with pytest.raises(UsageError, match="S0, S1"):
        site.roster(two)
    assert site.preview_roster(two, sheet="s1").sample_rows == (("Bo",),)
    with pytest.raises(UsageError, match="B2"):
        site.roster(workbook([["Name", "Status"], ["Ana", "=C2"]]))
    with ZipFile("big.xlsx", "w", ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(xlsx_reading.UNPACKED_BYTES + 1))
    with pytest.raises(UsageError, match="unpacked"):
        site.roster("big.xlsx")


def test_photos_from_memory(site):
    loop, whorl = (min((FINGERS / "enrol" / one).iterdir()) for one in ("loop", "whorl"))
    photos = {"Orla_Finch.png": loop.read_bytes(), "7.png": whorl.read_bytes(), "Cy.png": b"x"}
    file, told = b"Name,Photo\nOrla Finch,\nBo,C:\\hr\\7.PNG\nCy,", []
    result = site.roster(file, add=True, photos=photos, progress=lambda *step: told.append(step))
    assert [one.reason == "enrolled" for one in result.photos] == [True, True, False]
    assert (site.verify(whorl).person, told[-1]) == ("Bo", ("photos", 3, 3))
    assert [one.person for one in site.roster(file, photos=photos, dry_run=True).photos] == ["Cy"]
    assert site.roster(b"Name,Photo\nCy,../a.png", photos=photos).faults[0].reason == "bad_photo"


def test_a_flat_folder(site):
    Path("flat").mkdir()
    for number, file in enumerate(sorted((FINGERS / "enrol/loop").iterdir())):
        shutil.copy(file, f"flat/Finch, Orla ({number}).png")
    Path("flat/list.csv").touch()
    (enrolment,) = site.enroll_from_dir("flat")
    assert (enrolment.person.name, len(site.list())) == ("Orla Finch", 1)
    names = ["Orla_Finch_0002.JPG", "Visitor 2.jpg", "IMG_0042.jpg"]
    assert list(map(owner_of, names)) == ["Orla Finch", "Visitor 2", None]


@pytest.mark.parametrize(
    "printed",
    [
        "091,20417",
        "91-20417",
        "91 20417",
        "0005984193 091,20417",
        "5 984 193",
        "0x5B4FC1",
        "5b:4f:c1",
        "00 5B 4F C1",
        "005B-4FC1",
    ],
)
def test_cards_compare_by_value(site, printed):
    for stored, shown in ((printed, "5984193"), ("5B4FC1", printed), ("91:20417", printed)):
        orla = site.set_person("Orla Finch", card=stored)
        assert site.store.card_holders(clean_card(shown)) == [orla]
    with pytest.raises(RefusedError, match="has that card"):
        site.set_person("Bo", add=True, card=printed)


@pytest.mark.parametrize("text", ["7,300", "1234 5678", "1,70000", "0005984194 091,20417", "0x0"])
def test_no_card_is_guessed(text):
    with pytest.raises(UsageError):
        clean_card(text)


def test_two_old_cards_of_one_value_keep_their_holders(site):
    orla = site.set_person("Orla Finch", card="1A")
    bo = site.store.save_person(msgspec.structs.replace(site.set_person("Bo", add=True), card="26"))
    assert (site.store.card_holders("1A"), site.store.card_holders("26")) == ([orla], [bo])
    assert site.roster(site.export_roster().encode()).applied
