"""The `evaluate` command."""

from pathlib import Path

import click

from hushgate.cli.output import say, warn
from hushgate.errors import UsageError
from hushgate.support.files import write_private
from hushgate_trainer.cli.options import FOLDER_THAT_EXISTS

LENGTH = click.IntRange(min=0)


@click.command(context_settings={"show_default": True})
@click.argument("run", type=FOLDER_THAT_EXISTS)
@click.option("--episodes", type=click.IntRange(2, 20_000), default=1000, help="Test episodes.")
@click.option(
    "--baseline-episodes", type=LENGTH, help="To train the prototypical network; 0 leaves it out."
)
@click.option("--sweep-episodes", type=LENGTH, help="To train each penalty; 0 leaves them out.")
@click.option(
    "--beside",
    type=FOLDER_THAT_EXISTS,
    multiple=True,
    metavar="RUN",
    help="Draw this evaluated run's collision curve too.",
)
def evaluate(
    run: Path,
    episodes: int,
    baseline_episodes: int | None,
    sweep_episodes: int | None,
    beside: tuple[Path, ...],
) -> None:
    """Measure a finished dpn RUN on its test classes."""
    from hushgate_trainer.dpn.train import load_dpn
    from hushgate_trainer.evaluation import evaluate as evaluation
    from hushgate_trainer.evaluation.face_heads import measure_head
    from hushgate_trainer.evaluation.report import draw, report

    others = {}
    for other in beside:
        if (theirs := evaluation.read_evaluation(other)) is None:
            raise UsageError("no_run", f"{other} has no evaluation.", "Evaluate it first.")
        others[f"{theirs.objective} objective ({other.name})"] = theirs
    found = evaluation.evaluate(run, episodes, baseline_episodes, sweep_episodes, warn)
    text, folder = report(found), run / evaluation.FOLDER
    if (trained := load_dpn(run)).dataset.modality == "face":
        text += f"\n{measure_head(run, trained).comparison}"
    write_private(folder / "report.md", text.encode())
    draw(found, others, folder)
    say(f"The report, its figures and {evaluation.RESULTS_FILE} are in {folder}.")
    click.echo(f"\n{text}", nl=False)
