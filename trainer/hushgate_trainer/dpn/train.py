"""Trains a DPN episode by episode, checking it on classes that it has not seen."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from hushgate.capture import Frame
from hushgate.encode.face.encoder import FaceEncoder
from hushgate.encode.image import shrink
from hushgate_trainer import loop, objectives, runs
from hushgate_trainer.dpn import episodes
from hushgate_trainer.dpn.dataset import Dataset, Tell, read_dataset
from hushgate_trainer.dpn.networks import Dpn
from hushgate_trainer.dpn.recipe import Recipe

DATA_FILE = "data.npz"
CHECKPOINT = "dpn.pt"
LEARNING_RATE = 3e-3
FROZEN_LEARNING_RATE = 3e-4
WEIGHT_DECAY = 0.05
VALIDATION_EPISODES = 20
# Episodes shrink until all but this share of the classes can take part.
LEFT_OUT_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Trained:
    recipe: Recipe
    dataset: Dataset
    model: Dpn
    history: loop.History

    @property
    def modality(self) -> str:
        return "face" if self.recipe.models else "image"


def train_dpn(run: Path, recipe: Recipe, tell: Tell) -> Trained:
    is_resumed = runs.is_begun(run, "dpn", recipe)
    if is_resumed and (run / DATA_FILE).exists():
        dataset = Dataset.load(run / DATA_FILE)
    else:
        dataset = _read(recipe, tell)
        runs.begin(run, "dpn", recipe)
        dataset.save(run / DATA_FILE)
    shots = shots_for(recipe, dataset)
    ways = int((dataset.train.sizes > shots).sum())
    if shots < recipe.shots or ways < recipe.ways:
        tell(
            f"The data allows {min(ways, recipe.ways)}-way {shots}-shot episodes, not "
            f"{recipe.ways}-way {recipe.shots}-shot; they were shrunk."
        )
    if ways < len(dataset.train):
        tell(f"{len(dataset.train) - ways} classes have too few images and are left out.")
    return fit(recipe, dataset, run / CHECKPOINT)


def load_dpn(run: Path) -> Trained:
    recipe, dataset = runs.recipe_of(run, "dpn", Recipe), Dataset.load(run / DATA_FILE)
    model = Dpn(recipe, dataset.train.items, shots_for(recipe, dataset))
    return Trained(recipe, dataset, model, loop.load_weights(model, run / CHECKPOINT))


def fit(recipe: Recipe, dataset: Dataset, checkpoint: Path) -> Trained:
    torch.manual_seed(recipe.seed)
    model = Dpn(recipe, dataset.train.items, shots_for(recipe, dataset))
    if not list(model.parameters()):  # A prototypical network on frozen features.
        return Trained(recipe, dataset, model.eval(), loop.History())
    bits = episodes.FROZEN_FACE_SUBSET_BITS if recipe.models else episodes.SUBSET_BITS

    def step(random: np.random.Generator) -> torch.Tensor:
        augment = recipe.objective == "collision"
        episode = episodes.run_episode(model, dataset.train, recipe.ways, random, augment=augment)
        return episodes.loss(episode, recipe, bits)

    def validate() -> dict[str, float]:
        random, rows = np.random.default_rng(recipe.seed), []
        for _ in range(min(VALIDATION_EPISODES, len(dataset.val))):
            episode = episodes.run_episode(model, dataset.val, recipe.ways, random)
            score = episodes.log_chances(episode, recipe, bits).exp().mean().item()
            gap = objectives.gap(episode.query).mean().item()
            rows.append((score, episodes.accuracy(episode, recipe), gap))
        return dict(zip(("score", "accuracy", "gap"), np.mean(rows, axis=0).tolist(), strict=True))

    is_tuning = recipe.models and recipe.objective == "collision"
    rate = FROZEN_LEARNING_RATE if is_tuning else LEARNING_RATE
    schedule = loop.Schedule(recipe.episodes, rate, recipe.seed, WEIGHT_DECAY, recipe.patience)
    history = loop.train(model, step, schedule, checkpoint, validate)
    return Trained(recipe, dataset, model.cpu(), history)


def shots_for(recipe: Recipe, dataset: Dataset) -> int:
    """A class gives K images and a query, and each split needs two such classes."""
    usual = np.quantile(dataset.train.sizes, LEFT_OUT_SHARE, method="lower")
    seconds = (np.sort(part.sizes)[-2] for part in (dataset.train, dataset.val, dataset.test))
    return min(recipe.shots, int(min(usual, *seconds)) - 1)


def _read(recipe: Recipe, tell: Tell) -> Dataset:
    read = partial(read_dataset, Path(recipe.data), seed=recipe.seed, tell=tell)
    if recipe.models is None:
        return read(partial(shrink, side=recipe.side, colour=recipe.colour))
    encoder = FaceEncoder(Path(recipe.models))
    dataset = read(lambda pixels: encoder.encode(Frame(pixels), enrolling=False).features[0])
    return replace(dataset, encoder_hash=encoder.hash)
