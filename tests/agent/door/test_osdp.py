"""libosdp keeps its own time, so waits for the panel here are real."""

import time

import osdp
import pytest

from hushgate.door import osdp_reader
from hushgate.door.osdp_reader import DEFAULT_KEY
from hushgate.errors import SiteError
from hushgate.records.cards import clean_card
from tests.simulators.panel import POLL, SimulatedPanel, other_readers, packet

KEY = bytes(range(16))
CARD = clean_card("212:7041")


@pytest.fixture
def connect(make_door, tmp_path):
    (tmp_path / "osdp.key").write_text(KEY.hex() + "\n")
    return lambda device, **more: make_door(osdp={"device": device, "key_file": "osdp.key", **more})


@pytest.fixture
def panel():
    with SimulatedPanel(KEY) as panel:
        yield panel


@pytest.mark.slow
@pytest.mark.parametrize(("bits", "facility"), [(26, 212), (34, 35284)])
def test_the_panel_gets_the_card_once(connect, panel, reports, bits, facility):
    door = connect(panel.device, bits=bits)
    assert panel.wait_online()
    door.admit(clean_card(f"{facility}:7041"))
    assert panel.next_card() == (facility, 7041)
    assert panel.next_card(1.1) is None
    assert reports.empty()


@pytest.mark.parametrize("ending", ["expiry", "lock"])
def test_a_queued_read_never_arrives_late(connect, panel, reports, clock, ending):
    door = connect(panel.device)
    assert panel.wait_online()
    panel.control.stop()
    time.sleep(0.3)
    door.admit(CARD)
    if ending == "lock":
        door.lock()
    else:
        clock.advance(osdp_reader.FRESH_SECONDS)
        assert reports.next() == ("fault", "card_not_delivered")
    panel.control.start()
    time.sleep(0.3)
    door.admit(clean_card("1:2"))
    assert panel.next_card() == (1, 2)


@pytest.mark.slow
def test_a_lost_reply_is_not_repeated_late(connect, panel, reports):
    door = connect(panel.device)
    assert panel.wait_online()
    panel.control.stop()
    time.sleep(0.3)
    with panel.control.lock:
        panel.control.ctx.refresh()
        door.admit(CARD)
        panel.cable.losing_replies = True
    panel.control.start()
    assert reports.next() == ("fault", "card_not_delivered")
    panel.cable.flush()
    panel.cable.losing_replies = False
    assert panel.next_card(1.5) is None


@pytest.mark.parametrize("key", [None, KEY[::-1]])
def test_a_panel_without_the_key_gets_nothing(connect, reports, clock, key):
    with SimulatedPanel(key) as panel:
        door = connect(panel.device)
        assert not panel.control.sc_wait(panel.address, 0.8)
        clock.advance(osdp_reader.FIRST_CONTACT_SECONDS)
        assert reports.next() == ("fault", "panel_offline")
        door.admit(CARD)
        assert reports.next() == ("fault", "card_not_delivered")
        assert panel.next_card(0.3) is None


def test_commands_from_the_panel_leave_the_link_working(connect, panel):
    door = connect(panel.device)
    assert panel.wait_online()
    status = osdp.commands.Status(type=osdp.StatusReportType.Local)
    assert panel.control.submit_command(panel.address, status)
    assert panel.control.get_event(panel.address).report == bytes(2)
    door.admit(CARD)
    assert panel.next_card() == (212, 7041)


def test_an_adapter_may_be_plugged_in_later(connect, panel, reports, tmp_path):
    connect(str(tmp_path / "rs485"))
    assert reports.next() == ("fault", "panel_offline")
    (tmp_path / "rs485").symlink_to(panel.device)
    assert panel.wait_online()
    assert reports.next() == ("recovered", "panel_offline")


@pytest.mark.parametrize("text", ["hunter2", "00" * 16, DEFAULT_KEY.hex()])
def test_a_bad_key_is_refused_and_not_shown(connect, tmp_path, text):
    (tmp_path / "osdp.key").write_text(text)
    with pytest.raises(SiteError, match="key_file") as caught:
        connect(str(tmp_path / "rs485"))
    assert text not in str(caught.value)


def test_the_key_cannot_be_changed_over_the_wire(connect, panel):
    door = connect(panel.device)
    assert panel.wait_online()
    assert panel.control.submit_command(panel.address, osdp.commands.Keyset(data=KEY[::-1]))
    time.sleep(0.5)
    panel.restart()
    assert panel.wait_online()
    door.admit(CARD)
    assert panel.next_card() == (212, 7041)


def just_after_a_poll(panel):
    polls, deadline = panel.cable.commands, time.monotonic() + 20
    while panel.cable.commands == polls and time.monotonic() < deadline:
        time.sleep(0.01)
    time.sleep(0.1)


@pytest.mark.slow
@pytest.mark.parametrize("seconds", [0.6, 1.3])
def test_a_slow_panel_gets_every_card(connect, panel, reports, seconds):
    door = connect(panel.device)
    assert panel.wait_online()
    panel.cable.poll_seconds = seconds
    for number in (1, 2, 3):
        door.admit(clean_card(f"1:{number}"))
        assert panel.next_card() == (1, number)
    just_after_a_poll(panel)
    assert reports.empty()


@pytest.mark.slow
def test_a_very_slow_panel_keeps_its_session_and_gets_only_fresh_cards(connect, panel, reports):
    door = connect(panel.device)
    assert panel.wait_online()
    just_after_a_poll(panel)
    panel.cable.poll_seconds = 7
    time.sleep(0.5)
    door.admit(CARD)
    assert reports.next() == ("fault", "card_not_delivered")
    time.sleep(3.8)
    door.admit(clean_card("1:2"))
    assert panel.next_card() == (1, 2)
    just_after_a_poll(panel)
    assert reports.empty()


def test_an_expired_read_does_not_take_a_fresh_one_with_it(connect, panel, reports, clock):
    door = connect(panel.device)
    assert panel.wait_online()
    panel.cable.poll_seconds = 60
    time.sleep(0.5)
    door.admit(CARD)
    clock.advance(osdp_reader.FRESH_SECONDS - 0.2)
    door.admit(clean_card("1:2"))
    assert reports.next() == ("fault", "card_not_delivered")
    panel.cable.poll_seconds = 0
    assert panel.next_card() == (1, 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "overheard",
    [other_readers(6), other_readers(31), packet(101, POLL)[:-1] + b"\x00\x53\x65\xf0\x00"],
    ids=["six readers", "31 readers", "damaged packets"],
)
def test_other_traffic_on_the_bus_costs_no_card(connect, panel, reports, overheard):
    door = connect(panel.device)
    assert panel.wait_online()
    panel.cable.overheard = overheard
    for number in range(1, 7):
        door.admit(clean_card(f"1:{number}"))
        assert panel.next_card() == (1, number)
    assert reports.empty()
