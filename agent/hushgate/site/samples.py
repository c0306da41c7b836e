"""The verbs that take samples: enrol and verify."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from hushgate.calibration import Progress
from hushgate.capture import Source, describe, expand, is_folder, list_folder
from hushgate.capture.live import is_live, live_label, live_modality
from hushgate.encode import MODALITIES
from hushgate.enrolment import Draft, commit_drafts, replaced_credentials
from hushgate.errors import HushgateError, SiteError, UnusableSampleError, UsageError
from hushgate.guidance import Prompt, guided
from hushgate.matcher import Matcher
from hushgate.names import clean_name, name_key
from hushgate.opened import OpenSite, PathLike
from hushgate.policy.rules import DENIALS
from hushgate.recognition import identify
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
        prompt: Prompt = lambda message: None,
    ) -> Enrolment:
        """Enrol one person, or add to them. Any refusal raises, and changes nothing."""
        name, parts = clean_name(name), self._parts(sources, modality, face, finger)
        labels = {one: which if which in MODALITIES[one.modality].labels else None for one in parts}
        if which is not None and which not in labels.values():
            problem = f"These samples cannot be labelled {which!r}."
            raise UsageError("bad_finger", problem, "Label a fingerprint, such as right-index.")
        given = self.settings.consent.given(utc_now(), explicit=consent)
        drafts, samples, skipped = [], 0, []
        for matcher, files in parts.items():
            # Checked again inside the transaction; this spares the wait for encoding.
            known = self.store.person_named(name)
            label = labels[matcher]
            replaced_credentials(self.store, known, matcher.modality, label, replace=replace)
            shown = _present(matcher, files, dpi, prompt, enrolling=True)
            drafts += [
                Draft.of(matcher, one, label) for one in matcher.encoder.group(shown.samples)
            ]
            samples += len(shown.samples)
            skipped += shown.skipped
        person = commit_drafts(
            self.store, name, drafts, given, replace=replace, allow_similar=allow_similar
        )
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
        prompt: Prompt = lambda message: None,
    ) -> Verification:
        """Decide on one presentation: among everyone, or against the claimed `name` alone."""
        parts = self._parts(sources, modality, face, finger)
        label = ", ".join(_label(file) for files in parts.values() for file in files)
        claimed = None if name is None else self.person(name)
        try:
            samples = {
                matcher: _present(matcher, files, dpi, prompt, enrolling=False).samples
                for matcher, files in parts.items()
            }
            people = identify(self.store, samples, claimed)
        except UnusableSampleError as error:
            return Verification(label, Decision.UNUSABLE, error.reason, str(error))
        return self._verdict(label, people)

    def verify_each(
        self,
        sources: Sources,
        *,
        name: str | None = None,
        modality: str | None = None,
        dpi: float | None = None,
    ) -> Iterator[Verification]:
        """Decide on each file alone, in order. A folder stands for its files."""
        files = expand(_listed(sources))
        return (self.verify(one, name=name, modality=modality, dpi=dpi) for one in files)

    def _verdict(self, source: str, people: list[Person]) -> Verification:
        if len(people) > 1:
            message = "Two people match equally well. Claim a name with --as."
            return Verification(source, Decision.NO_MATCH, "ambiguous", message)
        if not people:
            return Verification(source, Decision.NO_MATCH, "not_recognised", "Not recognised.")
        name, id_ = people[0].name, people[0].id
        if reason := self.denial(people[0]):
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
