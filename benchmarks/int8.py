"""A DPN's int8 bundle beside its float one: size, speed, bits and hashed test accuracy.

Usage: python -m benchmarks.int8 RUN FLOAT_BUNDLE INT8_BUNDLE
"""

import argparse
import time
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.common import print_machine, print_table
from hushgate.capture import Frame
from hushgate.encode.bundle import check_bundle
from hushgate.encode.image import FEATURES_FILE, ImageEncoder
from hushgate.encode.runtime import HEAD_FILE
from hushgate.matching.encoder_versions import newest_scheme
from hushgate.rcph import Hasher
from hushgate.support.arrays import Pixels
from hushgate_export.int8 import bit_agreement, graph_codes
from hushgate_trainer.dpn.train import load_dpn
from hushgate_trainer.evaluation import hashed

SHOTS = (1, 5)
WAYS = 20
QUERIES = 3
EPISODES = 1000
TIMED_IMAGES = 1000
HASHED_IMAGES = 50


def cpu_milliseconds(encoders: list[ImageEncoder], images: Pixels) -> list[float]:
    """Return the median time from a picture to its code. The encoders take turns on each one."""
    times: list[list[float]] = [[] for _ in encoders]
    for number, image in enumerate(images):
        frame = Frame(np.ascontiguousarray(image.transpose(1, 2, 0).squeeze()))
        for place in np.roll(range(len(encoders)), number):
            start = time.process_time()
            encoders[place].probe_codes([encoders[place].encode(frame, enrolling=False)])
            times[place].append(time.process_time() - start)
    return [1000 * median(one) for one in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("run", "float_bundle", "int8_bundle"):
        parser.add_argument(name, type=Path)
    run, *bundles = vars(parser.parse_args()).values()
    print_machine()
    test, scheme = load_dpn(run).dataset.test, newest_scheme("image", "everyday")
    graphs = [[(one / name).read_bytes() for name in (FEATURES_FILE, HEAD_FILE)] for one in bundles]
    codes = [graph_codes(body, head, test) for body, head in graphs]
    images = np.random.default_rng(0).permutation(test.items)[:TIMED_IMAGES]
    times = cpu_milliseconds([ImageEncoder(one) for one in bundles], images)
    counts = [hashed.count_hits(one, scheme, test.unturned, SHOTS, QUERIES) for one in codes]
    thresholds = [check_bundle(one).thresholds[str(WAYS)] for one in bundles]
    at_site = [(one[-1], needed) for one, needed in zip(counts, thresholds, strict=True)]
    rows: list[list[object]] = [
        ["Model files, kB", *(f"{sum(map(len, one)) / 1000:,.0f}" for one in graphs)],
        ["Picture to code, ms of CPU", *(f"{one:.2f}" for one in times)],
        ["Bits equal to float's, %", "", f"{100 * bit_agreement(*codes):.2f}"],
        *(
            [
                f"Hashed {shots}-shot {WAYS}-way, %",
                *(one[at].accuracy(WAYS, EPISODES) for one in counts),
            ]
            for at, shots in enumerate(SHOTS)
        ),
        [f"The bundle's threshold for {WAYS} classes", *thresholds],
        [
            f"Recognised at it, {SHOTS[-1]}-shot, %",
            *(c.accuracy(WAYS, EPISODES, n) for c, n in at_site),
        ],
        ["Strangers let in at it, %", *(c.strangers_let_in(WAYS, EPISODES, n) for c, n in at_site)],
    ]
    print_table(["", "Float", "int8"], rows)
    hasher, probes = Hasher(scheme, hashed.KEY), codes[0].of(np.arange(HASHED_IMAGES)[:, None])
    start = time.process_time()
    for code in probes:
        hasher.probe(code[None])
    taken = 1000 * (time.process_time() - start) / len(probes)
    print(
        f"{len(test.unturned)} test classes. Hashing a probe takes {taken:.1f} ms more with either."
    )


if __name__ == "__main__":
    main()
