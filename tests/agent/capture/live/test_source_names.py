import sys
from pathlib import Path

import pytest

from hushgate.capture.frames import Sensor
from hushgate.capture.live import is_live, live_label, live_sensor, open_live
from hushgate.errors import SiteError, UsageError


def test_only_strings_with_a_prefix_are_live():
    sources = ["camera:0", "rtsp://door/1", "rtsps://door/1", "r30x:/dev/ttyS0", "fprint:"]
    assert all(map(is_live, sources))
    assert [live_sensor(one) for one in sources] == [Sensor.CAMERA] * 3 + [Sensor.FINGER_READER] * 2
    assert not any(map(is_live, ["camera.jpg", Path("camera:0"), b"camera:0", None]))


@pytest.mark.parametrize(
    ("source", "label"),
    [
        ("camera:/dev/v4l/by-path/pci-0:1.0", "camera:/dev/v4l/by-path/pci-0:1.0"),
        ("r30x:/dev/ttyUSB0?baud=9600", "r30x:/dev/ttyUSB0"),
        ("rtsp://ann:secret@door:554/live?token=secret", "rtsp://door:554"),
        ("rtsps://ann:se@cret@[::1]:322/live", "rtsps://[::1]:322"),
        ("rtsp://door/user=ann&password=secret", "rtsp://door"),
        ("rtsp://ann:12/secret@door/live", "rtsp://<camera>"),
        ("rtsp://ann:x@secret/x@door/live", "rtsp://<camera>"),
        ("rtsp://door/live?token=x@secret", "rtsp://<camera>"),
        ("rtsp://ann:secret", "rtsp://<camera>"),
        ("camera:rtsp://ann:secret@door", "camera:rtsp://door"),
        ("rtsp:/ann:secret@door", "<live source>"),
    ],
)
def test_labels_hold_no_credentials(source, label):
    assert live_label(source) == label


@pytest.mark.parametrize(
    "source",
    [
        *("secret.jpg", "camera:", "camera:-1", "camera:secret", "camera:/\udcff", "fprint:a b"),
        *("r30x:", "r30x:/none?baud=1234", "r30x:/none?password=secret"),
        *("rtsp://", "rtsp://ann:secret/x@127.0.0.1/", "rtsp://[secret", "rtsp://127.0.0.1:99999"),
    ],
)
def test_a_malformed_source_is_refused_without_quoting_it(source):
    with pytest.raises(UsageError) as caught:
        open_live(source)
    assert caught.value.hint
    assert "secret" not in str(caught.value)


def test_missing_pyserial_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "serial", None)
    with pytest.raises(SiteError, match=r"hushgate\[serial\]"):
        open_live("r30x:/none")
