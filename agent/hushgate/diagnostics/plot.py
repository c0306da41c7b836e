"""Line plots. SVG comes from a template; other formats need matplotlib, from the `plot` extra."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hushgate.support.templates import render


class Axis(NamedTuple):
    """It runs from its first tick to its last."""

    label: str
    ticks: Sequence[float]
    is_log: bool = False

    def share(self, value: float) -> float:
        """Return how far along the axis a value lies. One beyond an end lies at that end."""
        points = np.clip([self.ticks[0], value, self.ticks[-1]], self.ticks[0], self.ticks[-1])
        start, place, end = np.log(points) if self.is_log else points
        return float((place - start) / (end - start))


class Curve(NamedTuple):
    label: str
    colour: str
    points: Sequence[tuple[float, float]]
    is_dotted: bool = False


@dataclass(frozen=True)
class Plot:
    title: str
    x: Axis
    y: Axis
    curves: Sequence[Curve]

    def save(self, path: Path) -> None:
        if path.suffix.lower() == ".svg":
            path.write_text(render("diagnostics/plot.svg", plot=self), "utf-8")
            return
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7, 4.5), layout="constrained")
        axes = figure.subplots()
        for label, colour, points, is_dotted in self.curves:
            axes.plot(*np.transpose(points), ":" if is_dotted else "-", color=colour, label=label)
        for name, (label, ticks, is_log) in (("x", self.x), ("y", self.y)):
            axes.set(**{f"{name}label": label, f"{name}scale": "log" if is_log else "linear"})
            axes.set(**{f"{name}lim": (ticks[0], ticks[-1])})
        axes.set_title(self.title)
        axes.legend()
        figure.savefig(path)
