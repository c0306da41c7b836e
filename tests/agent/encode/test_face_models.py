"""Face model folders, and the graph of the block-quantised SFace."""

import hashlib
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest

from hushgate.encode.face import models
from hushgate.encode.face.download import SFACE, YUNET
from hushgate.encode.face.models import read_face_models
from hushgate.encode.onnx_graphs import repair_block_quantised
from hushgate.encode.runtime import Network
from tests.support import shared


@pytest.fixture
def folder(tmp_path):
    shutil.copy(shared("models/sface") / YUNET.file, tmp_path)
    return tmp_path


@pytest.mark.outside
def test_the_rewritten_sface_gives_the_published_graphs_output():
    content = (shared("models/sface") / SFACE.file).read_bytes()
    published = onnx.load_from_string(content)
    del published.graph.input[1:]
    plain = onnxruntime.InferenceSession(published.SerializeToString())
    picture = np.random.default_rng(0).uniform(0, 255, (1, 3, 112, 112)).astype(np.float32)
    expected = plain.run(None, {"data": picture})[0]
    assert np.allclose(Network(content).run(picture)[0], expected, atol=1e-4)


def test_graphs_that_run_as_they_are_stay_as_they_are(face_models):
    sface = (shared("models/sface") / SFACE.file).read_bytes()
    runnable = [path.read_bytes() for path in face_models.glob("*.onnx")]
    assert not any(map(repair_block_quantised, [*runnable, repair_block_quantised(sface)]))


@pytest.mark.outside
def test_sface_needs_no_description_and_has_its_own_cosine_under_any_name(folder):
    shutil.copy(shared("models/sface") / SFACE.file, folder)
    bare = read_face_models(folder)
    assert bare.hash == read_face_models(shared("models/sface")).hash
    assert bare.description.same_person_cosine == 0.363
    (folder / SFACE.file).rename(folder / "other.onnx")
    (folder / "face.toml").write_text('embedder = "other.onnx"')
    assert read_face_models(folder).description.same_person_cosine == 0.363
    (folder / "face.toml").write_text('embedder = "other.onnx"\nsame_person_cosine = 0.25')
    assert read_face_models(folder).description.same_person_cosine == 0.25


def test_an_unknown_embedder_keeps_the_general_cosine(face_models):
    assert read_face_models(face_models).description.same_person_cosine == 0.25


@pytest.mark.outside
def test_the_float_file_stays_in_use_beside_the_quantised_one(folder, monkeypatch):
    stand_in = b"the float SFace"
    cosine = models.SAME_PERSON_COSINES[models.FLOAT_SFACE_SHA256]
    monkeypatch.setitem(models.SAME_PERSON_COSINES, hashlib.sha256(stand_in).hexdigest(), cosine)
    (folder / models.FLOAT_SFACE_FILE).write_bytes(stand_in)
    alone = read_face_models(folder)
    shutil.copy(shared("models/sface") / SFACE.file, folder)
    assert read_face_models(folder) == alone
    assert (alone.embedder, alone.description.same_person_cosine) == (stand_in, 0.363)
