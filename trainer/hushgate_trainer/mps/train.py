"""Trains one MPS on a table, beside the baseline network."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import torch

from hushgate.errors import UsageError
from hushgate.support.files import replacing
from hushgate.tabular.columns import Schema
from hushgate_trainer import runs
from hushgate_trainer.aliases import Array, ProgressCallback
from hushgate_trainer.intervals import Estimate, estimate
from hushgate_trainer.mps import fitting
from hushgate_trainer.mps.canonical import Cores
from hushgate_trainer.mps.model import Mps, baseline
from hushgate_trainer.mps.recipe import Recipe
from hushgate_trainer.mps.records import MIN_ROWS, Records, equal_shares, read_records

CORES_FILE = "raw-cores.npz"
RESULT_FILE = "result.json"


@dataclass(frozen=True)
class Result:
    schema: Schema
    centre: int
    rows: int
    held_out: int
    accuracy: Estimate
    baseline_accuracy: Estimate
    commonest_class_share: float
    privacy: fitting.Privacy | None


def train_mps(run: Path, recipe: Recipe, progress: ProgressCallback) -> Result:
    if recipe.forget and recipe.epsilon:
        problem = (
            "--forget keeps a row according to the others, which --epsilon cannot account for."
        )
        raise UsageError("bad_options", problem, "Use one of them; --ignore only drops a column.")
    runs.is_begun(run, "mps", recipe)
    records = read_records(recipe, progress)
    (rows, held), labels = records.split(), records.labels
    if recipe.forget:
        rows = _evened(records, rows, recipe.forget, progress)
    table, steps = (
        records.encode(rows, recipe.forget, progress),
        fitting.steps_for(recipe, len(rows)),
    )
    privacy = None
    if recipe.epsilon:
        privacy = fitting.plan_privacy(recipe.epsilon, recipe.delta, len(rows), steps)
    torch.manual_seed(recipe.seed)
    sites, classes = table.inputs.shape[1], len(records.classes)
    mps, network = Mps(sites, recipe.bond, classes), baseline(sites, classes)
    fitting.fit(mps, table, labels, rows[None], steps, privacy)
    fitting.fit(network, table, labels, rows[None], steps)
    ours, theirs = (
        estimate(fitting.predict(m, table, held)[0] == labels[held]) for m in (mps, network)
    )
    commonest = float(np.bincount(labels[held]).max() / len(held))
    result = Result(
        table.schema, mps.centre, len(rows), len(held), ours, theirs, commonest, privacy
    )
    runs.begin(run, "mps", recipe)
    (run / RESULT_FILE).unlink(missing_ok=True)
    with replacing(run / CORES_FILE) as temporary, temporary.open("wb") as file:
        np.savez(file, *(core.detach()[0].numpy() for core in mps.cores))
    runs.write_json(run / RESULT_FILE, result)
    return result


def _evened(records: Records, rows: Array, column: str, progress: ProgressCallback) -> Array:
    random = np.random.default_rng(records.recipe.seed)
    kept = rows[equal_shares(records.groups(column)[rows], random)]
    if len(kept) < MIN_ROWS:
        problem = f"A value of {column} is so rare that equal shares leave {len(kept)} rows."
        raise UsageError("bad_table", problem, "Merge or remove its rarest values, or add rows.")
    progress(f"Kept {len(kept):,} of {len(rows):,} rows, so that {column} has equal shares.")
    return kept


def load_mps(run: Path) -> tuple[Recipe, Result, Cores]:
    recipe = runs.recipe_of(run, "mps", Recipe)
    try:
        result = msgspec.json.decode((run / RESULT_FILE).read_bytes(), type=Result)
        with np.load(run / CORES_FILE) as saved:
            return recipe, result, [saved[name].astype(np.float64) for name in saved.files]
    except Exception:  # NumPy raises many types for a damaged file.
        problem = f"{run} is unfinished or damaged."
        raise UsageError("unfinished_run", problem, "Run the training again.") from None
