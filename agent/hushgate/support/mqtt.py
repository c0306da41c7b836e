"""An MQTT client that reconnects by itself, keeps an availability topic, and says what is wrong."""

import hashlib
import ipaddress
import re
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta

from hushgate.errors import SiteError
from hushgate.support import mqtt_trouble
from hushgate.support.extras import missing_extra
from hushgate.support.files import read_secret
from hushgate.support.toml_tables import Table, Text

KEEPALIVE_SECONDS = 15
QUEUED_MESSAGES = 256
MAX_UNSENT = 1024
GOODBYE_SECONDS = 1.0
ECHO_SECONDS = 2.0
ECHO_AGAIN_SECONDS = 15.0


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
    """`changed(trouble)` runs on another thread, after each attempt, loss and finding.

    A broker drops what its access list or size limit forbids without a word. So each connection
    listens for the echo of its own status, and then of a message of `needs_bytes`. `topics` is
    what the access list should allow, by default all of `sync`.
    """

    def __init__(
        self,
        settings: MqttSettings,
        folder: Path,
        status_topic: str,
        changed: Callable[[SiteError | None], None] = lambda trouble: None,
        table: str = "door.mqtt",
        *,
        topics: str | None = None,
        needs_bytes: int = 0,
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
        self._heard: Callable[[str, bytes], None] = lambda topic, payload: None
        port = settings.port or (8883 if settings.tls else 1883)
        self._address, self._username = f"{settings.host}:{port}", settings.username
        self._denied = mqtt_trouble.denied(self._address, topics or f"{settings.topic}/sync/#")
        self._limited = mqtt_trouble.limited(self._address, needs_bytes)
        self._size_topic, self._needs_bytes = f"{status_topic}/size", needs_bytes
        self.trouble: SiteError | None = mqtt_trouble.unreachable(self._address)
        self.connections = 0  # How many have got as far as listening.
        self.has_worked = False  # Whether every echo has ever come.
        self._answer: Any = None  # The broker's, to this connection's login.
        self._echo_timer: threading.Timer | None = None
        self._unechoed = self._denied  # What it means if the awaited echo does not come.
        self._finding = threading.RLock()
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
        client.on_pre_connect = self._connecting
        client.on_connect = self._answered
        client.on_publish = self._sent
        client.on_subscribe = self._subscribed
        client.on_message = self._message
        client.on_connect_fail = self._failed
        client.on_disconnect = self._lost
        client.connect_async(settings.host, port, KEEPALIVE_SECONDS)

    def start(self) -> None:
        self.paho.loop_start()

    def listen(self, topic: str, heard: Callable[[str, bytes], None]) -> None:
        """Start, and give `heard` the topic and payload of each message, on the network thread."""
        self._topic, self._heard = topic, heard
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
        self._stop_waiting()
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

    def _connecting(self, *_: Any) -> None:
        self._answer = None

    def _answered(self, _client: Any, _data: Any, _flags: Any, result: Any, _more: Any) -> None:
        with self._lock:
            self._unsent = 0  # paho empties its queue for each new connection.
        self._answer = result
        if result.is_failure:
            self._found(mqtt_trouble.refused(self._address, str(result), self._username))
        elif not self._closing:
            # First, so that no answer is missed.
            topics = self._topic, self._status_topic, self._needs_bytes and self._size_topic
            self.paho.subscribe([(topic, 0) for topic in topics if topic])
            # Only an echo shows that those two are mended.
            self._found(self.trouble if self.trouble in (self._denied, self._limited) else None)
            self.publish(self._status_topic, "online", retain=True)

    def _subscribed(self, *_: Any) -> None:
        self.connections += 1
        self._await_echo(self._denied)

    def _message(self, _client: Any, _data: Any, message: Any) -> None:
        if message.topic not in (self._status_topic, self._size_topic):
            self._heard(message.topic, bytes(message.payload))
        elif self._echo_timer and not message.retain:  # A retained one is from before.
            if self._needs_bytes and message.topic == self._status_topic:
                is_known = self.trouble is self._limited
                self._await_echo(self._limited, ECHO_AGAIN_SECONDS if is_known else ECHO_SECONDS)
                self.publish(self._size_topic, bytes(self._needs_bytes))
            else:
                with self._finding:
                    self._stop_waiting()
                    self.has_worked = True
                    if self.trouble:
                        self._found(None)

    def _await_echo(self, otherwise: SiteError, seconds: float = ECHO_SECONDS) -> None:
        def overdue() -> None:
            with self._finding:
                if self._echo_timer is timer and not self._closing:
                    self._found(otherwise)
                    # A broker can take new rules without a new connection.
                    self._await_echo(otherwise, ECHO_AGAIN_SECONDS)
                    self.publish(self._status_topic, "online", retain=True)

        with self._finding:
            self._stop_waiting()
            self._unechoed = otherwise
            self._echo_timer = timer = threading.Timer(seconds, overdue)
            timer.daemon = True
            timer.start()

    def _stop_waiting(self) -> None:
        if timer := self._echo_timer:
            timer.cancel()
        self._echo_timer = None

    def _failed(self, *_: Any) -> None:
        # paho passes no error, but calls this while it handles one.
        self._found(mqtt_trouble.not_connected(self._address, sys.exc_info()[1]))

    def _lost(self, _client: Any, _data: Any, _flags: Any, cause: Any, _more: Any) -> None:
        with self._finding:
            answer, was_waiting = self._answer, self._echo_timer
            self._stop_waiting()
            if was_waiting:  # Some brokers hang up on what they forbid.
                self._found(self._unechoed)
            elif str(cause) == "Keep alive timeout":
                self._found(mqtt_trouble.unreachable(self._address))
            elif answer is None:
                self._found(mqtt_trouble.wrong_protocol(self._address))
            elif not answer.is_failure:
                self._found(mqtt_trouble.unreachable(self._address, "the connection broke"))

    def _found(self, trouble: SiteError | None) -> None:
        with self._finding:
            if not self._closing:
                self.trouble = trouble
                self._changed(trouble)
