"""Starts gpiozero's lgpio back end on the chip behind a Raspberry Pi's header."""

import os
import tempfile
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

DEVICES = Path("/dev")
# Those of a Pi 5, a Pi 4 and earlier boards. A chip's number changes from kernel to kernel.
HEADER_LABELS = ("pinctrl-rp1", "pinctrl-bcm2711", "pinctrl-bcm2835")


def header_pin_factory() -> Any:
    """Return None if lgpio is not installed. Raises OSError if no chip is the header's."""
    try:
        lgpio = _import_lgpio()
    except ModuleNotFoundError:
        return None
    return import_module("gpiozero.pins.lgpio").LGPIOFactory(chip=_header_chip(lgpio))


def _import_lgpio() -> Any:
    """lgpio makes a pipe in the working directory as it is imported, and holds it open."""
    with tempfile.TemporaryDirectory(prefix="hushgate-") as folder, ExitStack() as cleanup:
        # A directory that is gone or closed to this user cannot be returned to, nor is it of use.
        with suppress(OSError):
            before = os.getcwd()
            os.chdir(before)
            cleanup.callback(os.chdir, before)
        os.chdir(folder)
        return import_module("lgpio")


def _header_chip(lgpio: Any) -> int:
    seen = []
    for device in sorted(DEVICES.glob("gpiochip[0-9]*")):
        try:
            number = int(device.name.removeprefix("gpiochip"))
            label = _label(lgpio, number)
        except (ValueError, lgpio.error):
            label = "unreadable"
        if label in HEADER_LABELS:
            return number
        seen.append(f"{device.name} is {label}")
    # Any other chip's lines go to other things, such as the board's power supplies.
    found = ", ".join(seen) or "there is no GPIO chip"
    raise OSError(f"no Raspberry Pi header was found ({found})")


def _label(lgpio: Any, number: int) -> str:
    handle = lgpio.gpiochip_open(number)
    try:
        _status, _lines, _name, label = lgpio.gpio_get_chip_info(handle)
    finally:
        lgpio.gpiochip_close(handle)
    return str(label)
