import re
from datetime import date
from pathlib import Path

import pytest

from hushgate.cli.hints import explain, with_hint
from hushgate.errors import UsageError
from hushgate.site.roster.reading import RosterFile, read_roster
from hushgate.support.csv_reading import read_table
from hushgate.support.dates import parse_date


def saved(content):
    path = Path("roster.csv")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("top", ["\ufeffScores\r\n\r\n", "sep=~\r\nScores~~\r\n"])
def test_a_table_with_unknown_headings(separator, top):
    text = top + '~ a ~~b\r\n~~~\r\n~ "x\r\ny" ~~1\r\n~z~~2\r\n~w\r\n'
    table = read_table(saved(text.replace("~", separator)))
    assert table == (["a", "b"], [(5, ["x\r\ny", "1"]), (7, ["z", "2"]), (8, ["w", ""])])


def test_synonyms_empty_cells_and_clearing():
    roster = read_roster(
        RosterFile(
            saved(
                "Staff, May\nSURNAME;First name;Group(s);Valid from;End;FC;Card #;Card only;Desk\n"
                "Lee;Ada;Staff, Lab;01/02/2030;31/12/2030;212;7041;Yes;4\nWu;Bo;none;;-;;-\n"
            )
        )
    )
    assert (roster.faults, roster.ignored_columns) == ([], ["Desk"])
    ada, bo = roster.rows
    assert (ada.line, ada.name) == (3, "Ada Lee")
    assert ada.changes == {
        "groups": ("Staff", "Lab"),
        "starts": date(2030, 2, 1),
        "expires": date(2030, 12, 31),
        "card": "13900673",
        "card_alone": True,
    }
    assert bo.changes == {"groups": (), "expires": None, "card": None}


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
    roster = read_roster(RosterFile(saved(f"name,expires,card\n{rows}")))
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
        read_roster(RosterFile(saved(content)))


@pytest.mark.parametrize("card", ["13,900,673", "13900673.0", '="0013900673"', "212/7041"])
def test_card_spellings(card):
    (row,) = read_roster(RosterFile(saved(f"name;card\nAda;{card}"))).rows
    assert row.changes == {"card": "13900673"}


def test_encoding_and_date_order():
    path = saved(b"name,end\nZo\xeb,1/2/30")
    (row,) = read_roster(RosterFile(path, encoding="cp1252"), date_order="mdy").rows
    assert (row.name, row.changes) == ("Zoë", {"expires": date(2030, 1, 2)})


@pytest.mark.parametrize(
    "text", ["2030-12-31T00:00:00Z", "20301231", "31.12.30", "12/31/2030 0:00", "31-Dec-30"]
)
def test_date_spellings(text):
    assert parse_date(text) == date(2030, 12, 31)


@pytest.mark.parametrize("text", ["", "Dec 2030", "31 Dec", "47848", "2030-31-12", "30/02/2030"])
def test_no_date_is_guessed(text):
    with pytest.raises(UsageError):
        parse_date(text)
