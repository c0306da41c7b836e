"""Workbooks with unusual dates, and small files with vast contents."""

import tracemalloc
from io import BytesIO
from zipfile import ZipFile

import pytest
from openpyxl import Workbook

from benchmarks.vast_rosters import HEADER, workbook
from hushgate import Site
from hushgate.errors import UsageError
from hushgate.site.roster.reading import read_roster_table
from hushgate.support import csv_reading, xlsx_reading

JANUARY_31, LAST_DAY = 47514, 2958465
ALMOST_A_DAY = 86399.997 / 86400


def dated(serial, format_id=14):
    book, plain, content = Workbook(), BytesIO(), BytesIO()
    book.active.append(["Name", "Expires"])
    book.active.append(["Bo", serial])
    book.active["B2"].number_format = "mm-dd-yy"
    book.save(plain)
    with ZipFile(plain) as source, ZipFile(content, "w") as archive:
        for name in source.namelist():
            part = source.read(name).replace(b'numFmtId="14"', b'numFmtId="%d"' % format_id)
            archive.writestr(name, part)
    return content.getvalue()


@pytest.mark.parametrize(
    ("serial", "format_id", "text"),
    [
        (LAST_DAY + ALMOST_A_DAY, 22, "9999-12-31 23:59:59"),
        (JANUARY_31 + ALMOST_A_DAY, 22, "2030-01-31 23:59:59"),
        (JANUARY_31 + ALMOST_A_DAY - 0.25, 22, "2030-01-31 18:00:00"),
        *((JANUARY_31, format_id, "2030-01-31") for format_id in (27, 31, 36, 57, 58, 81)),
        (JANUARY_31, 1, "47514"),
    ],
)
def test_a_date_cell(serial, format_id, text):
    table, _ = read_roster_table(dated(serial, format_id))
    assert table.rows[0].cells == ["Bo", text]


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Tokyo"])
def test_the_last_moment_of_all_is_an_end_like_any_other(tmp_path, zone):
    with Site.init(tmp_path / "site", modality="finger") as site:
        site.set_timezone(zone)
        assert site.roster(dated(LAST_DAY + ALMOST_A_DAY), add=True)
        assert site.list()[0].status == "active" and site.purge(dry_run=True) == []
        assert site.roster(site.export_roster().encode()).changes == ()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: workbook(f"<row>{'<c/>' * 6_000_000}</row>"), "in one row"),
        (lambda: workbook(HEADER, f"<si>{'<r/>' * 1_000_000}</si>"), "in one row"),
        (lambda: workbook(HEADER, f"<si><t>{'a' * 30_000_000}</t></si>"), "in one cell"),
        (lambda: workbook(HEADER, after="<si/>" * 1_000_000), "styles, links"),
        (lambda: b"Name\n" + b"," * 30_000_000, "Line 2 is too long"),
        (lambda: b"Name\n" + b"," * 100_000, "Line 2 is too long"),
    ],
)
def test_a_vast_part_is_refused_before_it_is_built(make, words):
    content = make()
    tracemalloc.start()
    try:
        with pytest.raises(UsageError, match=words):
            read_roster_table(content)
        assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("MAX_ITEMS", workbook(HEADER + "<row/>" * 101)),
        ("MAX_ITEMS", workbook(HEADER, "<si/>" * 101)),
        ("MAX_CELLS", workbook(HEADER + "<row><c/><c/></row>" * 51)),
        ("MAX_CELLS", workbook(HEADER + '<row r="2"><c r="XFD2"/></row>')),
        ("MAX_CELLS", workbook(HEADER + '<row r="2000000000"><c/></row>')),
        (
            "MAX_CHARACTERS",
            workbook(HEADER + '<row><c t="s"><v>0</v></c></row>' * 20, "<si><t>Bo Wu</t></si>"),
        ),
        ("TABLE_CELLS", b"Name\nBo\n" + b",,,\n" * 34),
        ("TABLE_LINES", b"Name\nBo\n" + b"\n" * 100),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_empty_and_shared_cells_count_towards_the_limits(monkeypatch, limit, content):
    monkeypatch.setattr(csv_reading if "TABLE" in limit else xlsx_reading, limit, 100)
    with pytest.raises(UsageError, match="at most"):
        read_roster_table(content)
