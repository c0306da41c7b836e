"""The Site: every verb of the command line, with typed results."""

import os
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from hushgate.calibration import Measurement, Progress, measure
from hushgate.capture import Source, describe, expand, is_folder, list_folder
from hushgate.doctor import Report, examine
from hushgate.encode import MODALITIES
from hushgate.enrolment import Draft, commit_drafts, replaced_credentials
from hushgate.errors import HushgateError, SiteError, UnusableSampleError, UsageError
from hushgate.files import locked_folder
from hushgate.keys import SiteKey
from hushgate.matcher import Matcher
from hushgate.names import clean_name, name_key
from hushgate.provision import provision
from hushgate.recognition import recognise
from hushgate.results import Decision, Enrolment, FailedEnrolment, Listing, Verification
from hushgate.sampling import present
from hushgate.settings import KEY_FILE, STORE_FILE, default_folder, editing_settings, read_settings
from hushgate.store import Consent, Person, Store

PathLike = str | os.PathLike[str]
Sources = Source | Iterable[Source]


class Site:
    """A folder with settings, a key and a store. Models load on first use and stay loaded."""

    def __init__(self, folder: PathLike | None = None) -> None:
        """Open a site: `folder`, else $HUSHGATE_SITE, else the one in the user's data folder."""
        self.folder = _site_folder(folder)
        self.settings = read_settings(self.folder)
        self.store = Store(self.folder / STORE_FILE, SiteKey.read(self.folder / KEY_FILE))
        try:
            self._matchers = {
                pin.modality: Matcher(pin, self.folder, self.store, self.settings.stranger_rate)
                for pin in self.settings.encoders
            }
            self._check_pins()
        except HushgateError:
            self.close()
            raise

    @classmethod
    def init(
        cls,
        folder: PathLike | None = None,
        *,
        modality: str,
        models: PathLike | None = None,
        preset: str | None = None,
        announce: Callable[[str], None] = lambda message: None,
    ) -> Self:
        """Make a site, or add a modality to one. `announce` hears of any download first."""
        folder = _site_folder(folder)
        provision(folder, modality, None if models is None else Path(models), preset, announce)
        return cls(folder)

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def matcher(self, modality: str | None = None) -> Matcher:
        """Low level. The modality may be left out where the site has only one."""
        if modality is None and len(self._matchers) == 1:
            return next(iter(self._matchers.values()))
        if modality is None and self._matchers:
            raise UsageError(
                "which_modality",
                f"This site has {' and '.join(self._matchers)}.",
                "Say which these are with --modality, or give --face SOURCE or --finger SOURCE.",
            )
        if modality not in self._matchers:
            raise UsageError(
                "bad_modality",
                f"This site is not set up for {modality or 'any modality'}.",
                f"Run `hushgate init --modality {modality or 'face'}`.",
            )
        return self._matchers[modality]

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
    ) -> Enrolment:
        """Enrol one person, or add to them. Any refusal raises, and changes nothing."""
        name, parts = clean_name(name), self._parts(sources, modality, face, finger)
        labels = {one: which if which in MODALITIES[one.modality].labels else None for one in parts}
        if which is not None and which not in labels.values():
            problem = f"These samples cannot be labelled {which!r}."
            raise UsageError("bad_finger", problem, "Label a fingerprint, such as right-index.")
        drafts, samples, skipped = [], 0, []
        for matcher, files in parts.items():
            # Checked again inside the transaction; this spares the wait for encoding.
            known = self.store.person_named(name)
            label = labels[matcher]
            replaced_credentials(self.store, known, matcher.modality, label, replace=replace)
            shown = present(matcher.encoder, files, enrolling=True, dpi=dpi)
            drafts += [
                Draft.of(matcher, one, label) for one in matcher.encoder.group(shown.samples)
            ]
            samples += len(shown.samples)
            skipped += shown.skipped
        person = commit_drafts(
            self.store, name, drafts, Consent(_now()), replace=replace, allow_similar=allow_similar
        )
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
        progress: Progress = iter,
    ) -> list[Enrolment | FailedEnrolment]:
        """Enrol each `folder/<name>/`. One bad person stops no others; a SiteError does."""
        self.matcher(modality)
        results: list[Enrolment | FailedEnrolment] = []
        enrolled: set[str] = set()
        for person in progress(_person_folders(folder)):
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
    ) -> Verification:
        """Decide on one presentation: among everyone, or against the claimed `name` alone."""
        parts = self._parts(sources, modality, face, finger)
        label = ", ".join(describe(file) for files in parts.values() for file in files)
        claimed = None if name is None else self.person(name)
        try:
            samples = {
                matcher: present(matcher.encoder, files, enrolling=False, dpi=dpi).samples
                for matcher, files in parts.items()
            }
            return recognise(self.store, label, samples, claimed)
        except UnusableSampleError as error:
            return Verification(label, Decision.UNUSABLE, error.reason, str(error))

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

    def person(self, name: str) -> Person:
        person = self.store.person_named(clean_name(name))
        if person is None:
            raise UsageError(
                "unknown_person", f"Nobody is enrolled as {name}.", "See `hushgate list`."
            )
        return person

    def people(self) -> list[Listing]:
        """Everyone, in name order."""
        with self.store.transaction():
            people = sorted(self.store.people(), key=lambda person: name_key(person.name))
            return [Listing(one, tuple(self.store.credentials_of(one).values())) for one in people]

    def revoke(self, name: str) -> Person:
        """Erase a person's name and digests. Only their random ID stays."""
        with self.store.transaction(write=True):
            person = self.person(name)
            self.store.erase_person(person, _now())
        return person

    def doctor(self, *, repair: bool = False) -> Report:
        """Check models, key and store. `repair` first rebuilds the search index."""
        if repair:
            self.store.rebuild_index()
        return examine(self.folder, self.store, self._matchers.values())

    def calibrate(
        self,
        folder: PathLike,
        *,
        modality: str | None = None,
        apply: bool = False,
        progress: Progress = iter,
    ) -> Measurement:
        """Measure error rates on `folder/<person>/<files>`; `apply` sets the threshold by them."""
        matcher = self.matcher(modality)
        measurement = measure(matcher, _person_folders(folder), progress)
        if apply:
            with locked_folder(self.folder), editing_settings(self.folder) as document:
                for entry in document["encoders"]:
                    if entry["hash"] == matcher.settings.hash:
                        entry["calibration"] = msgspec.to_builtins(measurement.calibration)
            matcher.settings = msgspec.structs.replace(
                matcher.settings, calibration=measurement.calibration
            )
        return measurement

    def _parts(
        self, sources: Sources, modality: str | None, face: Sources, finger: Sources
    ) -> dict[Matcher, list[Source]]:
        parts: dict[Matcher, list[Source]] = {}
        for kind, given in ((modality, sources), ("face", face), ("finger", finger)):
            if files := _listed(given):
                parts.setdefault(self.matcher(kind), []).extend(files)
        if not parts:
            raise UsageError("no_source", "No sample was given.", "Name an image, video or folder.")
        return parts

    def _check_pins(self) -> None:
        """An edited pin would turn everyone into "no match"."""
        self.store.hashing_keys()
        pinned = {matcher.family for matcher in self._matchers.values()}
        if unknown := sorted(self.store.families().keys() - pinned):
            raise SiteError(
                "model_changed",
                f"People are enrolled under hash/preset/scheme_version/key {unknown[0]}, which "
                "site.toml does not list.",
                "Put back this site's own site.toml.",
            )

    # The command line's spellings. They come last, where `list` can hide no annotation.
    enrol = enroll
    list = people


def _site_folder(folder: PathLike | None) -> Path:
    chosen = folder or os.environ.get("HUSHGATE_SITE") or default_folder()
    return Path(os.path.expanduser(chosen)).absolute()


def _listed(sources: Sources) -> list[Source]:
    if isinstance(sources, str | os.PathLike | bytes | np.ndarray):
        return [sources]
    return list(sources)


def _person_folders(folder: PathLike) -> list[Path]:
    people = [entry for entry in list_folder(Path(folder)) if is_folder(entry)]
    if not people:
        raise UsageError(
            "no_people",
            f"{folder} has no folders in it.",
            "Give each person a folder: DIR/<name>/<files>.",
        )
    return people


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
