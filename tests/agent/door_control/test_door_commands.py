from datetime import timedelta

import pytest
from paho.mqtt import publish

from hushgate import Site
from hushgate.door_control import client as door_client
from hushgate.door_control.protocol import command_topic
from hushgate.door_control.state import Order, take_order
from hushgate.support.operator import acting_as
from tests.fleet import PASSPHRASE, apply, confirm, pair, round_trip, set_tables, update_for
from tests.simulators.broker import HOST, Broker
from tests.simulators.doorway import CLOCK, RELAY, Feed, RunningGate, wait_for


@pytest.fixture
def mqtt(tmp_path, kiosk):
    with Broker(tmp_path) as broker:
        table = {"host": HOST, "port": broker.port}
        set_tables(kiosk, door={"mqtt": table})
        yield table


def running(gate, mqtt):
    return RunningGate(gate.folder, Feed("finger"), door={"relay": RELAY, "mqtt": mqtt})


@pytest.mark.outside
def test_a_paired_gate_obeys_whatever_its_clock_says(kiosk, front, mqtt):
    with running(front, mqtt) as gate, acting_as("desk"):
        CLOCK.set_wall_clock_off(seconds=7200)
        assert kiosk.unlock_door("front")
        assert gate.pulses == 1
        assert kiosk.hold_door("front", timedelta(minutes=10))
        (row,) = kiosk.doors()
        assert (row.mode, row.running, row.paired) == ("held", True, True)
        assert abs(row.held_until - row.last_contact - timedelta(minutes=10)) < timedelta(seconds=5)
        assert all(kiosk.lock_down())
        assert not gate.pin.state
        assert all(kiosk.release_door())
    round_trip(kiosk, front)
    events = [(one.reason, one.operator) for one in kiosk.events.read() if one.kind == "door"]
    reasons = ["unlocked", "held", "hold_ended", "lockdown", "lockdown_ended"]
    assert events == [(reason, "desk") for reason in reasons]
    assert kiosk.doors()[0].running is False


@pytest.mark.outside
def test_a_command_that_the_broker_sends_again_opens_nothing(kiosk, front, mqtt, monkeypatch):
    sent, send = [], door_client.BrokerChannel.send
    monkeypatch.setattr(door_client.BrokerChannel, "send", lambda *a: sent.append(a[2]) or send(*a))
    with running(front, mqtt) as gate, acting_as("Olive Operator"):
        assert kiosk.unlock_door("front")
        wait_for(lambda: not gate.pin.state)
        topic = command_topic(kiosk.settings.door.mqtt, front.store.identity.id)
        messages = [(topic, payload) for payload in (b"", b"unlock", *sent)]
        publish.multiple(messages, hostname=HOST, port=mqtt["port"])
        wait_for(lambda: "stale_command" in gate.reasons("alarm"))
    assert gate.pulses == 1
    assert not any(b"Olive" in payload for payload in sent)


@pytest.mark.outside
def test_a_gate_that_is_away_holds_up_no_other(kiosk, front, stick, mqtt, monkeypatch):
    back = pair(kiosk, "back", stick)
    with running(front, mqtt):
        wait_for(lambda: kiosk.unlock_door("front"))
        monkeypatch.setattr(door_client, "WAIT_FOR_CHALLENGE", 1.0)
        assert [one.outcome for one in kiosk.lock_down()] == ["pending", "obeyed"]
    assert [(one.mode, one.pending) for one in kiosk.doors()] == [
        ("normal", "lockdown"),
        ("lockdown", None),
    ]
    round_trip(kiosk, back)
    assert [(one.mode, one.pending) for one in kiosk.doors()] == [("lockdown", None)] * 2


def test_with_no_broker_a_lockdown_goes_by_update_and_an_unlock_nowhere(kiosk, front):
    assert kiosk.unlock_door("front").outcome == "unreachable"
    assert kiosk.lock_down("front")[0].outcome == "pending"
    assert not kiosk.gates()[0].up_to_date
    round_trip(kiosk, front)
    assert front.device.door_rules.denial(front.person("Ana")) == "lockdown"
    kiosk.release_door("front")
    round_trip(kiosk, front)
    assert front.device.door_rules.denial(front.person("Ana")) is None


@pytest.mark.outside
def test_an_older_update_does_not_lift_a_lockdown(kiosk, front, mqtt):
    with running(front, mqtt):
        assert all(kiosk.release_door("front"))
        earlier = update_for(kiosk, front)
        assert all(kiosk.lock_down("front"))
    apply(front, earlier)
    assert front.doors()[0].mode == "lockdown"


@pytest.mark.outside
def test_only_a_live_command_lifts_a_lockdown_given_at_the_gate(kiosk, front, mqtt):
    front.lock_down()
    confirm(kiosk, front)
    assert kiosk.doors()[0].mode == "lockdown"
    set_tables(kiosk, door={})
    kiosk.release_door("front")
    round_trip(kiosk, front)
    assert kiosk.doors()[0].mode == "lockdown"
    set_tables(kiosk, door={"mqtt": mqtt})
    with running(front, mqtt):
        assert kiosk.release_door("front")[0].mode == "normal"


@pytest.mark.outside
def test_a_kiosk_outranks_an_order_that_it_has_forgotten(kiosk, front, mqtt):
    take_order(front.store, Order(False, 2**50))
    with running(front, mqtt):
        assert kiosk.lock_down("front")[0].mode == "lockdown"


@pytest.mark.parametrize("is_backed_up", [True, False])
def test_a_restore_keeps_lockdowns(kiosk, front, tmp_path, is_backed_up):
    set_tables(kiosk, door={"name": "lobby"})
    steps = [kiosk.lock_down, lambda: kiosk.backup(tmp_path / "backup", PASSPHRASE)]
    for step in steps if is_backed_up else reversed(steps):
        step()
    folder = tmp_path / "new" if is_backed_up else kiosk.folder
    kiosk.close()
    Site.restore(tmp_path / "backup", folder, PASSPHRASE, replace=True)
    with Site(folder) as restored:
        rows = [(one.door, one.mode, one.pending) for one in restored.doors()]
    assert rows == [("front", "normal", "lockdown"), ("lobby", "lockdown", None)]
