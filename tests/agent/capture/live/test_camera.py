import os
import queue
import socket
import ssl
import subprocess
import sys
from contextlib import closing, suppress

import cv2
import numpy as np
import pytest

from hushgate.capture.frames import Sensor
from hushgate.capture.live import camera, feed, open_live
from hushgate.errors import SiteError
from tests.agent.capture.live.rtsp_server import Camera, KeyframeCamera
from tests.agent.capture.live.waiting import PATIENCE, fault, opened, recovered
from tests.simulators.broker import system_program
from tests.simulators.clock import StoppedClock


class ScriptedCapture:
    """Stands in for V4L2, which needs a kernel device. A None frame is a failed read."""

    def __init__(self):
        self.frames = queue.Queue()
        self.current = None
        self.retrieved = 0
        self.held = False

    def show(self, *frames):
        for frame in frames:
            self.frames.put(frame)
        self.frames.join()

    def grab(self):
        self.release()
        self.current, self.held = self.frames.get(), True
        return self.current is not None

    def retrieve(self):
        self.retrieved += 1
        return True, self.current

    def get(self, _):
        return 0

    def release(self):
        if self.held:
            self.held = False
            self.frames.task_done()


def flat(level, *channels):
    return np.full((48, 64, *channels), level, np.uint8)


def warm_up(capture, source):
    """Pass the time in which a camera's frames are dropped, and ask for a frame as a gate does."""
    capture.show(flat(200), flat(200))
    source.clock.advance(camera.WARM_UP_SECONDS)
    assert source.next_frame(0) is None


@pytest.fixture
def webcam(monkeypatch):
    capture = ScriptedCapture()
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: capture)
    with closing(open_live("camera:0", StoppedClock())) as source:
        warm_up(capture, source)
        yield capture, source
        source.stopping.set()
        capture.frames.put(None)


def test_only_the_newest_frame_is_given_and_only_once(webcam):
    capture, source = webcam
    capture.show(flat(100), flat(101), flat(102))
    assert source.next_frame(0).pixels[0, 0] == 102
    assert source.next_frame(0) is None


def test_an_old_frame_is_dropped(webcam):
    capture, source = webcam
    capture.show(flat(100))
    source.clock.advance(feed.FRESH_SECONDS[Sensor.CAMERA] + 0.1)
    assert source.next_frame(0) is None


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (flat(90, 1), flat(90)),
        (flat((30, 60, 200), 3), flat((200, 60, 30), 3)),
        (np.full((48, 64), 1023, np.uint16), flat(255)),
    ],
)
def test_frames_are_grey_or_rgb(webcam, raw, expected):
    capture, source = webcam
    capture.show(raw)
    assert np.array_equal(source.next_frame(0).pixels, expected)


def test_dark_and_unlit_frames_are_skipped_without_a_fault(webcam):
    capture, source = webcam
    capture.show(flat(0), flat(10))
    assert source.next_frame(0) is None
    capture.show(flat(180), flat(40), flat(181), flat(40))
    assert source.next_frame(0).pixels[0, 0] == 181
    capture.show(flat(40))  # The light went down, and stayed down.
    assert source.next_frame(0).pixels[0, 0] == 40


def test_frames_nobody_asks_for_are_not_converted(webcam):
    capture, source = webcam
    source.clock.advance(camera.IDLE_SECONDS + 0.1)
    capture.show(flat(100), flat(100))
    assert capture.retrieved == 0


def test_a_dropout_discards_the_last_frame_and_passes(webcam):
    capture, source = webcam
    capture.show(flat(100), None)
    with source._changed:
        assert source._changed.wait_for(lambda: source._frame is None, PATIENCE)
    assert fault(source).reason == "camera_gone"
    warm_up(capture, source)
    assert source.next_frame(0) is None
    capture.show(flat(120))
    assert source.next_frame(0).pixels[0, 0] == 120


@pytest.mark.parametrize("name", ["absent", "."])
def test_a_path_that_is_no_camera_is_a_fault(tmp_path, name):
    with opened(f"camera:{tmp_path / name}") as source:
        assert fault(source).reason == "camera_gone"


@pytest.mark.slow
def test_a_stream_plays_times_out_and_returns(monkeypatch):
    monkeypatch.setattr(camera, "READ_MILLISECONDS", 700)  # FFmpeg times this itself.
    with (
        Camera("ann:se/cret") as server,
        opened(f"rtsp://ann:se%2Fcret@{server.address}/live") as source,
    ):
        assert np.allclose(recovered(source).pixels, server.rgb, atol=20)
        server.frozen = True
        with pytest.raises(SiteError) as caught:
            while source.next_frame(PATIENCE):
                pass
        assert caught.value.reason == "camera_gone"
        server.rgb, server.frozen = (30, 60, 200), False
        source.clock.advance(feed.RETRY_SECONDS)
        assert np.allclose(recovered(source).pixels, server.rgb, atol=20)


@pytest.mark.slow
@pytest.mark.parametrize("describes_size", [True, False])
def test_a_wait_for_a_keyframe_is_no_fault_but_a_later_stall_is(describes_size):
    with (
        KeyframeCamera("ann:secret", seconds=10, describes_size=describes_size) as server,
        opened(f"rtsp://ann:secret@{server.address}/live") as source,
    ):
        assert np.allclose(source.next_frame(2 * PATIENCE).pixels, 128, atol=4)
        server.frozen = True
        with pytest.raises(SiteError, match="gives no picture"):
            while source.next_frame(camera.READ_MILLISECONDS / 1000 + 2):
                pass
        server.frozen = False


def test_a_camera_that_blocks_is_a_fault_while_it_blocks(webcam):
    capture, source = webcam
    capture.show(flat(100))
    source.clock.advance(camera.READ_MILLISECONDS / 1000)
    with pytest.raises(SiteError, match="gives no picture"):
        source.next_frame(0)


def test_a_refused_password_reaches_no_output(monkeypatch):
    monkeypatch.setenv("OPENCV_FFMPEG_LOGLEVEL", "56")
    monkeypatch.setenv("OPENCV_FFMPEG_DEBUG", "1")
    monkeypatch.setenv("OPENCV_VIDEOIO_DEBUG", "1")
    program = "from hushgate.capture.live import open_live; open_live(input()).next_frame(20)"
    with Camera("ann:other") as server:
        url = f"rtsp://ann:secret@{server.address}/live?token=secret"
        done = subprocess.run(
            [sys.executable, "-c", program], input=url, capture_output=True, text=True, timeout=60
        )
    assert done.returncode == 1
    assert f"rtsp://{server.address} gives no picture" in done.stderr
    assert "secret" not in done.stdout + done.stderr


@pytest.mark.skipif((cv2.getVersionMajor(), cv2.getVersionMinor()) < (5, 1), reason="unchecked")
@pytest.mark.parametrize("is_trusted", [True, False])
def test_an_rtsps_camera_is_asked_nothing_unless_its_certificate_is_trusted(tmp_path, is_trusted):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    command = [system_program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    program = "from hushgate.capture.live import open_live; open_live({!r}).next_frame(20)"
    trust = {"SSL_CERT_FILE": str(certificate)} if is_trusted else {}
    heard = b""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        url = f"rtsps://127.0.0.1:{server.getsockname()[1]}/live"
        command = [sys.executable, "-c", program.format(url)]
        with subprocess.Popen(command, env=os.environ | trust) as child:
            try:
                with suppress(ssl.SSLError), context.wrap_socket(server.accept()[0], True) as link:
                    heard = link.recv(7)
            finally:
                child.kill()
    assert heard == (b"OPTIONS" if is_trusted else b"")
