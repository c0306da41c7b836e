"""The gate while its inputs queue, its output stalls, or one source floods it."""

import fcntl
import os
import signal
import subprocess
import sys
import threading

import pytest
from threadpoolctl import threadpool_info

from hushgate import Site, SiteError, UsageError
from hushgate.capture.keypad import INPUT_EVENT, KEYS
from hushgate.gate.controller import CLAIM_SECONDS
from tests import fleet
from tests.simulators.doorway import CLOCK, Feed, RunningGate, configure, noisy, wait_for
from tests.support import FINGERS, grey

CODES = {key: code for code, key in KEYS.items()}
PRINT, PIN = grey(FINGERS / "probe/loop-1.png"), "471108"


@pytest.fixture
def site(finger_site):
    finger_site.set_person("Ana", add=True, card="7300", card_alone=True)
    return finger_site


@pytest.fixture
def reader():
    return Feed("finger")


@pytest.fixture
def gate(site, reader, keypad):
    with RunningGate(site.folder, reader, f"keypad:{keypad.name}") as running:
        yield running


def type_lines(keypad, *lines):
    keys = "".join(line + "\n" for line in lines)
    keypad.write(b"".join(INPUT_EVENT.pack(0, 0, 1, CODES[key], 1) for key in keys))


def logged(site, kind):
    return [(one.reason, one.person_id) for one in site.events.read() if one.kind == kind]


def test_a_card_that_waited_behind_a_busy_store_opens_nothing(gate, keypad):
    with gate.site.store.transaction():
        type_lines(keypad, "7300", "7300")
        wait_for(lambda: is_drained(keypad))
        # The keypad's thread stamps an entry just after it has read it.
        threading.Event().wait(0.2)
        CLOCK.advance(3)
    wait_for(lambda: len(gate.decisions) == 2)
    assert (gate.decisions, gate.pulses) == (["too_late"] * 2, 0)


def is_drained(pipe):
    return fcntl.ioctl(pipe, 0x541B, bytes(4)) == bytes(4)  # FIONREAD


def test_a_large_change_does_not_lock_the_gate_out_before_it_commits(gate, site, keypad):
    with site.store.transaction(write=True) as connection:
        connection.execute("CREATE TABLE large AS SELECT zeroblob(30000000)")
        type_lines(keypad, "7300")
        assert wait_for(lambda: gate.decisions) == ["card"]
        connection.execute("DROP TABLE large")


def test_failures_at_one_source_hold_up_no_other(gate, reader, keypad):
    type_lines(keypad, *(str(9000 + number) for number in range(60)))
    wait_for(lambda: len(gate.decisions) == 60)
    assert set(gate.decisions) == {"unknown_card", "too_many_failures"}
    reader.show(noisy(PRINT))
    assert gate.decisions[60:] == ["finger"]


def test_a_card_that_is_held_to_the_reader_keeps_no_other_card_out(gate, keypad):
    for count in range(1, 41):
        type_lines(keypad, "9999")
        wait_for(lambda count=count: len(gate.decisions) == count)
    type_lines(keypad, "7300")
    assert wait_for(lambda: gate.decisions[40:]) == ["card"]


def test_someone_elses_pin_keeps_no_walk_up_finger_out(gate, site, reader, keypad):
    other = site.enroll("whorl", FINGERS / "enrol/whorl", pin=PIN, replace=True).person
    type_lines(keypad, f"{other.number}*000000")
    wait_for(lambda: gate.reasons("prompt"))
    reader.show(noisy(PRINT))
    assert logged(site, "granted") == [("finger", site.person("loop").id)]


def test_abandoned_pins_are_logged_and_their_lock_out_is_an_alarm(gate, site, keypad, reader, run):
    person = site.enroll("loop", FINGERS / "enrol/loop", pin=PIN, replace=True).person
    type_lines(keypad, *[f"{person.number}*000000"] * 5)
    wait_for(lambda: len(gate.reasons("prompt")) == 5)
    CLOCK.advance(CLAIM_SECONDS + 1)
    wait_for(lambda: gate.reasons("alarm"))
    assert logged(site, "denied") == [("abandoned", person.id)] * 5
    assert logged(site, "alarm") == [("locked_out", person.id)]
    assert run("person", "unlock", "loop").exit_code == 0
    type_lines(keypad, f"{person.number}*{PIN}")
    wait_for(lambda: len(gate.reasons("prompt")) == 6)
    reader.show(noisy(PRINT))
    assert gate.decisions[5:] == ["finger"]


@pytest.mark.parametrize("cure", ["clear", "new code"])
def test_the_kiosk_ends_a_lock_out_at_its_gates(kiosk, front, cure):
    number = kiosk.set_person("Ana", code="47114711").number
    fleet.round_trip(kiosk, front)
    enter = front.device.authenticator.present_keypad_entry
    assert [enter(number, "000000").reason for _ in range(6)][-2:] == ["wrong_code", "locked_out"]
    kiosk.clear_lockout("Ana") if cure == "clear" else kiosk.set_person("Ana", code="47114711")
    fleet.round_trip(kiosk, front)
    assert enter(number, "47114711").reason == "code"


@pytest.mark.parametrize(
    ("digits", "is_refused"),
    [*((one, True) for one in ("000000", "123456", "987654", "121212", "112233")), (PIN, False)],
)
def test_an_easy_code_or_pin_is_refused(site, run, digits, is_refused):
    result = run("person", "set", "Ana", "--code", input=digits + "\n")
    assert (result.exit_code, "easy to guess" in result.stderr) == (2 * is_refused, is_refused)
    if is_refused:
        with pytest.raises(UsageError, match="easy to guess"):
            site.enroll("Zed", FINGERS / "probe/loop-1.png", pin=digits)


def test_an_attempt_that_meets_a_fault_is_a_refusal_and_no_recovery(gate, reader, monkeypatch):
    def fail(*_):
        raise SiteError("store_busy", "Busy.")

    with monkeypatch.context() as broken:
        broken.setattr(gate.site.store, "find", fail)
        reader.show(noisy(PRINT))
    CLOCK.advance(5)
    reader.show(SiteError("reader_gone", "Gone."))
    assert wait_for(lambda: gate.reasons("recovered")) == ["reader_gone"]
    assert (gate.decisions, gate.reasons("fault")[0]) == (["gate_fault"], "store_busy")
    reader.show(noisy(PRINT))
    assert (gate.decisions[1:], gate.reasons("recovered")[1:]) == (["finger"], ["store_busy"])


def test_started_comes_first_and_threads_are_capped(site, reader):
    heard, stop = [], threading.Event()

    def listener(event, words):
        heard.append((event.reason, {one["num_threads"] for one in threadpool_info()}))
        if event.kind == "granted":
            stop.set()

    reader.put(noisy(PRINT))
    with Site(site.folder, clock=CLOCK) as opened:
        opened.gate([reader], listener=listener, stop=stop)
    assert heard[:2] == [("started", {1}), ("finger", {1})]


@pytest.mark.slow
def test_stalled_output_stops_neither_decisions_nor_sigterm(site):
    configure(site.folder, gate={"failures_per_minute": 6000})
    command = [
        sys.executable,
        "-m",
        "hushgate",
        "--site",
        site.folder,
        "gate",
        "--json",
        "keypad:-",
    ]
    output, into = os.pipe()
    fcntl.fcntl(into, fcntl.F_SETPIPE_SZ, 4096)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=into, bufsize=0) as process:
        try:
            wait_for(lambda: logged(site, "gate"), 60)
            process.stdin.write(b"9999\n" * 60)
            wait_for(lambda: len(logged(site, "denied")) == 60)
            process.stdin.write(b"7300\n")
            assert wait_for(lambda: logged(site, "granted"))[0][0] == "card"
            process.send_signal(signal.SIGTERM)
            assert process.wait(20) == 0
        finally:
            process.kill()
            os.close(output)
            os.close(into)
