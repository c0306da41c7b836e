"""Both versions of `everyday` for faces, beside plain cosine, in encrypted sites of three sizes.

LFW's 108 people enrol three photos each, and half of its strangers one. Synthetic people make up
the larger sites. The other half of the strangers try to get in. A refused photo counts as missed.
"""

import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

from benchmarks import common, keep_key_files
from benchmarks.crowd import BATCH, REAL, SIZES, Population, print_likeness
from benchmarks.face_claims import print_claims
from benchmarks.faces import Cosine, Protocol, plain_embedding
from hushgate import Site, UnusableSampleError
from hushgate.diagnostics.doctor import expect
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.encode.sampling import encode_file
from hushgate.matching.matcher import _best_counts
from hushgate.support.arrays import Floats

LET_IN = (1, 2, 5)
TIMED_PHOTOS = 100
KEYS = 5

# For each photo, who is nearest and their score.
Nearest = dict[Path, tuple[str | None, float]]


@dataclass(frozen=True)
class Photos:
    """`codes` lacks the photos that Hushgate refuses."""

    protocol: Protocol
    plain: dict[Path, Floats]
    codes: dict[Path, Floats]

    def recognised(self, nearest: Nearest, above: float) -> float:
        probes = self.protocol.probes.items()
        right = [nearest[one][0] == name and nearest[one][1] > above for one, name in probes]
        return 100 * float(np.mean(right))

    def strangers(self, nearest: Nearest) -> list[float]:
        return sorted((nearest[one][1] for one in self.protocol.strangers), reverse=True)

    def at_each_rate(self, nearest: Nearest) -> list[float]:
        """Set the threshold afterwards, to let in at most each of LET_IN."""
        return [self.recognised(nearest, self.strangers(nearest)[count]) for count in LET_IN]


def hashed(site: Site, photos: Photos) -> Nearest:
    matcher = site.matcher()
    found: Nearest = dict.fromkeys(photos.plain, (None, 0))
    for photo, code in photos.codes.items():
        # The matcher keeps its scores private, so that none can reach a front end.
        if counts := _best_counts(matcher._hits([code], None, only_best=True), [0]):
            best = max(counts.values())
            winners = [one for one, count in counts.items() if count == best]
            found[photo] = site.store.person(winners[0]).name if len(winners) == 1 else None, best
    return found


def compare(size: int, sites: Sequence[Site], cosine: Cosine, photos: Photos) -> None:
    protocol = photos.protocol
    timed = [*list(protocol.probes)[::4][:TIMED_PHOTOS], *protocol.strangers[:TIMED_PHOTOS]]
    base = photos.at_each_rate({one: cosine.nearest(row) for one, row in photos.plain.items()})
    nearest = [hashed(site, photos) for site in sites]
    jobs: list[Callable[[Path], object]] = [cosine.best, *(site.verify for site in sites)]
    base_time, *times = common.median_milliseconds(jobs, timed)
    rows = [["Cosine", *(f"{one:.1f}%" for one in base), "", "", f"{base_time:.1f} ms", "0.5 KB"]]
    for site, found, taken in zip(sites, nearest, times, strict=True):
        matcher, rates = site.matcher(), zip(photos.at_each_rate(found), base, strict=True)
        needed = {photo: matcher.threshold(code, size) for photo, code in photos.codes.items()}
        margins = {one: (who, hits - needed.get(one, 1)) for one, (who, hits) in found.items()}
        let_in = sum(margin >= 0 for margin in photos.strangers(margins))
        rows.append(
            [
                f"Version {matcher.scheme.version}",
                *(f"{ours:.1f}% ({ours - theirs:+.1f})" for ours, theirs in rates),
                f"{photos.recognised(margins, -1):.1f}%, {let_in} let in",
                f"{expect(matcher, matcher.thresholds, size).recognition_rate:.1%}",
                f"{taken:.1f} ms ({taken / base_time:.2f}x)",
                f"{common.folder_kilobytes(site.folder) / size:.1f} KB",
            ]
        )
    title = f"{size:,} people" + ", partly synthetic" * (size > REAL)
    rates_ = [f"{count} of {len(protocol.strangers):,} let in" for count in LET_IN]
    more = ["Default threshold", "`doctor` expects", "Photo to decision", "Store"]
    common.print_table([title, *rates_, *more], rows)
    print(f"Load average: {os.getloadavg()[0]:.1f}\n", flush=True)


def compare_keys(folder: Path, people: Population, photos: Photos) -> None:
    """The threshold rests on the few best strangers, so each key gives another result."""
    cosine, rows = people.cosine(REAL), []
    base = photos.at_each_rate({one: cosine.nearest(row) for one, row in photos.plain.items()})
    for version in (1, 2):
        gaps = []
        for key in range(KEYS):
            with people.site(folder / f"key-{key}", REAL, version) as site:
                gaps.append(np.subtract(photos.at_each_rate(hashed(site, photos)), base))
        spans = (f"{g.mean():+.1f} ({g.min():+.1f} to {g.max():+.1f})" for g in np.transpose(gaps))
        rows.append([f"Version {version}", *spans])
    title = f"{REAL:,} people, {KEYS} keys: points over cosine"
    common.print_table([title, *(f"{count} let in" for count in LET_IN)], rows)


def measure(folder: Path, models: Path, sizes: Sequence[int], largest_version_1: int) -> None:
    people, encoder = Population.of(models, max(sizes)), FaceEncoder(models)
    protocol, codes = people.protocol, {}
    plain = {one: plain_embedding(encoder, one) for one in (*protocol.probes, *protocol.strangers)}
    for photo in plain:
        with suppress(UnusableSampleError):
            codes[photo] = encoder.probe_codes(encode_file(encoder, photo, enrolling=False))[0]
    refused = len(protocol.probes.keys() - codes.keys())
    print(f"Refused for their quality: {common.share(refused, len(protocol.probes))} probes.\n")
    strangers = np.array([plain[photo] for photo in protocol.strangers])
    print_likeness(strangers, people.templates, people.others[-BATCH:])
    photos = Photos(protocol, plain, codes)
    compare_keys(folder, people, photos)
    for size in sizes:
        versions = (1, 2) if size <= largest_version_1 else (2,)
        sites = [people.site(folder, size, version) for version in versions]
        compare(size, sites, people.cosine(size), photos)


@click.command(help=__doc__)
@click.option("--models", type=click.Path(exists=True, path_type=Path), help="Default: SFace.")
@click.option("--size", "sizes", type=click.IntRange(REAL), multiple=True, help="People in a site.")
@click.option("--largest-version-1", default=100_000, help="Leave it out of larger sites.")
@click.option("--keep", type=click.Path(path_type=Path), help="Keep and reuse the sites here.")
def main(
    models: Path | None, sizes: tuple[int, ...], largest_version_1: int, keep: Path | None
) -> None:
    common.print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        chosen = models or common.shared("models/sface")
        keep_key_files(keep)
        measure(keep or Path(scratch), chosen, sizes or SIZES, largest_version_1)
    print_claims(FaceEncoder(chosen))


if __name__ == "__main__":
    main()
