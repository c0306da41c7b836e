"""Finger scheme 2 beside scheme 1, with all shared sets in one encrypted site.

FVC2000 DB1 and DB2 show the same fingers, so each of those is one person with two credentials.
Settings were chosen on every second finger; the others are reported as held out.
"""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from math import log2
from pathlib import Path
from statistics import median
from unittest.mock import patch

import click
import msgspec
import numpy as np

from benchmarks import common
from benchmarks.fingers import GROUPS, View, fingers_of, window
from hushgate import Site, UnusableSampleError
from hushgate.capture import read_frames
from hushgate.config.site import Settings
from hushgate.crypto.keys import new_key
from hushgate.diagnostics.audit.recovery import guess_pairs, recover
from hushgate.diagnostics.calibration import Gallery
from hushgate.encode import MODALITIES
from hushgate.encode.modalities import BUNDLED_FINGER_MODELS
from hushgate.encode.sampling import present
from hushgate.matching.enrolment import PendingCredential, commit_credentials
from hushgate.matching.matcher import Matcher
from hushgate.rcph import SCHEMES, Hasher
from hushgate.rcph.pairs import stack_impressions
from hushgate.records.people import Consent
from hushgate.support.arrays import Floats, Pixels
from hushgate.support.clock import SYSTEM_CLOCK

# By set and finger: its eight impressions' codes, or None where one was refused.
Prints = dict[tuple[str, str], list[Floats | None]]
Rows = list[list[object]]

VIEWS: dict[str, View] = {
    "Whole": Path,
    "256x288": partial(window, 256, 288),
    "192x192": partial(window, 192, 192),
}
ENROLLED = 4
PROBES = 4
TIMED_EVERY = 3
BY_INDEX = "2, by the index alone"


def all_fingers() -> dict[tuple[str, str], list[Path]]:
    return {
        (name, finger): images
        for names in GROUPS.values()
        for name in names
        for finger, images in fingers_of(name).items()
    }


def encode(view: View) -> Prints:
    encoder = MODALITIES["finger"].load(BUNDLED_FINGER_MODELS)

    def code(number: int, image: Path) -> Floats | None:
        try:
            return present(encoder, [view(image)], enrolling=number < ENROLLED).samples[0].features
        except UnusableSampleError:
            return None

    return {key: [code(*one) for one in enumerate(row)] for key, row in all_fingers().items()}


def person(finger: tuple[str, str]) -> str:
    return " ".join(finger).replace("FVC2000_DB2", "FVC2000_DB1")


def enrolments(prints: Prints) -> dict[tuple[str, str], Floats]:
    usable = {
        key: [one for one in row[:ENROLLED] if one is not None] for key, row in prints.items()
    }
    return {key: stack_impressions(codes) for key, codes in usable.items() if codes}


@dataclass
class Outcomes:
    """Of every probe, under one key after another."""

    recognised: list[bool] = field(default_factory=list)
    false_matches: int = 0
    comparisons: int = 0

    def cells(self, prints: Prints) -> list[object]:
        table = np.reshape(self.recognised, (-1, len(prints), PROBES)).swapaxes(0, 1)
        sets = np.array([name for name, _ in prints])
        parts = [*(table[np.isin(sets, names)] for names in GROUPS.values()), table[1::2], table]
        shares = [f"{part.mean():.1%}" for part in parts]
        return [*shares, f"{self.false_matches} in {self.comparisons:,}"]


@dataclass(frozen=True)
class WalkUpSite:
    matcher: Matcher
    ids: dict[str, str]
    kilobytes_each: float

    def decide(self, image: Path | Pixels) -> None:
        with suppress(UnusableSampleError):
            shown = present(self.matcher.encoder, [image], enrolling=False).samples
            self.matcher.best_candidates(self.matcher.encoder.probe_codes(shown))

    def search(self, prints: Prints, outcomes: Outcomes) -> None:
        for key, row in prints.items():
            own = self.ids.get(person(key))
            for probe in row[ENROLLED:]:
                if probe is None:
                    outcomes.recognised.append(False)
                    continue
                outcomes.recognised.append(self.matcher.best_candidates([probe]) == [own])
                outcomes.false_matches += len(self.matcher.everyone_matching(probe) - {own})
                outcomes.comparisons += len(self.ids) - (own is not None)


@contextmanager
def site_matcher(preset: str, version: int) -> Iterator[tuple[Site, Matcher]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Site.init(Path(folder), modality="finger", walk_up=True, preset=preset)) as site,
    ):
        pinned = msgspec.structs.replace(site.matcher().settings, scheme_version=version)
        yield site, Matcher(pinned, site.folder, site.store, Settings(format=2))


@contextmanager
def walk_up_site(prints: Prints, version: int) -> Iterator[WalkUpSite]:
    with site_matcher("everyday", version) as (site, matcher):
        consent, ids = Consent(SYSTEM_CLOCK.whole_seconds()), {}
        empty = common.folder_kilobytes(site.folder)
        for key, code in (codes := enrolments(prints)).items():
            label = "left-index" if "2000_DB2" in key[0] else "right-index"
            pending = [PendingCredential(matcher, label, matcher.hasher.anchor(code), [])]
            ids[person(key)] = commit_credentials(
                site.store, person(key), pending, consent, replace=False, allow_similar=True
            ).id
        yield WalkUpSite(matcher, ids, (common.folder_kilobytes(site.folder) - empty) / len(codes))


def walk_up(view: str, prints: Prints, keys: int) -> tuple[Rows, Rows]:
    """Return rows of accuracy, and rows of time under the last key."""
    first, second, indexed = Outcomes(), Outcomes(), Outcomes()
    for key in range(keys):
        with walk_up_site(prints, 1) as old, walk_up_site(prints, 2) as new:
            old.search(prints, first)
            new.search(prints, second)
            if view == "Whole":
                with patch("hushgate.matching.matcher.FEW_CREDENTIALS", 0):
                    new.search(prints, indexed)
            if key == keys - 1:
                times = decision_times(view, old, new)
    rows = [
        [f"{view}, {name}", *outcomes.cells(prints), f"{site.kilobytes_each:.1f} KB"]
        for name, outcomes, site in [(1, first, old), (2, second, new), (BY_INDEX, indexed, new)]
        if outcomes.recognised
    ]
    return rows, times


def decision_times(view: str, old: WalkUpSite, new: WalkUpSite) -> Rows:
    """A mirrored print stands for a stranger's, for which version 2 searches further."""
    paths = [images[-1] for images in all_fingers().values()][::TIMED_EVERY]
    own = list(map(VIEWS[view], paths))
    pixels = (next(read_frames(one)).pixels if isinstance(one, Path) else one for one in own)
    mirrored: list[Path | Pixels] = [one[:, ::-1].copy() for one in pixels]
    shown = {"enrolled": own, "stranger": mirrored}
    rows: Rows = []
    for site in (old, new):
        site.matcher.warm_up()
    for who, images in shown.items():
        before, after = common.median_milliseconds([old.decide, new.decide], images)
        rows.append(
            [f"{view}, {who}", f"{before:.0f} ms", f"{after:.0f} ms", f"{after / before:.2f}x"]
        )
    return rows


def strict(prints: Prints, version: int) -> list[object]:
    """Each probe claims every record in turn. Stretching is timed apart, as it changes no hit."""
    with site_matcher("strict", version) as (_, matcher):
        needed, scheme = matcher.least_threshold(1, is_claim=True), matcher.scheme
    hasher, codes = Hasher(replace(scheme, stretch_kib=0), new_key()), enrolments(prints)
    gallery, outcomes = Gallery(list(map(hasher.anchor, codes.values()))), Outcomes()
    for key, row in prints.items():
        own = np.array([one == key for one in codes])
        others = np.array([person(one) != person(key) for one in codes])
        for probe in row[ENROLLED:]:
            if probe is None:
                outcomes.recognised.append(False)
                continue
            matches = gallery.counts(hasher.probe(probe)) >= needed
            outcomes.recognised.append(bool(matches[own].any()))
            outcomes.false_matches += int(matches[others].sum())
            outcomes.comparisons += int(others.sum())
    timed = [row[-1] for row in prints.values() if row[-1] is not None][:3]
    (taken,) = common.median_milliseconds([Hasher(scheme, new_key()).probe], timed)
    size = f"{scheme.most_stored * scheme.digest_bytes / 1000:.1f} KB"
    return [*outcomes.cells(prints), size, f"{taken:.0f} ms"]


def first_hits(prints: Prints, preset: str, version: int, effort: int) -> list[object]:
    scheme = replace(SCHEMES["finger", preset, version], stretch_kib=0, digest_bytes=8)
    hasher = Hasher(scheme, new_key())
    codes = [code for key, code in enrolments(prints).items() if "2000_DB2" not in key[0]]
    if not scheme.pairing:
        tries = (
            recover(hasher, hasher.anchor(one), one, codes[1::2], 2**20) for one in codes[:10:2]
        )
        bits = log2(median(one.first_hit or 2**20 for one in tries))
        return [f"{'Over ' * (bits >= 20)}2^{bits:.1f}", "Median of 5"]
    found = guess_pairs(hasher, codes, 2**effort)
    more = "Over " * (not found.best.records_hit)
    return [
        f"{more}2^{log2(found.best.hashes_to_first_hit):.1f}",
        f"{found.best.name}: {found.best.records_hit} of {found.records} hit; "
        f"{found.records_with_singles} hold singles; {found.extensions}",
    ]


@click.command(help=__doc__)
@click.option("--keys", default=2, type=click.IntRange(1), help="Sites for each `everyday` row.")
@click.option("--effort", default=22, help="The thief spends 2^EFFORT hashes on each strategy.")
@click.option("--strict-effort", default=24, help="The same, under `strict`.")
def main(keys: int, effort: int, strict_effort: int) -> None:
    common.print_machine()
    prints = {name: encode(view) for name, view in VIEWS.items()}
    columns = [*GROUPS, "Held out", "All", "False matches", "Store per finger"]
    accuracy, times = zip(*(walk_up(*one, keys) for one in prints.items()), strict=True)
    common.print_table(["`everyday`: view, version", *columns], chain(*accuracy))
    common.print_table(["Image to decision", "Version 1", "Version 2", "Ratio"], chain(*times))
    rows = [[f"{view}, {n}", *strict(codes, n)] for view, codes in prints.items() for n in (1, 2)]
    common.print_table(["`strict`: view, version", *columns, "Hashing a probe"], rows)
    rows = [
        [preset, n, *first_hits(prints["Whole"], preset, n, hashes)]
        for preset, hashes in (("everyday", effort), ("strict", strict_effort))
        for n in (1, 2)
    ]
    common.print_table(["Preset", "Version", "Hashes to a first hit", "How"], rows)


if __name__ == "__main__":
    main()
