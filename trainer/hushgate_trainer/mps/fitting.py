"""Fits a batch of models, each to its own rows, with or without differential privacy."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy
from tqdm import trange

from hushgate.errors import UsageError
from hushgate.tabular.columns import NO
from hushgate_trainer.aliases import Array
from hushgate_trainer.mps import secure_random
from hushgate_trainer.mps.model import Mps
from hushgate_trainer.mps.recipe import Recipe
from hushgate_trainer.mps.records import Encoded

BATCH = 100
EPOCHS = 20
STEPS = (600, 4000)
MPS_LEARNING_RATE = 0.1
BASELINE_LEARNING_RATE = 0.02
MAX_GRADIENT_NORM = 1.0
USUAL_DELTA = 1e-5
ROWS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Privacy:
    epsilon: float
    delta: float
    noise_multiplier: float
    accountant: str = "Opacus, RDP"


def steps_for(recipe: Recipe, rows: int) -> int:
    return recipe.steps or int(np.clip(EPOCHS * rows // BATCH, *STEPS))


def plan_privacy(epsilon: float, delta: float | None, rows: int, steps: int) -> Privacy:
    from opacus.accountants import RDPAccountant
    from opacus.accountants.utils import get_noise_multiplier

    delta, rate = delta or min(USUAL_DELTA, 0.1 / rows), min(BATCH / rows, 1)
    accountant = RDPAccountant()
    with warnings.catch_warnings(action="ignore"):  # The search passes through loose bounds.
        try:
            noise = get_noise_multiplier(
                target_epsilon=epsilon, target_delta=delta, sample_rate=rate, steps=steps
            )
        except ValueError:
            problem = f"The accountant cannot show an epsilon as small as {epsilon}."
            raise UsageError("bad_epsilon", problem, "Raise it.") from None
        accountant.history = [(noise, rate, steps)]
        return Privacy(float(accountant.get_epsilon(delta)), delta, noise)


def fit(
    model: nn.Module,
    table: Encoded,
    labels: Array,
    rows: Array,
    steps: int,
    privacy: Privacy | None = None,
    *,
    anneal: bool = True,
) -> None:
    """Fit model i to rows[i]. No gradient crosses between models."""
    inputs, answers = _inputs_for(model, table), torch.from_numpy(labels)
    own_rows = torch.from_numpy(rows)
    (models, size), is_mps = rows.shape, isinstance(model, Mps)
    # Every core's step adds to the product's change, so a long chain takes shorter steps.
    rate = MPS_LEARNING_RATE * min(1, 5 / inputs.shape[1]) if is_mps else BASELINE_LEARNING_RATE
    spread = 2 * NO * torch.from_numpy(table.is_category) * is_mps
    optimiser = torch.optim.Adam(model.parameters(), rate, fused=True)
    for step in trange(steps, desc="training", mininterval=2, leave=False, delay=2):
        if anneal:
            optimiser.param_groups[0]["lr"] = rate * (1 + math.cos(math.pi * step / steps)) / 2
        if privacy:
            places, counted = secure_random.poisson_sample(models, size, BATCH / size)
        else:
            places = torch.randint(size, (models, BATCH))
        chosen = own_rows.gather(1, places)
        batch = inputs[chosen]
        # Seeded jitter would go by a row's place in the batch, which other rows can change.
        jitter = secure_random.uniform(*batch.shape) if privacy else torch.rand(batch.shape)
        batch += spread * (jitter - 0.5)
        if privacy:
            _set_private_gradients(model, batch, answers[chosen], counted, privacy)
        else:
            optimiser.zero_grad()
            torch.autograd.backward(_losses(model(batch), answers[chosen]).sum() / BATCH)
        optimiser.step()


def predict(model: nn.Module, table: Encoded, rows: Array) -> Array:
    """Return each model's predicted class for each of the rows."""
    return classify(model, _inputs_for(model, table)[rows])


def classify(model: nn.Module, inputs: torch.Tensor) -> Array:
    """Return each model's predicted class for each row of the inputs."""
    models = len(next(model.parameters()))
    parts = torch.split(inputs, max(1, ROWS_AT_ONCE // models))
    with torch.no_grad():
        return np.hstack([model(one.expand(models, -1, -1)).argmax(-1).numpy() for one in parts])


def _inputs_for(model: nn.Module, table: Encoded) -> torch.Tensor:
    """Return the model's inputs. The baseline takes centred values and plain indicators."""
    if isinstance(model, Mps):
        return torch.from_numpy(table.inputs)
    return torch.from_numpy(2 * np.where(table.is_category, table.inputs.round(), table.inputs) - 1)


def _losses(logits: torch.Tensor, answers: torch.Tensor) -> torch.Tensor:
    return cross_entropy(logits.mT, answers, reduction="none")


def _set_private_gradients(
    model: nn.Module,
    batch: torch.Tensor,
    answers: torch.Tensor,
    counted: torch.Tensor,
    privacy: Privacy,
) -> None:
    """Set DP-SGD gradients. Each row uses a copy of its model, so its gradient is clipped alone."""
    copies = {
        name: one.detach().repeat_interleave(batch.shape[1], 0).requires_grad_()
        for name, one in model.named_parameters()
    }
    logits = torch.func.functional_call(model, copies, batch.flatten(0, 1)[:, None])
    loss = _losses(logits, answers.reshape(-1, 1)).sum()
    gradients = [
        one.reshape(*counted.shape, -1) for one in torch.autograd.grad(loss, list(copies.values()))
    ]
    norms = torch.cat(gradients, -1).norm(dim=-1)
    shares = counted * (MAX_GRADIENT_NORM / norms).clamp(max=1)
    for parameter, gradient in zip(model.parameters(), gradients, strict=True):
        noise = secure_random.normal(*parameter.shape) * privacy.noise_multiplier
        clipped = (shares[:, None] @ gradient).view(parameter.shape)
        # The sum is taken in float64, and only then rounded.
        parameter.grad = ((clipped + MAX_GRADIENT_NORM * noise) / BATCH).float()
