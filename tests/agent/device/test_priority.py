"""An import neither holds up nor undoes a change that shuts someone out."""

import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

import pytest

from hushgate import Site
from hushgate.device import change_log, priority
from tests.console import RunningConsole
from tests.fleet import names, set_tables
from tests.simulators.broker import HOST, Broker
from tests.simulators.doorway import RELAY, Feed, RunningGate, wait_for
from tests.simulators.following import following
from tests.support import FINGERS

pytestmark = pytest.mark.slow
ROSTER = b"Name,Status,Card\nAna,active,1111\nBo,active,2222\nCy,active,3333\n"


@contextmanager
def importing(site):
    """An import that holds the store until the block ends, except while it gives way."""
    is_holding, may_end = threading.Event(), threading.Event()

    def progress(*_):
        is_holding.set()
        while not may_end.wait(0.01):
            site.device.priority.give_way()

    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(site.roster, ROSTER, add=True, resume=True, progress=progress)
        try:
            assert is_holding.wait(20)
            yield result
        finally:
            may_end.set()


@pytest.mark.parametrize("is_shared", [True, False])
def test_an_import_gives_way_and_undoes_nothing(kiosk, is_shared):
    kiosk.set_person("Cy", add=True, card="3333")
    with Site(kiosk.folder) as other, importing(kiosk if is_shared else other) as result:
        kiosk.suspend("Ana")
        kiosk.revoke("Bo")
        kiosk.set_person("Cy", card=None)
    reasons = [one.reason for one in result.result().warnings]
    assert reasons == [*["changed_meanwhile"] * 3, "card_not_enough"]
    ana, cy = (one.person for one in kiosk.list())
    assert (ana.suspended, ana.card, cy.card) == (True, "1111", None)


def test_an_import_stops_at_its_next_step_for_another_process(kiosk):
    command = [sys.executable, "-m", "hushgate", "--site", kiosk.folder, "person", "suspend", "Ana"]
    started, steps = [], []

    def progress(_stage, done, _total):
        steps.append(done)
        if not started:
            started.append(subprocess.Popen(command))
            wait_for(kiosk.device.priority._is_urgent)
            time.sleep(priority.LOOK_SECONDS)

    assert kiosk.roster(ROSTER, add=True, resume=True, progress=progress).applied
    assert (started[0].wait(), steps) == (0, [0, 0, 3])
    assert (kiosk.person("Ana").suspended, names(kiosk)) == (True, ["Ana", "Bo", "Cy"])


def test_a_change_that_waits_for_an_import_does_not_hold_up_the_console(kiosk):
    with RunningConsole(kiosk) as console, ThreadPoolExecutor(1) as pool:
        desk = console.client("desk")
        with importing(console.console.background_site):
            waiting = pool.submit(kiosk.add_person, "Di")
            time.sleep(0.1)
            assert desk.get("people").is_success and not waiting.done()
            assert desk.post(f"people/{kiosk.person('Ana').id}/suspend").is_success
            assert desk.post("doors/lockdown", json={"all": True}).is_success
            assert kiosk.doors()[0].mode == "lockdown"


def test_a_lockdown_shuts_the_door_whatever_holds_the_store(kiosk):
    with RunningGate(kiosk.folder, Feed("finger")) as gate, ThreadPoolExecutor(1) as pool:
        assert kiosk.hold_door("door", timedelta(hours=1))
        with Site(kiosk.folder) as other, other.store.transaction(write=True):
            locking = pool.submit(kiosk.lock_down)
            wait_for(lambda: not gate.pin.state)
        assert all(locking.result())
    assert kiosk.doors()[0].mode == "lockdown"


@pytest.mark.outside
def test_a_suspension_reaches_a_gate_during_an_import(kiosk, front, tmp_path):
    with Broker(tmp_path) as broker:
        door = {"relay": RELAY, "mqtt": {"host": HOST, "port": broker.port}}
        for site in (kiosk, front):
            set_tables(site, door=door)
        with following(kiosk), following(front), Site(kiosk.folder) as other, importing(other):
            kiosk.suspend("Ana")
            wait_for(lambda: front.person("Ana").suspended)
            assert names(front) == ["Ana", "Bo"]


@pytest.mark.outside
def test_an_earlier_lockdown_and_erasure_reach_a_gate_during_an_import(kiosk, front, tmp_path):
    assert kiosk.lock_down("front")[0].outcome == "pending"
    kiosk.revoke("Bo")
    with Broker(tmp_path) as broker:
        for site in (kiosk, front):
            set_tables(site, door={"relay": RELAY, "mqtt": {"host": HOST, "port": broker.port}})
        with following(kiosk), Site(kiosk.folder) as other, importing(other), following(front):
            wait_for(lambda: front.doors()[0].mode == "lockdown")
            assert names(front) == ["Ana"]


def test_a_suspension_does_not_wait_for_an_imports_events(kiosk, monkeypatch):
    monkeypatch.setattr(change_log, "BATCH_EVENTS", 1)
    append, waiting = kiosk.events.append_all, []

    def slow_append(*arguments, **options):
        if not waiting:
            with Site(kiosk.folder) as other:
                other.suspend("Ana")
                waiting.append(len(other.device.changes._unlogged()))
        return append(*arguments, **options)

    monkeypatch.setattr(kiosk.events, "append_all", slow_append)
    kiosk.roster(ROSTER + b"Di,active,4444\n", add=True)
    assert waiting == [5]
    assert [one.reason for one in kiosk.events.read()][-5:] == ["changed"] * 2 + ["added"] * 2 + [
        "suspended"
    ]


def test_a_folder_of_samples_brings_nobody_back(kiosk, tmp_path):
    (folder := tmp_path / "prints").mkdir()
    for name, shape in (("Ana", "loop"), ("Bo", "whorl")):
        shutil.copy(FINGERS / f"probe/{shape}-1.png", folder / f"{name}.png")

    def progress(paths):
        kiosk.suspend("Ana")
        kiosk.revoke("Bo")
        yield from paths

    ana, bo = kiosk.enroll_from_dir(folder, progress=progress, replace=True)
    assert (ana.person.suspended, bo.error.reason) == (True, "changed_meanwhile")
    assert names(kiosk) == ["Ana"]
