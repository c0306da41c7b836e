"""Options that several commands share."""

from pathlib import Path

import click

COUNT = click.IntRange(min=1)
FOLDER_THAT_EXISTS = click.Path(exists=True, file_okay=False, path_type=Path)

out_option = click.option(
    "--out",
    "run",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="RUN",
    help="The folder for checkpoints and results.",
)
seed_option = click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)
