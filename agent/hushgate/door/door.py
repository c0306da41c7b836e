"""One door, with whichever drivers its settings name."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from enum import Enum, auto
from pathlib import Path
from typing import Protocol, Self

from hushgate.config.door import DoorSettings, OsdpSettings, OutputSettings
from hushgate.door.faults import Fault, OnEvent
from hushgate.door.gpio import (
    KEPT_UNLOCKED,
    Contact,
    ExitButton,
    Pulser,
    Switch,
    input_line,
    output_line,
)
from hushgate.door.hook import Hook
from hushgate.door.mqtt import MqttPublisher
from hushgate.door.wiegand import WiegandSender, card_frame
from hushgate.door.worker import Worker
from hushgate.support.clock import SYSTEM_CLOCK, Clock
from hushgate.support.extras import missing_extra

EVENT_KEYS = ("time", "door", "kind", "reason", "person_id")
PROMPT_KEYS = ("time", "door", "reason", "message")
QUEUED_REPORTS = 1024
LIGHT_SECONDS = 1.0
REFUSAL_BUZZ_SECONDS = 0.3
ALARM_BUZZ_SECONDS = 10.0
BLINK_SECONDS = 0.2
CHIRP_SECONDS = 0.05


class Cue(Enum):
    """How the LEDs and the buzzer mark a prompt."""

    NEXT_STEP = auto()
    TRY_AGAIN = auto()


class Panel(Protocol):
    @property
    def bits(self) -> int: ...
    def send(self, frame: Sequence[int]) -> None: ...
    def flush(self) -> None: ...
    def close(self) -> None: ...


class Door:
    """Every method but `close` returns at once, and any thread may call any of them.

    `report(kind, reason)` runs on a thread of its own with no lock held, so it may be slow and
    may call back into the door.
    """

    def __init__(
        self,
        settings: DoorSettings,
        folder: Path,
        report: OnEvent,
        clock: Clock = SYSTEM_CLOCK,
        relay_line: object = None,
    ) -> None:
        """`relay_line` stands in for the relay's GPIO line, at a simulated door."""
        self._clock = clock
        self._pulse_seconds = settings.relay.pulse_seconds if settings.relay else LIGHT_SECONDS
        self._lock = threading.Lock()
        self._closed = False
        self._panels: list[Panel] = []
        self._mqtt: MqttPublisher | None = None
        self._hook: Hook | None = None
        self._reports: Worker[tuple[str, str]] = Worker(
            "Reporting", lambda pair: report(*pair), QUEUED_REPORTS
        )
        # GPIO lines are released first, so that a slow broker or hook cannot delay the relay.
        self._stack = ExitStack()
        self._stack.callback(self._reports.close)
        self._links = self._stack.enter_context(ExitStack())
        try:
            self._start(settings, folder, relay_line)
        except BaseException:
            self._stack.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def has_relay(self) -> bool:
        return self._relay is not None

    @property
    def has_panel(self) -> bool:
        return bool(self._panels)

    def card_fault(self, card: str | None) -> str | None:
        """Return the reason why this card cannot be sent to a panel, or None if it can."""
        if all(card_frame(card or "", panel.bits) for panel in self._panels):
            return None
        return "card_does_not_fit" if card else "no_card"

    def admit(self, card: str | None) -> None:
        """Pulse the relay, and send the card to each panel."""
        if fault := self.card_fault(card):
            self._report("fault", fault)
            self.refuse()
            return
        frames = [frame for one in self._panels if (frame := card_frame(card or "", one.bits))]
        with self._lock:
            if self._closed:
                return
            if self._relay:
                self._relay.pulse(self._pulse_seconds, "admission")
            for panel, frame in zip(self._panels, frames, strict=True):
                panel.send(frame)
            if self._red:
                self._red.end()
            if self._green:
                self._green.pulse(self._pulse_seconds)

    def unlock(self) -> bool:
        """Pulse the relay for an operator, and tell no panel. Return False if it is not on."""
        with self._lock:
            if self._closed or not self._relay:
                return False
            self._relay.pulse(self._pulse_seconds, "admission")
            if self._green:
                self._green.pulse(self._pulse_seconds)
            return self._relay.is_on_for("admission")

    def keep_unlocked(self, seconds: float) -> None:
        """Keep the relay on for this long from now, in place of the last such time."""
        with self._lock:
            for output in filter(None, (self._relay, self._green)):
                if seconds > 0 and not self._closed:
                    output.pulse(seconds, KEPT_UNLOCKED)
                else:
                    output.end(KEPT_UNLOCKED)

    def is_kept_unlocked(self) -> bool:
        return self._relay is not None and self._relay.is_on_for(KEPT_UNLOCKED)

    def refuse(self) -> None:
        if self._red:
            self._red.pulse(LIGHT_SECONDS)
        if self._buzzer:
            self._buzzer.pulse(REFUSAL_BUZZ_SECONDS)

    def prompt(self, cue: Cue, prompt: Mapping[str, object]) -> None:
        """Blink green for a next step and both LEDs for advice, chirp, and tell the broker."""
        for light in (self._green, self._red if cue is Cue.TRY_AGAIN else None):
            if light:
                light.pulse(BLINK_SECONDS, "prompt")
        if self._buzzer:
            self._buzzer.pulse(CHIRP_SECONDS, "prompt")
        if self._mqtt:
            self._mqtt.publish_prompt(_only(PROMPT_KEYS, prompt))

    def publish(self, event: Mapping[str, object]) -> None:
        public = _only(EVENT_KEYS, event)
        for listener in (self._mqtt, self._hook):
            if listener:
                listener.publish(public)

    def lock(self) -> None:
        """End an admission now. Someone on their way out keeps their pulse."""
        with self._lock:
            if self._relay:
                self._relay.end("admission")
            for panel in self._panels:
                panel.flush()
            if self._green:
                self._green.end()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            stack = self._stack.pop_all()
        with stack:
            self.lock()

    def _start(self, settings: DoorSettings, folder: Path, relay_line: object) -> None:
        self._relay = self._output("relay", settings.relay, relay_line)
        self._green = self._output("green_led", settings.green_led)
        self._red = self._output("red_led", settings.red_led)
        self._buzzer = self._output("buzzer", settings.buzzer)
        if settings.osdp:
            self._add_panel(_osdp_reader(settings.osdp, folder, self._report, self._clock))
        if settings.wiegand:
            self._add_panel(WiegandSender(settings.wiegand, self._report, self._clock))
        if settings.hook:
            self._hook = Hook(settings.hook, folder, self._report)
            self._links.callback(self._hook.close)
        if settings.mqtt and (refusal := settings.mqtt.refusal):
            self._report("fault", refusal.reason)
        elif settings.mqtt:
            self._mqtt = MqttPublisher(
                settings.mqtt, settings.name, bool(settings.contact), folder, self._report
            )
            self._links.callback(self._mqtt.close)
        if button := settings.exit_button:
            on_sample = ExitButton(button.normally_closed, self._let_out)
            self._watch("exit_button", button.pin, on_sample)
        if contact := settings.contact:
            watcher = Contact(contact, self._relay, self._report, self._show_position, self._clock)
            self._watch("contact", contact.pin, watcher)

    def _output(
        self, key: str, settings: OutputSettings | None, line: object = None
    ) -> Pulser | None:
        if not settings:
            return None
        fault = Fault(f"{key}_failed", self._report)
        pulser = Pulser(line or output_line(key, settings), fault, self._clock)
        return self._stack.enter_context(closing(pulser))

    def _watch(self, key: str, line: int, settled: Callable[[bool], None]) -> None:
        switch = Switch(input_line(key, line), settled, Fault(f"{key}_failed", self._report))
        self._stack.callback(switch.close)

    def _add_panel(self, panel: Panel) -> None:
        self._links.callback(panel.close)
        self._panels.append(panel)

    def _let_out(self) -> None:
        if self._relay:
            self._relay.pulse(self._pulse_seconds, "exit")
        self._report("door", "exit_button")

    def _show_position(self, shut: bool) -> None:
        if shut and self._buzzer:
            self._buzzer.end("alarm")
        if self._mqtt:
            self._mqtt.show_position(shut)

    def _report(self, kind: str, reason: str) -> None:
        if kind == "alarm" and self._buzzer:
            self._buzzer.pulse(ALARM_BUZZ_SECONDS, "alarm")
        self._reports.put((kind, reason))


def _only(keys: Sequence[str], fields: Mapping[str, object]) -> dict[str, object]:
    """Keep every other field, such as a name, from the broker and the hook."""
    return {key: fields.get(key) for key in keys}


def _osdp_reader(settings: OsdpSettings, folder: Path, report: OnEvent, clock: Clock) -> Panel:
    try:
        from hushgate.door.osdp_reader import OsdpReader
    except ImportError:
        raise missing_extra("osdp") from None
    return OsdpReader(settings, folder, report, clock)
