"""The tamper input: real processes and signals, on mock GPIO pins."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from hushgate import Site, SiteError
from hushgate.crypto.custody import holders, read_key
from hushgate.crypto.custody.key_files import is_latched, set_latch
from hushgate.gate import tamper
from hushgate.matching.hands_free import HandsFree
from tests.agent.gate.test_keypad import enter
from tests.fleet import PASSPHRASE
from tests.simulators.broker import HOST, Broker
from tests.simulators.doorway import RELAY, Feed, configure, wait_for
from tests.support import key_file

TAMPER = {"pin": 26}
HOOK = {"command": ["/bin/sh", "-c", 'echo "$HUSHGATE_KIND $HUSHGATE_REASON" >> ../hook.txt']}
# The command line itself. Its case is shut until the file `opened` exists.
GATE = """
import os, sys, threading, time
from gpiozero.pins.mock import MockPin
import hushgate.cli.gate, hushgate.capture.keypad
read = MockPin._get_state
MockPin._get_state = lambda pin: (
    os.path.exists("opened") if pin.info.name == "GPIO26" else read(pin)
)
if "HANG" in os.environ:
    hushgate.cli.gate.TAMPER_EXIT_SECONDS = 1
    hushgate.capture.keypad.Keypad.close = lambda _: time.sleep(600)
hushgate.cli.main()
"""
HOLDER = """
import gc, os, signal, sys, time
from pathlib import Path
from hushgate.crypto.custody import read_key
signal.signal(signal.SIGTERM, signal.SIG_IGN)
folder, how = Path(sys.argv[1]), sys.argv[2]
key = read_key(folder)
read_key(folder)  # Dropping a second copy must not release the first.
if how == "drops":
    del key
if how == "forks" and os.fork():
    del key
    os.write(1, b"ready\\n")
    sys.exit(-os.waitstatus_to_exitcode(os.wait()[1]))
os.write(1, b"ready\\n")  # In one piece, since parent and child share the pipe.
sys.stdin.read()
"""


@pytest.fixture
def start():
    processes = []

    def python(script, *arguments, **environment):
        environment |= {**os.environ, "GPIOZERO_PIN_FACTORY": "mock"}
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        command = [sys.executable, "-c", script, *arguments]
        processes.append(subprocess.Popen(command, env=environment, **pipes))
        return processes[-1]

    yield python
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def pin(monkeypatch):
    monkeypatch.setattr(Device, "pin_factory", MockFactory())
    Device.pin_factory.reset()
    return Device.pin_factory.pin


def copy_of(site, **door):
    """Return a copy whose key this process does not hold, or the gate would kill it."""
    folder = shutil.copytree(site.folder, site.folder.with_name("copy"))
    configure(folder, door=door)
    return folder


def start_gate(start, folder, keypad, **environment):
    return start(GATE, "--site", folder, "gate", "--json", f"keypad:{keypad.name}", **environment)


def heard(process):
    return ((one["kind"], one["reason"]) for one in map(json.loads, process.stdout))


def logged(site):
    return [(event.kind, event.reason) for event in site.events.read()]


def open_case():
    open("opened", "w").close()


@pytest.mark.slow
def test_a_trip_alarms_ends_every_holder_and_no_other_and_latches(
    start, run, kiosk, keypad, tmp_path
):
    folder = copy_of(kiosk, tamper=TAMPER, hook=HOOK)
    gate = start_gate(start, folder, keypad)
    keeps, forks, drops = (start(HOLDER, folder, how) for how in ("keeps", "forks", "drops"))
    of_another_site = start(HOLDER, kiosk.folder, "keeps")
    for process in (keeps, forks, forks, drops, of_another_site):
        assert process.stdout.readline() == b"ready\n"
    assert ("gate", "started") in heard(gate)
    open_case()
    assert [one for one in heard(gate) if one[0] in ("alarm", "fault")] == [("alarm", "tamper")]
    assert [one.wait(20) for one in (gate, keeps, forks)] == [4, -signal.SIGKILL, signal.SIGKILL]
    assert (drops.poll(), of_another_site.poll()) == (None, None)
    assert "alarm tamper" in (tmp_path / "hook.txt").read_text()

    os.unlink("opened")
    for command in (["gate", f"keypad:{keypad.name}"], ["list"]):
        result = run(*command, site="copy")
        assert (result.exit_code, "--rearm" in result.stderr) == (4, True)
    assert "Re-armed" in run("gate", "--rearm", site="copy").stdout
    assert "no tamper alarm" in run("gate", "--rearm", site="copy").stdout
    with Site(folder) as site:
        assert {("alarm", "tamper"), ("admin", "tamper_rearmed")} <= set(logged(site))
        assert site.events.check() == []


def test_a_hung_source_does_not_keep_the_gate_alive(start, kiosk, keypad):
    gate = start_gate(start, copy_of(kiosk, tamper=TAMPER), keypad, HANG="1")
    assert ("gate", "started") in heard(gate)
    open_case()
    assert gate.wait(20) == 4


@pytest.mark.parametrize("custody", ["state", "file", "drive"])
def test_a_paired_gate_that_starts_open_destroys_its_key(run, front, pin, tmp_path, drive, custody):
    front.seal_key(custody, **{"drive": drive} if custody == "drive" else {})
    folder = copy_of(front, tamper=TAMPER | {"destroy_key": True})
    (file,) = (one for one in folder.glob("site.*") if one.suffix != ".toml")
    with file.open("rb") as blocks:
        result = run("gate", "--json", "keypad:absent", site="copy")
        assert set(blocks.read()) == {0}
    assert (result.exit_code, [one["reason"] for one in result.lines]) == (4, ["tamper"])
    assert [one.name for one in folder.glob("site.*")] == ["site.toml"]
    assert "pair it again" in run("gate", "--rearm", site="copy").stderr
    assert custody != "state" or not key_file(front.folder).exists()


def test_a_kiosk_refuses_to_destroy_its_key(kiosk, pin):
    configure(kiosk.folder, door={"tamper": TAMPER | {"destroy_key": True}})
    with Site(kiosk.folder) as site, pytest.raises(SiteError, match="for paired gates"):
        site.gate([Feed("finger")])
    assert read_key(kiosk.folder) == kiosk.key
    assert not is_latched(kiosk.folder)


class Watched:
    """A gate in a thread, with a normally open tamper input."""

    def __init__(self, site, source):
        relay, switch = RELAY | {"pulse_seconds": 60}, TAMPER | {"normally_closed": False}
        configure(site.folder, door={"relay": relay, "tamper": switch})
        site.device.config.refresh()
        self.events, self.reason = [], None
        threading.Thread(target=self._run, args=(site, source), daemon=True).start()
        wait_for(lambda: any(event.reason == "started" for event in self.events))

    def _run(self, site, source):
        try:
            site.gate([source], listener=lambda event, _: self.events.append(event))
        except SiteError as error:
            self.reason = error.reason

    @property
    def decisions(self):
        return [event.reason for event in self.events if event.kind in ("granted", "denied")]


def test_a_trip_ends_an_admission_before_anything_else(kiosk, pin, keypad, monkeypatch):
    relay, levels = pin(RELAY["pin"]), []

    def end_holders(folder):
        levels.append(bool(relay.state))
        return True

    monkeypatch.setattr(tamper, "end_other_holders", end_holders)
    number = kiosk.set_person("Ana", code="493817").number
    gate = Watched(kiosk, f"keypad:{keypad.name}")
    assert enter(gate, keypad, f"{number}*493817") == "code"
    wait_for(lambda: relay.state)
    pin(26).drive_low()
    assert (wait_for(lambda: gate.reason), levels) == ("tampered", [False])
    with pytest.raises(SiteError, match="tamper"):
        kiosk.gate([f"keypad:{keypad.name}"])


def test_a_trip_forgets_who_may_pass_hands_free(kiosk, pin, keypad, monkeypatch):
    forgotten_by = []
    monkeypatch.setattr(tamper, "end_other_holders", lambda _: True)
    monkeypatch.setattr(
        HandsFree, "forget_everyone", lambda _: forgotten_by.append(threading.current_thread())
    )
    gate = Watched(kiosk, f"keypad:{keypad.name}")
    assert not forgotten_by
    pin(26).drive_low()
    assert wait_for(lambda: gate.reason) == "tampered"
    assert len(set(forgotten_by)) == 2  # The input's own thread does not wait for the gate's.


def test_an_unreadable_input_stops_the_gate_without_latching(kiosk, pin, keypad, monkeypatch):
    gate = Watched(kiosk, f"keypad:{keypad.name}")
    monkeypatch.setattr(pin(26), "_get_state", lambda: 1 / 0)
    assert wait_for(lambda: gate.reason) == "tamper_failed"
    assert ("fault", "tamper_failed") in logged(kiosk) and not is_latched(kiosk.folder)


def test_a_gate_whose_door_cannot_start_still_trips(kiosk, pin):
    configure(kiosk.folder, door={"tamper": TAMPER, "hook": {"command": ["./absent"]}})
    kiosk.device.config.refresh()
    with pytest.raises(SiteError, match="tamper input has tripped"):
        kiosk.gate([Feed("finger")])
    assert ("alarm", "tamper") in logged(kiosk) and is_latched(kiosk.folder)


def test_each_step_that_fails_is_reported(start, front, pin, tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    assert start(HOLDER, front.folder, "keeps").stdout.readline() == b"ready\n"
    monkeypatch.setattr(signal, "pidfd_send_signal", refuse)
    monkeypatch.setattr(holders, "END_SECONDS", 0.1)
    monkeypatch.setattr(tamper, "set_latch", refuse)
    os.link(key_file(front.folder), tmp_path / "second name")
    configure(front.folder, door={"tamper": TAMPER | {"destroy_key": True}})
    front.device.config.refresh()
    with pytest.raises(SiteError):
        front.gate([Feed("finger")])
    faults = [reason for kind, reason in logged(front) if kind == "fault"]
    assert faults == ["tamper_not_latched", "key_still_held", "key_not_destroyed"]


def test_rearming_needs_the_key_and_a_recovery_code_does_not_start_the_gate(kiosk):
    code = kiosk.seal_key("passphrase", passphrase=PASSPHRASE).recovery_code
    set_latch(kiosk.folder)
    with pytest.raises(SiteError, match="passphrase is wrong"):
        Site.rearm(kiosk.folder, passphrase="not the passphrase")
    with Site(kiosk.folder, recovery_code=code) as site, pytest.raises(SiteError, match="tamper"):
        site.gate([Feed("finger")])
    assert Site.rearm(kiosk.folder, passphrase=PASSPHRASE)


@pytest.mark.outside
def test_an_alarm_at_start_reaches_the_broker_and_the_hook(kiosk, pin, tmp_path):
    with Broker(tmp_path) as broker, broker.listening("hushgate/door/event") as next_message:
        mqtt = {"host": HOST, "port": broker.port}
        configure(kiosk.folder, door={"tamper": TAMPER, "mqtt": mqtt, "hook": HOOK})
        kiosk.device.config.refresh()
        with pytest.raises(SiteError, match="tripped"):
            kiosk.gate([Feed("finger")])
        assert json.loads(next_message()[1])["reason"] == "tamper"
    assert (tmp_path / "hook.txt").read_text() == "alarm tamper\n"
