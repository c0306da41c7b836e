import os
import termios

import pytest

from hushgate.door import wiegand
from hushgate.door.osdp_packets import packed
from hushgate.door.port import Port
from hushgate.door.wiegand import card_frame
from hushgate.records.cards import clean_card
from tests.simulators.clock import StoppedClock

CARD = clean_card("212:7041")
FRAME = "1" + "11010100" + "0001101110000001" + "0"


@pytest.fixture
def clock():
    return StoppedClock()


@pytest.fixture
def lines():
    pairs = [os.openpty(), os.openpty()]
    yield pairs
    for pair in pairs:
        for end in pair:
            os.close(end)


@pytest.fixture
def ports(lines):
    return {"d0": os.ttyname(lines[0][1]), "d1": os.ttyname(lines[1][1])}


@pytest.fixture
def pulses(monkeypatch, ports):
    """The order of writes, which two pseudo-terminals do not keep between them."""
    sent, write = [], Port.write

    def noting(port, data):
        done = write(port, data)
        sent.append("01"[port._serial.port == ports["d1"]])
        return done

    monkeypatch.setattr(Port, "write", noting)
    return sent


def test_known_frames():
    assert packed(card_frame(CARD, 26)).hex() == "ea0dc080"
    assert packed(card_frame(str(0x89D41B81), 34)).hex() == "c4ea0dc0c0"


def test_each_bit_is_one_start_bit_on_its_line(make_door, lines, ports, pulses, eventually):
    make_door(wiegand=ports).admit(CARD)
    assert eventually(lambda: "".join(pulses) == FRAME)
    for bit, (panel_end, our_end) in zip("01", lines, strict=True):
        assert os.read(panel_end, 64) == b"\xff" * FRAME.count(bit)
        assert termios.tcgetattr(our_end)[5] == termios.B19200


@pytest.mark.parametrize(
    ("card", "reason"),
    [(None, "no_card"), (str(1 << 24), "card_does_not_fit"), ("4A1B", "card_does_not_fit")],
)
def test_no_number_is_made_up(make_door, ports, pulses, reports, gpio_line, card, reason):
    make_door(wiegand=ports, relay={"pin": 17}).admit(card)
    assert reports.next() == ("fault", reason)
    assert not pulses and not gpio_line(17).state


def test_a_stalled_frame_is_abandoned(make_door, ports, pulses, reports, clock, monkeypatch):
    write = Port.write

    def stalling(port, data):
        clock.advance(0.6 * wiegand.FRESH_SECONDS)  # There is time for one more try.
        return write(port, data)

    monkeypatch.setattr(Port, "write", stalling)
    make_door(wiegand=ports).admit(CARD)
    assert reports.next() == ("fault", "card_not_delivered")
    assert set(pulses) == {FRAME[0]}


def test_locking_drops_queued_reads(make_door, ports, pulses, eventually):
    door = make_door(wiegand=ports)
    door.admit(CARD)
    assert eventually(lambda: pulses)
    door.admit("5")
    door.lock()
    door.admit(CARD)  # Reads go in order, so the dropped one would come before this.
    assert eventually(lambda: "".join(pulses) == FRAME * 2)


def test_a_port_may_be_plugged_in_later(make_door, ports, reports, tmp_path):
    door = make_door(wiegand={**ports, "d0": str(tmp_path / "d0")})
    assert reports.next() == ("fault", "wiegand_offline")
    (tmp_path / "d0").symlink_to(ports["d0"])
    door.admit(CARD)
    assert reports.next() == ("recovered", "wiegand_offline")
