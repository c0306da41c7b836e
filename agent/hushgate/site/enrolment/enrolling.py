"""Enrols one person, or a folder of people."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from hushgate.credentials.badges import Badge
from hushgate.credentials.protection import Protection, check_badge_file
from hushgate.device.configuration import Configuration
from hushgate.device.context import DeviceContext
from hushgate.errors import HushgateError, SiteError, UsageError
from hushgate.matching.enrolment import PendingCredential, commit_credentials, replaced_credentials
from hushgate.matching.matcher import Matcher
from hushgate.records.modes import Factor
from hushgate.records.names import clean_employee_id, clean_name, spoken_key
from hushgate.records.results import Enrolment, FailedEnrolment, Notice
from hushgate.site.base import SiteBase
from hushgate.site.enrolment.folders import samples_by_person
from hushgate.site.enrolment.protection import refuse_weakening, slots_of, warn_of_weakening
from hushgate.site.enrolment.request import EnrolmentRequest
from hushgate.site.people.changes import check_name_is_unique, newcomer
from hushgate.site.sources import Parts, Sources, take_samples
from hushgate.store.lookup import person_for
from hushgate.support.files import write_private
from hushgate.support.paths import PathLike

ONE_SAMPLE = Notice(
    "one_sample",
    "With one sample they will be refused more often. Add two or three more, from other days.",
)


class EnrolmentMethods(SiteBase):
    def enroll(self, name: str, sources: Sources = (), **options: Any) -> Enrolment:
        """Enrol one person, or add to them. Any refusal raises, and changes nothing.

        The options are the fields of `EnrolmentRequest`. Show the result's `warnings`.
        """
        return enrol(self._kiosk, name, EnrolmentRequest(sources, **options))

    def enroll_from_dir(
        self,
        folder: PathLike,
        *,
        progress: Callable[[list[Path]], Iterable[Path]] = iter,
        **options: Any,
    ) -> list[Enrolment | FailedEnrolment]:
        """Enrol each `<name>/`, or else each `<name>.jpg`. Only a SiteError stops the others."""
        device, request = self._kiosk, EnrolmentRequest(**options)
        check_batch(device, request)
        results: list[Enrolment | FailedEnrolment] = []
        enrolled: set[str] = set()
        people = samples_by_person(Path(folder))
        for entry in progress(list(people)):
            name, sources = people[entry]
            # Two spellings of one name must not replace each other unseen.
            may_replace = request.replace and spoken_key(name) not in enrolled
            theirs = replace(request, sources=sources, replace=may_replace)
            try:
                # A file may be named by an employee ID.
                holder = self.store.person_with_employee_id(name) if entry.is_file() else None
                results.append(enrol(device, holder.id if holder else name, theirs))
                enrolled.add(spoken_key(name))
            except SiteError:
                raise
            except HushgateError as error:
                results.append(FailedEnrolment(name, error.with_traceback(None)))
        return results


def check_batch(device: DeviceContext, request: EnrolmentRequest) -> None:
    """Report once, before any change, what would refuse everyone in a batch."""
    if request.new_protection().secret or request.employee_id or request.face or request.finger:
        problem = "A batch makes walk-up credentials of one modality."
        raise UsageError("bad_options", problem, "Enrol the others one by one.")
    device.config.matcher(request.modality)
    device.config.settings.consent.given(device.clock.whole_seconds(), explicit=request.consent)


def enrol(device: DeviceContext, name: str, request: EnrolmentRequest) -> Enrolment:
    store, config, protection = device.store, device.config, request.new_protection()
    name, parts = clean_name(name), request.by_matcher(config)
    labels = request.labels(parts)
    slots = slots_of(labels, protection)
    consent = config.settings.consent.given(device.clock.whole_seconds(), explicit=request.consent)
    _check_protection(device.folder, parts, protection, request)
    employee_id = None if request.employee_id is None else clean_employee_id(request.employee_id)
    credentials, samples, skipped = [], 0, []
    for matcher, files in parts.items():
        # Checked again inside the transaction; this spares the wait for encoding.
        if request.details is None and (known := person_for(store, name, employee_id)):
            known.require_not_offboarded()
            label = labels[matcher]
            replaced_credentials(store, known, matcher.modality, label, replace=request.replace)
            refuse_weakening(store, known, slots, request)
        shown = take_samples(matcher, files, request, device.clock, enrolling=True)
        credentials += [
            PendingCredential.of(matcher, group, labels[matcher], protection)
            for group in matcher.encoder.group(shown.samples)
        ]
        samples += len(shown.samples)
        skipped += shown.skipped
    with device.changes.changing() as note:
        require_still_pinned(config, parts)
        if request.details is not None:
            name = store.add(newcomer(device, name, request.details)).id
        known = person_for(store, name, employee_id)
        before = store.credentials_of(known) if known else {}
        if known:
            refuse_weakening(store, known, slots, request)
        person = commit_credentials(
            store,
            name,
            credentials,
            consent,
            replace=request.replace,
            allow_similar=request.allow_similar,
            employee_id=employee_id,
        )
        check_name_is_unique(store, person)
        person, warnings = warn_of_weakening(store, person, before, slots, request)
        # Inside the transaction, since digests without their badge are of no use.
        badge = _issue_badge(person.id, protection, request)
        note("enrolled", person.id)
    if samples == len(parts):
        warnings.append(ONE_SAMPLE)
    return Enrolment(person, samples, tuple(skipped), badge, tuple(warnings))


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
    if request.badge is not None and request.badge is not True:
        check_badge_file(path := Path(request.badge), site)
        if os.path.lexists(path) and not request.replace:
            raise UsageError("bad_path", f"{path} exists, and may be a badge.", "Name a new file.")


def _issue_badge(person_id: str, protection: Protection, request: EnrolmentRequest) -> bytes | None:
    """Write the badge to its file, or return it if it has none."""
    secret = protection.secret
    if not (request.badge and secret and secret.mode.factor is Factor.BADGE):
        return None
    picture = Badge(person_id, secret.value).png()
    if request.badge is True:
        return picture
    write_private(Path(request.badge), picture)
    return None
