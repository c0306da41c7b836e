"""A handler reads one source and asks for decisions. Faces are in `face_handler`."""

import re
from abc import ABC, abstractmethod

from hushgate.capture import Frame
from hushgate.capture.frames import Sensor
from hushgate.capture.keypad import Keypad
from hushgate.capture.live import LiveSource
from hushgate.credentials.badge_pictures import find_badge
from hushgate.credentials.badges import Badge
from hushgate.crypto import sodium
from hushgate.crypto.keys import new_key
from hushgate.errors import UnusableSampleError
from hushgate.gate.controller import MAX_DECISION_SECONDS, AccessController
from hushgate.gate.replay import PictureMemory
from hushgate.matching.authenticator import Failed, Outcome, Pending
from hushgate.matching.encoder_versions import EncoderVersions
from hushgate.records.modes import Factor
from hushgate.support.arrays import Pixels

POLL_SECONDS = 0.25
# A badge is presented again only after it has been out of view this long.
BADGE_GONE_SECONDS = 3
# The longest that the cap on failures may hold an entry back, which leaves time to decide.
MAX_WAIT_SECONDS = 1.5
# Sunlight makes some readers report blank touches. None is logged, and a run of them goes quiet.
MAX_BLANKS_ADVISED = 3
BLANKS_APART_SECONDS = 30
CARD_REFUSALS = ("unknown_card", "card_not_enough")
# Numeric keypads differ in which of these keys they have.
NUMBER_AND_DIGITS = re.compile(r"([0-9]{1,9})[*+./-]([0-9]*)")
# A scanner that is set to a German or Central European layout swaps these keys.
QWERTZ = str.maketrans("YZyz", "ZYzy")


class Handler(ABC):
    takes: str  # What a person presents to its source, for the display.

    @abstractmethod
    def step(self) -> None:
        """Wait briefly for the source, and act on what it gives."""

    def finish(self) -> None:  # noqa: B027
        """Deal with whatever is left when the source ends or the gate stops."""


class BadgeHandler(Handler):
    """Reads badges from a camera. If the site has a face model, the face handler calls `look`."""

    takes = "badge"

    def __init__(self, controller: AccessController, source: LiveSource) -> None:
        self.source, self._controller = source, controller
        self._key, self._cap = new_key(), controller.new_failure_cap()
        self._seen, self._seen_at, self._is_refused = b"", float("-inf"), False

    def step(self) -> None:
        if frame := self.source.next_frame(POLL_SECONDS):
            self.look(frame.pixels, frame.taken or self._controller.clock.monotonic())

    def look(self, pixels: Pixels, taken: float) -> None:
        controller = self._controller
        if (badge := find_badge(pixels)) is None:
            return
        seen = sodium.derive(self._key, "hushgate seen", badge.text().encode())
        if seen != self._seen or taken - self._seen_at > BADGE_GONE_SECONDS:
            with controller.attempt(self.source.label):
                outcome = controller.authenticator.present_badge(badge)
                self._is_refused = isinstance(outcome, Failed)
                if self._is_refused:
                    if self._cap.wait(taken):  # A film of false badges must not fill the log.
                        return
                    self._cap.count(taken)
                controller.act_on(outcome, taken)
        self._seen, self._seen_at = seen, taken

    def is_refused_badge_in_view(self, now: float) -> bool:
        return self._is_refused and now - self._seen_at <= BADGE_GONE_SECONDS


class TouchHandler(Handler):
    """Gives each touch of a reader, or still of a camera, one decision."""

    def __init__(self, controller: AccessController, source: LiveSource, modality: str) -> None:
        self.source, self._controller = source, controller
        self._matcher = controller.device.config.matcher(modality)
        self._memory, self._cap = PictureMemory(), controller.new_failure_cap()
        self._blanks, self._blank_at = 0, float("-inf")
        self._is_reader = source.sensor is not Sensor.CAMERA
        self.takes = "finger" if self._is_reader else "image"
        # The liveness models know only faces, so nothing tells an object from its photo.
        self._may_open = self._is_reader or controller.device.config.settings.allow_photos
        if not self._may_open:
            advice = "This camera will open no door unless allow_photos = true."
            controller.record("gate", "no_liveness", words=advice)

    def step(self) -> None:
        controller = self._controller
        # Wait before the touch and not after it, so that the decision is not late.
        controller.stopping.wait(self._cap.wait(controller.clock.monotonic()))
        if frame := self.source.next_frame(POLL_SECONDS):
            with controller.attempt(self.source.label):
                self._decide(frame, frame.taken or controller.clock.monotonic())

    def _decide(self, frame: Frame, taken: float) -> None:
        controller = self._controller
        try:
            sample = EncoderVersions(self._matcher).encode(frame, enrolling=False)
        except UnusableSampleError as error:
            return self._advise(error.reason, taken)
        self._blanks = 0
        if self._memory.has_seen(frame.pixels):
            return controller.refuse("replay")
        waiting = controller.pending.waiting_for(self._matcher.modality)
        outcome, claim = controller.identify(self._matcher, [sample], waiting)
        if isinstance(outcome, Failed):
            self._cap.count(controller.clock.monotonic())
        elif not self._may_open:
            return controller.refuse("no_liveness", outcome.person.id)
        controller.act_on(outcome, taken, claim)
        if isinstance(outcome, Failed) and not waiting and controller.has_only_badges:
            controller.ask_for_claim()
        return None

    def _advise(self, fault: str, taken: float) -> None:
        """Ask for another try. Nobody was judged, so the door shows no refusal."""
        if fault == "blank":
            is_in_a_run = taken - self._blank_at < BLANKS_APART_SECONDS
            self._blanks, self._blank_at = self._blanks + 1 if is_in_a_run else 1, taken
            if not self._is_reader or self._blanks > MAX_BLANKS_ADVISED:
                return
        else:
            self._controller.record("denied", fault)
        self._controller.prompt("press_again" if self._is_reader else "present_sample", again=True)


class KeypadHandler(Handler):
    """Handles what is typed or scanned: a card, a badge, or `NUMBER*DIGITS`."""

    takes = "keypad"

    def __init__(self, controller: AccessController, source: Keypad) -> None:
        self.source, self._controller = source, controller
        self._cap = controller.new_failure_cap()
        self._last_refused_card: str | None = None

    def step(self) -> None:
        controller = self._controller
        entry = self.source.next_entry(POLL_SECONDS)
        controller.reporter.record_lost(self.source.take_lost())
        if entry is None:
            return None
        now = controller.clock.monotonic()
        # A card that stays on the reader is not a new guess, so the cap does not count it.
        is_repeat = entry.text == self._last_refused_card
        wait = 0 if is_repeat else self._cap.wait(now)
        # Refused unread, so that a queue empties at once and costs nobody a try at their PIN.
        if now - entry.arrived > MAX_DECISION_SECONDS:
            return controller.refuse("too_late")
        if wait and now + wait - entry.arrived > MAX_WAIT_SECONDS:
            return controller.refuse("too_many_failures")
        controller.stopping.wait(wait)
        with controller.attempt(self.source.label):
            outcome = self._present(entry.text)
            # A PIN counts too: only a sample can show that it was right.
            is_pin = isinstance(outcome, Pending) and outcome.claim.factor is Factor.PIN
            if (is_pin or isinstance(outcome, Failed)) and not is_repeat:
                self._cap.count(controller.clock.monotonic())
            if isinstance(outcome, Failed) and outcome.reason in CARD_REFUSALS:
                self._last_refused_card = entry.text
            controller.act_on(outcome, entry.arrived)
        return None

    def finish(self) -> None:
        """Count what is still waiting as the gate stops."""
        self.source.close()
        self._controller.reporter.record_lost(self.source.take_lost())

    def _present(self, line: str) -> Outcome:
        authenticator = self._controller.authenticator
        if badges := list(filter(None, map(Badge.parse, (line, line.translate(QWERTZ))))):
            outcomes = list(map(authenticator.present_badge, badges))
            return next((one for one in outcomes if isinstance(one, Pending)), outcomes[0])
        if entry := NUMBER_AND_DIGITS.fullmatch(line):
            return authenticator.present_keypad_entry(int(entry[1]), entry[2])
        return authenticator.present_card(line)
