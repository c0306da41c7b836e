"""Exports an MPS that was trained on a table."""

from dataclasses import asdict
from pathlib import Path

import msgspec
import numpy as np

from hushgate.encode.bundle import Manifest
from hushgate.tabular.columns import NO, YES
from hushgate.tabular.model import MPS_FILE
from hushgate_export.canonical_graph import canonical_graph
from hushgate_trainer.mps.model import paper_features
from hushgate_trainer.mps.train import load_mps

PARITY_ROWS = 1000


def export_table(run: Path) -> tuple[Manifest, dict[str, bytes]]:
    recipe, result, cores = load_mps(run)
    is_category = np.concatenate([column.is_category for column in result.schema.columns])
    # Made-up rows: the run keeps no real one.
    uniform = np.random.default_rng(0).random((PARITY_ROWS, len(is_category)))
    inputs = np.where(is_category, np.where(uniform < 0.5, NO, YES), uniform).astype(np.float32)
    found = canonical_graph(cores, result.centre, paper_features, inputs)
    training: dict[str, object] = {"canonical_form": found.form, "bonds": found.bonds}
    metrics: dict[str, object] = {"parity": {MPS_FILE: found.parity}}
    if recipe.forget:
        training["forgotten"] = recipe.forget
    if result.privacy:
        # An accuracy would be a second release, which epsilon does not cover.
        training |= asdict(result.privacy)
    else:
        metrics["accuracy"] = round(result.accuracy.mean, 3)
        metrics["baseline_accuracy"] = round(result.baseline_accuracy.mean, 3)
    manifest = Manifest(
        kind="table",
        preprocessing=msgspec.to_builtins(result.schema),
        data={"name": "a table", "rows, about": int(float(f"{result.rows:.1g}"))},
        training=training,
        metrics=metrics,
    )
    return manifest, {MPS_FILE: found.graph}
