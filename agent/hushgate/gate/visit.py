"""What one face has shown during one stay at the camera. Nothing here does I/O."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

import cv2
import numpy as np

from hushgate.credentials.claims import Claim
from hushgate.encode import Sample
from hushgate.encode.face.detect import Face
from hushgate.support.arrays import Pixels

# A search is made after each run of this many live frames, on all of them so far.
FRAMES_PER_ATTEMPT = 3
MAX_FRAMES = 9
# Mean grey levels. A sensor's noise differs by more, and a compressed still by less.
MIN_DIFFERENCE = 0.4
# After this many repeats in a row, the frames before them were a still picture.
MAX_REPEATS = 5
WINDOW_REACH = 0.35
# In seconds. A face's frames count towards a badge, card or PIN that comes this soon after them.
BEFORE_A_CLAIM = 2.0

Window = tuple[tuple[slice, slice], Pixels]


def mean_face(samples: Sequence[Sample]) -> Sample:
    summed = np.sum([one.features for one in samples], axis=0)
    return Sample(summed / np.linalg.norm(summed))


@dataclass
class Evidence:
    """The distinct frames that one decision rests on."""

    min_liveness: float
    claim: Claim | None = None
    live: list[Sample] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    # Why the last search failed.
    failure: str | None = None
    _searched: int = 0

    def add(self, sample: Sample, liveness: float) -> None:
        self.scores.append(liveness)
        if liveness >= self.min_liveness:
            self.live.append(sample)

    def take_attempt(self) -> bool:
        """Return True, once, each time that there are enough new live frames to search with."""
        if len(self.live) < self._searched + FRAMES_PER_ATTEMPT or not self._is_live():
            return False
        self._searched = len(self.live)
        return True

    @property
    def is_exhausted(self) -> bool:
        return len(self.scores) >= MAX_FRAMES

    @property
    def frames_lacking(self) -> int:
        """The fewest frames that could bring the next search, or the last frame."""
        for_search = self._searched + FRAMES_PER_ATTEMPT - len(self.live)
        return min(for_search, MAX_FRAMES - len(self.scores))

    @property
    def lacks_one_frame(self) -> bool:
        """True if the first run of frames was live as a whole, but for one frame."""
        is_first_run = len(self.scores) == FRAMES_PER_ATTEMPT
        return is_first_run and len(self.live) == FRAMES_PER_ATTEMPT - 1 and self._is_live()

    def refusal(self) -> str:
        """Return the reason to refuse, if no more frames come."""
        if not self._is_live() or (self.is_exhausted and not self.failure):
            return "spoof"
        return self.failure or "too_brief"

    def _is_live(self) -> bool:
        """Judge all frames together, so that a photo gains nothing from a few lucky ones."""
        return not self.scores or fmean(self.scores) >= self.min_liveness


@dataclass
class Visit:
    evidence: Evidence
    began: float
    seen: float
    # How many frames the gate had remembered when it began. Seeing one of those again is a replay.
    earlier_frames: int
    # True at a site whose store knows no face without a claim.
    needs_claim: bool = False
    next_look: float = 0
    is_decided: bool = False
    # False after a decision, so that a later badge or PIN cannot earn a second one by search.
    may_search: bool = True
    recognised_at: float = float("-inf")
    # True once a run of frames has come to nothing.
    has_failed: bool = False
    is_diagnosed: bool = False
    # When a refusal that waits for a badge or a PIN falls due.
    refuse_at: float | None = None
    # The sum of its embeddings, which tells this face from the next.
    identity: Sample | None = None
    unlike_frames: int = 0
    was_asked_for_claim: bool = False
    # Why frames could not be used, and how often the person has been told each thing.
    faults: Counter[str] = field(default_factory=Counter)
    prompts: Counter[str] = field(default_factory=Counter)
    changed: float = 0
    repeats: int = 0
    _windows: deque[Window] = field(default_factory=lambda: deque(maxlen=MAX_FRAMES))
    # The latest frames' times, samples and liveness. A claim needs one frame more, of its own time.
    recent: deque[tuple[float, Sample, float]] = field(
        default_factory=lambda: deque(maxlen=FRAMES_PER_ATTEMPT - 1)
    )

    @property
    def is_collecting(self) -> bool:
        return not self.is_decided and self.refuse_at is None

    @property
    def is_in_first_attempt(self) -> bool:
        has_begun = 0 < len(self.evidence.scores) < FRAMES_PER_ATTEMPT
        return self.is_collecting and has_begun and not self.repeats

    @property
    def is_urgent(self) -> bool:
        """True while the next frame is wanted at once, and not after a pause for another pose."""
        lacks_one = self.is_collecting and self.evidence.lacks_one_frame and not self.repeats
        return self.is_in_first_attempt or lacks_one

    @property
    def is_glance(self) -> bool:
        """True while the face has no claim where it needs one. That is nobody's failure."""
        return self.needs_claim and self.evidence.claim is None

    def start_again(self, claim: Claim, now: float) -> None:
        """Begin the new decision that a claim asks for, with the frames from just before it."""
        self.evidence = Evidence(self.evidence.min_liveness, claim)
        for taken, sample, liveness in self.recent:
            if now - taken <= BEFORE_A_CLAIM:
                self.evidence.add(sample, liveness)
        self.may_search = self.may_search and not self.is_decided
        self.is_decided, self.refuse_at = False, None

    def release(self) -> None:
        """Go on as before the claim, which was someone else's."""
        self.evidence = Evidence(self.evidence.min_liveness)
        self.is_decided = self.is_decided or not self.may_search

    def mean_sample(self) -> Sample | None:
        return self.identity and mean_face([self.identity])

    def follow(self, rgb: Pixels, face: Face, sample: Sample, now: float) -> None:
        """Take a distinct frame of this face."""
        reach = WINDOW_REACH * face.size
        left, top = np.maximum(face.centre - reach, 0).astype(int)
        place = np.s_[top : top + int(2 * reach), left : left + int(2 * reach)]
        self._windows.append((place, rgb[place][..., 1].copy()))
        self.identity = Sample(sample.features + (self.identity.features if self.identity else 0))
        self.changed, self.repeats, self.unlike_frames = now, 0, 0

    def is_repeat(self, rgb: Pixels) -> bool:
        """Return True if the face is just as it was in one of the last frames that were taken."""
        views = ((rgb[place][..., 1], earlier) for place, earlier in self._windows)
        return any(
            view.size
            and view.shape == earlier.shape
            and cv2.absdiff(view, earlier).mean() < MIN_DIFFERENCE
            for view, earlier in views
        )

    def note_repeat(self) -> None:
        self.repeats += 1
        if self.repeats == MAX_REPEATS:
            self.recent.clear()
            if not self.evidence.failure:
                self.evidence.live.clear()

    def refusal(self) -> str:
        if not self.evidence.scores:
            return "no_usable_frame"
        reason = self.evidence.refusal()
        return "still_picture" if reason == "too_brief" and self.repeats >= MAX_REPEATS else reason
