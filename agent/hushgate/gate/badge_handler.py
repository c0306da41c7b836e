"""Reads badges that are held up to a camera."""

from hushgate.capture.images import as_rgb
from hushgate.capture.live import LiveSource
from hushgate.credentials.badges import find_badge
from hushgate.crypto import sodium
from hushgate.crypto.keys import new_key
from hushgate.gate.controller import AccessController
from hushgate.gate.scene import Scene
from hushgate.support.arrays import Pixels

# In seconds.
POLL = 0.25
BETWEEN_LOOKS = 0.2
# A badge that stays in view is one presentation.
GONE = 3


class BadgeHandler:
    """It runs alone if there is no face model. Else the face handler calls `look`."""

    def __init__(self, controller: AccessController, source: LiveSource) -> None:
        self.source, self._controller = source, controller
        self._scene, self._key = Scene(), new_key()
        self._next_look = self._seen_at = float("-inf")
        self._seen = b""

    def step(self) -> None:
        if frame := self.source.next_frame(POLL):
            self.look(as_rgb(frame.pixels))

    def look(self, rgb: Pixels) -> None:
        if (now := self._controller.clock.monotonic()) < self._next_look:
            return
        self._next_look = now + BETWEEN_LOOKS
        if not (
            self._controller.device.store.has_salted() and self._scene.is_worth_a_look(rgb, now)
        ):
            return
        if badge := find_badge(rgb):
            seen = sodium.derive(self._key, "hushgate seen", badge.text().encode())
            if seen != self._seen or now - self._seen_at > GONE:
                with self._controller.attempt(self.source.label):
                    self._controller.act_on(
                        self._controller.authenticator.present_badge(badge), now
                    )
            self._seen, self._seen_at = seen, now
