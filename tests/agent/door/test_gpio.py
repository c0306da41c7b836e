import pytest

from hushgate.errors import SiteError

LONG = {"pin": 17, "pulse_seconds": 60}


def levels(gpio_line):
    return [bool(state.state) for state in gpio_line.states]


@pytest.mark.parametrize("active_low", [False, True])
def test_one_admission_is_one_pulse(make_door, gpio_line, eventually, clock, active_low):
    door = make_door(relay={**LONG, "active_low": active_low})
    assert gpio_line(17).state == active_low
    gpio_line(17).clear_states()
    door.admit(None)
    clock.advance(LONG["pulse_seconds"])
    assert eventually(lambda: levels(gpio_line(17)) == [active_low, not active_low, active_low])


def test_a_refusal_signals_and_stays_shut(make_door, gpio_line):
    make_door(relay=LONG, red_led={"pin": 5}, buzzer={"pin": 6}).refuse()
    assert [any(levels(gpio_line(number))) for number in (17, 5, 6)] == [False, True, True]


def test_locking_ends_an_admission_but_not_an_exit(make_door, gpio_line, reports):
    door = make_door(relay=LONG, green_led={"pin": 5}, exit_button={"pin": 23})
    door.admit(None)
    assert gpio_line(17).state and gpio_line(5).state
    door.lock()
    assert not gpio_line(17).state and not gpio_line(5).state
    gpio_line(23).drive_low()
    assert reports.next() == ("door", "exit_button")
    door.lock()
    assert gpio_line(17).state
    door.close()
    door.admit(None)
    assert levels(gpio_line(17)) == [False, True, False, True, False]


def test_a_button_stuck_at_start_does_not_unlock(make_door, gpio_line, eventually, monkeypatch):
    make_door(relay=LONG, exit_button={"pin": 23, "normally_closed": True})
    samples, read = [], gpio_line(23)._get_state
    monkeypatch.setattr(gpio_line(23), "_get_state", lambda: samples.append(1) or read())
    assert eventually(lambda: len(samples) > 3)
    assert not any(levels(gpio_line(17)))


def test_forced_and_held_open(make_door, gpio_line, reports, clock):
    door = make_door(relay=LONG, buzzer={"pin": 6}, contact={"pin": 24, "held_open_seconds": 30})
    clock.advance(30)
    assert reports.next() == ("alarm", "held_open")
    gpio_line(24).drive_low()
    assert reports.next() == ("door", "closed")
    assert not gpio_line(6).state
    gpio_line(24).drive_high()
    assert [reports.next(), reports.next()] == [("door", "opened"), ("alarm", "forced")]
    clock.advance(30)
    assert reports.next() == ("alarm", "held_open")
    assert gpio_line(6).state
    gpio_line(24).drive_low()
    assert reports.next() == ("door", "closed")
    door.admit(None)
    gpio_line(24).drive_high()
    assert reports.next() == ("door", "opened")
    clock.advance(30)
    assert reports.next() == ("alarm", "held_open")


def test_a_failed_switch_off_is_retried(make_door, gpio_line, reports, monkeypatch):
    def fail(_value):
        raise OSError

    door = make_door(relay=LONG)
    door.admit(None)
    with monkeypatch.context() as patch:
        patch.setattr(gpio_line(17), "_set_state", fail)
        door.lock()
        assert reports.next() == ("fault", "relay_failed")
    assert reports.next() == ("recovered", "relay_failed")
    assert not gpio_line(17).state


def test_a_failed_start_releases_its_lines(make_door):
    make_door(buzzer={"pin": 6})
    with pytest.raises(SiteError, match=r"door\.red_led\.pin"):
        make_door(relay=LONG, red_led={"pin": 6})
    assert make_door(relay=LONG)
