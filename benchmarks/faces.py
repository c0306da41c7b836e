"""Faces through the real hashing and store, beside plain cosine on the same embedder."""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click
import numpy as np

from benchmarks import common
from hushgate import RefusedError, Site, UnusableSampleError
from hushgate.capture import read_frames
from hushgate.capture.images import as_rgb
from hushgate.encode.face.detect import align
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.support.arrays import Floats

TIMED_PHOTOS = 200
EMBEDDERS = {"SFace, the default": "models/sface", "MobileFaceNet": "models/face"}


@dataclass(frozen=True)
class Protocol:
    name: str
    enrol: dict[str, list[Path]]
    probes: dict[Path, str]
    strangers: list[Path]


def lfw() -> Protocol:
    root = common.shared("data/faces/lfw")
    return Protocol(
        "LFW",
        {person.name: sorted(person.iterdir()) for person in sorted((root / "enrol").iterdir())},
        {photo: photo.parent.name for photo in sorted(root.glob("probe/*/*"))},
        sorted((root / "strangers").iterdir()),
    )


def orl() -> Protocol:
    """People 1-30 enrol photos 1-3 and probe with the rest; the other ten are strangers."""
    root = common.shared("data/faces/orl")
    photos = {f"s{n}": [root / f"s{n}/{i}.pgm" for i in range(1, 11)] for n in range(1, 41)}
    members, others = list(photos)[:30], list(photos)[30:]
    return Protocol(
        "ORL",
        {name: photos[name][:3] for name in members},
        {photo: name for name in members for photo in photos[name][3:]},
        [photo for name in others for photo in photos[name]],
    )


def plain_embedding(encoder: FaceEncoder, photo: Path) -> Floats:
    """With the same detector, and no quality checks."""
    rgb = as_rgb(next(read_frames(photo)).pixels)
    return encoder.embed(align(rgb, encoder.detector.find(rgb)[0].landmarks))


def unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.linalg.norm(rows, axis=-1, keepdims=True), np.float32)


@dataclass(frozen=True)
class Cosine:
    """The baseline: a search over unprotected embeddings."""

    encoder: FaceEncoder
    names: list[str]
    templates: Floats

    @classmethod
    def of(cls, models: Path, protocol: Protocol) -> "Cosine":
        encoder = FaceEncoder(models)
        embed = partial(plain_embedding, encoder)
        sums = np.array([sum(map(embed, photos)) for photos in protocol.enrol.values()])
        return cls(encoder, list(protocol.enrol), unit(sums))

    def best(self, photo: Path) -> tuple[str, float]:
        return self.nearest(plain_embedding(self.encoder, photo))

    def nearest(self, embedding: Floats) -> tuple[str, float]:
        cosines = self.templates @ embedding
        best = cosines.argmax()
        return self.names[best], float(cosines[best])


def enrolled_site(folder: Path, models: Path, protocol: Protocol, preset: str) -> Site:
    site = Site.init(folder, modality="face", walk_up=True, models=models, preset=preset)
    for name, photos in protocol.enrol.items():
        try:
            site.enroll(name, photos)
        except (UnusableSampleError, RefusedError) as error:
            print(f"{protocol.name}, {preset}: {name} was refused ({error.reason}).")
    return site


def tally(protocol: Protocol, answers: list[str | None]) -> list[object]:
    pairs = list(zip(answers, protocol.probes.values(), strict=True))
    right = sum(answer == truth for answer, truth in pairs)
    return [common.share(right, len(pairs)), sum(answer is not None for answer in answers) - right]


def run(folder: Path, models: Path, protocol: Protocol, *, paper: bool) -> None:
    site = enrolled_site(folder / "everyday", models, protocol, "everyday")
    answers = [site.verify(photo).person for photo in protocol.probes]
    let_in = sum(bool(site.verify(photo)) for photo in protocol.strangers)
    cosine = Cosine.of(models, protocol)
    bar = sorted((cosine.best(photo)[1] for photo in protocol.strangers), reverse=True)[let_in]
    plain = [name if score > bar else None for name, score in map(cosine.best, protocol.probes)]
    strangers = f"{let_in} of {len(protocol.strangers):,}"
    rows = [
        ["Hushgate, everyday", *tally(protocol, answers), strangers],
        ["Plain cosine, threshold picked afterwards", *tally(protocol, plain), strangers],
    ]
    if paper:
        with enrolled_site(folder / "paper", models, protocol, "paper") as first_hit:
            answers = [first_hit.verify(photo).person for photo in protocol.probes]
        rows.append(["Hushgate, paper (m = 100,000)", *tally(protocol, answers), "not run"])
    common.print_table([protocol.name, "Recognised", "Wrong person", "Strangers let in"], rows)

    photos = [*list(protocol.probes)[:TIMED_PHOTOS], *protocol.strangers[:TIMED_PHOTOS]]
    ours, theirs = common.median_milliseconds([site.verify, cosine.best], photos)
    size = common.folder_kilobytes(site.folder) / len(site.list())
    peak = common.peak_megabytes("--site", site.folder, "verify", photos[0])
    common.print_table(
        [protocol.name, "Hushgate", "Detect + embed + cosine"],
        [
            ["Photo to decision", f"{ours:.1f} ms ({ours / theirs:.2f}x)", f"{theirs:.1f} ms"],
            ["Store per person, index included", f"{size:.1f} KB", ""],
            ["Peak memory of `verify`", f"{peak:.0f} MB", ""],
        ],
    )


@click.command(help=__doc__)
@click.option("--models", type=click.Path(exists=True, path_type=Path), help="A face model folder.")
@click.option("--paper/--no-paper", default=True, help="The paper preset takes several minutes.")
def main(models: Path | None, paper: bool) -> None:
    common.print_machine()
    if models:
        chosen = {str(models): models}
    else:
        chosen = {name: common.shared(place) for name, place in EMBEDDERS.items()}
    for name, model_folder in chosen.items():
        print(f"### {name}\n")
        for protocol, with_paper in ((lfw(), paper), (orl(), False)):
            with tempfile.TemporaryDirectory() as folder:
                run(Path(folder), model_folder, protocol, paper=with_paper)


if __name__ == "__main__":
    main()
