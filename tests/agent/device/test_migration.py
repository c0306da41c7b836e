import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from hushgate import Site, SiteError
from hushgate.config.site import editing_settings, read_settings
from hushgate.crypto.custody import read_key
from hushgate.device.provisioning import open_or_create_store
from hushgate.device.rewriting import bring_up_to_date, finish_swap
from hushgate.device.state import State, StateFile
from hushgate.events import EventLog
from hushgate.store import Store
from hushgate.store.salvage import Salvage
from hushgate.support import formats
from hushgate.support.files import held_alone, locked_folder
from hushgate.support.formats import FORMAT
from hushgate.support.sqlite import file_format
from tests.agent.device import swapping
from tests.agent.device.swapping import contents, in_child, released
from tests.fleet import PASSPHRASE, names
from tests.support import NOW, REPOSITORY, connect, file_bytes, site_bytes, sql

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

FILES = ["events.sqlite", "site.key", "site.toml", "state.json", "store.sqlite"]
TELLING = (b"Walk-up", b"enrolled", b"latest_time", b"CREATE TABLE")


@pytest.fixture(params=[1, 2])
def version(request):
    return request.param


@pytest.fixture
def old(tmp_path, version):
    return released(version, "kiosk", tmp_path / "kiosk")


@pytest.fixture
def expected(tmp_path, version):
    folder = released(version, "kiosk", tmp_path / "undisturbed")
    return contents(folder, migrated(folder))


def migrated(folder):
    finish_swap(folder)
    bring_up_to_date(folder, key := read_key(folder))
    return key


def listed(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix != ".lock")


def assert_whole(folder, expected):
    assert contents(folder, migrated(folder)) == expected
    assert listed(folder) == FILES and read_settings(folder).format == FORMAT
    assert read_settings(folder).walk_up
    assert not [word for word in TELLING if word in file_bytes(folder)]


def test_everything_is_kept_and_nothing_stays_plain(old, version):
    key = read_key(old)
    people = list(Salvage(old / "store.sqlite", key).people())
    events = list(EventLog(old, key, any_format=True).read())
    state, path = State(latest_time=NOW, had_groups=True), old / "state.json"
    StateFile(old, key).write(state)
    sealed = path.read_bytes().replace(b'"format":3', b'"format":2')
    path.write_bytes(msgspec.json.encode(state) if version == 1 else sealed)
    tables = "credentials", "shares", "revocations", "deliveries", "documents"

    def rows():
        found = (sql(old / "store.sqlite", f"SELECT * FROM {table}") for table in tables)
        return [[[x for x in row if not is_padding(x)] for row in one] for one in found]

    def is_padding(value):
        return isinstance(value, bytes) and not any(value)

    before = rows()
    assert people and events and all(before)
    assert {word in file_bytes(old) for word in TELLING} == {version == 1}
    found = contents(old, migrated(old))
    assert (found[0], *found[-2:], rows()) == (people, events, state, before)
    assert_whole(old, found)
    assert all(word in site_bytes(old) for word in TELLING)
    for name in ("events.sqlite", "state.json", "store.sqlite"):
        assert (old / name).stat().st_mode & 0o777 == 0o600


def test_the_old_files_are_overwritten_but_not_under_another_name(old, tmp_path):
    (old / ".store.sqlite.new").write_bytes(b"Walk-up")
    (tmp_path / "kept").hardlink_to(old / "events.sqlite")
    log = (tmp_path / "kept").read_bytes()
    with (old / "store.sqlite").open("rb") as store, (old / "state.json").open("rb") as state:
        migrated(old)
        assert set(store.read()) == set(state.read()) == {0}
    assert listed(old) == FILES and (tmp_path / "kept").read_bytes() == log


def open_under_lock(folder):
    with locked_folder(folder):
        return open_or_create_store(folder, None)


@pytest.mark.parametrize(
    "opened",
    [Site, open_under_lock, lambda folder: Site.init(folder, modality="finger", walk_up=True)],
)
def test_every_way_of_opening_migrates(old, opened):
    opened(old).close()
    assert file_format(old / "store.sqlite") == read_settings(old).format == FORMAT


def test_several_may_open_it_at_once(old, expected):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda one: contents(one, migrated(one)), [old] * 3)) == [expected] * 3


@pytest.mark.slow
@pytest.mark.parametrize("fault", [swapping.kill, swapping.fill_disk])
def test_a_fault_at_any_step_leaves_one_whole_version(old, version, expected, fault):
    before, found = {name: (old / name).read_bytes() for name in FILES}, set()
    for folder in swapping.struck_at_every_step(old, fault, migrated):
        finish_swap(folder)
        found.add(now := file_format(folder / "store.sqlite"))
        assert file_format(folder / "events.sqlite") == now
        if now == version:
            assert {name: (folder / name).read_bytes() for name in FILES} == before
        assert_whole(folder, expected)
    assert found == {version, FORMAT}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("action", "failure"), [(signal.SIG_DFL, -signal.SIGXFSZ), (signal.SIG_IGN, swapping.REFUSED)]
)
def test_a_kill_or_full_disk_in_mid_write_leaves_one_whole_version(
    old, version, expected, action, failure
):
    outcomes = set()
    for limit in range(100, 600_000, 70_000):
        folder = shutil.copytree(old, old.with_name(str(limit)))
        status = in_child(folder, swapping.size_limit(limit, action), migrated)
        outcomes.add((status, file_format(folder / "store.sqlite")))
        assert_whole(folder, expected)
    assert outcomes - {(failure, FORMAT)} == {(failure, version), (swapping.DONE, FORMAT)}


def test_a_write_that_was_cut_short_is_undone_first(old, expected):
    def die_while_writing(folder):
        with connect(folder / "store.sqlite") as connection:
            connection.execute("PRAGMA cache_size = 1; PRAGMA cache_spill = 1; BEGIN").fetchall()
            connection.execute("DELETE FROM people; DELETE FROM credentials")
            swapping.kill(None)

    before = (old / "store.sqlite").read_bytes()
    in_child(old, lambda _: None, die_while_writing)
    assert (old / "store.sqlite").read_bytes() != before
    assert_whole(old, expected)


def test_a_running_gate_or_a_wrong_key_changes_nothing(old, version):
    with held_alone(old / "gate.lock", ""), pytest.raises(SiteError, match="Stop it first"):
        Site(old)
    (old / "site.key").write_bytes(bytes(32))
    before = {path: path.read_bytes() for path in old.iterdir()}
    with pytest.raises(SiteError) as refusal:
        Site(old)
    assert refusal.value.reason == "wrong_key"
    assert {path: path.read_bytes() for path in old.iterdir()} == before
    assert file_format(old / "store.sqlite") == version


def test_whoever_has_a_finger_chosen_by_face_needs_it(old):
    key, path = read_key(old), old / "store.sqlite"
    before = list(Salvage(path, key).people())
    ((id_, owner, record, digests),) = sql(
        path, "SELECT id, person_id, record, digests FROM credentials WHERE record LIKE '%\"pin\"%'"
    )
    record = record.replace('"pin"', '"chosen-by-face"')
    mac = key.tag("hushgate credential", record.encode(), digests)
    # The owner is taken from the authenticated record, not from the column beside it.
    change = "UPDATE credentials SET record = ?, mac = ?, person_id = 'x' WHERE id = ?"
    sql(path, change, record, mac, id_)
    with closing(Store(path, migrated(old))) as store:
        assert store.people() == [
            msgspec.structs.replace(one, needs_finger=one.id == owner) for one in before
        ]
        assert store.credential_ids(owner) == [id_]


def test_a_damaged_index_is_mended_and_a_damaged_credential_still_reported(old):
    sql(old / "store.sqlite", "DELETE FROM index_pages")
    sql(old / "store.sqlite", "UPDATE credentials SET digests = x'00' WHERE record LIKE '%badge%'")
    with closing(Store(old / "store.sqlite", migrated(old))) as store:
        assert store.check() == ["A credential of Badge is damaged. Enrol them again."]
        store.drop_person(store.people_named("Badge")[0].id)
        assert store.check() == []


@pytest.mark.parametrize("name", ["events.sqlite", "state.json"])
def test_an_unreadable_log_or_state_is_left_and_still_reported(old, name):
    os.truncate(old / name, (old / name).stat().st_size - 9)
    before = (old / name).read_bytes()
    with closing(Store(old / "store.sqlite", key := migrated(old))) as store:
        assert len(store.people()) == 4
    assert (old / name).read_bytes() == before
    with pytest.raises(SiteError, match=name):
        list(EventLog(old, key).read()), StateFile(old, key).read()


def test_a_damaged_page_of_the_log_costs_only_its_own_entries(old):
    path = old / "events.sqlite"
    ((device, last),) = sql(path, "SELECT device, MAX(number) FROM events")
    for number in range(last + 1, 200):
        sql(path, "INSERT INTO events VALUES (?, ?, x'', zeroblob(300), x'')", device, number)
    query = "SELECT pageno, ncell FROM dbstat WHERE name = 'events' AND pagetype = 'leaf'"
    page, lost = sql(path, query)[5]
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    log = EventLog(old, migrated(old))
    kept = {number for (number,) in sql(path, "SELECT number FROM events")}
    assert file_format(path) == FORMAT and {1, 199} <= kept and 199 - lost - 2 <= len(kept) < 199
    assert log.check()


def test_earlier_files_are_not_accepted_beside_a_migrated_store(old, version, tmp_path):
    key, earlier = migrated(old), released(version, "kiosk", tmp_path / "earlier")
    for name in ("events.sqlite", "state.json", "site.toml"):
        shutil.copy(earlier / name, old)
    migrated(old)
    assert read_settings(old).format == FORMAT
    fault = "not an encrypted event log" if version == 1 else "still has format 2"
    assert fault in EventLog(old, key).check()[0]
    with pytest.raises(SiteError, match="Cannot read"):
        StateFile(old, key).read()


def test_a_plain_log_or_state_is_not_taken_into_a_format_2_site(tmp_path):
    folder, plain = (released(one, "kiosk", tmp_path / str(one)) for one in (2, 1))
    shutil.copy(plain / "events.sqlite", folder)
    (folder / "state.json").write_text("{}")
    key = migrated(folder)
    assert file_format(folder / "events.sqlite") == 1
    with pytest.raises(SiteError, match="Cannot read"):
        StateFile(folder, key).read()


@pytest.mark.parametrize(("kept", "walk_up"), [("badge", False), ("pin", True), ("walk-up", True)])
def test_walk_up_is_allowed_only_if_such_a_record_is_held(old, kept, walk_up):
    sql(old / "store.sqlite", "DELETE FROM credentials WHERE record ->> 'mode' != ?", kept)
    assert len(sql(old / "store.sqlite", "SELECT 1 FROM credentials")) == 1
    migrated(old)
    assert read_settings(old).walk_up is walk_up


def restored(backup, *later):
    Site.restore(backup, "new", PASSPHRASE, revocations_from=later)
    settings = read_settings(Path("new"))  # Before its first opening.
    assert settings.format == FORMAT
    return settings


@pytest.mark.slow
@pytest.mark.parametrize("erased", [[], ["Walk-up", "PIN"]])
def test_an_earlier_backup_allows_walk_up_only_if_it_brings_such_a_record(old, version, erased):
    if erased:
        with Site(old) as site:
            for name in erased:
                site.store.erase_person(site.person(name), NOW)
    backup = REPOSITORY / f"tests/fixtures/formats/{version}/kiosk.backup"
    assert restored(backup, old).walk_up == (not erased)
    with Site("new") as site:
        assert set(names(site)) == {"Badge", "Keypad", "PIN", "Walk-up"} - set(erased)
    assert file_format(old / "store.sqlite") == (FORMAT if erased else version)


@pytest.mark.slow
def test_a_later_choice_against_walk_up_outlasts_opening_and_a_backup(old):
    migrated(old)
    with editing_settings(old) as document:
        del document["walk_up"]
    with Site(old) as site:
        site.backup("kiosk.backup", PASSPHRASE)
    assert not read_settings(old).walk_up and not restored("kiosk.backup").walk_up


def simulate_processor(monkeypatch, machine, flags):
    """Only what the kernel reports is simulated. This processor still runs the instructions."""
    real = os.uname()
    assert formats._feature_flags() >= 0  # The real call works here.
    monkeypatch.setattr(os, "uname", lambda: os.uname_result((*real[:4], machine)))
    monkeypatch.setattr(formats, "_feature_flags", lambda: flags)


PI_4, PI_5 = 0x887, 0x119FFF


@pytest.mark.parametrize(
    ("version", "machine", "flags"), [(1, "aarch64", PI_4), (2, "aarch64", PI_5), (2, "x86_64", 0)]
)
def test_a_simulated_processor_that_can_read_a_site_migrates_it(
    old, expected, monkeypatch, machine, flags
):
    simulate_processor(monkeypatch, machine, flags)
    assert_whole(old, expected)


@pytest.mark.slow
@pytest.mark.parametrize("version", [2])
def test_a_simulated_pi_4_says_how_to_go_on_from_format_2_and_both_ways_work(
    old, expected, monkeypatch, run
):
    carried = shutil.copytree(old, old.with_name("carried"))
    migrated(carried)
    simulate_processor(monkeypatch, "aarch64", PI_4)
    before, refused = file_bytes(old), run("list", site=old)
    assert refused.exit_code == 4 and file_bytes(old) == before
    assert "lacks" in refused.stderr and "restore a backup" in refused.stderr
    assert_whole(carried, expected)
    backup = REPOSITORY / "tests/fixtures/formats/2/kiosk.backup"
    assert "Not all revocations" in Site.restore(backup, old, PASSPHRASE, replace=True).notes[0]
    with Site(old) as site:
        assert "Walk-up" in names(site)
