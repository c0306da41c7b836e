import pytest
from paho.mqtt import publish

from hushgate import Site, SiteError
from hushgate.sync import changes, gate_end, mqtt_sync, mqtt_transport
from tests.fleet import enrol, names, pair, set_tables
from tests.simulators.broker import HOST, Broker
from tests.simulators.clock import FastClock
from tests.simulators.doorway import wait_for
from tests.simulators.following import following

FAST = FastClock(10)


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setattr(mqtt_transport, "PART_BYTES", 1024)
    with Broker(tmp_path) as running:
        yield running


def connect(broker, *sites):
    for site in sites:
        set_tables(site, door={"mqtt": {"host": HOST, "port": broker.port}})


def one_round(site):
    with Site(site.folder, clock=FastClock(5)) as own:
        own.sync_over_mqtt()


def test_changes_go_out_and_events_come_back_by_themselves(kiosk, front, stick, broker):
    back = pair(kiosk, "back", stick, sync=False)
    connect(broker, kiosk, front, back)
    with following(kiosk, FAST), following(front, FAST), following(back, FAST):
        wait_for(lambda: names(back) == ["Ana", "Bo"])
        for junk in (b"", b"\x82junk", bytes(5000)):
            topic = f"hushgate/sync/{front.store.identity.id}/{kiosk.store.identity.id}"
            publish.single(topic, junk, hostname=HOST, port=broker.port)
        enrol(kiosk, "Chidi", 3)
        kiosk.revoke("Bo")
        wait_for(lambda: all(gate.up_to_date for gate in kiosk.gates()))
        assert names(front) == names(back) == ["Ana", "Chidi"]
        back.events.append("alarm", "forced")
        wait_for(lambda: "forced" in [one.reason for one in kiosk.events.read(door="back")])


def test_it_carries_on_after_the_broker_restarts(kiosk, front, broker):
    connect(broker, kiosk, front)
    with following(kiosk, FAST), following(front, FAST):
        kiosk.revoke("Bo")
        wait_for(lambda: names(front) == ["Ana"])
        broker.__exit__()
        kiosk.revoke("Ana")
        broker.__enter__()
        wait_for(lambda: names(front) == [])


def test_lost_messages_are_sent_again(kiosk, front, broker, monkeypatch):
    sent, publish_one = iter(range(10**6)), mqtt_transport.MqttTransport._publish
    monkeypatch.setattr(
        mqtt_transport.MqttTransport, "_publish", lambda *a: next(sent) % 5 == 4 or publish_one(*a)
    )
    connect(broker, kiosk, front)
    for number in range(3, 9):
        enrol(kiosk, f"p{number}", number)
    with following(kiosk, FastClock(20)), following(front, FastClock(20)):
        wait_for(lambda: kiosk.gates()[0].up_to_date)
    assert front.list() == kiosk.list()


@pytest.mark.parametrize("started", ["site", "gate-front"])
def test_one_round_from_either_end(kiosk, front, broker, run, started):
    connect(broker, kiosk, front)
    kiosk.revoke("Bo")
    with following(front if started == "site" else kiosk, FAST):
        assert run("sync", site=started).exit_code == 0
        assert names(front) == ["Ana"]
        wait_for(lambda: kiosk.gates()[0].up_to_date)


def test_a_round_names_the_gate_that_is_silent(kiosk, front, broker, run):
    assert run("sync").exit_code == 2
    connect(broker, kiosk, front)
    with pytest.raises(SiteError, match="No answer from front"):
        one_round(kiosk)
    with pytest.raises(SiteError, match="No answer from the kiosk"):
        one_round(front)
    broker.__exit__()
    with pytest.raises(SiteError, match="Cannot reach the broker"):
        one_round(kiosk)


def test_a_gates_own_slow_work_is_not_the_kiosks_silence(kiosk, front, broker, monkeypatch):
    apply, slow = gate_end.apply_update, 2 * mqtt_sync.SILENCE
    monkeypatch.setattr(
        gate_end, "apply_update", lambda *a: front.device.clock.advance(slow) or apply(*a)
    )
    connect(broker, kiosk, front)
    with following(kiosk, FAST):
        front.sync_over_mqtt()


def test_a_busy_gate_does_not_keep_a_round_waiting_for_a_silent_one(kiosk, front, stick, broker):
    pair(kiosk, "back", stick)
    connect(broker, kiosk, front)
    with following(front, FastClock(300)), pytest.raises(SiteError, match="No answer from back"):
        one_round(kiosk)


def test_a_gates_broken_log_is_no_refusal(kiosk, front, broker, run):
    connect(broker, kiosk, front)
    front.events.path.write_bytes(b"not a log")
    with following(front, FAST):
        assert run("sync").exit_code == 0


def test_a_gate_stops_asking_when_no_update_helps(kiosk, front, broker, run, monkeypatch):
    def refuse(*_):
        raise changes.gap()

    monkeypatch.setattr(gate_end, "_apply", refuse)
    connect(broker, kiosk, front)
    with following(kiosk, FAST):
        assert run("sync", site="gate-front").exit_code == 5


def test_a_following_gate_takes_up_its_kiosks_new_key(kiosk, front, broker):
    connect(broker, kiosk, front)
    with following(front, FAST):
        kiosk.rotate_key()
        kiosk.revoke("Bo")
        with following(kiosk, FAST):
            wait_for(lambda: kiosk.gates()[0].up_to_date)
    assert names(front) == ["Ana"]


@pytest.mark.parametrize(("round_trip", "is_exact"), [(60, True), (-1, False)])
def test_only_a_prompt_answer_tells_a_gate_the_exact_time(
    kiosk, front, broker, monkeypatch, round_trip, is_exact
):
    monkeypatch.setattr(mqtt_sync, "MAX_ROUND_TRIP", round_trip)
    connect(broker, kiosk, front)
    front.device.clock.set_wall_clock_off(hours=12)
    with following(kiosk):
        front.sync_over_mqtt()
    status = front.device.time.status()
    assert (status.is_exact, status.alarm) == (is_exact, "clock_ahead")
