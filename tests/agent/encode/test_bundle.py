import os
import shutil
import tracemalloc
from pathlib import Path

import cv2
import msgspec
import numpy as np
import onnx
import pytest

from hushgate import Site, SiteError
from hushgate.config.site import EncoderSettings, Settings
from hushgate.encode import bundle as bundle_module
from hushgate.encode.bundle import SIGNED_LABEL, Manifest, check_bundle
from hushgate.encode.image import ImageEncoder
from hushgate.encode.modalities import BUNDLED_FINGER_MODELS, MODALITIES
from hushgate.matching.loading import load_encoder
from hushgate_export.signing import signing_key, write_bundle
from tests.simulators.doorway import Feed, RunningGate
from tests.support import FINGERS
from tests.workstation import glyph


def signed_again(bundle, out):
    manifest = check_bundle(bundle)
    files = {name: (bundle / name).read_bytes() for name in manifest.files}
    return write_bundle(Path(out), manifest, files, signing_key(Path("other.key").absolute()))


def test_any_changed_byte_is_found(glyph_bundle, run):
    assert run("models", glyph_bundle, "--json").lines[0]["kind"] == "image"
    random = np.random.default_rng(0)
    for path in sorted(glyph_bundle.iterdir()):
        whole = path.read_bytes()
        damaged = [whole + b"\n", whole[:-1], b"", b"[" * 100_000]
        for at in random.integers(len(whole), size=60):
            flipped = whole[at] ^ 1 << random.integers(8)
            damaged.append(whole[:at] + bytes([flipped]) + whole[at + 1 :])
        for content in damaged:
            path.write_bytes(content)
            assert run("models", glyph_bundle).exit_code == 4
        path.unlink()
        os.mkfifo(path)
        assert run("models", glyph_bundle).exit_code == 4
        path.unlink()
        path.write_bytes(whole)
    (glyph_bundle / ".DS_Store").touch()
    assert run("models", glyph_bundle).exit_code == 0
    (glyph_bundle / "more.onnx").touch()
    assert "more.onnx was added" in run("models", glyph_bundle).output


def test_a_swollen_file_is_refused_without_being_loaded(tmp_path):
    bundle = tmp_path / "bundle"
    write_bundle(bundle, Manifest(kind="table"), {"a.onnx": b"a"}, signing_key(tmp_path / "key"))
    os.truncate(bundle / "a.onnx", 32 * 2**20)
    tracemalloc.start()
    try:
        with pytest.raises(SiteError, match="has changed"):
            check_bundle(bundle)
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_a_name_too_long_for_the_file_system_is_refused(tmp_path):
    bundle, key = tmp_path / "bundle", signing_key(tmp_path / "key")
    manifest = write_bundle(bundle, Manifest(kind="table"), {}, key)
    content = msgspec.json.encode(msgspec.structs.replace(manifest, files={"語" * 99: "0" * 64}))
    (bundle / "manifest.json").write_bytes(content)
    (bundle / "manifest.sig").write_bytes(key.sign(SIGNED_LABEL + content).signature)
    with pytest.raises(SiteError, match="not as it was signed"):
        check_bundle(bundle)


@pytest.mark.parametrize("signed", [True, False])
def test_loading_an_image_encoder_verifies_its_bundle_once(glyph_bundle, monkeypatch, signed):
    manifest, encoder = check_bundle(glyph_bundle), ImageEncoder(glyph_bundle)
    pinned = EncoderSettings("image", encoder.hash, "everyday", 1, str(glyph_bundle), signed)
    hashed, sha256 = [], bundle_module._sha256
    monkeypatch.setattr(bundle_module, "_sha256", lambda path: hashed.append(path) or sha256(path))
    load_encoder(pinned, Path(), Settings(format=1, signer=manifest.signer))
    assert sorted(path.name for path in hashed) == sorted(manifest.files)


def test_a_site_pins_its_first_signer(glyph_bundle, run):
    assert run("init", "--modality", "finger", "--walk-up").exit_code == 0
    assert run("init", "--modality", "image", "--walk-up", "--models", glyph_bundle).exit_code == 0
    signer = check_bundle(glyph_bundle).signer
    assert [line["signer"] for line in run("models", "--json").lines] == [None, signer]
    assert signed_again(glyph_bundle, "other").signer != signer
    assert run("models", "other").exit_code == 0
    assert run("models", "other", "--signer", signer).exit_code == 4
    refused = run("init", "--modality", "image", "--walk-up", "--models", "other")
    assert (refused.exit_code, "trusts only" in refused.output) == (4, True)
    signed_again(glyph_bundle, glyph_bundle)
    with Site("site") as site, pytest.raises(SiteError, match="trusts only"):
        site.verify(glyph(1, 1), modality="image")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"calibration": {}}, "uncalibrated"),
        ({"verdict": "worse"}, "worse than the default"),
        ({"verdict": "too few to tell"}, "Too few people"),
    ],
)
def test_an_unproven_bundle_is_installed_only_when_asked(glyph_bundle, run, change, words):
    manifest = msgspec.structs.replace(check_bundle(glyph_bundle), **change)
    files = {name: (glyph_bundle / name).read_bytes() for name in manifest.files}
    write_bundle(Path("weak"), manifest, files, signing_key(Path("key").absolute()))
    assert "unproven" not in run("models", glyph_bundle).output
    assert words in run("models", "weak").output
    init = "init", "--modality", "image", "--models", "weak"
    refused = run(*init)
    assert (refused.exit_code, words in refused.output, Path("site").exists()) == (5, True, False)
    assert run(*init, "--allow-unproven").exit_code == 0
    assert run(*init).exit_code == 0  # The site has it now.


def other_finger_models(name):
    """The default models, with another hash."""
    folder = shutil.copytree(BUNDLED_FINGER_MODELS, Path(name))
    graph = onnx.load(folder / "dpn.onnx")
    graph.doc_string = name
    onnx.save(graph, folder / "dpn.onnx")
    return folder


def install_finger_bundle(run):
    files = MODALITIES["finger"].files(other_finger_models("trained"))
    write_bundle(Path("own"), Manifest(kind="finger"), files, signing_key(Path("key").absolute()))
    words = "init", "--modality", "finger", "--models", "own", "--migrate", "--allow-unproven"
    assert run(*words).exit_code == 0


def test_a_site_goes_back_to_the_default_models_and_keeps_everyone(run):
    init = "init", "--modality", "finger"
    assert run(*init, "--walk-up").exit_code == 0
    assert run("enroll", "Ana", FINGERS / "probe/whorl-1.png").exit_code == 0
    install_finger_bundle(run)
    assert run("enroll", "Bo", FINGERS / "probe/loop-1.png").exit_code == 0
    assert "add --migrate" in run(*init, "--models", BUNDLED_FINGER_MODELS).output
    assert "Add --migrate" in run(*init, "--default-models").output
    for _ in range(2):
        assert run(*init, "--default-models", "--migrate").exit_code == 0
    with Site("site") as site:
        assert site.matcher().settings.model_folder(site.folder) == BUNDLED_FINGER_MODELS
        found = [site.verify(FINGERS / f"probe/{one}-1.png").person for one in ("whorl", "loop")]
    assert found == ["Ana", "Bo"]


def test_only_models_that_the_site_used_may_replace_a_bundle_unsigned(run):
    init = "init", "--modality", "finger", "--migrate", "--models"
    assert run(*init, other_finger_models("earlier")).exit_code == 0
    install_finger_bundle(run)
    # `trained` is the bundle with no signature.
    for folder in (other_finger_models("unknown"), "trained"):
        refused = run(*init, folder)
        assert (refused.exit_code, "--default-models" in refused.output) == (4, True)
    assert run(*init, "earlier").exit_code == 0
    assert [Path(line["folder"]).name for line in run("models", "--json").lines] == ["earlier"]


def test_init_names_a_missing_or_unfitting_bundle(glyph_bundle, run):
    assert "--models BUNDLE" in run("init", "--modality", "image", "--walk-up").output
    assert (
        "image bundle"
        in run("init", "--modality", "face", "--walk-up", "--models", glyph_bundle).output
    )
    assert not Path("site").exists()


@pytest.mark.parametrize(("allowed", "reason"), [(True, "image"), (False, "no_liveness")])
def test_a_gate_decides_once_on_each_thing_held_to_its_camera(glyph_bundle, allowed, reason):
    with Site.init("site", modality="image", walk_up=True, models=glyph_bundle) as site:
        site.enroll("Ana", [glyph(300, copy) for copy in range(3)])
    camera, empty = Feed(), np.full((240, 240), 250, np.uint8)
    with RunningGate(site.folder, camera, allow_photos=allowed) as gate:
        for shown in (None, 300, None, 401):
            view = empty if shown is None else cv2.resize(glyph(shown, 1), empty.shape)
            camera.hold(view, 0.8)
    assert (gate.decisions, gate.pulses) == ([reason, "not_recognised"], allowed)
