"""The calibration's plot, and the templates that draw it and the pages."""

import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from jinja2 import UndefinedError

from hushgate.diagnostics.plot import Axis, Curve, Plot
from hushgate.support.templates import render
from tests.support import FINGERS

SVG = "{http://www.w3.org/2000/svg}"
PLOT = Plot(
    "<b>Tom & Ana</b>",
    Axis("across", (0, 10)),
    Axis("up", (0.01, 0.1, 1), is_log=True),
    [Curve("falling", "red", [(0, 1), (5, 0.1), (10, 0)])],
)


def test_a_plot_escapes_its_text_and_keeps_zero_on_a_log_axis():
    PLOT.save(Path("plot.svg"))
    drawing = ElementTree.parse("plot.svg")
    assert drawing.find(f"{SVG}text").text == PLOT.title
    points = drawing.find(f"{SVG}polyline").get("points")
    assert points.split() == ["70.0,30.0", "370.0,180.0", "670.0,330.0"]


@pytest.mark.parametrize(("name", "start"), [("plot.png", b"\x89PNG"), ("plot.pdf", b"%PDF")])
def test_matplotlib_draws_the_other_formats(name, start):
    PLOT.save(Path(name))
    assert Path(name).read_bytes().startswith(start)


def test_a_value_that_a_template_lacks_is_an_error():
    with pytest.raises(UndefinedError):
        render("diagnostics/plot.svg")


def test_without_matplotlib_calibrate_draws_svg_and_refuses_png_at_once(
    finger_site, run, monkeypatch
):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    refused = run("calibrate", "not-even-read", "--plot", "plot.png")
    assert refused.exit_code == 4 and "hushgate[plot]" in refused.stderr
    assert run("calibrate", FINGERS / "enrol").exit_code == 0
    assert len(ElementTree.parse("hushgate-calibration.svg").findall(f"{SVG}polyline")) == 4
