"""These fill a real tmpfs, which takes root."""

import os
import shutil
from contextlib import suppress

import pytest

from benchmarks.faults.disk import small_disk
from hushgate import Site, SiteError
from tests.console import RunningConsole
from tests.fleet import enrol, names, pair, set_tables
from tests.simulators.broker import HOST, Broker
from tests.simulators.doorway import RELAY, Feed, RunningGate, wait_for
from tests.simulators.following import following

pytestmark = [pytest.mark.outside, pytest.mark.slow]


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as is_mounted:
        if not is_mounted:
            pytest.skip("needs root, to mount a tmpfs")
        yield tmp_path / "disk"


@pytest.fixture
def kiosk(disk):
    with Site.init(disk / "site", modality="finger", walk_up=True) as site:
        for number, name in enumerate(("Ana", "Bo", "Cy")):
            enrol(site, name, number)
        yield site


def fill(disk):
    with (disk / "ballast").open("ab", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(2**16))
    assert not shutil.disk_usage(disk).free


def reserved(site):
    return os.stat(site.folder / "reserve").st_blocks * 512


def test_people_are_shut_out_while_something_keeps_filling_the_disk(disk, kiosk, run):
    with pair(kiosk, "front", disk / "stick") as gate:
        fill(disk)
        with pytest.raises(SiteError, match="nothing was changed"):
            kiosk.add_person("Di")
        for command in (
            ["person", "suspend", "Ana"],
            ["person", "offboard", "Bo"],
            ["revoke", "Cy"],
        ):
            fill(disk)
            assert run(*command, site="disk/site").exit_code == 0
        fill(disk)
        assert kiosk.lock_down("front")[0].outcome == "pending"
        for site in (kiosk, gate, kiosk):
            fill(disk)
            assert all(site.sync(disk / "stick"))
        assert (names(gate), gate.doors()[0].mode) == (["Ana"], "lockdown")
        assert gate.person("Ana").suspended
    logged = {one.reason for one in kiosk.events.read()}
    assert {"suspended", "offboarded", "revoked", "door_lockdown"} <= logged


def test_the_reserve_is_taken_again_when_there_is_room(disk, kiosk):
    whole = reserved(kiosk)
    fill(disk)
    with kiosk.device.reserve.lent():
        fill(disk)
    assert reserved(kiosk) == 0
    (disk / "ballast").unlink()
    Site(kiosk.folder).close()
    assert reserved(kiosk) >= whole > 0


def test_the_console_and_the_broker_need_no_room(disk, kiosk, tmp_path):
    with Broker(tmp_path) as broker, pair(kiosk, "front", disk / "stick") as front:
        mqtt = {"host": HOST, "port": broker.port}
        set_tables(kiosk, door={"mqtt": mqtt})
        with (
            RunningConsole(kiosk) as console,
            RunningGate(front.folder, Feed("finger"), door={"relay": RELAY, "mqtt": mqtt}),
        ):
            admin = console.client("admin")
            wait_for(lambda: kiosk.unlock_door("front"))
            fill(disk)
            assert admin.post("doors/lockdown", json={"all": True}).status_code == 200
            fill(disk)
            assert admin.delete(f"people/{kiosk.person('Ana').id}").is_success
            fill(disk)
            with following(kiosk), following(front):
                wait_for(lambda: names(front) == ["Bo", "Cy"])
        assert front.doors()[0].mode == "lockdown"


def test_a_roster_of_leavers_needs_no_room_and_one_of_newcomers_takes_none(disk, kiosk):
    whole = reserved(kiosk)
    fill(disk)
    with pytest.raises(SiteError, match="nothing was changed"):
        kiosk.roster(b"Name\nDi\n", add=True)
    assert reserved(kiosk) == whole
    fill(disk)
    assert kiosk.roster(b"Name,Status\nAna,inactive\nBo,terminated\nCy,active\n").applied
    assert [one.person.suspended for one in kiosk.list()] == [True, True, False]
