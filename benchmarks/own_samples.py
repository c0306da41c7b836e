"""How often one finger's prints are refused, and how often a stranger's get onto a record."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click
import numpy as np

from benchmarks import common
from benchmarks.prints import fingers_of
from hushgate import HushgateError, Site, UnusableSampleError
from hushgate.capture import Frame, read_frames
from hushgate.encode import Sample
from hushgate.encode.sampling import Presentation

SMALL_SIDES = (256, 192)
# In pixels: how far a finger lands from the middle of a small sensor.
PLACING = 25
INK = 100
Subjects = list[list[Sample]]


def cropped(frame: Frame, side: int, random: np.random.Generator) -> Frame:
    middle = np.argwhere(frame.pixels < INK).mean(axis=0)[:2]
    top, left = (middle + random.normal(0, PLACING, 2) - side / 2).clip(0).astype(int)
    return Frame(frame.pixels[top : top + side, left : left + side].copy(), 500)


def encoded(site: Site, subjects: list[list[Path]], side: int | None = None) -> Subjects:
    random, found = np.random.default_rng(0), []
    for files in subjects:
        samples = []
        for frame in (next(read_frames(file)) for file in files):
            with suppress(UnusableSampleError):
                shown = cropped(frame, side, random) if side else frame
                samples.append(site.matcher().encoder.encode(shown, enrolling=True))
        found.append(samples)
    return [samples for samples in found if len(samples) >= 5]


def neighbours(subjects: Subjects) -> Iterator[tuple[list[Sample], list[Sample]]]:
    return zip(subjects, subjects[1:] + subjects[:1], strict=True)


def sorting(site: Site, fingers: Subjects) -> Counter[str]:
    separate, tally = site.matcher().encoder.separate, Counter[str]()
    for own, other in neighbours(fingers):
        for samples in own[:2], own[:3], own[:4], own[-2:], own[-3:], own[-5:]:
            found = separate(samples, 1)
            tally.update(one=1, refused=len(found) > 1, prints=len(samples))
            tally["left out"] += len(samples) - sum(map(len, found))
        for strangers in other[:1], other[-1:], other[:3], other[-3:]:
            found = separate(own[:3] + strangers, 1)
            tally.update(
                two=1, stored=len(found) == 1 and any(one in found[0] for one in strangers)
            )
    return tally


def adding(site: Site, subjects: Subjects) -> Counter[str]:
    """Each enrols three samples with a badge. Their last two are added, and a neighbour's."""
    tally = Counter[str]()
    for number, (own, other) in enumerate(neighbours(subjects)):
        with suppress(UnusableSampleError):
            first = {site.matcher(): Presentation(own[:3])}
            badge = site.enroll(f"p{number}", encoded=first, badge=True, replace=True).badge
            tries = {"stranger": other[-2:], "mix": [own[-1], other[-1]], "own": own[-2:]}
            tally["people"] += 1
            for kind, samples in tries.items():
                with suppress(HushgateError):
                    shown = {site.matcher(): Presentation(samples)}
                    site.add_samples(f"p{number}", (), encoded=shown, badge=badge)
                    tally[kind] += 1
    return tally


def adding_cells(tally: Counter[str]) -> list[str]:
    people = tally["people"]
    return [f"{tally['own']} of {people}", f"{tally['stranger'] + tally['mix']} of {2 * people}"]


ADDING = "Own added", "Stranger's added"


def fingers(site: Site) -> None:
    """The limits were chosen on every other finger, and these are the rest."""
    fvc = sorted(one.name for one in common.shared("data/fingers").glob("FVC*"))
    rows = []
    for label, names, side in [
        ("CrossMatch", ["CrossMatch"], None),
        ("The FVC sets", fvc, None),
        *((f"CrossMatch, cut to {side} px", ["CrossMatch"], side) for side in SMALL_SIDES),
    ]:
        tally = Counter[str]()
        for name in names:
            subjects = encoded(site, list(fingers_of(name).values())[1::2], side)
            tally += sorting(site, subjects) + adding(site, subjects)
        pairs = ("refused", "one"), ("left out", "prints"), ("stored", "two")
        rows.append([label, *(f"{tally[a]} of {tally[b]}" for a, b in pairs), *adding_cells(tally)])
    header = "Prints", "One finger refused", "Its prints left out", "Two fingers stored as one"
    common.print_table((*header, *ADDING), rows)


def faces(site: Site) -> None:
    lfw, fgnet = common.shared("data/faces/lfw"), common.shared("data/faces/fgnet")
    children: dict[str, list[Path]] = {}
    for photo in sorted(fgnet.iterdir()):
        if 4 <= int(photo.name[4:6]) <= 12:
            children.setdefault(photo.name[:3], []).append(photo)
    adults = [
        sorted(person.iterdir()) + sorted((lfw / "probe" / person.name).glob("*"))[:2]
        for person in sorted((lfw / "enrol").iterdir())
    ]
    sets = {"LFW": adults, "FG-NET, aged 4 to 12": list(children.values())}
    rows = [[name, *adding_cells(adding(site, encoded(site, one)))] for name, one in sets.items()]
    common.print_table(("Faces", *ADDING), rows)


@click.command(help=__doc__)
@click.argument("modalities", nargs=-1, type=click.Choice(["finger", "face"]))
def main(modalities: tuple[str, ...]) -> None:
    common.print_machine()
    for modality in modalities or ("finger", "face"):
        models = common.shared("models/sface") if modality == "face" else None
        with (
            tempfile.TemporaryDirectory() as scratch,
            Site.init(Path(scratch, "site"), modality=modality, models=models) as site,
        ):
            (faces if modality == "face" else fingers)(site)


if __name__ == "__main__":
    main()
