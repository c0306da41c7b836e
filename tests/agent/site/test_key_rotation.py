import shutil

import pytest

from hushgate import RefusedError, Site, SiteError
from tests.fleet import (
    PASSPHRASE,
    apply,
    enrol,
    names,
    pair,
    recognised,
    round_trip,
    update_for,
)
from tests.support import site_bytes


def sync(kiosk, gate, stick):
    kiosk.sync(stick)
    assert all(gate.sync(stick))
    assert all(one or one.reason == "old" for one in kiosk.sync(stick))


def test_everything_survives_and_the_old_key_opens_nothing(kiosk, front, run, tmp_path):
    kiosk.set_person("Ana", card="7", code="471108")
    kiosk.revoke("Bo")
    people, old = kiosk.list(), kiosk.key.secret
    assert "Sync now with: front" in run("key", "rotate").stdout
    with Site(kiosk.folder) as site:
        assert site.list() == people and recognised(site, 1) == ["Ana"]
        assert site.device.authenticator.present_keypad_entry(1, "471108").reason == "code"
        assert site.doctor() and site.check_log() and old not in site_bytes(site.folder)
        assert {"revoked", "key_rotated"} <= {one.reason for one in site.events.read()}
        assert [one.person for one in site.doctor().remaining] == ["Ana"]
    (shutil.copytree(kiosk.folder, tmp_path / "copy") / "site.key").write_bytes(old)
    (tmp_path / "copy/site.sealed").unlink()
    with pytest.raises(SiteError):
        Site(tmp_path / "copy")


def test_gates_follow_and_then_ignore_the_old_kiosk(kiosk, front, stick, tmp_path):
    with Site(shutil.copytree(kiosk.folder, tmp_path / "stolen")) as thief:
        kiosk.rotate_key()
        enrol(kiosk, "Chidi", 3)
        kiosk.revoke("Bo")
        assert kiosk.gates()[0].follows_old_key
        sync(kiosk, front, stick)
        (status,) = kiosk.gates()
        assert status.up_to_date and not status.follows_old_key
        assert (names(front), recognised(front, 3)) == (["Ana", "Chidi"], ["Chidi"])
        (credential,) = kiosk.list()[1].credentials
        assert credential.key_id not in thief.store.hashing_keys()
        enrol(thief, "Eve", 9)
        with pytest.raises(RefusedError, match="not paired"):
            apply(front, update_for(thief, front))
        thief.rotate_key()
        thief.sync(stick)
        assert not front.sync(stick)[0] and "Eve" not in names(front)


def test_a_gate_that_missed_one_rotation_follows_the_next(kiosk, front, stick):
    back = pair(kiosk, "back", stick)
    kiosk.rotate_key()
    sync(kiosk, back, stick)
    kiosk.rotate_key()
    kiosk.revoke("Bo")
    for gate in (front, back):
        sync(kiosk, gate, stick)
        round_trip(kiosk, gate)
        assert names(gate) == ["Ana"]


def test_a_sealed_key_stays_sealed_under_a_new_passphrase_and_code(kiosk):
    old_code = kiosk.seal_key("passphrase", passphrase="the leaked passphrase").recovery_code
    new_code = kiosk.rotate_key(passphrase=PASSPHRASE).recovery_code
    assert names(Site(kiosk.folder, passphrase=PASSPHRASE)) == ["Ana", "Bo"]
    assert names(Site(kiosk.folder, recovery_code=new_code)) == ["Ana", "Bo"]
    with pytest.raises(SiteError, match="does not open"):
        Site(kiosk.folder, recovery_code=old_code)


def test_a_site_opened_before_a_rotation_cannot_seal_the_old_key(kiosk):
    kiosk.seal_key("passphrase", passphrase="the leaked passphrase")
    with Site(kiosk.folder, passphrase="the leaked passphrase") as stale:
        kiosk.rotate_key(passphrase=PASSPHRASE)
        with pytest.raises(SiteError):
            stale.seal_key("file")
    assert names(Site(kiosk.folder, passphrase=PASSPHRASE)) == ["Ana", "Bo"]


def test_a_paired_gate_has_no_key_to_rotate(front):
    with pytest.raises(RefusedError, match="at the kiosk"):
        front.rotate_key()


def test_after_a_restore_it_waits_for_each_gate_to_be_heard_or_unpaired(kiosk, front, stick, run):
    pair(kiosk, "back", stick).close()
    kiosk.backup("backup", PASSPHRASE)
    kiosk.revoke("Bo")
    round_trip(kiosk, front)
    front.sync(stick)  # This receipt is from before the restore, so it passes nothing back.
    Site.restore("backup", "new", PASSPHRASE)
    with Site("new") as site:
        site.sync(stick)
        refused = run("key", "rotate", site="new")
        assert refused.exit_code == 5 and "back, front" in refused.stderr
        sync(site, front, stick)
        with pytest.raises(RefusedError, match=r"heard from: back\."):
            site.rotate_key()
        site.unpair("back")
        assert site.rotate_key().backup_passphrase is None
        sync(site, front, stick)
        assert names(site) == names(front) == ["Ana"]
