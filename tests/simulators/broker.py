"""Brokers of the test's own on loopback: a mosquitto with a listener, and one that stalls."""

import getpass
import os
import queue
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

HOST = "127.0.0.1"


def system_program(name):
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {name} installed")
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


class Broker:
    """`port` is open to all. `guarded_port` exists if `guarded` gives lines of settings for it."""

    def __init__(self, folder, guarded=(), limits=()):
        self.port, self.guarded_port = free_port(), free_port()
        lines = ["per_listener_settings true", f"user {getpass.getuser()}", *limits]
        if guarded:
            lines += [f"listener {self.guarded_port} {HOST}", *guarded]
        lines += [f"listener {self.port} {HOST}", "allow_anonymous true"]
        settings = folder / "mosquitto.conf"
        settings.write_text("\n".join(lines) + "\n")
        self._command = [system_program("mosquitto"), "-c", settings]

    def __enter__(self):
        self._process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        for _ in range(500):
            with socket.socket() as probe:
                if probe.connect_ex((HOST, self.port)) == 0:
                    return self
            time.sleep(0.02)
        self.__exit__()
        pytest.fail("mosquitto did not start")

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()

    def reload(self):
        self._process.send_signal(signal.SIGHUP)

    @contextmanager
    def listening(self, topic):
        """Yields a function that gives the next (topic, text)."""
        heard = queue.Queue()
        client = Client(CallbackAPIVersion.VERSION2)
        client.on_connect = lambda *_: client.subscribe(topic)
        client.on_subscribe = lambda *_: heard.put("subscribed")
        client.on_message = lambda _c, _d, got: heard.put((got.topic, got.payload.decode()))
        client.connect(HOST, self.port)
        client.loop_start()
        try:
            assert heard.get(timeout=10) == "subscribed"
            yield lambda: heard.get(timeout=10)
        finally:
            client.disconnect()
            client.loop_stop()


class StalledBroker:
    """Accepts each connection, in MQTT too if it `answers`, and then reads nothing."""

    def __init__(self, answers=True):
        self._answers = answers
        self._links = []
        self.accepted = threading.Event()

    def __enter__(self):
        self._server = socket.create_server((HOST, 0))
        self._server.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
        self.port = self._server.getsockname()[1]
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.shutdown(socket.SHUT_RDWR)
        self._thread.join(10)
        for link in (self._server, *self._links):
            link.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                link, _ = self._server.accept()
                self._links.append(link)
                if self._answers:
                    link.recv(4096)
                    link.sendall(b"\x20\x02\x00\x00")  # CONNACK: accepted.
                self.accepted.set()
