"""Where the console listens, and what it refuses before reading."""

import socket
import ssl
import subprocess
import sys

import httpx
import pytest

from hushgate.web.app import console_app
from hushgate.web.server import Address, serving
from tests.console import PASSWORD
from tests.simulators.broker import system_program


def status_of(console, head):
    """Sends only a request's head, so an answer shows that no body was awaited."""
    with socket.create_connection(("127.0.0.1", console.port), timeout=10) as link:
        link.sendall(head.encode() + b"\r\nHost: localhost\r\n\r\n")
        return int(link.recv(1024).split()[1])


def test_a_body_is_not_read_unless_its_sender_and_size_are_allowed(console):
    assert status_of(console, "PUT /api/v1/session/password HTTP/1.1\r\nContent-Length: 999") == 401
    assert status_of(console, "POST /api/v1/session HTTP/1.1\r\nContent-Length: 99999") == 413
    assert status_of(console, "POST /api/v1/session HTTP/1.1\r\nTransfer-Encoding: chunked") == 411


@pytest.mark.parametrize(
    "body",
    [b'{"name": "a", "password": ["hunter2"]}', b'{"password": "hunter2', b"[" * 4000, b"\xff"],
)
def test_a_malformed_body_is_named_and_not_quoted(console, body):
    headers = {"Content-Type": "application/json"}
    response = console.client().post("session", content=body, headers=headers)
    assert (response.status_code, response.json()["reason"]) == (400, "bad_request")
    assert "hunter2" not in response.text


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"data": {"name": "a", "password": "b"}}, "Content-Type"),
        ({"content": b"{", "headers": {"Content-Type": "application/json"}}, "not valid JSON"),
        ({}, "empty"),
    ],
)
def test_a_body_that_is_not_json_is_told_why(console, body, cause):
    message = console.client().post("session", **body).json()["message"]
    assert cause in message and "application/json" in message


def test_a_flood_is_told_when_to_come_back(console):
    client = console.client()
    answers = [client.post("session/link", json={"secret": "x"}) for _ in range(60)]
    assert answers[0].status_code == 401
    assert any(one.status_code == 429 and int(one.headers["retry-after"]) for one in answers)


def test_pages_have_a_strict_policy_and_no_way_out_of_their_folder(console):
    page = console.client().get(console.url)
    policy = page.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert status_of(console, "GET /../app.py HTTP/1.1") == 404


@pytest.mark.parametrize("host", ["localhost.other.example", "a@localhost", "localhost/x", "[", ""])
def test_a_host_that_only_looks_like_ours_is_refused(console, host):
    assert console.client().get("session", headers={"Host": host}).status_code == 400


def test_beyond_loopback_it_needs_tls(kiosk, run):
    result = run("console", "--listen", "0.0.0.0", "--name", "desk.example")
    assert result.exit_code == 2 and "TLS" in result.stderr


@pytest.mark.outside
def test_under_tls_the_cookie_is_secure_and_its_name_is_accepted(console, tmp_path):
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    command = [system_program("openssl"), *request.split(), "-keyout", "key", "-out", "cert"]
    subprocess.run(command, check=True, capture_output=True)
    address = Address(0, certificate=tmp_path / "cert", key=tmp_path / "key")
    with serving(console_app(console.console, ["Desk.example"]), address) as url:
        response = httpx.post(
            f"{url}/api/v1/session",
            json={"name": "desk", "password": PASSWORD},
            headers={"Host": "desk.example"},
            verify=ssl.create_default_context(cafile="cert"),
            trust_env=False,
        )
    assert "Secure" in response.headers["set-cookie"]


@pytest.mark.slow
def test_the_command_prints_a_link_that_makes_the_first_admin(kiosk):
    command = [sys.executable, "-m", "hushgate", "--site", kiosk.folder, "console", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = next(line for line in process.stdout if "#/welcome/" in line).strip()
            url, secret = link.split("/#/welcome/")
            body = {"secret": secret, "name": "Noor", "password": PASSWORD}
            made = httpx.post(f"{url}/api/v1/session/acceptance", json=body, trust_env=False)
        finally:
            process.terminate()
    assert (made.json()["operator"]["role"], process.returncode) == ("admin", 0)
    assert [(one.reason, one.operator) for one in kiosk.history()][-2:] == [
        ("password_set", "Noor"),
        ("signed_in", "Noor"),
    ]
