"""docs/install.md, from nothing to a kiosk and three gates on mosquitto, and then a day's work.

Each machine is a scratch root. Threads stand in for its units, and mock pins for its relay.
"""

import csv
import os
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest
from gpiozero import Device
from gpiozero.pins.mock import MockFactory

from hushgate import Site
from hushgate.capture.keypad import INPUT_EVENT
from tests.simulators.broker import HOST, Broker
from tests.simulators.doorway import wait_for
from tests.support import FINGERS, ShiftedClock

# The kiosk pairs in a process of its own, so the gates need the same costs.
pytestmark = [pytest.mark.slow, pytest.mark.no_shortcuts]

RELAY_PINS = {"front": 17, "back": 22, "store": 27}
# From linux/input-event-codes.h.
KEYS = {**dict(zip("1234567890", range(2, 12), strict=True)), "\n": 28}
ANA, BO, COURIER = "1001", "1002", "1003"


def site_of(machine):
    return Path(machine, "var/lib/hushgate").absolute()


def next_tuesday_morning():
    now = datetime.now(UTC)
    day = now + timedelta(days=(1 - now.weekday()) % 7 or 7)
    return day.replace(hour=9, minute=0, second=0, microsecond=0)


@contextmanager
def unit(machine, clock, work):
    stop = threading.Event()
    with Site(site_of(machine), clock=clock) as site:
        thread = threading.Thread(target=partial(getattr(site, work), stop=stop))
        thread.start()
        try:
            yield site
        finally:
            stop.set()
            thread.join()


class Doorway:
    def __init__(self, door, clock, stack):
        self._pin = Device.pin_factory.pin(RELAY_PINS[door])
        self._keys = stack.enter_context(open(f"{door}.keys", "r+b", buffering=0))  # noqa: SIM115
        stack.enter_context(unit(door, clock, "sync_over_mqtt"))
        self.site = stack.enter_context(Site(site_of(door), clock=clock))
        wait_for(lambda: self.site.device.config.refresh() or self.site.link.held)
        stack.enter_context(unit(door, clock, "gate"))
        wait_for(lambda: "started" in self.reasons("gate"))

    def reasons(self, *kinds):
        return [one.reason for one in self.site.events.read() if one.kind in kinds]

    def swipe(self, card):
        before = len(self.reasons("granted", "denied"))
        presses = [(KEYS[key], down) for key in card + "\n" for down in (1, 0)]
        self._keys.write(b"".join(INPUT_EVENT.pack(0, 0, 1, *one) for one in presses))
        return wait_for(lambda: self.reasons("granted", "denied")[before:])[0]

    @property
    def has_opened(self):
        return any(state.state for state in self._pin.states)


@pytest.fixture
def at_kiosk(run):
    def succeed(*words):
        result = run(*words, site=site_of("kiosk"))
        assert result.exit_code == 0, result.output
        return result

    return succeed


def install(run, machine, *options):
    Path(machine).mkdir()
    result = run("setup", "--root", machine, *options, site=site_of(machine))
    assert result.exit_code == 0, result.output


def pair_the_gates(run, broker):
    command = [sys.executable, "-m", "hushgate", "--site", site_of("kiosk"), "pair", "mqtt"]
    with subprocess.Popen([*command, *RELAY_PINS], stdout=subprocess.PIPE, text=True) as waiting:
        try:
            codes = [waiting.stdout.readline().split()[-1] for _ in RELAY_PINS]
            for (door, pin), code in zip(RELAY_PINS.items(), codes, strict=True):
                os.mkfifo(keys := Path(f"{door}.keys").absolute())
                wiring = "--source", f"keypad:{keys}", "--relay-pin", pin
                options = "--role", "gate", "--broker", broker, "--join-code", code, *wiring
                install(run, door, *options)
            assert waiting.wait(30) == 0
        finally:
            waiting.kill()


@pytest.mark.outside
def test_an_office_from_nothing_to_tuesdays_report(tmp_path, run, at_kiosk):
    tuesday, clock = next_tuesday_morning(), ShiftedClock()
    clock.set_wall_clock_off(seconds=(tuesday - datetime.now(UTC)).total_seconds())
    Device.pin_factory = MockFactory()
    with Broker(tmp_path) as mosquitto, ExitStack() as stack:
        broker = f"mqtt://{HOST}:{mosquitto.port}"
        options = "--modality", "finger", "--timezone", "UTC", "--broker", broker
        install(run, "kiosk", "--role", "kiosk", *options)
        pair_the_gates(run, broker)
        at_kiosk("group", "set", "staff", "--doors", "front,back", "--hours", "mon-fri 07:00-19:00")
        at_kiosk("group", "set", "deliveries", "--doors", "store")
        kiosk = stack.enter_context(unit("kiosk", clock, "sync_over_mqtt"))
        front, back, store = (Doorway(door, clock, stack) for door in RELAY_PINS)

        def change(*words):
            at_kiosk(*words)
            wait_for(lambda: all(gate.up_to_date for gate in kiosk.gates()))

        at_kiosk("enroll", "Ana", FINGERS / "enrol" / "loop", "--badge", "ana.png")
        for name, card in (("Ana", ANA), ("Bo", BO)):
            change(
                "person", "set", name, "--add", "--groups", "staff", "--card", card, "--card-alone"
            )
        assert front.site.verify(FINGERS / "probe/loop-1.png", badge="ana.png").person == "Ana"
        assert [front.swipe(ANA), back.swipe(BO), store.swipe(ANA)] == [
            "card",
            "card",
            "unknown_card",
        ]
        wait_for(lambda: front.has_opened and back.has_opened)

        change("person", "suspend", "Ana")
        assert front.swipe(ANA) == "suspended"
        change("person", "resume", "Ana")
        assert back.swipe(ANA) == "card"
        change("person", "offboard", "Bo")
        assert back.swipe(BO) == "unknown_card"

        assert not store.has_opened
        at_kiosk("door", "unlock", "store")
        assert store.has_opened
        visit = "--groups", "deliveries", "--expires", f"{tuesday:%Y-%m-%d} 10:00"
        change("person", "set", "Courier", "--add", "--card", COURIER, "--card-alone", *visit)
        assert store.swipe(COURIER) == "card"

        at_kiosk("door", "lockdown", "--all")
        assert [front.swipe(ANA), store.swipe(COURIER)] == ["lockdown", "lockdown"]
        at_kiosk("door", "normal", "--all")
        assert front.swipe(ANA) == "card"

        def report():
            lines = at_kiosk("attendance", "--on", tuesday.date(), "--csv").stdout.splitlines()
            return {row["person"]: row["admissions"] for row in csv.DictReader(lines)}

        wait_for(lambda: len(list(kiosk.history(kind="granted"))) == 5)
        assert report() == {"Ana": "3", "Bo": "1", "Courier": "1"}
        assert {one.person for one in kiosk.attendance(on="tuesday")} == {"Ana", "Bo", "Courier"}
        assert at_kiosk("log", "--check").exit_code == 0
