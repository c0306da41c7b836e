import re
import subprocess
import sys
import tomllib

import msgspec
import pytest

from hushgate.config.door import DoorSettings
from hushgate.config.site import Settings
from hushgate.crypto.custody import Choice
from hushgate.install.machine import WRAPPER, Machine
from hushgate.install.units import UNIT_FOLDER, drop_in, packaged, system_files
from tests.simulators.broker import system_program
from tests.support import REPOSITORY

NOTES = REPOSITORY / "firmware_notes"


@pytest.mark.outside
@pytest.mark.parametrize(
    "custody",
    [
        Choice("file"),
        Choice("systemd"),
        Choice("tpm", tpm_device="/dev/tpmrm0"),
        Choice("tang", tang_url="http://tang.example", tang_thumbprint="a" * 43),
        Choice("drive", drive="/media/hushgate-key"),
    ],
    ids=lambda custody: custody.kind,
)
def test_systemd_accepts_the_units(tmp_path, custody):
    machine = Machine(tmp_path)
    # The check wants the program to exist.
    files = system_files("both", Settings(format=2), sys.executable, "/srv/b", drop_in(custody))
    for name, text in files.items():
        assert not re.search("@[A-Z]+@", text)
        machine.write(name, text)
    units = [path for path in machine.path(UNIT_FOLDER).iterdir() if path.is_file()]
    packaged_units = (REPOSITORY / "agent/hushgate/install/files").glob("hushgate-*")
    assert {unit.name for unit in units} == {unit.name for unit in packaged_units}
    command = [system_program("systemd-analyze"), "verify", *units]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    # An unknown key is only a warning.
    assert "hushgate-" not in done.stderr
    subprocess.run(["sh", "-n", machine.path(WRAPPER)], check=True)


def test_the_examples_are_valid_and_show_every_key():
    text = "".join(re.findall(r"```toml\n(.*?)```", (NOTES / "doors.md").read_text("utf-8"), re.S))
    settings = msgspec.convert(tomllib.loads(text)["door"], DoorSettings)
    for name, table in msgspec.to_builtins(settings).items():
        assert table, name
        for key in table if isinstance(table, dict) else ():
            assert f"{key} = " in text


def test_the_gate_loads_the_module_of_every_device_group_that_it_allows():
    built_in = {"gpiochip", "input", "ttyS", "ttyAMA"}
    modules = {"video4linux": "videodev", "usb_device": "usbcore", "spi": "spidev", "hidraw": "hid"}
    modules |= {"ttyUSB": "usbserial", "ttyACM": "cdc_acm"}
    unit = packaged("hushgate-gate.service")
    assert set(re.findall(r"^DeviceAllow=char-(\w+)", unit, re.M)) == built_in | modules.keys()
    for key in ("Wants", "After"):
        named = " ".join(re.findall(rf"^{key}=(.*)", unit, re.M)).split()
        assert {f"modprobe@{module}.service" for module in modules.values()} <= set(named)
