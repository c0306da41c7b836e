"""Badge, PIN, strict and login beside walk-up: `python -m benchmarks.modes face|finger`."""

import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice
from pathlib import Path

from benchmarks.common import median_milliseconds, print_machine, print_table, share, shared
from benchmarks.prints import GROUPS, fingers_of
from hushgate import HushgateError, Site, UnusableSampleError
from hushgate.credentials.badge_pictures import read_badge
from hushgate.credentials.badges import Badge
from hushgate.credentials.claims import Claim
from hushgate.credentials.issuing import vouch
from hushgate.encode import Sample
from hushgate.encode.sampling import encode_file
from hushgate.matching.recognition import identify, release_secret
from hushgate.records.modes import Factor

PIN = "471108"
COMPARISONS = 30_000
SHARE_COMPARISONS = 2000
STRICT_PEOPLE = 40
TIMED = 20


@dataclass(frozen=True)
class Subject:
    name: str
    files: list[Path]
    probes: list[Path]
    impostors: list[Path]


def faces() -> list[Subject]:
    lfw = shared("data/faces/lfw")
    strangers, people = (
        cycle(sorted((lfw / "strangers").iterdir())),
        sorted((lfw / "enrol").iterdir()),
    )
    return [
        Subject(
            one.name,
            sorted(one.iterdir()),
            sorted((lfw / "probe" / one.name).iterdir()),
            list(islice(strangers, 290)),
        )
        for one in people
    ]


def fingers() -> list[Subject]:
    sets = {name: fingers_of(name) for names in GROUPS.values() for name in names}
    everything = [file for found in sets.values() for files in found.values() for file in files]

    def impostors(own: list[Path]) -> list[Path]:
        """Every image of the other fingers on the same sensor, then others up to 220."""
        same = [file for file in everything if file.parent == own[0].parent and file not in own]
        return (
            same
            + [file for file in everything if file.parent != own[0].parent][
                : max(0, 220 - len(same))
            ]
        )

    return [
        Subject(
            f"{name} {finger}",
            files[:4],
            files[4:],
            impostors(files),
        )
        for name, found in sets.items()
        for finger, files in found.items()
    ]


class Trial:
    """One site in one mode. A refused sample or enrolment counts as missed."""

    def __init__(self, folder: Path, modality: str, mode: str, subjects: list[Subject]) -> None:
        models = shared("models/sface") if modality == "face" else None
        preset = "strict" if mode == "strict" else None
        self.site = Site.init(
            folder / mode, modality=modality, walk_up=True, models=models, preset=preset
        )
        self.mode, self.matcher, self.subjects = mode, self.site.matcher(), subjects
        self.claims: dict[str, Claim] = {}
        self.badges: dict[str, Path] = {}
        self.read: dict[str, Badge] = {}
        for one in subjects:
            badge = folder / f"{one.name}.png" if mode == "badge" else None
            pin = PIN if mode == "pin" else None
            try:
                person = self.site.enroll(
                    one.name, one.files, allow_similar=True, pin=pin, badge=badge, login=bool(badge)
                ).person
            except HushgateError:
                continue
            claim = Claim(person, Factor.PIN, PIN.encode()) if pin else Claim(person)
            if badge:
                self.badges[one.name], self.read[one.name] = badge, read_badge(badge)
                claim = vouch(self.site.store, person, self.read[one.name])
            self.claims[one.name] = claim

    def matches(self, name: str, samples: list[Sample]) -> bool:
        if not samples or name not in self.claims:
            return False
        claim = None if self.mode == "walk-up" else self.claims[name]
        return [one.name for one in identify(self.site.store, {self.matcher: samples}, claim)] == [
            name
        ]

    def logs_in(self, name: str, samples: list[Sample]) -> bool:
        codes = self.matcher.encoder.probe_codes(samples) if self.matches(name, samples) else []
        return bool(
            codes and release_secret(self.site.store, self.claims[name], {self.matcher: codes})
        )

    def opens_shares(self, name: str, samples: list[Sample]) -> bool:
        """As a thief would try, with no other check."""
        codes = self.matcher.encoder.probe_codes(samples)
        return bool(release_secret(self.site.store, self.claims[name], {self.matcher: codes}))

    def verify(self, shown: tuple[str, Path]) -> object:
        name, file = shown
        if self.mode == "badge":
            badge = self.read[name]
            return self.site.verify(file, badge=badge)
        claimed = None if self.mode == "walk-up" else name
        return self.site.verify(file, name=claimed, pin=PIN if self.mode == "pin" else None)

    def prove(self, shown: tuple[str, Path]) -> None:
        with suppress(HushgateError):
            self.site.prover(shown[1], badge=self.badges[shown[0]], verifier="v").prove("c" * 32)


def main(modality: str, folder: Path) -> None:
    print_machine()
    subjects = faces() if modality == "face" else fingers()
    trials = [Trial(folder, modality, mode, subjects) for mode in ("walk-up", "badge", "pin")]
    trials.append(
        Trial(folder, modality, "strict", subjects[:: len(subjects) // STRICT_PEOPLE + 1])
    )
    walk_up, badge = trials[:2]

    @cache
    def encoded(file: Path) -> list[Sample]:
        try:
            return encode_file(walk_up.matcher.encoder, file, enrolling=False)
        except UnusableSampleError:
            return []

    def rate(check: Callable[[str, list[Sample]], bool], pairs: list[tuple[str, Path]]) -> str:
        return share(sum(check(name, encoded(file)) for name, file in pairs), len(pairs))

    def genuine(trial: Trial) -> list[tuple[str, Path]]:
        return [(one.name, file) for one in trial.subjects for file in one.probes]

    impostors = [
        (one.name, file)
        for one in subjects
        for file in one.impostors
        if one.name in badge.claims and encoded(file)
    ]
    impostors = impostors[:: max(1, len(impostors) // COMPARISONS)]
    timed = [(one.name, one.probes[0]) for one in trials[-1].subjects if one.name in badge.claims]
    jobs = [
        *(trial.verify for trial in trials),
        badge.prove,
        lambda one: read_badge(badge.badges[one[0]]),
    ]
    times = [f"{taken:.0f} ms" for taken in median_milliseconds(jobs, timed[:TIMED])]
    print_table(
        [modality, "Recognised", "Photo to decision"],
        [
            *(
                [t.mode, rate(t.matches, genuine(t)), ms]
                for t, ms in zip(trials, times, strict=False)
            ),
            ["login, badge picture included", rate(badge.logs_in, genuine(badge)), times[-2]],
            ["reading a badge picture", "", times[-1]],
        ],
    )
    few = impostors[:: len(impostors) // SHARE_COMPARISONS]
    print_table(
        ["The impostor holds the right", "False matches"],
        [
            ["badge", rate(badge.matches, impostors)],
            ["PIN", rate(trials[2].matches, impostors)],
            ["badge, store and key, and tries the shares", rate(badge.opens_shares, few)],
        ],
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
