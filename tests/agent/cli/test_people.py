import json
from datetime import date, timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from hushgate.support.clock import SYSTEM_CLOCK
from tests.simulators.doorway import configure
from tests.support import FINGERS, site_bytes

LOOP = FINGERS / "probe/loop-1.png"


@pytest.fixture
def site(finger_site):
    configure(finger_site.folder, rules={"groups": {"Staff": {}, "everyone": {}}})
    return finger_site


def test_set_rename_and_export(site, run):
    assert (
        run("person", "set", "loop", "--groups", "staff", "--expires", "3 Jan 2020").exit_code == 0
    )
    refused = run("verify", "--json", LOOP)
    assert (refused.exit_code, refused.lines[0]["reason"]) == (5, "expired")
    assert run("person", "set", "loop", "--groups", "stuff").exit_code == 2
    assert run("person", "set", "loop", "--starts", "2021-01-01").exit_code == 2
    assert run("person", "set", "loop", "--expires", "none", "--card", "1:2").exit_code == 0
    assert run("person", "set", "arch", "--card", "065538").exit_code == 5
    assert run("person", "rename", "loop", "ARCH").exit_code == 5
    assert run("person", "rename", "loop", "Zoë").exit_code == 0
    assert site.verify(LOOP).person == "Zoë"
    exported = json.loads(run("person", "export", "Zoë").stdout)
    assert (exported["groups"], exported["card"]) == (["Staff"], "65538")
    assert [event["reason"] for event in exported["events"]] == ["enrolled", *["changed"] * 3]


def test_a_roster_applies_whole_or_not_at_all(site, run):
    site.set_person("loop", card="1")
    site.set_person("arch", card="2")
    good = "Name;Groups;Expires;Card\nLoop;staff;31.12.2030;2\narch;;;1\n"
    Path("good.csv").write_text(good)
    Path("bad.csv").write_text(good + "Nobody;;;\nwhorl;visitors;;\n")
    before = site.list()
    bad = run("roster", "bad.csv")
    assert (bad.exit_code, "Line 4 (Nobody)" in bad.stderr, "Line 5" in bad.stderr) == (
        2,
        True,
        True,
    )
    assert "arch: card" in run("roster", "good.csv", "--dry-run").stdout
    assert site.list() == before
    assert run("roster", "good.csv").exit_code == 0
    loop = site.person("loop")
    assert (loop.groups, loop.expires, loop.card) == (("Staff",), date(2030, 12, 31), "2")


def test_a_site_can_require_consent(site, run):
    configure(site.folder, consent={"notice": "2026-1", "term_days": 365, "required": True})
    enrol = ("enroll", "Ana", FINGERS / "probe/stranger-loop.png")
    assert run(*enrol).exit_code == 5
    assert run(*enrol, "--consent").exit_code == 0
    consent = site.person("Ana").consent
    assert (consent.notice, consent.term_days, consent.explicit) == ("2026-1", 365, True)


def test_purging_says_who_waits_for_a_gap_and_takes_the_operators_word(site, run):
    long_ago = SYSTEM_CLOCK.whole_seconds() - timedelta(40)
    gone = site.set_person(site.rename("loop", "Long Gone").id, expires=long_ago.date())
    site.store.save_person(replace(gone, end_entered=long_ago))
    site.set_person("arch", expires=long_ago.date())
    assert run("purge", "--dry-run").stdout == "Long Gone\n"
    with site.device.state.editing() as state:
        state.last_purge = long_ago
    waiting = run("purge")
    assert (waiting.exit_code, len(site.list())) == (0, 4) and "1 more" in waiting.stderr
    assert (run("purge", "--clock-is-right").exit_code, len(site.list())) == (0, 3)
    assert run("purge").exit_code == 0
    assert b"Long Gone" not in site_bytes(site.folder)
