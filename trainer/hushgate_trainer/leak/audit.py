"""Trains shadow models on data sets of known imbalance, and attacks them."""

from dataclasses import dataclass

import numpy as np
import torch

from hushgate_trainer.aliases import Array, ProgressCallback
from hushgate_trainer.intervals import estimate
from hushgate_trainer.leak import paper_network, views
from hushgate_trainer.leak.attack import ATTACKERS, attack
from hushgate_trainer.leak.data_sets import DataSets, Sampler
from hushgate_trainer.leak.design import Attacks, Design, Finding, Remedy
from hushgate_trainer.leak.known_leak import attack_known_leak
from hushgate_trainer.mps import fitting
from hushgate_trainer.mps.model import Mps, baseline
from hushgate_trainer.mps.records import Records, equal_shares

MAX_HELD_OUT = 2000
# Limits a batch's intermediate values, and so its memory.
MAX_VALUES = 2**24


@dataclass(frozen=True, eq=False)
class ShadowModels:
    """What attackers see of each model, and its accuracy on held-out rows, by the view's name."""

    seen: dict[str, Array]
    accuracy: dict[str, Array]


class Audit:
    def __init__(self, records: Records, design: Design, progress: ProgressCallback) -> None:
        self._records, self._design = records, design
        self._pool, held = records.split()
        self._held = np.random.default_rng(0).permutation(held)[:MAX_HELD_OUT]
        self.sampler = Sampler(records, self._pool, design, progress)
        self._steps = fitting.steps_for(records.recipe, self.sampler.rows)
        self._whole = records.encode(self._pool, None, progress)
        self._without = records.encode(self._pool, design.column, lambda message: None)

    def study(self, imbalance: int, remedy: Remedy) -> Finding:
        models = self.train(imbalance, remedy)
        shuffles = self._design.shuffles * (imbalance == self._design.remedy_imbalance)
        attacks = {
            name: {
                one: attack(values, self.sampler.majorities, one, shuffles * (name in views.PUBLIC))
                for one in ATTACKERS
            }
            for name, values in models.seen.items()
        }
        accuracy = {name: estimate(one.mean(axis=1)) for name, one in models.accuracy.items()}
        return Finding(imbalance, remedy, accuracy[views.RAW], accuracy.get(views.NETWORK), attacks)

    def positive_control(self) -> Attacks:
        recipe, sites = self._records.recipe, self._whole.inputs.shape[1]
        width = views.weights(Mps(sites, recipe.bond, len(self._records.classes))).shape[1]
        return attack_known_leak(self._design, width, recipe.seed)

    def train(self, imbalance: int, remedy: Remedy) -> ShadowModels:
        design, recipe = self._design, self._records.recipe
        sets = self.sampler.draw(imbalance)
        sites = (self._without if remedy == "forget" else self._whole).inputs.shape[1]
        torch.manual_seed(recipe.seed + imbalance)
        values = fitting.BATCH * sites * recipe.bond**2 * design.models * design.data_sets
        batches = [self._train_mps(part, remedy) for part in sets.parts(1 + values // MAX_VALUES)]
        if design.paper_networks and remedy == "none":
            values = self.sampler.rows * max(sites, design.paper_networks) * design.data_sets
            parts = sets.parts(1 + values // MAX_VALUES)
            batches = [*map(self._train_paper_networks, parts), *batches]
        return ShadowModels(
            self._by_set([one.seen for one in batches]),
            self._by_set([one.accuracy for one in batches]),
        )

    def _train_mps(self, sets: DataSets, remedy: Remedy) -> ShadowModels:
        """Train these sets' models as one batch, with the baselines that are trained alike."""
        records, design, held = self._records, self._design, self._held
        table, labels, rows = self.sampler.assemble(
            self._without if remedy == "forget" else self._whole, sets
        )
        if remedy == "forget":
            random, sides = np.random.default_rng(records.recipe.seed), self.sampler.side
            kept = [equal_shares(sides[one], random) for one in sets.donors]
            rows = np.take_along_axis(rows, np.array(kept), axis=1)
        rows = rows.repeat(design.models, axis=0)
        sites, classes = table.inputs.shape[1], len(records.classes)
        privacy = None
        if remedy == "privacy":
            privacy = fitting.plan_privacy(design.epsilon, None, self.sampler.rows, self._steps)
        mps, network = Mps(sites, records.recipe.bond, classes, len(rows)), None
        models: dict[str, torch.nn.Module] = {views.RAW: mps}
        if remedy == "none" and not design.paper_networks:
            models[views.NETWORK] = network = baseline(sites, classes, len(rows))
        accuracy = {}
        for name, model in models.items():
            fitting.fit(model, table, labels, rows, self._steps, privacy)
            accuracy[name] = (fitting.predict(model, table, held) == labels[held]).mean(axis=1)
        seen = views.network_views(network) if network else {}
        return ShadowModels(seen | views.mps_views(mps, only_public=remedy != "none"), accuracy)

    def _train_paper_networks(self, sets: DataSets) -> ShadowModels:
        table, labels, rows = self.sampler.assemble(self._whole, sets)
        inputs = paper_network.one_hot(table, self._pool)
        network = paper_network.fit(
            inputs,
            labels,
            len(self._records.classes),
            rows.repeat(self._design.paper_networks, axis=0),
            np.random.default_rng(0).permutation(self._pool)[: paper_network.VALIDATION_ROWS],
        )
        is_right = fitting.classify(network, inputs[self._held]) == labels[self._held]
        seen = views.network_views(network, paper_network.pairs(table))
        return ShadowModels(seen, {views.NETWORK: is_right.mean(axis=1)})

    def _by_set(self, batches: list[dict[str, Array]]) -> dict[str, Array]:
        joined = {
            name: np.concatenate([batch[name] for batch in batches if name in batch])
            for name in dict.fromkeys(name for batch in batches for name in batch)
        }
        sets = self._design.data_sets
        return {name: one.reshape(sets, -1, *one.shape[1:]) for name, one in joined.items()}
