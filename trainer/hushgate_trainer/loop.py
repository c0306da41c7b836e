"""The one training loop: seeded, resumable after a kill, and on a GPU if there is one."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from hushgate.errors import UsageError
from hushgate.files import replacing

# Draws one batch with the generator and returns its loss.
Step = Callable[[np.random.Generator], torch.Tensor]

WARM_UP_SHARE = 0.04
STEPS_PER_CHECKPOINT = 100
MOST_GRADIENT_NORM = 1.0


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    seed: int
    weight_decay: float = 0.01


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_arithmetic() -> torch.autocast:
    """bfloat16 where the processor has it; emulating it would be far slower than float32."""
    kind = device().type
    has_it = (
        torch.cuda.is_bf16_supported() if kind == "cuda" else torch.cpu._is_avx512_bf16_supported()
    )
    return torch.autocast(kind, torch.bfloat16, enabled=has_it)


def load_weights(model: torch.nn.Module, checkpoint: Path) -> None:
    """Load a finished run. Checkpoints hold only tensors and numbers, so no pickled code runs."""
    saved = torch.load(checkpoint, "cpu", weights_only=True) if checkpoint.is_file() else None
    if saved is None or len(saved["losses"]) < saved["schedule"]["steps"]:
        raise UsageError(
            "unfinished_run", f"{checkpoint} is missing or unfinished.", "Run the training again."
        )
    model.load_state_dict(saved["model"])
    model.eval()


def train(model: torch.nn.Module, step: Step, schedule: Schedule, checkpoint: Path) -> list[float]:
    """Train to the end of the schedule, carrying on from the checkpoint. Returns every loss."""
    model.to(device()).train()
    optimiser = torch.optim.AdamW(
        model.parameters(), weight_decay=schedule.weight_decay, fused=True
    )
    losses: list[float] = []
    if checkpoint.exists():
        saved = torch.load(checkpoint, device(), weights_only=True)
        if saved["schedule"] != asdict(schedule):
            raise UsageError(
                "other_run",
                f"{checkpoint} was started with other settings: {saved['schedule']}.",
                "Give those again, or choose another --out.",
            )
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        losses = saved["losses"]
    remaining = range(len(losses), schedule.steps)
    bar = tqdm(remaining, checkpoint.stem, schedule.steps, initial=len(losses), mininterval=2)
    for number in bar:
        done = (number + 1) / schedule.steps
        rate = min(done / WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2 + 0.005)
        optimiser.param_groups[0]["lr"] = schedule.learning_rate * rate
        # A generator for each step makes a resumed run equal an unbroken one.
        loss = step(np.random.default_rng([schedule.seed, number]))
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(model.parameters(), MOST_GRADIENT_NORM)
        optimiser.step()
        losses.append(loss.item())
        if len(losses) % STEPS_PER_CHECKPOINT == 0 or len(losses) == schedule.steps:
            bar.set_postfix(loss=f"{np.mean(losses[-STEPS_PER_CHECKPOINT:]):.4f}", refresh=False)
            state = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
            with replacing(checkpoint) as draft:
                torch.save({**state, "schedule": asdict(schedule), "losses": losses}, draft)
    model.eval()
    return losses
