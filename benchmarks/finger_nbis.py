"""NBIS (mindtct and bozorth3, on plain templates) on the cases of `benchmarks.fingers`.

It is told the resolution, and Hushgate is not. It is slow, so each probe meets few strangers.
"""

import io
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import click
import nbis
from PIL import Image

from benchmarks import common, prints
from benchmarks.prints import Case, Finger, Outcome, View

TRUE_DPI = {"FVC2002_DB2_B": 569}
# The customary threshold for bozorth3.
THRESHOLD = 40
STRANGERS = 2


@cache
def extractor(dpi: int) -> Any:
    settings = nbis.NbisExtractorSettings(
        min_quality=0.0, get_center=False, check_fingerprint=False, compute_nfiq2=False, ppi=dpi
    )
    return nbis.new_nbis_extractor(settings)


@cache
def template(view: View, path: Path) -> Any:
    stream = io.BytesIO()
    Image.fromarray(view(path)).save(stream, "BMP")
    return extractor(TRUE_DPI.get(path.parent.name, 500)).extract_minutiae(stream.getvalue())


def matches(case: Case, finger: Finger, image: Path) -> bool:
    shown = template(case.shown, image)
    held = (template(case.enrolled, one) for one in finger.images[: case.impressions])
    return any(shown.compare(one) >= THRESHOLD for one in held)


def outcomes(case: Case, fingers: list[Finger]) -> Iterator[Outcome]:
    for number, finger in enumerate(fingers):
        strangers = [fingers[number - step - 1] for step in range(STRANGERS)]
        for image in finger.images[prints.ENROLLED :]:
            false = sum(matches(case, other, image) for other in strangers)
            yield Outcome(finger, matches(case, finger, image), false, STRANGERS)


@click.command(help=__doc__)
def main() -> None:
    fingers = prints.all_fingers()
    rows = ([case.title, *prints.cells([*outcomes(case, fingers)])] for case in prints.CASES)
    common.print_table([f"NBIS, score {THRESHOLD}", *prints.HEADER], rows)


if __name__ == "__main__":
    main()
