import fcntl
import os
import struct
import time
from contextlib import closing, suppress

import pytest

from hushgate.capture.keypad import IDLE_SECONDS, INPUT_EVENT, MAX_CHARACTERS, MAX_WAITING, Keypad
from hushgate.errors import SiteError, UsageError
from tests.simulators.clock import StoppedClock
from tests.simulators.doorway import wait_for

PATIENCE = 20
# From linux/input-event-codes.h.
CODES = dict(zip("0123456789", [82, 79, 80, 81, 75, 76, 77, 71, 72, 73], strict=True))
CODES |= {"\n": 96, "/": 98, "=": 117, ",": 121, "\b": 14, "A": 0x20C}
SHIFT_DOWN, SYN_DROPPED = INPUT_EVENT.pack(0, 0, 1, 42, 1), INPUT_EVENT.pack(0, 0, 0, 3, 0)


def keys(text, stamp=0):
    when = divmod(int(stamp * 1e6), 10**6)
    return b"".join(INPUT_EVENT.pack(*when, 1, CODES[key], 1) for key in text)


@pytest.fixture
def pipe(keypad):
    return keypad


@pytest.fixture
def clock():
    return StoppedClock()


@pytest.fixture
def source(pipe, clock):
    with closing(Keypad(f"keypad:{pipe.name}", clock)) as source:
        yield source


def test_an_entry_is_timed_when_it_comes_and_not_when_it_is_asked_for(pipe, source, clock):
    assert source.next_entry(0) is None
    came = clock.monotonic()
    pipe.write(keys("7041\n") + SYN_DROPPED)
    wait_for(source.take_lost)  # So the entry before it has been read.
    clock.advance(24)
    entry = source.next_entry(0)
    assert (entry.text, entry.arrived) == ("7041", came)
    assert "7041" not in repr(entry)


@pytest.mark.parametrize(("ago", "age"), [(60, 60), (-3600, 0)])
def test_an_event_is_as_old_as_its_stamp_and_never_from_the_future(pipe, source, clock, ago, age):
    pipe.write(keys("1\n", time.time() - ago))
    assert age <= clock.monotonic() - source.next_entry(PATIENCE).arrived < age + PATIENCE


def test_a_device_is_told_to_stamp_by_a_clock_that_cannot_be_set(pipe, source, clock, monkeypatch):
    requests = {}
    monkeypatch.setattr(fcntl, "ioctl", lambda _, request, value: requests.update({request: value}))
    pipe.write(keys("1\n", time.clock_gettime(time.CLOCK_BOOTTIME) - 5))
    assert 5 <= clock.monotonic() - source.next_entry(PATIENCE).arrived < 5 + PATIENCE
    assert requests == {0x400445A0: struct.pack("i", time.CLOCK_BOOTTIME), 0x40044590: 1}


def test_half_an_entry_does_not_join_one_that_is_read_with_it(pipe, source):
    pipe.write(keys("12", time.time() - IDLE_SECONDS - 1) + keys("34\n", time.time()))
    assert source.next_entry(PATIENCE).text == "34"


def test_no_key_of_a_numeric_pad_is_dropped(pipe, source):
    pipe.write(keys("12/34=5,6A7\b\n"))
    assert source.next_entry(PATIENCE).text == "12/34=5,6A"


@pytest.mark.parametrize(
    "spoilt",
    [
        keys("12") + SYN_DROPPED + keys("34\n"),
        SHIFT_DOWN + SYN_DROPPED + keys("34\n"),
        keys("0" * MAX_CHARACTERS + "7041\n"),
        keys("0" * MAX_CHARACTERS + "7\b\b\n"),
    ],
    ids=["dropped", "shift", "long", "long and erased"],
)
def test_part_of_an_entry_is_counted_and_never_given(pipe, source, spoilt):
    pipe.write(spoilt + keys("38\n"))
    assert source.next_entry(PATIENCE).text == "38"
    assert [source.take_lost(), source.take_lost()] == [1, 0]


def test_a_full_queue_counts_the_oldest_as_lost(pipe, source):
    assert MAX_WAITING >= 1000 and source.next_entry(0) is None
    for number in range(MAX_WAITING + 1):
        pipe.write(keys(f"{number}\n"))
    assert wait_for(source.take_lost) == 1
    texts = [source.next_entry(0).text for _ in range(MAX_WAITING)]
    assert texts == [str(number + 1) for number in range(MAX_WAITING)]


def test_an_absent_device_is_a_fault_until_it_is_back(pipe, tmp_path):
    def entry():
        with suppress(SiteError):
            return source.next_entry(0.1)

    with closing(Keypad(f"keypad:{tmp_path}/link")) as source:
        for _ in range(2):
            with pytest.raises(SiteError, match="Cannot read"):
                source.next_entry(PATIENCE)
        (tmp_path / "link").symlink_to(pipe.name)
        pipe.write(keys("5\n"))
        assert wait_for(entry).text == "5"
    with pytest.raises(UsageError):
        source.next_entry(0)


def test_standard_input_ends_only_after_its_last_entry(monkeypatch):
    reading, writing = os.pipe()
    os.write(writing, b"12\r\n34#56")
    os.close(writing)
    monkeypatch.setattr(os, "dup", lambda _: reading)
    with closing(Keypad("keypad:-")) as source:
        assert [source.next_entry(PATIENCE).text for _ in range(2)] == ["12", "34"]
        with pytest.raises(EOFError):
            source.next_entry(PATIENCE)
