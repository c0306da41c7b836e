"""Exports a fingerprint run."""

from pathlib import Path

import numpy as np

from hushgate.encode.bundle import Manifest
from hushgate.encode.finger.encoder import DPN_FILE, ENHANCER_FILE
from hushgate.encode.finger.minutiae import enhancer_input
from hushgate.encode.finger.patches import chart, cut_patches
from hushgate.encode.finger.pipelines import NEWEST
from hushgate.encode.runtime import Network
from hushgate_export.parity import check_parity
from hushgate_trainer import loop, runs
from hushgate_trainer.finger.networks import Enhancer, MinutiaNetwork
from hushgate_trainer.finger.recipe import Recipe
from hushgate_trainer.prints import grow_master, press

PARITY_PRINTS = 4


def export_finger(run: Path) -> tuple[Manifest, dict[str, bytes]]:
    enhancer, dpn = Enhancer(), MinutiaNetwork()
    loop.load_weights(enhancer, run / "enhancer.pt")
    loop.load_weights(dpn, run / "dpn.pt")
    graphs = {ENHANCER_FILE: enhancer.to_onnx(), DPN_FILE: dpn.to_onnx()}
    random, network = np.random.default_rng(0), Network(graphs[ENHANCER_FILE])
    prints = [press(grow_master(random), random, 0.3).pixels for _ in range(PARITY_PRINTS)]
    readings = [NEWEST.read(network, pixels) for pixels in prints]
    levels = [enhancer_input(one.grey) for one in readings]
    patches = [cut_patches(chart(one.ridges, one.minutiae), NEWEST.grid) for one in readings]
    parity = {
        ENHANCER_FILE: check_parity(enhancer, graphs[ENHANCER_FILE], levels),
        DPN_FILE: check_parity(dpn, graphs[DPN_FILE], patches),
    }
    recipe = runs.recipe_of(run, "finger", Recipe)
    manifest = Manifest(
        kind="finger",
        preprocessing={"pipeline": NEWEST.name},
        data={"name": "synthetic prints", "fingers": recipe.dpn_fingers},
        training={"objective": "collision", "episodes": recipe.dpn_episodes},
        metrics={"parity": parity},
    )
    return manifest, graphs
