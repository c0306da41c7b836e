"""The verbs that take samples: enrol and verify."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from hushgate.badges import Badge, read_badge
from hushgate.calibration import Progress
from hushgate.capture import Source, describe, expand, is_folder, list_folder
from hushgate.capture.live import is_live, live_label, live_modality
from hushgate.claims import Claim, Secret
from hushgate.door_codes import check_digits
from hushgate.encode import MODALITIES
from hushgate.enrolment import Draft, commit_drafts, replaced_credentials
from hushgate.errors import (
    HushgateError,
    NoMatchError,
    RefusedError,
    SiteError,
    UnusableSampleError,
    UsageError,
)
from hushgate.files import write_private
from hushgate.guesses import forgive, take_guess
from hushgate.guidance import Prompt, guided
from hushgate.login import Prover
from hushgate.matcher import Matcher
from hushgate.names import clean_name, name_key
from hushgate.opened import OpenSite, PathLike
from hushgate.policy.rules import DENIALS
from hushgate.protection import choose_protection
from hushgate.recognition import identify, modes_of, needs_finger, release_secret
from hushgate.results import Decision, Enrolment, FailedEnrolment, Verification
from hushgate.sampling import Presentation, present
from hushgate.state import utc_now
from hushgate.store import Person

Sources = Source | Iterable[Source]


class SampleVerbs(OpenSite):
    def enroll(
        self,
        name: str,
        sources: Sources = (),
        *,
        modality: str | None = None,
        face: Sources = (),
        finger: Sources = (),
        which: str | None = None,
        dpi: float | None = None,
        replace: bool = False,
        allow_similar: bool = False,
        consent: bool = False,
        pin: str | None = None,
        badge: PathLike | None = None,
        login: bool = False,
        chosen_by_face: bool = False,
        prompt: Prompt = lambda message: None,
    ) -> Enrolment:
        """Enrol one person, or add to them. Any refusal raises, and changes nothing."""
        name, parts = clean_name(name), self._parts(sources, modality, face, finger)
        labels = {one: which if which in MODALITIES[one.modality].labels else None for one in parts}
        if which is not None and which not in labels.values():
            problem = f"These samples cannot be labelled {which!r}."
            raise UsageError("bad_finger", problem, "Label a fingerprint, such as right-index.")
        given = self.settings.consent.given(utc_now(), explicit=consent)
        badge = None if badge is None else Path(badge)
        protection = choose_protection(
            self.folder, pin=pin, badge=badge, login=login, chosen_by_face=chosen_by_face
        )
        if chosen_by_face and "finger" not in {one.modality for one in parts}:
            raise UsageError(
                "no_source", "--chosen-by-face needs a finger.", "Add --finger SOURCE."
            )
        if badge and os.path.lexists(badge) and not replace:
            raise UsageError("bad_path", f"{badge} exists, and may be a badge.", "Name a new file.")
        drafts, samples, skipped = [], 0, []
        for matcher, files in parts.items():
            # Checked again inside the transaction; this spares the wait for encoding.
            known = self.store.person_named(name)
            label = labels[matcher]
            replaced_credentials(self.store, known, matcher.modality, label, replace=replace)
            shown = _present(matcher, files, dpi, prompt, enrolling=True)
            drafts += [
                Draft.of(matcher, one, label, protection)
                for one in matcher.encoder.group(shown.samples)
            ]
            samples += len(shown.samples)
            skipped += shown.skipped
        with self.store.transaction(write=True):
            person = commit_drafts(
                self.store, name, drafts, given, replace=replace, allow_similar=allow_similar
            )
            # Inside the transaction, since digests without their badge are of no use.
            if badge and protection.secret:
                write_private(badge, Badge(person.id, protection.secret.value).png())
        if pin is not None:
            forgive(self.folder, person.id)
        self._log_change("enrolled", person.id)
        return Enrolment(person, samples, tuple(skipped))

    def enroll_from_dir(
        self,
        folder: PathLike,
        *,
        modality: str | None = None,
        which: str | None = None,
        dpi: float | None = None,
        replace: bool = False,
        allow_similar: bool = False,
        consent: bool = False,
        progress: Progress = iter,
    ) -> list[Enrolment | FailedEnrolment]:
        """Enrol each `folder/<name>/`. One bad person stops no others; a SiteError does."""
        self.matcher(modality)
        self.settings.consent.given(utc_now(), explicit=consent)
        results: list[Enrolment | FailedEnrolment] = []
        enrolled: set[str] = set()
        for person in progress(person_folders(folder)):
            try:
                results.append(
                    self.enroll(
                        person.name,
                        person,
                        modality=modality,
                        which=which,
                        dpi=dpi,
                        # Two spellings of one name must not replace each other unseen.
                        replace=replace and name_key(person.name) not in enrolled,
                        allow_similar=allow_similar,
                        consent=consent,
                    )
                )
                enrolled.add(name_key(person.name))
            except SiteError:
                raise
            except HushgateError as error:
                results.append(FailedEnrolment(person.name, error.with_traceback(None)))
        return results

    def verify(
        self,
        sources: Sources = (),
        *,
        name: str | None = None,
        modality: str | None = None,
        face: Sources = (),
        finger: Sources = (),
        dpi: float | None = None,
        pin: str | None = None,
        badge: Source | Badge | None = None,
        prompt: Prompt = lambda message: None,
    ) -> Verification:
        """Decide on one presentation: among everyone, or against the claimed `name` or `badge`."""
        parts = self._parts(sources, modality, face, finger)
        label = ", ".join(_label(file) for files in parts.values() for file in files)
        if name is None and badge is None and not any(one.scheme.most_indexed for one in parts):
            raise UsageError("needs_name", "The strict preset cannot search.", "Add --as NAME.")
        try:
            claim = self._claim(name, pin, badge)
            samples = {
                matcher: _present(matcher, files, dpi, prompt, enrolling=False).samples
                for matcher, files in parts.items()
            }
            if badge is not None and claim is None:
                return self._verdict(label, [], parts)
            if claim and pin is not None and not take_guess(self.folder, claim.person.id):
                return Verification(label, Decision.DENIED, "locked_out", DENIALS["locked_out"])
            people = identify(self.store, samples, claim)
        except UnusableSampleError as error:
            return Verification(label, Decision.UNUSABLE, error.reason, str(error))
        if people and pin is not None:
            forgive(self.folder, people[0].id)
        return self._verdict(label, people, parts)

    def verify_each(
        self,
        sources: Sources,
        *,
        name: str | None = None,
        modality: str | None = None,
        dpi: float | None = None,
        pin: str | None = None,
        badge: Source | Badge | None = None,
    ) -> Iterator[Verification]:
        """Decide on each file alone, in order. A folder stands for its files."""
        return (
            self.verify(one, name=name, modality=modality, dpi=dpi, pin=pin, badge=badge)
            for one in expand(_listed(sources))
        )

    def needs_pin(self, name: str, modality: str | None = None) -> bool:
        return "pin" in modes_of(self.store, self.person(name), modality)

    def prover(
        self,
        sources: Sources,
        *,
        badge: Source | Badge,
        verifier: str,
        modality: str | None = None,
        dpi: float | None = None,
        prompt: Prompt = lambda message: None,
    ) -> Prover:
        """Release the person's login secret. Raises NoMatchError unless sample and badge fit."""
        claim = self._claim(None, None, badge)
        for matcher, files in self._parts(sources, modality, (), ()).items():
            shown = _present(matcher, files, dpi, prompt, enrolling=False)
            codes = matcher.encoder.probe_codes(shown.samples)
            if claim and matcher.confirms(claim, codes):
                if reason := self.denial(claim.person):
                    raise RefusedError(reason, DENIALS[reason])
                if secret := release_secret(self.store, matcher, claim, codes):
                    return Prover(secret, verifier)
        raise NoMatchError("not_recognised", "Not recognised.")

    def _claim(
        self, name: str | None, pin: str | None, badge: Source | Badge | None
    ) -> Claim | None:
        """None too for a badge that is nobody's, or not the named person's."""
        if pin is not None and (name is None or badge is not None):
            raise UsageError("bad_options", "A PIN goes with a name, and not with a badge.")
        named = None if name is None else self.person(name)
        if badge is not None:
            badge = badge if isinstance(badge, Badge) else read_badge(badge)
            holder = self.store.person_with_id(badge.person_id)
            is_theirs = holder and named in (None, holder)
            return Claim(holder, Secret("badge", badge.secret)) if holder and is_theirs else None
        if named and pin is not None:
            check_digits(pin)
            return Claim(named, Secret("pin", pin.encode()))
        return Claim(named) if named else None

    def _verdict(self, source: str, people: list[Person], shown: Iterable[Matcher]) -> Verification:
        if len(people) > 1:
            message = "Two people match equally well. Claim a name with --as."
            return Verification(source, Decision.NO_MATCH, "ambiguous", message)
        if not people:
            return Verification(source, Decision.NO_MATCH, "not_recognised", "Not recognised.")
        name, id_ = people[0].name, people[0].id
        is_face_alone = [one.modality for one in shown] == ["face"]
        lacks_finger = is_face_alone and needs_finger(self.store, people[0])
        if reason := "finger_needed" if lacks_finger else self.denial(people[0]):
            message = f"Recognised {name}, but refused. {DENIALS[reason]}"
            return Verification(source, Decision.DENIED, reason, message, name, id_)
        return Verification(source, Decision.MATCH, "recognised", f"Recognised {name}.", name, id_)

    def _parts(
        self, sources: Sources, modality: str | None, face: Sources, finger: Sources
    ) -> dict[Matcher, list[Source]]:
        parts: dict[Matcher, list[Source]] = {}
        for kind, given in ((modality, sources), ("face", face), ("finger", finger)):
            for file in _listed(given):
                seen = live_modality(str(file)) if is_live(file) else None
                matcher = self.matcher(kind or (seen if seen in self._matchers else None))
                parts.setdefault(matcher, []).append(file)
        if not parts:
            raise UsageError("no_source", "No sample was given.", "Name an image, video or folder.")
        return parts


def _present(
    matcher: Matcher, sources: list[Source], dpi: float | None, prompt: Prompt, *, enrolling: bool
) -> Presentation:
    if not any(map(is_live, sources)):
        return present(matcher.encoder, sources, enrolling=enrolling, dpi=dpi)
    if len(sources) > 1:
        raise UsageError(
            "mixed_sources", "A camera or a reader must be its modality's only source."
        )
    with guided(matcher, str(sources[0]), prompt) as guide:
        return Presentation(guide.enrolment() if enrolling else guide.probe())


def _label(source: Source) -> str:
    return live_label(str(source)) if is_live(source) else describe(source)


def _listed(sources: Sources) -> list[Source]:
    if isinstance(sources, str | os.PathLike | bytes | np.ndarray):
        return [sources]
    return list(sources)


def person_folders(folder: PathLike) -> list[Path]:
    people = [entry for entry in list_folder(Path(folder)) if is_folder(entry)]
    if not people:
        raise UsageError(
            "no_people",
            f"{folder} has no folders in it.",
            "Give each person a folder: DIR/<name>/<files>.",
        )
    return people
