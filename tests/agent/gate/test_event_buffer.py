from contextlib import contextmanager, suppress

import pytest

from hushgate import Event, SiteError
from hushgate.gate import reporter
from hushgate.gate.reporter import EventBuffer
from tests.simulators.doorway import Feed, RunningGate, noisy
from tests.support import FINGERS, NOW, grey


@contextmanager
def broken_log(site):
    kept = site.events.path.rename(site.folder / "kept")
    site.events.path.write_bytes(b"not a log")
    yield
    kept.replace(site.events.path)


def test_a_flood_keeps_the_fault_and_the_gap_has_a_size(kiosk, run, monkeypatch):
    monkeypatch.setattr(reporter, "MAX_UNWRITTEN", 10)
    kiosk.events.append("gate", "started")
    buffer = EventBuffer(kiosk.events, kiosk.folder / "gate.lock", "door", kiosk.device.clock)
    with broken_log(kiosk):
        for kind in ["fault"] + ["denied"] * 25:
            buffer.add(Event("", 0, NOW, kind, "x"))
            with suppress(SiteError):
                buffer.flush()
        with pytest.raises(SiteError):
            buffer.flush()
    buffer.flush()
    written = [(one.kind, one.count) for one in kiosk.events.read()][1:]
    assert written == [("fault", None), ("fault", 15), *[("denied", None)] * 10]
    assert run("log", "--check", "--json").lines[0]["lost"] == 15
    said = run("log", "--check").stdout
    assert "could not write 15 events" in said and "intact" not in said
    assert "events_lost (15)" in run("log", "--csv").stdout


def test_what_is_lost_at_exit_is_warned_of_and_logged_at_the_next_start(finger_site):
    reader = Feed("finger")
    gate = RunningGate(finger_site.folder, reader).__enter__()
    with broken_log(finger_site):
        reader.show(noisy(grey(FINGERS / "probe/loop-1.png")))
        gate.__exit__()
    assert (gate.decisions, gate.pulses) == (["gate_fault"], 0)
    # The refusal, the fault and the stop.
    assert (gate.events[-1].reason, gate.events[-1].count) == ("events_lost", 3)
    for _ in range(2):
        with RunningGate(finger_site.folder, reader):
            assert finger_site.check_log().lost == 3
