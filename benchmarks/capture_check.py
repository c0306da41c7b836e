"""A trained capture check beside the fixed thresholds, on photos that we degrade.

A capture is bad if its embedding has moved too far from that of the clean photo.
"""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import median_milliseconds, print_machine, print_table, share, shared
from hushgate import Site, UnusableSampleError
from hushgate.capture import read_frames
from hushgate.encode.face import quality
from hushgate.encode.face.detect import Face, align
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.support.arrays import Pixels
from hushgate_export.exporters import export
from hushgate_trainer.mps.recipe import Recipe
from hushgate_trainer.mps.train import train_mps

TRAINING_PEOPLE = 1200
GOOD_COSINE = 0.7

Capture = tuple[Pixels, Face]


def degrade(rgb: Pixels, random: np.random.Generator) -> Pixels:
    """One fault, from barely there to severe."""
    kind, severity, picture = random.integers(6), random.random(), rgb.astype(np.float64)
    if kind == 0:
        picture = np.asarray(cv2.GaussianBlur(picture, (0, 0), 0.3 + 6 * severity))
    elif kind == 1:
        picture = np.asarray(cv2.blur(picture, (1 + round(28 * severity), 1)))
    elif kind == 2:
        picture = picture * 2 ** (-4.5 * severity) + random.normal(0, 3, rgb.shape)
    elif kind == 3:
        picture = picture * (1 + 3 * severity)
    elif kind == 4:
        picture = picture + random.normal(0, 50 * severity, rgb.shape)
    else:
        scale = 2 ** (-3 * severity)
        picture = np.asarray(cv2.resize(picture, None, None, scale, scale, cv2.INTER_AREA))
    return picture.clip(0, 255).astype(np.uint8)


def accepts(check: Callable[[Capture], object], capture: Capture) -> bool:
    try:
        check(capture)
    except UnusableSampleError:
        return False
    return True


def main(folder: Path) -> None:
    print_machine()
    site = Site.init(folder / "site", modality="face", walk_up=True, models=shared("models/face"))
    encoder, random = FaceEncoder(shared("models/face")), np.random.default_rng(0)
    held_out: list[Capture] = []
    truth = []
    for number, photo in enumerate(sorted(shared("data/faces/lfw/strangers").iterdir())):
        clean = next(read_frames(photo)).pixels
        pictures = clean, degrade(clean, random)
        faces = [encoder.detector.find(one) for one in pictures]
        if not all(faces):  # Neither check is asked when no face is found.
            continue
        crops = [align(one, found[0].landmarks) for one, found in zip(pictures, faces, strict=True)]
        is_good = np.dot(*map(encoder.embed, crops)) >= GOOD_COSINE
        if number < TRAINING_PEOPLE:
            (place := folder / ("good" if is_good else "bad")).mkdir(exist_ok=True)
            cv2.imwrite(str(place / f"{number}.bmp"), pictures[1][..., ::-1])
        else:
            held_out.append((crops[1], faces[1][0]))
            truth.append(is_good)
    site.capture_table(folder / "good", folder / "bad", folder / "captures.csv")
    train_mps(folder / "run", Recipe(str(folder / "captures.csv"), "capture"), print)
    export(folder / "run", folder / "bundle", folder / "key")
    site.set_capture_check(folder / "bundle")
    trained, good = site.matcher().encoder.quality_check, np.array(truth)
    assert trained is not None
    checks: dict[str, Callable[[Capture], object]] = {
        "Fixed thresholds": lambda capture: quality.check_face(capture[0], capture[1].size),
        "Trained MPS": lambda capture: trained.decide(quality.measure(*capture)),
    }
    rows = []
    for name, check in checks.items():
        said = np.array([accepts(check, one) for one in held_out])
        (taken,) = median_milliseconds([partial(accepts, check)], held_out)
        groups = (said == good), ~said[good], said[~good]
        rows.append([name, *(share(one.sum(), len(one)) for one in groups), f"{taken:.2f} ms"])
    print_table(["Check", "Right", "Good refused", "Bad accepted", "Time"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
