"""Measures error rates on the operator's own samples, in memory, under a throw-away key."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from hushgate.capture import describe, expand
from hushgate.crypto.keys import new_key
from hushgate.diagnostics.doctor import Expectation, expect
from hushgate.diagnostics.plot import Axis, Curve, Plot
from hushgate.encode import Encoder, Sample
from hushgate.encode.sampling import encode_file
from hushgate.errors import UnusableSampleError, UsageError
from hushgate.matching.matcher import Matcher
from hushgate.matching.thresholds import Thresholds, direction, scheme_name
from hushgate.policy.populations import AIMED_RATES, Trial, fit_populations
from hushgate.policy.threshold import Calibration, fit
from hushgate.rcph import Anchor, Hasher, Probe
from hushgate.records.results import Skipped
from hushgate.support import limits
from hushgate.support.arrays import Floats

Progress = Callable[[Sequence[Path]], Iterable[Path]]

FILES_TO_ENROL = 3
MIN_PEOPLE = 3
# A trial reports a rate while it rests on this many false matches.
MIN_FALSE_MATCHES = 5


@dataclass(frozen=True)
class TradeOff:
    """Measured shares at one threshold."""

    threshold: int
    recognised: float
    false_matches: float  # per comparison


@dataclass(frozen=True)
class Measurement:
    people: int
    probes: int
    comparisons: int
    skipped: tuple[Skipped, ...]
    curve: tuple[TradeOff, ...]
    calibration: Calibration
    expectation: Expectation
    # At the thresholds that this calibration sets, which for faces differ from probe to probe.
    recognised: int
    false_matches: int

    def at(self, threshold: int) -> TradeOff:
        return self.curve[min(threshold, len(self.curve)) - 1]

    def plot(self) -> Plot:
        refused = [(one.threshold, 1 - one.recognised) for one in self.curve]
        matched = [(one.threshold, one.false_matches) for one in self.curve]
        fitted = [(hits, self.calibration.stranger_rate(hits)) for hits, _ in matched]
        chosen, among = self.expectation.threshold, self.expectation.credentials
        digits = len(str(max(len(self.curve), chosen)))
        return Plot(
            f"{self.probes:,} probes of {self.people:,} people",
            Axis("Threshold (hits)", [10**power for power in range(digits + 1)], is_log=True),
            Axis("Share of comparisons", [10**power for power in range(-7, 1)], is_log=True),
            [
                Curve("own people refused", "steelblue", refused),
                Curve("false matches", "chocolate", matched),
                Curve("false matches, extrapolated", "chocolate", fitted, is_dotted=True),
                Curve(f"threshold for {among}", "grey", [(chosen, 1e-7), (chosen, 1)]),
            ],
        )


class Gallery:
    """Counts a probe's hits on many anchors at once."""

    def __init__(self, anchors: Sequence[Anchor]) -> None:
        digests = np.concatenate([anchor.digests for anchor in anchors])
        sizes = [len(anchor.digests) for anchor in anchors]
        order = np.argsort(digests)
        self._digests = digests[order]
        self._owners = np.repeat(np.arange(len(anchors), dtype=np.int32), sizes)[order]
        self._size = len(anchors)

    def counts(self, probe: Probe) -> NDArray[np.int64]:
        order = np.argsort(probe.digests)
        first = np.searchsorted(self._digests, probe.digests[order])
        holders = np.searchsorted(self._digests, probe.digests[order], side="right") - first
        starts = np.repeat(first - np.cumsum(holders) + holders, holders)
        entries = starts + np.arange(holders.sum())
        rows = int(probe.rows.max()) + 1
        cells = self._owners[entries] * rows + np.repeat(probe.rows[order], holders)
        table = np.bincount(cells, minlength=self._size * rows).reshape(self._size, rows)
        return probe.total(table)


@dataclass(frozen=True, eq=False)
class Cohort:
    """Codes, which are biometric data. A held-out one has its owner's number, or None."""

    enrolled: list[Floats] = field(repr=False)
    held_out: list[tuple[int | None, Floats]] = field(repr=False)
    skipped: tuple[Skipped, ...]


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Probes' codes, their hits on each record, and whether each pair is one person or two."""

    codes: Sequence[Floats] = field(repr=False)
    hits: NDArray[np.int64] = field(repr=False)
    same: NDArray[np.bool_] = field(repr=False)
    different: NDArray[np.bool_] = field(repr=False)

    @classmethod
    def of(cls, hasher: Hasher, cohort: Cohort) -> "Comparisons":
        gallery = Gallery(list(map(hasher.anchor, cohort.enrolled)))
        codes = [code for _, code in cohort.held_out]
        owners = np.array([-1 if owner is None else owner for owner, _ in cohort.held_out])
        same = owners[:, None] == np.arange(len(cohort.enrolled))
        return cls(
            codes, np.array([gallery.counts(hasher.probe(one)) for one in codes]), same, ~same
        )

    def genuine(self) -> list[int]:
        return list(self.hits[self.same].tolist())

    def strangers(self) -> list[int]:
        return list(self.hits[self.different].tolist())

    def matches(self, thresholds: Thresholds, rates: Sequence[float]) -> list[tuple[int, int]]:
        """Count the true and the false matches, at each aimed rate for one comparison."""
        needed = np.array([list(map(thresholds.for_probe(code), rates)) for code in self.codes])
        reached = (self.hits >= column[:, None] for column in needed.T)
        return [
            (int((one & self.same).sum()), int((one & self.different).sum())) for one in reached
        ]


def run_trial(thresholds: Thresholds, members: Comparisons, groups: Sequence[Comparisons]) -> Trial:
    """Measure how many of `members` are recognised, and the worst of `groups`' false matches."""
    counted = {one: one.matches(thresholds, AIMED_RATES) for one in {members, *groups}}
    worst = []
    for step in range(len(AIMED_RATES)):
        wrong = [(counted[one][step][1], int(one.different.sum())) for one in groups]
        if max(events for events, _ in wrong) < MIN_FALSE_MATCHES:
            break
        worst.append(float(f"{max(events / pairs for events, pairs in wrong):.3g}"))
    tries = int(members.same.sum())
    return Trial(tuple(worst), tuple(round(right / tries, 4) for right, _ in counted[members]))


def measure(
    matcher: Matcher, folders: Sequence[Path], progress: Progress, *, is_search: bool
) -> Measurement:
    max_people = limits.CALIBRATION_DIGESTS // matcher.scheme.most_stored
    if len(folders) > max_people:
        raise UsageError(
            "too_large", f"Calibration takes at most {max_people} people.", "Choose a share."
        )
    cohort = encode_cohort(matcher.encoder, folders, progress)
    # Stretching changes what a hash costs, not what hits.
    hasher = Hasher(replace(matcher.scheme, stretch_kib=0), new_key())
    compared = Comparisons.of(hasher, cohort)
    genuine, strangers = compared.genuine(), compared.strangers()
    width = matcher.encoder.embedding_width() if matcher.thresholds.is_by_probe else 0
    calibration = fit_calibration(matcher.thresholds, width, cohort, compared)
    thresholds = replace(matcher.thresholds, own=calibration)
    searched = (matcher.searchable() or len(cohort.enrolled)) if is_search else None
    aimed = matcher.aimed_rate(searched or 1, is_claim=not is_search)
    [(recognised, false_matches)] = compared.matches(thresholds, [aimed])
    return Measurement(
        people=len(cohort.enrolled),
        probes=len(genuine),
        comparisons=len(strangers),
        skipped=cohort.skipped,
        curve=_curve(genuine, strangers),
        calibration=calibration,
        expectation=expect(matcher, thresholds, searched),
        recognised=recognised,
        false_matches=false_matches,
    )


def fit_calibration(
    thresholds: Thresholds, width: int, cohort: Cohort, compared: Comparisons
) -> Calibration:
    """Fit strangers' hits, and add the statistics of faces whose embeddings have this `width`.

    Those are left out if the people are too few to hide in them.
    """
    calibration = fit(compared.strangers(), compared.genuine(), thresholds.calibration)
    if not thresholds.is_by_probe:
        return calibration
    # One photo of each person: the thresholds allow for a record being the mean of several.
    photos = {owner: code for owner, code in cohort.held_out if owner is not None}
    codes = [*photos.values(), *(code for owner, code in cohort.held_out if owner is None)]
    if not (populations := fit_populations(np.array([direction(one, width) for one in codes]))):
        return calibration
    untried = msgspec.structs.replace(calibration, populations=populations)
    trial = run_trial(replace(thresholds, own=untried), compared, [compared])
    trials = {scheme_name(thresholds.modality, thresholds.scheme): trial}
    tried = msgspec.structs.replace(populations, trials=trials)
    return msgspec.structs.replace(calibration, populations=tried)


def encode_cohort(encoder: Encoder, folders: Sequence[Path], progress: Progress) -> Cohort:
    """Enrol each folder's first files and probe with the rest. A lone file is a stranger."""
    codes: list[Floats] = []
    held_out: list[tuple[int | None, list[Sample]]] = []
    skipped: list[Skipped] = []
    for folder in progress(folders):
        files = _encode_folder(encoder, folder, skipped)
        enrolled = min(FILES_TO_ENROL, len(files) - 1)
        if enrolled < 1:
            held_out += [(None, samples) for samples in files]
            continue
        try:
            code = encoder.enrolment_code([one for file in files[:enrolled] for one in file])
        except UnusableSampleError as error:
            skipped.append(Skipped(describe(folder), error.reason, str(error)))
            continue
        held_out += [(len(codes), samples) for samples in files[enrolled:]]
        codes.append(code)
    if len(codes) < MIN_PEOPLE:
        raise UnusableSampleError(
            "too_few_samples",
            f"This needs {MIN_PEOPLE} people with two usable files each; it found {len(codes)}.",
            "Lay the folder out as DIR/<person>/<files>. Thirty people give a useful result.",
        )
    # One frame stands for a video: a gate decides on single frames too.
    probes = [(owner, encoder.probe_codes(samples[:1])[0]) for owner, samples in held_out]
    return Cohort(codes, probes, tuple(skipped))


def _encode_folder(encoder: Encoder, folder: Path, skipped: list[Skipped]) -> list[list[Sample]]:
    files = []
    for file in islice(expand([folder]), limits.FILES_PER_PRESENTATION):
        try:
            files.append(encode_file(encoder, file, enrolling=False))
        except UnusableSampleError as error:
            skipped.append(Skipped(describe(file), error.reason, str(error)))
    return files


def _curve(genuine: list[int], strangers: list[int]) -> tuple[TradeOff, ...]:
    thresholds = np.arange(1, max(*genuine, *strangers) + 2)
    recognised, false_matches = (
        1 - np.searchsorted(np.sort(counts), thresholds) / len(counts)
        for counts in (genuine, strangers)
    )
    return tuple(map(TradeOff, thresholds.tolist(), recognised.tolist(), false_matches.tolist()))
