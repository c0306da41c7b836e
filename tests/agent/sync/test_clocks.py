"""A gate's clock is judged by its kiosk's, and its silence is limited."""

import io
import time
from datetime import timedelta

import pytest

from hushgate import RefusedError, Site
from hushgate.device.link import save_link
from hushgate.gate.health import HealthMonitor
from hushgate.gate.reporter import Reporter
from hushgate.policy.throttle import Failures
from hushgate.support import clock
from hushgate.support.zones import system_zone_name
from hushgate.sync import gate_end, kiosk_end
from hushgate.sync.messages import claimed_header
from tests.fleet import apply, confirm, receipt_of, round_trip, set_tables, update_for
from tests.support import ShiftedClock

DAY = 24


def hours_on(site, hours):
    return site.device.clock.now() + timedelta(hours=hours)


def off_by(site, hours):
    site.device.clock.set_wall_clock_off(hours=hours)


def wait(hours, *sites):
    for site in sites:
        site.device.clock.advance(3600 * hours)


def denial(gate, name="Ana"):
    return gate.device.door_rules.denial(gate.person(name))


def alarms(gate):
    """Run the health check, as a gate does, and return the alarms that it raises."""
    heard = []
    reporter = Reporter(gate.device, lambda event, _: heard.append(event))
    HealthMonitor(gate.device, reporter).check()
    reporter.close()
    assert not reporter.faults
    return [event.reason for event in heard if event.kind == "alarm"]


def ask(kiosk, gate):
    """As through the broker: the update answers a receipt that has just been written."""
    receipt = receipt_of(gate)
    kiosk_end.read_receipt(kiosk.device, receipt)
    sent = {claimed_header(receipt)[1].nonce}
    return gate_end.apply_update(gate.device, io.BytesIO(update_for(kiosk, gate)), sent)


def open_around(kiosk, hours):
    """Give Ana, and the door's schedule, the two hours around this many hours from now."""
    text = f"daily {hours_on(kiosk, hours - 1):%H:%M}-{hours_on(kiosk, hours + 1):%H:%M}"
    groups = {"staff": {"hours": [text]}, "guards": {}}
    schedule = {"front": {"open_hours": [text]}}
    set_tables(kiosk, rules={"timezone": "UTC", "groups": groups, "doors": schedule})
    kiosk.set_person("Ana", groups=["staff"])
    kiosk.set_person("Bo", groups=["guards"])


@pytest.fixture
def restart(monkeypatch):
    def restart(gate, hours_off):
        """Start the machine again with its clock this far from what it said."""
        now, up = hours_on(gate, hours_off), gate.device.clock.monotonic()
        monkeypatch.setattr(clock, "_boot_id", lambda: str(up))
        gate.device.clock.advance(-up)
        gate.device.clock.set_wall_clock_off(
            seconds=(now - clock.SYSTEM_CLOCK.now()).total_seconds()
        )

    return restart


@pytest.mark.parametrize("sync", [round_trip, ask])
def test_a_slow_gate_admits_nobody_who_has_expired(kiosk, front, sync):
    kiosk.set_person("Ana", expires=hours_on(kiosk, -6))
    kiosk.set_person("Bo", expires=hours_on(kiosk, 1))
    off_by(front, -12)
    sync(kiosk, front)
    assert (denial(front), denial(front, "Bo"), alarms(front)) == (
        "expired",
        None,
        ["clock_behind"],
    )
    wait(2, front)
    assert denial(front, "Bo") == "expired"


@pytest.mark.parametrize("hours_late", [0, 3, 10.5])
def test_a_slow_gate_stays_shut_at_night_until_its_clock_is_set(kiosk, front, restart, hours_late):
    open_around(kiosk, hours_late - 12)
    update = update_for(kiosk, front)
    off_by(front, hours_late - 12)
    apply(front, update)
    assert not front.device.door_rules.is_scheduled_open()
    assert (denial(front), denial(front, "Bo")) == ("clock_fault", None)
    wait(DAY, front)
    assert alarms(front) == ["clock_behind"]
    restart(front, 0)
    assert alarms(front) == ["clock_behind"] and not front.device.door_rules.is_scheduled_open()
    off_by(front, hours_late + 36)
    assert (denial(front), alarms(front)) == (None, [])
    assert front.device.door_rules.is_scheduled_open()


@pytest.mark.parametrize("hours_off", [-50 * 365 * DAY, -12, 12, 400 * DAY + 12])
def test_a_gate_that_asks_runs_on_its_kiosks_time(kiosk, front, hours_off):
    open_around(kiosk, 0)
    kiosk.set_person("Bo", starts=hours_on(kiosk, 6))
    off_by(front, hours_off)
    ask(kiosk, front)
    assert (denial(front), denial(front, "Bo")) == (None, "not_started")
    assert alarms(front) == ["clock_ahead" if hours_off > 0 else "clock_behind"]
    assert not front.device.door_rules.is_scheduled_open()
    wait(2, front)
    assert denial(front) == "out_of_hours"


def test_a_receipt_from_the_future_shows_that_a_gate_is_ahead(kiosk, front):
    open_around(kiosk, 12)
    kiosk.set_person("Bo", starts=hours_on(kiosk, 6))
    off_by(front, 12)
    confirm(kiosk, front)
    round_trip(kiosk, front)
    assert (denial(front), denial(front, "Bo")) == ("out_of_hours", "not_started")
    assert alarms(front) == ["clock_ahead"] and not front.device.door_rules.is_scheduled_open()


@pytest.mark.parametrize("hours_late", [0, 3 * DAY])
@pytest.mark.parametrize("hours_ahead", [12, 400 * DAY])
def test_the_next_update_heals_one_boot_with_the_clock_ahead(
    kiosk, front, restart, hours_ahead, hours_late
):
    open_around(kiosk, 0)
    kiosk.set_person("Ana", expires=hours_on(kiosk, 5 * DAY))
    round_trip(kiosk, front)
    restart(front, hours_ahead)
    alarms(front)
    confirm(kiosk, front)
    with front.device.state.editing() as state:
        state.failures[front.person("Ana").id] = Failures(5, front.device.clock.whole_seconds())
    restart(front, -hours_ahead)
    assert denial(front) and "clock_backwards" in alarms(front)
    update = update_for(kiosk, front)
    wait(hours_late, front)
    apply(front, update)
    assert (denial(front), alarms(front)) == (None, [])
    assert front.device.door_rules.is_scheduled_open()
    wait(0.1, front)
    assert not front.device.lockouts.is_locked_out(front.person("Ana"))


def test_a_late_stick_is_no_alarm_and_takes_no_time_back(kiosk, front):
    kiosk.set_person("Ana", expires=hours_on(kiosk, DAY))
    first, second = update_for(kiosk, front), update_for(kiosk, front)
    wait(3 * DAY, front)
    apply(front, first)
    assert (denial(front), alarms(front)) == ("expired", [])
    off_by(front, 1)
    assert apply(front, first).outcome == "repeated" and denial(front) == "expired"
    apply(front, second)
    with pytest.raises(RefusedError, match="newer"):
        apply(front, first)
    assert (denial(front), alarms(front)) == ("expired", ["clock_behind"])


@pytest.mark.parametrize("sync", [round_trip, ask])
@pytest.mark.parametrize("hours_off", [-400 * DAY, 400 * DAY])
def test_a_kiosk_that_was_wrong_once_revives_nobody_and_is_forgiven(kiosk, front, sync, hours_off):
    open_around(kiosk, 0)
    kiosk.set_person("Ana", expires=hours_on(kiosk, DAY))
    kiosk.set_person("Bo", expires=hours_on(kiosk, -1))
    off_by(kiosk, hours_off)
    sync(kiosk, front)
    assert alarms(front) and denial(front, "Bo") == "expired"
    off_by(kiosk, 0)
    sync(kiosk, front)
    assert (denial(front), denial(front, "Bo"), alarms(front)) == (None, "expired", [])


def test_an_operator_can_trust_the_gates_clock_over_a_wrong_kiosks(kiosk, front):
    kiosk.set_person("Ana", expires=hours_on(kiosk, DAY))
    off_by(kiosk, 400 * DAY)
    round_trip(kiosk, front)
    front.reset_clock()
    assert (denial(front), alarms(front)) == (None, [])
    wait(31 * DAY, front)
    assert denial(front, "Bo") == "out_of_date"


def test_a_silent_gate_warns_after_fifteen_days_and_stops_after_thirty(kiosk, front):
    seen = []
    for days in (14, 2, 13, 2):
        wait(days * DAY, kiosk, front)
        seen.append((denial(front), alarms(front)))
    overdue = None, ["sync_overdue"]
    assert seen == [(None, []), overdue, overdue, ("out_of_date", ["sync_overdue", "out_of_date"])]
    off_by(front, 0)
    assert denial(front) == "out_of_date"
    set_tables(front, gate={"most_offline_hours": 0})
    assert (denial(front), denial(kiosk), alarms(kiosk)) == (None, None, [])


def test_empty_updates_keep_a_gate_fresh_but_one_from_a_drawer_does_not(kiosk, front, stick):
    for _ in range(4):
        wait(14 * DAY, kiosk, front)
        assert alarms(front) == [] and all(kiosk.sync(stick)) and all(front.sync(stick))
    kiosk.sync(stick)
    wait(31 * DAY, kiosk, front)
    assert all(front.sync(stick)) and denial(front) == "out_of_date"


@pytest.mark.parametrize(
    ("table", "at_first"), [({}, None), ({"most_offline_hours": 72}, "out_of_date")]
)
def test_the_default_limit_counts_from_the_upgrade(front, table, at_first):
    set_tables(front, gate=table)
    link = front.link
    link.kiosk_time, link.updated = None, hours_on(front, -365 * DAY)
    save_link(front.store, link)
    for days, expected in ((0, at_first), (29, at_first), (31, "out_of_date")):
        shifted = ShiftedClock()
        shifted.set_wall_clock_off(days=days)
        with Site(front.folder, clock=shifted) as upgraded:
            assert denial(upgraded) == expected


@pytest.mark.parametrize(
    ("setting", "hours"), [("Asia/Kolkata", 5.5), (":Asia/Tokyo", 9), ("JST-9", 9)]
)
def test_a_gate_uses_its_kiosks_system_zone(kiosk, front, setting, hours):
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", setting)
            time.tzset()
            update = update_for(kiosk, front)
            assert "/" not in setting or system_zone_name() == setting.lstrip(":")
    finally:
        time.tzset()
    apply(front, update)
    assert hours_on(front, 0).astimezone(front.timezone).utcoffset() == timedelta(hours=hours)
