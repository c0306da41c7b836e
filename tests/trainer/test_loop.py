import os

import pytest
import torch

from hushgate import UsageError
from hushgate_trainer import loop

SCHEDULE = loop.Schedule(steps=250, learning_rate=0.05, seed=1)


def fit(checkpoint, stop_after=None, schedule=SCHEDULE):
    torch.manual_seed(0)
    model, calls = torch.nn.Linear(3, 1), []

    def step(random):
        if len(calls) == stop_after:
            raise KeyboardInterrupt
        calls.append(None)
        x = torch.from_numpy(random.normal(size=(8, 3))).float()
        return (model(x) - x.sum(1, keepdim=True)).square().mean()

    loop.train(model, step, schedule, checkpoint)
    return model.weight, len(calls)


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    unbroken, _ = fit(tmp_path / "a.pt")
    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "b.pt", stop_after=130)
    with pytest.raises(UsageError, match="unfinished"):
        loop.load_weights(torch.nn.Linear(3, 1), tmp_path / "b.pt")
    resumed, steps = fit(tmp_path / "b.pt")
    assert steps == 150
    assert torch.equal(resumed, unbroken)
    assert torch.allclose(resumed, torch.ones(1, 3), atol=0.02)


def test_training_stops_early_and_keeps_the_best_weights(tmp_path):
    model, scores, seen = torch.nn.Linear(1, 1), iter([0.2, 0.9, 0.5, 0.4, 1.0]), []

    def validate():
        seen.append(model.bias.item())
        return {"score": next(scores)}

    schedule = loop.Schedule(steps=1000, learning_rate=0.1, seed=0, patience=2)
    history = loop.train(model, lambda _: model.bias.sum(), schedule, tmp_path / "a.pt", validate)
    assert (len(history.losses), history.best) == (200, {"step": 100, "score": 0.9})
    assert model.bias.item() == seen[1] != seen[-1]


def test_a_checkpoint_cannot_run_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"model": MakesFolder()}, tmp_path / "a.pt")
    with pytest.raises(UsageError, match="more than tensors"):
        fit(tmp_path / "a.pt")
    assert not (tmp_path / "ran").exists()
