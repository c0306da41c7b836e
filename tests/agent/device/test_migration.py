import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import msgspec
import pytest

from hushgate import Site, SiteError
from hushgate.config.site import read_settings
from hushgate.crypto.custody import read_key
from hushgate.device.provisioning import open_or_create_store
from hushgate.device.rewriting import bring_up_to_date, finish_swap
from hushgate.device.state import State, StateFile
from hushgate.events import EventLog
from hushgate.store import Store
from hushgate.store.salvage import Salvage
from hushgate.support.files import held_alone, locked_folder
from hushgate.support.sqlite import is_plain
from tests.agent.device import swapping
from tests.agent.device.swapping import contents, format_1, in_child
from tests.support import connect, file_bytes, site_bytes, sql

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

FILES = ["events.sqlite", "site.key", "site.toml", "state.json", "store.sqlite"]
TELLING = (b"Walk-up", b"enrolled", b"latest_time", b"CREATE TABLE")


@pytest.fixture
def old(tmp_path):
    return format_1("kiosk", tmp_path / "kiosk")


@pytest.fixture
def expected(tmp_path):
    folder = format_1("kiosk", tmp_path / "undisturbed")
    return contents(folder, migrated(folder))


def migrated(folder):
    finish_swap(folder)
    bring_up_to_date(folder, key := read_key(folder))
    return key


def listed(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix != ".lock")


def assert_whole(folder, expected):
    assert contents(folder, migrated(folder)) == expected
    assert listed(folder) == FILES and read_settings(folder).format == 2
    assert not [word for word in TELLING if word in file_bytes(folder)]


def test_everything_is_kept_and_nothing_stays_plain(old):
    key = read_key(old)
    people = list(Salvage(old / "store.sqlite", key).people())
    events = list(EventLog(old, key, any_format=True).read())
    state = msgspec.json.decode((old / "state.json").read_bytes(), type=State)
    tables = "credentials", "shares", "revocations", "deliveries", "documents"

    def rows():
        found = (sql(old / "store.sqlite", f"SELECT * FROM {table}") for table in tables)
        return [[[x for x in row if not is_padding(x)] for row in one] for one in found]

    def is_padding(value):
        return isinstance(value, bytes) and not any(value)

    before = rows()
    assert people and events and all(before) and all(word in file_bytes(old) for word in TELLING)
    found = contents(old, migrated(old))
    assert (found[0], *found[-2:], rows()) == (people, events, state, before)
    assert_whole(old, found)
    assert all(word in site_bytes(old) for word in TELLING)
    for name in ("events.sqlite", "state.json", "store.sqlite"):
        assert (old / name).stat().st_mode & 0o777 == 0o600


def test_the_plain_files_are_overwritten_but_not_under_another_name(old, tmp_path):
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
    assert not is_plain(old / "store.sqlite") and read_settings(old).format == 2


def test_several_may_open_it_at_once(old, expected):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda one: contents(one, migrated(one)), [old] * 3)) == [expected] * 3


@pytest.mark.slow
@pytest.mark.parametrize("fault", [swapping.kill, swapping.fill_disk])
def test_a_fault_at_any_step_leaves_one_whole_version(old, expected, fault):
    plain, formats = (old / "store.sqlite").read_bytes(), set()
    for folder in swapping.struck_at_every_step(old, fault, migrated):
        finish_swap(folder)
        formats.add(was_undone := is_plain(folder / "store.sqlite"))
        assert is_plain(folder / "events.sqlite") == was_undone
        if was_undone:
            assert (folder / "store.sqlite").read_bytes() == plain
            assert read_settings(folder).format == 1
        assert_whole(folder, expected)
    assert formats == {True, False}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("action", "failure"), [(signal.SIG_DFL, -signal.SIGXFSZ), (signal.SIG_IGN, swapping.REFUSED)]
)
def test_a_kill_or_full_disk_in_mid_write_leaves_one_whole_version(old, expected, action, failure):
    outcomes = set()
    for limit in range(100, 600_000, 70_000):
        folder = shutil.copytree(old, old.with_name(str(limit)))
        status = in_child(folder, swapping.size_limit(limit, action), migrated)
        outcomes.add((status, is_plain(folder / "store.sqlite")))
        assert_whole(folder, expected)
    assert outcomes - {(failure, False)} == {(failure, True), (swapping.DONE, False)}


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


def test_a_running_gate_or_a_wrong_key_changes_nothing(old):
    with held_alone(old / "gate.lock", ""), pytest.raises(SiteError, match="Stop it first"):
        Site(old)
    (old / "site.key").write_bytes(bytes(32))
    before = {path: path.read_bytes() for path in old.iterdir()}
    with pytest.raises(SiteError) as refusal:
        Site(old)
    assert refusal.value.reason == "wrong_key"
    assert {path: path.read_bytes() for path in old.iterdir()} == before
    assert is_plain(old / "store.sqlite")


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
    assert not is_plain(path) and {1, 199} <= kept and 199 - lost - 2 <= len(kept) < 199
    assert log.check()


def test_plain_files_are_not_accepted_beside_an_encrypted_store(old, tmp_path):
    key, plain = migrated(old), format_1("kiosk", tmp_path / "plain")
    for name in ("events.sqlite", "state.json", "site.toml"):
        shutil.copy(plain / name, old)
    migrated(old)
    assert read_settings(old).format == 2
    assert "not an encrypted event log" in EventLog(old, key).check()[0]
    with pytest.raises(SiteError, match="Cannot read"):
        StateFile(old, key).read()
