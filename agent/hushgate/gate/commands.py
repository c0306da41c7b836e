"""Answers door commands: this machine's on a Unix socket, and a kiosk's over MQTT."""

import math
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial

import msgspec
import nacl.utils

from hushgate.crypto.identity import PublicKeys
from hushgate.device.context import DeviceContext
from hushgate.door.worker import Worker
from hushgate.door_control.protocol import (
    CHALLENGE_SECONDS,
    MAX_MESSAGE_BYTES,
    NONCE_BYTES,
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
from hushgate.door_control.state import DoorReport, set_locally, take_order
from hushgate.errors import SiteError
from hushgate.gate.controller import AccessController
from hushgate.support.mqtt import MqttClient, MqttSettings

Send = Callable[[bytes], object]

MAX_WAITING = 64
MAX_CHALLENGES = 256
# Someone who recorded a command can replay it for ever, which must not fill the log.
SECONDS_BETWEEN_ALARMS = 60


@contextmanager
def taking_commands(controller: AccessController) -> Iterator[None]:
    device = controller.device
    with ExitStack() as cleanup:
        handler = cleanup.enter_context(closing(_CommandHandler(controller)))
        try:
            cleanup.enter_context(_listening_locally(device, handler))
        except OSError:  # People must still get in, and a lockdown still arrives by the store.
            controller.record("fault", "commands_failed")
        settings = device.config.settings.door.mqtt
        if device.config.link and settings and not settings.refusal:  # The door reports that.
            cleanup.enter_context(closing(_listen_to_broker(device, settings, handler)))
        yield


@contextmanager
def _listening_locally(device: DeviceContext, handler: "_CommandHandler") -> Iterator[None]:
    own, closed = device.store.identity, threading.Event()

    def reply_to(address: bytes) -> Send:
        return lambda payload: server.sendto(payload, socket.MSG_DONTWAIT, address)

    def listen() -> None:
        while not closed.is_set():
            payload, address = server.recvfrom(MAX_MESSAGE_BYTES)
            if address:
                handler.receive(own.public, payload, reply_to(address))

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as server:
        server.bind(socket_address(device.folder, own))
        thread = threading.Thread(target=listen, name="door commands", daemon=True)
        thread.start()
        try:
            yield
        finally:
            closed.set()
            server.shutdown(socket.SHUT_RDWR)  # It ends the wait for a message.
            thread.join()


def _listen_to_broker(
    device: DeviceContext, settings: MqttSettings, handler: "_CommandHandler"
) -> MqttClient:
    own = device.store.identity

    def heard(_topic: str, payload: bytes) -> None:
        # Read each time, since a handover gives the kiosk another identity.
        if link := device.config.link:
            reply = partial(client.publish, command_topic(settings, link.kiosk.id))
            handler.receive(link.kiosk, payload, reply)

    status = f"{settings.topic}/sync/status/{own.id}/gate"
    client = MqttClient(settings, device.folder, status)
    client.listen(command_topic(settings, own.id), heard)
    return client


class _CommandHandler:
    """Answers one message at a time, on its own thread. A command must quote a fresh challenge."""

    def __init__(self, controller: AccessController) -> None:
        self._controller, self._modes, self._clock = controller, controller.modes, controller.clock
        self._own = controller.device.store.identity
        self._deadlines: dict[bytes, float] = {}  # By challenge.
        self._alarmed = -math.inf
        self._worker = Worker("Door commands", self._answer, MAX_WAITING)
        self.close = self._worker.close

    def receive(self, sender: PublicKeys, payload: bytes, send: Send) -> None:
        """Queue it only if `sender` signed it, so that junk cannot push a real message out."""
        if message := unseal(self._own, sender, payload):
            self._worker.put((sender, message, send))

    def _answer(self, item: tuple[PublicKeys, DoorMessage, Send]) -> None:
        sender, message, send = item
        answer: Challenge | Reply
        if isinstance(message, Hello):
            answer = Challenge(message.nonce, self._new_challenge(), self._report())
        elif isinstance(message, Command):
            answer = Reply(message.nonce, message.challenge, self._obey(message), self._report())
        else:
            return
        with suppress(OSError):  # Whoever asked has given up.
            send(seal(self._own, sender, answer))

    def _new_challenge(self) -> bytes:
        if len(self._deadlines) >= MAX_CHALLENGES:
            del self._deadlines[next(iter(self._deadlines))]
        challenge = nacl.utils.random(NONCE_BYTES)
        self._deadlines[challenge] = self._clock.monotonic() + CHALLENGE_SECONDS
        return challenge

    def _report(self) -> DoorReport:
        return msgspec.structs.replace(self._modes.report(), time=self._clock.now())

    def _obey(self, command: Command) -> str | None:
        """Return the reason for a refusal, or None."""
        now, deadline = self._clock.monotonic(), self._deadlines.pop(command.challenge, -math.inf)
        if now > deadline:
            if now - self._alarmed > SECONDS_BETWEEN_ALARMS:
                self._alarmed = now
                self._controller.record("alarm", "stale_command", operator=command.operator)
            return "too_late"
        try:
            if command.action in ("lockdown", "normal"):
                refusal = self._set_lockdown(command)
            else:
                seconds = command.seconds if command.action == "hold" else None
                refusal = self._controller.unlock(command.operator, deadline, seconds)
        except Exception:  # Whatever it is, nothing opens, and the health check names it.
            refusal = "gate_fault"
        if refusal and refusal != "not_saved":
            self._controller.record("door", f"{command.action}_refused", operator=command.operator)
        self._modes.review(command.operator)
        return refusal

    def _set_lockdown(self, command: Command) -> str | None:
        is_on, device = command.action == "lockdown", self._controller.device
        if is_on:
            self._modes.lock_down()
        else:
            self._modes.end_hold()
        try:
            with device.shutting_out():
                if (order := command.order) is None:
                    set_locally(device.store, is_on, command.operator)
                is_taken = not order or take_order(device.store, order, is_live=True)
            device.config.refresh()
        except SiteError:
            return "not_saved" if is_on else "gate_fault"
        if is_on or is_taken:
            self._modes.has_unsaved_lockdown = False
        return None if is_taken else "superseded"
