import re
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from hushgate.cli.hints import explain, with_hint
from hushgate.errors import UsageError
from hushgate.site.roster.reading import read_roster, read_roster_table


def saved(content):
    path = Path("roster.csv")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_synonyms_empty_cells_and_clearing():
    roster = read_roster(
        *read_roster_table(
            saved(
                "Staff, May\nSURNAME;First name;Group(s);Valid from;End;FC;Card #;Card only;Desk\n"
                "Lee;Ada;Staff, Lab;01/02/2030;31/12/2030;212;7041;Yes;4\nWu;Bo;none;;-;;-\n"
            )
        )
    )
    assert (roster.faults, roster.ignored_columns) == ([], ["Desk"])
    ada, bo = roster.rows
    assert (ada.line, ada.name) == (3, "Ada Lee")
    assert ada.changes.given() == {
        "groups": ("Staff", "Lab"),
        "starts": date(2030, 2, 1),
        "expires": date(2030, 12, 31),
        "card": "13900673",
        "card_alone": True,
    }
    assert bo.changes.given() == {"groups": (), "expires": None, "card": None}


@pytest.mark.parametrize(
    ("rows", "lines", "words"),
    [
        ("Ada,01/02/2030", [2], "--date-order"),
        ("Ada,01/02/2030\nBo,13/01/2030\nCy,01/13/2030", [2], "--date-order"),
        ("Ada,,1.39E+07", [2], "rounded"),
        ("Ada,13900673", [2], "not a date"),
        ("Ada,,13900673\nBo,,212:7041", [2, 3], "same card"),
        ("Ada\nADA", [2, 3], "same name"),
        ("Total,,13900673\n---", [2, 3], "not a person"),
        (",,13900673", [2], "empty"),
        ("Lee,,,13900673", [2], "wider"),
    ],
)
def test_bad_rows_are_named_without_their_cards(rows, lines, words):
    roster = read_roster(*read_roster_table(saved(f"name,expires,card\n{rows}")))
    assert [fault.line for fault in roster.faults] == lines
    assert not {row.line for row in roster.rows} & set(lines)
    assert words in with_hint(roster.faults[0].message, roster.faults[0].reason, "roster")
    assert "13900673" not in repr(roster.faults)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "empty"),
        (b"PK\x03\x04", "xlsx"),
        (b"name\nZo\xeb", "--encoding"),
        (b"a,b\n1,2", "No column"),
        (b"name,card,badge", "mean the same"),
        (b'name,note\nAda,"open\nBo,x\n', "Line 2"),
    ],
)
def test_whole_file_problems(content, words):
    with pytest.raises(UsageError, check=lambda error: re.search(words, explain(error))):
        read_roster(*read_roster_table(saved(content)))


@pytest.mark.parametrize("card", ["13,900,673", "13900673.0", '="0013900673"', "212/7041"])
def test_card_spellings(card):
    (row,) = read_roster(*read_roster_table(saved(f"name;card\nAda;{card}"))).rows
    assert row.changes.given() == {"card": "13900673"}


def test_encoding_and_date_order():
    path = saved(b"name,end\nZo\xeb,1/2/30")
    (row,) = read_roster(*read_roster_table(path, encoding="cp1252"), date_order="mdy").rows
    assert (row.name, row.changes.given()) == ("Zoë", {"expires": date(2030, 1, 2)})


@pytest.mark.parametrize(
    ("cell", "read"),
    [
        ("2030-12-31 00:00:00", date(2030, 12, 31)),
        ("12/31/2030 12:00 AM", date(2030, 12, 31)),
        ("2030-12-31 00:00+00:00", datetime(2030, 12, 31, tzinfo=UTC)),
    ],
)
def test_a_spreadsheets_midnight_is_the_whole_day(cell, read):
    (row,) = read_roster(*read_roster_table(saved(f"name,end\nAda,{cell}"))).rows
    assert row.changes.given() == {"expires": read}
