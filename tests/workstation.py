"""The workstation's commands, and synthetic classes to train on."""

import cv2
import numpy as np
from click.testing import CliRunner

from hushgate_export.cli import main as export_command
from hushgate_trainer.cli import main as train_command


def train(words):
    return CliRunner().invoke(train_command, words, catch_exceptions=False)


def export(words):
    return CliRunner().invoke(export_command, words, catch_exceptions=False)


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
