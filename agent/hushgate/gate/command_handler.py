"""Answers an operator's door commands, each of which must quote a fresh challenge."""

import math
import threading

import msgspec
import nacl.utils

from hushgate.door_control.protocol import (
    CHALLENGE_SECONDS,
    NONCE_BYTES,
    Challenge,
    Command,
    DoorMessage,
    Hello,
    Reply,
)
from hushgate.door_control.state import DoorReport, set_locally, take_order
from hushgate.errors import SiteError
from hushgate.gate.controller import AccessController

MAX_CHALLENGES = 256
# Whoever recorded a command can send it for ever, and must not fill the log.
SECONDS_BETWEEN_ALARMS = 60


class CommandHandler:
    def __init__(self, controller: AccessController) -> None:
        self._controller, self._device, self._modes = (
            controller,
            controller.device,
            controller.modes,
        )
        self._clock, self._lock = controller.clock, threading.Lock()
        self._deadlines: dict[bytes, float] = {}  # By challenge.
        self._alarmed = -math.inf

    def answer(self, message: DoorMessage) -> Challenge | Reply | None:
        """The caller has checked that it comes from this machine or from its kiosk."""
        with self._lock:
            if isinstance(message, Hello):
                return Challenge(message.nonce, self._new_challenge(), self._report())
            if isinstance(message, Command):
                refusal = self._obey(message)
                return Reply(message.nonce, message.challenge, refusal, self._report())
        return None

    def _new_challenge(self) -> bytes:
        if len(self._deadlines) >= MAX_CHALLENGES:
            del self._deadlines[next(iter(self._deadlines))]
        challenge = nacl.utils.random(NONCE_BYTES)
        self._deadlines[challenge] = self._clock.monotonic() + CHALLENGE_SECONDS
        return challenge

    def _report(self) -> DoorReport:
        return msgspec.structs.replace(self._modes.report(), time=self._clock.now())

    def _obey(self, command: Command) -> str | None:
        """Return why not, or None."""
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
        is_on, store, modes = command.action == "lockdown", self._device.store, self._modes
        modes.lock_down() if is_on else modes.end_hold()
        try:
            if command.order is None:
                set_locally(store, is_on, command.operator)
            is_taken = command.order is None or take_order(store, command.order, is_live=True)
            self._device.config.refresh()
        except SiteError:
            return "not_saved" if is_on else "gate_fault"
        modes.has_unsaved_lockdown &= not (is_on or is_taken)
        return None if is_taken else "superseded"
