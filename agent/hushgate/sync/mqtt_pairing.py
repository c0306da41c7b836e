"""Pairing through the broker. A join code, carried to the gate by hand, stands in for the stick.

The invitation, the answer and the confirmation are those of `pairing`. Each travels encrypted and
authenticated under the join code, so neither the broker nor its other clients can swap one.
"""

import base64
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Literal

import msgspec
import nacl.utils
from msgspec import Struct
from nacl.exceptions import CryptoError
from nacl.secret import SecretBox

from hushgate.crypto import sodium
from hushgate.crypto.custody import Passphrase
from hushgate.device.context import DeviceContext
from hushgate.errors import RefusedError, SiteError, UsageError
from hushgate.support.clock import Clock
from hushgate.support.mqtt import MqttSettings
from hushgate.sync import pairing
from hushgate.sync.gates import gate_at
from hushgate.sync.mqtt_transport import Mailbox

# 100 bits. Whoever records the messages can try codes offline, for as long as the invitation lasts.
CODE_LETTERS = 20
# In seconds.
POLL = 0.1
ASK_AGAIN = 0.5
KIOSK_SILENCE = 20.0
# The kiosk stays this long after accepting a gate, in case its confirmation was lost.
LINGER = 5.0

Step = Literal["hello", "invitation", "answer", "accepted", "refused", "done"]


class JoinMessage(Struct, frozen=True):
    step: Step
    content: bytes = b""


def new_join_code() -> str:
    letters = base64.b32encode(nacl.utils.random(CODE_LETTERS)).decode()[:CODE_LETTERS]
    return pairing.as_shown(letters).replace(" ", "-")


def _key_of(code: str) -> bytes:
    # The alphabet has no 0, 1 or 8, so those can only be misread letters.
    letters = re.sub(r"[\s-]", "", code).upper().translate(str.maketrans("018", "OIB"))
    if not re.fullmatch(f"[A-Z2-7]{{{CODE_LETTERS}}}", letters):
        problem = f"A join code has {CODE_LETTERS} letters and digits."
        raise UsageError("bad_code", problem, "Type it as the kiosk shows it.")
    return sodium.derive(letters.encode(), "hushgate join code")


class JoinChannel:
    """Carries messages between the two machines that know one join code."""

    def __init__(self, settings: MqttSettings, folder: Path, code: str, *, at_kiosk: bool) -> None:
        key = _key_of(code)
        level = sodium.derive(key, "hushgate join topic").hex()[:16]
        base = f"{settings.topic}/sync/pairing/{level}"
        own, other = ("kiosk", "gate") if at_kiosk else ("gate", "kiosk")
        self._outbox = f"{base}/{other}"
        self._box = SecretBox(sodium.derive(key, "hushgate join messages"))
        status = f"{settings.topic}/sync/pairing/status"
        self.mailbox = Mailbox(settings, folder, f"{base}/{own}", status)
        self.close = self.mailbox.close

    def send(self, step: Step, content: bytes = b"") -> None:
        sealed = self._box.encrypt(msgspec.msgpack.encode(JoinMessage(step, content)))
        self.mailbox.publish(self._outbox, bytes(sealed))

    def receive(self, seconds: float) -> JoinMessage | None:
        """Wait this long for a message under the join code, and drop any other."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            with suppress(CryptoError, msgspec.DecodeError):
                opened = self._box.decrypt(self.mailbox.receive(left)[1])
                return msgspec.msgpack.decode(opened, type=JoinMessage)
        return None


class _Invitation:
    """The kiosk's side of one door's pairing."""

    def __init__(self, device: DeviceContext, door: str, channel: JoinChannel) -> None:
        self._device, self._channel = device, channel
        self._invitation = pairing.invite(device, door)
        self._answer = self._confirmation = b""
        self._ends = float("inf")
        self.paired: str | None = None

    def is_over(self) -> bool:
        return self._device.clock.monotonic() >= self._ends

    def step(self, seconds: float) -> None:
        match self._channel.receive(seconds):
            case JoinMessage("hello") if not self.paired:
                self._channel.send("invitation", self._invitation)
            case JoinMessage("answer", answer) if not self.paired or answer == self._answer:
                if not self.paired:
                    self._accept(answer)
                self._channel.send("accepted", self._confirmation)
            case JoinMessage("done") if self.paired:
                self._ends = 0

    def _accept(self, answer: bytes) -> None:
        try:
            candidate = pairing.candidate_in(self._device.store, answer)
            pairing.accept(self._device, answer)
        except RefusedError as error:
            self._channel.send("refused", msgspec.json.encode(error.args))
            raise
        self._answer, self._confirmation = answer, (candidate.confirmation or "").encode()
        self.paired, self._ends = candidate.door, self._device.clock.monotonic() + LINGER


def invite_and_wait(
    device: DeviceContext,
    doors: Sequence[str],
    show_code: Callable[[str, str], None],
    paired: Callable[[str], None],
    stop: threading.Event,
) -> list[str]:
    """At the kiosk: show a join code for each door, and return the doors whose gates joined."""
    if (settings := device.config.settings.door.mqtt) is None:
        hint = "Name the broker to `hushgate setup`, or pair through a folder."
        raise UsageError("no_broker", "This kiosk has no broker.", hint)
    for door in doors:
        if gate := gate_at(device.store, door):
            raise pairing.door_taken(gate)
    clock, invitations = device.clock, []
    began = clock.monotonic()
    with ExitStack() as stack:
        for door in dict.fromkeys(doors):
            code = new_join_code()
            channel = JoinChannel(settings, device.folder, code, at_kiosk=True)
            invitations.append(_Invitation(device, door, stack.enter_context(closing(channel))))
            show_code(door, code)
        while not stop.is_set() and (waiting := [one for one in invitations if not one.is_over()]):
            waited = clock.monotonic() - began
            if waited > pairing.INVITATION_LIFE.total_seconds():
                break
            channel.mailbox.check(is_late=waited > KIOSK_SILENCE)
            for one in waiting:
                was_paired = one.paired
                one.step(POLL / len(waiting))
                if one.paired and not was_paired:
                    paired(one.paired)
    return [one.paired for one in invitations if one.paired]


def join(
    folder: Path,
    settings: MqttSettings,
    code: str,
    passphrase: Passphrase | None,
    show_code: Callable[[str], None],
    clock: Clock,
) -> str:
    """At the gate: answer the invitation, and return the kiosk's confirmation code."""
    with closing(JoinChannel(settings, folder, code, at_kiosk=False)) as channel:
        invitation = _ask(channel, JoinMessage("hello"), "invitation", clock)
        _, answer = pairing.join(folder, invitation, passphrase, show_code)
        confirmation = _ask(channel, JoinMessage("answer", answer), "accepted", clock)
        channel.send("done")
    return confirmation.decode()


def _ask(channel: JoinChannel, question: JoinMessage, wanted: Step, clock: Clock) -> bytes:
    began = clock.monotonic()
    while clock.monotonic() - began < KIOSK_SILENCE:
        channel.mailbox.check()
        channel.send(question.step, question.content)
        reply = channel.receive(ASK_AGAIN if channel.mailbox.connections else POLL)
        if reply and reply.step == wanted:
            return reply.content
        if reply and reply.step == "refused":
            raise RefusedError(*msgspec.json.decode(reply.content, type=tuple[str, str, str]))
    raise channel.mailbox.trouble or SiteError(
        "no_answer",
        "No kiosk answers to that join code.",
        "Check the code, and that `hushgate pair mqtt` still waits at the kiosk, on this broker.",
    )
