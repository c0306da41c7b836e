"""Puts an audit's result into plain words, with what to do next."""

import shlex
from collections.abc import Sequence
from math import ceil

from hushgate.support.text import printable
from hushgate_trainer.leak import evidence
from hushgate_trainer.leak.design import (
    CONTROL,
    MAX_DATA_SETS,
    Attacks,
    Design,
    Finding,
    split_name,
)
from hushgate_trainer.leak.evidence import MIN_DATA_SETS, TOLERATED, Evidence, weigh

ENOUGH_SHUFFLES = 99
# A handful of data sets says little of how many are needed.
MAX_FIRST_ADVICE = 200


def verdict(findings: Sequence[Finding], known: Attacks, design: Design, rows: int) -> list[str]:
    """Return paragraphs: the verdict, the next step, and what the verdict does not cover."""
    plain = {one.imbalance: one for one in findings if one.remedy == "none"}
    tested, control = plain[design.remedy_imbalance], plain[CONTROL]
    found = weigh(tested, control, known, design)
    headline = {
        "leaks": "Leaks.",
        "does not leak": "Does not leak, as far as these attacks can tell.",
        "too small": "Too small to tell.",
    }[found.outcome]
    result = "found" if found.finds_known_leak else "did not find"
    measured = (
        f"With {printable(design.column)} split {split_name(tested.imbalance)}, the best of "
        f"{found.attacks} attacks on an exported model names the commoner value {found.best:.0%} "
        f"of the time, and at most {_at_most(found)} with 95% confidence. Guessing gets 50%, and "
        f"the 50/50 control got {found.control:.0%}. Luck alone does as well with "
        f"p = {found.p_value:.2g}, allowing for all {found.attacks} attacks. As a positive "
        f"control, the attackers {result} the paper's "
        f"leak in raw cores: the best got {found.known_leak:.0%}."
    )
    if found.outcome == "too small":
        step = f"{_why_unclear(found, design)} {_larger_audit(found, design)}"
    elif design.protocol == "unrelated":
        step = "Run the audit with `--protocol observed` to judge the real column."
    elif found.outcome == "leaks":
        step = _remedy(findings, tested, control, known, design)
    else:
        step = "No remedy is needed at this split. Share the bundle, and keep the run's raw cores."
    return [
        f"**{headline}** {measured}",
        f"**Next:** {step}",
        _limits(list(plain.values()), found, design, rows),
    ]


def _why_unclear(found: Evidence, design: Design) -> str:
    if not found.has_enough_shuffles:
        return f"With {design.shuffles} shuffles, not even a certain leak could be shown."
    if design.data_sets < MIN_DATA_SETS:
        return f"{design.data_sets} data sets give the attackers too little to learn from."
    if found.p_value <= evidence.SIGNIFICANCE:
        return "The control, which has nothing to find, scored as well."
    if not found.finds_known_leak:
        return "Attackers that miss a known leak could miss yours."
    return f"No leak was shown, but one of {TOLERATED:.0%} was not ruled out."


def _larger_audit(found: Evidence, design: Design) -> str:
    flags = []
    if not found.has_enough_shuffles:
        flags.append(f"--shuffles {ENOUGH_SHUFFLES}")
    if found.has_enough_shuffles or design.data_sets < MIN_DATA_SETS:
        if design.data_sets < MAX_DATA_SETS:
            most = MAX_DATA_SETS if design.data_sets >= MIN_DATA_SETS else MAX_FIRST_ADVICE
            flags.append(f"--data-sets {min(found.data_sets_needed, most)}")
        else:
            flags.append("--seed N")
    return f"Run the audit again with `{' '.join(flags)}` and a new `--out`."


def _remedy(
    findings: Sequence[Finding], tested: Finding, control: Finding, known: Attacks, design: Design
) -> str:
    flags = {
        "forget": f"`--forget {printable(shlex.quote(design.column))}`",
        "privacy": f"`--epsilon {design.epsilon:g}`",
    }
    tried = [(one, weigh(one, control, known, design)) for one in findings if one.remedy != "none"]
    if not tried:
        return "Run the audit again without `--no-remedies`, to see which remedy works."
    chosen, found = min(tried, key=lambda pair: (pair[1].outcome == "leaks", pair[1].bound))
    effect = (
        f"the best attack gets {found.best:.0%}, and at most {_at_most(found)}; task accuracy goes "
        f"from {tested.accuracy.mean:.1%} to {chosen.accuracy.mean:.1%}."
    )
    flag = flags[chosen.remedy]
    if found.outcome == "leaks":
        return (
            "Neither remedy stops the leak, so share no model of this table if the split is a "
            f"secret. With {flag}, {effect}"
        )
    step = f"Train with {flag}. Then {effect}"
    if found.outcome == "too small":
        step += f" This audit is too small to confirm the remedy. {_larger_audit(found, design)}"
    return step


def _limits(plain: Sequence[Finding], found: Evidence, design: Design, rows: int) -> str:
    sentences = [
        f"The attackers know the table, and the models were trained on {rows:,} rows. More rows, "
        "a more uneven split or a better attack can leak more."
    ]
    if design.protocol == "unrelated":
        sentences.append(
            "The column was dealt out at random, so this says nothing of the real one."
        )
    strongest = max((one for one in plain if one.imbalance != CONTROL), key=evidence.best_accuracy)
    accuracy = evidence.best_accuracy(strongest)
    is_untested = strongest.imbalance != design.remedy_imbalance
    if found.outcome != "leaks" and is_untested and accuracy >= TOLERATED:
        sentences.append(
            f"**At {split_name(strongest.imbalance)} an attack got {accuracy:.0%}.** If your table "
            f"is that uneven, test it with `--remedy-imbalance {min(strongest.imbalance, 99)}`."
        )
    return " ".join(sentences)


def _at_most(found: Evidence) -> str:
    return f"{ceil(100 * found.bound)}%"
