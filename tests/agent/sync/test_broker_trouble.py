"""Each mistake at a real mosquitto on loopback is named, by everything that uses the broker."""

import io
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
import pytest

from hushgate import Site, SiteError
from hushgate.door.mqtt import MqttPublisher
from hushgate.support import mqtt
from hushgate.support.clock import Clock
from hushgate.support.mqtt import MqttSettings
from hushgate.sync import mqtt_pairing, mqtt_sync, mqtt_transport
from hushgate.sync.mqtt_transport import Mailbox, MqttTransport
from tests.agent.sync.test_mqtt_pairing import inviting
from tests.agent.sync.test_network import FAST, connect
from tests.fleet import names, set_tables
from tests.simulators.broker import HOST, Broker, system_program
from tests.simulators.doorway import wait_for
from tests.simulators.following import following

pytestmark = pytest.mark.outside

ACL = """
user gate
topic readwrite hushgate/#
user reader
topic read hushgate/#
user writer
topic write hushgate/#
"""


@pytest.fixture
def guarded(tmp_path):
    """Yields a broker with TLS, passwords and an access list, and settings that suit it."""
    request = "req -x509 -newkey ed25519 -nodes -keyout tls.key -out ca.pem -subj /CN=broker"
    name = f"subjectAltName=IP:{HOST}"
    subprocess.run([system_program("openssl"), *request.split(), "-addext", name], check=True)
    Path("users").write_text("gate:pw\nreader:pw\nwriter:pw\nunlisted:pw\n")
    subprocess.run([system_program("mosquitto_passwd"), "-U", "users"], check=True)
    for file, text in {"acl": ACL, "right": "pw\n", "wrong": "hunter2\n"}.items():
        Path(file).write_text(text)
    guards = ["certfile ca.pem", "keyfile tls.key", "password_file users", "acl_file acl"]
    with Broker(tmp_path, guards) as broker:
        secret, authority = os.path.abspath("right"), os.path.abspath("ca.pem")
        yield broker, MqttSettings(HOST, broker.guarded_port, "gate", secret, True, authority)


def mailbox_for(settings, name="a"):
    return closing(Mailbox(settings, Path(), "hushgate/sync/a/+", f"hushgate/sync/status/{name}"))


def test_each_mistake_has_its_own_words(guarded, monkeypatch):
    broker, right = guarded

    def look_up(host, *more, real=socket.getaddrinfo):
        if host == "misspelt":
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real(HOST, *more)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    mistakes = [
        ({"host": "misspelt"}, "broker_name", "name server"),
        ({"host": "alias"}, "broker_certificate", "for another host name"),
        ({"ca_file": None}, "broker_certificate", "Set `ca_file`"),
        ({"tls": False, "ca_file": None}, "broker_protocol", "`tls`"),
        ({"port": broker.port}, "broker_protocol", "`tls`"),
        ({"password_file": "wrong"}, "broker_login", "refuses the user name or password"),
        ({"username": None, "password_file": None}, "broker_login", "needs a user name"),
        ({"username": "unlisted"}, "broker_acl", "`hushgate/sync/#`"),
        ({"username": "reader"}, "broker_acl", "read and write"),
        ({"username": "writer"}, "broker_acl", "read and write"),
    ]
    # The control, which also leaves a retained status that must not count as an echo.
    with mailbox_for(right, "reader") as working:
        wait_for(lambda: working._client.has_worked)
        assert working.trouble is None

    def trouble_with(mistake):
        settings = msgspec.structs.replace(right, **mistake[0])
        with mailbox_for(settings, settings.username) as one:
            wait_for(lambda: one.trouble and one.trouble.reason != "broker_offline")
            return one.trouble

    with ThreadPoolExecutor(len(mistakes)) as pool:
        found = list(pool.map(trouble_with, mistakes))
    for trouble, (change, reason, words) in zip(found, mistakes, strict=True):
        assert trouble.reason == reason and words in str(trouble), change
        assert "hunter2" not in str(trouble)


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"ca_file": None}, "broker_certificate"), ({"username": "unlisted"}, "broker_acl")],
)
def test_sync_pairing_commands_and_events_agree(guarded, kiosk, front, monkeypatch, change, reason):
    settings = msgspec.structs.replace(guarded[1], **change)
    table = {key: value for key, value in msgspec.to_builtins(settings).items() if value}
    set_tables(kiosk, door={"mqtt": table})
    monkeypatch.setattr(mqtt_sync, "SILENCE", 3)
    monkeypatch.setattr(mqtt_pairing, "KIOSK_SILENCE", 3)

    def at_kiosk(work):
        with Site(kiosk.folder) as own:
            return work(own)

    reports = []
    publisher = MqttPublisher(settings, "front", False, Path(), lambda *one: reports.append(one))
    with closing(publisher), ThreadPoolExecutor(4) as pool:
        failing = [
            pool.submit(at_kiosk, lambda own: own.sync_over_mqtt()),
            pool.submit(at_kiosk, lambda own: own.pair_over_mqtt(["back"], show_code=print)),
            pool.submit(Site.join_over_mqtt, "new", settings, mqtt_pairing.new_join_code()),
        ]
        assert kiosk.unlock_door("front").reason == reason
        assert [one.exception(20).reason for one in failing] == [reason] * 3
    assert reports == [("fault", reason)]


def test_a_follower_says_it_once_and_hears_of_a_mended_access_list(
    guarded, kiosk, front, monkeypatch, caplog
):
    broker, right = guarded
    monkeypatch.setattr(mqtt, "ECHO_AGAIN_SECONDS", 0.2)
    set_tables(kiosk, door={"mqtt": msgspec.to_builtins(right) | {"username": "unlisted"}})
    with following(kiosk, FAST):
        wait_for(lambda: "access list" in caplog.text)
        Path("acl").write_text(ACL.replace("gate\n", "unlisted\n", 1))
        broker.reload()
        wait_for(lambda: "answers again" in caplog.text)
    assert caplog.text.count("access list") == 1


@pytest.mark.parametrize("limit", ["max_packet_size 10000", "message_size_limit 2048"])
def test_a_file_arrives_whole_under_a_limit(tmp_path, kiosk, front, monkeypatch, limit):
    monkeypatch.setattr(mqtt_transport, "RESEND", 0.2)
    content, keys = os.urandom(100_000), [kiosk.store.identity, front.store.identity]
    with Broker(tmp_path, limits=[limit]) as broker, ExitStack() as stack:
        settings = MqttSettings(HOST, broker.port)
        sender, receiver = ends = [
            stack.enter_context(closing(MqttTransport(settings, tmp_path, own, Clock())))
            for own in keys
        ]
        sender.peers = receiver.peers = {own.id: own.public for own in keys}
        wait_for(lambda: all(end.connections for end in ends))
        sender.send(keys[1].id, io.BytesIO(content))
        while not (arrival := receiver.poll(0.005)):
            sender.poll(0.005)
            assert sender.is_sending(keys[1].id)
        arrival[1].seek(0)
        assert arrival[1].read() == content


def test_the_smallest_limit_is_enough_to_pair_and_sync(tmp_path, kiosk, monkeypatch):
    monkeypatch.setattr(mqtt_transport, "RESEND", 1.0)
    limit = f"message_size_limit {mqtt_transport.NEEDED_BYTES}"
    with Broker(tmp_path, limits=[limit]) as broker:
        connect(broker, kiosk)
        with inviting(kiosk, "back") as (codes, _):
            Site.join_over_mqtt("back", MqttSettings(HOST, broker.port), codes["back"])
        with Site("back") as gate, following(kiosk, FAST):
            gate.sync_over_mqtt()
            assert names(gate) == ["Ana", "Bo"]


@pytest.mark.parametrize("limit", ["max_packet_size 1000", "message_size_limit 1000"])
def test_a_limit_that_is_too_low_is_named(tmp_path, limit):
    with (
        Broker(tmp_path, limits=[limit]) as broker,
        mailbox_for(MqttSettings(HOST, broker.port)) as mailbox,
    ):
        wait_for(lambda: mailbox.trouble and mailbox.trouble.reason == "broker_limit")
        with pytest.raises(SiteError, match="2048 bytes"):
            mailbox.check(is_late=True)
