"""The TPM and systemd, through the real tpm2-tools and systemd-creds on swtpm."""

import os
import subprocess

import pytest

from hushgate import Site, SiteError, UsageError
from hushgate.crypto.custody import read_key
from hushgate.crypto.custody.custodians import TpmLock


def key_files(folder):
    return {path.name: path.read_bytes() for path in folder.glob("site.*")}


def test_power_cuts_do_not_lock_the_tpm(finger_site, tpm):
    finger_site.seal_key("tpm", tpm_device=tpm.device)
    for _ in range(5):  # swtpm locks out after three.
        tpm.cut_power()
        tpm.start()
        assert read_key(finger_site.folder) == finger_site.key


@pytest.mark.parametrize("custody", ["tpm", "systemd"])
def test_a_copied_disk_does_not_open_on_another_tpm(run, finger_site, tpm, systemd_creds, custody):
    code = finger_site.seal_key(custody, tpm_device=tpm.device).recovery_code
    tpm.cut_power()
    assert run("list").exit_code == 4
    tpm.start("second")
    result = run("list")
    assert (result.exit_code, "key recover" in result.stderr) == (4, True)
    assert run("key", "recover", custody, "--tpm-device", tpm.device, input=code).exit_code == 0
    assert read_key(finger_site.folder) == finger_site.key


@pytest.mark.parametrize("custody", ["tpm", "systemd"])
def test_sealing_without_a_tpm_changes_nothing(run, finger_site, tpm, systemd_creds, custody):
    before = key_files(finger_site.folder)
    tpm.cut_power()
    for device in (tpm.device, "absent", finger_site.folder / "site.toml"):
        result = run("key", "seal", custody, "--tpm-device", device)
        assert (result.exit_code, result.stdout, "unexpected" in result.stderr) == (4, "", False)
    assert key_files(finger_site.folder) == before


def test_a_seal_that_does_not_unseal_is_not_kept(finger_site, tpm, monkeypatch):
    before = key_files(finger_site.folder)
    monkeypatch.setattr(TpmLock, "open", lambda lock: bytes(32))
    with pytest.raises(SiteError, match="did not give back"):
        finger_site.seal_key("tpm", tpm_device=tpm.device)
    assert key_files(finger_site.folder) == before


def test_a_missing_program_is_named(finger_site, tpm, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SiteError, match="tpm2-tools"):
        finger_site.seal_key("tpm", tpm_device=tpm.device)


@pytest.mark.parametrize(
    ("custody", "options"),
    [
        ("systemd", {"with_key": "auto"}),
        ("systemd", {"with_key": "host", "tpm_device": "absent"}),
        ("file", {"passphrase": "would protect nothing"}),
        ("passphrase", {"passphrase": "short"}),
        ("vault", {}),
    ],
)
def test_a_choice_that_would_mislead_is_refused(finger_site, custody, options):
    with pytest.raises(UsageError):
        finger_site.seal_key(custody, **options)
    assert finger_site.key_custody().kind == "state"


def test_a_service_reads_the_credential_it_is_handed(
    finger_site, systemd_creds, tmp_path, monkeypatch
):
    note = finger_site.seal_key("systemd", with_key="host").notes[0]
    name, path = note.split("LoadCredentialEncrypted=")[1].split(":")
    (handed := tmp_path / "credentials").mkdir()
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(handed))
    with pytest.raises(SiteError, match="LoadCredentialEncrypted"):
        Site(finger_site.folder)
    # What systemd does for that line, after which the service cannot reach the host's secret.
    subprocess.run([systemd_creds, "decrypt", f"--name={name}", path, handed / name], check=True)
    (tmp_path / "host.secret").unlink()
    assert read_key(finger_site.folder) == finger_site.key
    (handed / name).write_bytes(b"short")
    with pytest.raises(SiteError, match="does not open"):
        Site(finger_site.folder)


def test_doctor_misses_the_credential_file(finger_site, systemd_creds):
    finger_site.seal_key("systemd", with_key="host")
    (finger_site.folder / "site.cred").unlink()
    (fault,) = (check for check in finger_site.doctor().checks if not check.ok)
    assert "site.cred" in fault.detail


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_root_seals_for_the_owner_of_the_site(finger_site, systemd_creds):
    os.chown(finger_site.folder, 4321, 4321)
    finger_site.seal_key("systemd", with_key="host")
    for name in ("site.sealed", "site.cred", finger_site.events.path.name):
        assert (finger_site.folder / name).stat().st_uid == 4321
