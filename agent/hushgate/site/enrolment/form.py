"""Enrols from a front desk's form: the details and the credential are saved in one transaction."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

from hushgate.credentials.badges import Badge
from hushgate.credentials.keypad_codes import check_digits, hash_code, is_easy_to_guess
from hushgate.credentials.protection import Protection, choose_protection
from hushgate.credentials.weak_spots import factor_in_words
from hushgate.device.context import DeviceContext
from hushgate.errors import RefusedError, UsageError
from hushgate.records.names import clean_name
from hushgate.records.people import Consent, Person
from hushgate.records.results import Enrolment, Notice
from hushgate.site.enrolment.capture import SampleCapture
from hushgate.site.enrolment.enrolling import EnrolOptions, enrol, labels_for
from hushgate.site.enrolment.more_samples import Addition, add_samples
from hushgate.site.enrolment.protection import mode_at_risk
from hushgate.site.people.changes import changed, check_card_is_theirs, check_name_is_theirs
from hushgate.store.lookup import person_for, require_person
from hushgate.store.store import new_person

# The first three are modes. "more" adds samples in the person's own mode.
Way = Literal["badge", "pin", "walk-up", "more", "card", "code"]
DETAILS = frozenset({"employee_id", "groups", "starts", "expires", "card"})
EASY_TO_GUESS = Notice("easy_to_guess", "Those digits are easy to guess.")


@dataclass(frozen=True)
class EnrolmentForm:
    """For a new person, with `name` and `details`, or else for `person_id`."""

    name: str = ""
    details: Mapping[str, Any] = field(default_factory=dict)
    person_id: str | None = None
    # With none, only the details can be checked.
    way: Way | None = None
    modality: str | None = None
    which: str | None = None
    consent: bool = False
    # A new PIN or keypad code. To add samples, the present PIN or badge.
    digits: str | None = field(default=None, repr=False)
    badge: Badge | bytes | None = field(default=None, repr=False)
    drop_protection: bool = False
    allow_similar: bool = False

    @property
    def is_biometric(self) -> bool:
        return self.way not in (None, "card", "code")


def check_form(device: DeviceContext, form: EnrolmentForm) -> None:
    person = _person(device, form)
    if form.way in ("pin", "code"):
        check_digits(form.digits or "")
    elif form.way and form.way != "more" and form.digits is not None:
        raise UsageError("bad_options", "Only a PIN or a keypad code has digits.")
    if form.way in ("card", "code") and form.person_id:
        raise UsageError("bad_options", "Set their card or code on their own record.")
    if form.way == "more" and not form.person_id:
        raise UsageError("not_enrolled", "Samples are added to someone who is enrolled.")
    if form.way == "card" and not person.card:
        raise UsageError("no_card", "They have no card yet.", "Go back, and give its number.")
    if form.is_biometric and form.way != "more":
        device.config.settings.consent.given(device.clock.whole_seconds(), explicit=form.consent)
        _check_protection_is_kept(device, form, person)


def save_form(
    device: DeviceContext, form: EnrolmentForm, capture: SampleCapture | None
) -> Enrolment:
    if form.way is None or form.is_biometric != (capture is not None):
        problem = "A badge, a PIN and walk-up need samples, and a card or code takes none."
        raise UsageError("bad_options", problem, "Choose how they get in.")
    form = replace(form, modality=capture.modality) if capture else form
    check_form(device, form)
    if capture is None:
        result = _save_without_samples(device, form)
    elif form.way == "more" and form.person_id:
        addition = Addition(form.which, form.digits, form.badge, form.allow_similar)
        return add_samples(device, form.person_id, capture.as_request(), addition)
    else:
        options = EnrolOptions(
            form.which,
            replace=bool(form.person_id),
            allow_similar=form.allow_similar,
            consent=form.consent,
            protection=_protection(form),
            employee_id=form.details.get("employee_id"),
            drop_protection=form.drop_protection,
            check_first=partial(check_form, device, form),
            finish=partial(_save_details, device, form.details),
        )
        result = enrol(device, form.person_id or form.name, capture.as_request(), options)
    is_easy = is_easy_to_guess(form.digits or "")
    return replace(result, warnings=result.warnings + (EASY_TO_GUESS,) * is_easy)


def _person(device: DeviceContext, form: EnrolmentForm) -> Person:
    """Return the person as they would be saved. A new one never takes over a namesake's record."""
    store = device.store
    if form.details.keys() - DETAILS or (form.person_id and (form.name or form.details)):
        raise UsageError("bad_field", f"Only a new person takes a name and {sorted(DETAILS)}.")
    if form.person_id:
        person = require_person(store, form.person_id)
        person.require_not_offboarded()
        return person
    blank = new_person(clean_name(form.name), Consent(device.clock.whole_seconds()))
    person = changed(device.config.rules(), blank, form.details)
    if known := person_for(store, person.name, person.employee_id):
        known.require_not_offboarded()
        hint = "Open them under People, or give each namesake an employee ID."
        raise RefusedError("name_taken", f"{known.name} is here already.", hint)
    check_name_is_theirs(store, person)
    check_card_is_theirs(store, person)
    return person


def _protection(form: EnrolmentForm) -> Protection:
    badge = form.way == "badge"
    return choose_protection(pin=form.digits, badge=badge, chosen_by_face=False, login=False)


def _check_protection_is_kept(device: DeviceContext, form: EnrolmentForm, person: Person) -> None:
    matcher = device.config.matcher(form.modality)
    slot = matcher.modality, labels_for({matcher: []}, form.which)[matcher]
    mode = _protection(form).secret_for(matcher.modality, matcher.scheme).mode
    held = device.store.credentials_of(person).values() if form.person_id else ()
    if (lost := mode_at_risk(held, {slot: mode})) and not form.drop_protection:
        problem = f"{person.name} would lose the protection of their {factor_in_words(lost)}."
        raise RefusedError("would_drop_protection", problem, "Keep it, or confirm the loss.")


def _save_details(device: DeviceContext, details: Mapping[str, Any], person: Person) -> Person:
    if not details:
        return person
    return device.store.save_person(changed(device.config.rules(), person, details))


def _save_without_samples(device: DeviceContext, form: EnrolmentForm) -> Enrolment:
    store, details = device.store, {**form.details, "card_alone": form.way == "card"}
    if form.digits:
        details["code"] = hash_code(store.hashing_keys(), form.digits)
    with device.changes.changing() as note:
        checked = _person(device, form)
        person = _save_details(device, details, store.add_person(checked.name, checked.consent))
        note("changed", person.id)
    return Enrolment(person, 0, ())
