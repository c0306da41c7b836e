"""Each state that is wrong shows in the list, in `doctor` and in the API, and is one alarm."""

import json
import shutil
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from prometheus_client.parser import text_string_to_metric_families

from hushgate import Site, SiteError
from hushgate.backup.nightly import SetupRecord, save_record
from hushgate.diagnostics import watch
from hushgate.diagnostics.watch import Watch
from hushgate.door_control import client
from hushgate.door_control.state import DoorReport
from hushgate.sync.gates import gate_at, save_gate
from tests.console import RunningConsole
from tests.fleet import PASSPHRASE, confirm, round_trip, set_tables
from tests.simulators.broker import HOST, Broker
from tests.simulators.doorway import CLOCK, RELAY, Feed, RunningGate, wait_for

DAY = 86400


def found(site):
    return {(one.reason, one.door) for one in site.health().problems}


def alarms(site):
    kinds = ("alarm", "recovered")
    return [(one.kind, one.reason) for one in site.events.read(own=True) if one.kind in kinds]


def look(site, times=1):
    with closing(Watch(site.device)) as watcher:
        for _ in range(times):
            watcher.look()


def damage_log(site, at=100):
    with (site.folder / "events.sqlite").open("r+b") as file:
        file.seek(at)
        file.write(bytes(300))


def leave_as_if_killed(site):
    with site.device.state.editing() as state:
        state.door = DoorReport(is_running=True)


def hook_into(path):
    return {"command": ["sh", "-c", 'echo "$HUSHGATE_KIND $HUSHGATE_REASON" >> "$0"', str(path)]}


def free_space(monkeypatch, mebibytes):
    disk = SimpleNamespace(total=32 * 2**30, free=mebibytes * 2**20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as running:
        yield running


def test_a_sound_site_has_no_problem_and_looking_logs_nothing(kiosk, front):
    before = kiosk.events.last_number()
    look(kiosk, 2)
    assert kiosk.health() and front.events.check() == kiosk.events.check() == []
    assert kiosk.events.last_number() == before


def test_doctor_fails_a_door_that_admits_nobody_for_its_damaged_log(kiosk, run):
    kiosk.suspend("Bo")
    damage_log(kiosk)
    result = run("doctor")
    assert (result.exit_code, result.stdout.count("FAIL log: ")) == (4, 1)


def test_damage_to_any_page_that_stops_an_admission_is_listed(kiosk):
    kiosk.suspend("Bo")
    whole, stopped = (path := kiosk.folder / "events.sqlite").read_bytes(), 0
    for at in range(100, len(whole), 4096):
        path.write_bytes(whole)
        damage_log(kiosk, at)
        is_listed = ("log_damaged", None) in found(kiosk)
        try:
            kiosk.events.append("granted", "card", door="door", person_id="someone")
        except SiteError:
            stopped += 1
            assert is_listed, at
    assert stopped > 2


def test_the_hook_hears_of_a_damaged_log_at_once_and_the_next_log_too(kiosk, tmp_path):
    kiosk.suspend("Bo")
    set_tables(kiosk, door={"hook": hook_into(heard := tmp_path / "heard")})
    damage_log(kiosk)
    with closing(Watch(kiosk.device)) as watcher:
        watcher.look()
        watcher.look()
        (kiosk.folder / "events.sqlite").unlink()
        watcher.look()
    expected = [("alarm", "log_damaged"), ("recovered", "log_damaged")]
    assert [one for one in alarms(kiosk) if one[1] == "log_damaged"] == expected
    lines = [tuple(line.split()) for line in heard.read_text().splitlines()]
    assert [one for one in lines if one[1] == "log_damaged"] == expected


def test_a_gate_finds_its_damaged_log_with_nobody_at_the_door(kiosk, front):
    with RunningGate(front.folder, Feed("finger")) as gate:
        damage_log(front)
        CLOCK.advance(15)
        wait_for(lambda: "log_damaged" in gate.reasons("fault"))
        confirm(kiosk, front)
    assert ("log_damaged", "front") in found(kiosk) and not kiosk.doctor()


def test_a_gate_that_died_fails_doctor_and_one_that_was_stopped_warns(kiosk):
    with RunningGate(kiosk.folder, Feed("finger")):
        assert kiosk.health()
    assert found(kiosk) == {("gate_down", "door")} and kiosk.doctor()
    leave_as_if_killed(kiosk)
    assert found(kiosk) == {("gate_down", "door")} and not kiosk.doctor()


def test_a_restored_kiosk_does_not_take_its_gate_for_dead(kiosk, tmp_path):
    with RunningGate(kiosk.folder, Feed("finger")):
        kiosk.backup(tmp_path / "backup", PASSPHRASE)
    Site.restore(tmp_path / "backup", tmp_path / "new", PASSPHRASE)
    with Site(tmp_path / "new") as restored:
        assert restored.doctor()


def test_a_stick_tells_of_a_gate_that_died(kiosk, front):
    leave_as_if_killed(front)
    confirm(kiosk, front)
    assert found(kiosk) == {("gate_down", "front")}


@pytest.mark.outside
@pytest.mark.slow
def test_a_silent_gate_is_one_alarm_and_no_longer_shows_as_running(
    kiosk, front, broker, monkeypatch
):
    mqtt = {"host": HOST, "port": broker.port}
    set_tables(kiosk, door={"mqtt": mqtt})
    with (
        RunningGate(front.folder, Feed("finger"), door={"relay": RELAY, "mqtt": mqtt}),
        broker.listening("hushgate/site-health/event") as heard,
        closing(Watch(kiosk.device)) as watcher,
    ):
        confirm(kiosk, front)
        wait_for(lambda: kiosk.check_doors()[0].running)
        with monkeypatch.context() as frozen:
            frozen.setattr("hushgate.gate.commands._CommandHandler.receive", lambda *_: None)
            frozen.setattr(client, "WAIT_FOR_CHALLENGE", 0.5)
            watcher.look()
            assert kiosk.health() and kiosk.doors()[0].running
            assert not kiosk.doctor()  # It asks for itself.
            watcher.look()
            confirm(kiosk, front)  # Its sync service still says that it runs.
            watcher.look()
            assert found(kiosk) == {("gate_down", "front")} and kiosk.doors()[0].running is None
        watcher.look()
        assert kiosk.health() and kiosk.doors()[0].running
        events = [json.loads(heard()[1]) for _ in range(2)]
    assert alarms(kiosk) == [("alarm", "gate_down"), ("recovered", "gate_down")]
    assert [(one["kind"], one["door"]) for one in events] == [
        ("alarm", "front"),
        ("recovered", "front"),
    ]


@pytest.mark.outside
def test_a_broker_that_refuses_the_kiosk_is_listed_and_logged_once(kiosk, tmp_path):
    with (
        Broker(tmp_path, ["allow_anonymous false"]) as broker,
        closing(Watch(kiosk.device)) as watcher,
    ):
        set_tables(kiosk, door={"mqtt": {"host": HOST, "port": broker.guarded_port}})
        wait_for(lambda: watcher.look() or found(kiosk) == {("broker_login", None)})
        watcher.look()
        set_tables(kiosk, door={"mqtt": {"host": HOST, "port": broker.port}})
        wait_for(lambda: watcher.look() or kiosk.health())
    logged = [one.kind for one in kiosk.events.read() if one.reason == "broker_login"]
    assert logged == ["fault", "recovered"]


@pytest.mark.parametrize(("door", "allowed"), [({}, DAY), ({"mqtt": {"host": HOST}}, 300)])
def test_a_revocation_must_be_confirmed_in_good_time(kiosk, front, door, allowed):
    for site in (kiosk, front):
        set_tables(site, door=door)
    confirm(kiosk, front)
    kiosk.revoke("Bo")
    late = ("revocation_unconfirmed", "front")
    for site in (kiosk, front):
        site.device.clock.advance(allowed - 30)
    assert late not in found(kiosk)
    for site in (kiosk, front):
        site.device.clock.advance(60)
    assert late in found(kiosk)
    round_trip(kiosk, front)
    assert late not in found(kiosk)


def test_so_must_a_suspension_and_a_restart_repeats_no_alarm(kiosk, front):
    kiosk.suspend("Bo")
    look(kiosk)
    for site in (kiosk, front):
        site.device.clock.advance(DAY + 60)
    look(kiosk)
    look(kiosk)
    assert found(kiosk) == {("gate_behind", "front")}
    round_trip(kiosk, front)
    assert kiosk.health()
    look(kiosk)
    assert alarms(kiosk) == [("alarm", "gate_behind"), ("recovered", "gate_behind")]


def test_a_kiosk_knows_when_a_stick_gate_will_shut(kiosk, front):
    set_tables(front, gate={"most_offline_hours": 10})
    confirm(kiosk, front)
    for hours, expected in ((4, set()), (2, {("gate_cut_off", "front")})):
        kiosk.device.clock.advance(3600 * hours)
        assert found(kiosk) == expected


@pytest.mark.parametrize(("passphrase", "days"), [("nightly", 3), (None, 31)])
def test_backups_and_purges_fall_due(kiosk, tmp_path, passphrase, days):
    save_record(kiosk.store, SetupRecord(backup_passphrase=passphrase))
    kiosk.suspend("Bo")
    kiosk.device.clock.advance((days - 1) * DAY - 60)
    assert ("backup_overdue", None) not in found(kiosk)
    kiosk.device.clock.advance(3 * DAY)
    assert found(kiosk) == {("backup_overdue", None), ("purge_overdue", None)}
    kiosk.backup(tmp_path / "backup", PASSPHRASE)
    assert found(kiosk) == {("purge_overdue", None)}
    kiosk.purge()
    assert kiosk.health()


def test_a_wrong_clock_shows_at_either_end(kiosk, front):
    front.device.clock.set_wall_clock_off(hours=3)
    confirm(kiosk, front)
    assert found(kiosk) == {("clock_ahead", "front")}
    kiosk.purge()
    kiosk.device.clock.set_wall_clock_off(days=-1)
    assert ("clock_backwards", None) in found(kiosk)


def test_a_disk_at_the_limit_is_one_alarm_also_with_a_gate_and_a_watch(kiosk, monkeypatch):
    with RunningGate(kiosk.folder, Feed("finger")) as gate:
        free_space(monkeypatch, 1000)
        wait_for(lambda: gate.reasons("alarm"))
        look(kiosk)
        assert found(kiosk) == {("disk_nearly_full", None)}
    assert alarms(kiosk) == [("alarm", "disk_nearly_full")]


def test_a_disk_that_hovers_at_the_limit_raises_no_flood(kiosk, monkeypatch):
    for mebibytes in (1000, 1050, 1000, 1050, 2000):
        free_space(monkeypatch, mebibytes)
        look(kiosk)
    assert alarms(kiosk) == [("alarm", "disk_nearly_full"), ("recovered", "disk_nearly_full")]


def test_a_gate_on_another_version_or_format_is_shown(kiosk, front, run, monkeypatch):
    monkeypatch.setattr("hushgate.device.context.__version__", "0.0.9")
    confirm(kiosk, front)
    assert found(kiosk) == {("other_version", "front")} and "0.0.9" in run("gates").stdout
    save_gate(kiosk.store, replace(gate_at(kiosk.store, "front"), format=2))
    assert found(kiosk) == {("upgrade_gate", "front")} and "format 2" in run("gates").stdout


def test_an_alarm_stands_while_its_check_cannot_run(kiosk, front):
    kiosk.revoke("Bo")
    kiosk.device.clock.advance(2 * DAY)
    with closing(Watch(kiosk.device)) as watcher:
        watcher.look()
        (kiosk.folder / "state.json").write_bytes(b"{")
        watcher.look()
    assert alarms(kiosk) == [("alarm", "revocation_unconfirmed"), ("alarm", "state_damaged")]


def test_of_two_watches_one_works_and_then_the_other(kiosk, monkeypatch):
    monkeypatch.setattr(watch, "BETWEEN_ROUNDS", 0.02)
    leave_as_if_killed(kiosk)
    with Site(kiosk.folder) as other, ExitStack() as first:
        first.enter_context(kiosk.watching_health())
        wait_for(lambda: alarms(kiosk))
        with other.watching_health():
            first.close()
            with kiosk.device.state.editing() as state:
                state.door = None
            wait_for(lambda: len(alarms(kiosk)) > 1)
    assert alarms(kiosk) == [("alarm", "gate_down"), ("recovered", "gate_down")]


def test_the_api_gives_the_list_and_metrics_with_no_names(kiosk, front):
    with RunningConsole(kiosk) as console:
        viewer = console.client("viewer")
        answer = viewer.get("health")
        assert (answer.status_code, answer.json()) == (200, {"ok": True, "problems": []})
        assert "hushgate_healthy 1.0" in viewer.get("metrics").text
        person = kiosk.revoke("Bo")
        kiosk.device.clock.advance(2 * DAY)
        answer, metrics = viewer.get("health"), viewer.get("metrics")
        assert (answer.status_code, answer.json()["problems"][0]["door"]) == (503, "front")
        damage_log(kiosk)
        assert 'reason="log_damaged"' in viewer.get("metrics").text
    assert metrics.headers["content-type"].startswith("text/plain; version=0.0.4")
    values = {
        (one.name, *one.labels.values()): one.value
        for family in text_string_to_metric_families(metrics.text)
        for one in family.samples
    }
    gate = front.store.identity.id
    assert all(name.startswith("hushgate_") for name, *_ in values)
    assert values["hushgate_healthy",] == values["hushgate_gate_running", gate] == 0
    assert values["hushgate_gate_unconfirmed_revocations", gate] == 1
    assert values["hushgate_problem", gate, "revocation_unconfirmed"] == 1
    assert not any(name in metrics.text for name in ("Ana", "Bo", "front", person.id))
