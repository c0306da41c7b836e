"""The `audit` command."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from hushgate.cli.output import say, warn
from hushgate.support.files import write_private
from hushgate_trainer import runs
from hushgate_trainer.cli.options import COUNT
from hushgate_trainer.cli.table_options import EPSILON, table_command
from hushgate_trainer.leak.design import MAX_DATA_SETS, Attacks, Design, Finding
from hushgate_trainer.mps.recipe import Recipe

IMBALANCE = click.IntRange(50, 100)


@table_command
@click.option("--column", required=True, metavar="COLUMN", help="Whose imbalance is the secret.")
@click.option("--imbalance", type=IMBALANCE, multiple=True, default=(60, 70, 80, 90, 100))
@click.option("--data-sets", type=click.IntRange(10, MAX_DATA_SETS), default=100)
@click.option("--models", type=click.IntRange(1, 200), default=20, help="For each data set.")
@click.option("--rows", type=click.IntRange(10, 100_000), default=1000, help="In each data set.")
@click.option("--remedy-imbalance", type=click.IntRange(51, 99), default=80)
@click.option("--shuffles", type=COUNT, default=49, help="For the permutation test.")
@click.option("--epsilon", type=EPSILON, default=3.0, help="For the differential privacy remedy.")
@click.option(
    "--protocol",
    type=click.Choice(["observed", "unrelated"]),
    default="observed",
    help="`unrelated` deals the column out at random in each data set.",
)
@click.option(
    "--paper-networks",
    type=click.IntRange(0, 200),
    default=0,
    help="For each data set, as the baseline, by the paper's slow recipe.",
)
@click.option("--remedies/--no-remedies", default=True, help="Try --forget and --epsilon too.")
def audit(
    data: Path, run: Path, imbalance: tuple[int, ...], remedies: bool, **settings: Any
) -> None:
    """Say whether models trained on DATA give away a column's imbalance."""
    from hushgate_trainer.leak.attack import result_path
    from hushgate_trainer.leak.audit import Audit
    from hushgate_trainer.leak.report import draw, report
    from hushgate_trainer.leak.toy import draw_toys
    from hushgate_trainer.mps.records import read_records

    chosen = {name: settings.pop(name) for name in Design.__struct_fields__ if name in settings}
    design = Design(imbalances=imbalance, **chosen)
    recipe = Recipe(str(data.resolve()), **settings)
    study = Audit(read_records(recipe, warn), design, warn)
    runs.begin(run, "audit", {"table": recipe, "design": design, "sha256": runs.sha256_of(data)})
    warn("Positive control: the paper's leak")
    known = runs.cached(result_path(run, "known-leak"), Attacks, study.positive_control)
    findings = []
    for case in design.cases(remedies):
        warn("Imbalance {}%, remedy: {}".format(*case))
        path = result_path(run, "{}-{}".format(*case))
        findings.append(runs.cached(path, Finding, partial(study.study, *case)))
    text = report(findings, known, design, study.sampler.rows)
    write_private(run / "report.md", text.encode())
    draw(findings, run / "attack.png")
    draw_toys(run / "toy.png")
    click.echo(text)
    say(f"The report, attack.png and toy.png are in {run}.")
