"""Checks and saves an enrolment."""

from pydantic import Base64Bytes
from starlette.responses import Response

from hushgate.records.people import PersonChanges
from hushgate.site import Site
from hushgate.site.enrolment.capture import SampleCapture
from hushgate.site.enrolment.form import EnrolmentForm, Way
from hushgate.web.access import Caller, ThisConsole, api_router, needs
from hushgate.web.answers import answer
from hushgate.web.bodies import Body

router = api_router("Enrolling")
# A photo of a badge may be in it.
MAX_FORM_BYTES = 16 * 2**20


class Details(Body):
    employee_id: str | None = None
    groups: tuple[str, ...] = ()
    starts: str | None = None
    expires: str | None = None
    card: str | None = None


class Form(Body):
    name: str = ""
    details: Details = Details()
    person_id: str | None = None
    way: Way | None = None
    modality: str | None = None
    which: str | None = None
    consent: bool = False
    digits: str | None = None
    badge: str | None = None
    badge_picture: Base64Bytes | None = None
    drop_protection: bool = False
    allow_similar: bool = False
    capture: str | None = None

    def parsed(self) -> EnrolmentForm:
        details = PersonChanges(**self.details.model_dump())
        rest = self.model_dump(exclude={"details", "badge_picture"})
        return EnrolmentForm(details=details, badge_picture=self.badge_picture, **rest)


@router.get("/enrolment", openapi_extra=needs("desk"))
def read_enrolment_choices(console: ThisConsole, person_id: str | None = None) -> Response:
    """The site's consent notice, groups, modalities and sensors, and the named person."""
    person = console.site.person_view(person_id) if person_id else None
    return answer({**vars(console.site.enrolment_choices()), "person": person})


@router.post("/enrolment/check", openapi_extra=needs("desk", max_bytes=MAX_FORM_BYTES))
def check_enrolment(console: ThisConsole, form: Form) -> Response:
    """Refuse what can be refused before any sample is taken. Nothing is stored."""
    console.site.check_enrolment_form(form.parsed())
    return answer({})


@router.post("/enrolment", openapi_extra=needs("desk", max_bytes=MAX_FORM_BYTES, per_minute=120))
def enrol(console: ThisConsole, operator: Caller, form: Form) -> Response:
    """Save a new person's details and credential together, or enrol `person_id` again.

    `way` is `badge`, `pin` or `walk-up`, or `more` to add samples with the person's present
    `digits` or `badge`; these need a `capture`. `card` and `code` need none. A weaker mode than
    the person has is refused without `drop_protection`. The answer's `badge` is a PNG in base64.
    The same request gets the same answer until the capture is deleted, so delete it next.
    """
    site, parsed = console.site, form.parsed()
    if form.capture is None:
        return answer(_save(site, parsed, None))
    held = console.captures.find(operator, form.capture)
    return answer(held.save_once(parsed, lambda: _save(site, parsed, held.samples)))


def _save(site: Site, form: EnrolmentForm, capture: SampleCapture | None) -> dict[str, object]:
    result = site.enrol_from_form(form, capture)
    return {
        "person": result.person.name,
        "person_id": result.person.id,
        "number": result.person.number,
        "samples": result.samples,
        "badge": result.badge,
        "warnings": result.warnings,
    }
