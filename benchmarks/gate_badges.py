"""Badges and hands-free returns at the real gate, on the default models."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import patch

import click
import cv2
import numpy as np
from gpiozero import Device
from gpiozero.pins.mock import MockFactory
from numpy.typing import NDArray

from benchmarks import common
from benchmarks.faces import lfw
from benchmarks.gate import (
    RelayPin,
    Rows,
    SkippingClock,
    Visit,
    admitted,
    play,
    recorded,
    tally,
    with_grain,
)
from hushgate import Event, Site, UnusableSampleError, throw_away_folder
from hushgate.capture import read_frames
from hushgate.config.site import editing_settings
from hushgate.crypto.keys import new_key
from hushgate.events import database as log_database
from hushgate.gate.handlers import BADGE_GONE_SECONDS
from hushgate.matching.matcher import Matcher
from hushgate.rcph import Anchor, Hasher
from hushgate.store import database as store_database
from hushgate.support.arrays import Floats
from hushgate.support.sqlite import file_format

BADGE_SIDE = 130
# Its top left corner, in a frame of 640 x 480. The liveness models see most of either place.
BADGE_PLACES = {"Badge at the shoulder": (350, 0), "Badge beside the face": (170, 490)}
DATABASES = {"store.sqlite": store_database.FORMAT, "events.sqlite": log_database.FORMAT}

Results = list[tuple[list[Event], float]]


def visits_by_subject() -> dict[str, list[Path]]:
    subjects = sorted(common.shared("data/faces/nuaa/live").iterdir())
    return {one.name: sorted(one.iterdir()) for one in subjects}


def face_site(folder: Path, *, walk_up: bool = False, hours: int = 0) -> Site:
    """Each NUAA subject enrols from their first visit. Badges are written beside the site."""
    models, liveness = common.shared("models/sface"), common.shared("models/minivision")
    with Site.init(
        folder, modality="face", walk_up=walk_up, models=models, liveness=liveness
    ) as site:
        for name, visits in visits_by_subject().items():
            site.enroll(name, visits[0], badge=None if walk_up else folder.with_name(f"{name}.png"))
    with editing_settings(folder) as document:
        document["gate"] = {"failures_per_minute": 6000, "hands_free_hours": hours}
        document["door"] = {"relay": {"pin": 17, "pulse_seconds": 0.05}}
    return Site(folder, clock=SkippingClock())


def play_visits(
    site: Site, visits: Iterable[tuple[Path, bool]], place: str = "Badge at the shoulder"
) -> Results:
    """Start a gate, and show it each visit, with or without its subject's badge in every frame."""
    clock = site.device.clock
    assert isinstance(clock, SkippingClock)

    def films() -> Iterator[Visit]:
        for visit, has_badge in visits:
            frames = [one.copy() for one in recorded(visit)]
            if has_badge:
                badge = next(read_frames(site.folder.with_name(f"{visit.parent.name}.png"))).pixels
                code, size = badge[: badge.shape[1]], (BADGE_SIDE, BADGE_SIDE)
                small = np.atleast_3d(cv2.resize(code, size, interpolation=cv2.INTER_AREA))
                top, left = BADGE_PLACES[place]
                for frame in frames:
                    frame[top : top + BADGE_SIDE, left : left + BADGE_SIDE] = small
            clock.skipped += BADGE_GONE_SECONDS
            yield list(map(with_grain, frames))

    return play(site, films())


@click.group(help=__doc__)
def main() -> None:
    common.print_machine()
    Device.pin_factory = MockFactory(pin_class=RelayPin)


@main.command()
@click.option("--rounds", default=6, show_default=True, help="Each plays all 28 visits to each.")
def times(rounds: int) -> None:
    """Time badge and face beside walk-up, in turns, on the same visits."""
    live = [one for visits in visits_by_subject().values() for one in visits]
    seconds: dict[str, list[float]] = {label: [] for label in ("Walk-up", *BADGE_PLACES)}
    with (
        throw_away_folder() as place,
        face_site(place / "walk-up", walk_up=True) as walk_up,
        face_site(place / "badges") as badges,
    ):
        for label in [*seconds] * rounds:
            has_badge = label in BADGE_PLACES
            visits = [(one, has_badge) for one in live]
            results = play_visits(badges if has_badge else walk_up, visits, label)
            seconds[label] += [one[1] for one in results if admitted([one])]
    quantiles = {
        label: 1000 * np.quantile(taken, [0.5, 0.95], method="higher")
        for label, taken in seconds.items()
    }
    rows: Rows = [
        [
            label,
            f"{len(seconds[label])} of {rounds * len(live)}",
            *(
                f"{own:.0f} ms ({own / base:.2f}x)"
                for own, base in zip(found, quantiles["Walk-up"], strict=True)
            ),
        ]
        for label, found in quantiles.items()
    ]
    common.print_table(["First frame to relay", "Admitted", "Median", "95th percentile"], rows)


def returns(site: Site) -> Rows:
    """Every visit is once the one with the badge, and all of that subject's others then return."""
    plan = [
        (visit, visit == first)
        for visits in visits_by_subject().values()
        for first in visits
        for visit in [first, *(one for one in visits if one != first)]
    ]
    subjects = [(visits[0], True) for visits in visits_by_subject().values()]
    results = play_visits(site, subjects + plan)[len(subjects) :]
    names = {one.person.id: one.person.name for one in site.list()}
    rows: Rows = []
    for label, reason in ("With the badge", "face"), ("Hands-free returns", "hands_free"):
        own = [
            (visit, result)
            for (visit, has_badge), result in zip(plan, results, strict=True)
            if has_badge == (reason == "face")
        ]
        right = sum(
            [(one.reason, names.get(one.person_id or "")) for one in events]
            == [(reason, visit.parent.name)]
            for visit, (events, _) in own
        )
        rows.append([label, common.share(right, len(own)), tally([one for _, one in own])])
    return rows


def refusals(site: Site) -> Rows:
    subjects = visits_by_subject()
    with_badges = {name: (visits[0], True) for name, visits in subjects.items()}
    strangers: Results = []
    for name, visits in subjects.items():
        others = [one for other, one in with_badges.items() if other != name]
        strangers += play_visits(site, others + [(one, False) for one in visits])[len(others) :]
    photos = [(one, False) for one in sorted(common.shared("data/faces/nuaa/print").glob("*/*"))]
    prints = play_visits(site, [*with_badges.values(), *photos])[len(subjects) :]
    restarted = play_visits(site, [(one, False) for visits in subjects.values() for one in visits])
    return [
        [label, f"{admitted(results)} of {len(results)}", tally(results)]
        for label, results in [
            ("Strangers, with the other seven remembered", strangers),
            ("Printed photos, with everyone remembered", prints),
            ("Returns after a restart", restarted),
        ]
    ]


def stolen_words(site: Site, place: Path) -> NDArray[np.uint64]:
    """Return each run of eight bytes in the files, and in the databases' decrypted pages."""
    parts = [path.read_bytes() for path in place.rglob("*") if path.is_file()]
    for name, kind in DATABASES.items():
        path = site.folder / name
        with closing(kind.connect(path, site.key, file_format(path))) as connection:
            size = connection.pragma("page_size")
            starts = range(0, path.stat().st_size, size)
            parts += [connection.read("main", 0, start, size)[1] for start in starts]
    content = b"".join(parts)
    runs = (np.frombuffer(content, "<u8", (len(content) - at) // 8, at) for at in range(8))
    return np.concatenate(list(runs))


def in_files(site: Site, place: Path, remembered: list[Anchor]) -> Rows:
    """Look for neighbouring digests, since four bytes alone occur in any file by chance."""
    stored = [site.store.credential(one)[1] for one in site.store.all_credential_ids()]
    words, rows = stolen_words(site, place), []
    for label, anchors in ("Hands-free", remembered), ("Control: enrolled", stored):
        pairs = np.concatenate([np.frombuffer(one.digests, "<u8") for one in anchors])
        found: list[object] = [f"{np.isin(pairs, words).sum():,} of {len(pairs):,}", ""]
        rows.append([f"{label} pairs of digests in any file, decrypted too", *found])
    return rows


@main.command("hands-free")
def hands_free() -> None:
    """Play NUAA's visits and printed photos to a hands-free gate."""
    remembered, make = [], Hasher.anchor

    def noting(hasher: Hasher, code: Floats) -> Anchor:
        remembered.append(make(hasher, code))
        return remembered[-1]

    with throw_away_folder() as place, face_site(place / "site", hours=8) as site:
        with patch.object(Hasher, "anchor", noting):
            rows = returns(site) + refusals(site)
        rows += in_files(site, place.parent, remembered)  # The key file is there too.
    common.print_table(["NUAA visits", "Admitted or found", "Decisions"], rows)


def crowd_row(label: str, matcher: Matcher, files: dict[Path, str | None]) -> list[object]:
    """Remember each owner's first file, and search with the rest. A stranger's has no owner."""
    hasher = Hasher(matcher.scheme, new_key())
    anchors: dict[str | None, Anchor] = {}
    probes = []
    for path, owner in files.items():
        with suppress(UnusableSampleError):
            samples = [matcher.encoder.encode(next(read_frames(path)), enrolling=False)]
            if owner and owner not in anchors:
                anchors[owner] = hasher.anchor(matcher.encoder.enrolment_code(samples))
            else:
                probes.append((owner, matcher.encoder.probe_codes(samples)))
    found = [(own, matcher.matches_in_memory(hasher, anchors, codes)) for own, codes in probes]
    right = [matches == [own] for own, matches in found if own]
    wrong = sum(bool(set(matches) - {own}) for own, matches in found)
    rates = common.share(sum(right), len(right)), common.share(wrong, len(found))
    return [label, len(anchors), *rates, f"{matcher.stranger_rate:.1%}"]


@main.command()
@click.option("--strangers", default=2000, show_default=True, help="LFW photos to search with.")
def crowd(strangers: int) -> None:
    """Search a fuller memory, made from one picture each. No camera or liveness takes part."""
    faces, prints = lfw(), sorted(common.shared("data/fingers/CrossMatch").glob("*.tif"))
    with throw_away_folder() as place:
        with Site.init(place / "a", modality="face", models=common.shared("models/sface")) as site:
            files = {**faces.probes, **dict.fromkeys(faces.strangers[:strangers])}
            rows = [crowd_row("LFW", site.matcher(), files)]
        with Site.init(place / "b", modality="finger") as site:
            files = {one: one.stem.rpartition("_")[0] for one in prints}
            rows.append(crowd_row("CrossMatch", site.matcher(), files))
    common.print_table(["Set", "Remembered", "Recognised", "Matched another", "Aim"], rows)


if __name__ == "__main__":
    main()
