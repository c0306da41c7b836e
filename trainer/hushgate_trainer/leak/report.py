"""Presents an audit as Markdown and figures."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes

from hushgate_trainer.figures import panels
from hushgate_trainer.intervals import Estimate
from hushgate_trainer.leak.attack import ATTACKERS
from hushgate_trainer.leak.design import AttackResult, Attacks, Design, Finding, split_name
from hushgate_trainer.leak.verdict import verdict
from hushgate_trainer.markdown import table


def report(findings: Sequence[Finding], known: Attacks, design: Design, rows: int) -> str:
    plain = [one for one in findings if one.remedy == "none"]
    header = ["", *(split_name(one.imbalance) for one in plain)]
    remedies = {"none": "None", "forget": "--forget", "privacy": f"--epsilon {design.epsilon:g}"}
    tested = "Remedies" if len(plain) < len(findings) else "Tests"
    sections = {
        "Task accuracy": table(
            header,
            [
                ["Baseline network", *(one.baseline_accuracy for one in plain)],
                ["MPS", *(one.accuracy for one in plain)],
            ],
        ),
        **{
            f"Attack accuracy, {attacker}": table(
                header,
                [
                    [view, *(one.attacks[view][attacker].accuracy for one in plain)]
                    for view in plain[0].attacks
                ],
            )
            for attacker in ATTACKERS
        },
        f"{tested} at {split_name(design.remedy_imbalance)}": table(
            ["Remedy", "Task accuracy", "Attacker sees", "Attacker", "Accuracy", "Shuffled", "p"],
            [
                [remedies[one.remedy], one.accuracy, view, attacker, *_tested(result)]
                for one in findings
                for view, results in one.attacks.items()
                for attacker, result in results.items()
                if result.shuffled is not None
            ],
        ),
        "Positive control: the paper's leak in raw cores": table(
            ["Attacker", "Accuracy", "Shuffled", "p"],
            [[attacker, *_tested(result)] for attacker, result in known.items()],
        ),
    }
    networks = ""
    if design.paper_networks:
        networks = f" and {design.paper_networks} networks trained by the paper's recipe"
    method = (
        f"At each imbalance, {design.data_sets} data sets of {rows:,} rows x {design.models} "
        f"models{networks}. Accuracies are in %, with 95% intervals over data sets; 50/50 is the "
        f"control. p is from {design.shuffles} shuffles of the data sets' labels; in the "
        "tables it is for each attack alone. Anyone with a bundle can compute its outputs, so it "
        "leaks at least what they do."
    )
    parts = (f"## {title}\n\n{body}" for title, body in {"Method": method, **sections}.items())
    return "\n\n".join([*verdict(findings, known, design, rows), *parts]) + "\n"


def _tested(result: AttackResult) -> list[str]:
    return [str(result.accuracy), f"{100 * (result.shuffled or 0):.1f}", f"{result.p_value:.2f}"]


def draw(findings: Sequence[Finding], path: Path) -> None:
    plain = [one for one in findings if one.remedy == "none"]

    def line(axes: Axes, label: str, points: Sequence[Estimate | None]) -> None:
        means, margins = zip(*((100 * p.mean, 100 * p.margin) for p in points if p), strict=True)
        axes.errorbar([one.imbalance for one in plain], means, margins, marker="o", label=label)
        axes.set_xlabel("Share of the commoner value (%)")

    with panels(path, 1 + len(ATTACKERS)) as (task, *attacked):
        line(task, "Baseline network", [one.baseline_accuracy for one in plain])
        line(task, "MPS, in any form", [one.accuracy for one in plain])
        task.set_title("Task accuracy (%)")
        for axes, attacker in zip(attacked, ATTACKERS, strict=True):
            for view in plain[0].attacks:
                line(axes, view, [one.attacks[view][attacker].accuracy for one in plain])
            axes.axhline(50, color="grey")
            axes.set(title=f"Attack accuracy (%), {attacker}", ylim=(40, 101))
