import os
import socket
import struct
import tempfile
import time
from types import SimpleNamespace

import numpy as np
import pytest

from hushgate.capture.live import fprint, open_live
from hushgate.errors import SiteError
from tests.agent.capture.live.waiting import PATIENCE, fault, opened, recovered
from tests.simulators.doorway import wait_for
from tests.support import FINGERS, grey

pytestmark = pytest.mark.outside

RETRY, ERROR, UNPLUG = -1, -2, -5
TOO_HOT = 257


@pytest.fixture
def send(monkeypatch):
    """Sends a message to libfprint's virtual reader, the only one that it may see."""
    try:
        fprint.load_library()
    except SiteError:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs libfprint-2-2")

    def deliver(first, second, data=b""):
        deadline = time.monotonic() + PATIENCE
        with socket.socket(socket.AF_UNIX) as line:
            while line.connect_ex(path):
                assert time.monotonic() < deadline
                time.sleep(0.02)
            line.sendall(struct.pack("ii", first, second) + data)

    with tempfile.TemporaryDirectory() as folder:  # Short, as a socket's path must be.
        path = f"{folder}/reader"
        monkeypatch.setenv("FP_VIRTUAL_IMAGE", path)
        monkeypatch.setenv("FP_DRIVERS_WHITELIST", "virtual_image")
        monkeypatch.setenv("FP_DRIVERS_ALLOWLIST", "virtual_image")
        yield deliver
        # A closed source may still be releasing libfprint, which the next test needs.
        assert fprint._in_use.acquire(timeout=PATIENCE)
        fprint._in_use.release()


def touch(send, pixels):
    send(pixels.shape[1], pixels.shape[0], pixels.tobytes())


@pytest.fixture
def prints():
    return [grey(path) for path in sorted((FINGERS / "enrol/whorl").iterdir())[:2]]


def test_each_touch_gives_its_image_once(send, prints):
    with opened("fprint:") as source:
        for pixels in prints:
            assert source.next_frame(0.2) is None
            touch(send, pixels)
            assert np.array_equal(source.next_frame(PATIENCE).pixels, pixels)


def test_a_poor_touch_is_neither_a_frame_nor_a_fault(send, prints):
    with opened("fprint:virtual_image") as source:
        send(RETRY, 0)
        assert source.next_frame(0.5) is None
        touch(send, prints[0])
        assert np.array_equal(source.next_frame(PATIENCE).pixels, prints[0])


@pytest.mark.parametrize("message", [ERROR, UNPLUG])
def test_a_fault_is_reported_and_passes(send, prints, message):
    with opened("fprint:") as source:
        send(message, 0)
        assert fault(source).reason == "reader_gone"
        touch(send, prints[0])
        assert np.array_equal(recovered(source).pixels, prints[0])


@pytest.fixture
def heat(send, monkeypatch):
    """Stands in for libfprint's estimate, which takes minutes, and counts the calls to it."""
    library, heat = fprint.load_library(), SimpleNamespace(hot=False, opens=0, captures=0)
    real_open, real_capture = library.fp_device_open_sync, library.fp_device_capture_sync

    def counted_open(*arguments):
        heat.opens += 1
        return real_open(*arguments)

    def counted_capture(*arguments):
        heat.captures += 1
        return real_capture(*arguments)

    monkeypatch.setattr(library, "fp_device_open_sync", counted_open)
    monkeypatch.setattr(library, "fp_device_capture_sync", counted_capture)
    monkeypatch.setattr(library, "fp_device_get_temperature", lambda _: 2 if heat.hot else 1)
    return heat


def overheat(send, heat, source):
    wait_for(lambda: heat.captures)
    heat.hot = True
    send(ERROR, TOO_HOT)
    wait_for(lambda: source.cooling)


def test_a_hot_reader_is_no_fault_and_rests_without_being_reopened(send, heat, prints):
    with opened("fprint:") as source:
        overheat(send, heat, source)
        assert source.next_frame(0.5) is None
        assert heat.captures == 1
        heat.hot = False
        wait_for(lambda: heat.captures == 2)
        touch(send, prints[0])
        assert np.array_equal(source.next_frame(PATIENCE).pixels, prints[0])
        assert (heat.opens, source.cooling) == (1, False)


def test_a_reader_that_is_unplugged_while_it_cools_is_a_fault(send, heat, monkeypatch):
    def say_removed(device, name, value, end):  # The virtual reader takes no message while idle.
        value._obj.value = name == b"removed"

    with opened("fprint:") as source:
        overheat(send, heat, source)
        monkeypatch.setattr(fprint.load_library(), "g_object_get", say_removed)
        assert fault(source).reason == "reader_gone"


@pytest.mark.usefixtures("send")
def test_an_absent_reader_is_a_fault():
    with opened("fprint:uru4000") as source:
        assert fault(source).reason == "reader_gone"


def test_a_missing_library_names_its_package(monkeypatch):
    monkeypatch.setattr(fprint, "LIBRARY", "libabsent.so")
    fprint.load_library.cache_clear()
    with pytest.raises(SiteError, match="libfprint-2-2"):
        open_live("fprint:")
