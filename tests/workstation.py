"""The workstation's commands, and synthetic classes to train on."""

from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from click.testing import CliRunner

from hushgate import Site
from hushgate.config.site import editing_settings
from hushgate_export.cli import main as export_command
from hushgate_trainer.cli import main as train_command


def train(words, curves=False):
    """Plotting a DPN's curves takes longer than training a tiny one, so it must be asked for."""
    with nullcontext() if curves else mock.patch("hushgate_trainer.dpn.curves.plot_curves"):
        return CliRunner().invoke(train_command, words, catch_exceptions=False)


def export(words):
    return CliRunner().invoke(export_command, words, catch_exceptions=False)


def lenient_image_site(bundle, **options):
    """A tiny network recognises little at the default stranger rate, so this site allows 5%."""
    Site.init("site", modality="image", walk_up=True, models=bundle, **options).close()
    with editing_settings(Path("site")) as document:
        document["encoders"][0]["stranger_rate"] = 0.05
    return Site("site")


def glyph(number, copy):
    """A scribble that is the number's own, in an unsteady hand."""
    points = np.random.default_rng(number).uniform(8, 56, (7, 2))
    points += np.random.default_rng([number, copy]).normal(0, 0.8, points.shape)
    paper = np.full((64, 64), 255, np.uint8)
    return cv2.polylines(paper, [points.astype(np.int32)], False, 0, 3)


def write_glyphs(folder, numbers, copies=7):
    for number in numbers:
        (folder / f"c{number}").mkdir(parents=True)
        for copy in range(copies):
            cv2.imwrite(str(folder / f"c{number}/{copy}.png"), glyph(number, copy))
    return folder


def clinic(rows=600, seed=0):
    """A header and rows. Outcome follows from age and smoking; the ward goes with smoking."""
    random = np.random.default_rng(seed)
    table = [["age", "weight", "smoker", "ward", "outcome"]]
    for _ in range(rows):
        age, smoker = random.integers(18, 90), random.random() < 0.4
        ward = "east" if random.random() < (0.8 if smoker else 0.3) else "west"
        ill = age + 25 * smoker + random.normal(0, 3) > 65
        weight = f"{random.uniform(900, 2500):.2f}"
        table.append([str(age), weight, "yes" if smoker else "no", ward, "ill" if ill else "well"])
    return table


def write_csv(path, table, separator=",", encoding="utf-8"):
    Path(path).write_text("".join(separator.join(row) + "\n" for row in table), encoding)
    return str(path)
