"""Adds samples to someone who is enrolled. Digests cannot be merged, so they are a credential."""

from typing import Any

from hushgate.capture import Source
from hushgate.credentials.badge_pictures import as_badge
from hushgate.credentials.badges import Badge
from hushgate.credentials.claims import Claim
from hushgate.credentials.issuing import live_badges
from hushgate.credentials.keypad_codes import check_digits
from hushgate.credentials.protection import Protection
from hushgate.device.context import DeviceContext
from hushgate.errors import RefusedError, UsageError
from hushgate.matching.authenticator import LOCKED_OUT, Failed
from hushgate.matching.enrolment import PendingCredential, commit_credentials
from hushgate.matching.matcher import Matcher
from hushgate.policy.rules import DENIALS
from hushgate.records.modes import Factor, Mode
from hushgate.records.people import Credential, Person
from hushgate.records.results import Enrolment
from hushgate.site.base import SiteBase
from hushgate.site.enrolment.enrolling import require_still_pinned
from hushgate.site.enrolment.ownership import Joining
from hushgate.site.enrolment.protection import require_allowed
from hushgate.site.enrolment.request import EnrolmentRequest
from hushgate.site.sources import Sources, take_samples
from hushgate.store import Store
from hushgate.store.lookup import require_person


class MoreSamplesMethods(SiteBase):
    def add_samples(
        self, name: str, sources: Sources, *, badge: Source | Badge | None = None, **options: Any
    ) -> Enrolment:
        """Give someone who is often refused one more credential, in the mode that they have.

        Raises RefusedError, and changes nothing, unless every sample matches that face or finger.
        """
        request = EnrolmentRequest(sources, with_badge=badge, **options)
        return add_samples(self._kiosk, name, request)


def add_samples(device: DeviceContext, name: str, request: EnrolmentRequest) -> Enrolment:
    store, parts = device.store, request.by_matcher(device.config)
    labels = [label for named in request.labels(parts).values() for label in named]
    if len(labels) > 1:
        raise UsageError("mixed_sources", "Add one face's or finger's samples at a time.")
    ((matcher, files),) = parts.items()
    person, label = require_person(store, name), labels[0]
    present = _present_credential(store, person, matcher, label)
    require_allowed(device.config.settings, [present.protection])
    shown = take_samples(matcher, files, request, device.clock, enrolling=True)
    claim = _claim(device, person, present.protection, request)
    joining = Joining(store, claim)
    joining.require_theirs(matcher, label, shown.samples, shown)
    if claim.factor is Factor.PIN:
        device.lockouts.reset_failures(person.id)
    # The same salt, so that a PIN is stretched and a sample is hashed only once at the door.
    mode = present.protection
    protection = Protection(claim.secret_for(mode), None, present.salt) if mode.factor else None
    credentials = [
        PendingCredential.of(matcher, group, label, protection or Protection())
        for group in matcher.encoder.group(shown.samples)
    ]
    with device.changes.changing() as note:
        require_still_pinned(device.config, parts)
        person = require_person(store, person.id)
        joining.require_unchanged()
        if claim.badge and claim.badge not in live_badges(store, person):
            raise RefusedError("changed_meanwhile", "That badge was cancelled.", "Try again.")
        person = commit_credentials(
            store,
            person.id,
            credentials,
            person.consent,
            replace=False,
            allow_similar=request.allow_similar,
            beside=device.clock.whole_seconds(),
        )
        note("samples_added", person.id)
    return Enrolment(person, len(shown.samples), tuple(shown.skipped))


def _present_credential(
    store: Store, person: Person, matcher: Matcher, label: str | None
) -> Credential:
    person.require_not_offboarded()
    slot = matcher.modality, label
    held = [
        one for one in store.credentials_of(person).values() if (one.modality, one.finger) == slot
    ]
    if not held:
        problem = f"{person.name} has no {label or matcher.modality} enrolled to add to."
        raise UsageError("not_enrolled", problem, "Enrol it, or give the finger's label.")
    return held[0]


def _claim(device: DeviceContext, person: Person, mode: Mode, request: EnrolmentRequest) -> Claim:
    authenticator = device.authenticator
    if mode.factor is Factor.PIN and request.pin is not None:
        check_digits(request.pin)
        outcome = authenticator.present_pin(person, request.pin)
    elif mode.factor is Factor.BADGE and request.with_badge is not None:
        badge = as_badge(request.with_badge, request.prompt, device.clock)
        outcome = authenticator.present_badge(badge, person)
    elif mode.factor in (Factor.PIN, Factor.BADGE):
        raise UsageError(f"needs_{mode.factor}", f"Adding to this needs their {mode.factor}.")
    else:
        return Claim(person, mode.factor)
    if isinstance(outcome, Failed):
        problem = DENIALS[LOCKED_OUT] if outcome.reason == LOCKED_OUT else "It is not their badge."
        raise RefusedError(outcome.reason, problem)
    return outcome.claim
