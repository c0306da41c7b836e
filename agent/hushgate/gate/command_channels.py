"""Listens for door commands: from this machine on a Unix socket, and from a kiosk over MQTT."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from hushgate.crypto.identity import PublicKeys
from hushgate.door.worker import Worker
from hushgate.door_control.protocol import (
    MAX_MESSAGE_BYTES,
    DoorMessage,
    command_topic,
    seal,
    socket_address,
    unseal,
)
from hushgate.gate.command_handler import CommandHandler
from hushgate.gate.controller import AccessController
from hushgate.support.mqtt import MqttClient, MqttSettings

MAX_WAITING = 64

Send = Callable[[bytes], object]


@contextmanager
def taking_commands(controller: AccessController) -> Iterator[None]:
    device = controller.device
    with ExitStack() as cleanup:
        inbox = cleanup.enter_context(closing(_Inbox(controller)))
        try:
            cleanup.enter_context(_local_channel(controller, inbox))
        except OSError:  # People must still get in, and a lockdown still arrives by the store.
            controller.record("fault", "commands_failed")
        if device.config.link and (settings := device.config.settings.door.mqtt):
            cleanup.enter_context(closing(_broker_channel(controller, settings, inbox)))
        yield


class _Inbox:
    """Only authentic messages are queued, so that junk cannot push one out."""

    def __init__(self, controller: AccessController) -> None:
        self._own, self._handler = controller.device.store.identity, CommandHandler(controller)
        self._worker = Worker("Door commands", self._answer, MAX_WAITING)
        self.close = self._worker.close

    def put(self, sender: PublicKeys, payload: bytes, send: Send) -> None:
        if message := unseal(self._own, sender, payload):
            self._worker.put((sender, message, send))

    def _answer(self, item: tuple[PublicKeys, DoorMessage, Send]) -> None:
        sender, message, send = item
        if answer := self._handler.answer(message):
            with suppress(OSError):  # Whoever asked has given up.
                send(seal(self._own, sender, answer))


@contextmanager
def _local_channel(controller: AccessController, inbox: _Inbox) -> Iterator[None]:
    own, closed = controller.device.store.identity, threading.Event()

    def reply_to(address: bytes) -> Send:
        return lambda payload: link.sendto(payload, socket.MSG_DONTWAIT, address)

    def listen() -> None:
        while not closed.is_set():
            payload, address = link.recvfrom(MAX_MESSAGE_BYTES)
            if address:
                inbox.put(own.public, payload, reply_to(address))

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link:
        link.bind(socket_address(controller.device.folder, own))
        thread = threading.Thread(target=listen, name="door commands", daemon=True)
        thread.start()
        try:
            yield
        finally:
            closed.set()
            link.shutdown(socket.SHUT_RDWR)  # It ends the wait for a message.
            thread.join()


def _broker_channel(
    controller: AccessController, settings: MqttSettings, inbox: _Inbox
) -> MqttClient:
    device, own = controller.device, controller.device.store.identity

    def changed(connected: bool) -> None:
        if connected:
            client.paho.subscribe(command_topic(settings, own.id))

    def heard(_client: Any, _data: Any, message: Any) -> None:
        # Read each time, since a handover gives the kiosk another identity.
        if link := device.config.link:
            topic = command_topic(settings, link.kiosk.id)
            inbox.put(link.kiosk, message.payload, lambda payload: client.publish(topic, payload))

    status = f"{settings.topic}/sync/status/{own.id}/gate"
    client = MqttClient(settings, device.folder, status, changed)
    client.paho.on_message = heard
    client.start()
    return client
