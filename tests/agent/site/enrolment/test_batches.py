"""Badges in bulk, from a folder or a roster."""

import errno
import os
import shutil
from pathlib import Path

import msgspec
import pytest

from hushgate import Site, SiteError, UsageError
from hushgate.credentials import lettering
from hushgate.credentials.badge_pictures import Caption, read_badge
from hushgate.credentials.issuing import open_badge
from hushgate.site.enrolment import badge_output, batches
from hushgate.site.enrolment.enrolling import PreparedEnrolment
from tests.support import FINGERS

PEOPLE = {"Ana": "loop", "Bo": "whorl", "Cy": "arch"}
ROSTER = ("roster", "staff.csv", "--add", "--photos", "photos")


def add_photo(name, finger):
    shutil.copy(FINGERS / "enrol" / finger / "1.png", f"photos/{name}.png")


@pytest.fixture
def site():
    Path("photos").mkdir()
    for name, finger in PEOPLE.items():
        add_photo(name, finger)
    Path("staff.csv").write_text("Name,Employee ID\nAna,11\nBo,12\nCy,13\n")
    with Site.init("site", modality="finger") as site:
        yield site


@pytest.fixture
def sheets(monkeypatch):
    """The badges and captions of each sheet that is drawn."""
    drawn, draw = [], badge_output.badge_sheet

    def record(badges, layout):
        drawn.append(badges)
        return draw(badges, layout)

    monkeypatch.setattr(badge_output, "badge_sheet", record)
    return drawn


def enrolled(site):
    return sorted(one.person.name for one in site.list() if one.credentials)


def holders(site, folder):
    claims = {one.name: open_badge(site.store, read_badge(one)) for one in Path(folder).iterdir()}
    return {name: claim and claim.person.name for name, claim in claims.items()}


def before_saving(monkeypatch, name, act):
    save = PreparedEnrolment.save

    def late(self, **options):
        if self.name == name:
            act()
        return save(self, **options)

    monkeypatch.setattr(PreparedEnrolment, "save", late)


def raising(error):
    def act(*_):
        raise error

    return act


def test_a_folder_of_private_pictures_each_opens_its_own_record(site, run):
    done = run("enroll", "--from-dir", "photos", "--badges", "out", "--json")
    assert [line["enrolled"] for line in done.lines] == [True] * 3 and "HG2" not in done.output
    assert holders(site, "out") == {"Ana.png": "Ana", "Bo.png": "Bo", "Cy.png": "Cy"}
    assert [os.stat(one).st_mode & 0o777 for one in ("out", "out/Ana.png")] == [0o700, 0o600]
    assert site.verify("photos/Ana.png", badge="out/Ana.png")
    assert not site.verify("photos/Ana.png", badge="out/Bo.png")
    assert all(site.enroll_from_dir("photos", badges="out", replace=True))
    after = holders(site, "out")
    assert (len(after), after["Ana.png"], after["Ana (2).png"]) == (6, None, "Ana")


def test_a_roster_makes_a_sheet_once_and_later_only_for_newcomers(site, run, sheets):
    assert run(*ROSTER, "--badges", "a.PDF", "--dry-run").exit_code == 0
    assert not site.list() and not Path("a.PDF").exists()
    done = run(*ROSTER, "--badges", "a.PDF", "--json")
    assert done.exit_code == 0 and "badge_sheet" not in done.stdout
    first = Path("a.PDF").read_bytes()
    assert first.startswith(b"%PDF") and os.stat("a.PDF").st_mode & 0o777 == 0o600
    (sheet,) = sheets
    assert all(Caption.of(open_badge(site.store, badge).person) == text for badge, text in sheet)
    assert run(*ROSTER, "--badges", "a.PDF").exit_code == 0
    assert Path("a.PDF").read_bytes() == first
    add_photo("Di", "tented-arch")
    Path("staff.csv").write_text("Name,Employee ID\nAna,11\nDi,14\n")
    assert run(*ROSTER, "--badges", "a.PDF").exit_code == 2 and len(site.list()) == 3
    dry = run(*ROSTER, "--badges", "b.pdf", "--dry-run", "--json").lines[0]
    assert [one["reason"] for one in dry["warnings"]] == ["duplicates_unchecked"]
    said = run(*ROSTER, "--badges", "b.pdf", "--stickers").stderr
    assert said.count("nothing can check") == 1
    assert [text for _, text in sheets[-1]] == [Caption("Di", "ID 14")]
    assert Path("a.PDF").read_bytes() == first


def test_a_sheet_in_memory_is_in_no_repr_or_json(site):
    result = site.roster("staff.csv", add=True, photos="photos", badges=True)
    assert result.badge_sheet.startswith(b"%PDF")
    assert "sheet" not in repr(result) and b"sheet" not in msgspec.json.encode(result)
    again = site.enroll_from_dir("photos", badges=True, replace=True)
    assert again.badge_sheet.startswith(b"%PDF") and not any(one.badge_text for one in again)


def test_what_would_refuse_everyone_changes_nothing(site, run, monkeypatch):
    for command in ROSTER, ("enroll", "--from-dir", "photos"):
        refused = run(*command)
        assert refused.exit_code == 5 and "--badges OUT.pdf" in refused.stderr
    Path("link").symlink_to("site")
    Path("dangling.pdf").symlink_to("elsewhere")
    for out in "site", "site/a.pdf", "link/out", "no/a.pdf", "staff.csv", "dangling.pdf":
        assert run(*ROSTER, "--badges", out).exit_code == 2
    assert run(*ROSTER, "--badges", "out", "--stickers").exit_code == 2
    assert run("roster", "staff.csv", "--add", "--badges", "a.pdf").exit_code == 2
    monkeypatch.setattr(batches, "MAX_BADGES_AT_ONCE", 2)
    with pytest.raises(UsageError, match="at most 2"):
        site.roster("staff.csv", add=True, photos="photos", badges=True)
    assert not site.list()


def test_namesakes_and_odd_names_get_files_of_their_own(site):
    rows = "Name,Employee ID,Photo\nAl Li,1,Ana.png\nAL LI,2/b,Bo.png\n../a/b,3,Cy.png"
    assert site.roster(rows.encode(), add=True, photos="photos", badges="out")
    assert set(holders(site, "out")) == {"Al Li.png", "AL LI (ID 2_b).png", "_._a_b.png"}


def test_duplicates_are_found_in_the_batch_and_among_walk_up_records(site, finger_site_elsewhere):
    shutil.copy(FINGERS / "probe/loop-1.png", "photos/Di.png")
    *others, di = site.enroll_from_dir("photos", badges="out")
    assert all(others) and "in this batch as Ana" in str(di.error) and len(os.listdir("out")) == 3
    assert all(site.enroll_from_dir("photos", badges=True, replace=True, allow_similar=True))
    results = finger_site_elsewhere.enroll_from_dir("photos", badges="none.pdf")
    assert {one.error.reason for one in results} == {"duplicate"} and not Path("none.pdf").exists()


@pytest.fixture
def finger_site_elsewhere():
    with Site.init("other", modality="finger", walk_up=True) as site:
        for name, finger in PEOPLE.items():
            site.enroll(finger, f"photos/{name}.png")
        yield site


def test_a_batch_of_faces_finds_the_duplicates_that_a_walk_up_site_finds(face_models, people):
    Path("faces").mkdir()
    for letter, (_, photos, probes) in zip("abcd", people, strict=False):
        shutil.copytree(photos[0].parent, f"faces/first {letter}")
        Path(f"faces/second {letter}").mkdir()
        shutil.copy(probes[0], f"faces/second {letter}")
    with Site.init("site", modality="face", models=face_models, walk_up=True) as site:
        with_badges = site.enroll_from_dir("faces", badges=True)
    with Site.init("other", modality="face", models=face_models, walk_up=True) as site:
        walk_up = site.enroll_from_dir("faces")
    ours, theirs = (
        [bool(one) or one.error.reason for one in all_] for all_ in (with_badges, walk_up)
    )
    assert ours == theirs and ours[:4] == [True] * 4 and ours.count("duplicate") >= 3


def test_one_person_under_two_spellings_gets_one_badge(site):
    site.add_person("Ana", employee_id="11")
    add_photo("11", "tented-arch")
    results = site.enroll_from_dir("photos", badges="out", replace=True)
    assert [one.error.reason for one in results if not one] == ["name_taken"]
    assert holders(site, "out") == {"Ana.png": "Ana", "Bo.png": "Bo", "Cy.png": "Cy"}


@pytest.mark.parametrize(("out", "files_that_fit"), [("a.pdf", 0), ("out", 2)])
def test_a_full_disk_enrols_nobody_and_leaves_no_badge(site, monkeypatch, out, files_that_fit):
    flushed = []

    def fsync(handle):
        flushed.append(handle)
        if len(flushed) == files_that_fit + 1:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(SiteError, match=r"No space.*Nobody was enrolled"):
        site.enroll_from_dir("photos", badges=out)
    assert not site.list() and not Path(out).exists()


def test_all_are_written_before_the_first_is_saved_and_an_interrupt_removes_the_rest(
    site, monkeypatch
):
    seen = []
    before_saving(monkeypatch, "Ana", lambda: seen.extend(os.listdir("out")))
    before_saving(monkeypatch, "Bo", raising(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        site.enroll_from_dir("photos", badges="out")
    assert len(seen) == 3 and enrolled(site) == ["Ana"]
    assert holders(site, "out") == {"Ana.png": "Ana"}


def test_a_fault_of_the_store_still_returns_the_badges_of_those_saved(site, monkeypatch, sheets):
    before_saving(monkeypatch, "Bo", raising(SiteError("cannot_write", "The disk is full.")))
    results = site.enroll_from_dir("photos", badges=True)
    assert list(map(bool, results)) == [True, False, False] and results.badge_sheet
    assert [text.name for _, text in sheets[-1]] == enrolled(site) == ["Ana"]


def test_a_name_that_cannot_be_printed_is_told_first_and_gets_a_number(site, monkeypatch, sheets):
    monkeypatch.setattr(lettering, "_system_font", lambda _: None)
    add_photo("王伟", "tented-arch")
    told = []
    results = site.enroll_from_dir(
        "photos", badges="a.pdf", prompt=lambda message: told.append((message, enrolled(site)))
    )
    ((message, saved_by_then),) = told
    assert "fonts-noto-cjk" in message and not saved_by_then
    assert "name_not_printed" in [one.reason for one in results[-1].warnings]
    assert sheets[-1][-1][1] == Caption("王伟", f"No. {results[-1].person.number}")
