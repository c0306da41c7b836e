import json
from contextlib import ExitStack

import pytest

from hushgate.web.routes import events
from tests.console import RunningConsole
from tests.simulators.doorway import RELAY, Feed, RunningGate, wait_for

DOOR = "北門 / A?b#c"


def test_each_command_says_whether_the_gate_obeyed(finger_site):
    gate = RunningGate(finger_site.folder, Feed("finger"), door={"relay": RELAY, "name": DOOR})
    with RunningConsole(finger_site) as console:
        desk = console.client("desk")

        def send(verb, **body):
            answer = desk.post(f"doors/{verb}", json=body)
            result = answer.json()
            result = result[0] if isinstance(result, list) else result
            return answer.status_code, result.get("outcome") or result["reason"]

        assert send("unlock", door=DOOR) == (503, "unreachable")
        assert send("lockdown", all=True) == (207, "pending")
        with gate:
            assert send("unlock", door=DOOR) == (409, "refused")
            assert send("normal", door=DOOR) == (200, "obeyed")
            for verb in ("lockdown", "normal", "unlock", "hold"):
                assert send(verb) == (400, "bad_request")
            assert send("hold", door=DOOR) == (400, "bad_request")
            assert send("unlock", door="back") == (404, "unknown_door")
            viewer = console.client("viewer")
            assert viewer.post("doors/unlock", json={"door": DOOR}).status_code == 403
            assert gate.pulses == 0
            assert send("hold", door=DOOR, minutes=5) == (200, "obeyed")
            assert gate.pin.state
            wait_for(lambda: viewer.get("doors").json()[0]["mode"] == "held")
            assert viewer.get("doors").json()[0]["door"] == DOOR


def next_message(lines):
    fields = {}
    while line := next(lines):
        name, _, value = line.partition(": ")
        fields[name] = value
    return fields


def test_a_stream_resumes_where_it_was_cut(kiosk, console):
    viewer = console.client("viewer")
    with viewer.stream("GET", "events/stream") as answer:
        assert answer.headers["content-type"].startswith("text/event-stream")
        lines = answer.iter_lines()
        assert "data" not in next_message(lines)
        kiosk.suspend("Ana")
        message = next_message(lines)
    assert json.loads(message["data"])["person"] == "Ana"
    kiosk.suspend("Bo")
    kiosk.resume("Bo")
    with viewer.stream("GET", "events/stream", headers={"Last-Event-ID": message["id"]}) as answer:
        lines = answer.iter_lines()
        missed = [json.loads(next_message(lines)["data"]) for _ in range(2)]
    assert [(row["person"], row["reason"]) for row in missed] == [
        ("Bo", "suspended"),
        ("Bo", "resumed"),
    ]
    assert viewer.get("events/stream", headers={"Last-Event-ID": "?"}).status_code == 400


@pytest.mark.parametrize("cause", ["withdrawn", "closing"])
def test_a_stream_ends_with_its_token_or_its_server(kiosk, console, cause):
    with console.client("viewer").stream("GET", "events/stream") as answer:
        lines = answer.iter_lines()
        next_message(lines)
        if cause == "withdrawn":
            kiosk.operators.remove("token", "viewer")
        else:
            console.console.closing.set()
        assert list(lines) == []


def test_streams_are_capped_and_a_closed_one_frees_its_place(console, monkeypatch):
    monkeypatch.setattr(events, "MAX_STREAMS", 2)
    viewer = console.client("viewer")
    with ExitStack() as opened:
        answers = [opened.enter_context(viewer.stream("GET", "events/stream")) for _ in range(3)]
        assert [one.status_code for one in answers] == [200, 200, 429]
    wait_for(lambda: console.console.streams == 0)
