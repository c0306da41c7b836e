import subprocess
import sys

import cv2
import numpy as np
import pytest

from hushgate import Site
from hushgate.capture.keypad import INPUT_EVENT
from hushgate.credentials.badge_pictures import Caption, badge_png, read_badge
from hushgate.credentials.badges import Badge
from hushgate.gate.display import Display
from hushgate.gate.face_handler import LOST
from hushgate.gate.visit import BEFORE_A_CLAIM
from tests.agent.gate.test_claims_at_the_gate import CODES, touch, type_line
from tests.simulators.doorway import CLOCK, Feed, RunningGate, noisy, view, wait_for, with_badge
from tests.support import FINGERS

SHIFT, CAPS_LOCK = 42, 58
# It has both of the letters that a German layout swaps.
BADGE = Badge.parse("HG2ZYZY234567ABCDEFGHIJKLMNOY")


@pytest.fixture
def finger_badge(monkeypatch):
    monkeypatch.setattr(Badge, "new", lambda: BADGE)
    with Site.init("site", modality="finger") as site:
        site.enroll("Ana", FINGERS / "enrol/loop", badge="ana.png")
    return site.folder


@pytest.fixture
def site(face_models, people):
    with Site.init("site", modality="face", models=face_models) as site:
        site.enroll("Ana", people[0][1], badge="ana.png")
        yield site


@pytest.fixture
def camera():
    return Feed()


@pytest.fixture
def gate(site, camera):
    settings = {"failures_per_minute": 10}
    with RunningGate(site.folder, camera, allow_photos=True, gate=settings) as running:
        yield running


def show(camera, pixels, frames):
    camera.show(*(noisy(pixels) for _ in range(frames)))


def leave(camera):
    CLOCK.advance(LOST + 0.1)
    camera.show(view())


@pytest.mark.parametrize(
    ("is_inverted", "side", "size"),
    [(True, 260, (640, 480)), (False, 200, (1920, 1080))],
    ids=["inverted_by_dark_mode", "small_in_a_full_hd_frame"],
)
def test_one_frame_of_a_badge_is_enough(finger_badge, camera, is_inverted, side, size):
    badge, (width, height) = cv2.imread("ana.png"), size
    badge = 255 - badge if is_inverted else badge
    tall, scene = side * len(badge) // badge.shape[1], np.full((height, width, 3), 110, np.uint8)
    top, left = (height - tall) // 2, (width - side) // 2
    small = cv2.resize(badge, (side, tall), interpolation=cv2.INTER_AREA)
    scene[top : top + tall, left : left + side] = small
    turned = cv2.warpAffine(scene, cv2.getRotationMatrix2D((width / 2, height / 2), 9, 1), size)
    with RunningGate(finger_badge, camera) as gate:
        camera.show(noisy(cv2.GaussianBlur(turned, (0, 0), 0.7)))
        wait_for(lambda: gate.reasons("prompt") == ["present_finger"])


@pytest.mark.parametrize(("before", "needed"), [(0, 3), (1, 2), (2, 1), (5, 1)])
def test_frames_from_before_and_with_the_badge_count(gate, camera, people, before, needed):
    face = view(people[0][2][0])
    show(camera, face, before)
    show(camera, with_badge(face, "ana.png"), needed - 1)
    assert gate.pulses == 0
    show(camera, with_badge(face, "ana.png"), 1)
    assert (gate.decisions, gate.pulses) == (["face"], 1)


def test_old_frames_and_another_face_s_frames_do_not_count(gate, camera, people, stranger):
    face = view(people[0][2][0])
    show(camera, face, 2)
    for _ in range(3):  # Her face stays, and is of no use.
        CLOCK.advance(BEFORE_A_CLAIM / 2.5)
        show(camera, cv2.GaussianBlur(face, (0, 0), 14), 1)
    show(camera, with_badge(face, "ana.png"), 1)
    assert gate.pulses == 0
    leave(camera)
    CLOCK.advance(5)
    show(camera, face, 2)
    camera.hold(with_badge(view(stranger), "ana.png"), 0.5)
    assert gate.pulses == 0


def test_a_glance_is_asked_for_a_badge_and_neither_logged_nor_throttled(gate, camera, people):
    for person in people[:4] * 3:
        show(camera, view(person[2][0]), 3)
        leave(camera)
    assert (gate.reasons("prompt"), gate.decisions) == (["show_badge"] * 12, [])
    show(camera, with_badge(view(people[0][2][0]), "ana.png"), 3)
    assert gate.decisions == ["face"]


def test_a_cancelled_badge_is_refused_once_and_not_asked_for(gate, camera, site, people):
    site.add_badge("Ana", "ana.png", out="phone.png")
    site.cancel_badge("Ana", 1)
    show(camera, with_badge(view(people[0][2][0]), "ana.png"), 6)
    leave(camera)
    assert (gate.decisions, gate.reasons("prompt")) == (["unknown_badge"], [])


def test_only_a_refused_badge_is_explained_on_the_screen():
    display = Display()
    display.running("normal", ("face",))
    reasons = ("unknown_badge", "spoof", "not_recognised", "suspended")
    words = [display.denied(reason) or display.view().message.words for reason in reasons]
    assert words == ["This badge is cancelled, or is not for this door.", "", "", ""]


def test_a_film_of_false_badges_neither_fills_the_log_nor_hides_a_true_one(
    finger_badge, camera, tmp_path
):
    with RunningGate(finger_badge, camera, gate={"failures_per_minute": 10}) as gate:
        for number in range(20):
            (tmp_path / "false.png").write_bytes(
                badge_png(Badge(bytes([number] * 16)), Caption("X"))
            )
            camera.show(with_badge(view(), "false.png"))
        camera.show(with_badge(view(), "ana.png"))
        assert 5 <= len(gate.decisions) < 10 and gate.reasons("prompt") == ["present_finger"]


def test_a_scanner_works_with_shift_caps_lock_and_a_german_layout(finger_badge, keypad):
    def pressed(text):
        return [(CODES[key], 1) for key in text]

    text = read_badge("ana.png").text()
    shifted = [one for key in text for one in [(SHIFT, key.isalpha()), *pressed(key)]]
    scans = [
        [*shifted, (SHIFT, 0)],
        [(CAPS_LOCK, 1), *pressed(text), (CAPS_LOCK, 1)],
        pressed(text.translate(str.maketrans("YZ", "ZY"))),
    ]
    with RunningGate(finger_badge, f"keypad:{keypad.name}") as gate:
        for scan in scans:
            keypad.write(b"".join(INPUT_EVENT.pack(0, 0, 1, *one) for one in scan + pressed("\n")))
        wait_for(lambda: len(gate.reasons("prompt", "denied")) == len(scans))
        assert gate.reasons("prompt", "denied") == ["present_finger"] * len(scans)


def test_standard_input_takes_a_badge_in_either_case_and_a_first_card(finger_badge):
    with Site.init(finger_badge, modality="finger", walk_up=True) as site:
        site.set_person("Bo", add=True, card="7300")
        site.enroll("Bo", FINGERS / "enrol/whorl", card_first=True)
    typed = f"{BADGE.text()}\n{BADGE.text().lower()}\n7300\n"
    command = [sys.executable, "-m", "hushgate", "--site", finger_badge, "gate", "keypad:-"]
    said = subprocess.run(command, input=typed, capture_output=True, text=True, check=True).stdout
    assert said.count("present_finger") == 3


@pytest.mark.slow
def test_a_card_comes_first_and_the_prompt_names_a_sensor_of_this_door(face_site, people, keypad):
    name, photos, later = people[0]
    with Site.init(face_site.folder, modality="finger", walk_up=True) as site:
        site.set_person(name, card="7300")
        site.enroll(name, face=photos, finger=FINGERS / "enrol/loop", card_first=True, replace=True)
    reader, camera, cards = Feed("finger"), Feed(), f"keypad:{keypad.name}"
    with RunningGate(site.folder, reader, cards) as gate:
        assert touch(gate, reader, "loop-1") == "not_recognised"
        type_line(gate, keypad, "7300\n0007300")  # It stays on the reader.
        assert (gate.pulses, gate.reasons("prompt")) == (0, ["present_finger"] * 2)
        answers = [touch(gate, reader, one) for one in ("whorl-1", "loop-1", "loop-2")]
        assert answers == ["not_recognised", "finger", "not_recognised"]
    assert "abandoned" not in gate.decisions
    with RunningGate(site.folder, camera, cards, allow_photos=True) as gate:
        camera.hold(view(later[0]), until=lambda: gate.reasons("prompt"))
        type_line(gate, keypad, "7300")
        camera.hold(view(later[0]), until=lambda: gate.pulses)
    assert gate.reasons("prompt") == ["present_badge_or_pin", "look_at_camera"]
    assert gate.reasons("granted") == ["face"]
