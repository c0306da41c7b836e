"""Restoring a machine that `setup` made, and what `setup` does with services that run."""

import shutil

import pytest

from hushgate import Site
from hushgate.install import steps
from hushgate.install.machine import Machine
from hushgate.install.units import UNIT_FOLDER
from tests import fleet
from tests.agent.install.test_setup import KIOSK_UNITS, enabled, put, shown
from tests.simulators.broker import system_program
from tests.support import key_file

PASSPHRASE = "five words make one passphrase"


def back_up(machine):
    with Site(machine.site) as site:
        fleet.enrol(site, "Ana", 1)
        return site.backup(machine.root.parent / "site.backup", PASSPHRASE).file


@pytest.fixture
def calls(monkeypatch):
    """Services seem to run, and each command to systemd or udev is noted instead."""
    noted = []
    monkeypatch.setattr(Machine, "controls_services", True)
    monkeypatch.setattr(Machine, "running", lambda self, services: ["hushgate-gate.service"])
    monkeypatch.setattr(Machine, "systemctl", lambda self, *words: noted.append(" ".join(words)))
    monkeypatch.setattr(steps, "run", lambda *words: noted.append(" ".join(words)))
    return noted


def test_one_command_makes_a_new_machine_the_kiosk(machine, set_up, tmp_path):
    set_up("--source", "fprint:", "--relay-pin", 17)
    words, spare = ("--restore", back_up(machine)), Machine(tmp_path / "spare")
    assert "Would restore" in set_up(*words, "--dry-run", root=spare.root)
    assert "takes no restore" in set_up(*words, "--role", "gate", root=spare.root, exits=2)
    assert not spare.root.exists()
    said = set_up(*words, root=spare.root, input=PASSPHRASE)
    assert said.count("Recovery code") == said.count("Backup passphrase:") == 1
    assert enabled(spare) == {"hushgate-gate.service", *KIOSK_UNITS}
    assert key_file(spare.site).parent == spare.key_folder
    with Site(spare.site) as site:
        assert fleet.names(site) == ["Ana"]
    assert "Add --replace" in set_up(*words, root=spare.root, exits=5)
    assert "Add --restore" in set_up("--replace", exits=2)


def test_a_damaged_site_is_replaced_and_keeps_its_custody(machine, set_up, drive):
    set_up("--drive", drive)
    file = back_up(machine)
    (machine.site / "site.toml").write_text("[[[")
    assert "Restored 1 person" in set_up("--restore", file, "--replace", input=PASSPHRASE)
    assert Site.custody_of(machine.site).kind == "drive"


def test_a_refused_restore_starts_what_it_stopped(machine, set_up, calls):
    set_up()
    calls.clear()
    set_up("--restore", back_up(machine), "--replace", input="a wrong one", exits=5)
    assert calls == ["stop hushgate-gate.service", "start --no-block hushgate-gate.service"]


def test_setup_after_restore_moves_the_key_but_never_to_a_weaker_default(machine, set_up, drive):
    set_up("--drive", drive)
    Site.restore(back_up(machine), machine.site, PASSPHRASE, replace=True)
    assert "needs --drive" in set_up(input=PASSPHRASE, exits=2)
    shutil.rmtree(machine.path(UNIT_FOLDER))
    set_up(input=PASSPHRASE)
    assert (Site.custody_of(machine.site).kind, enabled(machine)) == ("state", KIOSK_UNITS)


def test_a_passphrase_that_the_owner_chose_stays(machine, set_up):
    set_up()
    with Site(machine.site) as site:
        site.seal_key("passphrase", passphrase=PASSPHRASE)
    assert "Choose another --custody" in set_up(input=PASSPHRASE)
    assert Site.custody_of(machine.site).kind == "passphrase"


def test_recovery_keeps_systemds_mode(machine, set_up, run, monkeypatch):
    system_program("systemd-creds")
    code = shown("Recovery code", set_up("--custody", "systemd"))
    monkeypatch.setenv("SYSTEMD_CREDENTIAL_SECRET", str(secret := machine.path(steps.HOST_SECRET)))
    secret.unlink()
    assert run("key", "recover", "systemd", site=machine.site, input=code).exit_code == 0
    Site(machine.site).close()


def test_units_start_whether_or_not_udev_runs(machine, set_up, calls):
    assert "udev does not run" in set_up()
    assert calls[0] == "daemon-reload" and "restart --no-block hushgate-console.service" in calls
    put(machine, "/run/udev/control")
    assert "udev does not run" not in set_up()
    assert "udevadm control --reload" in calls


def test_a_missing_backup_folder_is_named_by_hushgate(machine, set_up, run):
    set_up("--backup-dir", "/media/my-disk/copies")
    unit = machine.path(f"{UNIT_FOLDER}/hushgate-backup.service").read_text()
    assert "ReadWritePaths=-/media/my-disk/copies\n" in unit and "Requires" not in unit
    assert r"Wants=media-my\x2ddisk-copies.mount media-my\x2ddisk.mount media.mount" in unit
    (folder := machine.path("/media/my-disk/copies")).rmdir()
    assert "is missing" in run("nightly-backup", folder, site=machine.site).output
    assert not folder.exists()
