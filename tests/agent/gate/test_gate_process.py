"""The real `gate` process, on a recorded clip and on the simulated reader."""

import json
import os
import signal
import socket
import subprocess
import sys

import cv2
import pytest

from hushgate import Site
from tests.simulators.doorway import RELAY, configure, noisy, view
from tests.simulators.panel import SimulatedPanel
from tests.simulators.r30x import SimulatedReader
from tests.support import FINGERS, grey, shared

pytestmark = pytest.mark.slow

# The command line itself, which then reports what the mock relay pin did.
WATCHED_GATE = """
import atexit, gpiozero
from hushgate.cli import main
gpiozero.Device.ensure_pin_factory()
pin = gpiozero.Device.pin_factory.pin(17)
atexit.register(lambda: print([int(one.state) for one in pin.states]))
main()
"""
NEVER = {"groups": {"always": {}, "never": {"hours": []}}}


@pytest.fixture
def start():
    processes = []

    def gate(folder, source, **environment):
        command = [sys.executable, "-c", WATCHED_GATE, "--site", folder, "gate", "--json", source]
        environment |= {**os.environ, "GPIOZERO_PIN_FACTORY": "mock"}
        processes.append(subprocess.Popen(command, env=environment, stdout=subprocess.PIPE))
        return processes[-1]

    yield gate
    for process in processes:
        process.kill()
        process.communicate()


def next_reason(process, *kinds):
    return next(one for one in map(json.loads, process.stdout) if one["kind"] in kinds)["reason"]


def play(start, folder, photos):
    clip = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"HFYU"), 10, (640, 480))
    for photo in photos:
        for frame in [view()] * 13 + [noisy(view(photo)) for _ in range(15)]:
            clip.write(frame[..., ::-1])
    clip.release()
    process = start(folder, "clip.avi")
    *lines, levels = map(json.loads, process.stdout)
    assert process.wait() == 0
    return [one["reason"] for one in lines if one["kind"] in ("granted", "denied")], sum(levels)


def test_a_clip_opens_once_for_the_one_person_allowed(start, face_site, people, stranger):
    configure(face_site.folder, allow_photos=True, door={"relay": RELAY}, rules=NEVER)
    face_site.set_person(people[0][0], groups=["always"])
    face_site.set_person(people[1][0], groups=["never"])
    face_site.revoke(people[2][0])
    photos = [stranger, *(probes[0] for _, _, probes in people[:3])]
    decisions = ["not_recognised", "face", "out_of_hours", "not_recognised"]
    assert play(start, face_site.folder, photos) == (decisions, 1)


def test_spoofs_of_enrolled_people_open_nothing(start, tmp_path, face_models):
    photos = sorted(shared("data/liveness").glob("*/*.jpg"))
    with Site.init(tmp_path / "site", modality="face", walk_up=True, models=face_models) as site:
        for photo in photos:
            site.enroll(photo.stem, photo, allow_similar=True)
    configure(site.folder, door={"relay": RELAY}, gate={"liveness": str(shared("models/liveness"))})
    assert play(start, site.folder, photos) == (["face", "spoof", "spoof"], 1)


def test_the_reader_drives_relay_and_panel_until_sigterm(start, finger_site, tmp_path):
    def touch(name):
        reader.touch(noisy(grey(FINGERS / f"probe/{name}.png")[36:324, 16:272]))

    key, folder = bytes(range(16)), finger_site.folder
    (folder / "osdp.key").write_text(key.hex())
    with (
        SimulatedReader() as reader,
        SimulatedPanel(key) as panel,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
    ):
        osdp = {"device": panel.device, "key_file": "osdp.key"}
        configure(folder, door={"relay": RELAY | {"pulse_seconds": 60}, "osdp": osdp}, rules=NEVER)
        finger_site.set_person("loop", groups=["always"], card="212:7041")
        finger_site.set_person("arch", groups=["never"], card="212:1")
        finger_site.set_person("tented-arch", groups=["always"])
        systemd.bind("notify")
        systemd.settimeout(30)
        process = start(folder, reader.source, NOTIFY_SOCKET=str(tmp_path / "notify"))
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
        assert panel.wait_online(30)
        finger_site.revoke("whorl")
        for name, why in {
            "stranger-loop": "not_recognised",
            "whorl-1": "not_recognised",
            "arch-1": "out_of_hours",
            "tented-arch-1": "no_card",
        }.items():
            touch(name)
            assert next_reason(process, "granted", "denied") == why
        reader.stall_next_upload()
        touch("loop-1")
        while (reason := next_reason(process, "fault", "granted")) != "reader_stalled":
            assert reason != "finger"
        assert next_reason(process, "recovered") == "reader_stalled"
        assert panel.next_card(0.1) is None
        touch("loop-2")
        assert next_reason(process, "granted", "denied") == "finger"
        assert panel.next_card(10) == (212, 7041)
        process.send_signal(signal.SIGTERM)
        levels = json.loads(process.stdout.readlines()[-1])
    assert (process.wait(), sum(levels), levels[-1]) == (0, 1, 0)
    assert finger_site.events.check() == []
