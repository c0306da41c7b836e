import errno
import itertools
import shutil
from pathlib import Path

import pytest

from hushgate import RefusedError, Site, SiteError, UsageError
from hushgate.backup import save
from hushgate.cli.hints import explain
from hushgate.events import database
from hushgate.sync import changes
from tests.fleet import PASSPHRASE, enrol, names, pair, recognised, round_trip, set_tables
from tests.simulators.doorway import Feed, RunningGate, wait_for
from tests.support import FINGERS, grey, shared, site_bytes

LOOP = sorted((FINGERS / "enrol/loop").iterdir())


def restored(folder="new", **options):
    done = Site.restore("backup", folder, PASSPHRASE, **options)
    return Site(folder), done


@pytest.mark.parametrize(
    "weak", ["a" * 12, "a" * 200, "password1234", "qwertyuiop123", "hushgatebackup", " " * 12]
)
def test_a_weak_passphrase_makes_no_backup(kiosk, run, weak):
    for make in lambda: kiosk.backup("backup", weak), lambda: kiosk.open_backup(weak):
        with pytest.raises(UsageError, match="too easy to guess"):
            make()
    assert run("backup", "backup", input=weak).exit_code == 2
    assert not Path("backup").exists() and kiosk.device.state.read().last_backup is None


def test_a_backup_that_has_a_weak_passphrase_still_opens(kiosk, run, monkeypatch):
    weak = "a" * 12
    kiosk.seal_key("passphrase", passphrase=PASSPHRASE)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("hushgate.backup.format.require_hard_to_guess", lambda _: None)
        kiosk.backup("backup", weak)
    Site.restore("backup", "new", weak)
    with Site("new", passphrase=weak) as site:
        assert names(site) == ["Ana", "Bo"]


def test_a_new_machine_needs_only_the_file_and_its_passphrase(run, face_models, people, tmp_path):
    shutil.copytree(face_models, "models")
    shutil.copytree(shared("models/liveness"), "liveness")
    (tmp_path / "models/holiday.jpg").write_bytes(b"none of Hushgate's business")
    (tmp_path / "password").write_text("broker secret")
    name, photos, probes = people[0]
    with Site.init("site", modality="face", walk_up=True, models="models") as site:
        mqtt = {"host": "localhost", "username": "u", "password_file": "../password"}
        set_tables(site, gate={"liveness": "../liveness"}, door={"mqtt": mqtt})
        site.enroll(name, photos, badge="badge.png", login=True)
        identity = site.prover(probes[0], badge="badge.png", verifier="v").identity
        listed, key = site.list(), site.key.secret
    assert run("backup", "backup", input=PASSPHRASE).exit_code == 0
    content = (tmp_path / "backup").read_bytes()
    assert key not in content and name.encode() not in content
    for lost in ("site", "models", "liveness"):
        shutil.rmtree(lost)

    assert "passphrase is wrong" in run("restore", "backup", input="not the passphrase").stderr
    assert run("restore", "backup", input=PASSPHRASE).exit_code == 0
    with Site("site") as site:
        assert site.list() == listed and site.doctor()
        assert site.prover(probes[0], badge="badge.png", verifier="v").identity == identity
        assert (site.folder / site.settings.door.mqtt.password_file).read_text() == "broker secret"
        assert len(list(site.settings.liveness_folder(site.folder).iterdir())) == 2
        assert [one.reason for one in site.events.read()] == ["enrolled", "restored"]
        assert site.events.check() == [] and b"business" not in site_bytes(site.folder)


def test_the_gate_admits_and_people_change_during_a_backup(finger_site, monkeypatch):
    monkeypatch.setattr(changes, "BATCH", 2)
    reader = Feed("finger")

    def interrupted(*arguments):
        for number, item in enumerate(changes.changes(*arguments)):
            yield item
            if number == 0:
                reader.show(grey(LOOP[0]))
                wait_for(lambda: gate.pulses)
                with Site(finger_site.folder) as other:
                    other.revoke(item.person.name)
                    other.rename("whorl", "spiral")
                    enrol(other, "Late", 1)

    monkeypatch.setattr(save, "changes", interrupted)
    with RunningGate(finger_site.folder, reader) as gate:
        finger_site.backup("backup", PASSPHRASE)
    site, _ = restored()
    assert site.list() == finger_site.list() and site.store.check() == []
    assert names(site) == ["Late", "loop", "spiral", "tented-arch"]


def test_nothing_is_overwritten_unasked(kiosk):
    kiosk.backup("backup", PASSPHRASE)
    with pytest.raises(RefusedError, match="exists"):
        kiosk.backup("backup", PASSPHRASE)
    with pytest.raises(UsageError, match="lost with it"):
        kiosk.backup(kiosk.folder / "backup", PASSPHRASE)
    enrol(kiosk, "Later", 3)
    with pytest.raises(RefusedError) as taken:
        restored(kiosk.folder)
    assert "--replace" in explain(taken.value, "restore")
    with RunningGate(kiosk.folder, Feed("finger")), pytest.raises(SiteError, match="running"):
        restored(kiosk.folder, replace=True)
    site, done = restored(kiosk.folder, replace=True)
    aside = Site(done.replaced, passphrase=PASSPHRASE)
    assert (names(site), names(aside)) == (["Ana", "Bo"], ["Ana", "Bo", "Later"])


def test_a_damaged_backup_restores_nothing_and_a_damaged_store_spoils_no_backup(kiosk, tmp_path):
    kiosk.backup("backup", PASSPHRASE)
    whole = (tmp_path / "backup").read_bytes()
    for content in (whole[:-1], whole[:2000], whole[:-900] + bytes(8) + whole[-892:], b"PK"):
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(RefusedError, match="was not restored"):
            Site.restore("bad", kiosk.folder, PASSPHRASE, replace=True)
        assert names(kiosk) == ["Ana", "Bo"] and not list(kiosk.folder.glob("*rest*"))
    with kiosk.store.transaction(write=True) as connection:
        connection.execute("UPDATE credentials SET digests = zeroblob(8) WHERE id = 1")
    with pytest.raises(SiteError, match="Ana"):
        kiosk.backup("backup", PASSPHRASE, replace=True)
    assert (tmp_path / "backup").read_bytes() == whole


@pytest.mark.slow
@pytest.mark.parametrize("source", ["replaced", "log", "kiosk", "gate", "stick", "sync"])
def test_later_revocations_are_applied_again(kiosk, front, stick, source):
    kiosk.backup("backup", PASSPHRASE)
    kiosk.revoke("Bo")
    kiosk.sync(stick)
    front.sync(stick)
    if source == "log":
        (kiosk.folder / "store.sqlite").write_bytes(b"worn out")
    places = {"kiosk": [kiosk.folder], "gate": [front.folder], "stick": [stick]}
    folder = kiosk.folder if source in ("replaced", "log") else "new"
    site, done = restored(folder, replace=True, revocations_from=places.get(source, ()))
    assert (names(site), done.revocations) == (
        (["Ana", "Bo"], 0) if source == "sync" else (["Ana"], 1)
    )
    for _ in range(2):
        round_trip(site, front)
        assert names(front) == ["Ana"]
    assert names(site) == ["Ana"] and site.gates()[0].up_to_date


def test_a_reissued_credential_and_a_stolen_gate_stay_dead(kiosk, front, stick):
    pair(kiosk, "back", stick)
    kiosk.backup("backup", PASSPHRASE)
    enrol(kiosk, "Ana", 3, replace=True)
    enrol(kiosk, "Ana", 4, replace=True)
    enrol(kiosk, "Lost", 5)
    kiosk.unpair("back")
    round_trip(kiosk, front)
    site, _ = restored()
    enrol(site, "New", 6)  # These take the number and the IDs that the lost kiosk used too.
    round_trip(site, front)
    assert (recognised(site, 1), [one.door for one in site.gates()]) == ([], ["front"])
    assert len(site.store.hashing_keys()) == 2
    enrol(site, "Ana", 7)
    round_trip(site, front)
    assert front.list() == site.list() and front.store.check() == []
    assert [recognised(front, n) for n in (1, 4, 5, 6, 7)] == [[], [], [], ["New"], ["Ana"]]


def test_a_sealed_key_is_restored_sealed(kiosk, run):
    kiosk.seal_key("passphrase", passphrase="the site's own passphrase")
    assert run("backup", "backup", input=f"the site's own passphrase\n{PASSPHRASE}").exit_code == 0
    done = Site.restore("backup", "new", PASSPHRASE)
    with Site("new", passphrase=PASSPHRASE) as site:
        assert kiosk.key.secret not in site_bytes(site.folder, site.key)
        assert recognised(site, 1) == ["Ana"]
    assert names(Site("new", recovery_code=done.recovery_code)) == ["Ana", "Bo"]


@pytest.mark.slow
@pytest.mark.parametrize("fatal", range(8))
def test_a_restore_that_fails_puts_the_site_back(kiosk, monkeypatch, fatal):
    kiosk.backup("backup", PASSPHRASE)
    enrol(kiosk, "Later", 3)
    kiosk.events.append("admin", "enrolled")
    before, renames, rename = sorted(kiosk.folder.iterdir()), itertools.count(), Path.rename

    def failing(*paths):
        if next(renames) == fatal:
            raise OSError(errno.ENOSPC, "No space left on device")
        return rename(*paths)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(SiteError, match="No space"):
        restored(kiosk.folder, replace=True)
    assert names(Site(kiosk.folder)) == ["Ana", "Bo", "Later"]
    assert [one for one in sorted(kiosk.folder.iterdir()) if one.name != "gate.lock"] == before


def test_an_unreadable_event_does_not_stop_a_restore(kiosk):
    kiosk.set_person("Ana", card="7")
    with database.transaction(kiosk.events.path, kiosk.key, write=True) as connection:
        connection.execute("UPDATE events SET record = x'00'")
    kiosk.backup("backup", PASSPHRASE)
    site, done = restored()
    assert names(site) == ["Ana", "Bo"] and "unreadable" in done.notes[0]
