"""A broker or a hook that stalls costs the door neither time nor memory."""

import os
import subprocess
import threading
import time
import tracemalloc

import pytest

from hushgate.door import Cue
from tests.simulators.broker import HOST, StalledBroker

# Large, so that few are needed to fill the kernel's buffers.
PROMPT = {"message": "x" * 8000}
HOOK = {"command": ["sh", "-c", "echo $$ > pid; exec sleep 60"], "timeout_seconds": 300}


def ends_within(seconds, work):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(seconds)
    return not thread.is_alive()


def connected(make_door, broker, **more):
    door = make_door(mqtt={"host": HOST, "port": broker.port}, **more)
    assert broker.accepted.wait(10)
    time.sleep(0.5)
    return door


def test_a_stalled_broker_is_dropped_before_memory_grows(make_door, reports):
    with StalledBroker() as broker:
        door = connected(make_door, broker)
        tracemalloc.start()
        try:
            for _ in range(5000):
                door.prompt(Cue.NEXT_STEP, PROMPT)
            held, _ = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
        assert held < 16e6
        assert reports.next() == ("fault", "broker_offline")
        assert reports.next() == ("recovered", "broker_offline")


@pytest.mark.slow
def test_the_door_works_and_closes_while_both_stall(make_door, gpio_line, tmp_path, eventually):
    def use():
        for _ in range(900):
            door.prompt(Cue.NEXT_STEP, PROMPT)
        for _ in range(100):
            door.publish({"kind": "alarm"})
        door.refuse()
        door.lock()
        door.admit(None)

    with StalledBroker() as broker:
        door = connected(make_door, broker, hook=HOOK, relay={"pin": 17, "pulse_seconds": 60})
        assert ends_within(10, use)
        assert gpio_line(17).state
        assert eventually((tmp_path / "pid").exists)
        assert ends_within(7, door.close)
        assert not gpio_line(17).state
        with pytest.raises(ProcessLookupError):
            os.kill(int((tmp_path / "pid").read_text()), 0)


@pytest.mark.parametrize("tls", [False, True])
def test_a_broker_that_never_answers_does_not_hold_up_closing(make_door, tls):
    with StalledBroker(answers=False) as broker:
        door = make_door(mqtt={"host": HOST, "port": broker.port, "tls": tls})
        assert broker.accepted.wait(10)
        assert ends_within(5, door.close)


def test_a_hook_that_outlives_its_kill_does_not_hold_up_closing(make_door, monkeypatch, eventually):
    started, start = [], subprocess.Popen

    def note(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    monkeypatch.setattr(subprocess, "Popen", note)
    monkeypatch.setattr(os, "killpg", lambda *_: None)
    door = make_door(hook=HOOK)
    door.publish({"kind": "alarm"})
    assert eventually(lambda: started)
    try:
        assert ends_within(7, door.close)
    finally:
        started[0].kill()
