"""A restore must not widen the rules, or any setting that decides who gets in."""

import shutil
import time
from datetime import date

import pytest

from hushgate import Site
from tests.fleet import PASSPHRASE, names, round_trip, set_tables

WIDE = {
    "groups": {"temps": {}, "cleaners": {"doors": ["front"]}},
    "doors": {"front": {"open_hours": ["mon-fri 08:00-18:00"]}},
}
NARROW = {
    "holidays": [date(2031, 1, 1)],
    "groups": {"temps": {"doors": ["lobby"]}, "new": {}},
    "doors": {"front": {"open_hours": ["mon-sat 09:00-19:00"]}},
}


@pytest.fixture
def narrowed(kiosk, front):
    set_tables(kiosk, rules=WIDE)
    kiosk.set_person("Ana", groups=["temps"])
    round_trip(kiosk, front)
    kiosk.backup("backup", PASSPHRASE)
    set_tables(kiosk, rules=NARROW)


def check_is_narrow(site):
    assert site.rules.groups["temps"].doors == ("lobby",) and "cleaners" not in site.rules.groups
    assert site.rules.schedules["front"].open_hours == ("mon,tue,wed,thu,fri 09:00-18:00",)
    assert site.rules.holidays == {date(2031, 1, 1)}


@pytest.mark.slow
@pytest.mark.parametrize(
    "source", ["replaced", "no store", "typo", "cut short", "kiosk", "gate", "update"]
)
def test_from_each_source(narrowed, kiosk, front, stick, source):
    kiosk.sync(stick)
    kiosk.close()
    if source == "gate":
        front.sync(stick)
    elif source == "no store":
        (kiosk.folder / "store.sqlite").write_bytes(b"worn out")
    elif source == "typo":
        (kiosk.folder / "site.toml").write_text("[")
    elif source == "cut short":
        (kiosk.folder / "replaced-x").mkdir()
        shutil.move(kiosk.folder / "site.toml", kiosk.folder / "replaced-x")
    places = {"kiosk": [kiosk.folder], "gate": [front.folder], "update": [stick]}.get(source, ())
    folder = "new" if places else kiosk.folder
    done = Site.restore("backup", folder, PASSPHRASE, replace=True, revocations_from=places)
    assert any(line.startswith("rules.groups.temps: ") for line in done.settings)
    with Site(folder) as site:
        check_is_narrow(site)
        assert "new" not in site.rules.groups


def test_the_command_lists_the_difference_and_it_can_be_undone(narrowed, kiosk, front, run):
    round_trip(kiosk, front)
    set_tables(
        kiosk,
        stranger_rate=0.0001,
        walk_up=False,
        gate={"least_live": 0.9, "hands_free_hours": 8},
        door={"hook": {"command": ["notify", "a-secret"]}},
        retention={"grace_days": 90},
    )
    said = run("restore", "backup", "--replace", input=PASSPHRASE).stdout
    assert "stranger_rate: now 0.0001; in the backup 0.0005; later 0.0001" in said
    assert "rules.groups.new: now none" in said and "door.hook.command" in said
    assert "a-secret" not in said and "models" not in said
    with Site(kiosk.folder) as site:
        own = site.settings
        assert (own.stranger_rate, own.walk_up, own.retention.grace_days) == (0.0001, False, 90)
        assert (own.gate.min_liveness, own.gate.hands_free_hours) == (0.9, 0)
        site.set_group("temps", doors=None)
        round_trip(site, front)
        assert names(front) == ["Ana"] and site.rules.groups["temps"].doors is None


def test_a_gate_keeps_its_rules_narrow_and_teaches_its_kiosk_once(narrowed, kiosk, front):
    round_trip(kiosk, front)
    Site.restore("backup", "new", PASSPHRASE)
    with Site("new") as site:
        site.set_group("guests", doors=["front"])
        round_trip(site, front)
        check_is_narrow(front)
        check_is_narrow(site)
        site.set_group("temps", doors=["front"])
        for _ in range(2):
            round_trip(site, front)
        assert front.rules.groups == site.rules.groups and "guests" in front.rules.groups
        assert names(front) == ["Ana"] and site.gates()[0].up_to_date


@pytest.mark.parametrize("present", ["another site", "an older copy"])
def test_only_this_sites_later_rules_count(kiosk, present):
    set_tables(kiosk, rules=NARROW)
    shutil.copytree(kiosk.folder, "an older copy")
    set_tables(kiosk, rules=WIDE)
    kiosk.set_person("Ana", groups=["temps"])
    kiosk.backup("backup", PASSPHRASE)
    Site.init("another site", modality="finger").close()
    assert Site.restore("backup", present, PASSPHRASE, replace=True).settings == ()
    with Site(present) as site:
        assert site.rules == kiosk.rules


@pytest.mark.parametrize(("backed_up", "later"), [(0, 48), (48, 0), (72, 48)])
def test_no_limit_on_silence_is_the_widest(kiosk, backed_up, later):
    set_tables(kiosk, gate={"most_offline_hours": backed_up})
    kiosk.backup("backup", PASSPHRASE)
    set_tables(kiosk, gate={"most_offline_hours": later})
    Site.restore("backup", kiosk.folder, PASSPHRASE, replace=True)
    with Site(kiosk.folder) as site:
        assert site.settings.gate.max_offline_hours == 48


def test_people_are_not_named_again_to_a_broker_or_on_a_screen(kiosk):
    for is_named in (True, False):
        mqtt = {"host": "127.0.0.1", "person_ids": is_named}
        set_tables(kiosk, door={"mqtt": mqtt}, gate={"screen": {"show_names": is_named}})
        if is_named:
            kiosk.backup("backup", PASSPHRASE)
    Site.restore("backup", kiosk.folder, PASSPHRASE, replace=True)
    with Site(kiosk.folder) as site:
        assert not (site.settings.door.mqtt.person_ids or site.settings.gate.screen.show_names)


@pytest.mark.parametrize("named", [None, "Europe/Paris"])
def test_hours_do_not_shift_on_a_machine_in_another_zone(kiosk, front, named):
    set_tables(kiosk, rules={"timezone": named} if named else {})
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", "Pacific/Chatham")
            time.tzset()
            kiosk.backup("backup", PASSPHRASE)
    finally:
        time.tzset()
    notes = Site.restore("backup", "new", PASSPHRASE).notes
    assert any("Pacific/Chatham" in note for note in notes) == (not named)
    with Site("new") as site:
        round_trip(site, front)
        assert site.rules.timezone == front.rules.timezone == (named or "Pacific/Chatham")
