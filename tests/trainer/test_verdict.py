import msgspec
import numpy as np
import pytest

from hushgate_trainer.intervals import Estimate
from hushgate_trainer.leak import views
from hushgate_trainer.leak.attack import ATTACKERS
from hushgate_trainer.leak.design import AttackResult, Design, Finding
from hushgate_trainer.leak.evidence import weigh
from hushgate_trainer.leak.verdict import verdict

DESIGN = Design("home ward", (80,), 100, 20, 1000, 80, 49, 3)


def finding(accuracies, error=0.02, imbalance=80, remedy="none", shuffles=49, seed=0):
    """Make four attacks, whose accuracies under shuffled labels vary by `error`."""
    random, results = np.random.default_rng(seed), []
    for accuracy in np.broadcast_to(accuracies, 4):
        by_shuffle = random.normal(0.5, error, shuffles)
        p_value = (1 + (by_shuffle >= accuracy).sum()) / (shuffles + 1)
        results.append(AttackResult(Estimate(accuracy, 0.01), 0.5, p_value, tuple(by_shuffle)))
    attacks = {view: {name: results.pop() for name in ATTACKERS} for view in views.PUBLIC}
    return Finding(imbalance, remedy, Estimate(0.8, 0.01), Estimate(0.8, 0.01), attacks)


CONTROL = finding(0.5, imbalance=50)


def known_leak(*arguments, **settings):
    return finding(*arguments, **settings).attacks[views.OUTPUTS]


FOUND = known_leak(0.7)


def said(*findings, control=CONTROL, known=FOUND, **settings):
    design = msgspec.structs.replace(DESIGN, **settings)
    return " ".join(verdict([control, *findings], known, design, 1000))


def test_trying_four_attacks_does_not_raise_the_rate_of_false_alarms():
    random, control = np.random.default_rng(1), finding(0.4, imbalance=50)
    audits = [finding(random.normal(0.5, 0.02, 4), seed=seed) for seed in range(2, 1002)]
    alone = [
        any(one.p_value <= 0.05 for view in audit.attacks.values() for one in view.values())
        for audit in audits
    ]
    together = [weigh(audit, control, FOUND, DESIGN).outcome == "leaks" for audit in audits]
    assert 0.02 < np.mean(together) < 0.06 < 0.12 < np.mean(alone)


def test_no_leak_comes_with_a_bound_that_allows_for_the_shuffles_spread():
    text = said(finding([0.5, 0.48, 0.52, 0.5]))
    assert text.startswith("**Does not leak") and "at most 56%" in text


@pytest.mark.parametrize(
    ("tested", "settings", "reason", "flag"),
    [
        (finding(0.52, error=0.06), {}, "not ruled out", "`--data-sets "),
        (finding(0.52, error=0.06), {"data_sets": 2000}, "not ruled out", "--seed"),
        (finding(0.5), {"data_sets": 20}, "too little to learn from", "--data-sets 50`"),
        (finding(0.6, error=0.3), {"data_sets": 10}, "too little to learn from", "sets 200`"),
        (finding(0.99, shuffles=9), {"shuffles": 9}, "certain leak", "`--shuffles 99`"),
        (finding(0.5, shuffles=1), {"shuffles": 1}, "certain leak", "`--shuffles 99`"),
        (finding(0.5), {"known": known_leak(0.5)}, "miss a known leak", "`--data-sets "),
        (finding(0.5), {"known": known_leak(0.58)}, "did not find the paper's", "`--data-sets "),
        (finding(0.5), {"known": known_leak(0.62, 0.2)}, "miss a known leak", "`--data-sets "),
        (finding(0.7), {"control": finding(0.72, imbalance=50)}, "control", "--data-sets 200`"),
    ],
)
def test_an_audit_that_cannot_tell_says_why_and_what_would(tested, settings, reason, flag):
    text = said(tested, **settings)
    assert text.startswith("**Too small to tell.**") and reason in text and flag in text


@pytest.mark.parametrize(
    ("forgotten", "private", "error", "words"),
    [
        (0.5, 0.65, 0.02, "Train with `--forget 'home ward'`. Then the best attack gets 50%"),
        (0.65, 0.5, 0.02, "Train with `--epsilon 3`"),
        (0.55, 0.9, 0.06, "too small to confirm the remedy"),
        (0.7, 0.65, 0.02, "Neither remedy stops the leak"),
    ],
)
def test_a_leak_comes_with_the_remedy_that_was_seen_to_work(forgotten, private, error, words):
    remedies = finding(forgotten, error, remedy="forget"), finding(private, error, remedy="privacy")
    text = said(finding([0.5, 0.5, 0.75, 0.5]), *remedies)
    assert text.startswith("**Leaks.**") and words in text


def test_the_advised_number_of_data_sets_would_settle_an_attack_at_chance():
    needed = weigh(finding(0.55, error=0.06), CONTROL, FOUND, DESIGN).data_sets_needed
    error = 0.06 * (DESIGN.data_sets / needed) ** 0.5
    assert weigh(finding(0.5 + error, error), CONTROL, FOUND, DESIGN).outcome == "does not leak"
    assert needed < 1000


def test_a_leak_at_another_split_is_not_passed_over():
    text = said(finding(0.5), finding(0.9, imbalance=100))
    assert "At 100/0 an attack got 90%" in text and "--remedy-imbalance 99" in text


def test_a_missed_positive_control_leaves_a_leak_standing_and_its_remedy_unconfirmed():
    text = said(finding(0.75), finding(0.5, remedy="forget"), known=known_leak(0.5))
    assert text.startswith("**Leaks.**") and "too small to confirm the remedy" in text
