import json
import os
import re
import subprocess
import sys

import pytest

from hushgate import RefusedError, Site, UsageError
from hushgate.support.paths import BUNDLED_MODELS
from tests.support import FINGERS


def impressions(*fingers):
    return [path for finger in fingers for path in sorted((FINGERS / "enrol" / finger).iterdir())]


def probe(finger):
    return FINGERS / f"probe/{finger}-1.png"


@pytest.mark.slow
def test_recorded_fixtures_give_their_expected_decisions(run):
    assert run("init", "--modality", "finger", "--walk-up").exit_code == 0
    assert run("enroll", "--from-dir", FINGERS / "enrol").exit_code == 0
    lines = run("verify", "--each", "--json", FINGERS / "probe").lines
    found = {os.path.basename(one["source"]): [one["decision"], one["person"]] for one in lines}
    assert found == json.loads((FINGERS / "expected.json").read_text())


def test_the_bundled_model_is_small_and_pinned_without_a_path(finger_site):
    assert sum(path.stat().st_size for path in (BUNDLED_MODELS / "finger-2").iterdir()) < 5e6
    assert finger_site.settings.encoders[0].models == "bundled:finger-2"
    report = finger_site.doctor()
    assert report
    assert report.expectations[0].calibrated


def test_labelled_fingers_are_added_and_replaced_one_at_a_time(run):
    run("init", "--modality", "finger", "--walk-up")
    assert run("enroll", "Ana", "--which", "left-thumb", *impressions("loop")).exit_code == 0
    assert run("enroll", "Ana", "--which", "Right-Index", *impressions("whorl")).exit_code == 0
    again = ("enroll", "Ana", "--which", "left-thumb", *impressions("arch"))
    assert run(*again).exit_code == 5
    assert run(*again, "--replace").exit_code == 0
    assert "(right-index, left-thumb)" in run("list").stdout
    assert [run("verify", probe(one)).exit_code for one in ("loop", "whorl", "arch")] == [1, 0, 0]


def test_fingers_mixed_in_one_enrolment_each_get_a_credential(tmp_path):
    with Site.init(tmp_path / "site", modality="finger", walk_up=True) as site:
        images = impressions("loop", "whorl", "arch")
        site.enroll(
            "Ana", [*images[::2], *images[1::2]], which=["left-index", "left-ring", "finger-2"]
        )
        assert len(site.list()[0].credentials) == 3
        assert {site.verify(probe(one)).person for one in ("loop", "whorl", "arch")} == {"Ana"}
        with pytest.raises(RefusedError, match="already enrolled as Ana"):
            site.enroll("Bo", impressions("tented-arch", "whorl"), which=["left-ring", "finger-2"])
        site.revoke("Ana")
        assert site.store.families() == {}


def test_a_site_with_both_modalities(run, finger_site, face_models, people):
    (_, photos, probes), (_, other_photos, _) = people[:2]
    assert run("init", "--modality", "face", "--walk-up", "--models", face_models).exit_code == 0
    assert run("verify", probe("loop")).exit_code == 2
    assert run("enroll", "loop", "--modality", "face", *photos).exit_code == 0
    assert run("verify", "--modality", "finger", probe("loop")).exit_code == 0
    assert run("verify", "--face", probes[0], "--finger", probe("loop")).exit_code == 0
    assert run("verify", "--face", probes[0], "--finger", probe("whorl")).exit_code == 1
    both = ("enroll", "Bo", "--face", other_photos[0], "--finger")
    assert run(*both, probe("whorl")).exit_code == 5
    assert "Bo" not in run("list").stdout
    assert run(*both, FINGERS / "probe/stranger-loop.png").exit_code == 0
    assert "Bo  (finger, face)" in run("list").stdout.replace("face, finger", "finger, face")
    with Site(finger_site.folder) as site, pytest.raises(UsageError):
        site.enroll("Cy", face=photos, which="left-thumb")


@pytest.mark.slow
def test_the_demo_needs_no_torch_or_network_and_leaves_nothing(tmp_path):
    script = """
import sys
sys.modules["torch"] = None
sys.addaudithook(lambda event, _: event == "socket.connect" and sys.exit("used the network"))
from hushgate.cli import main
main(["demo"])
"""
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    private, walk_up = done.stdout.split("$ hushgate init --modality finger --walk-up")
    for words in ("Recognised Ana", "stranger.png: no match", "Cancelled badge 1 of Ana"):
        assert words in private
    assert private.count("The thief gets nothing") == 3
    assert re.search(r"Chidi's print: \d\d+ hits.*The record confirms", walk_up)
    assert not list(tmp_path.glob("hushgate*"))
    assert not (tmp_path / "user-data").exists()
