"""Tells a live face from a photo or a screen, with MiniFASNet weight files or ONNX graphs."""

import hashlib
import re
from pathlib import Path

import cv2
import numpy as np

from hushgate.encode.face.detect import Face
from hushgate.encode.face.download import LIVENESS_MODELS
from hushgate.encode.face.minifasnet import build_graph, read_weights
from hushgate.encode.runtime import Network, read_model
from hushgate.errors import SiteError
from hushgate.support.arrays import Pixels

SIDE = 80
LIVE_CLASS = 1

# Minivision's file names start with how much of the face's surroundings the model sees.
CROP_SCALE = re.compile(r"[1-9](\.\d+)?(?=_)")
ADVICE = (
    "A liveness folder holds Minivision's two .pth files, "
    "or ONNX models named like 2.7_80x80_MiniFASNetV2.onnx."
)


class Liveness:
    def __init__(self, folder: Path) -> None:
        self._models = [(scale, Network(graph)) for scale, graph in read_liveness_graphs(folder)]
        box = np.full(2, SIDE / 2, np.float32)
        self.score(np.zeros((SIDE, SIDE, 3), np.uint8), Face(box, box, box, 1))

    def score(self, rgb: Pixels, face: Face) -> float:
        """Return a score from 0 for an attack to 1 for a live face."""
        frame, chances = np.array(rgb.shape[1::-1]), []
        for context, network in self._models:
            # The models were trained on square boxes, and YuNet's are tall.
            extent = np.full(2, min(context * face.size, *frame))
            corner = np.maximum(np.minimum(face.centre - extent / 2, frame - extent), 0)
            (left, top), (right, bottom) = corner.astype(int), (corner + extent).astype(int)
            crop = cv2.resize(rgb[top:bottom, left:right], (SIDE, SIDE))
            bgr = crop.transpose(2, 0, 1)[None, ::-1].astype(np.float32, order="C")
            logits = network.run(bgr)[0].ravel()
            if len(logits) <= LIVE_CLASS or not np.isfinite(logits).all():
                raise SiteError("bad_model", "A liveness model's output is wrong.", ADVICE)
            odds = np.exp(logits - logits.max())
            chances.append(odds[LIVE_CLASS] / odds.sum())
        return float(np.mean(chances))


def read_liveness_graphs(folder: Path) -> list[tuple[float, bytes]]:
    """Return each model's crop scale and ONNX graph. A graph takes 1x3x80x80 BGR, from 0 to 255."""
    return [_graph(folder / name, content) for name, content in liveness_files(folder).items()]


def liveness_files(folder: Path) -> dict[str, bytes]:
    """Return the folder's liveness models by file name."""
    if not (paths := liveness_paths(folder)):
        raise SiteError("model_missing", f"{folder} has no liveness model.", ADVICE)
    return {path.name: read_model(path, ADVICE) for path in paths}


def liveness_paths(folder: Path) -> list[Path]:
    """Return the ONNX models, or failing those the weight files."""
    paths = sorted(folder.glob("[!.]*.onnx"))
    # Weight files may share a folder with the detector and the embedder.
    if not any(CROP_SCALE.match(path.name) for path in paths):
        return sorted(folder.glob("[!.]*.pth")) or paths
    return paths


def liveness_hashes(folder: Path) -> dict[str, str]:
    files = liveness_files(folder)
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def _graph(path: Path, content: bytes) -> tuple[float, bytes]:
    if not path.name.endswith(".pth"):
        return _crop_scale(path), content
    # A .pth file is a pickle, so only the published ones are ever opened.
    digest = hashlib.sha256(content).hexdigest()
    for model in LIVENESS_MODELS:
        if model.sha256 == digest:
            return _crop_scale(Path(model.file)), build_graph(read_weights(content))
    problem = f"{path} does not have the sha256 of either of Minivision's weight files."
    raise SiteError("bad_model", problem, ADVICE)


def _crop_scale(path: Path) -> float:
    if not (scale := CROP_SCALE.match(path.name)):
        raise SiteError("bad_model", f"{path} does not start with its crop scale.", ADVICE)
    return float(scale[0])
