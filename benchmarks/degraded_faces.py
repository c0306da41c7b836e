"""People and strangers whose photos are all spoiled the same way, through real sites."""

import tempfile
from collections import Counter
from pathlib import Path

import click
import numpy as np
from PIL import Image

from benchmarks import common
from benchmarks.damage import FITTED, HELD_OUT, Damage
from hushgate import RefusedError, Site, UnusableSampleError
from hushgate.encode.sampling import present
from hushgate.support.arrays import Pixels

PEOPLE = 20
STRANGER_STEP = 10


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


@click.command()
@click.option("--models", default="sface", show_default=True, help="A folder under models/.")
@click.argument("kinds", nargs=-1, type=click.Choice(["clean", *FITTED, *HELD_OUT]))
def main(models: str, kinds: tuple[str, ...]) -> None:
    """Measure the named KINDS of damage, or all of them."""
    common.print_machine()
    folder, rows = common.shared(f"models/{models}"), []
    for kind in kinds or ("clean", *FITTED, *HELD_OUT):
        with (
            tempfile.TemporaryDirectory() as scratch,
            Site.init(Path(scratch, "site"), modality="face", walk_up=True, models=folder) as site,
        ):
            if kind == "clean":
                clean_people(site)
            else:
                result = trial(site, (FITTED | HELD_OUT)[kind])
                rows.append((kind, "yes" if kind in HELD_OUT else "no", *result))
    header = "Damage", "Held out", "Enrolled of 20", "Usual refusal", "Strangers matched of 200"
    common.print_table(header, rows)


if __name__ == "__main__":
    main()
