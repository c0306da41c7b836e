"""Pairing through a real mosquitto on loopback."""

import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from hushgate import RefusedError, Site, SiteError, UsageError
from hushgate.support.mqtt import MqttSettings
from hushgate.sync import mqtt_pairing
from tests.fleet import names, round_trip, set_tables
from tests.simulators.broker import HOST, Broker


@pytest.fixture
def broker(tmp_path, kiosk):
    with Broker(tmp_path) as running:
        set_tables(kiosk, door={"mqtt": {"host": HOST, "port": running.port}})
        yield MqttSettings(HOST, running.port)


@contextmanager
def inviting(kiosk, *doors):
    """Yields the join codes by door, and the future list of paired doors."""
    shown, stop = queue.Queue(), threading.Event()
    with ThreadPoolExecutor() as pool:
        done = pool.submit(
            kiosk.pair_over_mqtt, doors, show_code=lambda *one: shown.put(one), stop=stop
        )
        try:
            yield dict(shown.get(timeout=10) for _ in doors), done
        finally:
            stop.set()


def test_each_code_pairs_its_own_door_however_it_is_typed(kiosk, broker):
    with inviting(kiosk, "front", "back") as (codes, done):
        typed = codes["back"].lower().replace("-", " ").replace("o", "0")
        shown = []
        assert Site.join_over_mqtt("b", broker, typed, show_code=shown.append) == "back"
        with Site("b", recovery_code=shown[0]) as gate:
            assert gate.key_custody().kind == "state"
        assert Site.join_over_mqtt("f", broker, codes["front"]) == "front"
        assert done.result(20) == ["front", "back"]
    with Site("b") as gate:
        assert gate.settings.door.mqtt == broker
        assert gate.link.confirmation is None and gate.link.confirmed
        assert round_trip(kiosk, gate)
        assert names(gate) == ["Ana", "Bo"]


def test_a_wrong_or_used_code_pairs_nothing(kiosk, broker, monkeypatch):
    with inviting(kiosk, "front", "back") as (codes, _):
        Site.join_over_mqtt("first", broker, codes["front"])
        monkeypatch.setattr(mqtt_pairing, "KIOSK_SILENCE", 1)
        for code in (codes["front"], mqtt_pairing.new_join_code()):
            with pytest.raises(SiteError, match="No kiosk answers"):
                Site.join_over_mqtt("second", broker, code)
    assert [gate.door for gate in kiosk.gates()] == ["front"]


def test_a_client_that_knows_the_topic_but_not_the_code_is_not_heard(kiosk, broker, monkeypatch):
    with inviting(kiosk, "front") as (codes, _):
        box = mqtt_pairing.SecretBox(bytes(32))
        monkeypatch.setattr(mqtt_pairing, "SecretBox", lambda _: box)
        monkeypatch.setattr(mqtt_pairing, "KIOSK_SILENCE", 1.5)
        with pytest.raises(SiteError, match="No kiosk answers"):
            Site.join_over_mqtt("gate", broker, codes["front"])
    assert kiosk.gates() == []


def test_mistakes_are_named_before_any_wait(kiosk, front):
    with pytest.raises(UsageError, match="no broker"):
        kiosk.pair_over_mqtt(["back"], show_code=print)
    with pytest.raises(UsageError, match="20 letters"):
        Site.join_over_mqtt("gate", MqttSettings(HOST), "ABCD")
    set_tables(kiosk, door={"mqtt": {"host": HOST}})
    with pytest.raises(RefusedError, match="already paired"):
        kiosk.pair_over_mqtt(["Front"], show_code=print)
