import json
from pathlib import Path

import numpy as np
import pytest

from hushgate_trainer.leak import paper_network
from hushgate_trainer.leak.attack import ATTACKERS, attack, result_path
from hushgate_trainer.leak.data_sets import Sampler
from hushgate_trainer.leak.design import Design
from hushgate_trainer.leak.toy import train_toys
from hushgate_trainer.mps.recipe import Recipe
from hushgate_trainer.mps.records import read_records
from tests.workstation import clinic, train, write_csv

LABELS = np.arange(60) % 2


@pytest.mark.slow
@pytest.mark.parametrize("attacker", ATTACKERS)
def test_an_attacker_finds_a_planted_leak(attacker):
    seen = np.random.default_rng(0).normal(size=(60, 3, 6))
    seen[..., 2] += 3 * LABELS[:, None]
    result = attack(seen, LABELS, attacker, shuffles=19)
    assert (result.accuracy.mean > 0.8, result.p_value) == (True, 0.05)
    assert result.shuffled == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("attacker", ATTACKERS)
def test_recognising_a_data_set_is_no_leak(attacker):
    fingerprints = np.random.default_rng(0).normal(size=(60, 1, 80)).repeat(5, axis=1)
    assert attack(fingerprints, LABELS, attacker).accuracy.mean < 0.68


@pytest.mark.parametrize("attacker", ATTACKERS)
def test_an_attacker_finds_a_leak_in_one_values_spread_among_many_values(attacker):
    seen = np.random.default_rng(0).normal(size=(60, 8, 60))
    seen[..., 2] *= 1 + 3 * LABELS[:, None]
    seen[..., 3] = 1
    assert attack(seen, LABELS, attacker).accuracy.mean > 0.68


def test_the_toy_neurons_weights_give_their_constant_input_away():
    constant, before, after = train_toys()
    guessed = [np.mean(np.sign(-one[:, 1] * one[:, 2]) == constant) for one in (before, after)]
    assert guessed[0] < 0.6 < 0.85 < guessed[1]


def write_wards():
    header, *rows = clinic(4000)
    for row in rows[::2]:  # The east ward's patients do worse, for no recorded reason.
        row[4] = "ill" if row[3] == "east" else row[4]
    return write_csv("a.csv", [header, *rows])


def audit(options, split="--imbalance 90 --remedy-imbalance 90"):
    small = f"--pieces 1 --bond 2 --ignore weight {split}"
    return train(f"audit a.csv --target outcome --column ward --out run {small} {options}")


@pytest.mark.parametrize(("protocol", "is_related"), [("observed", True), ("unrelated", False)])
def test_a_protocol_keeps_the_split_and_keeps_or_cuts_the_columns_ties(protocol, is_related):
    records = read_records(Recipe(write_wards(), "outcome", pieces=1), print)
    pool, _ = records.split()
    sampler = Sampler(records, pool, Design("WARD", (), 200, 1, 500, 80, 1, 1, protocol), print)
    whole = records.encode(pool, None, print)
    table, labels, rows = sampler.assemble(whole, sampler.draw(80))
    age, _, smoker, ward = np.moveaxis(table.inputs[rows], -1, 0)
    shares = ward.round().mean(axis=1)
    assert sorted([*set(shares[::2]), *set(shares[1::2])]) == pytest.approx([0.2, 0.8])
    for other in (smoker, labels[rows]):
        assert (abs(np.corrcoef(ward.ravel(), other.ravel())[0, 1]) > 0.01) == is_related
    assert np.corrcoef(age.ravel(), labels[rows].ravel())[0, 1] < -0.4


@pytest.mark.slow
def test_the_audit_sees_a_leak_in_outputs_that_forgetting_removes():
    write_wards()
    result = audit("--data-sets 40 --models 2 --rows 300 --steps 60 --shuffles 19")
    assert result.stdout.startswith("**Leaks.**")
    assert result.stdout.startswith(Path("run/report.md").read_text())
    assert "**Next:** Train with `--forget ward`" in result.stdout
    for words in ("Raw cores", "SVD, random signs", "Univocal", "--epsilon 3", "50/50"):
        assert words in result.output
    control, plain, forgotten = (
        json.loads(result_path(Path("run"), case).read_text())["attacks"]["Outputs only"][
            "logistic"
        ]
        for case in ("50-none", "90-none", "90-forget")
    )
    assert plain["accuracy"]["mean"] > 0.72 > control["accuracy"]["mean"]
    assert forgotten["accuracy"]["mean"] < 0.7
    assert Path("run/attack.png").is_file() and Path("run/toy.png").is_file()


@pytest.mark.slow
def test_an_audit_that_finds_the_papers_leak_can_clear_a_nearly_even_split():
    write_wards()
    sizes = "--data-sets 300 --models 2 --rows 300 --steps 10 --shuffles 19"
    even = "--imbalance 51 --remedy-imbalance 51"
    output = audit(f"{sizes} --protocol unrelated --no-remedies", even).stdout
    assert output.startswith("**Does not leak, as far as these attacks can tell.**")
    assert "found the paper's leak" in output
    assert "says nothing of the real one" in output


@pytest.mark.slow
def test_a_small_audit_is_too_small_to_tell_and_resumes_only_with_its_own_settings(monkeypatch):
    monkeypatch.setattr(paper_network, "MAX_EPOCHS", 2)
    write_wards()
    tiny = "--data-sets 10 --models 1 --rows 40 --steps 5 --shuffles 3 --no-remedies"
    Path("run").mkdir()
    Path("run/90-none.json").write_text("a weaker attacker's result")
    first = audit(f"{tiny} --paper-networks 2").stdout
    assert first.startswith("**Too small to tell.**")
    assert "--shuffles 99 --data-sets" in first and "summed by input" in first
    assert audit(f"{tiny} --paper-networks 2").stdout == first
    for other in ("", "--paper-networks 2 --protocol unrelated"):
        assert "other settings" in audit(f"{tiny} {other}").output
