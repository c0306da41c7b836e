"""Custody by a key file. A folder stands for the drive."""

import os
import shutil

import pytest

from hushgate import SiteError, UsageError
from hushgate.crypto.custody import read_key
from hushgate.crypto.custody.key_file_locks import DriveLock
from tests.support import site_bytes


def test_the_site_opens_only_with_its_drive(run, kiosk, drive):
    assert run("key", "seal", "drive", "--drive", "drive").exit_code == 0
    (file,) = drive.iterdir()
    assert (read_key(kiosk.folder), file.stat().st_mode & 0o777) == (kiosk.key, 0o600)
    assert not any(one in site_bytes(kiosk.folder) for one in (kiosk.key.secret, file.read_bytes()))
    assert file.read_bytes() != kiosk.key.secret
    drive.rename("unplugged")
    result = run("list")
    assert (result.exit_code, "mounted" in result.stderr) == (4, True)
    assert str(file) in run("key", "show").stdout


@pytest.mark.parametrize("content", [b"", bytes(31), bytes(32), bytes(33), None])
def test_a_wrong_key_file_opens_nothing(kiosk, drive, content):
    kiosk.seal_key("drive", drive=drive)
    (file,) = drive.iterdir()
    file.unlink()
    os.mkfifo(file) if content is None else file.write_bytes(content)
    with pytest.raises(SiteError, match="does not open"):
        read_key(kiosk.folder)


def test_the_recovery_code_replaces_a_lost_drive(run, kiosk, drive):
    code = kiosk.seal_key("drive", drive=drive).recovery_code
    shutil.rmtree(drive)
    drive.mkdir()
    assert run("key", "recover", "drive", "--drive", drive, input=code).exit_code == 0
    assert read_key(kiosk.folder) == kiosk.key


def test_sites_share_a_drive_and_no_file_is_replaced(kiosk, front, drive, monkeypatch):
    kiosk.seal_key("drive", drive=drive)
    (first,) = drive.iterdir()
    secret = first.read_bytes()
    front.seal_key("drive", drive=drive)
    assert any(str(first) in note for note in kiosk.seal_key("drive", drive=drive).notes)
    monkeypatch.setattr("secrets.token_hex", lambda _: first.stem.removeprefix("hushgate-"))
    with pytest.raises(SiteError, match="File exists"):
        front.seal_key("drive", drive=drive)
    assert (first.read_bytes(), len(list(drive.iterdir()))) == (secret, 3)
    assert (read_key(kiosk.folder), read_key(front.folder)) == (kiosk.key, front.key)


def test_the_sites_own_folder_and_a_missing_one_are_refused(kiosk, tmp_path):
    (kiosk.folder / "inner").mkdir()
    (tmp_path / "link").symlink_to(kiosk.folder / "inner")
    for place in (kiosk.folder, tmp_path / "link", tmp_path / "absent", None):
        with pytest.raises(UsageError):
            kiosk.seal_key("drive", drive=place)
    assert (kiosk.key_custody().kind, list(kiosk.folder.rglob("hushgate-*"))) == ("state", [])


def test_a_drive_that_is_not_mounted_is_refused(kiosk, tmp_path):
    (mount_point := tmp_path / "mount").mkdir()
    with pytest.raises(UsageError, match="Mount the drive"):
        kiosk.seal_key("drive", drive=mount_point)
    assert (kiosk.key_custody().kind, list(mount_point.iterdir())) == ("state", [])


def test_an_earlier_seal_on_the_same_file_system_opens_and_is_named(kiosk, drive, monkeypatch):
    assert "if the drive stays behind" in kiosk.seal_key("drive", drive=drive).custody.protection
    monkeypatch.delattr(DriveLock, "shares_file_system")
    assert "same file system" in kiosk.key_custody().protection
    assert read_key(kiosk.folder) == kiosk.key


def test_a_seal_that_is_called_off_leaves_no_key_file(kiosk, drive):
    def refuse(code):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        kiosk.seal_key("drive", drive=drive, show_code=refuse)
    assert (list(drive.iterdir()), kiosk.key_custody().kind) == ([], "state")
