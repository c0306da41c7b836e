# ruff: noqa: T201
"""The ARM half of `.ci/check-arm`. Its arguments name the steps to run.

Each step imports what it needs, because an import takes seconds under emulation.
"""

import ctypes
import mmap
import os
import signal
import sys
import threading
import time
from contextlib import chdir
from importlib import import_module
from pathlib import Path

FINGERS = Path(__file__).resolve().parents[2] / "tests/fixtures/fingers"
RET = 0xD65F03C0
# One of each extension. Those that touch memory get its address in x0.
INSTRUCTIONS = {
    "asimd": 0x4E20CC00,  # fmla v0.4s, v0.4s, v0.4s
    "crc32": 0x1AC04000,  # crc32b w0, w0, w0
    "aes": 0x4E284800,  # aese v0.16b, v0.16b
    "pmull": 0x0EE0E000,  # pmull v0.1q, v0.1d, v0.1d
    "sha1": 0x5E280800,  # sha1h s0, s0
    "sha2": 0x5E282800,  # sha256su0 v0.4s, v0.4s
    "lse": 0xB8210001,  # ldadd w1, w1, [x0]
    "rdm": 0x6E408400,  # sqrdmlah v0.8h, v0.8h, v0.8h
    "rcpc": 0xB8BFC001,  # ldapr w1, [x0]
    "dotprod": 0x4E809400,  # sdot v0.4s, v0.16b, v0.16b
    "fp16": 0x4E401400,  # fadd v0.8h, v0.8h, v0.8h
}
FRAME_SECONDS = 1 / 15


def illegal_instructions() -> None:
    print("Illegal:", *(name for name, word in INSTRUCTIONS.items() if _is_illegal(word)))


def _is_illegal(word: int) -> bool:
    if not (child := os.fork()):
        page = mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
        page.write(word.to_bytes(4, "little") + RET.to_bytes(4, "little"))
        address = ctypes.addressof(ctypes.c_char.from_buffer(page))
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address)(ctypes.create_string_buffer(16))
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGILL


def known_answers() -> None:
    from hushgate.rcph import SCHEMES
    from hushgate.rcph.known_answers import ANSWERS, answer

    assert {name: answer(scheme) for name, scheme in SCHEMES.items()} == ANSWERS


def native_modules() -> None:
    """Load each wheel's compiled modules, which runs the start-up code of their libraries."""
    libraries = Path(import_module("numpy").__path__[0]).parent
    compiled = [*libraries.rglob("*.cpython-*.so"), *libraries.rglob("*.abi3.so")]
    assert compiled
    for path in compiled:
        ctypes.CDLL(path)


def pictures() -> None:
    import numpy as np

    from hushgate.capture import read_frames

    decoded = {path.name: next(read_frames(path)).pixels for path in Path("pictures").iterdir()}
    for name, pixels in decoded.items():
        assert np.abs(pixels - decoded["print.png"].astype(int)).mean() < 10, name


def panel() -> None:
    """OSDP's secure channel uses AES."""
    import msgspec

    from hushgate.config.door import DoorSettings
    from hushgate.door import Door
    from hushgate.records.cards import clean_card
    from tests.simulators.panel import SimulatedPanel

    key = bytes(range(16))
    Path("osdp.key").write_text(key.hex())
    Path("osdp.key").chmod(0o600)
    with SimulatedPanel(key) as simulated:
        tables = {"osdp": {"device": simulated.device, "key_file": "osdp.key"}}
        with Door(msgspec.convert(tables, DoorSettings), Path.cwd(), print) as door:
            assert simulated.wait_online(120)
            door.admit(clean_card("212:7041"))
            assert simulated.next_card(60) == (212, 7041)


def gpio() -> None:
    """The real lgpio loads where not even root can write. There is no chip for it to drive."""
    from hushgate.door import gpio_chip

    gpio_chip.DEVICES = Path("no-devices").absolute()
    with chdir("/sys"):
        try:
            gpio_chip.header_pin_factory()
        except OSError as error:
            assert "there is no GPIO chip" in str(error), error
        assert "lgpio" in sys.modules and os.getcwd() == "/sys"


def open_format_2_unguarded() -> None:
    from hushgate import Site
    from hushgate.support import sqlite

    sqlite.would_crash_on_aes = lambda: False
    Site("unguarded").list()


def join() -> None:
    from hushgate import Site

    print(Site.join("gate", "stick").code)


def serve_the_door() -> None:
    from gpiozero import Device
    from gpiozero.pins.mock import MockFactory

    from hushgate import Site
    from hushgate.capture import Frame, read_frames
    from hushgate.capture.frames import Sensor
    from hushgate.capture.video import Clip
    from hushgate.events import Event
    from hushgate.support.clock import Clock

    class FrameClock(Clock):
        """It moves only with a new frame: at the emulator's speed, every decision would be late."""

        seconds = time.monotonic()

        def monotonic(self) -> float:
            return self.seconds

    class Camera(Clip):
        def next_frame(self, timeout: float) -> Frame | None:
            clock.seconds += FRAME_SECONDS
            try:
                return super().next_frame(timeout)
            except EOFError:
                film_ended.set()
                raise

    class Reader:
        """After Bo's badge, a stranger touches it, and then Bo."""

        label, sensor = "reader", Sensor.FINGER_READER
        touches = iter(("stranger-loop", "loop-1"))

        def next_frame(self, timeout: float) -> Frame | None:
            if not film_ended.wait(timeout):
                return None
            if not (name := next(self.touches, None)):
                raise EOFError
            clock.seconds += FRAME_SECONDS
            return next(read_frames(FINGERS / f"probe/{name}.png"))

        def close(self) -> None:
            pass

    def note(event: Event, words: str) -> None:
        print(event.kind, event.reason, words)
        if event.kind in ("granted", "denied", "fault"):
            outcomes.append(event.reason)

    clock, film_ended, outcomes = FrameClock(), threading.Event(), []
    Device.pin_factory = MockFactory()
    relay = Device.pin_factory.pin(17)
    with Site("gate", clock=clock) as gate:
        gate.confirm_pairing(Path("confirmation").read_text())
        assert all(gate.sync("stick"))
        gate.gate([Camera("door.avi", clock), Reader()], listener=note)
        assert outcomes == ["face", "not_recognised", "finger"], outcomes
        assert sum(bool(one.state) for one in relay.states) == 2, relay.states
        assert gate.verify("stranger.jpg", modality="face", badge="ana.png").decision == "no_match"
        assert all(gate.sync("stick"))


if __name__ == "__main__":
    assert os.uname().machine == "aarch64"
    for step in sys.argv[1:]:
        globals()[step]()
