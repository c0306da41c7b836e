"""Silent, stalled and slow clients, over real sockets on loopback, with and without TLS."""

import json
import socket
import ssl
import subprocess
import threading
import time
from contextlib import ExitStack, suppress

import httpx
import pytest

from hushgate.config.gate import ScreenSettings
from hushgate.gate.display import Display
from hushgate.site.operators import Operators
from hushgate.web import connections
from hushgate.web.app import console_app
from hushgate.web.connections import MAX_CONNECTIONS
from hushgate.web.screen.app import screen_app
from hushgate.web.server import Address, serving
from tests.console import PASSWORD
from tests.simulators.broker import system_program
from tests.simulators.doorway import RELAY, Feed, RunningGate, wait_for

PATIENCE = 0.5


def head(route, length, token=""):
    method, path = route.split()
    lines = [f"{method} /api/v1/{path} HTTP/1.1", "Host: localhost", f"Content-Length: {length}"]
    return "\r\n".join([*lines, *[f"Authorization: Bearer {token}"] * bool(token), "\r\n"]).encode()


class Served(ExitStack):
    def __init__(self, app, address):
        super().__init__()
        self.url = httpx.URL(self.enter_context(serving(app, address)))
        self.tls = address.certificate and ssl.create_default_context(cafile=address.certificate)

    def client(self, token=None, source="127.0.0.1"):
        transport = httpx.HTTPTransport(verify=self.tls or False, local_address=source)
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        options = {"transport": transport, "headers": headers, "trust_env": False, "timeout": 15}
        return self.enter_context(httpx.Client(base_url=self.url.join("/api/v1/"), **options))

    def connect(self, words=None, source="127.0.0.1"):
        """With no `words`, it does not even begin a handshake."""
        link = socket.create_connection((self.url.host, self.url.port), 15, (source, 0))
        if self.tls and words is not None:
            link = self.tls.wrap_socket(link, server_hostname=self.url.host)
        if words:
            link.sendall(words)
        return self.enter_context(link)


def wait_until_dropped(link):
    """The socket's own timeout fails the test."""
    with suppress(ConnectionError, ssl.SSLError):
        while link.recv(65536):
            pass


@pytest.fixture(params=["plain", pytest.param("TLS", marks=pytest.mark.outside)])
def address(request, tmp_path):
    if request.param == "plain":
        return Address(0)
    options = "req -x509 -newkey ed25519 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    command = [system_program("openssl"), *options.split(), "-keyout", "key", "-out", "cert"]
    subprocess.run(command, check=True, capture_output=True, cwd=tmp_path)
    return Address(0, certificate=tmp_path / "cert", key=tmp_path / "key")


@pytest.fixture
def served(console, address):
    with Served(console_app(console.console), address) as server:
        yield server
        console.console.closing.set()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", PATIENCE)
    monkeypatch.setattr(connections, "TICK_SECONDS", PATIENCE / 10)


@pytest.mark.slow
@pytest.mark.usefixtures("impatient")
def test_the_console_drops_whoever_stalls(served, console, kiosk):
    upload = head("POST verify", 2**21, kiosk.operators.add_token("upload", "desk")) + b"x" * 9999
    refused = head("POST verify", 2**21) + b"x"
    for link in [served.connect(one) for one in (None, b"", b"GET /", upload, refused)]:
        wait_until_dropped(link)
    wait_for(lambda: console.console.large_bodies == 0)
    dripping = served.connect(b"GET /")
    with pytest.raises(OSError):
        for _ in range(200):
            time.sleep(PATIENCE / 10)
            dripping.sendall(b"x")


@pytest.mark.slow
@pytest.mark.usefixtures("impatient")
def test_the_door_screen_drops_whoever_stalls_and_makes_room(address):
    with Served(screen_app(Display(), "front", ScreenSettings()), address) as screen:
        links = [screen.connect(one) for one in (b"", b"GET /", *[None] * MAX_CONNECTIONS)]
        assert screen.client().get(screen.url.join("/state")).json()["door"] == "front"
        for link in links:
            wait_until_dropped(link)


@pytest.mark.slow
@pytest.mark.usefixtures("impatient")
def test_a_slow_upload_a_slow_answer_and_a_quiet_stream_outlast_the_deadline(
    served, kiosk, monkeypatch
):
    def slowly():
        for start in range(0, len(body), 100):
            time.sleep(PATIENCE / 10)
            yield body[start : start + 100]

    desk = served.client(kiosk.operators.add_token("slow", "desk"))
    body, add = json.dumps({"name": "Cy"}).encode().rjust(2500), kiosk.add_person
    monkeypatch.setattr(kiosk, "add_person", lambda **one: time.sleep(2 * PATIENCE) or add(**one))
    with desk.stream("GET", "events/stream") as stream:
        added = desk.post("people", content=slowly(), headers={"Content-Length": str(len(body))})
        assert added.status_code == 201
        assert any('"Cy"' in line for line in stream.iter_lines())


@pytest.mark.slow
@pytest.mark.parametrize("stall", ["silent", "in the head", "in a sign-in", "with a token"])
def test_a_lockdown_an_upload_and_a_stream_go_through_a_full_server(served, kiosk, stall):
    token, viewer = (kiosk.operators.add_token(f"a {one}", one) for one in ("desk", "viewer"))
    words = {
        "silent": None,
        "in the head": b"GET /",
        "in a sign-in": head("POST session", 99) + b"{",
        "with a token": head("PUT session/password", 99, viewer) + b"{",
    }[stall]
    gate = RunningGate(kiosk.folder, Feed("finger"), door={"relay": RELAY})
    desk, body = served.client(token), b'{"name": "Cy"}'
    with gate, desk.stream("GET", "events/stream") as stream:
        upload = served.connect(head("POST people", len(body), token) + body[:5])
        assert desk.get("doors").is_success
        stalled = [served.connect(words) for _ in range(MAX_CONNECTIONS + 20)]
        answer = served.client(token).post("doors/lockdown", json={"all": True})
        assert [one["outcome"] for one in answer.json()] == ["obeyed"]
        upload.sendall(body[5:])
        assert upload.recv(12) == b"HTTP/1.1 201"
        assert any('"Cy"' in line for line in stream.iter_lines())
        wait_until_dropped(stalled[0])


def test_empty_requests_and_another_clients_guesses_block_no_sign_in(console):
    with Served(console_app(console.console), Address(0)) as server:
        own, other = server.client(), server.client(source="127.0.0.2")
        assert {own.post("session").status_code for _ in range(64)} == {400}
        guesses = [other.post("session", json={"name": "x", "password": "x"}) for _ in range(64)]
        assert "too_many" in {one.json()["reason"] for one in guesses}
        assert own.post("session", json={"name": "desk", "password": PASSWORD}).is_success


@pytest.mark.slow
def test_sign_ins_that_wait_for_their_hash_leave_threads_for_a_lockdown(console, monkeypatch):
    hashed, body = threading.Event(), b'{"name": "x", "password": "x"}'
    monkeypatch.setattr(Operators, "with_password", lambda *_: hashed.wait() and None)
    with Served(console_app(console.console), Address(0)) as server:
        server.callback(hashed.set)
        for number in range(100):
            server.connect(head("POST session", len(body)) + body, f"127.0.0.{2 + number % 5}")
        wait_for(lambda: console.console.guesses._waiting == 100)
        desk = server.client(console.site.operators.add_token("desk", "desk"))
        assert desk.post("doors/lockdown", json={"all": True}).status_code == 207
