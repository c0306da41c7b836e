"""The liveness models that `init` pins, at a kiosk, at its gates and in a backup."""

import shutil
import tomllib
from pathlib import Path

import pytest

from hushgate import Site, SiteError
from hushgate.encode.face.download import LIVENESS_MODELS, MINIFASNET_V2
from tests import fleet
from tests.support import shared

HASHES = {model.file: model.sha256 for model in LIVENESS_MODELS}


@pytest.fixture
def weights(tmp_path):
    (tmp_path / "weights").mkdir()
    for name in HASHES:
        shutil.copyfile(shared("models/minivision") / name, tmp_path / "weights" / name)
    return tmp_path / "weights"


@pytest.fixture
def site(face_models, weights):
    with Site.init(
        "site", modality="face", walk_up=True, models=face_models, liveness=weights
    ) as site:
        yield site


def test_init_pins_them_in_a_table_of_their_own(site, weights, run):
    assert run("init", "--modality", "finger", "--walk-up").exit_code == 0
    written = tomllib.loads((site.folder / "site.toml").read_text())
    assert written["liveness"] == {"models": str(weights), "sha256": HASHES}
    assert "gate" not in written
    face, finger = run("models", "--json").lines
    assert face["liveness"] == {"folder": str(weights), "sha256": HASHES}
    assert "liveness" not in finger and MINIFASNET_V2.sha256[:16] in run("models").stdout


def test_a_running_site_takes_up_other_models(site, run):
    config = site.device.config
    liveness, matchers = config.liveness(), config.matchers()
    assert config.liveness() is liveness and config.matchers() is matchers
    assert run("init", "--liveness", shared("models/liveness")).exit_code == 0
    assert config.liveness() not in (None, liveness) and config.matchers() is not matchers
    assert all(name.endswith(".onnx") for name in site.settings.liveness.sha256)


@pytest.mark.parametrize("change", ["altered", "removed", "added"])
def test_changed_files_are_a_site_problem(site, weights, run, change):
    if change == "removed":
        (weights / MINIFASNET_V2.file).unlink()
    else:
        (weights / (MINIFASNET_V2.file if change == "altered" else "1_x.onnx")).write_bytes(b"x")
    with pytest.raises(SiteError) as caught:
        site.device.config.liveness()
    assert caught.value.reason == "liveness_changed"
    for result in (run("models"), run("init", "--modality", "face", "--walk-up")):
        assert result.exit_code == 4 and "--liveness DIR" in result.stderr


def test_the_gate_tables_folder_comes_first(site, weights, run):
    fleet.set_tables(site, gate={"liveness": str(shared("models/liveness"))})
    shutil.rmtree(weights)
    assert site.device.config.liveness() is not None
    assert "gate.liveness comes before" in run("init", "--modality", "face", "--walk-up").stdout


def test_a_bad_folder_changes_nothing(site, tmp_path, run):
    before = (site.folder / "site.toml").read_bytes()
    (folder := tmp_path / "other").mkdir()
    assert run("init", "--liveness", folder).exit_code == 4
    (folder / "2.7_x.onnx").write_bytes(b"not a graph")
    assert run("init", "--liveness", folder).exit_code == 4
    shutil.copyfile(min(shared("models/liveness").glob("*.onnx")), folder / "2.7_x.onnx")
    (folder / "2.7_x.onnx").rename(folder / "2.7_x y.onnx")
    assert "cannot be sent to a gate" in run("init", "--liveness", folder).stderr
    assert run("init", "--modality", "finger", "--walk-up", "--liveness", folder).exit_code == 2
    assert run("init").exit_code == 2
    assert (site.folder / "site.toml").read_bytes() == before


def test_gates_get_them_once_and_drop_those_that_were_replaced(site, stick, run):
    with fleet.pair(site, "front", stick) as gate:
        first = gate.settings.liveness_folder(gate.folder)
        assert first.is_relative_to(gate.folder) and gate.device.config.liveness() is not None
        assert len(fleet.update_for(site, gate)) < MINIFASNET_V2.size
        run("init", "--liveness", shared("models/liveness"))
        assert not site.gates()[0].up_to_date
        assert fleet.round_trip(site, gate) and site.gates()[0].up_to_date
        assert gate.settings.liveness.sha256 == site.settings.liveness.sha256
        assert gate.device.config.liveness() is not None and not first.exists()


def test_a_backup_holds_them_or_says_that_it_does_not(site, weights, run):
    assert run("backup", "whole", input=fleet.PASSPHRASE).exit_code == 0
    shutil.rmtree(weights)
    assert "liveness models are left out" in run("backup", "part", input=fleet.PASSPHRASE).output
    assert run("restore", Path("whole"), site="new", input=fleet.PASSPHRASE).exit_code == 0
    with Site("new") as restored:
        assert restored.settings.liveness.sha256 == HASHES
        assert restored.device.config.liveness() is not None
