"""Takes samples, from pictures or the kiosk's own sensors, and checks and saves an enrolment."""

from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from threading import Event

from msgspec import Struct

from hushgate.errors import UsageError
from hushgate.records.people import PersonView
from hushgate.records.results import Notice
from hushgate.site.enrolment.capture import SampleCapture
from hushgate.site.enrolment.form import EnrolmentChoices, EnrolmentEffects, EnrolmentForm
from hushgate.web.console import CaptureView, Job, NewBadgeView
from hushgate.web.routing import MAX_PICTURE_BYTES, ApiRoute, Call

# A photo of a badge may be in it.
MAX_FORM_BYTES = 16 * 2**20
PREVIEW_WAIT_SECONDS = 0.5
# A stream is short, so that it soon ends with its sign-in.
PREVIEW_FRAMES = 90


@dataclass(frozen=True)
class ChoicesView(EnrolmentChoices):
    person: PersonView | None


class SensorAdvice(Struct):
    taken: int
    message: str


class EnrolmentView(Struct):
    """A new `badge` is a PNG, and `badge_text` is what its code says."""

    person: str
    person_id: str
    number: int
    samples: int
    badge: bytes | None
    badge_text: str | None
    warnings: tuple[Notice, ...]


@ApiRoute("GET enrolment", "desk")
def read_enrolment_choices(call: Call, *, person_id: str | None = None) -> ChoicesView:
    """The site's consent notice, groups, modalities and sensors, and the named person."""
    person = call.site.person_view(person_id) if person_id else None
    return ChoicesView(**vars(call.site.enrolment_choices()), person=person)


@ApiRoute("POST enrolment/check", "desk", max_bytes=MAX_FORM_BYTES, per_minute=600)
def check_enrolment(call: Call, body: EnrolmentForm) -> None:
    """Refuse what can be refused before any sample is taken. Nothing is stored."""
    call.site.check_enrolment_form(body)


@ApiRoute("POST enrolment/effects", "desk", max_bytes=MAX_FORM_BYTES, per_minute=600)
def foresee_enrolment(call: Call, body: EnrolmentForm) -> EnrolmentEffects:
    """The same check, but what would be ended, weakened or left working is listed, not refused."""
    return call.site.enrolment_effects(body)


@ApiRoute("POST enrolment", "desk", max_bytes=MAX_FORM_BYTES, per_minute=120)
def enrol(call: Call, body: EnrolmentForm) -> EnrolmentView:
    """Save a new person's details and credential together, or enrol `person_id` again.

    `way` is `badge`, or on a walk-up site `pin`, `walk-up` or `card-first`. `present-badge` stores
    a face or finger under the `badge` or `badge_picture` that they have, and `more` adds samples
    with that or their present `digits`. All these need a `capture`; `card` and `code` need none.
    A weaker mode than the person has is refused without `drop_protection`, and ending a badge that
    covers another face or finger without `erase_others`.
    The same request gets the same answer until the capture is deleted, so delete it next.
    """

    def save(samples: SampleCapture | None) -> EnrolmentView:
        done = call.site.enrol_from_form(body, samples)
        who, badge = done.person, (done.badge, done.badge_text)
        if done.badge:
            new = NewBadgeView(who.name, who.id, who.badges_issued, *badge, done.warnings)
            call.console.new_badges.keep(call.operator, new, who.id)
        return EnrolmentView(who.name, who.id, who.number, done.samples, *badge, done.warnings)

    if body.capture is None:
        return save(None)
    held = call.console.captures.find(call.caller, body.capture)
    return held.save_once(body, lambda: save(held.samples))


@ApiRoute("POST captures", "desk")
def begin_capture(call: Call, *, modality: str | None = None) -> CaptureView:
    """Its samples stay in memory for 15 minutes at most, and only its owner can use them."""
    return call.console.captures.hold(call.caller, call.site.begin_capture(modality)).view()


@ApiRoute("POST captures/{capture_id}/samples", "desk", max_bytes=MAX_PICTURE_BYTES, per_minute=600)
def add_sample(call: Call, capture_id: str, body: bytes) -> CaptureView:
    """The body is an image. One that is not good enough is answered with 422 and advice."""
    held = call.console.captures.find(call.caller, capture_id)
    held.samples.add(body)
    return held.view()


@ApiRoute("DELETE captures/{capture_id}/samples/{picture}", "desk", per_minute=600)
def remove_sample(call: Call, capture_id: str, picture: str) -> CaptureView:
    """Leave out one of its `pictures`. The rest are then untested."""
    held = call.console.captures.find(call.caller, capture_id)
    if not (picture.isdecimal() and len(picture) < 10):
        raise UsageError("unknown_picture", "A picture is named by its number.")
    held.samples.remove(int(picture))
    return held.view()


@ApiRoute("POST captures/{capture_id}/test", "desk", max_bytes=MAX_PICTURE_BYTES, per_minute=600)
def try_sample(call: Call, capture_id: str, body: bytes) -> CaptureView:
    """Test the samples with one more image. After a failure, saving waits for a pass."""
    held = call.console.captures.find(call.caller, capture_id)
    held.samples.test(body)
    return held.view()


@ApiRoute("POST captures/{capture_id}/sensor", "desk", 202, per_minute=60)
def use_sensor(call: Call, capture_id: str, *, sensor: str) -> Job[SensorAdvice, CaptureView]:
    """Start a job that guides the person at a sensor whose `id` is listed by `GET enrolment`.

    Deleting the capture stops it at once.
    """
    held = call.console.captures.find(call.caller, capture_id)

    def work(job: Job[SensorAdvice, CaptureView], stop: Event) -> CaptureView:
        def report(taken: int, message: str) -> None:
            job.progress = SensorAdvice(taken, message)
            if stop.is_set():
                call.console.captures.drop(call.caller, held.id)

        held.samples.take_from(sensor, report)
        return held.view()

    return call.console.jobs.start(call.caller, work)


@ApiRoute("GET captures/{capture_id}/preview", "desk", media_type="text/plain")
def read_preview(call: Call, capture_id: str) -> Iterator[bytes]:
    """A short stream of that job's camera: a JPEG in base64 on each line. Ask again at its end."""
    samples = call.console.captures.find(call.caller, capture_id).samples
    for _ in range(PREVIEW_FRAMES):
        if not (jpeg := samples.next_preview(PREVIEW_WAIT_SECONDS)):
            return
        yield b64encode(jpeg) + b"\n"


@ApiRoute("DELETE captures/{capture_id}", "desk")
def drop_capture(call: Call, capture_id: str) -> None:
    call.console.captures.drop(call.caller, call.console.captures.find(call.caller, capture_id).id)
