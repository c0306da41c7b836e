"""Fingerprints through the real hashing and store, with all the public sets in one site."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from unittest.mock import patch

import click

from benchmarks import common, prints
from benchmarks.prints import Case, Finger, Outcome, View
from hushgate import Site, UnusableSampleError
from hushgate.crypto.keys import new_key
from hushgate.diagnostics.calibration import Gallery
from hushgate.encode import MODALITIES, Encoder, Sample
from hushgate.encode.modalities import BUNDLED_FINGER_MODELS
from hushgate.encode.sampling import present
from hushgate.matching.enrolment import PendingCredential, commit_credentials
from hushgate.matching.matcher import Matcher
from hushgate.rcph import SCHEMES, Hasher, Scheme
from hushgate.records.people import Consent
from hushgate.support.arrays import Floats
from hushgate.support.clock import SYSTEM_CLOCK

BASELINE = BUNDLED_FINGER_MODELS.with_name("finger-1"), 2
TIMED_EVERY = 3

models_option = click.option(
    "--models", type=click.Path(exists=True, path_type=Path), default=BUNDLED_FINGER_MODELS
)


class Codes:
    """Encodes each view of each print once."""

    def __init__(self, models: Path) -> None:
        self.encoder: Encoder = MODALITIES["finger"].load(models)
        self._samples = cache(self._encode)
        self.fingers = prints.all_fingers()

    def _encode(self, view: View, image: Path, enrolling: bool) -> list[Sample]:
        try:
            return list(present(self.encoder, [view(image)], enrolling=enrolling).samples)
        except UnusableSampleError:
            return []

    def enrolled(self, case: Case) -> dict[Finger, Floats]:
        """Leaves out a finger whose impressions were all refused."""
        codes = {}
        for finger in self.fingers:
            images = finger.images[: case.impressions]
            if usable := [one for at in images for one in self._samples(case.enrolled, at, True)]:
                codes[finger] = self.encoder.enrolment_code(usable)
        return codes

    def probes(self, view: View) -> Iterator[tuple[Finger, Floats | None]]:
        for finger in self.fingers:
            for image in finger.images[prints.ENROLLED :]:
                samples = self._samples(view, image, False)
                yield finger, samples[0].features if samples else None


@contextmanager
def new_site(models: Path, version: int | None, preset: str = "everyday") -> Iterator[Site]:
    # A new site takes the newest scheme that it can see.
    visible = {key: one for key, one in SCHEMES.items() if not version or one.version <= version}
    with tempfile.TemporaryDirectory() as folder:
        with patch.dict(SCHEMES, visible, clear=True):
            site = Site.init(
                Path(folder, "site"),
                modality="finger",
                walk_up=True,
                preset=preset,
                models=models,
                allow_unproven=True,
            )
        with site:
            yield site


def hit_counts(scheme: Scheme, codes: Codes, case: Case) -> Iterator[tuple[Finger, int, list[int]]]:
    """Yield each probe's finger, its hits on its own record, and those on other people's.

    Salts and stretching change no hit, so they are left out.
    """
    hasher, enrolled = Hasher(replace(scheme, stretch_kib=0), new_key()), codes.enrolled(case)
    gallery = Gallery(list(map(hasher.anchor, enrolled.values())))
    for finger, code in codes.probes(case.shown):
        if code is None:
            yield finger, 0, []
            continue
        counts = dict(zip(enrolled, gallery.counts(hasher.probe(code)).tolist(), strict=True))
        others = [hits for one, hits in counts.items() if one.person != finger.person]
        yield finger, counts.get(finger, 0), others


def claims(matcher: Matcher, codes: Codes, case: Case) -> Iterator[Outcome]:
    """Each probe claims every record, as with its badge."""
    needed = matcher.least_threshold(1, is_claim=True)
    for finger, own, others in hit_counts(matcher.scheme, codes, case):
        yield Outcome(finger, own >= needed, sum(hits >= needed for hits in others), len(others))


def enrol_for_walk_up(site: Site, enrolled: dict[Finger, Floats]) -> dict[Finger, str]:
    matcher, ids = site.matcher(), {}
    consent = Consent(SYSTEM_CLOCK.whole_seconds())
    for finger, code in enrolled.items():
        label = "left-index" if finger.sensor in prints.GROUPS["Capacitive"] else "right-index"
        pending = [PendingCredential(matcher, label, matcher.hasher.anchor(code), [])]
        # A false duplicate should count as a false match, and not hide as a refusal.
        ids[finger] = commit_credentials(
            site.store, finger.person, pending, consent, replace=False, allow_similar=True
        ).id
    return ids


def searches(site: Site, ids: dict[Finger, str], codes: Codes, case: Case) -> Iterator[Outcome]:
    matcher = site.matcher()
    for finger, code in codes.probes(case.shown):
        if code is None:
            yield Outcome(finger, False, 0, 0)
            continue
        own = ids.get(finger)
        false, others = matcher.everyone_matching(code) - {own}, {*ids.values()} - {own}
        yield Outcome(finger, matcher.best_candidates([code]) == [own], len(false), len(others))


@click.group(help=__doc__)
def main() -> None:
    common.print_machine()


@main.command()
@models_option
@click.option("--version", type=click.IntRange(1), help="The scheme's version, if not the newest.")
@click.option("--quick", is_flag=True, help="Only with badges.")
def accuracy(models: Path, version: int | None, quick: bool) -> None:
    """Recognition and false matches with badges, for walk-up, and under `strict`."""
    codes, (whole, _, small, *_) = Codes(models), prints.CASES
    for preset, cases in [("everyday", prints.CASES), ("strict", (whole, small))][: 2 - quick]:
        with new_site(models, version, preset) as site:
            rows = (
                [case.title, *prints.cells([*claims(site.matcher(), codes, case)])]
                for case in cases
            )
            common.print_table([f"`{preset}`, with badges", *prints.HEADER], rows)
    if not quick:
        common.print_table(["Walk-up", *prints.HEADER, "Store"], walk_up(codes, models, version))


def walk_up(codes: Codes, models: Path, version: int | None) -> Iterator[list[str]]:
    for case in prints.CASES[:3]:
        with new_site(models, version) as site:
            empty = common.folder_kilobytes(site.folder)
            ids = enrol_for_walk_up(site, codes.enrolled(case))
            size = f"{(common.folder_kilobytes(site.folder) - empty) / len(ids):.1f} KB"
            yield [case.title, *prints.cells([*searches(site, ids, codes, case)]), size]
            if case is prints.CASES[0]:
                with patch("hushgate.matching.matcher.FEW_CREDENTIALS", 0):
                    indexed = prints.cells([*searches(site, ids, codes, case)])
                yield ["By the index alone, as in a large site", *indexed, size]


@main.command()
@models_option
def times(models: Path) -> None:
    """From an image to a decision, beside finger-1 under its scheme."""
    fingers = prints.all_fingers()[::TIMED_EVERY]
    rows = []
    with ExitStack() as stack:
        sites = [stack.enter_context(new_site(*one)) for one in (BASELINE, (models, None))]
        for title, prepare in (("With a badge", with_badges), ("Walk-up", without_badges)):
            jobs = [prepare(site, fingers) for site in sites]
            before, after = common.median_milliseconds(jobs, fingers * 3)
            rows.append([title, f"{before:.0f} ms", f"{after:.0f} ms", f"{after / before:.2f}x"])
    common.print_table(["Image to decision", BASELINE[0].name, models.name, "Ratio"], rows)


def with_badges(site: Site, fingers: list[Finger]) -> Callable[[Finger], object]:
    badges = {one: site.folder.with_name(f"{number}.png") for number, one in enumerate(fingers)}
    for finger, badge in badges.items():
        enrol(site, badge.stem, finger, badge=badge)
    return lambda finger: site.verify(finger.images[-1], badge=badges[finger])


def without_badges(site: Site, fingers: list[Finger]) -> Callable[[Finger], object]:
    for finger in fingers:
        enrol(site, f"{finger.sensor} {finger.name}", finger)
    return lambda finger: site.verify(finger.images[-1])


def enrol(site: Site, name: str, finger: Finger, badge: Path | None = None) -> None:
    site.enroll(name, finger.images[: prints.ENROLLED], badge=badge, allow_similar=True)


if __name__ == "__main__":
    main()
