"""The `dpn` command."""

from pathlib import Path
from typing import Any

import click

from hushgate.cli.output import say, warn
from hushgate.errors import UsageError
from hushgate_trainer import runs
from hushgate_trainer.cli.options import COUNT, FOLDER_THAT_EXISTS, out_option, seed_option
from hushgate_trainer.dpn.recipe import DEFAULTS, HEAD_EPISODES, PAPER_DEPARTURES, Objective, Recipe

CURVES_FILE = "curves.png"


@click.command(context_settings={"show_default": True})
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@out_option
@seed_option
@click.option(
    "--objective",
    type=click.Choice(["collision", "paper"]),
    default="collision",
    help="Train for subset collisions, or for the nearest neighbour as the paper does.",
)
@click.option("--episodes", type=COUNT, help="Default: 7000; for paper, 14000; for a head, 1000.")
@click.option("--ways", type=click.IntRange(2, 1000), help="Classes an episode. Default: 96; 40.")
@click.option("--shots", type=click.IntRange(1, 50), metavar="K", help="Default: 1.")
@click.option(
    "--penalty", type=click.FloatRange(0, 1000), default=0.0, help="Discretisation's weight."
)
@click.option(
    "--augment/--no-augment", default=None, help="For paper: distort images. Default: yes."
)
@click.option(
    "--distance-scale",
    type=click.FloatRange(0.001, 1000),
    help="For paper: multiplies the distances in the loss. Default: 0.15; the paper has 1.",
)
@click.option(
    "--patience", type=COUNT, default=Recipe.patience, help="Checks, of 20, without a better score."
)
@click.option("--side", type=click.IntRange(16, 128), default=Recipe.side, help="Image size.")
@click.option("--colour", "--color", "colour", is_flag=True, help="Keep colour.")
@click.option(
    "--modality",
    type=click.Choice(["face", "image"]),
    help="Needed for photographs. face: a head on the face models. image: a whole small network.",
)
@click.option(
    "--models",
    type=FOLDER_THAT_EXISTS,
    metavar="DIR",
    help="Train only the head, on this face model folder or image bundle.",
)
@click.option(
    "--head",
    type=click.Choice(["dense", "mps"]),
    default="dense",
    help="What turns the frozen features into logits.",
)
def dpn(
    data: Path,
    run: Path,
    objective: Objective,
    modality: str | None,
    models: Path | None,
    **settings: Any,
) -> None:
    """Train a DPN on DATA/<class>/<images>, or on Omniglot as published.

    DATA must hold no enrolled people: a network can give its training data away.
    """
    from hushgate_trainer.dpn.curves import plot_curves
    from hushgate_trainer.dpn.train import paper_defaults, train_dpn
    from hushgate_trainer.evaluation.face_heads import measure_head

    warn("The data must hold no enrolled people: a network can give its training data away.")
    models = _frozen_models(data, run, modality, models)
    if models:
        settings["episodes"] = settings["episodes"] or HEAD_EPISODES
    for name, usual in zip(("episodes", "ways", "shots"), DEFAULTS[objective], strict=True):
        settings[name] = settings[name] or usual
    given = {name: one for name in PAPER_DEPARTURES if (one := settings.pop(name)) is not None}
    if objective == "paper":
        settings |= paper_defaults(run) | given
    elif given:
        raise click.UsageError("--augment and --distance-scale are for --objective paper.")
    frozen = str(models.resolve()) if models else None
    trained = train_dpn(
        run, Recipe(str(data.resolve()), objective, models=frozen, **settings), warn
    )
    history = trained.history
    plot_curves(history, run / CURVES_FILE)
    if len(history.losses) < trained.recipe.episodes:
        say(f"Stopped early, after {len(history.losses):,} episodes.")
    best, is_face = history.best, trained.dataset.modality == "face"
    # Among a few people almost any face head scores 100%, so that figure would say nothing.
    accuracy = "" if is_face else f"validation accuracy {best['accuracy']:.1%}, "
    say(
        f"Kept episode {best['step']:,}: {accuracy}"
        f"discretisation gap {best['gap']:.3f}. Curves: {run / CURVES_FILE}"
    )
    say(f"Next: `hushgate-train evaluate {run}`, or `hushgate-export {run} --out BUNDLE`.")
    if is_face:
        click.echo(f"\n{measure_head(run, trained).comparison}", nl=False)


def _frozen_models(data: Path, run: Path, modality: str | None, models: Path | None) -> Path | None:
    """Return the models under the head, or None to train a whole network."""
    from hushgate.encode.face.download import download_face_models
    from hushgate_trainer.dpn.frozen import modality_of
    from hushgate_trainer.dpn.photographs import holds_photographs

    if models:
        if modality not in (None, modality_of(models)):
            raise click.UsageError(f"{models} holds no {modality} models.")
        return models
    if modality == "face":
        return download_face_models(warn)
    if not (modality or (run / runs.RUN_FILE).exists()) and holds_photographs(data):
        raise UsageError(
            "photographs",
            f"{data} holds photographs, and a small network on shrunken images cannot tell "
            "faces apart.",
            "For faces, add --modality face. For anything else, add --modality image, and see "
            "--side and --colour.",
        )
    return None
