"""The `mps` command."""

from pathlib import Path
from typing import Any

import click

from hushgate.cli.output import say, warn
from hushgate_trainer.cli.table_options import EPSILON, table_command
from hushgate_trainer.mps.recipe import Recipe


@table_command
@click.option(
    "--forget", metavar="COLUMN", help="Drop it, and keep equally many rows of each value."
)
@click.option("--epsilon", type=EPSILON, help="Train with differential privacy.")
@click.option("--delta", type=click.FloatRange(1e-15, 0.01), help="Default: 1e-5 or less.")
def mps(data: Path, run: Path, **settings: Any) -> None:
    """Train a matrix product state on the table DATA."""
    from hushgate_trainer.mps.train import train_mps

    result = train_mps(run, Recipe(str(data.resolve()), **settings), warn)
    say(f"Trained on {result.rows:,} rows. Accuracy in % on {result.held_out:,} held out:")
    say(f"  MPS               {result.accuracy}")
    say(f"  Baseline network  {result.baseline_accuracy}")
    say(f"  Commonest class   {100 * result.commonest_class_share:.1f}")
    if privacy := result.privacy:
        say(f"The weights have epsilon {privacy.epsilon:.2f} at delta {privacy.delta:.1g}.")
    say(f"Keep {run} here, since its cores are raw. Next: `hushgate-export {run} --out BUNDLE`.")
