"""Liveness graphs that are built from the makers' weight files."""

import pickle
import shutil

import cv2
import numpy as np
import pytest

from hushgate import SiteError
from hushgate.encode.face import liveness
from hushgate.encode.face.download import LIVENESS_MODELS, MINIFASNET_V2
from hushgate.encode.face.liveness import liveness_files, read_liveness_graphs
from hushgate.encode.face.minifasnet import read_weights
from hushgate.encode.runtime import Network
from tests.support import shared


@pytest.mark.outside
def test_built_graphs_agree_with_an_independent_export():
    built = read_liveness_graphs(shared("models/minivision"))
    exported = read_liveness_graphs(shared("models/liveness"))
    assert [scale for scale, _ in built] == [scale for scale, _ in exported] == [2.7, 4.0]
    frames = sorted(shared("data/faces/nuaa").glob("*/*/*/*"))[::100]
    pictures = [cv2.resize(cv2.imread(str(path)), (80, 80)) for path in frames]
    batches = [one.transpose(2, 0, 1)[None].astype(np.float32, order="C") for one in pictures]
    assert len(batches) > 5
    for (_, ours), (_, theirs) in zip(built, exported, strict=True):
        logits = [[one.run(batch)[0] for batch in batches] for one in map(Network, (ours, theirs))]
        assert np.allclose(*logits, atol=1e-3)


@pytest.mark.outside
def test_a_weight_file_with_another_hash_is_never_unpickled(tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr(liveness, "read_weights", opened.append)
    content = (shared("models/minivision") / MINIFASNET_V2.file).read_bytes()
    (tmp_path / MINIFASNET_V2.file).write_bytes(content + b"\0")
    with pytest.raises(SiteError, match="sha256"):
        read_liveness_graphs(tmp_path)
    assert opened == []


def test_the_unpickler_loads_no_other_code():
    with pytest.raises(pickle.UnpicklingError, match="print"):
        read_weights(pickle.dumps(print))


@pytest.mark.outside
def test_weight_files_may_lie_beside_face_models_and_yield_to_onnx_exports(tmp_path):
    for source in ("sface", "minivision"):
        for path in shared(f"models/{source}").iterdir():
            shutil.copyfile(path, tmp_path / path.name)
    assert list(liveness_files(tmp_path)) == [model.file for model in LIVENESS_MODELS]
    (tmp_path / "2.7_own.onnx").write_bytes(b"graph")
    assert not any(name.endswith(".pth") for name in liveness_files(tmp_path))


def test_an_onnx_model_needs_its_crop_scale(tmp_path):
    (tmp_path / "model.onnx").write_bytes(b"graph")
    with pytest.raises(SiteError, match="crop scale"):
        read_liveness_graphs(tmp_path)
