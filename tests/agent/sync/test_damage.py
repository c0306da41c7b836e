"""Damage and lack of space, in the places where they once did silent or lasting harm."""

import errno
from pathlib import Path

import pytest

from hushgate import Site, SiteError
from hushgate.store import index
from tests.fleet import PASSPHRASE, enrol, names, pair, recognised, round_trip
from tests.support import sql


def alter(site, statement):
    with site.store.transaction(write=True) as connection:
        connection.execute(statement)


def flip_in_index(site, index):
    site.close()
    path = site.folder / "store.sqlite"
    ((page,),) = sql(path, "SELECT rootpage FROM sqlite_schema WHERE name = ?", index)
    content = bytearray(path.read_bytes())
    content[page * 1024 - 100] ^= 1
    path.write_bytes(content)


def no_space(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_lowered_sequence_hides_no_change_from_a_gate(kiosk, front):
    alter(kiosk, "UPDATE counters SET value = value - 1 WHERE name = 'sequence'")
    kiosk.revoke("Bo")
    round_trip(kiosk, front)
    assert names(front) == ["Ana"]


def test_a_lowered_counter_gives_away_nobodys_place(kiosk):
    alter(kiosk, "UPDATE counters SET value = 0 WHERE name GLOB 'last *'")
    enrol(kiosk, "Chidi", 3)
    assert [recognised(kiosk, number) for number in (1, 2, 3)] == [["Ana"], ["Bo"], ["Chidi"]]


def test_a_revocation_that_a_damaged_index_stops_is_never_confirmed(kiosk, front):
    bo = kiosk.set_person("Bo", card="7")
    round_trip(kiosk, front)
    flip_in_index(front, "sqlite_autoindex_people_1")
    kiosk.revoke("Bo")
    with pytest.raises(SiteError, match="damaged"):
        round_trip(kiosk, front)
    with pytest.raises(SiteError, match="damaged"):
        front.store.person_with_id(bo.id)
    assert not kiosk.gates()[0].up_to_date


def test_a_damaged_index_leaves_no_credential_out_of_a_backup(kiosk):
    flip_in_index(kiosk, "credentials_by_person")
    with pytest.raises(SiteError, match="damaged"):
        kiosk.backup("backup", PASSPHRASE)


def test_the_kiosks_broken_log_holds_up_no_revocation(kiosk, front, stick, run):
    kiosk.revoke("Bo")
    front.events.append("alarm", "forced")
    front.sync(stick)
    kiosk.events.path.write_bytes(b"not a log")
    assert "events of front stay at the gate" in run("sync", stick).stderr
    assert all(front.sync(stick)) and names(front) == ["Ana"]


def test_an_unreadable_receipt_holds_up_no_update(kiosk, front, stick, monkeypatch):
    front.sync(stick)
    kiosk.revoke("Bo")
    real = Path.open

    def worn(path, *arguments, **options):
        if path.suffix == ".receipt":
            raise OSError(errno.EIO, "Input/output error")
        return real(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", worn)
    assert [one.reason for one in kiosk.sync(stick)] == ["unreadable", None]
    assert front.sync(stick)[0] and names(front) == ["Ana"]


def test_a_gate_with_no_room_to_sort_says_so_and_can_try_again(kiosk, stick, monkeypatch):
    for number in range(3, 23):
        enrol(kiosk, f"p{number}", number)
    gate = pair(kiosk, "front", stick, sync=False)
    with monkeypatch.context() as full, pytest.raises(SiteError, match="space"):
        full.setattr(index, "build", no_space)
        gate.sync(stick)
    assert all(gate.sync(stick)) and gate.list() == kiosk.list()


def test_a_credential_id_that_a_restore_used_again_stays_revoked(kiosk, front):
    """Ana's second credential has one ID in two histories."""
    kiosk.backup("first", PASSPHRASE)
    enrol(kiosk, "Ana", 3, replace=True)
    kiosk.backup("abandoned", PASSPHRASE)
    enrol(kiosk, "Ana", 4, replace=True)
    round_trip(kiosk, front)
    Site.restore("first", "second", PASSPHRASE)
    enrol(second := Site("second"), "Ana", 5, replace=True)
    round_trip(second, front)
    Site.restore("abandoned", "third", PASSPHRASE)
    for _ in range(2):
        round_trip(Site("third"), front)
    assert front.list() == Site("third").list() and recognised(front, 5) == []
