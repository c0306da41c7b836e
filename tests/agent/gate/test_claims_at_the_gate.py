import cv2
import pytest

from hushgate import Site
from hushgate.capture.keypad import INPUT_EVENT, KEYS
from hushgate.credentials.badge_pictures import read_badge
from hushgate.gate.face_handler import LOST, TIME_FOR_A_CLAIM
from tests.simulators.doorway import CLOCK, Feed, RunningGate, noisy, view, wait_for
from tests.support import FINGERS, grey

CODES = {key: code for code, key in KEYS.items()}


def type_line(gate, keypad, line):
    """A card that nobody has follows the line, and its refusal shows that both were read."""
    before = gate.decisions.count("unknown_card")
    events = (INPUT_EVENT.pack(0, 0, 1, CODES[key], 1) for key in line + "\n9\n")
    keypad.write(b"".join(events))
    wait_for(lambda: gate.decisions.count("unknown_card") > before)


def touch(gate, reader, name):
    reader.show(noisy(grey(FINGERS / f"probe/{name}.png")))
    return gate.decisions[-1]


@pytest.mark.slow
def test_a_scanned_badge_or_a_pin_waits_for_one_finger(keypad):
    with Site.init("site", modality="finger", walk_up=True) as site:
        site.enroll("Ana", FINGERS / "enrol/loop", badge="ana.png")
        bo = site.enroll("Bo", FINGERS / "enrol/whorl", pin="471108").person.number
    reader, many = Feed("finger"), {"failures_per_minute": 6000}
    with RunningGate(site.folder, reader, f"keypad:{keypad.name}", gate=many) as gate:
        assert touch(gate, reader, "loop-1") == "not_recognised"
        type_line(gate, keypad, read_badge("ana.png").text())
        answers = [touch(gate, reader, name) for name in ("whorl-1", "loop-1", "loop-2")]
        assert answers == ["not_recognised", "finger", "not_recognised"]
        for pin, answer in (("000000", "not_recognised"), ("471108", "finger")):
            type_line(gate, keypad, f"{bo}*{pin}")
            assert touch(gate, reader, "whorl-1") == answer
        for _ in range(6):
            type_line(gate, keypad, f"{bo}*000000")
        assert gate.decisions.count("locked_out") == 1
    assert gate.reasons("granted") == ["finger", "finger"]


def test_a_badge_held_to_the_camera_opens_once_for_its_holder(face_site, people):
    name, photos, later = people[0]
    face_site.enroll(name, photos, badge="badge.png", replace=True)
    alone = view(later[0])
    with_badge = alone.copy()
    with_badge[300:470, :170] = cv2.resize(
        cv2.imread("badge.png"), (170, 170), None, 0, 0, cv2.INTER_AREA
    )
    camera = Feed()
    with RunningGate(face_site.folder, camera, allow_photos=True) as gate:
        camera.hold(alone, until=lambda: gate.reasons("prompt"))
        CLOCK.advance(TIME_FOR_A_CLAIM)
        camera.hold(alone, until=lambda: gate.decisions)
        camera.hold(with_badge, until=lambda: len(gate.decisions) > 1)
        camera.hold(with_badge, 1)
    assert (gate.decisions, gate.pulses) == (["not_recognised", "face"], 1)


def test_a_face_that_chooses_a_finger_opens_nothing_alone(face_site, people):
    name, _, later = people[0]
    with Site.init(face_site.folder, modality="finger", walk_up=True) as site:
        site.enroll(name, finger=FINGERS / "enrol/loop", chosen_by_face=True)
    camera, reader = Feed(), Feed("finger")
    with RunningGate(site.folder, camera, reader, allow_photos=True) as gate:
        assert touch(gate, reader, "loop-1") == "not_recognised"
        for _ in range(3):
            camera.hold(view(later[0]), 0.3)
        camera.hold(view(later[0]), until=lambda: gate.reasons("prompt"))
        assert (gate.pulses, gate.reasons("prompt")) == (0, ["present_finger"])
        assert touch(gate, reader, "loop-2") == "finger"


def test_a_pin_that_is_typed_in_view_of_the_camera_is_one_visit(face_site, people, keypad):
    name, photos, later = people[0]
    number = face_site.enroll(name, photos, pin="471108", replace=True).person.number
    camera = Feed()
    with RunningGate(face_site.folder, camera, f"keypad:{keypad.name}", allow_photos=True) as gate:
        camera.hold(view(later[0]), until=lambda: gate.reasons("prompt"))
        CLOCK.advance(2)  # They look down at the keypad.
        type_line(gate, keypad, f"{number}*471108")
        camera.hold(view(later[0]), 1, until=lambda: gate.pulses)
    assert gate.reasons("prompt") == ["present_badge_or_pin", "look_at_camera"]
    assert gate.decisions == ["unknown_card", "face"]


def test_a_like_face_after_one_that_waits_for_a_pin_gets_its_own_decision(
    face_site, people, stranger
):
    name, photos, _ = people[0]
    face_site.enroll(name, photos, pin="471108", replace=True)
    camera = Feed()
    with RunningGate(face_site.folder, camera, allow_photos=True) as gate:
        camera.hold(view(stranger), until=lambda: gate.reasons("prompt"))
        CLOCK.advance(2 * LOST)
        camera.show(view())
        assert gate.decisions == []  # They may be looking down at the keypad.
        CLOCK.advance(0.2)
        camera.show(noisy(view(stranger)))
        assert gate.decisions == ["not_recognised"]
        camera.hold(view(stranger), until=lambda: len(gate.reasons("prompt")) > 1)
        CLOCK.advance(TIME_FOR_A_CLAIM)
        camera.show(view())
    assert (gate.decisions, gate.pulses) == (["not_recognised"] * 2, 0)


def test_a_visit_that_waits_for_a_pin_is_decided_when_the_last_visitor_returns(
    face_site, people, stranger
):
    name, photos, _ = people[0]
    face_site.enroll(name, photos, pin="471108", replace=True)
    camera, walk_up = Feed(), view(people[1][2][0])
    with RunningGate(face_site.folder, camera, allow_photos=True) as gate:
        camera.hold(walk_up, until=lambda: gate.decisions)
        camera.hold(view(stranger), until=lambda: "present_badge_or_pin" in gate.reasons("prompt"))
        assert gate.decisions == ["face"]
        for _ in range(3):
            CLOCK.advance(0.2)
            camera.show(noisy(walk_up))
    assert gate.decisions[:2] == ["face", "not_recognised"]
