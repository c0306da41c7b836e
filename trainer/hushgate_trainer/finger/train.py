"""Trains the enhancer, then the DPN on the minutiae that the agent finds in its output."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from hushgate.support.files import write_private
from hushgate_trainer import loop, runs, shards
from hushgate_trainer.finger import enhancer_data, minutia_data
from hushgate_trainer.finger.networks import Enhancer, MinutiaNetwork
from hushgate_trainer.finger.recipe import Recipe
from hushgate_trainer.objectives import collision_loss

CROPS_PER_STEP = 10
ENHANCER_LEARNING_RATE = 5e-3
CLASSES_PER_EPISODE = 160
DPN_LEARNING_RATE = 8e-3
DPN_WEIGHT_DECAY = 0.05
# Hashing only the surest subsets makes a long subset collide like a random one of this length.
EFFECTIVE_BITS = 25
GENUINE_WEIGHT = 1.2


def train_finger(run: Path, recipe: Recipe) -> None:
    runs.begin(run, "finger", recipe)
    train_dpn(run, recipe, train_enhancer(run, recipe))


def train_enhancer(run: Path, recipe: Recipe) -> Enhancer:
    torch.manual_seed(recipe.seed)
    model = Enhancer().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    for number in range(recipe.enhancer_rounds):
        _enhancer_round(model, run, recipe, number)
    return model


def _enhancer_round(model: Enhancer, run: Path, recipe: Recipe, number: int) -> None:
    seed = [recipe.seed, 2 * number + 1]  # The DPN's fingers take 2.
    fingers = shards.generate(
        enhancer_data.make_pairs, recipe.enhancer_fingers, seed, run / "enhancer-data"
    )
    stacks = [stack for finger in fingers for stack in finger.values()]

    def step(random: np.random.Generator) -> torch.Tensor:
        crops = torch.from_numpy(enhancer_data.draw_crops(stacks, CROPS_PER_STEP, random))
        crops = crops.to(loop.device())
        with loop.fast_arithmetic():
            clean = model(crops[:, :2].contiguous(memory_format=torch.channels_last))
        # Squared error makes the output fade where the input leaves the ridges in doubt.
        return torch.nn.functional.mse_loss(clean.float(), crops[:, 2:])

    schedule = loop.Schedule(recipe.enhancer_steps, ENHANCER_LEARNING_RATE, recipe.seed)
    name = "enhancer" if number + 1 == recipe.enhancer_rounds else f"enhancer-{number + 1}"
    loop.train(model, step, schedule, run / f"{name}.pt")


def train_dpn(run: Path, recipe: Recipe, enhancer: Enhancer) -> MinutiaNetwork:
    graph = run / "enhancer.onnx"
    write_private(graph, enhancer.to_onnx())
    make = partial(minutia_data.make_charts, graph)
    fingers = list(shards.generate(make, recipe.dpn_fingers, [recipe.seed, 2], run / "dpn-data"))
    torch.manual_seed(recipe.seed)
    model = MinutiaNetwork().to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def step(random: np.random.Generator) -> torch.Tensor:
        episode = minutia_data.draw_episode(fingers, CLASSES_PER_EPISODE, random)
        support, query, owners = (torch.from_numpy(part).to(loop.device()) for part in episode)
        with loop.fast_arithmetic():
            patches = torch.cat([support, query]).contiguous(memory_format=torch.channels_last)
            features = model.body(patches)
        # Neighbours on one finger share their surroundings, and a hit between them does no harm.
        strangers = owners[:, None] != owners
        support, query = features.float().chunk(2)
        return collision_loss(support, query, strangers, EFFECTIVE_BITS, GENUINE_WEIGHT)

    schedule = loop.Schedule(recipe.dpn_episodes, DPN_LEARNING_RATE, recipe.seed, DPN_WEIGHT_DECAY)
    loop.train(model, step, schedule, run / "dpn.pt")
    return model
