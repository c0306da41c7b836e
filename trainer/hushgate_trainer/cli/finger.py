"""The `finger` command."""

from pathlib import Path

import click

from hushgate.cli.output import say
from hushgate_trainer.cli.options import COUNT, out_option, seed_option
from hushgate_trainer.finger.recipe import Recipe


@click.command(context_settings={"show_default": True})
@out_option
@seed_option
@click.option("--enhancer-rounds", type=COUNT, default=Recipe.enhancer_rounds)
@click.option("--enhancer-fingers", type=COUNT, default=Recipe.enhancer_fingers)
@click.option("--enhancer-steps", type=COUNT, default=Recipe.enhancer_steps)
@click.option("--dpn-fingers", type=click.IntRange(min=4), default=Recipe.dpn_fingers)
@click.option("--dpn-episodes", type=COUNT, default=Recipe.dpn_episodes)
def finger(run: Path, **settings: int) -> None:
    """Train the fingerprint model on synthetic prints. The defaults made the bundled one."""
    from hushgate_trainer.finger.train import train_finger

    train_finger(run, Recipe(**settings))
    say(f"Trained. Export it with `hushgate-export {run} --out BUNDLE`.")
