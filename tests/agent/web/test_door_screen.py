"""The door screen's server, with a real gate behind it."""

import queue
import socket
import threading
import time
from contextlib import ExitStack

import cv2
import httpx
import numpy as np
import pytest

from hushgate.capture import Frame
from hushgate.capture.frames import Sensor
from hushgate.capture.keypad import INPUT_EVENT, KEYS
from hushgate.capture.live.feed import Feed
from hushgate.config.gate import ScreenSettings
from hushgate.gate.display import Display
from hushgate.support.clock import SYSTEM_CLOCK, Clock
from hushgate.web.screen.app import door_screen, screen_app
from hushgate.web.server import Address, serving

KEY_CODES = {key: code for code, key in KEYS.items()}
RED = np.full((720, 1280, 3), (255, 0, 0), np.uint8)


def red_camera(feed):
    while not feed.stopping.wait(0.03):
        feed.publish(Frame(RED.copy(), taken=time.monotonic()))


def state_once(client, is_wanted):
    deadline = time.monotonic() + 20
    while not is_wanted(state := client.get("/state").json()):
        assert time.monotonic() < deadline, state
        time.sleep(0.02)
    return state


@pytest.fixture
def screen(kiosk, keypad):
    """Starts the kiosk's gate on a camera and a keypad, and returns a client of its screen."""
    kiosk.set_person("Ana", card="1001", card_alone=True)
    kiosk.set_person("Bo", card="1002", card_alone=True)
    kiosk.suspend("Bo")

    def start(**options):
        settings, stop = ScreenSettings(**options), threading.Event()
        display = Display(show_names=settings.show_names)
        url = stack.enter_context(serving(screen_app(display, "front", settings), Address(0)))
        sources = [Feed("camera", Sensor.CAMERA, red_camera, SYSTEM_CLOCK), f"keypad:{keypad.name}"]
        gate = threading.Thread(target=lambda: kiosk.gate(sources, stop=stop, display=display))
        gate.start()
        stack.callback(gate.join)
        stack.callback(stop.set)
        client = stack.enter_context(httpx.Client(base_url=url, trust_env=False))
        client.stop_gate = stop.set
        state_once(client, lambda state: state["mode"] == "normal")
        return client

    with ExitStack() as stack:
        yield start


def present(client, keypad, card):
    before = client.get("/state").json()["message"]
    presses = [(KEY_CODES[key], down) for key in f"{card}\n" for down in (1, 0)]
    keypad.write(b"".join(INPUT_EVENT.pack(0, 0, 1, *one) for one in presses))
    return state_once(client, lambda state: state["message"] not in (None, before))


def test_refusals_are_alike_and_nobody_is_named(screen, keypad):
    client = screen()
    states = [present(client, keypad, card) for card in ("1001", "1002", "9999")]
    for state in states:
        del state["message"]["number"]
    assert states[0]["message"] == {"kind": "granted", "words": ""}
    assert states[1]["message"] == {"kind": "denied", "words": ""}
    assert states[1] == states[2]


def test_a_site_can_ask_for_names_and_has_no_preview_unasked(screen, keypad):
    client = screen(show_names=True)
    assert present(client, keypad, "1001")["message"]["words"] == "Ana"
    assert present(client, keypad, "1002")["message"]["words"] == ""
    assert client.get("/picture").status_code == 404


def test_it_follows_the_mode_and_keeps_nothing_of_a_stopped_gate(screen, keypad, kiosk):
    client = screen(preview=True)
    picture = client.get("/picture")
    pixels = cv2.imdecode(np.frombuffer(picture.content, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert pixels.shape == (360, 640, 3) and np.allclose(pixels, (255, 0, 0), atol=3)
    assert picture.headers["cache-control"] == "no-store"
    present(client, keypad, "1001")
    kiosk.lock_down()
    assert state_once(client, lambda state: state["mode"] == "lockdown")["message"] is None
    present(client, keypad, "1001")
    client.stop_gate()
    assert state_once(client, lambda state: state["mode"] == "away")["message"] is None
    assert client.get("/picture").status_code == 204


def test_it_has_no_other_route_and_no_other_name(screen):
    client = screen(preview=True)
    for path in ("/api/v1/session", "/api/simulator", "/main.js"):
        assert client.get(path).status_code == 404
    assert client.post("/api/simulator/keys", content="1001").status_code == 405
    assert client.get("/picture", headers={"Host": "door.example"}).status_code == 400
    assert client.get("/picture?after=%C2%B2").status_code == 200


def test_a_browser_that_stops_reading_holds_up_no_decision(screen, keypad):
    client = screen(preview=True)
    with socket.socket() as stalled:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stalled.connect(("127.0.0.1", client.base_url.port))
        stalled.sendall(b"GET /picture HTTP/1.1\r\nHost: localhost\r\n\r\n" * 1000)
        assert stalled.recv(12) == b"HTTP/1.1 200"
        for _ in range(3):
            assert present(client, keypad, "1001")["message"]["kind"] == "granted"


def test_a_taken_port_is_reported_and_used_once_it_is_free():
    told = queue.Queue()
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        with door_screen("front", ScreenSettings(port=port), told.put):
            assert f"Cannot listen on port {port}" in told.get(timeout=20)
            holder.close()
            url = told.get(timeout=20).split()[-1]
            assert httpx.get(f"{url}/state", trust_env=False).json()["door"] == "front"


def test_what_a_hung_gate_or_camera_last_showed_runs_out():
    class Stopped(Clock):
        seconds = 0

        def monotonic(self):
            return self.seconds

    display = Display(clock=(clock := Stopped()))
    display.running("normal", ("face",))
    display.show_frame(Frame(RED))
    display.prompt("look_at_camera")
    assert display.picture() is RED
    clock.seconds = 2
    assert display.picture() is None
    assert display.view().message.words == "Now look at the camera."
    clock.seconds = 4
    display.show_frame(Frame(RED))
    assert (display.view().mode, display.view().message, display.picture()) == ("away", None, None)


def test_a_finger_is_never_previewed():
    reader = Feed("reader", Sensor.FINGER_READER, red_camera, SYSTEM_CLOCK)
    display = Display()
    display.running("normal", ("finger",))
    display.watch(reader)
    assert reader.next_frame(10)
    reader.close()
    assert display.picture() is None


@pytest.mark.parametrize(("flags", "is_tried"), [((), True), (("--no-screen",), False)])
def test_the_gate_runs_although_its_screen_cannot(kiosk, run, flags, is_tried):
    clip = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (1280, 720))
    for _ in range(5):
        clip.write(RED)
    clip.release()
    with socket.create_server(("127.0.0.1", 0)) as holder:
        with open(kiosk.folder / "site.toml", "a") as settings:
            settings.write(f"\n[gate.screen]\nport = {holder.getsockname()[1]}\n")
        result = run("gate", "clip.avi", *flags)
    assert result.exit_code == 0
    assert ("runs with no screen" in result.stderr) == is_tried
    assert "started" in [event.reason for event in kiosk.events.read()]
