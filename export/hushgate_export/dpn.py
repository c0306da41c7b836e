"""Exports a DPN run: a whole image model, or a head with the frozen models under it."""

from dataclasses import asdict
from pathlib import Path

import msgspec
import numpy as np
import tomlkit
import torch

from hushgate.config.site import DEFAULT_STRANGER_RATE
from hushgate.encode.bundle import Manifest
from hushgate.encode.face.models import DESCRIPTION_FILE, read_face_models
from hushgate.encode.image import FEATURES_FILE, ImageEncoder
from hushgate.encode.runtime import HEAD_FILE
from hushgate.errors import SiteError
from hushgate.matching.encoder_versions import newest_scheme
from hushgate.matching.thresholds import scheme_name
from hushgate.policy.threshold import threshold
from hushgate_export.canonical_graph import canonical_graph
from hushgate_export.int8 import check_int8_suits, checked_int8
from hushgate_export.parity import check_parity
from hushgate_trainer.dpn.heads import CENTRE, MpsHead, quarters
from hushgate_trainer.dpn.train import load_dpn
from hushgate_trainer.evaluation.codes import Codes
from hushgate_trainer.evaluation.evaluate import read_evaluation
from hushgate_trainer.evaluation.face_heads import measure_head
from hushgate_trainer.evaluation.hashed import calibrate
from hushgate_trainer.onnx_graph import to_onnx

PARITY_IMAGES = 256
CALIBRATION_SHOTS = 3
SITE_SIZES = (1, 20, 100, 1000)


def export_dpn(run: Path, *, int8: bool = False) -> tuple[Manifest, dict[str, bytes]]:
    trained = load_dpn(run)
    if int8:
        check_int8_suits(trained)
    recipe, model, modality = trained.recipe, trained.model, trained.dataset.modality
    items = trained.dataset.val.items
    inputs = items[:: -(-len(items) // PARITY_IMAGES)].astype(np.float32)
    training: dict[str, object] = {"objective": recipe.objective, "head": recipe.head}
    training["episodes"], parity = len(trained.history.losses), {}
    if recipe.models is None:
        preprocessing: dict[str, object] = {"side": recipe.side, "colour": recipe.colour}
        files = {FEATURES_FILE: to_onnx(model.body, torch.from_numpy(inputs[:1]), free_axes=(0,))}
        parity[FEATURES_FILE] = check_parity(model.body, files[FEATURES_FILE], [inputs])
    else:
        frozen_files = _face_files if modality == "face" else _image_files
        preprocessing, files, found_hash = frozen_files(Path(recipe.models))
        if found_hash != trained.dataset.encoder_hash:
            problem = f"The models in {recipe.models} have changed since the head was trained."
            raise SiteError("model_changed", problem, "Put the originals back.")
    with torch.no_grad():
        features = model.features(torch.from_numpy(inputs))
    if isinstance(model.head, MpsHead):
        cores = model.head.whole_cores(model.lean)
        head = canonical_graph(cores, CENTRE, lambda x: quarters(x * model.shots), features.numpy())
        files[HEAD_FILE], training["canonical_form"] = head.graph, head.form
    else:
        files[HEAD_FILE] = to_onnx(model, features[:1], free_axes=(0,))
    parity[HEAD_FILE] = check_parity(model, files[HEAD_FILE], [features.numpy()])
    scheme = newest_scheme(modality, "everyday")
    metrics: dict[str, object] = {"validation": trained.history.best, "parity": parity}
    if found := read_evaluation(run):
        for column, hashed in zip(found.columns, found.quorum.accuracy, strict=True):
            metrics[f"test {column.task}"] = {
                "unhashed": asdict(column.unhashed),
                f"hashed over {found.quorum.subset_bits} bits": asdict(hashed),
            }
    verdict = None
    if modality == "face":
        measured = measure_head(run, trained)
        calibration, verdict = measured.calibration, measured.comparison.verdict
        metrics["against the default head"] = asdict(measured.comparison)
    elif int8:
        files[FEATURES_FILE], files[HEAD_FILE], calibration, comparison = checked_int8(
            trained, files[HEAD_FILE], scheme
        )
        training["precision"] = "int8"
        metrics = {"int8 on validation": comparison, "float model, not in this bundle": metrics}
    else:
        codes = Codes(model, trained.dataset.val)
        calibration = calibrate(codes, modality, scheme, CALIBRATION_SHOTS)
    manifest = Manifest(
        kind=modality,
        preprocessing=preprocessing,
        shots=model.shots,
        calibration={scheme_name(modality, scheme): calibration},
        thresholds={
            str(size): threshold(scheme, calibration, size, DEFAULT_STRANGER_RATE)
            for size in SITE_SIZES
        },
        verdict=verdict,
        data={"name": Path(recipe.data).name, **trained.dataset.describe()},
        training=training,
        metrics=metrics,
    )
    return manifest, files


def _image_files(folder: Path) -> tuple[dict[str, object], dict[str, bytes], str]:
    encoder, files = ImageEncoder(folder), {FEATURES_FILE: (folder / FEATURES_FILE).read_bytes()}
    return msgspec.to_builtins(encoder.preprocessing), files, encoder.hash


def _face_files(folder: Path) -> tuple[dict[str, object], dict[str, bytes], str]:
    models = read_face_models(folder)
    names = {"detector": "detector.onnx", "embedder": "embedder.onnx", "head": HEAD_FILE}
    description = msgspec.to_builtins(msgspec.structs.replace(models.description, **names))
    files = {
        DESCRIPTION_FILE: tomlkit.dumps(description).encode(),
        names["detector"]: models.detector,
        names["embedder"]: models.embedder,
    }
    return description, files, models.hash
