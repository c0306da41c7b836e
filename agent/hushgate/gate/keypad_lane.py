"""Cards, and `NUMBER*CODE`, for people who give no biometric."""

import re
import time

from hushgate.capture.keypad import Keypad
from hushgate.cards import clean_card
from hushgate.door_codes import is_right_code
from hushgate.errors import UsageError
from hushgate.gate.warden import Warden
from hushgate.policy.throttle import Failures
from hushgate.state import editing_state, read_state, utc_now

POLL_SECONDS = 0.25
# Numeric keypads differ in which of these keys they have.
NUMBER_AND_CODE = re.compile(r"([0-9]{1,9})[*+./-]([0-9]*)")


class KeypadLane:
    def __init__(self, warden: Warden, source: Keypad) -> None:
        self.source, self._warden, self._site = source, warden, warden.site

    def step(self) -> None:
        if (line := self.source.next_line(POLL_SECONDS)) is None:
            return
        if wait := self._warden.cap.wait(time.monotonic()):
            self._warden.stopping.wait(wait)
            self.source.discard()
        if entry := NUMBER_AND_CODE.fullmatch(line):
            self._code(int(entry[1]), entry[2])
        else:
            self._card(line)

    def _card(self, line: str) -> None:
        presented = time.monotonic()
        try:
            holders = self._site.store.card_holders(clean_card(line))
        except UsageError:
            holders = []
        if len(holders) != 1:
            self._fail("unknown_card")
        elif not holders[0].card_alone:
            self._fail("card_not_enough", holders[0].id)
        else:
            self._warden.admit(holders[0], "card", presented)

    def _code(self, number: int, code: str) -> None:
        presented, site = time.monotonic(), self._site
        person = site.store.person_numbered(number)
        if person is None or person.code is None:
            return self._fail("wrong_code")
        failures = read_state(site.folder).failures.get(person.id)
        if site.denial(person, failures) == "locked_out":
            return self._fail("locked_out", person.id)
        # Counted first, so that cutting the power does not make a guess free.
        with editing_state(site.folder) as state:
            state.failures[person.id] = Failures(failures.count + 1 if failures else 1, utc_now())
        if not is_right_code(site.key, person.code, code):
            return self._fail("wrong_code", person.id)
        with editing_state(site.folder) as state:
            state.failures.pop(person.id, None)
        return self._warden.admit(person, "code", presented)

    def _fail(self, reason: str, person_id: str | None = None) -> None:
        self._warden.cap.fail(time.monotonic())
        self._warden.refuse(reason, person_id)
