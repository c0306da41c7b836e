import itertools
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from hushgate import HushgateError, Site, SiteError, UsageError
from hushgate.crypto.custody import read_key
from tests.support import FINGERS, copy_site

WORDS = "crème brûlée at the gate"
OTHER_WORDS = "another set of words"
PROBE = FINGERS / "probe/loop-1.png"

# The command line, killed just before its Nth flush, which follows each write, rename and removal.
DYING = """
import os, signal, sys
from hushgate.cli import main
from hushgate.crypto.custody import passphrase
passphrase.PASSES, passphrase.MEBIBYTES = 2, 64
left = int(sys.argv.pop(1))
def dying(call):
    def counted(*arguments, **options):
        global left
        if (left := left - 1) < 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return call(*arguments, **options)
    return counted
os.fsync = dying(os.fsync)
main()
"""


def code_in(output):
    return re.search(r"Recovery code: (\S+)", output)[1]


@pytest.fixture
def code(finger_site):
    return finger_site.seal_key("passphrase", passphrase=WORDS).recovery_code


def test_a_site_moves_through_every_custody_with_nobody_enrolling_again(
    run, finger_site, tpm, systemd_creds
):
    folder, present = finger_site.folder, ""
    for custody, options, says in (
        ("passphrase", [], "not protect a running gate"),
        ("tpm", ["--tpm-device", tpm.device], "copied disk, not a stolen gate"),
        ("systemd", ["--with-key", "host"], "not a copied disk"),
        ("systemd", ["--tpm-device", tpm.device], "(host+tpm2)"),
        ("state", [], "copy of the site's folder, not a copied disk"),
        ("file", [], "whoever copies both"),
    ):
        result = run("key", "seal", custody, *options, input=present + WORDS)
        assert result.exit_code == 0, result.output
        present = f"{WORDS}\n" if custody == "passphrase" else ""
        assert run("key", "show", "--json").lines[0]["kind"] == custody
        assert run("verify", "--json", PROBE, input=present).lines[0]["person"] == "loop"
        doctor = run("doctor", input=present)
        assert (doctor.exit_code, says in doctor.stdout) == (0, True), doctor.output
        stored = b"".join(path.read_bytes() for path in folder.iterdir())
        assert (finger_site.key.secret in stored) == (custody == "file")
        if custody != "file":
            assert code_in(result.stdout).encode() not in stored
            assert read_key(folder, recovery_code=code_in(result.stdout)) == finger_site.key
    assert sorted(path.name for path in folder.glob("site.*")) == ["site.key", "site.toml"]


def test_a_sealed_site_never_uses_a_stray_key_file(run, finger_site, code):
    (stray := finger_site.folder / "site.key").write_bytes(finger_site.key.secret)
    for given in ("", OTHER_WORDS, b"\xff\xfe\n"):
        result = run("list", input=given)
        assert (result.exit_code, "passphrase" in result.stderr) == (4, True)
    result = run("doctor", input=WORDS)
    assert (result.exit_code, "site.key lies beside" in result.stdout) == (4, True)
    assert run("key", "seal", "passphrase", input=f"{WORDS}\n{WORDS}").exit_code == 0
    assert not stray.exists()


def test_another_sites_key_is_not_overwritten(finger_site, code):
    (stray := finger_site.folder / "site.key").write_bytes(b"k" * 32)
    with pytest.raises(SiteError, match="not this site's key"):
        finger_site.seal_key("file")
    assert stray.read_bytes() == b"k" * 32


def test_the_plain_key_is_overwritten(finger_site):
    finger_site.seal_key("file")
    with (finger_site.folder / "site.key").open("rb") as old:
        finger_site.seal_key("passphrase", passphrase=WORDS)
        assert old.read() == bytes(32)


def test_a_linked_backup_is_spared_and_named(finger_site, tmp_path):
    finger_site.seal_key("file")
    os.link(finger_site.folder / "site.key", tmp_path / "backup")
    (note,) = finger_site.seal_key("passphrase", passphrase=WORDS).notes
    assert ("link" in note, (tmp_path / "backup").read_bytes()) == (True, finger_site.key.secret)


@pytest.mark.slow
def test_init_on_a_sealed_site_makes_no_key(run, finger_site, code):
    finger_site.close()
    for lost in ([], ["site.toml"], ["site.toml", "store.sqlite"]):
        for name in lost:
            (finger_site.folder / name).unlink()
        assert run("init", "--modality", "finger", "--walk-up").exit_code == 4
        assert run("init", "--modality", "finger", "--walk-up", input=WORDS).exit_code == 0
        assert not (finger_site.folder / "site.key").exists()
    asked = []
    with Site.init(
        finger_site.folder,
        modality="finger",
        walk_up=True,
        passphrase=lambda: asked.append(1) or WORDS,
    ) as site:
        assert (site.key, asked) == (finger_site.key, [1])


def test_a_new_site_does_not_ignore_a_passphrase(tmp_path):
    with pytest.raises(UsageError, match="seal_key"):
        Site.init(tmp_path / "new", modality="finger", walk_up=True, passphrase=WORDS)


def test_the_passphrase_is_the_first_line_however_its_accents_are_typed(run, code):
    decomposed = "cre\u0300me bru\u0302le\u0301e at the gate"
    assert run("person", "set", "loop", "--code", input=f"{decomposed}\r\n246813\n").exit_code == 0


def test_recovery_replaces_the_passphrase_and_the_code(run, finger_site, code):
    mistyped = code[:-1] + ("1" if code[-1] == "0" else "0")
    assert run("key", "recover", "file", input=mistyped).exit_code == 2
    loosely = code.lower().replace("-", " ").replace("0", "o")
    assert run("key", "recover", "passphrase", input=f"{loosely}\n{OTHER_WORDS}").exit_code == 0
    assert run("list", input=OTHER_WORDS).exit_code == 0
    assert run("list", input=WORDS).exit_code == 4
    assert run("key", "recover", "file", input=code).exit_code == 4


@pytest.mark.parametrize(
    "edit", [{"mebibytes": 1 << 20}, {"passes": 1 << 30}, {"salt": ""}, {"kind": "file"}]
)
def test_stored_costs_are_bounded_and_recovery_survives_them(finger_site, code, edit):
    path = finger_site.folder / "site.sealed"
    sealed = json.loads(path.read_text())
    sealed["custodian"] |= edit
    path.write_text(json.dumps(sealed))
    with pytest.raises(SiteError, match="damaged"):
        Site(finger_site.folder, passphrase=WORDS)
    assert read_key(finger_site.folder, recovery_code=code) == finger_site.key


def test_a_damaged_sealed_file_is_an_error(finger_site, code):
    path = finger_site.folder / "site.sealed"
    sealed = json.loads(path.read_text())
    edits = ({"format": 2}, {"wrapped": "", "recovery": "AAAA"})
    for text in ("", "[" * 9999, *(json.dumps(sealed | edit) for edit in edits)):
        path.write_text(text)
        for secret in ({"passphrase": WORDS}, {"recovery_code": code}):
            with pytest.raises(HushgateError):
                Site(finger_site.folder, **secret)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "target"), [("file", "passphrase"), ("passphrase", "file"), ("state", "state")]
)
def test_a_kill_at_any_step_of_a_move_loses_nothing(finger_site, tmp_path, source, target):
    finger_site.seal_key(source, passphrase=WORDS if source == "passphrase" else None)
    finger_site.close()
    for step in itertools.count():
        copy = copy_site if source == "state" else shutil.copytree
        folder = copy(finger_site.folder, tmp_path / str(step))
        command = [sys.executable, "-c", DYING, str(step), "--site", folder, "key", "seal", target]
        done = subprocess.run(command, input=WORDS, capture_output=True, encoding="utf-8")
        with Site(folder, passphrase=WORDS) as site:
            assert site.key == finger_site.key
            if target == site.key_custody().kind == "passphrase":
                assert read_key(folder, recovery_code=code_in(done.stdout)) == site.key
            site.seal_key("passphrase", passphrase=WORDS)
        assert not list(folder.glob("*site.key*"))
        if done.returncode != -9:
            break
    assert (done.returncode, step >= 3) == (0, True)
