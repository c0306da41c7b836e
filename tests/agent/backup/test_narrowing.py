"""A restore must not bring back access that was taken away after the backup."""

from datetime import date

import pytest

from hushgate import Site
from hushgate.events import database
from hushgate.sync import access_records
from tests.fleet import (
    PASSPHRASE,
    apply,
    confirm,
    enrol,
    names,
    pair,
    round_trip,
    set_tables,
    update_for,
)
from tests.support import ShiftedClock

GROUPS = {"staff": {"doors": ["front"]}, "remote": {"doors": []}}


@pytest.fixture
def narrowed(kiosk, front):
    """After the backup, Ana's card and code are replaced, Bo moves away, and Chidi expires."""
    enrol(kiosk, "Chidi", 3)
    set_tables(kiosk, rules={"groups": GROUPS})
    for name in names(kiosk):
        kiosk.set_person(name, groups=["staff"])
    kiosk.set_person("Ana", card="7", card_alone=True, code="471108")
    round_trip(kiosk, front)
    kiosk.backup("backup", PASSPHRASE)
    kiosk.set_person("Ana", card="8", code="580213")
    kiosk.set_person("Bo", groups=["remote"])
    kiosk.set_person("Chidi", expires=date(2020, 1, 1))


def check_is_narrow(site):
    ana = site.person("Ana")
    assert (ana.card, ana.code, ana.groups) == (None, None, ("staff",))
    assert "Bo" not in names(site) or site.person("Bo").groups == ()
    assert site.person("Chidi").expires == date(2020, 1, 1)


@pytest.mark.slow
@pytest.mark.parametrize("source", ["replaced", "kiosk", "gate", "update"])
def test_from_each_source(narrowed, kiosk, front, stick, source):
    kiosk.sync(stick)
    if source == "gate":
        front.sync(stick)
    places = {"kiosk": [kiosk.folder], "gate": [front.folder], "update": [stick]}.get(source, ())
    folder = kiosk.folder if source == "replaced" else "new"
    done = Site.restore("backup", folder, PASSPHRASE, replace=True, revocations_from=places)
    assert (done.narrowed, done.paired) == (3, ("front",))
    is_kiosk_read = source in ("replaced", "kiosk")
    assert any("could not be read" in line for line in done.may_be_lost) != is_kiosk_read
    with Site(folder) as site:
        check_is_narrow(site)


def test_a_gate_keeps_it_narrow_and_teaches_its_kiosk_once(narrowed, kiosk, front):
    round_trip(kiosk, front)
    assert Site.restore("backup", "new", PASSPHRASE).narrowed == 0
    with Site("new") as site:
        round_trip(site, front)
        check_is_narrow(front)
        check_is_narrow(site)
        site.set_person("Ana", card="9")
        for _ in range(3):
            round_trip(site, front)
        assert [front.person("Ana").card, site.person("Ana").card] == ["9", "9"]
        assert site.gates()[0].up_to_date


def test_an_edit_before_the_first_sync_does_not_hide_the_rest(narrowed, kiosk, front):
    round_trip(kiosk, front)
    Site.restore("backup", "new", PASSPHRASE)
    with Site("new") as site:
        site.rename("Chidi", "Chi")
        for _ in range(2):
            round_trip(site, front)
        assert front.device.door_rules.denial(front.person("Chi")) == "expired"


@pytest.mark.parametrize("restores", [1, 2])
def test_an_edit_before_the_first_sync_opens_no_door_meanwhile(narrowed, kiosk, front, restores):
    round_trip(kiosk, front)
    for number in range(restores):
        Site.restore("backup", f"new{number}", PASSPHRASE)
        with Site(f"new{number}") as site:
            site.set_person("Chidi", employee_id=f"E{number}")
            apply(front, update_for(site, front))
        check_is_narrow(front)
    with Site(f"new{number}") as site:
        confirm(site, front)
        check_is_narrow(site)
        site.set_person("Chidi", expires=None)
        round_trip(site, front)
    assert front.device.door_rules.denial(front.person("Chidi")) is None


def test_a_gate_cannot_take_access_away_with_an_old_record(kiosk, front):
    old = access_records.sign(kiosk.store, kiosk.person("Ana"))
    kiosk.set_person("Ana", card="7")
    forged = front.store.identity.sign(old.content, access_records.LABEL)
    for record in (old, forged):
        front.store.documents.put("returned access x", access_records.Returned(record, 2**60))
        round_trip(kiosk, front)
        assert kiosk.person("Ana").card == "7"


def test_an_unsigned_log_row_revokes_nobody(kiosk):
    kiosk.backup("backup", PASSPHRASE)
    kiosk.set_person("Bo", card="7")
    with database.transaction(kiosk.events.path, kiosk.key, write=True) as connection:
        forged = "CAST(replace(CAST(record AS TEXT), 'changed', 'revoked') AS BLOB)"
        connection.execute(f"UPDATE events SET record = {forged}")
    assert [one.reason for one in kiosk.events.read()] == ["revoked"]
    assert Site.restore("backup", kiosk.folder, PASSPHRASE, replace=True).people == 2


def test_a_gate_that_is_not_trusted_again_is_unpaired_as_stolen(kiosk, front, stick, run):
    pair(kiosk, "back", stick)
    kiosk.backup("backup", PASSPHRASE)
    done = Site.restore("backup", "new", PASSPHRASE, trust_gate=lambda door: door == "front")
    with Site("new") as site:
        assert (done.paired, len(site.store.hashing_keys())) == (("front",), 2)
    said = run("restore", "backup", site="other", input=PASSPHRASE).stdout
    assert "gate of back is paired again" in said and "has their old access" in said


def test_a_gate_teaches_its_kiosk_of_someone_who_is_no_longer_sent_there(kiosk, front, stick):
    enrol(kiosk, "Chidi", 3)
    set_tables(kiosk, rules={"groups": GROUPS})
    kiosk.set_person("Chidi", groups=["remote"])
    kiosk.backup("backup", PASSPHRASE)
    kiosk.set_person("Chidi", groups=["staff"])
    round_trip(kiosk, front)
    Site.restore("backup", "new", PASSPHRASE)
    with Site("new") as site:
        round_trip(site, front)
        assert site.person("Chidi").groups == ()
        site.set_person("Chidi", groups=["remote"])
        site.sync(stick, full=True)
        round_trip(site, front)
        assert site.person("Chidi").groups == ("remote",)


def test_a_log_that_outlives_its_store_names_who_was_changed(narrowed, kiosk):
    kiosk.close()
    (kiosk.folder / "store.sqlite").unlink()
    done = Site.restore("backup", kiosk.folder, PASSPHRASE, replace=True)
    assert done.may_be_lost[-1] == "Its log shows changes to: Ana, Bo, Chidi."


def test_a_second_restore_still_asks_for_what_the_first_one_lost(narrowed, kiosk, front):
    round_trip(kiosk, front)
    Site.restore("backup", "new", PASSPHRASE)
    with Site("new") as site:
        site.set_person("Chidi", employee_id="E7")
        site.backup("second", PASSPHRASE)
    Site.restore("second", "newer", PASSPHRASE)
    with Site("newer") as site:
        round_trip(site, front)
        check_is_narrow(site)


def test_a_restore_by_a_slow_clock_still_asks_for_what_was_lost(kiosk, front):
    kiosk.backup("backup", PASSPHRASE)
    Site.restore("backup", "first", PASSPHRASE)
    with Site("first") as site:
        site.suspend("Ana")
        round_trip(site, front)
    clock = ShiftedClock()
    clock.set_wall_clock_off(days=1)
    Site.restore("backup", "second", PASSPHRASE, clock=clock)
    with Site("second") as site:
        site.suspend("Bo")
    clock.set_wall_clock_off(days=-400)
    Site.restore("backup", "second", PASSPHRASE, replace=True, clock=clock)
    with Site("second") as site:
        site.set_person("Ana", employee_id="E1")
        round_trip(site, front)
        assert front.person("Ana").suspended and site.person("Ana").suspended


def test_a_site_that_was_rotated_after_the_backup_is_still_believed(narrowed, kiosk):
    enrol(kiosk, "Ana", 4, replace=True)
    kiosk.rotate_key()
    kiosk.set_group("staff", hours=["mon"])
    done = Site.restore("backup", kiosk.folder, PASSPHRASE, replace=True)
    with Site(kiosk.folder) as site:
        check_is_narrow(site)
        assert (done.revocations, site.rules.groups["staff"].hours) == (1, ("mon",))
