"""People and strangers whose photos are all spoiled the same way, through real sites."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import click
import numpy as np
from PIL import Image, ImageOps

from benchmarks import common
from benchmarks.damage import FITTED, HELD_OUT, Damage
from hushgate import RefusedError, Site, UnusableSampleError
from hushgate.capture import Frame
from hushgate.encode.sampling import present
from hushgate.support.arrays import Pixels

PEOPLE = 20
STRANGER_STEP = 10
# The rule that names a fault was chosen on LFW's first people, so it is scored on the last.
NAMED_PEOPLE = 30
ORIGINS = ("White", "Black", "Asian", "Indian", "Other origins")


def spoiled(photo: Path, damage: Damage) -> Pixels:
    return np.asarray(damage(Image.open(photo)))


def trial(site: Site, damage: Damage) -> tuple[int, str, int]:
    """Return how many enrol, the commonest refusal, and how many strangers then match."""
    lfw = common.shared("data/faces/lfw")
    refusals: Counter[str] = Counter()
    for person in sorted((lfw / "enrol").iterdir())[:PEOPLE]:
        try:
            site.enroll(person.name, [spoiled(one, damage) for one in sorted(person.iterdir())])
        except (UnusableSampleError, RefusedError) as error:
            refusals[error.reason] += 1
    enrolled = PEOPLE - refusals.total()
    strangers = sorted((lfw / "strangers").iterdir())[::STRANGER_STEP] if enrolled else []
    matched = sum(bool(site.verify(spoiled(photo, damage))) for photo in strangers)
    return enrolled, max(refusals, key=refusals.__getitem__, default=""), matched


def clean_people(site: Site) -> None:
    """Count the people whose three photos would do for a probe, but no longer to enrol."""
    lfw, orl = common.shared("data/faces/lfw/enrol"), common.shared("data/faces/orl")
    sets = {
        "LFW": [sorted(person.iterdir()) for person in sorted(lfw.iterdir())],
        "ORL": [[orl / f"s{n}/{i}.pgm" for i in (1, 2, 3)] for n in range(1, 41)],
    }
    encoder, rows = site.matcher().encoder, []
    for name, people in sets.items():
        refused = skipped = 0
        for photos in people:
            try:
                shown = present(encoder, photos, enrolling=True)
                encoder.enrolment_code(shown.samples)
                skipped += len(shown.skipped)
            except UnusableSampleError as error:
                print(f"{photos[0].parent.name}: {error.reason}")
                refused += 1
        rows.append((name, common.share(refused, len(people)), skipped))
    common.print_table(("Clean set", "People refused", "Photos of the others skipped"), rows)


def fault(site: Site, pixels: Pixels) -> str | None:
    try:
        site.matcher().encoder.encode(Frame(pixels), enrolling=True)
    except UnusableSampleError as error:
        return error.reason
    return None


def named_faults(site: Site, damage: Damage) -> str:
    people = sorted(common.shared("data/faces/lfw/enrol").iterdir())[-NAMED_PEOPLE:]
    named = Counter(fault(site, spoiled(min(one.iterdir()), damage)) for one in people)
    return ", ".join(f"{count} {reason}" for reason, count in named.most_common() if reason)


def groups(site: Site) -> None:
    """Count refusals on every other UTKFace photo. The rest set the limit on confidence."""
    refused = defaultdict(list)
    for file in sorted(common.shared("data/faces/utk").glob("*.jpg"))[1::2]:
        photo, (age, _, origin, *_) = Image.open(file).convert("RGB"), file.name.split("_")
        padded = ImageOps.expand(photo, photo.height // 3, (127, 127, 127))
        is_refused = bool(fault(site, np.asarray(padded)))
        band = "Under 13" if int(age) < 13 else "13 to 59" if int(age) < 60 else "60 and over"
        for group in band, ORIGINS[int(origin)]:
            refused[group].append(is_refused)
    rows = [(group, common.share(sum(all_), len(all_))) for group, all_ in sorted(refused.items())]
    common.print_table(("UTKFace", "Photos refused"), rows)


@click.command()
@click.option("--models", default="sface", show_default=True, help="A folder under models/.")
@click.argument("kinds", nargs=-1, type=click.Choice(["clean", "groups", *FITTED, *HELD_OUT]))
def main(models: str, kinds: tuple[str, ...]) -> None:
    """Measure the named KINDS of damage, or all of them."""
    common.print_machine()
    folder, rows = common.shared(f"models/{models}"), []
    for kind in kinds or ("clean", "groups", *FITTED, *HELD_OUT):
        with (
            tempfile.TemporaryDirectory() as scratch,
            Site.init(Path(scratch, "site"), modality="face", walk_up=True, models=folder) as site,
        ):
            if kind == "clean":
                clean_people(site)
            elif kind == "groups":
                groups(site)
            else:
                damage = (FITTED | HELD_OUT)[kind]
                result = *trial(site, damage), named_faults(site, damage)
                rows.append((kind, "yes" if kind in HELD_OUT else "no", *result))
    header = "Damage", "Held out", "Enrolled of 20", "Usual refusal", "Strangers matched of 200"
    common.print_table((*header, f"Faults named in {NAMED_PEOPLE} other photos"), rows)


if __name__ == "__main__":
    main()
