import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from hushgate import Site, SiteError
from hushgate.crypto.custody import read_key
from hushgate.crypto.keys import SiteKey
from hushgate.device import rewriting
from hushgate.device.rewriting import bring_up_to_date, finish_swap, rekey, rewrite_store
from hushgate.device.state import State, StateFile
from hushgate.events import Event, EventLog, exchange
from hushgate.records.cards import clean_card
from hushgate.records.people import Consent
from hushgate.store import Store
from hushgate.support.files import held_alone, write_private
from tests.agent.device import swapping
from tests.agent.device.swapping import contents, released
from tests.support import NOW, code, file_bytes, sql

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")

NEW = SiteKey(bytes(range(32)))


@pytest.fixture
def site(tmp_path):
    """A kiosk that also holds a gate's events."""
    folder, gate = released(1, "kiosk", tmp_path / "kiosk"), EventLog(tmp_path, SiteKey(bytes(32)))
    bring_up_to_date(folder, key := read_key(folder))
    gate.append("door", "opened")
    (part,) = exchange.parts(gate, {})
    part = exchange.ChainPart(part.public_key, "back", part.marker, 0, part.entries)
    assert exchange.adopt(EventLog(folder, key), [part]) == 1
    return folder


def keep_in_file(staging):
    write_private(staging / "site.key", NEW.secret)


def rotate(folder, prepare=lambda store: None, keep_key=keep_in_file):
    rekey(folder, read_key(folder), NEW, prepare, keep_key)


def test_everything_is_kept_and_only_the_new_key_opens_it(site):
    old = read_key(site)
    before, devices = contents(site, old), [one.id for one in EventLog(site, old).devices()]
    names = "site.key", "store.sqlite", "events.sqlite", "state.json"
    replaced = [(site / name).open("rb") for name in names]
    rotate(site)
    for file in replaced:
        with file:
            assert set(file.read()) == {0}
    assert read_key(site) == NEW and contents(site, NEW) == before
    log = EventLog(site, NEW)
    assert log.append("admin", "changed").device not in devices
    assert {one.id for one in log.devices()[1:]} == set(devices) and log.check() == []
    for read in (Store(site / "store.sqlite", old).people, EventLog(site, old).devices):
        with pytest.raises(SiteError, match="another site"):
            read()
    with Site(site) as opened:
        assert opened.store.people_named("Badge") and opened.store.card_holders(
            clean_card("212:7041")
        )


def test_checking_the_staged_key_does_not_replace_the_holders_lock(site):
    with (site / "key.lock").open("rb") as lock:
        rotate(site, keep_key=lambda staging: (keep_in_file(staging), read_key(staging)))
        assert os.path.samestat(os.fstat(lock.fileno()), (site / "key.lock").stat())


def test_the_prepared_store_and_the_kept_key_files_take_the_place_of_the_old(site):
    old = read_key(site)
    (site / "site.cred").write_bytes(b"stale")
    (site / ".site.key.new").write_bytes(old.secret)
    rotate(
        site,
        lambda store: store.raise_counter("prepared", 7),
        lambda staging: write_private(staging / "site.sealed", b"sealed"),
    )
    assert sorted(path.name for path in site.glob("*site.*")) == ["site.sealed", "site.toml"]
    assert old.secret not in file_bytes(site)
    with closing(Store(site / "store.sqlite", NEW)) as store:
        assert store.counter("prepared") == 7


@pytest.mark.parametrize(
    ("change", "read"),
    [
        ("people SET record = replace(record, 'Badge', 'Eve')", Store.people),
        ("credentials SET digests = substr(digests, 5)", lambda store: store.credential(1)),
        ("shares SET shares = x'00'", lambda store: [*map(store.shares, range(9))]),
        ("documents SET record = '{}'", lambda store: store.documents.matching("*", dict)),
        ("revocations SET record = record || ' '", lambda store: store.revocations.filed_after(0)),
    ],
)
def test_an_altered_record_is_not_approved(site, change, read):
    sql(site / "store.sqlite", f"UPDATE {change}")
    rotate(site)
    with closing(Store(site / "store.sqlite", NEW)) as store:
        assert store.hashing_keys()
        with pytest.raises(SiteError, match="altered"):
            read(store)


def test_a_chain_that_was_not_vouched_for_is_not_approved(site):
    sql(site / "events.sqlite", "UPDATE devices SET door = 'other' WHERE door = 'back'")
    rotate(site)
    assert EventLog(site, NEW).check() == ["The log holds rows of an unknown device."]


@pytest.mark.slow
@pytest.mark.parametrize("fault", [swapping.kill, swapping.fill_disk])
def test_a_fault_at_any_step_leaves_the_site_whole_under_one_key(site, fault):
    (site / "site.cred").write_bytes(b"stale")
    old, names, keys = read_key(site), set(os.listdir(site)), set()
    before = contents(site, old)
    for folder in swapping.struck_at_every_step(site, fault, rotate):
        finish_swap(folder)
        keys.add(key := read_key(folder))
        assert contents(folder, key) == before
        assert set(os.listdir(folder)) == names - ({"site.cred"} if key == NEW else set())
        assert (old if key == NEW else NEW).secret not in file_bytes(folder)
    assert keys == {old, NEW}


def test_a_running_gate_or_a_key_that_was_not_kept_changes_nothing(site):
    before = {path: path.read_bytes() for path in site.iterdir()}
    with held_alone(site / "gate.lock", ""), pytest.raises(SiteError, match="gate is running"):
        rotate(site)
    with pytest.raises(SiteError, match="not saved"):
        rotate(site, keep_key=lambda staging: None)
    assert {path: path.read_bytes() for path in site.iterdir()} == before


def writers(folder, key):
    store = Store(folder / "store.sqlite", key)

    def edit_state():
        with StateFile(folder, key).editing() as state:
            state.had_groups = True

    return (
        lambda: store.add_person("Late", Consent(NOW)),
        lambda: EventLog(folder, key).append("admin", "late"),
        edit_state,
    )


@pytest.mark.parametrize("missing", [(), ("events.sqlite", "state.json")])
def test_a_writer_that_had_to_wait_is_told_that_it_changed_nothing(site, missing):
    for name in missing:
        (site / name).unlink()
    old, waiting = read_key(site), []
    before = contents(site, old)
    with ThreadPoolExecutor(3) as pool:

        def start_writers(_):
            waiting.extend(map(pool.submit, writers(site, old)))
            time.sleep(0.3)
            assert not any(one.done() for one in waiting)

        rotate(site, start_writers)
    assert [type(one.exception()) for one in waiting] == [SiteError] * 3
    assert contents(site, NEW) == before


def test_nothing_is_written_to_files_whose_successors_are_waiting(site):
    def die_once_committed(_):
        rewriting._roll_forward = swapping.kill

    old = read_key(site)
    assert swapping.in_child(site, die_once_committed, rotate) == -signal.SIGKILL
    for write in writers(site, old):
        with pytest.raises(SiteError, match="being replaced"):
            write()
    with Site(site) as opened:
        assert opened.key == NEW and StateFile(site, NEW).read() != State()


def test_a_damaged_page_of_the_log_costs_only_its_own_entries(site):
    log = EventLog(site, read_key(site))
    last = log.append_all([Event("", 0, NOW, "door", "opened")] * 200)[-1]
    query = "SELECT pageno FROM dbstat WHERE name = 'events' AND pagetype = 'leaf'"
    content = bytearray(log.path.read_bytes())
    content[sql(log.path, query)[5][0] * 4096 - 500] ^= 1
    log.path.write_bytes(content)
    rotate(site)
    (fault,) = EventLog(site, NEW).check()
    kept = list(EventLog(site, NEW).read())
    assert "are missing" in fault and last in kept and len(kept) > 185


def test_rewriting_leaves_damaged_pages_behind(synthetic_site):
    site = synthetic_site
    ana, _ = site.enroll("Ana", code(1)), site.enroll("Bo", code(2))
    content = bytearray(site.path.read_bytes())
    for table, kind in (("index_pages", "leaf"), ("credentials", "overflow")):
        query = "SELECT pageno FROM dbstat WHERE name = ? AND pagetype = ?"
        content[sql(site.path, query, table, kind)[3][0] * 1024 - 500] ^= 1
    site.store.close()
    site.path.write_bytes(content)
    with pytest.raises(SiteError):
        site.store.rebuild_index()
    rewrite_store(site.folder, read_key(site.folder))
    assert site.store.check() == ["A credential of Ana is damaged. Enrol them again."]
    site.store.erase_person(ana, NOW)
    assert site.store.check() == [] and site.best_candidates(code(2, 0.8)) == ["Bo"]
