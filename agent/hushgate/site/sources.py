"""Sorts a request's sources by modality, and takes their samples."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from hushgate.capture import Source, describe, is_folder, list_folder
from hushgate.capture.live import is_live, live_label, live_sensor
from hushgate.device.configuration import Configuration, choose_matcher
from hushgate.encode.modalities import usual_modality
from hushgate.encode.sampling import Presentation, present
from hushgate.errors import UsageError
from hushgate.matching.encoder_versions import EncoderVersions
from hushgate.matching.guided_capture import Prompt, guided
from hushgate.matching.matcher import Matcher
from hushgate.support.clock import Clock
from hushgate.support.paths import PathLike
from hushgate.support.text import ignore

Sources = Source | Iterable[Source]
Parts = dict[Matcher, list[Source]]


@dataclass(frozen=True)
class SampleRequest:
    """Where a presentation's samples come from."""

    sources: Sources = ()
    modality: str | None = None
    face: Sources = ()
    finger: Sources = ()
    dpi: float | None = None
    prompt: Prompt = ignore
    # Samples that were taken earlier.
    encoded: Mapping[Matcher, Presentation] = field(default_factory=dict)

    def by_matcher(self, config: Configuration) -> Parts:
        parts: Parts = {matcher: [] for matcher in self.encoded}
        config.require_no_mistake()
        matchers = config.matchers()
        config.require_first_update()
        for named, given in self.by_modality():
            for file in listed(given):
                usual = usual_modality(live_sensor(str(file))) if is_live(file) else None
                matcher = choose_matcher(matchers, named or (usual if usual in matchers else None))
                parts.setdefault(matcher, []).append(file)
        if not parts:
            raise UsageError("no_source", "No sample was given.", "Name an image, video or folder.")
        return parts

    def by_modality(self) -> list[tuple[str | None, Sources]]:
        return [(self.modality, self.sources), ("face", self.face), ("finger", self.finger)]


def take_samples(
    matcher: Matcher,
    sources: list[Source],
    request: SampleRequest,
    clock: Clock,
    *,
    enrolling: bool,
) -> Presentation:
    if matcher in request.encoded:
        return request.encoded[matcher]
    if not any(map(is_live, sources)):
        return present(EncoderVersions(matcher), sources, enrolling=enrolling, dpi=request.dpi)
    if len(sources) > 1:
        raise UsageError(
            "mixed_sources", "A camera or a reader must be its modality's only source."
        )
    with guided(matcher, str(sources[0]), request.prompt, clock) as guide:
        return Presentation(guide.enrolment() if enrolling else guide.probe())


def label_of(source: Source) -> str:
    return live_label(str(source)) if is_live(source) else describe(source)


def listed(sources: Sources) -> list[Source]:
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
