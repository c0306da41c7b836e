import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime, timedelta, timezone

import pytest

from hushgate.cli.hints import explain
from hushgate.crypto.keys import SiteKey
from hushgate.errors import SiteError, UsageError
from hushgate.events import EventLog
from hushgate.events import log as log_module
from hushgate.events.chain import audit, own_device
from tests import support
from tests.agent.device.swapping import released
from tests.support import ShiftedClock

KEY = SiteKey(bytes(range(32)))
NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr(log_module, "PAGE_ENTRIES", 2)


@pytest.fixture
def log(tmp_path):
    """Holds entries 3 to 8."""
    log = EventLog(tmp_path, KEY, max_events=6)
    for hour in range(1, 9):
        who = {"door": "ab"[hour % 2], "person_id": f"p{hour % 3}"}
        log.append("denied", "no_match", time=NOON + timedelta(hours=hour), **who)
    return log


def sql(log, statement, *values):
    return support.sql(log.path, statement, *values, key=KEY)


def numbers(events):
    return [event.number for event in events]


def test_only_appending_makes_the_file_and_it_is_private(tmp_path):
    log = EventLog(tmp_path, KEY)
    assert (list(log.read()), log.check(), list(tmp_path.iterdir())) == ([], [], [])
    event = log.append("gate", "started", time=NOON.astimezone(timezone(timedelta(hours=2))))
    log.close()
    assert (event.number, event.time, event.time.tzinfo) == (1, NOON, UTC)
    assert list(EventLog(tmp_path, KEY).read()) == [event]
    assert list(tmp_path.iterdir()) == [log.path]
    assert log.path.stat().st_mode & 0o777 == 0o600


def test_filters(log):
    assert numbers(log.read()) == [3, 4, 5, 6, 7, 8]
    assert numbers(log.read(person_id="p1")) == [4, 7]
    assert numbers(log.read(person_id="p1", door="a")) == [4]
    assert numbers(log.read(door="' OR 1 --")) == []
    since, until = NOON + timedelta(hours=4), NOON + timedelta(hours=6)
    assert numbers(log.read(since=since, until=until)) == [4, 5]


def test_odd_text_is_bounded_and_unknown_kinds_are_refused(log):
    assert log.append("fault", "\udc80" + "x" * 999).reason == "?" + "x" * 199
    with pytest.raises(UsageError):
        log.append("party", "cake")
    assert log.check() == []


def test_trimming_passes_the_check_and_bounds_the_file(log):
    size = log.path.stat().st_size
    for _ in range(60):
        log.append("door", "opened")
    assert log.path.stat().st_size == size
    assert log.check() == []


@pytest.mark.parametrize("number", [3, 5, 8])
@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ("DELETE FROM events", "is missing"),
        ("UPDATE events SET record = replace(record, 'denied', 'granted')", "was altered"),
        ("UPDATE events SET previous = zeroblob(32)", "was altered"),
        ("UPDATE events SET signature = 7", "was altered"),
    ],
)
def test_a_changed_entry_is_named_and_appending_does_not_hide_it(log, change, fault, number):
    sql(log, f"{change} WHERE number = ?", number)
    assert log.check() == [f"Entry {number} {fault}."]
    EventLog(log.path.parent, KEY).append("gate", "started")
    assert log.check() == [f"Entry {number} {fault}."]


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ("DELETE FROM events", "Entries 3 to 8 are missing"),
        ("DELETE FROM devices", "signing key is missing"),
        ("DROP TABLE events", "damaged"),
        ("UPDATE devices SET marker = replace(marker, ':8', ':7')", "marker"),
        ("UPDATE devices SET public_key = zeroblob(32)", "key was replaced"),
        ("UPDATE devices SET wrapped_key = x''", "key was replaced"),
        ("UPDATE events SET number = 'x' WHERE number = 4", "number is unreadable"),
        ("UPDATE events SET number = -1 WHERE number = 4", "outside"),
        ("INSERT INTO events VALUES ('other', 1, x'', x'', x'')", "unknown device"),
    ],
)
def test_other_tampering_is_found(log, change, fault):
    sql(log, change)
    assert fault in " ".join(log.check())


def test_reordering_is_found(log):
    for old, new in ((4, 0), (5, 4), (0, 5)):
        sql(log, "UPDATE events SET number = ? WHERE number = ?", new, old)
    assert ["out of order" in fault for fault in log.check()] == [True, True]


def test_a_log_signed_afresh_without_the_site_key_is_found(log):
    log.path.unlink()
    EventLog(log.path.parent, SiteKey(bytes(32))).append("granted", "match")
    assert "key was replaced" in log.check()[0]


def test_a_whole_rollback_passes_but_a_splice_of_two_histories_does_not(log):
    before = log.path.read_bytes()
    log.append("alarm", "forced")
    (other,) = sql(log, "SELECT * FROM events WHERE number = 9")
    log.path.write_bytes(before)
    assert log.check() == []
    log.append("door", "opened")
    sql(log, "REPLACE INTO events VALUES (?, ?, ?, ?, ?)", *other)
    assert log.check() == ["Entry 9 is not the one that the log ended with."]
    log.append("door", "closed")
    assert log.check() == ["Entry 10 does not follow from the entry before it."]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda old: old[:-9], lambda old: old[::-1]])
def test_a_damaged_file_is_refused_until_it_is_restored(log, damage):
    whole = log.path.read_bytes()
    log.path.write_bytes(damage(whole))
    with pytest.raises(SiteError, match="damaged"):
        log.append("gate", "started")
    assert "damaged" in log.check()[0]
    assert log.path.read_bytes() == damage(whole)
    log.path.write_bytes(whole)
    assert log.append("recovered", "log").number == 9


def test_an_unreadable_entry_hides_no_others(log):
    sql(log, "UPDATE events SET record = x'ff' WHERE number = 3")
    seen = []
    with pytest.raises(SiteError) as damage:
        seen.extend(log.read())
    assert "--check" in explain(damage.value, "log")
    assert numbers(seen) == [4, 5, 6, 7, 8]


@pytest.mark.parametrize("fresh", [False, True])
def test_appending_resumes_once_there_is_room(log, fresh):
    if fresh:
        log.path.unlink()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(SiteError, match="free space"):
            log.append("granted", "match")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert log.append("recovered", "log").number == (1 if fresh else 9)
    assert log.check() == []


def test_a_paused_reader_blocks_no_append(log):
    reader = log.read()
    assert next(reader).number == 3
    assert EventLog(log.path.parent, KEY).append("granted", "match").number == 9
    assert numbers(reader) == [4, 5, 6, 7, 8, 9]


def test_trimming_during_a_check_is_no_fault(log):
    def busy_pages(device):
        for count, page in enumerate(log._pages(device)):
            yield page
            for _ in range(0 if count else 5):
                log.append("door", "opened")

    with log.transaction() as connection:
        device = own_device(connection, KEY)
    assert list(audit(device, busy_pages(device))) == []


def test_an_event_takes_its_time_from_the_clock(tmp_path):
    clock = ShiftedClock()
    clock.set_wall_clock_off(days=400)
    before = clock.now()
    assert (
        before <= EventLog(tmp_path, KEY, clock=clock).append("gate", "started").time <= clock.now()
    )


def test_threads_and_processes_share_one_chain(tmp_path):
    script = (
        "import pathlib, hushgate.events as events, hushgate.crypto.keys as keys\n"
        "log = events.EventLog(pathlib.Path(), keys.SiteKey(bytes(range(32))))\n"
        "print(flush=True)\n"
        "for _ in range(20): log.append('admin', 'enrolled')"
    )
    logs = [EventLog(tmp_path, KEY), EventLog(tmp_path, KEY)]
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda log: log.append("door", "opened"), logs * 10))
    assert numbers(logs[0].read()) == list(range(1, 41))
    assert logs[0].check() == []


def test_a_verified_reading_leaves_out_what_is_not_signed(log):
    sql(log, "UPDATE events SET record = replace(record, 'denied', 'admin') WHERE number = 4")
    assert numbers(log.read()) == [3, 4, 5, 6, 7, 8]
    assert numbers(log.read(verified=True)) == [3, 5, 6, 7, 8]


def test_a_plain_log_is_read_only_on_request_and_never_written(tmp_path):
    folder = released(1, "kiosk", tmp_path / "kiosk")
    key, before = SiteKey.read(folder / "site.key"), support.file_bytes(folder)
    log = EventLog(folder, key, any_format=True)
    assert list(log.read(verified=True)) and log.check() == []
    for refused in (EventLog(folder, key).devices, lambda: log.append("gate", "started")):
        with pytest.raises(SiteError, match="not an encrypted"):
            refused()
    assert support.file_bytes(folder) == before


def test_one_process_never_has_two_readers_at_once(kiosk):
    """Overlapping readers would keep the file's lock, and starve a gate in another process."""
    kiosk.events.append("gate", "started")
    with ThreadPoolExecutor() as pool:
        with kiosk.events.transaction():
            second = pool.submit(kiosk.events.last_number)
            assert not wait([second], timeout=0.2).done
        assert second.result() >= 1
