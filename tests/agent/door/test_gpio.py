import time

import pytest

from hushgate.errors import SiteError

LONG = {"pin": 17, "pulse_seconds": 60}


def levels(pin):
    return [bool(state.state) for state in pin.states]


@pytest.mark.parametrize("active_low", [False, True])
def test_one_admission_is_one_pulse(make_door, pin, eventually, active_low):
    door = make_door(relay={"pin": 17, "pulse_seconds": 0.2, "active_low": active_low})
    assert pin(17).state == active_low
    pin(17).clear_states()
    door.admit("p1", 1, None)
    assert eventually(lambda: levels(pin(17)) == [active_low, not active_low, active_low])


def test_a_refusal_signals_and_stays_shut(make_door, pin):
    make_door(relay=LONG, red_led={"pin": 5}, buzzer={"pin": 6}).refuse()
    assert [any(levels(pin(number))) for number in (17, 5, 6)] == [False, True, True]


def test_locking_ends_an_admission_but_not_an_exit(make_door, pin, reports):
    door = make_door(relay=LONG, green_led={"pin": 5}, exit_button={"pin": 23})
    door.admit("p1", 1, None)
    assert pin(17).state and pin(5).state
    door.lock()
    assert not pin(17).state and not pin(5).state
    pin(23).drive_low()
    assert reports.next() == ("door", "exit_button")
    door.lock()
    assert pin(17).state
    door.close()
    door.admit("p1", 1, None)
    assert levels(pin(17)) == [False, True, False, True, False]


def test_a_button_stuck_at_start_does_not_unlock(make_door, pin):
    make_door(relay=LONG, exit_button={"pin": 23, "normally_closed": True})
    time.sleep(0.2)
    assert not any(levels(pin(17)))


def test_forced_and_held_open(make_door, pin, reports):
    door = make_door(relay=LONG, buzzer={"pin": 6}, contact={"pin": 24, "held_open_seconds": 0.5})
    assert reports.next() == ("alarm", "held_open")
    pin(24).drive_low()
    assert reports.next() == ("door", "closed")
    assert not pin(6).state
    pin(24).drive_high()
    assert [reports.next() for _ in range(3)] == [
        ("door", "opened"),
        ("alarm", "forced"),
        ("alarm", "held_open"),
    ]
    assert pin(6).state
    pin(24).drive_low()
    assert reports.next() == ("door", "closed")
    door.admit("p1", 1, None)
    pin(24).drive_high()
    assert [reports.next(), reports.next()] == [("door", "opened"), ("alarm", "held_open")]


def test_a_failed_switch_off_is_retried(make_door, pin, reports, monkeypatch):
    def fail(_value):
        raise OSError

    door = make_door(relay=LONG)
    door.admit("p1", 1, None)
    with monkeypatch.context() as patch:
        patch.setattr(pin(17), "_set_state", fail)
        door.lock()
        assert reports.next() == ("fault", "relay_failed")
    assert reports.next() == ("recovered", "relay_failed")
    assert not pin(17).state


def test_a_failed_start_lets_go_of_its_pins(make_door):
    make_door(buzzer={"pin": 6})
    with pytest.raises(SiteError, match=r"door\.red_led\.pin"):
        make_door(relay=LONG, red_led={"pin": 6})
    assert make_door(relay=LONG)
