"""Follows one face across frames, and gives its visit one decision."""

from typing import cast

import numpy as np

from hushgate.capture import Frame
from hushgate.capture.images import as_rgb
from hushgate.capture.live import LiveSource
from hushgate.credentials.claims import Claim
from hushgate.encode import Sample
from hushgate.encode.face import quality
from hushgate.encode.face.detect import Face
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.errors import SiteError, UnusableSampleError
from hushgate.gate.controller import AccessController
from hushgate.gate.display import advice_for
from hushgate.gate.handlers import POLL_SECONDS, BadgeHandler, Handler
from hushgate.gate.replay import FrameMemory
from hushgate.gate.scene import Scene
from hushgate.gate.visit import FRAMES_PER_ATTEMPT, Evidence, Visit
from hushgate.matching.authenticator import Failed
from hushgate.matching.encoder_versions import EncoderVersions
from hushgate.support.arrays import Pixels

# In seconds.
STALE = 0.5
# The first frames follow each other at once. Later ones are spread out, to see another pose.
BETWEEN_LOOKS = 0.15
LOST = 1.0
FROZEN = 5.0
# How long someone who is not recognised has for a badge or a PIN, at a site that uses them.
TIME_FOR_A_CLAIM = 8.0
# A distant face is looked for this often, for this long after the scene has moved.
BETWEEN_FAR_LOOKS, AFTER_MOVEMENT = 0.5, 2.0
# A distant face that leaves sooner was only passing.
LINGERING = 1.0

# As a share of the smallest face that is accepted.
FAR_FACE_SIZE = 0.5
# One odd frame must not make someone a new visitor, or bring advice.
ODD_FRAMES = 1
MAX_PROMPTS_EACH = 3
NO_LIVENESS = (
    "Faces will open no door. Run `hushgate init` for liveness, or set allow_photos = true."
)
# Looking for a turned face is slow, so it is seldom done.
SECONDS_BETWEEN_TURNED_LOOKS = 5
MOUNTING_FAULTS = ("on_its_side", "upside_down", "squeezed")
# A frame whose channels differ by less than this on average has no colour.
MIN_CHROMA = 1.0
GREY = "This camera has no colour, which the liveness models need. It may refuse real people."


class FaceHandler(Handler):
    takes = "face"

    def __init__(self, controller: AccessController, source: LiveSource) -> None:
        config = controller.device.config
        self.source, self._controller, self._settings = source, controller, config.settings.gate
        self._matcher = config.matcher("face")
        self._encoder = cast(FaceEncoder, self._matcher.encoder)
        self._liveness = config.liveness()
        self._may_open = self._liveness is not None or config.settings.allow_photos
        if not self._may_open:
            controller.record("gate", "no_liveness", words=NO_LIVENESS)
        self._scene, self._memory = Scene(), FrameMemory()
        self._camera = _CameraCheck(controller, self._encoder, source.label)
        # Glances that search the hands-free memory must not hold up someone with a badge.
        self._cap, self._glance_cap = controller.new_failure_cap(), controller.new_failure_cap()
        self._badges = BadgeHandler(controller, source)
        self._next_far_look = float("-inf")
        self._visit: Visit | None = None
        # The last decided visit, until the camera is empty. A turned head can hide it for a while.
        self._previous: Visit | None = None

    def step(self) -> None:
        frame = self.source.next_frame(POLL_SECONDS)
        now = self._controller.clock.monotonic()
        self._end_what_is_over(now)
        if frame is None or now - (frame.taken or now) > STALE:
            return
        rgb, taken = as_rgb(frame.pixels), frame.taken or now
        try:
            # First, so that the face in the same frame counts towards the badge.
            if not (self._visit and self._visit.evidence.claim and self._is_in_first_attempt()):
                self._badges.look(rgb, taken)
            self._watch(rgb, taken)
        finally:
            self._remember(frame)

    def finish(self) -> None:
        """Decide on whoever is at the camera as its source ends."""
        self._end_visit()

    def _watch(self, rgb: Pixels, taken: float) -> None:
        visit = self._visit
        if visit and visit.is_repeat(rgb):
            visit.seen = taken
            visit.note_repeat()
            if taken - visit.changed > FROZEN:
                raise SiteError("frozen", "The picture has stopped changing.", "Check the camera.")
            return
        if visit and visit.identity:
            is_due = (
                taken >= visit.next_look
                or self._is_in_first_attempt()
                or self._new_claim(visit) is not None
            )
        else:
            is_due = self._scene.is_worth_a_look(rgb, taken) or bool(
                visit and taken >= visit.next_look
            )
        if not is_due:
            return
        if face := self._face_in_zone(rgb, self._settings.min_face_size):
            self._examine(rgb, face, taken)
        elif not (visit and visit.identity):
            self._look_further(rgb, taken)
        if visit := self._visit:
            visit.next_look = taken + BETWEEN_LOOKS
            if visit.seen == taken:  # The time spent on this frame does not count as absence.
                visit.seen = self._controller.clock.monotonic()

    def _face_in_zone(self, rgb: Pixels, min_size: float) -> Face | None:
        low, high = np.reshape(self._settings.zone, (2, 2)) * rgb.shape[1::-1]
        faces = self._encoder.detector.find(
            rgb,
            min_size=min_size * min(rgb.shape[:2]),
            wanted=lambda face: bool(((low <= face.centre) & (face.centre <= high)).all()),
        )
        return faces[0] if faces else None

    def _look_further(self, rgb: Pixels, now: float) -> None:
        """Find out why a scene that has moved shows no face that is near enough."""
        if now - self._scene.moved_at > AFTER_MOVEMENT or now < self._next_far_look:
            return
        self._next_far_look = now + BETWEEN_FAR_LOOKS
        if self._face_in_zone(rgb, FAR_FACE_SIZE * self._settings.min_face_size):
            self._note_unusable(self._visit_at(now), "too_far")
        elif quality.no_face(rgb).reason == "too_dark":
            self._controller.prompt("too_dark")
        else:
            self._camera.search_for_turned_face(rgb, now)

    def _examine(self, rgb: Pixels, face: Face, taken: float) -> None:
        try:
            sample = self._encoder.encode_face(rgb, face)
        except UnusableSampleError as error:
            return self._note_unusable(self._visit_at(taken), error.reason)
        if (visit := self._visit_of(sample, taken)) is None:
            return None
        visit.follow(rgb, face, sample, taken)
        if claim := self._new_claim(visit):
            visit.start_again(claim, taken)
        if not visit.is_decided:
            self._weigh(visit, rgb, face, sample, taken)
        return None

    def _new_claim(self, visit: Visit) -> Claim | None:
        claim = self._controller.pending.waiting_for("face")
        return None if claim is visit.evidence.claim else claim

    def _visit_at(self, now: float) -> Visit:
        # After an absence this may be someone else, unless a badge or a PIN has come meanwhile.
        visit = self._visit
        was_away = visit and visit.refuse_at is not None and now - visit.seen > LOST
        if was_away and not self._controller.pending.waiting_for("face"):
            self._end_visit()
            self._previous = None
        if self._visit is None:
            evidence = Evidence(self._settings.min_liveness)
            needs_claim = (
                self._controller.device.store.has_salted() and not self._matcher.searchable()
            )
            self._visit = Visit(evidence, now, now, self._memory.count, needs_claim)
        self._visit.seen = now
        return self._visit

    def _visit_of(self, sample: Sample, now: float) -> Visit | None:
        """Return the visit that this face belongs to, or None for one odd frame."""
        visit, previous = self._visit_at(now), self._previous
        if self._is_face_of(visit, sample):
            return visit
        visit.unlike_frames += 1
        if visit.unlike_frames <= ODD_FRAMES:
            return None
        if previous and visit.is_collecting and self._is_face_of(previous, sample):
            self._visit = previous
        else:
            self._end_visit()
            self._previous = visit if visit.is_decided else previous
        return self._visit_at(now)

    def _is_face_of(self, visit: Visit, sample: Sample) -> bool:
        mean = visit.mean_sample()
        return mean is None or self._encoder.is_same_person(mean, sample)

    def _weigh(self, visit: Visit, rgb: Pixels, face: Face, sample: Sample, taken: float) -> None:
        """Add a frame to the evidence, and decide if that is now enough."""
        evidence = visit.evidence
        if self._memory.is_replay(rgb, face, visit.earlier_frames):
            return self._refuse(visit, "replay")
        # Earlier encoders must encode the same face that is checked for liveness.
        sample = EncoderVersions(self._matcher).with_earlier(
            sample, lambda encoder: cast(FaceEncoder, encoder).encode_face(rgb, face)
        )
        liveness = self._liveness.score(rgb, face) if self._liveness else 1
        visit.recent.append((taken, sample, liveness))
        if visit.is_glance and self._glance_cap.wait(taken):
            return self._ask_for_claim(visit)
        if evidence.is_exhausted or (not visit.is_glance and self._cap.wait(taken)):
            return None
        evidence.add(sample, liveness)
        if evidence.take_attempt():
            visit.is_decided = True  # It stays so if the search raises, which is a refusal.
            with self._controller.attempt(self.source.label):
                self._search(visit, taken)
        if len(evidence.scores) % FRAMES_PER_ATTEMPT == 0:
            self._after_a_run_of_frames(visit, rgb, face)
        return None

    def _search(self, visit: Visit, taken: float) -> None:
        controller, evidence = self._controller, visit.evidence
        try:
            outcome, claim = controller.identify(
                self._matcher, evidence.live, evidence.claim, may_search=visit.may_search
            )
        except UnusableSampleError:  # The frames show more than one person.
            outcome, claim = Failed("not_recognised"), None
        if isinstance(outcome, Failed):
            visit.is_decided, evidence.failure = False, outcome.reason
        elif self._may_open:
            self._camera.note_recognition()
            controller.act_on(outcome, taken, claim)
        else:
            controller.refuse("no_liveness", outcome.person.id)

    def _after_a_run_of_frames(self, visit: Visit, rgb: Pixels, face: Face) -> None:
        """Count a failure and advise, in the same way whether matching or liveness failed."""
        if self._liveness:
            self._camera.check_colour(rgb)
        if visit.is_decided:
            return
        controller = self._controller
        if visit.is_glance:
            if controller.hands_free.count(self._matcher):
                self._glance_cap.count(controller.clock.monotonic())
            self._ask_for_claim(visit)
            return
        self._cap.count(controller.clock.monotonic())
        if not visit.is_diagnosed and (fault := self._encoder.diagnose(rgb, face)):
            self._camera.note_fault(fault.reason, str(fault))
            controller.prompt(advice_for(fault.reason))
        visit.is_diagnosed = True
        if not visit.evidence.is_exhausted:
            return
        if visit.evidence.claim is None and controller.device.store.has_salted():
            visit.refuse_at = controller.clock.monotonic() + TIME_FOR_A_CLAIM
            self._ask_for_claim(visit)
        else:
            self._refuse(visit, visit.refusal())

    def _ask_for_claim(self, visit: Visit) -> None:
        """Ask once, and not over the words that refuse their badge or ask for their finger."""
        controller = self._controller
        is_answered = controller.pending.waiting_for(
            "finger"
        ) or self._badges.is_refused_badge_in_view(controller.clock.monotonic())
        if not (visit.was_asked_for_claim or is_answered):
            controller.ask_for_claim()
        visit.was_asked_for_claim = True

    def _note_unusable(self, visit: Visit, fault: str) -> None:
        visit.faults[fault] += 1
        prompt = advice_for(fault)
        is_wanted = visit.is_collecting and visit.prompts[prompt] < MAX_PROMPTS_EACH
        if is_wanted and visit.faults[fault] > ODD_FRAMES and self._controller.prompt(prompt):
            visit.prompts[prompt] += 1

    def _refuse(self, visit: Visit, reason: str) -> None:
        visit.is_decided, visit.refuse_at = True, None
        self._controller.refuse_visit(reason, visit.evidence.claim)

    def _end_what_is_over(self, now: float) -> None:
        if (visit := self._visit) is None:
            return
        if visit.refuse_at is not None:
            # They may be looking down at the keypad, so their absence ends nothing yet.
            if now >= visit.refuse_at and not self._controller.pending.waiting_for("face"):
                self._refuse(visit, visit.refusal())
        elif now - visit.seen > LOST:
            self._end_visit()
            self._previous = None

    def _end_visit(self) -> None:
        visit, self._visit = self._visit, None
        if visit is None or visit.is_decided:
            return
        if visit.is_glance:
            # Only what might have opened the door hands-free is logged, and nothing is shown.
            is_tried = len(visit.evidence.scores) >= FRAMES_PER_ATTEMPT
            is_suspect = is_tried and visit.refusal() in ("spoof", "ambiguous")
            if is_suspect and self._controller.hands_free.count(self._matcher):
                self._controller.record("denied", visit.refusal())
        elif visit.evidence.scores:
            self._refuse(visit, visit.refusal())
        elif visit.faults.keys() != {"too_far"} or visit.seen - visit.began >= LINGERING:
            # If no frame had a fault, the cap on failures is why none was used.
            fault = max(visit.faults, key=visit.faults.__getitem__, default="too_many_failures")
            self._controller.record("denied", visit.refusal(), words=fault)

    def _is_in_first_attempt(self) -> bool:
        visit = self._visit
        return bool(
            visit
            and visit.is_collecting
            and 0 < len(visit.evidence.scores) < FRAMES_PER_ATTEMPT
            and not visit.repeats
        )

    def _remember(self, frame: Frame) -> None:
        if self._visit:
            for pixels in (*frame.dropped, frame.pixels):
                self._memory.remember(pixels)


class _CameraCheck:
    """Warns the installer, once each, of a camera that is grey, turned or squeezed."""

    def __init__(self, controller: AccessController, encoder: FaceEncoder, label: str) -> None:
        self._controller, self._encoder, self._label = controller, encoder, label
        self._warned: set[str] = set()
        self._next_look = float("-inf")

    def note_recognition(self) -> None:
        """Stop searching: a camera that has recognised someone is fitted properly."""
        self._next_look = float("inf")

    def check_colour(self, rgb: Pixels) -> None:
        if "grey_camera" not in self._warned and np.ptp(rgb[::8, ::8], axis=2).mean() < MIN_CHROMA:
            self._warn("grey_camera", GREY)

    def search_for_turned_face(self, rgb: Pixels, now: float) -> None:
        if now >= self._next_look:
            self._next_look = now + SECONDS_BETWEEN_TURNED_LOOKS
            if fault := self._encoder.diagnose(rgb, None):
                self.note_fault(fault.reason, str(fault))

    def note_fault(self, reason: str, words: str) -> None:
        if reason in MOUNTING_FAULTS:
            self._warn(f"camera_{reason}", words)

    def _warn(self, reason: str, words: str) -> None:
        if reason not in self._warned:
            self._warned.add(reason)
            self._controller.record("gate", reason, words=f"{self._label}: {words}")
