"""A seeded slice of `python -m benchmarks.faults`, and proof that its checks can fail."""

from random import Random

import pytest

from benchmarks.faults import disk, flips, kills, operations
from benchmarks.faults.campaign import run_part
from benchmarks.faults.stand_ins import standing_in
from benchmarks.faults.swaps import OPERATIONS
from benchmarks.faults.tally import Broken, Tally
from benchmarks.faults.trials import run_trials
from hushgate import Site, SiteError
from hushgate.device.state import State, StateFile
from hushgate.site import keys
from hushgate.store import Store, copying
from hushgate.sync import access_records, gate_end

pytestmark = [
    pytest.mark.campaign,
    pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning"),
]


def survived(part, count, folder):
    tally = run_part(part, count, 0, folder)
    assert tally.details == []
    return tally.done


def tally_of(trial, folder):
    with standing_in():
        run_trials([("planted", trial)], folder / "world", 2, Random(0), tally := Tally())
    return tally


def only(name, folder):
    return tally_of(lambda world: OPERATIONS[name](world).perform(), folder)


def test_kills(tmp_path):
    done = survived("kills", 3 * len(OPERATIONS), tmp_path)
    assert [done[name, kills.KILLED] for name in OPERATIONS] == [3] * len(OPERATIONS)
    assert sum(done[name, "left a draft or staging folder"] for name in OPERATIONS)


def test_a_full_disk(tmp_path):
    done = survived("disk", 3 * len(OPERATIONS), tmp_path)
    assert sum(bool(done[name, disk.FAILED]) for name in OPERATIONS) >= len(OPERATIONS) - 1


def test_flipped_bits(tmp_path):
    done = survived("flips", 14, tmp_path)
    assert [count for (_, what), count in done.items() if what == flips.FLIPPED] == [2] * 7


def test_unreliable_mail_among_ten_gates(tmp_path):
    done = survived("mail", 120, tmp_path)
    assert done["kiosk", "restores"]
    assert all(done["update", fate] for fate in ("dropped", "repeated", "out of order"))


def test_a_gate_that_ignores_revocations_is_caught(tmp_path, monkeypatch):
    monkeypatch.setattr(gate_end, "apply_revocation", lambda *_: None)
    assert run_part("disk", 2, 0, tmp_path).violations[Broken.RETURNED]


def test_an_enrolment_that_is_acknowledged_and_not_stored_is_caught(tmp_path, monkeypatch):
    monkeypatch.setattr(Store, "add_credential", lambda *_: None)
    assert run_part("disk", 1, 0, tmp_path).violations[Broken.LOST]


def test_a_migration_that_drops_revocations_is_caught(tmp_path, monkeypatch):
    monkeypatch.setattr(copying._Copier, "revocations", lambda _: None)
    assert only("migration", tmp_path).violations[Broken.LOST]


def test_a_rotation_that_keeps_the_old_key_is_caught(tmp_path, monkeypatch):
    monkeypatch.setattr(Site, "rotate_key", lambda _: None)
    assert only("key rotation", tmp_path).violations[Broken.LEFT]


def test_a_rotation_that_leaves_the_gates_behind_is_caught(tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "prepare_handover", lambda *_: None)
    assert only("key rotation", tmp_path).violations[Broken.DIVERGED]


def test_a_restore_that_widens_access_is_caught(tmp_path, monkeypatch):
    def trial(world):
        name = next(name for name, one in world.truth.backup.people.items() if one.groups)
        operations.set_groups(world, name, []).perform()
        operations.restore(world, over=True).perform()

    monkeypatch.setattr(access_records, "reapply_narrowing", lambda *_: [])
    assert tally_of(trial, tmp_path).violations[Broken.WIDENED]


def test_damage_that_changes_an_answer_in_silence_is_caught(tmp_path, monkeypatch):
    read = StateFile.read

    def read_or_start_afresh(file):
        try:
            return read(file)
        except SiteError:
            return State()

    def trial(world):
        with Site(world.kiosk) as site, site.device.state.editing() as state:
            state.last_purge = site.device.clock.whole_seconds()
        flips.flip_and_ask(world, world.kiosk / "state.json")

    monkeypatch.setattr(StateFile, "read", read_or_start_afresh)
    assert tally_of(trial, tmp_path).violations[Broken.CHANGED]
