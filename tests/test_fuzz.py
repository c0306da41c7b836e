import os
import signal
import time
from random import Random

import msgspec
import numpy as np
import pytest

from benchmarks.fuzz.harness import MEMORY, TIME, Caps, Fault, fuzz
from benchmarks.fuzz.pairing import SMALL_ORDER
from benchmarks.fuzz.sites import command
from benchmarks.fuzz.targets import TARGETS
from hushgate import RefusedError
from hushgate.credentials.badge_pictures import find_badge
from hushgate.crypto.identity import PublicKeys, Signed

# Remembered results would count against the cap on memory.
pytestmark = pytest.mark.no_shortcuts


@pytest.mark.parametrize("name", TARGETS)
@pytest.mark.campaign
def test_a_slice_finds_no_fault(name):
    target, _ = TARGETS[name]
    tally = fuzz(target, 0, range(12 if name == "badge-pictures" else 100), Caps())
    assert tally.faults == {}
    assert tally.accepted and tally.refused


def spin():
    while True:
        pass


def hog_and_refuse():
    try:
        bytearray(2**32)
    except MemoryError:
        raise RefusedError("unreadable", "It is damaged.") from None


def notice():
    raise Fault("accepted a forgery")


PLANTED = [
    (lambda: 1 / 0, "ZeroDivisionError"),
    (notice, "accepted a forgery"),
    (lambda: signal.raise_signal(signal.SIGSEGV), "crashed with status -11"),
    (lambda: os._exit(0), "crashed with status 0"),
    (spin, TIME),
    (lambda: time.sleep(60), TIME),
    (lambda: b"x" * 160 * 2**20, MEMORY),
    (hog_and_refuse, MEMORY),
]


def planted(folder):
    acts = {Random(f"0 {number}").random(): act for number, (act, _) in enumerate(PLANTED)}
    return lambda random: acts.get(random.random(), lambda: True)()


@pytest.mark.campaign
def test_each_planted_fault_is_reported_with_its_case_and_the_run_goes_on():
    tally = fuzz(planted, 0, range(len(PLANTED) + 1), Caps(seconds=0.8, mebibytes=180))
    found = {
        case: fault.split(" in ")[0] for fault, cases in tally.faults.items() for case in cases
    }
    assert found == {number: fault for number, (_, fault) in enumerate(PLANTED)}
    assert tally.accepted == 1


def test_an_exception_that_the_command_line_catches_is_still_a_fault(monkeypatch):
    monkeypatch.setattr("hushgate.cli.upkeep.check_bundle", lambda *arguments: 1 / 0)
    with pytest.raises(Fault, match="ZeroDivisionError"):
        command("models", ".")


def test_a_sheet_of_finder_squares_does_not_stall_the_search_for_a_badge():
    square = np.zeros((3, 3), np.uint8)
    for grey in (255, 0, 255):
        square = np.pad(square, 1, constant_values=grey)
    start = time.process_time()
    assert find_badge(np.tile(square.repeat(4, 0).repeat(4, 1), (18, 18))) is None
    assert find_badge(np.tile(square.repeat(4, 0).repeat(4, 1), (200, 200))) is None
    assert time.process_time() - start < 1


@pytest.mark.parametrize("point", SMALL_ORDER)
def test_a_key_that_can_agree_on_no_secret_is_unreadable(point):
    content = msgspec.json.encode({"signing": bytes(32), "exchange": point})
    assert Signed(content, b"").unchecked(PublicKeys) is None
