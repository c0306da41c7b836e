from pathlib import Path

import numpy as np
import pytest
import torch

from hushgate.errors import UsageError
from hushgate.tabular.columns import read_number
from hushgate_trainer.mps import fitting
from hushgate_trainer.mps.model import Mps
from hushgate_trainer.mps.recipe import Recipe
from hushgate_trainer.mps.records import equal_shares, read_records
from hushgate_trainer.mps.train import load_mps
from tests.workstation import clinic, train, write_csv


def fit(path, options="", out="run"):
    return train(f"mps {path} --target outcome --out {out} --steps 5 {options}")


def with_column(table, name, cell):
    return [[*row, cell(number) if number else name] for number, row in enumerate(table)]


def test_it_learns_as_well_as_the_baseline():
    result = train(f"mps {write_csv('a.csv', clinic())} --target OUTCOME --out run --steps 200")
    assert "Baseline network" in result.output
    found = load_mps(Path("run"))[1]
    assert (
        min(found.accuracy.mean, found.baseline_accuracy.mean) > 0.9 > found.commonest_class_share
    )


def test_an_office_table_gives_the_same_model():
    header, *rows = table = clinic(100)
    rows = [
        [age, f"{float(weight):_.2f}".replace(".", ",").replace("_", "."), *map(str.upper, rest)]
        for age, weight, *rest in rows
    ]
    office = [["Ward report", "", "", "", ""], [], header, *rows[:9], [""] * 5, *rows[9:]]
    fit(write_csv("clean.csv", table), out="clean")
    fit(write_csv("office.csv", office, ";", "utf-8-sig"), out="office")
    write_csv("wide.csv", office, "\t", "utf-16")
    assert "--encoding" in fit("wide.csv").output
    fit("wide.csv", "--encoding utf-16", out="wide")
    _, result, cores = load_mps(Path("clean"))
    for run in ("office", "wide"):
        assert load_mps(Path(run))[1] == result
        assert all(map(np.array_equal, load_mps(Path(run))[2], cores))


@pytest.mark.parametrize(
    ("text", "point", "number"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1\xa0234,5 €", ",", 1234.5),
        ("(12.5)", ".", -12.5),
        ("12.5-", ".", -12.5),
        ("-12.5-", ".", None),
        ("1,5e-3", ",", 0.0015),
        ("0,123", ".", None),
        ("1.2.2020", ",", None),
        ("inf", ".", None),
        ("1e999", ".", None),
    ],
)
def test_numbers_as_offices_write_them(text, point, number):
    assert read_number(text, point) == number


def test_an_unclear_comma_is_asked_about():
    table = with_column([row[2:] for row in clinic(60)], "dose", lambda n: f"{n % 9 + 1},{n:03}")
    output = fit(write_csv("a.csv", table, ";")).output
    assert "dose, line 2" in output
    assert "--decimal ," in output
    with pytest.raises(UsageError) as raised:
        read_records(Recipe("a.csv", "outcome"), print)
    assert raised.value.reason == "bad_table"
    recipe = Recipe("a.csv", "outcome", decimal=",")
    assert read_records(recipe, print).values["dose"][0] == 2.001


def test_units_and_full_width_forms_give_the_same_values():
    header, *rows = table = clinic(60)
    wide = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
    typed = [[a.translate(wide), f"{b} g", c, d, e.translate(wide)] for a, b, c, d, e in rows]
    clean, found = (
        read_records(Recipe(write_csv("a.csv", one), "outcome"), print)
        for one in (table, [header, *typed])
    )
    assert (found.values, found.classes) == (clean.values, ("ill", "well"))
    schema = found.encode(np.arange(60), None, print).schema
    assert [one.unit for one in schema.columns] == ["", "g", "", ""]
    assert [one.other for one in schema.columns] == [None, None, ("no",), ("east",)]


def test_another_unit_and_a_mistyped_class_are_named():
    table, notes = with_column(clinic(60), "dose", lambda n: f"{n * 3}mg"), []
    table[3][5], table[7][4] = "2 g", "well."
    found = read_records(Recipe(write_csv("a.csv", table), "outcome"), notes.append)
    assert found.values["dose"][:3] == [3, 6, None]
    assert "the class well. is in only 1 of the rows, from line 8" in notes[0]
    assert "count as missing: 1, from line 4" in notes[1]


def test_awkward_columns_are_named_and_handled():
    table = clinic(200)
    for name, cell in {
        "site": lambda n: "north",
        "number": str,
        "reference": lambda n: f"r{n}",
        "seen": lambda n: f"{n % 9 + 1}.3.2020",
        "pulse": lambda n: "n/a" if n % 7 == 0 else "oops" if n == 3 else str(60 + n % 30),
        "town": lambda n: "Hamlet" if n == 1 else "abc"[n % 3],
    }.items():
        table = with_column(table, name, cell)
    table[5][4] = ""
    output = fit(write_csv("a.csv", table)).output
    for words in ("site: it is constant", "number: it looks like an ID", "reference: nearly"):
        assert words in output
    for words in ("seen: it holds dates", "1 rows that have no outcome", "from line 4"):
        assert words in output
    columns = {one.name: one for one in load_mps(Path("run"))[1].schema.columns}
    assert (columns["pulse"].categories, columns["town"].categories) == (("",), ("a", "b", "c"))


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        (clinic(60), "--target outcom", "Did you mean outcome?"),
        (clinic(60), "--target weight", "must be a class"),
        (clinic(60), "--forget nothing", "no input column nothing"),
        (clinic(60), "--forget ward --epsilon 1", "cannot account"),
        (clinic(10), "", "needs 20 rows"),
        ([row for row in clinic(90) if row[4] != "ill"], "", "single class"),
        (with_column(clinic(60), "Age", str), "", "Two columns are headed age"),
    ],
)
def test_a_mistake_is_named(table, options, words):
    result = fit(write_csv("a.csv", table), options)
    assert (result.exit_code, words in result.output, Path("run").exists()) == (2, True, False)


def test_forgetting_drops_the_column_and_evens_its_shares():
    fit(write_csv("a.csv", clinic()), "--forget Ward")
    assert "ward" not in [one.name for one in load_mps(Path("run"))[1].schema.columns]
    groups = np.array([0, 2, 0, 0, 2, 0, 1, 1, 1])
    kept = equal_shares(groups, np.random.default_rng(0))
    assert (len(set(kept)), sorted(groups[kept])) == (6, [0, 0, 1, 1, 2, 2])


def test_forgetting_refuses_a_value_so_rare_that_few_rows_would_be_left():
    header, *rows = clinic()
    for row in rows[:4]:
        row[3] = "annex"
    assert "so rare" in fit(write_csv("a.csv", [header, *rows]), "--forget ward").output


def private_gradient(batch, noise, answer=0):
    torch.manual_seed(0)
    mps, privacy = Mps(40, 4, 2), fitting.Privacy(1, 1e-5, noise)
    answers, counted = torch.full(batch.shape[:2], answer), torch.ones(batch.shape[:2])
    fitting._set_private_gradients(mps, batch, answers, counted, privacy)
    return torch.cat([one.grad.flatten() for one in mps.parameters()]) * fitting.BATCH


@pytest.mark.slow
def test_one_row_moves_a_private_gradient_by_at_most_the_bound_under_the_stated_noise():
    batch = torch.rand(1, 9, 40, generator=torch.Generator().manual_seed(0))
    batch[0, -1] = 9
    moves = (private_gradient(batch, 0, a) - private_gradient(batch[:, :-1], 0, a) for a in (0, 1))
    assert max(move.norm().item() for move in moves) == pytest.approx(
        fitting.MAX_GRADIENT_NORM, rel=1e-3
    )
    assert (private_gradient(batch, 3) - private_gradient(batch, 0)).std() == pytest.approx(3, 0.1)


@pytest.mark.slow
def test_private_noise_does_not_follow_the_seed():
    write_csv("a.csv", clinic())
    for run in "ab":
        fit("a.csv", "--epsilon 2", out=run)
    assert not np.allclose(load_mps(Path("a"))[2][0], load_mps(Path("b"))[2][0])
