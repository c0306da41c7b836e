"""A leaver's row shuts the right person out, however HR writes it, or is refused by name."""

from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from hushgate import Site
from hushgate.errors import RefusedError, UsageError
from hushgate.policy.retention import is_due

NIKI = "\u0646\u06cc\u06a9\u06cc \u06a9\u06cc\u0627\u0646\u06cc"
NIKI_IN_ARABIC_FORMS = NIKI.replace("\u06cc", "\u064a").replace("\u06a9", "\u0643")
SAMIR = "\u0633\u0645\u064a\u0631 \u062d\u062f\u0627\u062f"


@pytest.fixture
def site(tmp_path):
    with Site.init(tmp_path / "site", modality="finger", walk_up=True) as site:
        site.set_timezone("UTC")
        site.set_person("Orla Finch", add=True, card="7300", card_alone=True)
        yield site


def load(site, text, **options):
    return site.roster(text.encode(), **options)


def is_due_in(site, days, name="Orla Finch"):
    cutoff = datetime.now(UTC) + timedelta(days - site.settings.retention.grace_days)
    return is_due(site.person(name), cutoff, UTC)


@pytest.mark.parametrize(
    ("known", "written"),
    [
        ("Renée Muñoz", "RENEE MUNOZ"),
        ("Renee Munoz", "Muñoz, Renée"),
        ("I\u015f\u0131l K\u0131l\u0131ç", "IŞIL KILIÇ"),
        ("İpek Öz", "ipek oz"),
        ("Łucja Søren-Weiß", "LUCJA SOREN WEISS"),
        ("Sean O\u2019Neil", "Sean ONeil"),
        (NIKI, NIKI_IN_ARABIC_FORMS),
        (SAMIR, f"\u202b{SAMIR}\u202c"),
        (SAMIR, f"\u200f\u2067{SAMIR}\u2069"),
        (SAMIR, SAMIR.replace("\u0645", "\u0645\u0650\u0640")),
    ],
)
def test_another_form_of_the_letters_is_the_same_person(site, known, written):
    site.set_person(known, add=True, card="1")
    assert load(site, f'Name,Status\n"{written}",inactive', add=True)
    assert site.person(known).suspended and len(site.list()) == 2


@pytest.mark.parametrize("cells", ["active,,", "inactive,,", "terminated,,7", ",2021-01-01,"])
@pytest.mark.parametrize(
    ("known", "written"),
    [
        ("Liam Dorr", "Liam J. Dorr"),
        ("Liam James Dorr", "Liam Dorr"),
        ("Liam Dorr", "L. Dorr"),
        ("Liam Dorr", "Dr Liam Dorr Jr."),
        ("Liam Dorr", "Laim Dorr"),
        ("Jörg Müller", "Joerg Mueller"),
        ("Li Wei", "Wei Li"),
        ("Mary Ann Lee", "Maryann Lee"),
    ],
)
def test_a_name_much_like_a_known_one_is_refused_with_it(site, known, written, cells):
    site.set_person(known, add=True)
    (fault,) = load(site, f"Name,Status,Last day,Staff no\n{written},{cells}", add=True).faults
    assert (fault.reason, known in fault.message) == ("similar_name", True)
    assert len(site.list()) == 2


def test_a_leaver_under_a_nickname_or_in_another_script_is_not_added(site):
    for row in ("Lala Finch,left,", "Orla Brandt,inactive,7", "奥拉,left,7"):
        assert (
            "Orla Finch" in load(site, f"Name,Status,Staff no\n{row}", add=True).faults[0].message
        )
    assert load(site, "Name,Status\n奥拉,inactive", add=True).faults[0].reason == "unknown_leaver"
    result = load(site, "Name,Status,Staff no\nBo Wu,inactive,7", add=True)
    assert [one.reason for one in result.warnings] == ["not_added"] and len(site.list()) == 1


def test_a_file_that_lists_both_says_that_they_are_two(site):
    assert load(site, "Name\nOrla Finch\nOrla J. Finch", add=True) and len(site.list()) == 2


def test_different_accents_make_different_people(site):
    site.set_person("Lê Hùng", add=True)
    assert not load(site, "Name,Status\nLê Hưng,inactive", add=True)
    assert not site.person("Lê Hùng").suspended


def test_a_twin_from_an_earlier_import_does_not_hide_the_real_person(site):
    site.suspend(site.set_person("Orla J. Finch", add=True).id)
    (fault,) = load(site, "Name,Status\nOrla J. Finch,inactive").faults
    assert "Orla Finch" in fault.message


def test_hr_may_go_on_listing_someone_who_was_erased(site):
    result = load(site, "Name,Status\nOrla Finch,active\nBo Wu,terminated", add=True)
    assert result.applied and len(site.list()) == 1


def test_only_the_exact_name_offboards(site):
    assert load(site, "Name,Status\nÓrla Finch,offboarded").faults[0].reason == "similar_name"
    assert site.person("Orla Finch").card == "7300"


@pytest.mark.parametrize(
    ("heading", "cell", "has_left"),
    [
        ("Status", "Terminated", True),
        ("Status", "Laid off", True),
        ("Status", "ex-employee", True),
        ("Leaver", "Y", True),
        ("Status,Card status", "Resigned,Active", True),
        ("Status", "inactive", False),
        ("Status", "On leave", False),
        ("Card status", "lost", False),
        ("userAccountControl", "514", False),
        ("userAccountControl", "66050", False),
        ("userAccountControl", "0x202", False),
    ],
)
def test_only_a_word_for_having_left_starts_the_grace_period(site, heading, cell, has_left):
    assert load(site, f"Name,{heading}\nOrla Finch,{cell}")
    assert site.person("Orla Finch").suspended and site.person("Orla Finch").card == "7300"
    assert (is_due_in(site, 29), is_due_in(site, 31)) == (False, has_left)


@pytest.mark.parametrize("flags", ["512", "66048"])
def test_an_enabled_account_stays_active(site, flags):
    assert load(site, f"Name,userAccountControl\nOrla Finch,{flags}").changes == ()


def test_leaving_is_dated_once_and_can_be_taken_back(site):
    file = "Name,Status\nOrla Finch,terminated"
    assert "30 days" in load(site, file).warnings[0].message
    assert load(site, file).changes == load(site, site.export_roster()).changes == ()
    assert load(site, "Name,Status\nOrla Finch,inactive").warnings[0].reason == "left"
    assert load(site, "Name,Status\nOrla Finch,active")
    assert site.person("Orla Finch").suspended and not is_due_in(site, 31)
    load(site, file)
    assert not site.resume("Orla Finch").suspended and not is_due_in(site, 31)


def test_the_same_roster_does_not_restart_the_grace_period(site):
    file = "Name,Expires,Last day,Status\nOrla Finch,2090-01-01,2021-01-01,left"
    assert load(site, file)
    earlier = datetime.now(UTC).replace(microsecond=0) - timedelta(20)
    site.store.save_person(replace(site.person("Orla Finch"), end_entered=earlier, left=earlier))
    assert load(site, file).changes == () and is_due_in(site, 11)


def test_the_commands_show_how_a_date_was_read(site, run):
    Path("r.csv").write_text("Name,Expires\nOrla Finch,12/31/99")
    done = run("roster", "r.csv")
    assert "expires none -> 1999-12-31" in done.stdout and "has passed" in done.stderr
    assert "1998-12-31" in run("person", "set", "Orla Finch", "--expires", "12/31/98").stderr


@pytest.mark.parametrize("written", ["31 Jan 2090 5pm", "31 Jan 2090 17:00 GMT"])
def test_an_end_keeps_its_time(site, written):
    assert load(site, f"Name,Expires\nOrla Finch,{written}")
    assert site.person("Orla Finch").local_end == datetime(2090, 1, 31, 17)
    assert site.set_person("Bo", add=True, expires=written).end_time == time(17)


def test_apply_is_held_to_its_review(site):
    file = "Name,Card\nOrla Finch,7300\nBo Wu,1"
    review = load(site, file, add=True, dry_run=True).review
    site.set_person("Orla Finch", card="9")
    with pytest.raises(RefusedError, match="review"):
        load(site, file, add=True, if_review=review)
    assert [one.person.card for one in site.list()] == ["9"]
    site.set_person("Orla Finch", card="7300", card_alone=False)  # The file has no such column.
    assert load(site, file, add=True, if_review=review).applied
    assert not site.person("Orla Finch").card_alone


def test_two_columns_of_one_heading_each_have_their_meaning(site):
    file = "Name,Estado,Estado\nOrla Finch,yes,no"
    with pytest.raises(UsageError, match=r"Estado \(2\)"):
        load(site, file, columns={"Estado": "status"})
    assert load(site, file, columns={"Estado": "left", "Estado (2)": "ignore"})
    assert site.person("Orla Finch").left


def test_digits_of_any_script(site):
    persian = str.maketrans("0123456789", "".join(map(chr, range(0x6F0, 0x6FA))))
    row = "Orla Finch,\u200f1042,212:7041,2090/12/31,0".translate(persian)
    assert load(site, f"Name,Staff no,Card,Expires,Active\n{row}")
    orla = site.person("1042")
    assert (orla.card, orla.expires, orla.suspended) == ("13900673", date(2090, 12, 31), True)


@pytest.mark.parametrize("heading", ["Employee ID", "Groups", "Card", "Last day"])
@pytest.mark.parametrize("error", ["#REF!", "#NAME?", "#DIV/0!", "#BEZUG!", "#####", "Err:502"])
def test_a_spreadsheets_error_is_no_value(site, heading, error):
    (fault,) = load(site, f"Name,{heading}\nOrla Finch,{error}").faults
    assert "spreadsheet's error" in fault.message


@pytest.mark.parametrize("group", ["Lab|Stores", "Lab; Stores", "Lab, Stores", 'The "Lab"', "None"])
def test_a_group_comes_back_from_an_export(site, group):
    for name in ("Lab", "Stores", group):
        site.set_group(name, doors=["lobby"])
    groups = site.set_person("Orla Finch", groups=[group, "Lab"]).groups
    exported = site.export_roster()
    site.set_person("Orla Finch", groups=[])
    assert load(site, exported) and site.person("Orla Finch").groups == groups


def test_an_unquoted_group_with_two_readings_is_refused(site):
    file = "Name,Groups\nOrla Finch,Lab|Stores"
    site.set_group("Lab|Stores", doors=["lobby"])
    assert load(site, file) and site.person("Orla Finch").groups == ("Lab|Stores",)
    for name in ("Lab", "Stores"):
        site.set_group(name, doors=["lab"])
    assert "double quotes" in load(site, file).faults[0].message
