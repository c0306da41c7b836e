"""The positive control: the paper's leak from raw cores, for the audit's attackers to find."""

import numpy as np
import torch

from hushgate.tabular.columns import NO, YES, Schema
from hushgate_trainer.aliases import Array
from hushgate_trainer.leak import views
from hushgate_trainer.leak.attack import ATTACKERS, attack
from hushgate_trainer.leak.design import Attacks, Design
from hushgate_trainer.mps import fitting
from hushgate_trainer.mps.model import Mps
from hushgate_trainer.mps.records import Encoded

# The paper's set-up: five columns, bond 2, and 20 epochs of 1,000 rows at a constant rate.
ROWS = 1000
BOND = 2
STEPS = 200
COMMONER_SHARE = 0.8
# How much each column of yes or no adds to the log-odds of the target.
EFFECTS = np.array([2.5, 1.5, 0, 1, 0.5])
HIDDEN = 2
MODELS_AT_ONCE = 500


def attack_known_leak(design: Design, width: int, seed: int) -> Attacks:
    """Attack as many models as the audit has, with the leak among as many values as theirs."""
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    majorities = np.arange(design.data_sets) % 2
    parts = np.array_split(majorities, 1 + design.data_sets * design.models // MODELS_AT_ONCE)
    cores = np.vstack([_raw_cores(part, design.models, random) for part in parts if len(part)])
    noise = random.normal(size=(len(cores), max(0, width - cores.shape[1])))
    seen = np.hstack([cores, noise]).reshape(design.data_sets, design.models, -1)
    return {one: attack(seen, majorities, one, design.shuffles) for one in ATTACKERS}


def _raw_cores(majorities: Array, models: int, random: np.random.Generator) -> Array:
    """Train `models` on a made-up table for each majority, and return each model's cores."""
    is_yes = random.random((len(majorities), ROWS, len(EFFECTS))) < 0.5
    is_yes[..., HIDDEN] = (np.arange(ROWS) < COMMONER_SHARE * ROWS) == majorities[:, None]
    is_yes = is_yes.reshape(-1, len(EFFECTS))
    labels = ((is_yes - 0.5) @ EFFECTS > random.logistic(size=len(is_yes))).astype(np.int64)
    inputs = np.where(is_yes, YES, NO).astype(np.float32)
    table = Encoded(Schema((), "", ()), inputs, np.ones(len(EFFECTS), bool))
    rows = np.arange(len(labels)).reshape(-1, ROWS).repeat(models, axis=0)
    mps = Mps(len(EFFECTS), BOND, 2, len(rows))
    fitting.fit(mps, table, labels, rows, STEPS, anneal=False)
    return views.weights(mps)
