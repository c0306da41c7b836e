"""A front desk's enrolment form: what it offers, its checks, and saving it in one transaction."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from hushgate.capture.frames import Sensor
from hushgate.capture.live import live_label, live_sensor
from hushgate.config.site import ConsentSettings
from hushgate.credentials.badge_pictures import read_badge
from hushgate.credentials.badges import Badge
from hushgate.credentials.issuing import vouch
from hushgate.credentials.keypad_codes import check_new_digits
from hushgate.encode import FINGERS, MODALITIES
from hushgate.errors import UsageError
from hushgate.policy.rules import EVERYONE
from hushgate.records.modes import plain_mode
from hushgate.records.people import PersonChanges
from hushgate.records.results import Enrolment, Notice
from hushgate.site.enrolment.capture import SampleCapture, own_sensors
from hushgate.site.enrolment.effects import effects_on
from hushgate.site.enrolment.enrolling import duplicates_notice, enrol
from hushgate.site.enrolment.more_samples import add_samples
from hushgate.site.enrolment.protection import refuse_side_effects, require_allowed, slots_of
from hushgate.site.enrolment.request import EnrolmentRequest
from hushgate.site.people.changes import CLEARING, newcomer
from hushgate.site.people.records import RecordMethods

# The first four are modes. "present-badge" stores a face or finger under the badge that the person
# has, and "more" adds samples in the person's own mode.
Way = Literal["badge", "pin", "walk-up", "card-first", "present-badge", "more", "card", "code"]
WITH_OWN_SECRET = ("present-badge", "more")
# The form's `name` and `way` set these.
NOT_DETAILS = {"name", "card_alone", "code"}


@dataclass(frozen=True)
class ModalityChoice:
    name: str
    is_camera: bool
    # The mode that needs no PIN or badge.
    plain_mode: str
    prompts: tuple[str, ...]
    labels: tuple[str, ...]


@dataclass(frozen=True)
class SensorChoice:
    id: str
    label: str
    is_camera: bool


@dataclass(frozen=True)
class EnrolmentChoices:
    consent: ConsentSettings
    groups: list[str]
    modalities: list[ModalityChoice]
    sensors: list[SensorChoice]
    # False on a pan-private site, which takes a face or finger only under a badge.
    walk_up: bool


@dataclass(frozen=True)
class EnrolmentEffects:
    """What to ask about before enrolling someone again, and what to say before saving."""

    questions: tuple[Notice, ...]
    duplicates: Notice | None


class ShownBadge(Struct, frozen=True, forbid_unknown_fields=True):
    """A badge that the person has: its text, or a picture of it."""

    badge: str | None = None
    badge_picture: bytes | None = None

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"  # Its fields include secrets.

    def shown(self) -> Badge | None:
        if self.badge and self.badge_picture:
            raise UsageError("bad_options", "Give the badge's text or its picture, and not both.")
        if self.badge_picture:
            return read_badge(self.badge_picture)
        return Badge.require(self.badge) if self.badge else None

    def required(self) -> Badge:
        if badge := self.shown():
            return badge
        raise UsageError("needs_badge", "That needs their present badge.", "Scan or show it.")


class EnrolmentForm(ShownBadge, frozen=True):
    """For a new person, with `name` and `details`, or else for `person_id`."""

    name: str = ""
    details: PersonChanges = PersonChanges()
    person_id: str | None = None
    # With none, only the details can be checked.
    way: Way | None = None
    modality: str | None = None
    # A finger's label, or one for each finger in the samples.
    which: str | Annotated[list[str], Meta(max_length=len(FINGERS))] | None = None
    consent: bool = False
    # A new PIN or keypad code. To add samples, the present PIN.
    digits: str | None = None
    # Whether `person_id`'s samples of this face or finger go. Under a present badge they stay
    # unless this is true, and otherwise they go unless it is false.
    replace: bool | None = None
    drop_protection: bool = False
    erase_others: bool = False
    allow_similar: bool = False
    # The ID under which the console holds the samples.
    capture: str | None = None

    @property
    def is_biometric(self) -> bool:
        return self.way not in (None, "card", "code")

    def filled_details(self) -> PersonChanges:
        given = self.details.given().items()
        return PersonChanges(
            **{key: value for key, value in given if value and str(value).lower() not in CLEARING}
        )

    def request(self) -> EnrolmentRequest:
        is_under_badge = self.way == "present-badge"
        replaces = not is_under_badge if self.replace is None else self.replace
        return EnrolmentRequest(
            modality=self.modality,
            which=self.which,
            replace=bool(self.person_id) and replaces,
            allow_similar=self.allow_similar,
            consent=self.consent,
            details=None if self.person_id else self.filled_details(),
            pin=self.digits,
            badge=True if self.way == "badge" else None,
            with_badge=self.required() if is_under_badge else self.shown(),
            card_first=self.way == "card-first",
            drop_protection=self.drop_protection,
            erase_others=self.erase_others,
        )


class FormMethods(RecordMethods):
    def enrolment_choices(self) -> EnrolmentChoices:
        """Return the site's notice, groups and modalities, and this machine's own sensors."""
        modalities = [
            ModalityChoice(
                name,
                MODALITIES[name].sensor is Sensor.CAMERA,
                plain_mode(can_search=matcher.scheme.most_indexed > 0).name,
                MODALITIES[name].prompts,
                MODALITIES[name].labels,
            )
            for name, matcher in self._kiosk.config.matchers().items()
        ]
        sensors = [
            SensorChoice(id_, live_label(source), live_sensor(source) is Sensor.CAMERA)
            for id_, source in own_sensors(self.device).items()
        ]
        groups = sorted(set(self.rules.groups) - {EVERYONE})
        settings = self.settings
        return EnrolmentChoices(settings.consent, groups, modalities, sensors, settings.walk_up)

    def begin_capture(self, modality: str | None = None) -> SampleCapture:
        """Gather samples one at a time, in memory, for `enrol_from_form`. Close it afterwards."""
        return SampleCapture(self._kiosk, modality)

    def check_enrolment_form(self, form: EnrolmentForm) -> None:
        """Raise what can be known before any sample is taken. Nothing is changed."""
        self._check_form(form)

    def enrolment_effects(self, form: EnrolmentForm) -> EnrolmentEffects:
        """Check the form as if every loss were agreed to, and return those losses."""
        questions = self._check_form(structs.replace(form, drop_protection=True, erase_others=True))
        is_new = form.is_biometric and form.way not in WITH_OWN_SECRET
        return EnrolmentEffects(questions, duplicates_notice(self.device) if is_new else None)

    def _check_form(self, form: EnrolmentForm) -> tuple[Notice, ...]:
        device, details = self._kiosk, form.filled_details()
        if NOT_DETAILS & details.given().keys() or (
            form.person_id and (form.name or details.given())
        ):
            raise UsageError("bad_field", "Only a new person takes a name and details.")
        if form.person_id:
            person = self.person(form.person_id)
            person.require_not_offboarded()
        else:
            person = newcomer(device, form.name, details)
        if form.way in ("pin", "code"):
            check_new_digits(form.digits or "")
        elif form.way and form.way != "more" and form.digits is not None:
            raise UsageError("bad_options", "Only a PIN or a keypad code has digits.")
        if form.way in ("card", "code") and form.person_id:
            raise UsageError("bad_options", "Set their card or code on their own record.")
        if form.way in WITH_OWN_SECRET and not form.person_id:
            raise UsageError("not_enrolled", "Samples are added to someone who is enrolled.")
        if form.way in ("card", "card-first") and not person.card:
            hint = "Give its number " + ("on their record." if form.person_id else "under Details.")
            raise UsageError("no_card", "They have no card yet.", hint)
        if (form.badge or form.badge_picture) and form.way not in WITH_OWN_SECRET:
            problem = "That way takes no present badge."
            raise UsageError("bad_options", problem, "To keep theirs, choose present-badge.")
        if not form.is_biometric:
            return ()
        request = form.request()
        if isinstance(request.with_badge, Badge):
            vouch(self.store, person, request.with_badge)
        if form.way == "more":
            return ()
        self.settings.consent.given(device.clock.whole_seconds(), explicit=form.consent)
        labels = request.labels({self.matcher(form.modality): []})
        slots = slots_of(labels, request.new_protection())
        require_allowed(self.settings, slots.values())
        refuse_side_effects(self.store, person, slots, request)
        return tuple(effects_on(self.store, person, slots, request))

    def enrol_from_form(self, form: EnrolmentForm, capture: SampleCapture | None) -> Enrolment:
        """Save the details and the credential together, or nothing. A card needs no capture."""
        if form.way is None or form.is_biometric != (capture is not None):
            problem = "A card or code alone takes no samples, and every other way needs them."
            raise UsageError("bad_options", problem, "Choose how they get in.")
        form = structs.replace(form, modality=capture.modality) if capture else form
        self.check_enrolment_form(form)
        if capture is None:
            fields = {"card_alone": form.way == "card", "code": form.digits}
            person = self.add_person(form.name, **form.filled_details().given(), **fields)
            return Enrolment(person, 0, ())
        request = replace(form.request(), encoded=capture.encoded())
        if form.way == "more" and form.person_id:
            return add_samples(self.device, form.person_id, request)
        return enrol(self.device, form.person_id or form.name, request)
