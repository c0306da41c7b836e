"""Each change at the kiosk reaches a running gate through mosquitto, and its door shows it."""

from datetime import timedelta

import pytest

from hushgate.door_control import client as door_client
from tests.agent.gate.test_keypad import enter
from tests.fleet import names, round_trip, set_tables
from tests.simulators.broker import HOST, Broker
from tests.simulators.doorway import RELAY, RunningGate, wait_for
from tests.simulators.following import following

pytestmark = [pytest.mark.outside, pytest.mark.slow]
ANA, BO = "1111", "2222"


@pytest.fixture
def broker(tmp_path):
    """It is not started."""
    return Broker(tmp_path)


@pytest.fixture
def gate(kiosk, front, keypad, broker):
    mqtt = {"host": HOST, "port": broker.port}
    set_tables(kiosk, door={"mqtt": mqtt})
    for name, card in (("Ana", ANA), ("Bo", BO)):
        kiosk.set_person(name, card=card, card_alone=True)
    round_trip(kiosk, front)
    return RunningGate(front.folder, f"keypad:{keypad.name}", door={"relay": RELAY, "mqtt": mqtt})


@pytest.mark.parametrize("has_typo", [False, True])
@pytest.mark.parametrize(
    ("change", "reason"),
    [("suspend", "suspended"), ("offboard", "unknown_card"), ("revoke", "unknown_card")],
)
def test_someone_is_shut_out(kiosk, front, gate, keypad, broker, change, reason, has_typo):
    with broker, gate, following(kiosk), following(front):
        assert enter(gate, keypad, ANA) == "card"
        wait_for(lambda: gate.pulses == 1 and not gate.pin.state)
        ana = front.person("Ana").id
        assert front.store.credential_ids(ana)
        if has_typo:
            (kiosk.folder / "site.toml").write_text("[rules")
        getattr(kiosk, change)("Ana")
        wait_for(lambda: kiosk.gates()[0].up_to_date)
        assert (enter(gate, keypad, ANA), gate.pulses) == (reason, 1)
        assert (enter(gate, keypad, BO), gate.pulses) == ("card", 2)
    assert bool(front.store.credential_ids(ana)) is (change == "suspend")
    assert change != "revoke" or names(front) == ["Bo"]


@pytest.mark.parametrize("has_typo", [False, True])
def test_a_pending_lockdown_locks_a_held_door(
    kiosk, front, gate, keypad, broker, monkeypatch, has_typo
):
    if has_typo:
        (kiosk.folder / "site.toml").write_text("[rules")
    monkeypatch.setattr(door_client, "WAIT_FOR_CHALLENGE", 0.3)
    with gate:
        assert front.hold_door("front", timedelta(hours=1))
        assert kiosk.lock_down("front")[0].outcome == "pending"
        assert gate.pin.state
        with broker, following(kiosk), following(front):
            wait_for(lambda: not gate.pin.state)
            assert (enter(gate, keypad, BO), gate.pulses) == ("lockdown", 1)
            wait_for(
                lambda: [(one.mode, one.pending) for one in kiosk.doors()] == [("lockdown", None)]
            )
