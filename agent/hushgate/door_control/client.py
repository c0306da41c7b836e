"""The operator's end of a door command: it reaches a gate, talks to it, and words the result."""

import queue
import socket
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple, TypeVar

import nacl.utils

from hushgate.crypto.identity import PrivateKeys, PublicKeys
from hushgate.door_control.protocol import (
    CHALLENGE_SECONDS,
    MAX_MESSAGE_BYTES,
    NONCE_BYTES,
    Action,
    Challenge,
    Command,
    DoorMessage,
    Hello,
    Reply,
    command_topic,
    seal,
    socket_address,
    unseal,
)
from hushgate.door_control.state import DoorMode
from hushgate.errors import HushgateError, SiteError
from hushgate.support.mqtt import MqttClient, MqttSettings

Answer = TypeVar("Answer", Challenge, Reply)

# In seconds.
CONNECT = 3.0
WAIT_FOR_CHALLENGE = 3.0
# A gate that has just started may not have subscribed yet.
HELLO_AGAIN = 0.5
# Longer than a challenge lasts: once the operator hears of no answer, nothing can still open.
WAIT_FOR_REPLY = CHALLENGE_SECONDS + 2
MAX_WAITING = 1024
MAX_AT_ONCE = 256

OBEYED_WORDS = {
    "unlock": "Unlocked.",
    "hold": "Held open.",
    "lockdown": "Locked down.",
    "normal": "Back to normal.",
}
REFUSAL_WORDS = {
    "lockdown": "It is locked down. End that first, with `hushgate door normal`.",
    "no_relay": "Its gate has no relay. Where a panel works the lock, unlock it at the panel.",
    "gate_fault": "Its gate has a fault. See `hushgate door status` and the log.",
    "relay_failed": "Its gate cannot drive the relay. Check the wiring and the GPIO.",
    "too_late": "The command reached its gate too late to count. Try again.",
    "superseded": "A later order has reached its gate.",
    "not_saved": "Its gate cannot write its store, so the lockdown ends when that gate restarts.",
}
PANEL_WARNING = (
    "The gate sends its panel no cards, but the panel can still open it. Lock it down there too."
)


class Target(NamedTuple):
    door: str
    gate: PublicKeys | None = None  # None for this machine's own gate.


class LocalChannel:
    """Reaches the gate on this machine, by a Unix socket."""

    def __init__(self, folder: Path, own: PrivateKeys) -> None:
        self._address = socket_address(folder, own)
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.close = self._socket.close

    def send(self, gate: PublicKeys, payload: bytes) -> None:
        try:
            if not self._socket.getsockname():
                self._socket.bind("")  # The system chooses a name for the answers.
            self._socket.settimeout(CONNECT)
            self._socket.sendto(payload, self._address)
        except TimeoutError:
            raise _no_answer() from None
        except OSError:
            hint = "Start it with `hushgate gate`."
            raise SiteError("not_running", "Its gate is not running.", hint) from None

    def receive(self, gate: PublicKeys, seconds: float) -> bytes | None:
        self._socket.settimeout(seconds)
        with suppress(TimeoutError):
            return self._socket.recv(MAX_MESSAGE_BYTES)
        return None

    def why_silent(self) -> SiteError:
        return _no_answer()


class BrokerChannel:
    """Reaches paired gates, by MQTT. Each gate may have a thread of its own."""

    def __init__(
        self, settings: MqttSettings, folder: Path, own: PrivateKeys, gates: Sequence[PublicKeys]
    ) -> None:
        self._settings = settings
        self._heard = {gate: queue.Queue[bytes](MAX_WAITING) for gate in gates}
        self._tried = threading.Event()
        status = f"{settings.topic}/sync/status/{own.id}/operator"
        self._client = MqttClient(settings, folder, status, lambda _: self._tried.set())
        self._client.listen(command_topic(settings, own.id), self._message)
        self.close = self._client.close

    def send(self, gate: PublicKeys, payload: bytes) -> None:
        self._tried.wait(CONNECT)
        # A missing echo alone holds back no command.
        if (trouble := self._client.trouble) and not self._client.paho.is_connected():
            raise trouble
        self._client.publish(command_topic(self._settings, gate.id), payload)

    def receive(self, gate: PublicKeys, seconds: float) -> bytes | None:
        with suppress(queue.Empty):
            return self._heard[gate].get(timeout=seconds)
        return None

    def why_silent(self) -> SiteError:
        return self._client.trouble or _no_answer()

    def _message(self, _topic: str, payload: bytes) -> None:
        """Give it to every gate's thread: only decrypting it shows which gate sent it."""
        if len(payload) <= MAX_MESSAGE_BYTES:
            for heard in self._heard.values():
                with suppress(queue.Full):
                    heard.put_nowait(payload)


class Exchange:
    """Talks to one gate. It waits in real time, as the network does."""

    def __init__(
        self, channel: LocalChannel | BrokerChannel, own: PrivateKeys, gate: PublicKeys
    ) -> None:
        self._channel, self._own, self._gate = channel, own, gate

    def challenge(self) -> Challenge:
        hello = Hello(nacl.utils.random(NONCE_BYTES))
        for _ in range(round(WAIT_FOR_CHALLENGE / HELLO_AGAIN)):
            found = self._ask(hello, Challenge, HELLO_AGAIN, lambda one: one.nonce == hello.nonce)
            if found:
                return found
        raise self._channel.why_silent()

    def command(self, command: Command) -> Reply:
        """Send it once. The operator decides whether to try again."""
        reply = self._ask(
            command, Reply, WAIT_FOR_REPLY, lambda one: one.challenge == command.challenge
        )
        if reply is None:
            problem = "Its gate was sent the command, and did not say whether it obeyed."
            raise SiteError("unconfirmed", problem, "See `hushgate door status`.")
        return reply

    def _ask(
        self,
        message: DoorMessage,
        kind: type[Answer],
        seconds: float,
        is_wanted: Callable[[Answer], bool],
    ) -> Answer | None:
        self._channel.send(self._gate, seal(self._own, self._gate, message))
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            payload = self._channel.receive(self._gate, left)
            answer = payload and unseal(self._own, self._gate, payload)
            if isinstance(answer, kind) and is_wanted(answer):
                return answer
        return None


def talk_to_each(
    folder: Path,
    own: PrivateKeys,
    mqtt: MqttSettings | None,
    targets: Sequence[Target],
    talk: Callable[[Target, Exchange], Answer],
) -> list[tuple[Target, Answer | HushgateError]]:
    """Talk to all of them at once, so that a gate which is away holds up no other."""
    with ExitStack() as cleanup:
        local = cleanup.enter_context(closing(LocalChannel(folder, own)))
        hint = "Set [door.mqtt] in site.toml, here and at the gate."
        broker: BrokerChannel | HushgateError = SiteError("no_broker", "There is no broker.", hint)
        if mqtt and (paired := [one.gate for one in targets if one.gate]):
            try:
                broker = cleanup.enter_context(closing(BrokerChannel(mqtt, folder, own, paired)))
            except HushgateError as error:
                broker = error

        def attempt(target: Target) -> Answer | HushgateError:
            channel = broker if target.gate else local
            if isinstance(channel, HushgateError):
                return channel
            try:
                return talk(target, Exchange(channel, own, target.gate or own.public))
            except HushgateError as error:
                return error

        with ThreadPoolExecutor(MAX_AT_ONCE) as pool:
            return list(zip(targets, pool.map(attempt, targets), strict=True))


def is_gate_running(folder: Path, own: PrivateKeys) -> bool:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
        return probe.connect_ex(socket_address(folder, own)) == 0


def _no_answer() -> SiteError:
    hint = "Check that `hushgate gate` runs there, with the same broker and topic."
    return SiteError("no_answer", "Its gate did not answer.", hint)


@dataclass(frozen=True)
class DoorResult:
    """True only if the gate said that it obeyed."""

    door: str
    action: Action
    # `pending` is a lockdown or its end that is saved, and will apply when it reaches the gate.
    outcome: Literal["obeyed", "refused", "pending", "unreachable"]
    reason: str | None
    message: str
    mode: DoorMode | None = None  # If the gate answered.

    def __bool__(self) -> bool:
        return self.outcome == "obeyed"


@dataclass(frozen=True)
class DoorStatus:
    """Its times are in the site's zone."""

    door: str
    mode: DoorMode  # As its gate last said.
    running: bool | None  # None if its gate has not been heard from lately.
    last_contact: datetime | None
    alarms: tuple[str, ...]
    held_until: datetime | None
    # `lockdown` or `normal`, if that was ordered and the gate has not confirmed it.
    pending: str | None
    paired: bool  # False for this machine's own door.
    can_unlock: bool | None  # False with no relay, and None if the gate has never said.


def result_of(
    target: Target, action: Action, reply: Reply | HushgateError, *, is_saved: bool = False
) -> DoorResult:
    """`is_saved` means that the order is in the store, and applies even without an answer."""
    door = target.door
    if isinstance(reply, HushgateError):
        if not is_saved:
            return DoorResult(door, action, "unreachable", reply.reason, str(reply))
        when = "with its next update" if target.gate else "when the gate runs"
        words = f"Not confirmed. {reply.problem} The order is saved, and applies {when}."
        return DoorResult(door, action, "pending", reply.reason, words)
    report = reply.report
    if reply.refusal:
        words = REFUSAL_WORDS.get(reply.refusal, "Its gate refused.")
        return DoorResult(door, action, "refused", reply.refusal, words, report.mode)
    words = OBEYED_WORDS[action]
    if action == "lockdown" and report.has_panel:
        words += f" {PANEL_WARNING}"
    if action == "normal" and report.mode == "scheduled":
        words += " Its schedule has it unlocked now."
    return DoorResult(door, action, "obeyed", None, words, report.mode)
