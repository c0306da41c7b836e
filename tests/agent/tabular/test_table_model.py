"""A table model whose logits are known by construction, from Python and from the command line."""

import csv
import io
import json
import subprocess
import sys
import warnings
from decimal import Decimal
from pathlib import Path

import nacl.signing
import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from hushgate import UsageError
from hushgate.encode.bundle import Manifest
from hushgate.tabular import TableModel, TableWarning
from hushgate_export.signing import write_bundle

COLUMNS = [
    {"name": "age", "knots": [20, 100]},
    {"name": "Pay (eur)", "knots": [1000, 5000], "categories": [""]},
    {"name": "smoker", "categories": ["yes"], "other": ["no"]},
    {"name": "town", "categories": ["7", "zürich"]},
    {"name": "code", "categories": ["0", "1", "99"]},
]
WEIGHTS = [8, 1, 0.3, 2, 0.2, 0.5, 0.1, 0.7, 1.1]
ROW = {"age": 85, "Pay (eur)": 1234.5, "smoker": "yes", "town": "zürich", "code": 1}
INPUTS = [65 / 80, 234.5 / 4000, 0.225, 0.775, 0.225, 0.775, 0.225, 0.775, 0.225]
ILL = 1 / (1 + np.exp(7 - np.dot(WEIGHTS, INPUTS)))
HEADER = "id,Age,pay (EUR),smoker,town,code\n"
LINE = "a,85,1234.5,yes,Zürich,1\n"
WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from hushgate.cli import main; main()"


def make_bundle(folder, columns):
    constants = {"w": [[one, 0] for one in WEIGHTS], "b": [0, 7]}
    tensors = [numpy_helper.from_array(np.float32(v), name) for name, v in constants.items()]
    ends = [[helper.make_tensor_value_info(one, TensorProto.FLOAT, None)] for one in "xy"]
    graph = helper.make_graph([helper.make_node("Gemm", "xwb", "y")], "table", *ends, tensors)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    schema = {"columns": columns, "target": "outcome", "classes": ["ill", "well"]}
    manifest, key = Manifest(kind="table", preprocessing=schema), nacl.signing.SigningKey(bytes(32))
    write_bundle(Path(folder), manifest, {"mps.onnx": model.SerializeToString()}, key)
    return TableModel(folder)


@pytest.fixture
def model():
    return make_bundle("bundle", COLUMNS)


@pytest.fixture
def score(model, run):
    def invoke(text, *options, encoding="utf-8"):
        Path("in.csv").write_text(text, encoding, newline="")
        return run("score", "bundle", "in.csv", *options)

    return invoke


def table(text, separator=","):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff")), delimiter=separator))


def test_headings_match_whatever_their_case_and_spacing(model):
    shouted = {f"\ufeff {name.upper().replace(' ', '  ')} ": value for name, value in ROW.items()}
    with warnings.catch_warnings(action="error"):
        assert model.predict([ROW, shouted, ROW | {"age": 25, "outcome": "x"}]) == [
            "ill",
            "ill",
            "well",
        ]
    assert model.score([shouted])[0].probabilities == pytest.approx({"ill": ILL, "well": 1 - ILL})
    assert model.predict([]) == []


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("age", ["85", " 85.0 ", "85%", "\uff18\uff15", np.int64(85), np.float32(85), Decimal(85)]),
        ("Pay (eur)", ["€1,234.50", "1.234,50 €", "1 234,5", "1234.5 EUR"]),
        ("smoker", [" YES", "TRUE", True, np.True_]),
        ("town", ["ZU\u0308RICH", np.str_("Zürich")]),
        ("code", ["1", "01", "1.0", 1.0, True, np.uint8(1)]),
    ],
)
def test_values_are_read_as_in_training(model, name, values):
    for value in values:
        assert model.score([ROW | {name: value}]) == model.score([ROW])


@pytest.mark.parametrize("gap", ["", " N/A", "?", np.nan, np.float32("nan"), Decimal("nan")])
def test_every_gap_is_the_same(model, gap):
    found, expected = model.score([ROW | {"Pay (eur)": one} for one in (gap, None)])
    assert (found, found.empty) == (expected, ("Pay (eur)",))


@pytest.mark.parametrize("value", ["old", "85 months", np.inf, 10**400, [85]])
def test_what_is_no_number_counts_as_a_gap_and_is_reported(model, value):
    found, gap = model.score([ROW | {"age": one} for one in (value, None)])
    assert (found.probabilities, found.unreadable) == (gap.probabilities, ("age",))


def test_columns_and_categories_that_do_not_fit_are_reported(model):
    row = {"age": 85, "Height": 2, "smoker": "Y", "town": 7, "code": 5}
    found = model.score([row])[0]
    assert (found.missing, found.unknown) == (("Pay (eur)",), ("Height",))
    assert found.unseen == ("smoker", "code")
    assert model.score([ROW | {"smoker": False}])[0].unseen == ()
    with pytest.warns(TableWarning, match=r"Pay \(eur\): not given; Height: not a .*smoker: a"):
        model.predict([row])


def test_a_bundle_that_lists_one_of_two_values_reports_neither(model):
    earlier = make_bundle("old", [{k: v for k, v in c.items() if k != "other"} for c in COLUMNS])
    rows = [ROW, ROW | {"smoker": "no"}]
    assert earlier.score(rows) == model.score(rows)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([ROW, {"years": 85}], "named in row 2. They are: age, Pay"),
        ([{}], "named in row 1"),
        ([{"age": 1, "AGE": 2}], "Two columns are headed age in row 1: age and AGE"),
        (ROW, "list of dictionaries"),
        ([ROW, {"Pay (eur)": "1,234"}], "row 2: in 1,234, the comma"),
        ([{"Pay (eur)": "1.234"}], "row 1: in 1.234, the point"),
    ],
)
def test_a_row_that_cannot_be_read_is_refused(model, rows, words):
    with pytest.raises(UsageError, match=words):
        model.predict(rows)


def test_the_decimal_mark_comes_from_the_caller_or_other_cells(model):
    expected = model.score([{"Pay (eur)": 1234, "age": 85}])
    assert model.score([{"Pay (eur)": "1,234", "age": 85}], decimal=".") == expected
    assert model.score([{"Pay (eur)": "1.234", "age": "85,0"}]) == expected


def test_the_command_needs_no_torch_or_site_and_keeps_the_rows(model):
    Path("in.csv").write_text(HEADER + LINE + "b,25,,no,Bern,0\nsee overleaf\n")
    command = [sys.executable, "-c", WITHOUT_TORCH, "score", "bundle", "in.csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    header, first, second, third = table(done.stdout)
    assert header[6:] == [
        "predicted outcome",
        "probability ill",
        "probability well",
        "scoring notes",
    ]
    assert first == [*table(LINE)[0], "ill", f"{ILL:.4f}", f"{1 - ILL:.4f}", ""]
    assert second[6] == "well"
    assert second[9].startswith("Pay (eur): empty; town: a value that")
    assert third == ["see overleaf", *[""] * 8, "no usable value, so no prediction"]
    assert "does not use: id." in done.stderr
    assert "1 row, from line 3: town" in done.stderr
    with open("in.csv", "a") as same:
        assert subprocess.run(command, stdout=same, stderr=subprocess.DEVNULL).returncode == 2


def test_an_office_file_gets_the_same_answer_in_its_own_notation(score):
    header = HEADER.replace(",", ";")
    text = f"sep=;\r\nReport\r\n\r\n{header}a;85;1.234,50 €;TRUE;ZÜRICH;1\r\n;;;\r\n{header}"
    assert "--encoding" in score(text, encoding="utf-16").stderr
    _, row = table(score(text, "--encoding", "utf-16", encoding="utf-16").stdout, ";")
    assert row[2:8] == ["1.234,50 €", "TRUE", "ZÜRICH", "1", "ill", f"{ILL:.4f}".replace(".", ",")]


def test_a_long_file_keeps_its_order_and_its_last_row_can_show_the_decimal_mark(score):
    ages = np.random.default_rng(0).choice([25, 95], 2500).tolist()
    text = "age;pay (eur)\n" + "".join(f"{age};2,000\n" for age in ages)
    assert "pay (eur), line 2: in 2,000" in score(text).stderr
    lines = score(text + "95;2,000.5\n", "--json").lines
    assert [one["line"] for one in lines] == list(range(2, 2503))
    assert [one["label"] == "ill" for one in lines[:-1]] == [age == 95 for age in ages]
    assert lines[0]["missing"] == ["smoker", "town", "code"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        (HEADER, "no rows below"),
        ("PK\x03\x04", "workbook"),
        ("years,height\n1,2\n", "They are: age"),
        ("age,AGE\n1,2\n", "Two columns are headed age"),
        ('"age\n1\n', "Line 1 has a quote"),
        (HEADER + LINE * 1500 + 'b,"85\n' + LINE, "Line 1502 has a quote"),
        (HEADER + LINE + "b,85,1,234.5,yes,Bern,1\n", "Line 3 has 7 cells"),
        (HEADER + LINE + "b\0\n", "from line 3"),
    ],
    ids=range(9),
)
def test_a_fault_is_named_before_anything_is_written(score, text, words):
    result = score(text)
    assert (result.exit_code, result.stdout, words in result.stderr) == (2, "", True)


def test_a_byte_of_another_encoding_is_named_by_its_line(score):
    assert "from line 3." in score(HEADER + "a,1\n" + LINE, encoding="cp1252").stderr


def test_text_stays_text_and_the_output_can_be_scored_again(score):
    first = score('=x,age,pay (eur)\n"@a,=b\x1b",-5,-\n').stdout
    assert [row[:3] for row in table(first)] == [
        ["'=x", "age", "pay (eur)"],
        ["'@a,'=b\\x1b", "-5", "'-"],
    ]
    header, row = table(score(first).stdout)
    assert (header[7], row[:7], row[7:]) == ("predicted outcome (2)", table(first)[1], row[3:7])


def test_out_never_replaces_the_input_the_bundle_or_a_file_unasked(score):
    text = HEADER + LINE
    assert score(text, "--out", "out.csv").exit_code == 0
    Path("link.csv").symlink_to("in.csv")
    for out in ("in.csv", "link.csv", "bundle/scores.csv"):
        assert score(text, "--out", out, "--replace").exit_code == 2
        assert Path("in.csv").read_text() == text
    assert "--replace" in score(text, "--out", "out.csv").stderr
    assert score(HEADER, "--out", "out.csv", "--replace").exit_code == 2
    assert table(Path("out.csv").read_text())[1][6] == "ill"
    assert score(text, "--out", "out.csv", "--replace", "--json").exit_code == 0
    assert json.loads(Path("out.csv").read_text())["label"] == "ill"


def test_another_signer_is_refused(score, model):
    assert score(HEADER + LINE, "--signer", model.manifest.signer.upper()).exit_code == 0
    assert score(HEADER + LINE, "--signer", "0" * 64).exit_code == 4
