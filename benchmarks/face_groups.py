"""Strangers of one kind: fits the shipped populations on some people, and reports on others.

Half of UTKFace and half of LFW's strangers are fitted. FG-NET never is.
"""

import json
import pickle
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import click
import msgspec
import numpy as np

from benchmarks import common
from hushgate import RefusedError, Site, UnusableSampleError, throw_away_folder
from hushgate.capture import Frame, read_frames
from hushgate.capture.images import as_rgb
from hushgate.config.site import DEFAULT_STRANGER_RATE
from hushgate.credentials.claims import one_to_one
from hushgate.credentials.protection import Protection
from hushgate.crypto.keys import new_key
from hushgate.diagnostics.calibration import Comparisons, Gallery, run_trial
from hushgate.encode import Sample
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.encode.runtime import random_hyperplanes
from hushgate.matching import thresholds as shipped
from hushgate.matching.enrolment import PendingCredential, commit_credentials
from hushgate.matching.thresholds import Thresholds, agreement, scheme_name
from hushgate.policy.populations import fit_populations
from hushgate.policy.threshold import aimed_rate
from hushgate.rcph import SCHEMES, Hasher, Scheme
from hushgate.rcph.digests import hasher_for
from hushgate.support.arrays import Floats
from hushgate.support.clock import SYSTEM_CLOCK

QUORUMS = [one for (kind, *_), one in SCHEMES.items() if kind == "face" and not one.first_hit]
ORIGINS = ("White", "Black", "Asian", "Indian", "other origins")
CHILD, SITE_SIZE, PHOTOS = range(4, 13), 22, 3
# UTKFace repeats people without saying so. A face this close to a reported one is not fitted, and
# where a figure says so, two adults this close are taken for one.
REPEAT = 0.6
CURVE_PAIRS, RESAMPLES = 1200, 1000

# A photo's embedding, why a probe is refused, and why enrolment is.
Encoded = tuple[Floats | None, str | None, str | None]


@dataclass(frozen=True, eq=False)
class Photo:
    person: str
    sample: Sample
    can_enrol: bool
    age: int = 0
    origin: str = ""


@dataclass(frozen=True)
class Group:
    records: list[list[Photo]]
    probes: list[Photo]
    may_repeat: bool = False


@dataclass
class Faces:
    models: Path
    cache: Path | None

    @cached_property
    def encoder(self) -> FaceEncoder:
        return FaceEncoder(self.models)

    def _encoded(self, name: str) -> dict[str, Encoded]:
        kept = self.cache and self.cache / f"{self.models.name}-{name}.pkl"
        if kept and kept.exists():
            return dict(pickle.loads(kept.read_bytes()))
        root = common.shared("data/faces")
        files = sorted(one for one in (root / name).rglob("*") if one.suffix.lower() == ".jpg")
        found = {str(one.relative_to(root)): self._encode(one, name == "utk") for one in files}
        if kept:
            kept.write_bytes(pickle.dumps(found))
        return found

    def _encode(self, file: Path, is_tight: bool) -> Encoded:
        rgb = as_rgb(next(read_frames(file)).pixels)
        side = len(rgb) // 3 if is_tight else 0
        rgb = np.pad(rgb, ((side, side), (side, side), (0, 0)), constant_values=127)
        fault = None
        for enrolling in (True, False):
            try:
                return self.encoder.encode(Frame(rgb), enrolling=enrolling).features[0], None, fault
            except UnusableSampleError as error:
                fault = error.reason
        return None, fault, fault

    def _photos(self, name: str) -> list[tuple[Path, Sample, bool]]:
        found = self._encoded(name).items()
        return [
            (Path(at), Sample(one[None]), not fault)
            for at, (one, _, fault) in found
            if one is not None
        ]

    @cached_property
    def fgnet(self) -> list[Photo]:
        return [
            Photo(at.name[:3], sample, can_enrol, int(at.name[4:6]))
            for at, sample, can_enrol in self._photos("fgnet")
        ]

    @cached_property
    def utk(self) -> tuple[list[Photo], list[Photo]]:
        """The half to fit, and the half to report on."""
        halves: tuple[list[Photo], list[Photo]] = [], []
        for at, sample, can_enrol in self._photos("utk"):
            age, _, origin, *_ = at.name.split("_")
            photo = Photo(at.name, sample, can_enrol, int(age), ORIGINS[int(origin)])
            halves[zlib.crc32(str(at).encode()) % 6 // 3].append(photo)
        return halves

    @cached_property
    def lfw(self) -> dict[str, list[Photo]]:
        parts = defaultdict(list)
        for at, sample, can_enrol in self._photos("lfw"):
            parts[at.parts[1]].append(Photo(Path(at.parts[2]).stem, sample, can_enrol))
        return parts

    def code(self, photos: Sequence[Photo]) -> Floats:
        return self.encoder.enrolment_code([one.sample for one in photos])

    def can_enrol(self, photos: Sequence[Photo]) -> bool:
        try:
            return bool(photos) and self.code(photos) is not None
        except UnusableSampleError:
            return False

    def groups(self) -> dict[str, Group]:
        """Where a set names its people, a record is three photos. UTKFace's are one."""
        members = list(by_person(self.lfw["enrol"]).values())
        groups = {"LFW": Group(members, self.lfw["probe"] + self.lfw["strangers"][1::2])}
        for name, ages in {"4 to 12": CHILD, "adults": range(18, 200)}.items():
            photos = [one for one in self.fgnet if one.age in ages]
            runs = [
                own[start : start + PHOTOS]
                for own in by_person(photos).values()
                for start in range(len(own) - PHOTOS + 1)
            ]
            groups[f"FG-NET, {name}"] = Group(runs, photos)
        reported = self.utk[1]
        kinds = {
            "3 to 12": [one for one in reported if 3 <= one.age <= 12],
            "over 60": [one for one in reported if one.age >= 60],
            "all adults": (adults := [one for one in reported if one.age >= 18]),
        } | {f"adults, {of}": [one for one in adults if one.origin == of] for of in ORIGINS}
        for name, photos in kinds.items():
            groups[f"UTKFace, {name}"] = Group([[one] for one in photos], photos, name != "3 to 12")
        return groups


def by_person(photos: Sequence[Photo]) -> dict[str, list[Photo]]:
    found = defaultdict(list)
    for one in photos:
        found[one.person].append(one)
    return found


def usable(photos: Sequence[Photo]) -> list[Photo]:
    return [one for one in photos if one.can_enrol]


def embeddings(photos: Sequence[Photo]) -> Floats:
    return np.vstack([one.sample.features for one in photos])


def fast_hasher(scheme: Scheme) -> Hasher:
    return hasher_for(replace(scheme, stretch_kib=0), new_key(), b"")


def compare(faces: Faces, group: Group, hasher: Hasher) -> tuple[Comparisons, Comparisons]:
    """Hash every probe against every record. The second result leaves out probable repeats."""
    records = [one for one in map(usable, group.records) if faces.can_enrol(one)]
    gallery = Gallery([hasher.anchor(faces.code(one)) for one in records])
    codes = [faces.code([one]) for one in group.probes]
    hits = np.array([gallery.counts(hasher.probe(one)) for one in codes])
    same = np.array([[one.person == own[0].person for own in records] for one in group.probes])
    every = Comparisons(codes, hits, same, ~same)
    if not group.may_repeat:
        return every, every
    cosines = embeddings(group.probes) @ embeddings([own[0] for own in records]).T
    return every, replace(every, different=~same & (cosines < REPEAT))


@click.group(help=__doc__)
@click.option("--models", type=click.Path(exists=True, path_type=Path), help="A face model folder.")
@click.option(
    "--cache",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A private folder in which to keep the public photos' embeddings between runs.",
)
@click.pass_context
def main(context: click.Context, models: Path | None, cache: Path | None) -> None:
    context.obj = Faces(models or common.shared("models/sface"), cache)


@main.command()
def curves() -> None:
    """Measure each scheme's mean hits by cosine, on random pairs, and ship the curves."""
    random, found = np.random.default_rng(0), {}
    cosines = np.linspace(0.1, shipped.CURVE_RANGE[1], CURVE_PAIRS)
    for scheme in QUORUMS:
        hasher, hits = fast_hasher(scheme), []
        for cosine in cosines:
            one, across = np.linalg.qr(random.normal(size=(128, 2)))[0].T
            pair = np.array([one, cosine * one + np.sqrt(1 - cosine**2) * across], np.float32)
            record, probe = (pair @ random_hyperplanes(128))[:, None]
            hits.append(len(hasher.probe(probe).hits(hasher.anchor(record))))
        logs = np.log(np.array(hits) + 0.1)
        for _ in range(30):  # Poisson regression, by reweighted least squares.
            means = np.exp(logs)
            curve = np.polyfit(agreement(cosines), logs + hits / means - 1, 2, w=np.sqrt(means))
            logs = np.polyval(curve, agreement(cosines))
        found[scheme_name("face", scheme)] = curve.round(4).tolist()
    shipped.HIT_CURVES.write_text(json.dumps(found, indent=2) + "\n")


@main.command()
@click.pass_obj
def fit(faces: Faces) -> None:
    """Ship this encoder's populations, with what `doctor` quotes from the other people."""
    fitted, reported = map(embeddings, faces.utk)
    fitted = fitted[(fitted @ reported.T).max(axis=1) < REPEAT]
    populations = fit_populations(np.vstack([fitted, embeddings(faces.lfw["strangers"][::2])]))
    assert populations
    file = shipped.SHIPPED_POPULATIONS / f"{faces.encoder.hash}.json"
    file.write_bytes(msgspec.json.encode(populations))
    groups, trials = faces.groups(), {}
    # One cannot be the worst, and among children a repeat cannot be told from a false match.
    del groups["UTKFace, all adults"], groups["UTKFace, 3 to 12"]
    groups["LFW"] = replace(groups["LFW"], probes=faces.lfw["probe"])
    for scheme in QUORUMS:
        hasher = fast_hasher(scheme)
        compared = {name: compare(faces, one, hasher)[1] for name, one in groups.items()}
        thresholds = Thresholds("face", scheme, faces.encoder.hash)
        trial = run_trial(thresholds, compared["LFW"], list(compared.values()))
        trials[scheme_name("face", scheme)] = trial
        print(scheme_name("face", scheme), trial, flush=True)
    file.write_bytes(
        msgspec.json.encode(msgspec.structs.replace(populations, trials=trials)) + b"\n"
    )
    print(f"{populations.people:,} faces in {len(populations.rest)} clusters")


def rate(compared: Comparisons, needed: Sequence[int], people: Sequence[str], times: int) -> str:
    """The false matches in so many comparisons, with a 95% interval from resampling the people."""
    wrong = ((compared.hits >= np.array(needed)[:, None]) & compared.different).sum(axis=1)
    owners = np.unique(people, return_inverse=True)[1]
    events, pairs = (np.bincount(owners, one) for one in (wrong, compared.different.sum(axis=1)))
    drawn = np.random.default_rng(0).integers(len(events), size=(RESAMPLES, len(events)))
    low, high = np.quantile(events[drawn].sum(axis=1) / pairs[drawn].sum(axis=1), [0.025, 0.975])
    high = max(high, common.upper_bound(int(events.sum()), int(pairs.sum())))
    if times == 1:
        return f"{1e4 * events.sum() / pairs.sum():.1f} ({1e4 * low:.1f} to {1e4 * high:.1f})"
    return f"{times * events.sum() / pairs.sum():.2%} ({times * low:.2%} to {times * high:.2%})"


@main.command()
@click.option("--preset", default="everyday", show_default=True)
@click.option("--version", default=2, show_default=True)
@click.option("--unknown", is_flag=True, help="Treat the encoder as one that was never measured.")
@click.pass_obj
def pairs(faces: Faces, preset: str, version: int, unknown: bool) -> None:
    """Compare every stranger with every record of their group, through the real hashing."""
    scheme = SCHEMES["face", preset, version]
    thresholds = Thresholds("face", scheme, "unknown" if unknown else faces.encoder.hash)
    search = aimed_rate(scheme, SITE_SIZE, DEFAULT_STRANGER_RATE)
    claim = aimed_rate(one_to_one(scheme), 1, DEFAULT_STRANGER_RATE)
    hasher, rows = fast_hasher(scheme), []
    for name, group in faces.groups().items():
        every, distinct = compare(faces, group, hasher)
        people = [one.person for one in group.probes]
        row = [name, f"{len(people):,}", f"{1 - every.hits.shape[1] / len(group.records):.1%}"]
        row.append(
            rate(every, [thresholds.floor(search)] * len(people), people, SITE_SIZE).split()[0]
        )
        for aimed, times in ((search, SITE_SIZE), (claim, 1)):
            needed = [thresholds.needed(one, aimed) for one in every.codes]
            row.append(rate(every, needed, people, times))
            row.append(rate(distinct, needed, people, times) if group.may_repeat else "")
        rows.append(row)
        if name == "LFW":
            sizes = (108, 1000, 10_000, 100_000)
            rates = [claim, *(aimed_rate(scheme, one, DEFAULT_STRANGER_RATE) for one in sizes)]
            right = [f"{one / every.same.sum():.1%}" for one, _ in every.matches(thresholds, rates)]
            header = ["", "Badge", *(f"Among {one:,}" for one in sizes)]
            common.print_table(header, [["LFW's usable probes that reach the threshold", *right]])
    header = ["Group", "Photos", "Cannot enrol", "Floor alone", f"Let in by {SITE_SIZE}"]
    common.print_table(
        [*header, "Without repeats", "With a badge, in 10,000", "Without repeats"], rows
    )


def walk_up(
    faces: Faces, records: list[list[Photo]], probes: list[Photo]
) -> tuple[set[str], list[str | None]]:
    """Enrol the records in a real site. Return who was enrolled, and each probe's match."""
    with (
        throw_away_folder() as folder,
        Site.init(folder / "site", modality="face", walk_up=True, models=faces.models) as site,
    ):
        matcher = site.matcher()
        consent = site.settings.consent.given(SYSTEM_CLOCK.whole_seconds(), explicit=False)
        names = {}
        for photos in filter(faces.can_enrol, map(usable, records)):
            pending = PendingCredential.of(
                matcher, [one.sample for one in photos], None, Protection()
            )
            try:
                person = commit_credentials(
                    site.store,
                    photos[0].person,
                    [pending],
                    consent,
                    replace=False,
                    allow_similar=False,
                )
            except RefusedError:
                continue
            names[person.id] = photos[0].person
        found = (matcher.best_candidates([faces.code([one])]) for one in probes)
        return set(names.values()), [names[ids[0]] if len(ids) == 1 else None for ids in found]


@main.command()
@click.option("--draws", default=20, show_default=True, help="How many sites of children.")
@click.pass_obj
def sites(faces: Faces, draws: int) -> None:
    """Enrol and search real walk-up sites, of LFW's people and of FG-NET's children."""
    members, probes, strangers = (faces.lfw[part] for part in ("enrol", "probe", "strangers"))
    enrolled, answers = walk_up(faces, list(by_person(members).values()), probes + strangers)
    right = sum(one.person == answer for one, answer in zip(probes, answers, strict=False))
    let_in = [answer is not None for answer in answers[len(probes) :]]
    print(f"LFW: {len(enrolled)} enrolled; recognised {common.share(right, len(probes))}")
    print(f"  Let in: {sum(let_in[1::2])} of {len(let_in[1::2]):,} strangers who were not fitted,")
    print(f"  and {sum(let_in)} of all {len(let_in):,}")
    children = by_person([one for one in faces.fgnet if one.age in CHILD])
    able = [own for own in children.values() if len(own) >= PHOTOS]
    random = np.random.default_rng(0)
    for size in (PHOTOS, 1):
        total: Counter[str] = Counter()
        for _ in range(draws):
            chosen = [able[at] for at in random.permutation(len(able))[:SITE_SIZE]]
            runs = [own[random.integers(len(own) - size + 1) :][:size] for own in chosen]
            soon = [
                one
                for run in runs
                for one in faces.fgnet
                if one.person == run[0].person
                and one not in run
                and any(abs(one.age - own.age) <= 1 for own in run)
            ]
            offered = {run[0].person for run in runs}
            others = [one for name, own in children.items() if name not in offered for one in own]
            enrolled, answers = walk_up(faces, runs, soon + others)
            tried = [
                (one.person, seen)
                for one, seen in zip(soon, answers, strict=False)
                if one.person in enrolled
            ]
            total.update(
                offered=len(runs), enrolled=len(enrolled), tried=len(tried), others=len(others)
            )
            total.update(right=sum(person == seen for person, seen in tried))
            total.update(wrong=sum(seen not in (None, person) for person, seen in tried))
            total.update(let_in=sum(seen is not None for seen in answers[len(soon) :]))
        taken = common.share(total["enrolled"], total["offered"])
        print(f"Children, from {size} of their photos: enrolled {taken}")
        print(
            f"  Recognised {common.share(total['right'], total['tried'])}, wrong {total['wrong']}"
        )
        print(f"  Let in {common.share(total['let_in'], total['others'])}")


if __name__ == "__main__":
    main()
