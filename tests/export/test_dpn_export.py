import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from hushgate import RefusedError, Site
from hushgate.capture import Frame
from hushgate.encode.image import ImageEncoder, shrink
from hushgate_trainer.dpn.dataset import Dataset
from hushgate_trainer.dpn.train import DATA_FILE, load_dpn
from hushgate_trainer.evaluation import hashed
from tests.support import shared
from tests.workstation import export, glyph, lenient_image_site, train, write_glyphs

WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from hushgate.cli import main; main()"


def test_unseen_classes_enrol_and_verify_without_torch(glyph_bundle, tmp_path):
    def hushgate(*words):
        command = [sys.executable, "-c", WITHOUT_TORCH, "--site", "site", *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    write_glyphs(tmp_path / "new", range(300, 305), copies=6)
    probes = [
        path.rename(f"{path.parent.name}.png") for path in sorted(Path("new").glob("*/5.png"))
    ]
    lenient_image_site("bundle").close()
    assert "5.00% of strangers" in hushgate("init", "--modality", "image", "--models", "bundle")
    hushgate("enroll", "--from-dir", "new")
    lines = hushgate("verify", "--each", "--json", *probes).splitlines()
    assert [json.loads(line)["person"] for line in lines] == [path.stem for path in probes]
    with Site("site") as site:
        assert sum(bool(site.verify(glyph(number, 0))) for number in range(400, 420)) <= 3
        assert site.verify(np.full((64, 64), 255, np.uint8)).reason == "blank"


def test_the_agent_gives_the_trainers_bits(glyph_run, glyph_bundle):
    model, encoder = load_dpn(glyph_run).model, ImageEncoder(glyph_bundle)
    pictures = [glyph(300, copy) for copy in range(3)]
    small = torch.from_numpy(np.stack([shrink(one, 28, False) for one in pictures]))
    expected = model(model.features(small).mean(0, keepdim=True)).detach().numpy()
    found = encoder.enrolment_code([encoder.encode(Frame(one), enrolling=True) for one in pictures])
    assert np.allclose(found, expected, atol=1e-4)


def test_the_manifest_describes_the_model_and_names_no_class_or_path(glyph_run, glyph_bundle):
    manifest = json.loads((glyph_bundle / "manifest.json").read_text())
    assert manifest["preprocessing"] == {"side": 28, "colour": False}
    assert manifest["data"]["train"] == {"classes": 140, "images": 980}
    assert manifest["calibration"]["image/everyday/1"]["comparisons"] > 0
    assert all(str(glyph_run.parent).encode() not in f.read_bytes() for f in glyph_bundle.iterdir())


def test_export_repeats_but_never_replaces_other_models(glyph_run, glyph_bundle, monkeypatch):
    monkeypatch.setattr(hashed, "CALIBRATION_CLASSES", 4)  # Calibration is most of an export.
    assert "Made the signing key" in export(f"{glyph_run} --out again").output
    assert "Made the signing key" not in export(f"{glyph_run} --out again").output
    assert Path("user-data/hushgate/signing.key").stat().st_mode & 0o077 == 0
    Path("again/head.onnx").write_bytes(b"in use")
    assert export(f"{glyph_run} --out again").exit_code == 2
    assert Path("again/head.onnx").read_bytes() == b"in use"


@pytest.mark.slow
def test_a_head_on_the_face_models_enrols_and_verifies(face_models, people, stranger, tmp_path):
    for number in range(1, 13):
        (folder := tmp_path / f"data/{number}").mkdir(parents=True)
        for photo in sorted(shared(f"data/faces/orl/s{number}").iterdir())[:4]:
            (folder / photo.name).symlink_to(photo)
    trained = train(f"dpn data --out run --models {face_models} --episodes 30").stdout
    assert "fixed hyperplanes" in trained
    assert trained.splitlines()[-1].startswith("Verdict: too few to tell.")
    evaluated = train("evaluate run --episodes 2 --baseline-episodes 0 --sweep-episodes 0").stdout
    assert evaluated.splitlines()[-7:] == trained.splitlines()[-7:]
    assert "uncalibrated" in export("run --out bundle").output
    with pytest.raises(RefusedError, match="Too few people"):
        Site.init("site", modality="face", models="bundle")
    with Site.init(
        "site", modality="face", walk_up=True, models="bundle", allow_unproven=True
    ) as site:
        with Site.init("plain", modality="face", walk_up=True, models=face_models) as plain:
            assert plain.matcher().settings.hash != site.matcher().settings.hash
        name, photos, _ = people[0]
        site.enroll(name, photos)
        assert (site.verify(photos[0]).person, site.verify(stranger).person) == (name, None)


@pytest.mark.outside
@pytest.mark.slow
def test_a_tiny_omniglot_model_knows_characters_of_unseen_alphabets(monkeypatch):
    # Twice what a measured calibration needs. Hashing all 172 classes takes most of a minute.
    monkeypatch.setattr(hashed, "CALIBRATION_CLASSES", 2 * hashed.MIN_CALIBRATION_CLASSES)
    monkeypatch.setattr(hashed, "CALIBRATION_QUERIES", 2)
    monkeypatch.setattr("hushgate_trainer.dpn.train.VALIDATION_EPISODES", 4)
    assert train(f"dpn {shared('data/omniglot')} --out run --episodes 150").exit_code == 0
    assert export("run --out bundle").exit_code == 0
    dataset = Dataset.load(Path("run", DATA_FILE))
    assert [len(one) for one in (dataset.train, dataset.val, dataset.test)] == [4112, 688, 1692]
    characters = dataset.test.items.reshape(-1, 20, 28, 28)[dataset.test.unturned[::85]]
    with lenient_image_site("bundle") as site:
        for number, drawings in enumerate(characters):
            site.enroll(str(number), list(drawings[:5]), allow_similar=True)
        answers = [
            site.verify(drawing).person == str(number)
            for number, drawings in enumerate(characters)
            for drawing in drawings[5:]
        ]
    assert np.mean(answers) > 0.5
