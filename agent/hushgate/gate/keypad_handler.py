"""Handles what is typed or scanned: a card, a badge, or `NUMBER*DIGITS`."""

import re

from hushgate.capture.keypad import Keypad
from hushgate.credentials.badges import Badge
from hushgate.gate.controller import MAX_DECISION_SECONDS, AccessController
from hushgate.matching.authenticator import Failed, Outcome, Pending
from hushgate.records.modes import Factor

POLL_SECONDS = 0.25
# The longest that the cap on failures may hold an entry back, which leaves time to decide.
MAX_WAIT_SECONDS = 1.5
# Numeric keypads differ in which of these keys they have.
NUMBER_AND_DIGITS = re.compile(r"([0-9]{1,9})[*+./-]([0-9]*)")


class KeypadHandler:
    def __init__(self, controller: AccessController, source: Keypad) -> None:
        self.source, self._controller = source, controller
        self._cap = controller.new_failure_cap()
        self._last_refused_card: str | None = None

    def step(self) -> None:
        controller = self._controller
        entry = self.source.next_entry(POLL_SECONDS)
        if lost := self.source.take_lost():
            controller.reporter.record_lost(lost)
        if entry is None:
            return None
        now = controller.clock.monotonic()
        # A card that is held to the reader is no new guess, and must not use up the cap.
        is_repeat = entry.text == self._last_refused_card
        wait = 0 if is_repeat else self._cap.wait(now)
        # Neither is tried, so that a queue empties at once and costs nobody a try at their PIN.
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
            if isinstance(outcome, Failed) and outcome.reason in (
                "unknown_card",
                "card_not_enough",
            ):
                self._last_refused_card = entry.text
            controller.act_on(outcome, entry.arrived)
        return None

    def finish(self) -> None:
        """Count what is still waiting as the gate stops."""
        self.source.close()
        if lost := self.source.take_lost():
            self._controller.reporter.record_lost(lost)

    def _present(self, line: str) -> Outcome:
        authenticator = self._controller.authenticator
        if badge := Badge.parse(line):
            return authenticator.present_badge(badge)
        if entry := NUMBER_AND_DIGITS.fullmatch(line):
            return authenticator.present_keypad_entry(int(entry[1]), entry[2])
        return authenticator.present_card(line)
