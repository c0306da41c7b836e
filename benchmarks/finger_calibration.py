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
from benchmarks.fingers import Codes, models_option
from hushgate.crypto.keys import new_key
from hushgate.diagnostics.calibration import Gallery
from hushgate.matching.encoder_versions import newest_scheme
from hushgate.matching.thresholds import scheme_name
from hushgate.rcph import Hasher
from hushgate.support.arrays import Pixels


def mirrored(view: prints.View, path: Path) -> Pixels:
    return view(path)[:, ::-1].copy()


@click.command(help=__doc__)
@models_option
@click.option("--preset", "presets", multiple=True, default=["everyday", "strict"])
def main(models: Path, presets: tuple[str, ...]) -> None:
    codes, (whole, _, small, *_) = Codes(models), prints.CASES
    views = {case: partial(mirrored, case.shown) for case in (whole, small)}
    for preset in presets:
        scheme = newest_scheme("finger", preset)
        hasher = Hasher(replace(scheme, stretch_kib=0), new_key())
        strangers: list[int] = []
        for case, view in views.items():
            enrolled = codes.enrolled(case)
            gallery = Gallery(list(map(hasher.anchor, enrolled.values())))
            for finger, code in codes.probes(view):
                if code is not None:
                    counts = zip(enrolled, gallery.counts(hasher.probe(code)), strict=True)
                    # A whorl can resemble its own mirror image, on any sensor.
                    strangers += [int(hits) for one, hits in counts if one.person != finger.person]
        anchors = {finger: hasher.anchor(code) for finger, code in codes.enrolled(whole).items()}
        genuine = [
            0 if code is None else (probe := hasher.probe(code)).count(probe.hits(anchors[finger]))
            for finger, code in codes.probes(whole.shown)
        ]
        name = scheme_name("finger", scheme)
        common.record_calibration(name, codes.encoder.hash, strangers, genuine)


if __name__ == "__main__":
    main()
