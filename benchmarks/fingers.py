"""Fingerprints through the real hashing and store, beside NBIS on the same images."""

import io
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import click
import numpy as np
from PIL import Image

from benchmarks import common
from hushgate import Site, UnusableSampleError
from hushgate.capture import read_frames
from hushgate.encode.sampling import present
from hushgate.rcph import SCHEMES
from hushgate.support.arrays import Pixels

OPTICAL = ("FVC2000_DB1_B", "FVC2002_DB1_B", "FVC2002_DB2_B", "FVC2004_DB1_B")
GROUPS = {"CrossMatch": ("CrossMatch",), "Optical FVC": OPTICAL, "Capacitive": ("FVC2000_DB2_B",)}
TRUE_DPI = {"FVC2002_DB2_B": 569}
# The customary threshold for bozorth3.
NBIS_THRESHOLD = 40
TIMED_IMAGES = 40

View = Callable[[Path], Path | Pixels]


@dataclass(frozen=True)
class Tally:
    recognised: int = 0
    probes: int = 0
    wrong: int = 0
    let_in: int = 0
    strangers: int = 0
    false_matches: int = 0
    comparisons: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def cells(self) -> list[object]:
        return [
            common.share(self.recognised, self.probes),
            self.wrong,
            f"{self.let_in} of {self.strangers:,}",
            f"{self.false_matches} in {self.comparisons:,}",
        ]


def fingers_of(name: str) -> dict[str, list[Path]]:
    """Each finger's eight impressions."""
    fingers: dict[str, list[Path]] = {}
    for path in sorted(common.shared(f"data/fingers/{name}").glob("*_[1-8].*")):
        fingers.setdefault(path.stem[:-2], []).append(path)
    return fingers


def halves(
    name: str, shots: int = 4
) -> Iterator[tuple[dict[str, list[Path]], dict[Path, str | None]]]:
    """Whom to enrol, and whose each probe is. Strangers are nobody's."""
    fingers = fingers_of(name)
    for half in (0, 1):
        members = list(fingers)[half::2]
        probes: dict[Path, str | None] = {}
        for finger, images in fingers.items():
            probes |= (
                dict.fromkeys(images[4:], finger) if finger in members else dict.fromkeys(images)
            )
        yield {finger: fingers[finger][:shots] for finger in members}, probes


def score(truth: str | None, answer: str | None, matching: set[str], enrolled: set[str]) -> Tally:
    false = len(matching - {truth}), len(enrolled - {truth})
    if truth is None:
        return Tally(0, 0, 0, answer is not None, 1, *false)
    return Tally(answer == truth, 1, answer not in (truth, None), 0, 0, *false)


def window(width: int, height: int, path: Path) -> Pixels:
    """The middle of the print at 4 bits, as when a finger is centred on a small sensor."""
    pixels = next(read_frames(path)).pixels
    pixels = pixels if pixels.ndim == 2 else pixels[..., 0]
    detail = np.abs(np.diff(pixels.astype(np.float32), axis=0, prepend=pixels[:1])) ** 2
    top, left = (
        int(
            np.clip(
                np.average(range(side), weights=detail.sum(1 - axis)) - size / 2,
                0,
                max(side - size, 0),
            )
        )
        for axis, (side, size) in enumerate(zip(pixels.shape, (height, width), strict=True))
    )
    return (pixels[top : top + height, left : left + width] >> 4) * np.uint8(17)


def enrolled_site(
    folder: Path, members: dict[str, list[Path]], view: View, models: Path | None
) -> Site:
    site = Site.init(folder, modality="finger", walk_up=True, models=models)
    for finger, images in members.items():
        try:
            # A false duplicate should count as a false match below, and not hide as a refusal.
            site.enroll(finger, map(view, images), allow_similar=True)
        except UnusableSampleError as error:
            print(f"{images[0].parent.name} {finger} was refused ({error.reason}).")
    return site


def hushgate(name: str, models: Path | None, view: View = Path, shots: int = 4) -> Tally:
    total = Tally()
    for members, probes in halves(name, shots):
        with (
            tempfile.TemporaryDirectory() as folder,
            enrolled_site(Path(folder), members, view, models) as site,
        ):
            matcher, names = site.matcher(), {one.id: one.name for one in site.store.people()}
            for image, truth in probes.items():
                try:
                    shown = present(matcher.encoder, [view(image)], enrolling=False).samples
                except UnusableSampleError:
                    total += score(truth, None, set(), set())
                    continue
                probe = matcher.encoder.probe_codes(shown)[0]
                best_candidates = [names[id_] for id_ in matcher.best_candidates([probe])]
                matching = {names[id_] for id_ in matcher.everyone_matching(probe)}
                answer = best_candidates[0] if len(best_candidates) == 1 else None
                total += score(truth, answer, matching, set(names.values()))
    return total


def nbis_template(path: Path) -> Any:
    stream = io.BytesIO()
    Image.open(path).convert("L").save(stream, "BMP")
    return _extractor(TRUE_DPI.get(path.parent.name, 500)).extract_minutiae(stream.getvalue())


@cache
def _extractor(dpi: int) -> Any:
    import nbis  # Other benchmarks use this module's sets, and do not need it.

    settings = nbis.NbisExtractorSettings(
        min_quality=0.0, get_center=False, check_fingerprint=False, compute_nfiq2=False, ppi=dpi
    )
    return nbis.new_nbis_extractor(settings)


def nbis_scores(gallery: dict[str, list[Any]], template: Any) -> dict[str, int]:
    return {finger: max(map(template.compare, held)) for finger, held in gallery.items()}


def baseline(name: str) -> Tally:
    total, template = Tally(), cache(nbis_template)
    for members, probes in halves(name):
        gallery = {finger: [*map(template, images)] for finger, images in members.items()}
        for image, truth in probes.items():
            scores = nbis_scores(gallery, template(image))
            matching = {finger for finger in scores if scores[finger] >= NBIS_THRESHOLD}
            answer = max(matching, key=scores.__getitem__, default=None)
            total += score(truth, answer, matching, set(members))
    return total


def costs(name: str, models: Path | None) -> list[object]:
    members, probes = next(halves(name))
    gallery = {finger: [*map(nbis_template, images)] for finger, images in members.items()}
    with (
        tempfile.TemporaryDirectory() as folder,
        enrolled_site(Path(folder), members, Path, models) as site,
    ):
        jobs: list[Callable[[Path], object]] = [
            site.verify,
            lambda image: nbis_scores(gallery, nbis_template(image)),
        ]
        times = common.median_milliseconds(jobs, list(probes)[:TIMED_IMAGES])
        size = common.folder_kilobytes(site.folder) / len(members)
    return [
        f"{name}, {len(members)} fingers",
        *(f"{time:.0f} ms" for time in times),
        f"{size:.1f} KB",
    ]


@click.command(help=__doc__)
@click.option("--models", type=click.Path(exists=True, path_type=Path), help="An exported model.")
@click.option("--quick", is_flag=True, help="Leave out NBIS's accuracy and the harder conditions.")
@click.option("--version", type=click.IntRange(1), help="The scheme's version, if not the newest.")
@click.option("--nbis/--no-nbis", default=True, help="NBIS needs the `benchmark` extra.")
def main(models: Path | None, quick: bool, version: int | None, nbis: bool) -> None:
    # A new site takes the newest scheme that it can see.
    visible = {key: one for key, one in SCHEMES.items() if not version or one.version <= version}
    with patch.dict(SCHEMES, visible, clear=True):
        report(models, quick=quick, nbis=nbis)


def report(models: Path | None, *, quick: bool, nbis: bool) -> None:
    common.print_machine()
    ours = partial(hushgate, models=models)
    matchers: dict[str, Callable[[str], Tally]] = {
        "Hushgate": ours,
        **({f"NBIS, score {NBIS_THRESHOLD}": baseline} if nbis else {}),
        "Hushgate, one image enrolled": partial(ours, shots=1),
        "Hushgate, 256x288 at 4 bits": partial(ours, view=partial(window, 256, 288)),
        "Hushgate, 192x192 at 4 bits": partial(ours, view=partial(window, 192, 192)),
    }
    for title, matcher in list(matchers.items())[: 1 if quick else None]:
        tallies = {group: sum(map(matcher, names), Tally()) for group, names in GROUPS.items()}
        tallies["All"] = everything = sum(tallies.values(), Tally())
        rows = [[group, *tally.cells()] for group, tally in tallies.items()]
        bound = common.upper_bound(everything.false_matches, everything.comparisons)
        rows[-1][-1] = f"{rows[-1][-1]}; under 1 in {1 / bound:,.0f} at 95%"
        common.print_table(
            [title, "Recognised", "Wrong person", "Strangers let in", "False matches"], rows
        )
    if nbis:
        header = ["Image to decision", "Hushgate", "NBIS", "Store per finger"]
        common.print_table(header, [costs(name, models) for name in ("CrossMatch", OPTICAL[0])])


if __name__ == "__main__":
    main()
