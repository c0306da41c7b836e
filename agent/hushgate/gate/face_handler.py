"""Follows the faces at a camera across frames, and gives each visit one decision."""

from collections import defaultdict
from typing import cast

import numpy as np

from hushgate.capture import Frame
from hushgate.capture.live import LiveSource
from hushgate.credentials.claims import Claim
from hushgate.encode import Sample
from hushgate.encode.face import quality
from hushgate.encode.face.detect import Face
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.errors import SiteError, UnusableSampleError
from hushgate.gate.controller import AccessController
from hushgate.gate.display import MESSAGE_LIFE, advice_for
from hushgate.gate.handlers import BadgeHandler, Handler
from hushgate.gate.looks import Look, Looks
from hushgate.gate.places import Place, places_of
from hushgate.gate.replay import FrameMemory
from hushgate.gate.scene import Scene
from hushgate.gate.visit import FRAMES_PER_ATTEMPT, MAX_FRAMES, Evidence, Visit
from hushgate.matching.authenticator import Failed
from hushgate.matching.encoder_versions import EncoderVersions
from hushgate.policy.throttle import RateCap
from hushgate.support.arrays import Pixels

# In seconds.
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
RUNS_IN_A_VISIT = MAX_FRAMES // FRAMES_PER_ATTEMPT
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
        self._looks = Looks(source, controller.clock, self._settings, self._encoder, self._liveness)
        self._scene, self._memory = Scene(), FrameMemory()
        self._camera = _CameraCheck(controller, self._encoder, source.label)
        self._caps: dict[tuple[bool, bool], RateCap] = defaultdict(controller.new_failure_cap)
        self._badges = BadgeHandler(controller, source)
        self._next_far_look = float("-inf")
        self._places: list[Place] = []
        self._is_crowded = False  # The last look that found faces left one untried.

    @property
    def _visits(self) -> list[Visit]:
        return [place.visit for place in self._places if place.visit]

    def step(self) -> None:
        look = self._looks.next()
        now = self._controller.clock.monotonic()
        self._end_what_is_over(now)
        if look is None:
            return
        frames = [look.frame]
        try:
            if now - look.taken > LOST:  # It was taken ahead, and then something held the gate up.
                return
            # First, so that the face in the same frame counts towards the badge.
            if not any(one.evidence.claim and one.is_in_first_attempt for one in self._visits):
                self._badges.look(look.rgb, look.taken)
            self._watch(look)
        except Exception:
            frames += self._looks.drop_ahead()  # Nothing from before a fault may open the door.
            raise
        finally:
            self._remember(frames)

    def finish(self) -> None:
        """Decide on whoever is at the camera as its source ends."""
        self._looks.close()
        for place in self._places:
            self._end_visit(place)

    def _watch(self, look: Look) -> None:
        rgb, taken = look.rgb, look.taken
        unchanged = self._unchanged_places(rgb, taken)
        if unchanged and len(unchanged) == len(self._places):
            if all(taken - visit.changed > FROZEN for visit in self._visits):
                raise SiteError("frozen", "The picture has stopped changing.", "Check the camera.")
            return
        if not self._is_look_due(rgb, taken):
            return
        if faces := self._looks.find(look):
            self._is_crowded = look.is_crowded
            new = [face for face in faces if not any(one.holds(face) for one in unchanged)]
            self._looks.start(look, new)
            self._looks.look_ahead(look, *self._frames_to_follow())
            self._examine(look, new, [one for one in self._places if one not in unchanged])
            if self._is_crowded:
                self._ask_for_one_at_a_time()
        elif not any(visit.identity for visit in self._visits):
            self._look_further(rgb, taken)
        for visit in self._visits:
            visit.next_look = taken + BETWEEN_LOOKS
            if visit.seen == taken:  # The time spent on this frame does not count as absence.
                visit.seen = self._controller.clock.monotonic()

    def _unchanged_places(self, rgb: Pixels, taken: float) -> list[Place]:
        unchanged = []
        for place in self._places:
            if (visit := place.visit) and visit.is_repeat(rgb):
                visit.seen = taken
                visit.note_repeat()
                unchanged.append(place)
        return unchanged

    def _is_look_due(self, rgb: Pixels, taken: float) -> bool:
        visits = self._visits
        if any(visit.identity for visit in visits):
            is_urgent = any(one.is_urgent or self._new_claim(one) for one in visits if one.identity)
        else:
            is_urgent = self._scene.is_worth_a_look(rgb, taken)
        return is_urgent or any(taken >= visit.next_look for visit in visits)

    def _frames_to_follow(self) -> tuple[int, float]:
        """Return how many frames are needed after this one for a search, and how far apart."""
        known = [visit for visit in self._visits if visit.identity]
        counts = [len(one.evidence.scores) for one in known if one.is_in_first_attempt]
        if counts or not known:
            return FRAMES_PER_ATTEMPT - 1 - max(counts, default=0), 0
        going_on = (one.evidence for one in known if one.is_collecting and not one.is_glance)
        return min((one.frames_lacking for one in going_on), default=0) - 1, BETWEEN_LOOKS

    def _look_further(self, rgb: Pixels, now: float) -> None:
        """Find out why a scene that has moved shows no face that is near enough."""
        if now - self._scene.moved_at > AFTER_MOVEMENT or now < self._next_far_look:
            return
        self._next_far_look = now + BETWEEN_FAR_LOOKS
        if far := self._looks.faces_in_zone(rgb, FAR_FACE_SIZE * self._settings.min_face_size, 1):
            place = self._places[0] if self._places else Place(far[0].centre)
            self._note_unusable(self._visit_at(place, now), "too_far")
        elif quality.no_face(rgb).reason == "too_dark":
            self._controller.prompt("too_dark")
        else:
            self._camera.search_for_turned_face(rgb, now)

    def _examine(self, look: Look, faces: list[Face], free: list[Place]) -> None:
        rgb, taken = look.rgb, look.taken
        results = {face: look.samples[face].result() for face in faces}
        samples = {face: one for face, one in results.items() if isinstance(one, Sample)}
        faults = {face: one for face, one in results.items() if isinstance(one, str)}

        def is_like(face: Face, place: Place) -> bool:
            mean = place.visit.mean_sample() if place.visit else None
            return bool(
                mean and face in samples and self._encoder.is_same_person(mean, samples[face])
            )

        followed = []
        for face, place in places_of(faces, free, is_like).items():
            place.centre = face.centre
            if face in faults:
                self._note_unusable(self._visit_at(place, taken), faults[face])
            elif visit := self._visit_of(place, samples[face], taken):
                visit.follow(rgb, face, samples[face], taken)
                if claim := self._new_claim(visit):
                    visit.start_again(claim, taken)
                followed.append((visit, face))
        # Only now, so that each decision knows who else is there.
        for visit, face in followed:
            if not visit.is_decided:
                self._weigh(visit, look, face, samples[face])

    def _new_claim(self, visit: Visit) -> Claim | None:
        claim = self._controller.pending.waiting_for("face")
        return None if claim is visit.evidence.claim else claim

    def _visit_at(self, place: Place, now: float) -> Visit:
        # After an absence this may be someone else, unless a badge or a PIN has come meanwhile.
        visit = place.visit
        was_away = visit and visit.refuse_at is not None and now - visit.seen > LOST
        if was_away and not self._controller.pending.waiting_for("face"):
            self._end_visit(place)
            place.previous = None
        if place.visit is None:
            evidence = Evidence(self._settings.min_liveness)
            needs_claim = (
                self._controller.device.store.has_salted() and not self._matcher.searchable()
            )
            place.visit = Visit(evidence, now, now, self._memory.count, needs_claim)
        if place not in self._places:
            self._places.append(place)
        place.visit.seen = now
        return place.visit

    def _visit_of(self, place: Place, sample: Sample, now: float) -> Visit | None:
        """Return the visit that this face belongs to, or None for one odd frame."""
        visit, previous = self._visit_at(place, now), place.previous
        if self._is_face_of(visit, sample):
            return visit
        visit.unlike_frames += 1
        if visit.unlike_frames <= ODD_FRAMES:
            return None
        if previous and visit.is_collecting and self._is_face_of(previous, sample):
            place.visit = previous
        else:
            self._end_visit(place)
            place.previous = visit if visit.is_decided else previous
        return self._visit_at(place, now)

    def _is_face_of(self, visit: Visit, sample: Sample) -> bool:
        mean = visit.mean_sample()
        return mean is None or self._encoder.is_same_person(mean, sample)

    def _weigh(self, visit: Visit, look: Look, face: Face, sample: Sample) -> None:
        """Add a frame to the evidence, and decide if that is now enough."""
        evidence, rgb, taken = visit.evidence, look.rgb, look.taken
        if self._memory.is_replay(rgb, face, visit.earlier_frames):
            return self._refuse(visit, "replay")
        # Earlier encoders must encode the same face that is checked for liveness.
        sample = EncoderVersions(self._matcher).with_earlier(
            sample, lambda encoder: cast(FaceEncoder, encoder).encode_face(rgb, face)
        )
        liveness = look.liveness[face].result()
        visit.recent.append((taken, sample, liveness))
        cap = self._cap_for(visit, sample)
        if cap.wait(taken):
            return self._ask_for_claim(visit) if visit.is_glance else None
        if evidence.is_exhausted:
            return None
        evidence.add(sample, liveness)
        if evidence.take_attempt():
            visit.is_decided = True  # It stays so if the search raises, which is a refusal.
            with self._controller.attempt(self.source.label):
                self._search(visit, taken)
        if len(evidence.scores) % FRAMES_PER_ATTEMPT == 0:
            self._after_a_run_of_frames(visit, rgb, face, cap)
        return None

    def _cap_for(self, visit: Visit, sample: Sample) -> RateCap:
        """Keep glances from holding up a badge, and whoever keeps failing from a new face."""
        failed_runs = self._controller.failures.count("run", self._matcher, [sample])
        return self._caps[visit.is_glance, failed_runs >= RUNS_IN_A_VISIT]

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
            return
        visit.recognised_at = taken
        for other in self._beside(visit):
            if claim and other.evidence.claim is claim:
                other.release()
        if self._may_open:
            self._camera.note_recognition()
            controller.act_on(outcome, taken, claim)
        else:
            controller.refuse("no_liveness", outcome.person.id)

    def _after_a_run_of_frames(self, visit: Visit, rgb: Pixels, face: Face, cap: RateCap) -> None:
        """Count a failure and advise, in the same way whether matching or liveness failed."""
        if self._liveness:
            self._camera.check_colour(rgb)
        if visit.is_decided:
            return
        controller, visit.has_failed = self._controller, True
        if visit.identity and (not visit.is_glance or controller.hands_free.count(self._matcher)):
            cap.count(controller.clock.monotonic())
            controller.failures.note("run", self._matcher, [visit.identity])
        if visit.is_glance:
            self._ask_for_claim(visit)
            return
        # Diagnosis is slow, so it must not hold up the many who pass in their second run.
        if not visit.is_diagnosed and len(visit.evidence.scores) > FRAMES_PER_ATTEMPT:
            if fault := self._encoder.diagnose(rgb, face):
                self._camera.note_fault(fault.reason, str(fault))
                self._advise(visit, advice_for(fault.reason))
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
        if self._is_accompanied(visit):
            return
        is_answered = controller.pending.waiting_for(
            "finger"
        ) or self._badges.is_refused_badge_in_view(controller.clock.monotonic())
        if not (visit.was_asked_for_claim or is_answered):
            controller.ask_for_claim()
        visit.was_asked_for_claim = True

    def _ask_for_one_at_a_time(self) -> None:
        """Ask only once a face has failed, so that someone waiting behind is no bother."""
        visits = self._visits
        if visits and all(one.recognised_at < one.began for one in visits):
            for visit in [one for one in visits if one.has_failed][:1]:
                self._advise(visit, "one_at_a_time")

    def _note_unusable(self, visit: Visit, fault: str) -> None:
        visit.faults[fault] += 1
        if visit.is_collecting and visit.faults[fault] > ODD_FRAMES:
            self._advise(visit, advice_for(fault))

    def _advise(self, visit: Visit, prompt: str) -> None:
        is_wanted = visit.prompts[prompt] < MAX_PROMPTS_EACH and not self._is_accompanied(visit)
        if is_wanted and self._controller.prompt(prompt):
            visit.prompts[prompt] += 1

    def _beside(self, visit: Visit) -> list[Visit]:
        return [other for other in self._visits if other is not visit]

    def _is_accompanied(self, visit: Visit) -> bool:
        """Return True while the door is answering someone beside them, who was recognised."""
        since = self._controller.clock.monotonic() - MESSAGE_LIFE
        return any(other.recognised_at > since for other in self._beside(visit))

    def _refuse(self, visit: Visit, reason: str) -> None:
        visit.is_decided, visit.refuse_at, claim = True, None, visit.evidence.claim
        # The claim may yet turn out to be that of someone beside them.
        is_anyone_left = self._is_crowded or any(not one.is_decided for one in self._beside(visit))
        if is_anyone_left if claim else self._is_accompanied(visit):
            self._controller.record("denied", reason)
        else:
            self._controller.refuse_visit(reason, claim)

    def _end_what_is_over(self, now: float) -> None:
        for place in self._places:
            if (visit := place.visit) is None:
                continue
            if visit.refuse_at is not None:
                # They may be looking down at the keypad, so their absence ends nothing yet.
                if now >= visit.refuse_at and not self._controller.pending.waiting_for("face"):
                    self._refuse(visit, visit.refusal())
            elif now - visit.seen > LOST:
                self._end_visit(place)
        self._places = [place for place in self._places if place.visit]

    def _end_visit(self, place: Place) -> None:
        visit, place.visit = place.visit, None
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

    def _remember(self, frames: list[Frame]) -> None:
        for frame in frames if self._places else ():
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
