"""Measures a finger model's hit counts and records them in the package's calibrations.json.

Strangers are mirrored prints, which are like real ones and nobody's, so the false-match tail uses
none of the comparisons that `benchmarks.fingers` scores. Half are small prints, whose strangers
score highest.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from benchmarks import common, prints
from benchmarks.fingers import Codes, hit_counts, models_option
from hushgate.matching.encoder_versions import newest_scheme
from hushgate.matching.thresholds import scheme_name
from hushgate.support.arrays import Pixels


def mirrored(view: prints.View, path: Path) -> Pixels:
    return view(path)[:, ::-1].copy()


@click.command(help=__doc__)
@models_option
@click.option("--preset", "presets", multiple=True, default=["everyday", "strict"])
def main(models: Path, presets: tuple[str, ...]) -> None:
    codes, (whole, _, small, *_) = Codes(models), prints.CASES
    cases = [replace(case, shown=partial(mirrored, case.shown)) for case in (whole, small)]
    for preset in presets:
        scheme = newest_scheme("finger", preset)
        # A whorl can resemble its own mirror image, so only other people's records count.
        strangers = [
            hits
            for case in cases
            for *_, others in hit_counts(scheme, codes, case)
            for hits in others
        ]
        genuine = [own for _, own, _ in hit_counts(scheme, codes, whole)]
        name = scheme_name("finger", scheme)
        common.record_calibration(name, codes.encoder.hash, strangers, genuine)


if __name__ == "__main__":
    main()
