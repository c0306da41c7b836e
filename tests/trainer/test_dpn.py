import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

from hushgate import UsageError
from hushgate.encode.image import shrink
from hushgate_trainer.dpn import episodes
from hushgate_trainer.dpn.dataset import read_dataset
from hushgate_trainer.dpn.train import load_dpn
from tests.workstation import glyph, train, write_glyphs

SMALL = partial(shrink, side=16, colour=False)


def read(folder):
    return read_dataset(Path(folder), SMALL, 0, lambda message: None)


@pytest.mark.slow
def test_a_messy_small_folder_trains_and_says_what_it_did(tmp_path):
    data = write_glyphs(tmp_path / "data", range(5), copies=3)
    write_glyphs(data, [9], copies=1)
    (data / "notes.txt").write_text("mine")
    (data / "c0/broken.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    (data / "c1/.DS_Store").write_bytes(b"x")
    options = "--episodes 3 --shots 5 --objective paper --penalty 0.1"
    result = train(f"dpn data --out run {options}", curves=True)
    assert result.exit_code == 0
    for words in ("no enrolled people", "notes.txt", "broken.png", "class c9", "3-way 2-shot"):
        assert words in result.output
    assert ".DS_Store" not in result.output
    assert "discretisation gap" in result.output
    assert Path("run/curves.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("classes", [0, 1])
def test_too_little_data_is_refused_and_starts_no_run(tmp_path, classes):
    (tmp_path / "data").mkdir()
    write_glyphs(tmp_path / "data", range(classes))
    result = train("dpn data --out run")
    assert (result.exit_code, "DATA/<class>/<images>" in result.output) == (2, True)
    assert not Path("run").exists()


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    write_glyphs(tmp_path / "data", range(8), copies=2)
    command, calls, loss = "dpn data --episodes 110 --side 16 --out", [], episodes.loss

    def dies_once(*arguments):
        calls.append(None)
        if len(calls) == 105:
            raise KeyboardInterrupt
        return loss(*arguments)

    train(f"{command} whole")
    monkeypatch.setattr(episodes, "loss", dies_once)
    assert [train(f"{command} killed").exit_code for _ in range(2)] == [130, 0]
    assert len(calls) == 115
    whole, killed = (load_dpn(Path(run)).model.state_dict() for run in ("whole", "killed"))
    assert all(torch.equal(whole[name], killed[name]) for name in whole)


def test_a_zip_reads_like_its_folder_and_classes_are_held_out(tmp_path):
    write_glyphs(tmp_path / "data", range(20), copies=2)
    folder, zipped = read("data"), read(shutil.make_archive("data", "zip", "data"))
    assert np.array_equal(folder.train.items, zipped.train.items)
    parts = folder.train, folder.val, folder.test
    assert list(map(len, parts)) == [14, 3, 3]
    assert len({item.tobytes() for part in parts for item in part.items}) == 40


def test_published_splits_name_classes_and_turns(tmp_path):
    write_glyphs(tmp_path / "data/images/Latin", range(4), copies=2)
    (splits := tmp_path / "data/splits").mkdir()
    (splits / "train.txt").write_text("Latin/c0/rot000\r\n\r\nLatin/c0/rot090\r\n")
    (splits / "val.txt").write_text("Latin/c1\nLatin/c2\n")
    (splits / "test.txt").write_text("Latin/c3/rot000\nLatin/c3/rot180\n")
    dataset = read("data")
    assert np.array_equal(dataset.train.items[2], SMALL(np.rot90(glyph(0, 0)).copy()))
    assert (len(dataset.val.unturned), len(dataset.test.unturned)) == (2, 1)
    (splits / "val.txt").write_text("Latin/c1\nLatin/c0/rot180\n")
    with pytest.raises(UsageError, match="in both"):
        read("data")


def test_a_code_is_the_dense_layer_on_the_sum_of_k_features(tmp_path):
    write_glyphs(tmp_path / "data", range(4))
    train("dpn data --out run --episodes 1 --objective paper --shots 3")
    trained = load_dpn(Path("run"))
    features = trained.model.features(torch.from_numpy(trained.dataset.train.items[:3]))
    code = trained.model(features.mean(0))
    assert code.shape == (1024,)
    assert torch.allclose(code, trained.model.head(features.sum(0)), atol=1e-5)


@pytest.mark.slow
def test_the_papers_recipe_departs_from_it_unless_told_not_to_or_begun_without(tmp_path):
    write_glyphs(tmp_path / "data", range(5), copies=3)
    command = "dpn data --episodes 2 --objective paper --side 16 --out "
    options = {"usual": "", "still": " --no-augment", "plain": " --no-augment --distance-scale 1"}
    losses = set()
    for name, more in options.items():
        assert train(command + name + more).exit_code == 0
        losses.add(load_dpn(Path(name)).history.losses[0])
    assert len(losses) == len(options)
    settings = json.loads(Path("plain/run.json").read_text())
    del settings["recipe"]["augment"], settings["recipe"]["distance_scale"]
    Path("plain/run.json").write_text(json.dumps(settings))
    assert train(command + "plain").exit_code == 0
    assert "other settings: augment" in train(command + "plain --augment").output
    assert train("dpn data --out other --augment").exit_code == 2
