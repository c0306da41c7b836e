"""An MQTT client that reconnects by itself and keeps an availability topic up to date."""

import hashlib
import ipaddress
import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from hushgate.errors import SiteError
from hushgate.support.extras import missing_extra
from hushgate.support.files import read_secret
from hushgate.support.toml_tables import Table, Text

KEEPALIVE_SECONDS = 15
QUEUED_MESSAGES = 256
MAX_UNSENT = 1024
GOODBYE_SECONDS = 1.0


class MqttSettings(Table, frozen=True):
    host: Text
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    username: Text | None = None
    password_file: Text | None = None
    tls: bool = False
    ca_file: Text | None = None
    topic: Annotated[str, Meta(pattern=r"\A[\w-]+(/[\w-]+)*\Z", max_length=200)] = "hushgate"
    discovery: bool = True
    # Whether the password may cross a network with no TLS.
    password_in_clear: bool = False
    # Whether door events say whom they are about.
    person_ids: bool = False

    def __post_init__(self) -> None:
        if self.password_file and not self.username:
            raise ValueError("`password_file` needs `username`")
        if self.ca_file and not self.tls:
            raise ValueError("`ca_file` needs `tls = true`")
        try:
            self.host.encode("idna")
        except UnicodeError:
            raise ValueError("`host` is not a host name or address") from None

    @property
    def refusal(self) -> SiteError | None:
        """Why this broker is not used, if a network would see its password unasked.

        A site with such settings still opens, and its door still works.
        """
        if not self.password_file or self.tls or self.password_in_clear or _is_loopback(self.host):
            return None
        return SiteError(
            "password_in_clear",
            f"The broker {self.host} is not used: with no TLS, the network would see its password.",
            "Under [door.mqtt], set `tls = true`, or accept that with `password_in_clear = true`.",
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def topic_level(name: str) -> str:
    """Return one topic level with no wildcard. A checksum keeps similar names apart."""
    if re.fullmatch(r"[A-Za-z0-9_-]+", name):
        return name
    words = re.findall(r"[a-z0-9]+", name.lower())
    return "-".join([*words, hashlib.sha256(name.encode()).hexdigest()[:6]])


class MqttClient:
    """`changed(connected)` runs on the network thread, after each attempt and each loss."""

    def __init__(
        self,
        settings: MqttSettings,
        folder: Path,
        status_topic: str,
        changed: Callable[[bool], None] = lambda connected: None,
        table: str = "door.mqtt",
    ) -> None:
        try:
            from paho.mqtt.client import Client
            from paho.mqtt.enums import CallbackAPIVersion
        except ImportError:
            raise missing_extra("paho") from None
        if refusal := settings.refusal:
            raise refusal
        self._status_topic = status_topic
        self._changed = changed
        self._topic: str | None = None
        self._closing = False
        self._unsent = 0
        self._lock = threading.Lock()
        self.paho = client = Client(CallbackAPIVersion.VERSION2)
        if settings.username:
            password: Any = None  # paho takes bytes too, though its annotation says not.
            if settings.password_file:
                password = read_secret(folder / settings.password_file, f"{table}.password_file")
            client.username_pw_set(settings.username, password)
        if settings.tls:
            try:
                client.tls_set(str(folder / settings.ca_file) if settings.ca_file else None)
            except OSError:
                raise SiteError(
                    "bad_settings",
                    f"Cannot read certificates from the file that `{table}.ca_file` names.",
                    "Give the PEM certificate of the authority that signed the broker's.",
                ) from None
        client.will_set(status_topic, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 30)
        client.on_connect = self._answered
        client.on_publish = self._sent
        client.on_connect_fail = client.on_disconnect = self._lost
        port = settings.port or (8883 if settings.tls else 1883)
        client.connect_async(settings.host, port, KEEPALIVE_SECONDS)

    def start(self) -> None:
        self.paho.loop_start()

    def listen(self, topic: str, heard: Callable[[str, bytes], None]) -> None:
        """Start, and give `heard` the topic and payload of each message, on the network thread."""
        self._topic = topic
        self.paho.on_message = lambda _client, _data, one: heard(one.topic, bytes(one.payload))
        self.start()

    def publish(self, topic: str, payload: str | bytes, *, retain: bool = False) -> None:
        """Publish at most once: a message kept through an outage could start an automation late."""
        if not self.paho.is_connected():
            return
        # paho's own limit on its queue does not count messages that are sent at most once.
        with self._lock:
            has_room = self._unsent < MAX_UNSENT
            if has_room:
                self._unsent += 1
        if has_room:
            self.paho.publish(topic, payload, retain=retain)
        else:
            self._hang_up()

    def close(self) -> None:
        """Say goodbye, and hang up on a broker that does not take it in time."""
        self._closing = True
        # A clean disconnection cancels the will.
        self.publish(self._status_topic, "offline", retain=True)
        self.paho.disconnect()
        # paho waits without limit for its thread, which may be stuck writing or connecting.
        stopping = threading.Thread(target=self._stop, name="MQTT stop", daemon=True)
        stopping.start()
        stopping.join(GOODBYE_SECONDS)
        self._hang_up()

    def _stop(self) -> None:
        with suppress(AttributeError):  # paho's thread can end between its check and its join.
            self.paho.loop_stop()

    def _hang_up(self) -> None:
        """Break the connection, which paho then treats as any other loss."""
        if isinstance(link := self.paho.socket(), socket.socket):
            with suppress(OSError):
                # A TLS socket's own method would drop its encryption under paho's thread.
                socket.socket.shutdown(link, socket.SHUT_RDWR)

    def _sent(self, *_: Any) -> None:
        with self._lock:
            self._unsent = max(0, self._unsent - 1)

    def _answered(self, _client: Any, _data: Any, _flags: Any, result: Any, _more: Any) -> None:
        with self._lock:
            self._unsent = 0  # paho empties its queue for each new connection.
        if not self._closing:
            if self._topic and not result.is_failure:  # First, so that no answer is missed.
                self.paho.subscribe(self._topic)
            self._changed(not result.is_failure)
            self.publish(self._status_topic, "online", retain=True)

    def _lost(self, *_: Any) -> None:
        if not self._closing:
            self._changed(False)
