"""A broker's password crosses no network in clear, unless the settings ask for that."""

import pytest

from hushgate.support import mqtt
from tests import fleet
from tests.agent.gate.test_keypad import enter
from tests.simulators.broker import HOST, StalledBroker
from tests.simulators.doorway import RELAY, RunningGate, wait_for

LOGIN = {"username": "gate", "password_file": "mqtt.pass"}


@pytest.mark.parametrize(
    ("host", "more", "is_refused"),
    [
        ("broker.example", LOGIN, True),
        ("192.0.2.7", LOGIN, True),
        ("127.0.0.1.example", LOGIN, True),
        ("localhost.example", LOGIN, True),
        ("broker.example", LOGIN | {"port": 8883}, True),
        ("broker.example", LOGIN | {"tls": True}, False),
        ("broker.example", LOGIN | {"password_in_clear": True}, False),
        ("broker.example", {"username": "gate"}, False),
        ("LocalHost", LOGIN, False),
        ("127.0.0.2", LOGIN, False),
        ("::1", LOGIN, False),
    ],
)
def test_which_settings_are_refused(host, more, is_refused):
    assert (mqtt.MqttSettings(host, **more).refusal is not None) == is_refused


@pytest.fixture
def broker(monkeypatch):
    """On loopback, but taken to be across a network."""
    monkeypatch.setattr(mqtt, "_is_loopback", lambda host: False)
    with StalledBroker() as broker:
        yield broker


def use(broker, site, **more):
    (site.folder / "mqtt.pass").write_text("pw\n")
    table = {"host": HOST, "port": broker.port, **LOGIN, **more}
    fleet.set_tables(site, door=(door := {"mqtt": table, "relay": RELAY}))
    return door


def test_the_door_works_and_says_why_it_has_no_broker(kiosk, front, broker, keypad):
    number = kiosk.set_person("Ana", code="493817").number
    fleet.round_trip(kiosk, front)
    with RunningGate(front.folder, f"keypad:{keypad.name}", door=use(broker, front)) as gate:
        wait_for(lambda: gate.reasons("fault") == ["password_in_clear"])
        assert enter(gate, keypad, f"{number}*493817") == "code"
        wait_for(lambda: gate.pulses)
    assert not broker.accepted.is_set()


def test_no_command_connects_and_a_lockdown_is_still_saved(run, kiosk, front, broker):
    use(broker, kiosk)
    for words in ("sync", "sync --follow", "pair mqtt back", "door lockdown front", "doctor"):
        result = run(*words.split())
        assert result.exit_code == 4 and "network would see its password" in result.output, words
    assert "pending" in run("door", "lockdown", "front", "--json").stdout
    assert not broker.accepted.is_set()


def test_it_is_sent_once_that_is_asked_for(make_door, broker, tmp_path):
    (tmp_path / "mqtt.pass").write_text("pw\n")
    make_door(mqtt={"host": HOST, "port": broker.port, **LOGIN, "password_in_clear": True})
    assert broker.accepted.wait(10)
