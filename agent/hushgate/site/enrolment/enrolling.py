"""Enrols one person, or a folder of people."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from hushgate.credentials.badges import Badge
from hushgate.credentials.protection import Protection, check_badge_file
from hushgate.device.configuration import Configuration
from hushgate.device.context import DeviceContext
from hushgate.diagnostics.calibration import Progress
from hushgate.encode import MODALITIES
from hushgate.errors import HushgateError, SiteError, UsageError
from hushgate.matching.enrolment import PendingCredential, commit_credentials, replaced_credentials
from hushgate.matching.matcher import Matcher
from hushgate.records.modes import Factor, Mode
from hushgate.records.names import clean_employee_id, clean_name, spoken_key
from hushgate.records.people import Person
from hushgate.records.results import Enrolment, FailedEnrolment, Notice
from hushgate.site.enrolment.folders import samples_by_person
from hushgate.site.enrolment.protection import Slots, mode_at_risk, settle
from hushgate.site.people.changes import check_name_is_theirs
from hushgate.site.sources import Parts, SampleRequest, take_samples
from hushgate.store.lookup import person_for
from hushgate.support.files import write_private
from hushgate.support.paths import PathLike

ONE_SAMPLE = Notice(
    "one_sample",
    "With one sample they will be refused more often. Add two or three more, from other days.",
)


@dataclass(frozen=True)
class EnrolOptions:
    which: str | None
    replace: bool
    allow_similar: bool
    consent: bool
    protection: Protection = field(default_factory=Protection)
    # Without one, a badge is returned as bytes.
    badge_file: Path | None = None
    employee_id: str | None = None
    # True if the operator has agreed that a PIN, badge or second factor may be lost.
    drop_protection: bool = False
    # Both run in the enrolment's transaction, so that an error in either leaves nothing stored.
    check_first: Callable[[], object] = lambda: None
    finish: Callable[[Person], Person] = lambda person: person


def enrol(
    device: DeviceContext, name: str, request: SampleRequest, options: EnrolOptions
) -> Enrolment:
    store, config, protection = device.store, device.config, options.protection
    name, parts = clean_name(name), request.by_matcher(config)
    labels = labels_for(parts, options.which)
    consent = config.settings.consent.given(device.clock.whole_seconds(), explicit=options.consent)
    _check_protection(device.folder, parts, options)
    employee_id = None if options.employee_id is None else clean_employee_id(options.employee_id)
    credentials, samples, skipped = [], 0, []
    for matcher, files in parts.items():
        # Checked again inside the transaction; this spares the wait for encoding.
        known, label = person_for(store, name, employee_id), labels[matcher]
        if known:
            known.require_not_offboarded()
        replaced_credentials(store, known, matcher.modality, label, replace=options.replace)
        shown = take_samples(matcher, files, request, device.clock, enrolling=True)
        credentials += [
            PendingCredential.of(matcher, group, label, protection)
            for group in matcher.encoder.group(shown.samples)
        ]
        samples += len(shown.samples)
        skipped += shown.skipped
    with device.changes.changing() as note:
        require_still_pinned(config, parts)
        options.check_first()
        known = person_for(store, name, employee_id)
        before = store.credentials_of(known) if known else {}
        person = commit_credentials(
            store,
            name,
            credentials,
            consent,
            replace=options.replace,
            allow_similar=options.allow_similar,
            employee_id=employee_id,
        )
        check_name_is_theirs(store, person)
        person = options.finish(person)
        slots = _slots(labels, protection)
        person, warnings = settle(store, person, before, slots, confirmed=options.drop_protection)
        # Inside the transaction, since digests without their badge are of no use.
        badge = _issue_badge(person.id, options)
        note("enrolled", person.id)
    warnings += [ONE_SAMPLE] * (samples == len(parts))
    return Enrolment(person, samples, tuple(skipped), badge, tuple(warnings))


def protection_at_risk(
    device: DeviceContext, name: str, request: SampleRequest, options: EnrolOptions
) -> Mode | None:
    """Return the mode that this enrolment would take from the person. No sample is read."""
    person = person_for(device.store, clean_name(name), options.employee_id)
    held = device.store.credentials_of(person).values() if person else ()
    labels = labels_for(request.by_matcher(device.config), options.which)
    return mode_at_risk(held, _slots(labels, options.protection))


def require_still_pinned(config: Configuration, matchers: Iterable[Matcher]) -> None:
    config.refresh()
    pinned = {one.identity for one in config.settings.encoders}
    if not {matcher.settings.identity for matcher in matchers} <= pinned:
        raise SiteError("model_changed", "The models changed meanwhile.", "Enrol again.")


def _slots(labels: dict[Matcher, str | None], protection: Protection) -> Slots:
    return {
        (one.modality, label): protection.secret_for(one.modality, one.scheme).mode
        for one, label in labels.items()
    }


def enrol_folder(
    device: DeviceContext,
    folder: PathLike,
    request: SampleRequest,
    options: EnrolOptions,
    progress: Progress,
) -> list[Enrolment | FailedEnrolment]:
    # What would refuse everyone is reported once.
    device.config.matcher(request.modality)
    device.config.settings.consent.given(device.clock.whole_seconds(), explicit=options.consent)
    results: list[Enrolment | FailedEnrolment] = []
    enrolled: set[str] = set()
    people = samples_by_person(Path(folder))
    for person in progress(list(people)):
        name, sources = people[person]
        # Two spellings of one name must not replace each other unseen.
        may_replace = options.replace and spoken_key(name) not in enrolled
        theirs = replace(options, replace=may_replace, protection=Protection())
        try:
            # A file may be named by an employee ID.
            holder = device.store.person_with_employee_id(name) if person.is_file() else None
            who = holder.id if holder else name
            results.append(enrol(device, who, replace(request, sources=sources), theirs))
            enrolled.add(spoken_key(name))
        except SiteError:
            raise
        except HushgateError as error:
            results.append(FailedEnrolment(name, error.with_traceback(None)))
    return results


def labels_for(parts: Parts, which: str | None) -> dict[Matcher, str | None]:
    labels = {one: which if which in MODALITIES[one.modality].labels else None for one in parts}
    if which is not None and which not in labels.values():
        problem = f"These samples cannot be labelled {which!r}."
        raise UsageError("bad_finger", problem, "Label a fingerprint, such as right-index.")
    return labels


def _check_protection(site: Path, parts: Parts, options: EnrolOptions) -> None:
    secret, path = options.protection.secret, options.badge_file
    if secret and not any(secret.mode.is_for(matcher.modality) for matcher in parts):
        problem = f"The mode {secret.mode.name} needs a {secret.mode.modality}."
        raise UsageError("no_source", problem, "Give one too.")
    if path:
        check_badge_file(path, site)
        if os.path.lexists(path) and not options.replace:
            raise UsageError("bad_path", f"{path} exists, and may be a badge.", "Name a new file.")


def _issue_badge(person_id: str, options: EnrolOptions) -> bytes | None:
    """Write the badge to its file, or return it if it has none."""
    secret = options.protection.secret
    if not (secret and secret.mode.factor is Factor.BADGE):
        return None
    picture = Badge(person_id, secret.value).png()
    if options.badge_file is None:
        return picture
    write_private(options.badge_file, picture)
    return None
