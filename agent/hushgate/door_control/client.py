"""The operator's end of a door command: a channel to a gate, and one exchange over it."""

import queue
import socket
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar

import nacl.utils

from hushgate.crypto.identity import Identity, PublicKeys
from hushgate.door_control.protocol import (
    CHALLENGE_SECONDS,
    MAX_MESSAGE_BYTES,
    NONCE_BYTES,
    Challenge,
    Command,
    Hello,
    Message,
    Reply,
    command_topic,
    seal,
    unseal,
)
from hushgate.door_control.report import socket_address
from hushgate.errors import SiteError
from hushgate.support.mqtt import MqttClient, MqttSettings

T = TypeVar("T", Challenge, Reply)

# In seconds.
CONNECT = 3.0
WAIT_FOR_CHALLENGE = 3.0
# A gate that has just started may not have subscribed yet.
HELLO_AGAIN = 0.5
# Longer than a challenge lasts: once the operator hears of no answer, nothing can still open.
WAIT_FOR_REPLY = CHALLENGE_SECONDS + 2
MAX_WAITING = 1024


class Channel(Protocol):
    def send(self, gate: PublicKeys, payload: bytes) -> None:
        """Raises SiteError if the gate cannot be reached."""

    def receive(self, gate: PublicKeys, seconds: float) -> bytes | None: ...
    def close(self) -> None: ...


class LocalChannel:
    """To the gate on this machine."""

    def __init__(self, folder: Path, own: Identity) -> None:
        self._address = socket_address(folder, own)
        self._link = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.close = self._link.close

    def send(self, gate: PublicKeys, payload: bytes) -> None:
        try:
            if not self._link.getsockname():
                self._link.bind("")  # The system chooses a name for the answers.
            self._link.settimeout(CONNECT)
            self._link.sendto(payload, self._address)
        except TimeoutError:
            raise no_answer() from None
        except OSError:
            hint = "Start it with `hushgate gate`."
            raise SiteError("not_running", "Its gate is not running.", hint) from None

    def receive(self, gate: PublicKeys, seconds: float) -> bytes | None:
        self._link.settimeout(seconds)
        with suppress(TimeoutError):
            return self._link.recv(MAX_MESSAGE_BYTES)
        return None


class BrokerChannel:
    """To paired gates. One thread may use it for each."""

    def __init__(
        self, settings: MqttSettings, folder: Path, own: Identity, gates: Sequence[PublicKeys]
    ) -> None:
        self._settings, self._topic = settings, command_topic(settings, own.id)
        self._heard = {gate: queue.Queue[bytes](MAX_WAITING) for gate in gates}
        self._tried = threading.Event()
        status = f"{settings.topic}/sync/status/{own.id}/operator"
        self._client = MqttClient(settings, folder, status, self._changed)
        self._client.paho.on_message = self._message
        self._client.start()
        self.close = self._client.close

    def send(self, gate: PublicKeys, payload: bytes) -> None:
        if not (self._tried.wait(CONNECT) and self._client.paho.is_connected()):
            raise SiteError("broker_offline", "Cannot reach the broker.", "Check [door.mqtt].")
        self._client.publish(command_topic(self._settings, gate.id), payload)

    def receive(self, gate: PublicKeys, seconds: float) -> bytes | None:
        with suppress(queue.Empty):
            return self._heard[gate].get(timeout=seconds)
        return None

    def _changed(self, connected: bool) -> None:
        if connected:  # The broker takes this before anything that is published after it.
            self._client.paho.subscribe(self._topic)
        self._tried.set()

    def _message(self, _client: Any, _data: Any, message: Any) -> None:
        """Only a gate's key tells whose it is, so each gate's thread gets it."""
        if len(message.payload) <= MAX_MESSAGE_BYTES:
            for heard in self._heard.values():
                with suppress(queue.Full):
                    heard.put_nowait(message.payload)


class Exchange:
    """With one gate. Its waits are in real time, as the network's are."""

    def __init__(self, channel: Channel, own: Identity, gate: PublicKeys) -> None:
        self._channel, self._own, self._gate = channel, own, gate

    def challenge(self) -> Challenge:
        hello = Hello(nacl.utils.random(NONCE_BYTES))
        for _ in range(round(WAIT_FOR_CHALLENGE / HELLO_AGAIN)):
            if found := self._ask(
                hello, Challenge, HELLO_AGAIN, lambda one: one.nonce == hello.nonce
            ):
                return found
        raise no_answer()

    def command(self, command: Command) -> Reply:
        """Send it once. A second try is the operator's to decide."""
        reply = self._ask(
            command, Reply, WAIT_FOR_REPLY, lambda one: one.challenge == command.challenge
        )
        if reply is None:
            problem = "Its gate was sent the command, and did not say whether it obeyed."
            raise SiteError("unconfirmed", problem, "See `hushgate door status`.")
        return reply

    def _ask(
        self, message: Message, kind: type[T], seconds: float, is_wanted: Callable[[T], bool]
    ) -> T | None:
        self._channel.send(self._gate, seal(self._own, self._gate, message))
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            payload = self._channel.receive(self._gate, left)
            answer = payload and unseal(self._own, self._gate, payload)
            if isinstance(answer, kind) and is_wanted(answer):
                return answer
        return None


def no_answer() -> SiteError:
    hint = "Check that `hushgate gate` runs there, with the same broker and topic."
    return SiteError("no_answer", "Its gate did not answer.", hint)
