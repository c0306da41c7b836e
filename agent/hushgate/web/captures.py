"""The enrolments under way. Each holds samples in memory, so an abandoned one is soon dropped."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hushgate.site.enrolment.capture import SampleCapture
from hushgate.web.answers import HttpError

MAX_CAPTURES = 16
KEPT_SECONDS = 900
T = TypeVar("T")


@dataclass(frozen=True)
class CaptureView:
    id: str
    modality: str
    taken: int
    is_recognised: bool
    failed_tests: int


@dataclass
class HeldCapture:
    id: str
    owner: str
    samples: SampleCapture
    expiry: threading.Timer
    _saving: threading.Lock = field(default_factory=threading.Lock)
    _saved: tuple[object, Any] | None = field(default=None, repr=False)

    def save_once(self, form: object, save: Callable[[], T]) -> T:
        """The same form again gets the same answer, since a lost answer may have held a badge."""
        with self._saving:
            if self._saved is None:
                self._saved = form, save()
                self.samples.close()
            if self._saved[0] != form:
                raise HttpError(409, "already_saved", "These samples were enrolled already.")
            return self._saved[1]

    def view(self) -> CaptureView:
        one = self.samples
        return CaptureView(self.id, one.modality, one.taken, one.is_recognised, one.failed_tests)


class Captures:
    def __init__(self) -> None:
        self._held: dict[str, HeldCapture] = {}

    def __len__(self) -> int:
        return len(self._held)

    def hold(self, owner: str, samples: SampleCapture) -> HeldCapture:
        if len(self) >= MAX_CAPTURES:
            raise HttpError(429, "too_many", "Too many enrolments are under way.", "Finish one.")
        id_ = secrets.token_hex(16)
        expiry = threading.Timer(KEPT_SECONDS, self.drop, [id_])
        expiry.daemon = True
        held = self._held[id_] = HeldCapture(id_, owner, samples, expiry)
        expiry.start()
        return held

    def find(self, owner: str, capture_id: str) -> HeldCapture:
        held = self._held.get(capture_id)
        if held is None or held.owner != owner:
            raise HttpError(404, "unknown_capture", "Those samples were dropped.", "Start again.")
        return held

    def drop(self, capture_id: str) -> None:
        if held := self._held.pop(capture_id, None):
            held.expiry.cancel()
            held.samples.close()

    def close(self) -> None:
        for capture_id in list(self._held):
            self.drop(capture_id)
