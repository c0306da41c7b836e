"""What the gate tells systemd, and the relay after a kill."""

import threading
from contextlib import closing

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from hushgate.gate import watchdog
from hushgate.store import database
from hushgate.support.files import held_alone
from hushgate.support.paths import GATE_LOCK_FILE, STORE_FILE
from tests.simulators.doorway import RELAY, Feed, RunningGate, configure, wait_for


@pytest.fixture
def told(monkeypatch):
    monkeypatch.setattr(watchdog, "_notify", (states := []).append)
    monkeypatch.setattr(watchdog, "FEED_SECONDS", 0.01)
    monkeypatch.setattr(watchdog, "HUNG_SECONDS", 0.2)
    return states


def is_fed(told, after=0.3):
    """By default, look only once a quiet loop has had time to count as hung."""
    threading.Event().wait(after)
    before = len(told)
    threading.Event().wait(0.1)
    return len(told) > before


def test_one_hung_loop_ends_the_feeding_until_it_ends(told):
    release = threading.Event()
    with closing(dog := watchdog.Watchdog(lambda: 0)):
        threading.Thread(target=lambda: (dog.step(), release.wait())).start()
        threading.Thread(target=dog.start).start()
        try:
            assert not is_fed(told)
        finally:
            release.set()
        wait_for(lambda: dog.step() or is_fed(told, after=0))
    assert told[0] == "READY=1" and "STOPPING=1" in told


def test_a_gate_that_waits_for_the_store_is_not_hung(told, finger_site):
    with (
        RunningGate(finger_site.folder, Feed("finger")) as gate,
        closing(database.FORMAT.connect(finger_site.folder / STORE_FILE, finger_site.key)) as other,
    ):
        wait_for(lambda: "READY=1" in told)  # The watchdog starts a moment after the gate.
        other.execute("BEGIN EXCLUSIVE")
        wait_for(lambda: gate.site.store.last_wait > 0)
        wait_for(lambda: is_fed(told))
        other.execute("ROLLBACK")


@pytest.mark.parametrize("active_low", [False, True])
def test_the_relay_is_turned_off_with_no_key_and_a_broken_site(
    finger_site, run, monkeypatch, active_low
):
    folder = finger_site.folder
    configure(folder, door={"relay": RELAY | {"active_low": active_low}})
    finger_site.device.config.refresh()
    (folder / "site.toml").write_text("[[[")
    (folder / "site.sealed").write_text("")
    monkeypatch.setattr(Device, "pin_factory", factory := MockFactory())
    pin = factory.pin(RELAY["pin"])
    pin.function, pin.state = "output", not active_low
    pin.clear_states()
    with held_alone(folder / GATE_LOCK_FILE, ""):
        assert run("gate", "--relay-off", site=folder).exit_code == 4
    assert pin.state != active_low
    assert run("gate", "--relay-off", site=folder).exit_code == 0
    assert [one.state for one in pin.states][:2] == [not active_low, active_low]
