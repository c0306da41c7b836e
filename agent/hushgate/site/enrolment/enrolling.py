"""Enrols one person."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from msgspec import structs

from hushgate.credentials import issuing
from hushgate.credentials.badge_pictures import as_badge
from hushgate.credentials.badges import Badge
from hushgate.credentials.claims import Claim
from hushgate.credentials.lettering import unprintable_notice
from hushgate.credentials.protection import Protection
from hushgate.device.configuration import Configuration
from hushgate.device.context import DeviceContext
from hushgate.encode import Sample
from hushgate.errors import RefusedError, SiteError, UsageError
from hushgate.matching.enrolment import PendingCredential, commit_credentials
from hushgate.matching.matcher import Matcher
from hushgate.matching.recognition import identify
from hushgate.records.modes import BADGE
from hushgate.records.names import clean_employee_id, clean_name
from hushgate.records.people import Person
from hushgate.records.results import Enrolment, Notice, Skipped
from hushgate.site.base import SiteBase
from hushgate.site.enrolment.badges import HG1_UNCHECKED, check_badge_file, hand_over
from hushgate.site.enrolment.ownership import Joining, sort_samples
from hushgate.site.enrolment.protection import (
    ends_badges,
    refuse_side_effects,
    require_allowed,
    slots_of,
    warn_of_weakening,
)
from hushgate.site.enrolment.request import EnrolmentRequest, Labels
from hushgate.site.people.changes import check_name_is_unique, newcomer
from hushgate.site.sources import Parts, Sources, take_samples
from hushgate.store import Store
from hushgate.store.lookup import person_for, require_person

ONE_SAMPLE = Notice(
    "one_sample",
    "With one sample they will be refused more often. Add two or three more, from other days.",
)
DUPLICATES_UNCHECKED = Notice(
    "duplicates_unchecked",
    "Nothing can check whether this person is already enrolled under another name with a badge, "
    "a PIN or a card. Check who they are.",
)
CARD_NOT_ALONE = Notice("card_not_alone", "Their card no longer opens a door without a sample.")


class EnrolmentMethods(SiteBase):
    def enroll(self, name: str, sources: Sources = (), **options: Any) -> Enrolment:
        """Enrol one person, or add to them. Any refusal raises, and changes nothing.

        The options are the fields of `EnrolmentRequest`. Show the result's `warnings`.
        """
        return enrol(self._kiosk, name, EnrolmentRequest(sources, **options))


def enrol(device: DeviceContext, name: str, request: EnrolmentRequest) -> Enrolment:
    prepared = PreparedEnrolment(device, name, request)
    # Their present badge says who they are.
    if request.with_badge is None and (notice := duplicates_notice(device)):
        request.prompt(notice.message)
    return prepared.save()


def require_not_erased(store: Store, person: Person) -> None:
    """An enrolment that was under way must not bring back someone who has just been revoked."""
    if store.person_with_id(person.id) is None:
        raise RefusedError("changed_meanwhile", f"{person.name} was erased meanwhile.")


def duplicates_notice(device: DeviceContext) -> Notice | None:
    """Return what an operator should know before saving, if some records cannot be searched."""
    return DUPLICATES_UNCHECKED if device.store.has_salted() else None


class PreparedEnrolment:
    """One person's samples, checked and hashed in memory. Nothing is stored before `save`."""

    def __init__(self, device: DeviceContext, name: str, request: EnrolmentRequest) -> None:
        self._device, self._name, self._request = device, clean_name(name), request
        config, protection = device.config, request.new_protection()
        config.require_no_mistake()
        self._parts = request.by_matcher(config)
        labels, now = request.labels(self._parts), device.clock.whole_seconds()
        self._slots = slots_of(labels, protection)
        self._consent = config.settings.consent.given(now, explicit=request.consent)
        given_id = request.employee_id
        self._employee_id = None if given_id is None else clean_employee_id(given_id)
        _check_protection(device.folder, self._parts, protection, request)
        held = request.with_badge
        self._present_badge = None if held is None else as_badge(held, request.prompt, device.clock)
        # Checked again when it is saved; this spares the wait for encoding.
        known, claim = self._check()
        if claim:
            protection = _under_badge(device.store, claim, protection)
        self._record_secret = protection.secret.value if protection.secret else b""
        self.known = known  # Their record before this, if they have one.
        self.name = known.name if known else self._name
        self.badge = None if request.badge is None else Badge.new()
        self.credentials: list[PendingCredential] = []
        self._samples = 0
        self._skipped: list[Skipped] = []
        self._warnings: list[Notice] = []
        self._joining = Joining(device.store, claim) if claim and not request.replace else None
        sort = self._joining.sort if self._joining else sort_samples
        for matcher, files in self._parts.items():
            shown = take_samples(matcher, files, request, device.clock, enrolling=True)
            self.credentials += [
                PendingCredential.of(matcher, group, label, protection)
                for label, samples in sort(matcher, shown, labels[matcher]).items()
                for group in matcher.encoder.group(samples)
            ]
            if claim and claim.badge and not claim.badge.tag:
                self._confirm_hg1(claim, matcher, labels[matcher], shown.samples)
            self._samples += len(shown.samples)
            self._skipped += shown.skipped

    def save(self, *, is_handed_over: bool = False) -> Enrolment:
        """With `is_handed_over`, the caller has written `badge` already."""
        device, store, request = self._device, self._device.store, self._request
        now, picture, text = device.clock.whole_seconds(), None, None
        with device.changes.changing() as note:
            require_still_pinned(device.config, self._parts)
            if self.known:
                require_not_erased(store, self.known)
            known, claim = self._check()
            if claim and claim.value != self._record_secret:
                raise RefusedError("changed_meanwhile", "They have a new badge.", "Try again.")
            if self._joining:
                self._joining.require_unchanged()
                self._warnings += self._joining.warnings
            if request.details is not None:
                known = store.add(newcomer(device, self._name, request.details))
            before = store.credentials_of(known) if known else {}
            if known and (self.badge or ends_badges(store, known, self._slots, request)):
                known, cancelled, _ = issuing.cancel(store, known, now)
                if cancelled:
                    note("badge_cancelled", known.id)
            elif known and claim:
                known = issuing.record_badges(store, known)
            person = commit_credentials(
                store,
                known.id if known else self._name,
                self.credentials,
                self._consent,
                replace=request.replace,
                allow_similar=request.allow_similar,
                employee_id=self._employee_id,
                beside=now if self._joining else None,
            )
            check_name_is_unique(store, person)
            person, warnings = warn_of_weakening(store, person, before, self._slots, request)
            if request.card_first and person.card_alone:
                person = store.save_person(structs.replace(person, card_alone=False))
                warnings.append(CARD_NOT_ALONE)
            if self.badge and request.badge is not None:
                person = issuing.issue(store, person, self.badge, self._record_secret, now)
                warnings += filter(None, [unprintable_notice(person.name)])
                if not is_handed_over:
                    # Inside the transaction, since digests without their badge are of no use.
                    picture, text = hand_over(self.badge, person, request.badge)
            note("enrolled", person.id)
        if self._samples == len(self._slots):
            warnings.append(ONE_SAMPLE)
        notices = (*warnings, *self._warnings)
        return Enrolment(person, self._samples, tuple(self._skipped), picture, notices, text)

    def _check(self) -> tuple[Person | None, Claim | None]:
        """Return the person if they are known, and what their present badge claims."""
        store, request = self._device.store, self._request
        require_allowed(self._device.config.settings, self._slots.values())
        if request.details is not None:
            known, card = None, request.details.card
        else:
            known = person_for(store, self._name, self._employee_id)
            card = known.card if known else None
        if request.card_first and not card:
            raise UsageError("no_card", f"{self._name} has no card.", "Give them one first.")
        if known:
            refuse_side_effects(store, known, self._slots, request)
        if self._present_badge is None:
            return known, None
        known = known or require_person(store, self._name)
        return known, issuing.vouch(store, known, self._present_badge)

    def _confirm_hg1(
        self, claim: Claim, matcher: Matcher, labels: Labels, samples: list[Sample]
    ) -> None:
        """Only a sample can confirm an HG1 badge, so one must before it replaces a credential."""
        store = self._device.store
        if any(identify(store, {matcher: [one]}, claim) for one in samples):
            return
        held = issuing.badge_credentials(store, claim.person).values()
        if self._request.replace and any(
            one.modality == matcher.modality and one.finger in labels for one in held
        ):
            problem = f"These samples and that badge do not match {claim.person.name}."
            raise RefusedError("not_recognised", problem, "Check both, or enrol them again.")
        self._warnings.append(HG1_UNCHECKED)


def require_still_pinned(config: Configuration, matchers: Iterable[Matcher]) -> None:
    config.refresh()
    pinned = {one.identity for one in config.settings.encoders}
    if not {matcher.settings.identity for matcher in matchers} <= pinned:
        raise SiteError("model_changed", "The models changed meanwhile.", "Enrol again.")


def _check_protection(
    site: Path, parts: Parts, protection: Protection, request: EnrolmentRequest
) -> None:
    secret = protection.secret
    if secret and not any(secret.mode.is_for(matcher.modality) for matcher in parts):
        problem = f"The mode {secret.mode.name} needs a {secret.mode.modality}."
        raise UsageError("no_source", problem, "Give one too.")
    check_badge_file(request.badge, site, may_exist=request.replace)


def _under_badge(store: Store, claim: Claim, protection: Protection) -> Protection:
    """Keep the record's salt, so that a sample is hashed only once at the door."""
    for one in issuing.badge_credentials(store, claim.person).values():
        return replace(protection, secret=claim.secret_for(one.protection), salt=one.salt)
    return replace(protection, secret=claim.secret_for(BADGE))
