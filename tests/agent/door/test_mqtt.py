import json
import subprocess
import sys

import pytest

from hushgate.door import Cue
from hushgate.support.mqtt import topic_level
from tests.simulators.broker import HOST, Broker, system_program

EVENT = {"time": "t", "door": "door", "kind": "alarm", "reason": "forced", "person_id": None}


def test_names_become_one_distinct_topic_level():
    levels = [topic_level(name) for name in ("a-b", "a/b", "a+b", "#", "正门", "后门")]
    assert len(set(levels)) == 6
    assert all(level.replace("-", "").isalnum() and level.isascii() for level in levels)


@pytest.mark.outside
def test_events_discovery_and_availability(make_door, tmp_path):
    with Broker(tmp_path) as broker:
        with broker.listening("hushgate/door/event") as heard:
            door = make_door(mqtt={"host": HOST, "port": broker.port}, contact={"pin": 24})
            door.publish({**EVENT, "name": "Ana"})
            assert json.loads(heard()[1]) == EVENT
        with broker.listening("#") as heard:
            kept = dict(heard() for _ in range(4))
            door.close()
            assert heard() == ("hushgate/door/status", "offline")
    entities = [json.loads(text) for topic, text in kept.items() if topic.endswith("/config")]
    (contact,) = [entity for entity in entities if entity.get("device_class") == "door"]
    assert kept[contact["state_topic"]] == contact["payload_on"]
    assert kept[contact["availability_topic"]] == "online"
    assert not any("command_topic" in entity for entity in entities)


@pytest.mark.outside
def test_a_killed_gate_shows_as_offline(tmp_path):
    code = (
        "import sys, pathlib; from hushgate.door import Door;"
        "from hushgate.config import door as s;"
        f"mqtt = s.MqttSettings({HOST!r}, int(sys.argv[1]));"
        "Door(s.DoorSettings(mqtt=mqtt), pathlib.Path(), print); sys.stdin.read()"
    )
    with Broker(tmp_path) as broker, broker.listening("+/+/status") as heard:
        command = [sys.executable, "-c", code, str(broker.port)]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as gate:
            assert heard()[1] == "online"
            gate.kill()
        assert heard()[1] == "offline"


@pytest.mark.outside
def test_the_door_works_without_its_broker(make_door, tmp_path, gpio_line, reports):
    broker = Broker(tmp_path)
    door = make_door(mqtt={"host": HOST, "port": broker.port}, relay={"pin": 17})
    assert reports.next() == ("fault", "broker_offline")
    door.publish({**EVENT, "reason": "stale"})
    door.admit(None)
    assert gpio_line(17).state
    with broker, broker.listening("+/+/event") as heard:
        assert reports.next() == ("recovered", "broker_offline")
        door.publish(EVENT)
        assert json.loads(heard()[1]) == EVENT


@pytest.mark.outside
@pytest.mark.parametrize("flaw", [None, "login", "certificate"])
def test_tls_and_a_password(make_door, tmp_path, reports, flaw):
    request = "req -x509 -newkey ed25519 -nodes -keyout tls.key -out ca.pem -subj /CN=broker"
    names = f"subjectAltName=IP:{HOST}"
    subprocess.run([system_program("openssl"), *request.split(), "-addext", names], check=True)
    add_user = [system_program("mosquitto_passwd"), "-c", "-b", "users", "gate", "pw"]
    subprocess.run(add_user, check=True)
    (tmp_path / "secret").write_text("wrong\n" if flaw == "login" else "pw\n")
    guards = ["certfile ca.pem", "keyfile tls.key", "password_file users"]
    with Broker(tmp_path, guards) as broker, broker.listening("+/+/status") as heard:
        mqtt = {"host": HOST, "port": broker.guarded_port, "tls": True}
        mqtt |= {"username": "gate", "password_file": "secret"}
        make_door(mqtt=mqtt if flaw == "certificate" else {**mqtt, "ca_file": "ca.pem"})
        if flaw:
            assert reports.next() == ("fault", f"broker_{flaw}")
        else:
            assert heard()[1] == "online"


@pytest.mark.outside
def test_a_prompt_has_its_own_topic_and_signal_and_opens_nothing(make_door, gpio_line, tmp_path):
    prompt = {"time": "t", "door": "door", "reason": "too_far", "message": "Come closer."}
    lines = {"relay": 17, "green_led": 5, "red_led": 6, "buzzer": 7}
    with Broker(tmp_path) as broker, broker.listening("hushgate/door/prompt") as heard:
        with broker.listening("hushgate/door/status") as status:
            outputs = {name: {"pin": line} for name, line in lines.items()}
            door = make_door(mqtt={"host": HOST, "port": broker.port}, **outputs)
            assert status()[1] == "online"
        door.prompt(Cue.TRY_AGAIN, {**prompt, "person_id": "p1"})
        assert json.loads(heard()[1]) == prompt
    was_on = [any(one.state for one in gpio_line(line).states) for line in lines.values()]
    assert was_on == [False, True, True, True]


@pytest.mark.outside
@pytest.mark.parametrize(("more", "heard_id"), [({}, None), ({"person_ids": True}, "p1")])
def test_the_broker_learns_who_came_only_if_asked(make_door, tmp_path, more, heard_id):
    with Broker(tmp_path) as broker, broker.listening("hushgate/door/event") as heard:
        door = make_door(mqtt={"host": HOST, "port": broker.port, **more})
        door.publish({**EVENT, "person_id": "p1", "person": "Ana", "operator": "Bo"})
        assert json.loads(heard()[1]) == {**EVENT, "person_id": heard_id}
