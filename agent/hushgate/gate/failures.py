"""Remembers a gate's failures for a minute, in memory only, to bound one who keeps trying.

A face's failures are those of faces like it. Fingers cannot be told apart so, since a stranger has
ten and two touches of one may share no skin: all of their failures count together.
"""

import threading
from collections import deque
from collections.abc import Sequence
from typing import Literal, NamedTuple

from hushgate.encode import Sample
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.gate.visit import mean_face
from hushgate.matching.matcher import Matcher
from hushgate.support.clock import Clock

SECONDS_KEPT = 60

# Each is counted apart. A run of frames can also fail by liveness, with no comparison.
Kind = Literal["search", "claim", "run"]


class _Failure(NamedTuple):
    time: float
    kind: Kind
    encoder_hash: str
    face: Sample | None


class RecentFailures:
    """Any thread may call any method."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._failures: deque[_Failure] = deque()  # Oldest first.

    def note(self, kind: Kind, matcher: Matcher, samples: Sequence[Sample]) -> None:
        face = mean_face(samples) if isinstance(matcher.encoder, FaceEncoder) else None
        with self._lock:
            now = self._clock.monotonic()
            self._failures.append(_Failure(now, kind, matcher.settings.hash, face))

    def count(self, kind: Kind, matcher: Matcher, samples: Sequence[Sample]) -> int:
        """Count the failures that may have been this person's."""
        self.expire()
        wanted, encoder = (kind, matcher.settings.hash), matcher.encoder
        with self._lock:
            faces = [one.face for one in self._failures if (one.kind, one.encoder_hash) == wanted]
        if not (faces and isinstance(encoder, FaceEncoder)):
            return len(faces)
        own = mean_face(samples)
        return sum(encoder.is_same_person(own, face) for face in faces if face)

    def expire(self) -> None:
        with self._lock:
            oldest = self._clock.monotonic() - SECONDS_KEPT
            while self._failures and self._failures[0].time < oldest:
                self._failures.popleft()
