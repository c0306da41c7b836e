"""A table bundle: damaged, or with a manifest that was changed and signed again."""

import os
from pathlib import Path
from random import Random

import msgspec
import numpy as np
from nacl.signing import SigningKey

from benchmarks.fuzz.harness import Case, Fault
from benchmarks.fuzz.mutate import mutate_bytes, mutate_encoded
from benchmarks.fuzz.sites import command, emptied
from hushgate.encode.bundle import (
    MANIFEST_FILE,
    SIGNATURE_FILE,
    SIGNED_LABEL,
    Manifest,
    check_bundle,
)
from hushgate.policy.threshold import Calibration, threshold
from hushgate.rcph import SCHEMES
from hushgate.tabular.columns import ModelColumn, Schema
from hushgate.tabular.model import MPS_FILE, TableModel
from hushgate_export.signing import write_bundle

SWOLLEN_SHARE, SWOLLEN_BYTES = 0.001, 600 * 2**20


def bundles(folder: Path) -> Case:
    bundle, key = folder / "bundle", SigningKey(bytes(32))
    columns = ModelColumn("age", knots=(0.0, 1.0, 90.0)), ModelColumn("kind", categories=("a", ""))
    manifest = Manifest(
        kind="table",
        preprocessing=msgspec.to_builtins(Schema(columns, "outcome", ("no", "yes"))),
        calibration={"scheme": Calibration(-2.0, 1.5, 1000, tuple(range(12)))},
        thresholds={"100": 3},
        metrics={"accuracy": 0.9},
    )
    signer = write_bundle(bundle, manifest, {MPS_FILE: _graph()}, key).signer
    seeds = {path.name: path.read_bytes() for path in sorted(bundle.iterdir())}

    def case(random: Random) -> bool:
        files, choice = dict(seeds), random.random()
        if is_signed := choice > 0.3:
            files[MANIFEST_FILE] = content = mutate_encoded(random, seeds[MANIFEST_FILE])
            files[SIGNATURE_FILE] = key.sign(SIGNED_LABEL + content).signature
        else:
            name = random.choice(list(seeds))
            files[name] = mutate_bytes(random, seeds[name])
        emptied(bundle)
        for name, content in files.items():
            (bundle / name).write_bytes(content)
        if choice < SWOLLEN_SHARE:
            (bundle / MANIFEST_FILE).write_bytes(seeds[MANIFEST_FILE])
            (bundle / SIGNATURE_FILE).write_bytes(seeds[SIGNATURE_FILE])
            os.truncate(bundle / MPS_FILE, SWOLLEN_BYTES)
        manifest = check_bundle(bundle, signer)
        if not is_signed and files != seeds:
            raise Fault("accepted a bundle that was changed after signing")
        command("models", bundle, *random.choice([[], ["--json"]]))
        for calibration in manifest.calibration.values():
            hits = threshold(random.choice(list(SCHEMES.values())), calibration, 100, 0.001)
            calibration.recognition_rate(hits)
            calibration.is_extrapolated(hits)
        TableModel(bundle).score([{"age": 30.0, "kind": "a"}, {"age": None}])
        return True

    return case


def _graph() -> bytes:
    from onnx import TensorProto, helper, numpy_helper  # Slow, and only this target needs it.

    inputs, logits = (helper.make_tensor_value_info(one, TensorProto.FLOAT, None) for one in "xy")
    weights = numpy_helper.from_array(np.ones((4, 2), np.float32), "w")
    node = helper.make_node("MatMul", ["x", "w"], ["y"])
    graph = helper.make_graph([node], "table", [inputs], [logits], [weights])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    return model.SerializeToString()
