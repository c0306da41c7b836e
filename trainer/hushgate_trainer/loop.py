"""Runs every training loop: seeded, resumable after a kill, and on a GPU if there is one."""

import copy
import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from hushgate.errors import UsageError
from hushgate.support.files import replacing

# Draws one batch with the generator and returns its loss.
Step = Callable[[np.random.Generator], torch.Tensor]
# Measures the model on held-out data. A higher "score" is better.
Validate = Callable[[], dict[str, float]]

WARM_UP_SHARE = 0.04
STEPS_PER_CHECKPOINT = 100
MAX_GRADIENT_NORM = 1.0
VALIDATIONS = 20
MIN_INTERVAL = 50


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    seed: int
    weight_decay: float = 0.01
    # Training stops after this many validations without a better score.
    patience: int = VALIDATIONS

    def rate(self, number: int) -> float:
        done = (number + 1) / self.steps
        share = min(done / WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2 + 0.005)
        return self.learning_rate * share


@dataclass
class History:
    losses: list[float] = field(default_factory=list)
    validations: list[dict[str, float]] = field(default_factory=list)
    finished: bool = False

    @property
    def since_best(self) -> int:
        """Return the number of validations since the best one. In a tie, the latest is best."""
        return int(np.argmax([one["score"] for one in reversed(self.validations)]))

    @property
    def best(self) -> dict[str, float]:
        return self.validations[-1 - self.since_best]


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fast_arithmetic() -> torch.autocast:
    """Use bfloat16 if the processor has it. Emulating it would be far slower than float32."""
    kind = device().type
    has_it = (
        torch.cuda.is_bf16_supported() if kind == "cuda" else torch.cpu._is_avx512_bf16_supported()
    )
    return torch.autocast(kind, torch.bfloat16, enabled=has_it)


def load_weights(model: torch.nn.Module, checkpoint: Path) -> History:
    """Load a finished run's best weights."""
    saved = _read(checkpoint) if checkpoint.is_file() else None
    if saved is None or not saved["history"]["finished"]:
        raise UsageError(
            "unfinished_run", f"{checkpoint} is missing or unfinished.", "Run the training again."
        )
    _load_state(model, saved["best"] or saved["model"], checkpoint)
    model.eval()
    return History(**saved["history"])


def train(
    model: torch.nn.Module,
    step: Step,
    schedule: Schedule,
    checkpoint: Path,
    validate: Validate | None = None,
) -> History:
    """Train, resuming from the checkpoint, and leave the model with its best weights."""
    model.to(device()).train()
    trained = [one for one in model.parameters() if one.requires_grad]
    optimiser = torch.optim.AdamW(trained, weight_decay=schedule.weight_decay, fused=True)
    history, best = History(), None
    if checkpoint.exists():
        saved = _read(checkpoint)
        if saved["schedule"] != asdict(schedule):
            raise UsageError(
                "other_run",
                f"{checkpoint} was started with other settings: {saved['schedule']}.",
                "Give those again, or choose another --out.",
            )
        _load_state(model, saved["model"], checkpoint)
        optimiser.load_state_dict(saved["optimiser"])
        history, best = History(**saved["history"]), saved["best"]
    losses, interval = history.losses, max(MIN_INTERVAL, schedule.steps // VALIDATIONS)
    with tqdm(
        desc=checkpoint.stem, total=schedule.steps, initial=len(losses), mininterval=2
    ) as bar:
        while not history.finished:
            optimiser.param_groups[0]["lr"] = schedule.rate(len(losses))
            # A generator for each step makes a resumed run equal an unbroken one.
            loss = step(np.random.default_rng([schedule.seed, len(losses)]))
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(trained, MAX_GRADIENT_NORM)
            optimiser.step()
            losses.append(loss.item())
            history.finished = len(losses) == schedule.steps
            if validate and (history.finished or len(losses) % interval == 0):
                model.eval()
                with torch.no_grad():
                    history.validations.append({"step": len(losses), **validate()})
                model.train()
                best = best if history.since_best else copy.deepcopy(model.state_dict())
                history.finished |= history.since_best >= schedule.patience
            if history.finished or len(losses) % STEPS_PER_CHECKPOINT == 0:
                latest = history.validations[-1] if history.validations else {}
                recent = np.mean(losses[-STEPS_PER_CHECKPOINT:])
                shown = {name: value for name, value in latest.items() if name != "step"}
                bar.set_postfix({"loss": recent, **shown}, refresh=False)
                state = {"model": model.state_dict(), "optimiser": optimiser.state_dict()}
                progress = {"best": best, "schedule": asdict(schedule), "history": asdict(history)}
                with replacing(checkpoint) as temporary:
                    torch.save(state | progress, temporary)
            bar.update()
    return load_weights(model, checkpoint)


def _load_state(model: torch.nn.Module, weights: dict[str, Any], checkpoint: Path) -> None:
    try:
        model.load_state_dict(weights)
    except RuntimeError:
        raise UsageError(
            "other_run",
            f"{checkpoint} holds another network, perhaps from another version of Hushgate.",
            "Use the version that trained it, or train again with another --out.",
        ) from None


def _read(checkpoint: Path) -> dict[str, Any]:
    try:
        # Tensors and numbers only, so no pickled code runs.
        saved = torch.load(checkpoint, "cpu", weights_only=True)
        return {key: saved[key] for key in ("model", "optimiser", "best", "schedule", "history")}
    except Exception:  # torch raises many types for a damaged or foreign file.
        raise UsageError(
            "bad_checkpoint",
            f"{checkpoint} is damaged, or holds more than tensors and numbers.",
            "Delete it and train again.",
        ) from None
