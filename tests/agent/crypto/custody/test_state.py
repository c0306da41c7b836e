"""The default custody: a key file in the owner's state folder."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from hushgate import Site, throw_away_folder
from hushgate.crypto.custody import has_key, read_key
from hushgate.crypto.custody.move import destroy_key
from hushgate.support import paths
from tests import fleet
from tests.agent.crypto.custody.test_moves import DYING, WORDS, code_in
from tests.support import file_bytes, key_file, site_bytes

INIT = ("init", "--modality", "finger")


@pytest.fixture(params=["init", "join", "restore"])
def making(request, kiosk, stick):
    """The words of a command that makes a site."""
    if request.param == "join":
        kiosk.invite("front", stick)
        return "pair", "join", stick
    if request.param == "restore":
        kiosk.seal_key("file")
        kiosk.backup("saved", WORDS)
        return "restore", "saved"
    return INIT


def secrets_in(folder, key):
    content = file_bytes(folder)
    return [one for one in (key.secret, key_file(folder).read_bytes()) if one in content]


def test_no_new_site_has_its_key_in_its_folder(run, making, key_folder):
    said = run(*making, site="new", input=WORDS).output
    code, new = code_in(said), Path("new")
    assert said.count(code) == 1
    assert not secrets_in(new, key := read_key(new, recovery_code=code))
    assert read_key(new) == key and code.encode() not in site_bytes(new)
    modes = [one.stat().st_mode & 0o777 for one in (key_folder.parent, key_folder, key_file(new))]
    assert (key_file(new).parent, modes) == (key_folder, [0o700, 0o700, 0o600])


@pytest.mark.slow
def test_a_kill_leaves_no_key_in_the_folder_and_no_code_unseen(run, tmp_path):
    for step in itertools.count():
        folder = tmp_path / str(step)
        command = [sys.executable, "-c", DYING, str(step), "--site", folder, *INIT]
        said = subprocess.run(command, capture_output=True, text=True).stdout
        left, had_key = file_bytes(folder), has_key(folder)
        again = run(*INIT, site=folder).stdout
        key = read_key(folder, recovery_code=code_in(said if had_key else again))
        assert key == read_key(folder) and key.secret not in left
        if had_key:
            break
    assert step >= 2


def test_python_returns_the_code_of_a_new_site_only(kiosk, stick):
    assert read_key(kiosk.folder, recovery_code=kiosk.recovery_code) == kiosk.key
    with Site.init(kiosk.folder, modality="finger") as again:
        assert again.recovery_code is None
    kiosk.invite("front", stick)
    joined = Site.join("gate", stick)
    assert read_key(Path("gate"), recovery_code=joined.recovery_code) == read_key(Path("gate"))
    assert joined.recovery_code not in repr(joined)
    kiosk.invite("front", stick)
    assert Site.join("gate", stick).recovery_code is None
    kiosk.backup("saved", WORDS)
    code = Site.restore("saved", "back", WORDS).recovery_code
    assert read_key(Path("back"), recovery_code=code) == read_key(Path("back")) == kiosk.key


def test_a_script_still_finds_the_pairing_code(run, kiosk, stick):
    kiosk.invite("front", stick)
    (code,) = re.findall(r"\d{4} \d{4} \d{4}", run("pair", "join", stick, site="gate").output)
    assert kiosk.pair(stick, code)
    kiosk.invite("back", stick)
    (line,) = run("pair", "join", stick, "--json", site="back").lines
    assert read_key(Path("back"), recovery_code=line["recovery_code"]) == read_key(Path("back"))


def test_a_copy_opens_only_with_the_key_file_or_the_code(run, kiosk, key_folder):
    shutil.copytree(kiosk.folder, "copy")
    assert run("list", site="copy").exit_code == 0
    key_folder.rename("out of reach")
    refused = run("list", site="copy")
    assert refused.exit_code == 4
    for way in (str(key_file(kiosk.folder)), "Put the key file back", "key recover", "backup"):
        assert way in refused.stderr
    assert "cannot find it" in run("key", "show", site="copy").stdout
    assert run(*INIT, site="copy").exit_code == 4
    assert run("key", "recover", "state", site="copy", input=kiosk.recovery_code).exit_code == 0
    assert "Ana" in run("list", site="copy").stdout


def test_it_opens_after_a_rename_another_home_or_a_moved_home(kiosk, key_folder, monkeypatch):
    moved = kiosk.folder.rename("moved")
    monkeypatch.setenv("XDG_STATE_HOME", os.path.abspath("other"))
    assert read_key(moved) == kiosk.key
    key_folder.parent.rename("other")
    assert read_key(moved) == kiosk.key


@pytest.mark.parametrize(
    ("state", "exit_code", "says"),
    [("site/state", 2, "inside the site"), ("link", 2, "inside the site"), ("file", 4, "write")],
)
def test_a_bad_state_folder_is_refused(run, tmp_path, monkeypatch, state, exit_code, says):
    Path("file").touch()
    Path("link").symlink_to("site")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / state))
    result = run(*INIT)
    assert (result.exit_code, os.listdir("site")) == (exit_code, [])
    assert says in result.stderr and "XDG_STATE_HOME" in result.stderr


def test_root_takes_the_owners_state_folder(monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", "relative, and so ignored")
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setattr(paths.pwd, "getpwuid", {7: SimpleNamespace(pw_dir="/home/ana")}.get)
    site = SimpleNamespace(stat=lambda: SimpleNamespace(st_uid=7))
    assert paths.state_folder(site) == Path("/home/ana/.local/state/hushgate")


def test_an_existing_plain_key_stays(run, kiosk, key_folder):
    kiosk.seal_key("file")
    assert "Recovery code" not in run(*INIT).output
    assert (kiosk.key_custody().kind, os.listdir(key_folder)) == ("file", [])


def test_each_move_and_rotation_erases_the_old_key_file(kiosk, key_folder):
    for move in (kiosk.rotate_key, lambda: kiosk.seal_key("state")):
        with key_file(kiosk.folder).open("rb") as old:
            assert read_key(kiosk.folder, recovery_code=move().recovery_code) == kiosk.key
            assert old.read() == bytes(32)
        assert list(key_folder.iterdir()) == [key_file(kiosk.folder)]
    kiosk.seal_key("passphrase", passphrase=WORDS)
    assert not os.listdir(key_folder)


def test_a_key_file_that_a_copy_shares_is_kept(kiosk):
    shared = key_file(kiosk.folder)
    with Site(shutil.copytree(kiosk.folder, "first")) as first:
        assert str(shared) in first.rotate_key().notes[0]
    assert read_key(kiosk.folder) == (key := kiosk.key)
    Site(shutil.copytree(kiosk.folder, "second")).close()
    assert "Erase it once" in kiosk.seal_key("passphrase", passphrase=WORDS).notes[0]
    assert read_key(Path("second")) == key


def test_a_damaged_seal_gets_no_other_file_erased(kiosk, tmp_path):
    (other := tmp_path / "notes").write_text("mine")
    sealed = json.loads((path := kiosk.folder / "site.sealed").read_text())
    sealed["custodian"]["path"] = str(other)
    path.write_text(json.dumps(sealed))
    destroy_key(kiosk.folder)
    assert other.read_text() == "mine"


def test_a_restore_clears_plain_keys_that_open_nothing_and_loses_none(kiosk, key_folder):
    kiosk.backup("saved", WORDS)
    for name, content in (("a", kiosk.key.secret + b"\n"), ("b", b"another site's")):
        (kiosk.folder / f"replaced-{name}").mkdir()
        (kiosk.folder / f"replaced-{name}/site.key").write_bytes(content)
    assert sum("replaced-" in one.detail for one in kiosk.doctor().checks if one.warning) == 2
    fleet.enrol(kiosk, "Later", 3)
    key_file(kiosk.folder).unlink()
    aside = Site.restore("saved", kiosk.folder, WORDS, replace=True).replaced
    assert not list(kiosk.folder.rglob("site.key"))
    assert b"another site's" in file_bytes(key_folder)
    assert kiosk.key.secret not in file_bytes(key_folder)
    with Site(aside) as site:
        assert "Later" in fleet.names(site)


def test_a_throw_away_site_leaves_no_key_file(key_folder):
    with throw_away_folder() as folder:
        Site.init(folder, modality="finger").close()
        assert (file := key_file(folder)).exists()
    assert not (file.exists() or folder.exists() or key_folder.exists())
    assert paths.state_folder() == key_folder
