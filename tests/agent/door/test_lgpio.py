"""gpiozero's real lgpio back end, over a stand-in for lgpio. Mock pins hide a blip."""

import os
import sys
from collections import defaultdict

import gpiozero.devices
import pytest
from gpiozero import Device
from gpiozero.pins.local import LocalPiFactory
from gpiozero.pins.mock import MockFactory

from hushgate.door import gpio_chip
from hushgate.errors import SiteError

PI_4 = 0xC03111
IS_OUTPUT = 2


class Lgpio:
    """Notes each level that a line is driven or pulled to, and None when it floats."""

    SET_PULL_UP, SET_PULL_DOWN, SET_PULL_NONE = 32, 64, 128
    RISING_EDGE, FALLING_EDGE, BOTH_EDGES = 1, 2, 3
    error = OSError

    def __init__(self):
        self.levels = defaultdict(list)
        self.owners = {}
        self.keeps_outputs = True
        self._modes = {}
        self.labels = {}
        self.chip_of = []  # By handle.

    def fit(self, labels):
        self.labels = labels
        for chip in labels:
            (gpio_chip.DEVICES / f"gpiochip{chip}").touch()

    def gpiochip_open(self, chip):
        if not self.labels.get(chip):
            raise self.error("can not open gpiochip")
        self.chip_of.append(chip)
        return len(self.chip_of) - 1

    def gpio_get_chip_info(self, handle):
        chip = self.chip_of[handle]
        return [0, 54, f"gpiochip{chip}", self.labels[chip]]

    def gpiochip_close(self, handle):
        for line in [line for line, owner in self.owners.items() if owner == handle]:
            self.gpio_free(handle, line)

    def gpio_claim_input(self, handle, line, flags=0):
        self._claim(handle, line, flags)
        self._let_go(line)

    def gpio_claim_output(self, handle, line, level=0, flags=0):
        self._claim(handle, line, flags | IS_OUTPUT)
        self._note(line, level)

    def gpio_free(self, _handle, line):
        del self.owners[line]
        if not self.keeps_outputs:
            self._let_go(line)

    def gpio_get_mode(self, _handle, line):
        return self._modes[line]

    def gpio_read(self, _handle, line):
        return self.levels[line][-1]

    def gpio_write(self, _handle, line, level):
        self._note(line, int(level))

    def _claim(self, handle, line, mode):
        if self.owners.setdefault(line, handle) != handle:
            raise self.error("GPIO busy")
        self._modes[line] = mode

    def _let_go(self, line):
        pull = self._modes[line] & ~IS_OUTPUT
        self._note(line, {self.SET_PULL_UP: 1, self.SET_PULL_DOWN: 0}.get(pull))

    def _note(self, line, level):
        if self.levels[line][-1:] != [level]:
            self.levels[line].append(level)


@pytest.fixture
def lgpio(gpio_line, monkeypatch, tmp_path_factory):
    monkeypatch.setattr(gpio_chip, "DEVICES", tmp_path_factory.mktemp("dev"))
    monkeypatch.delenv("GPIOZERO_PIN_FACTORY", raising=False)
    stand_in = Lgpio()
    stand_in.fit({0: "pinctrl-bcm2711"})
    monkeypatch.setitem(sys.modules, "lgpio", stand_in)
    monkeypatch.setattr(LocalPiFactory, "pins", {})
    monkeypatch.setattr(LocalPiFactory, "_get_revision", lambda _: PI_4)
    monkeypatch.setattr(Device, "pin_factory", None)
    yield stand_in
    for name in ("gpiozero.pins.lgpio", "hushgate.door.lgpio_output"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("keeps_outputs", [True, False])
@pytest.mark.parametrize("active_low", [True, False])
def test_only_an_admission_moves_the_line(lgpio, make_door, active_low, keeps_outputs):
    lgpio.keeps_outputs = keeps_outputs
    relay = {"pin": 17, "active_low": active_low, "pulse_seconds": 60}
    off, on = int(active_low), int(not active_low)
    make_door(relay=relay).close()
    door = make_door(relay=relay)
    assert lgpio.levels[17] == [off]
    door.admit(None)
    door.close()
    assert lgpio.levels[17] == [off, on, off]
    assert not lgpio.owners


def test_the_header_is_found_by_its_label_whatever_its_number(lgpio, make_door):
    lgpio.fit({0: "gpio-brcmstb@107d508500", 1: None, 4: "cp210x", 15: "pinctrl-rp1"})
    make_door(relay={"pin": 17}, exit_button={"pin": 23})
    assert [lgpio.chip_of[lgpio.owners[line]] for line in (17, 23)] == [15, 15]


def test_no_other_chip_is_driven(lgpio, make_door):
    lgpio.fit({0: "gpio-brcmstb@107d508500", 15: None})
    with pytest.raises(SiteError, match=r"gpiochip0 is gpio-brcmstb.*gpiochip15 is unreadable"):
        make_door(relay={"pin": 17})
    assert not lgpio.levels


@pytest.mark.parametrize("is_gone", [False, True])
def test_lgpio_needs_nothing_of_the_working_directory(tmp_path, monkeypatch, is_gone):
    (tmp_path / "lgpio.py").write_text("import os\nos.mkfifo('.lgd-nfy0')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "lgpio", raising=False)
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    if is_gone:
        folder.rmdir()
    assert gpio_chip._import_lgpio() is sys.modules.pop("lgpio")
    assert is_gone or (os.getcwd(), os.listdir()) == (str(folder), [])


def test_the_relay_goes_off_when_python_exits(lgpio, make_door):
    make_door(relay={"pin": 17, "active_low": True, "pulse_seconds": 60}).admit(None)
    gpiozero.devices._devices_shutdown()
    assert lgpio.levels[17] == [1, 0, 1]


def test_a_line_that_cannot_be_written_is_left_pulled_off(lgpio, make_door):
    def fail(*_):
        raise lgpio.error

    door = make_door(relay={"pin": 17, "active_low": True, "pulse_seconds": 60})
    door.admit(None)
    lgpio.gpio_write = fail
    door.close()
    assert lgpio.levels[17] == [1, 0, 1]


def test_a_busy_line_is_named_and_can_be_claimed_later(lgpio, make_door):
    lgpio.owners[17] = "another program"
    with pytest.raises(SiteError, match=r"door\.relay\.pin.*busy"):
        make_door(relay={"pin": 17})
    lgpio.owners.clear()
    make_door(relay={"pin": 17})
    assert lgpio.levels[17] == [0]


@pytest.mark.parametrize("back_end", ["NativeFactory", "PiGPIOFactory"])
def test_a_back_end_that_would_unlock_the_door_is_refused(make_door, monkeypatch, back_end):
    monkeypatch.setattr(Device, "pin_factory", type(back_end, (MockFactory,), {})())
    with pytest.raises(SiteError, match="would unlock"):
        make_door(relay={"pin": 17, "active_low": True})
    assert make_door(relay={"pin": 17}).has_relay
