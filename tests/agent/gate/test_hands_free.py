from datetime import timedelta

import cv2
import numpy as np
import pytest

from hushgate import Site, SiteError
from hushgate.capture import Frame
from hushgate.credentials.badge_pictures import read_badge
from hushgate.gate.face_handler import LOST
from hushgate.matching import hands_free
from hushgate.matching.authenticator import Denied, Failed, Granted
from hushgate.matching.hands_free import HandsFree
from tests.agent.gate.test_claims_at_the_gate import touch, type_line
from tests.fleet import set_tables
from tests.simulators.doorway import CLOCK, Feed, RunningGate, view, wait_for, with_badge
from tests.support import FINGERS, ShiftedClock, grey, occurrences, shared, site_bytes

HOUR = 3600
NOBODY = Failed("not_recognised")


class Door:
    """The authenticator and a memory of two hours, with no gate around them."""

    def __init__(self, site, hours=2):
        device = site.device
        self.site, self.matcher, self._ask = site, site.matcher(), device.authenticator
        self.memory = HandsFree(device.store, device.clock, hours, device.door_rules.denial)

    def touch(self, name, badge=None):
        frame = Frame(grey(FINGERS / f"probe/{name}.png"))
        claim = badge and self._ask.present_badge(read_badge(badge)).claim
        sample = self.matcher.encoder.encode(frame, enrolling=False)
        return self._ask.present_at_gate(self.matcher, [sample], claim, self.memory)

    def enter(self, name="loop-1", badge="ana.png"):
        self.memory.remember(self.touch(name, badge).vouched)

    @property
    def held(self):
        return len(self.memory._anchors)


@pytest.fixture
def site():
    with Site.init("site", modality="finger", walk_up=True, clock=ShiftedClock()) as site:
        site.enroll("Ana", FINGERS / "enrol/loop", badge="ana.png", which="left-index")
        yield site


@pytest.fixture
def door(site):
    door = Door(site)
    assert door.touch("loop-2") == NOBODY
    door.enter()
    assert door.touch("loop-2") == Granted(site.person("Ana"), "hands_free")
    return door


def test_it_is_off_by_default_and_has_a_maximum(site):
    assert (
        Door(site, site.settings.gate.hands_free_hours).touch("loop-1", "ana.png").vouched is None
    )
    for hours in (-1, 24.5, float("nan")):
        set_tables(site, gate={"hands_free_hours": hours})
        with pytest.raises(SiteError, match="hands_free_hours"):
            site.device.config.require_no_mistake()


def test_only_a_badge_starts_it_and_no_stranger_gains(door):
    door.site.enroll("Bo", FINGERS / "enrol/whorl")
    walk_up = door.touch("whorl-1")
    assert (walk_up.reason, walk_up.vouched, door.touch("loop-2").vouched) == ("finger", None, None)
    assert door.touch("stranger-loop") == NOBODY
    assert not door.site.verify(FINGERS / "probe/loop-2.png")


def test_neither_an_entry_nor_the_wall_clock_stretches_the_time(door):
    clock = door.site.device.clock
    clock.advance(2 * HOUR - 60)
    clock.set_wall_clock_off(seconds=0)
    assert door.touch("loop-2").reason == "hands_free"
    clock.advance(60)
    door.memory.review()
    assert (door.held, door.touch("loop-2")) == (0, NOBODY)


def test_time_in_suspend_counts_and_a_badge_starts_it_again(door):
    clock = door.site.device.clock
    clock.set_wall_clock_off(hours=1)
    door.enter()
    clock.set_wall_clock_off(hours=2.5)
    assert (door.touch("loop-2").reason, door.held) == ("hands_free", 1)
    clock.set_wall_clock_off(hours=3)
    assert door.touch("loop-2") == NOBODY


def cancel_that_badge(site):
    site.add_badge("Ana", "ana.png", out="phone.png")
    site.cancel_badge("Ana", 1)


def remove_that_finger(site):
    site.enroll("Ana", FINGERS / "enrol/arch", with_badge="ana.png", which="right-index")
    site.remove_credential("Ana", "left-index")


def replace_that_finger(site):
    site.enroll(
        "Ana", FINGERS / "enrol/loop", with_badge="ana.png", which="left-index", replace=True
    )


def end_her_access(site):
    site.set_person("Ana", expires=site.device.clock.now().date() - timedelta(2))


@pytest.mark.parametrize("is_at_the_door", [True, False])
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (cancel_that_badge, "not_recognised"),
        (remove_that_finger, "not_recognised"),
        (replace_that_finger, "not_recognised"),
        (lambda site: site.revoke("Ana"), "not_recognised"),
        (lambda site: site.suspend("Ana"), "suspended"),
        (end_her_access, "expired"),
    ],
)
def test_a_change_applies_at_once_and_drops_the_digests(door, change, reason, is_at_the_door):
    change(door.site)
    if is_at_the_door:
        outcome = door.touch("loop-2")
        assert isinstance(outcome, Failed | Denied) and outcome.reason == reason
    else:
        door.memory.review()
    assert door.held == 0


def test_whoever_cannot_be_checked_is_forgotten(door):
    (door.site.folder / "site.toml").write_text("[rules")
    door.memory.review()
    assert door.held == 0


def test_another_badge_or_finger_comes_and_goes_without_ending_it(door):
    door.site.add_badge("Ana", "ana.png", out="phone.png")
    door.site.cancel_badge("Ana", 2)
    door.site.enroll("Ana", FINGERS / "enrol/arch", with_badge="ana.png", which="right-index")
    door.memory.review()
    assert door.touch("loop-2").reason == "hands_free"


@pytest.mark.parametrize("badge", ["twin.png", None])
def test_two_who_match_are_refused_and_the_badge_still_works(door, badge):
    door.site.enroll("Twin", FINGERS / "enrol/loop", badge=badge)
    if badge:
        door.enter(badge=badge)
    assert door.touch("loop-2") == Failed("ambiguous")
    assert door.touch("loop-2", "ana.png").person.name == "Ana"


def test_one_threshold_counts_the_remembered_and_the_walk_up_records(door, monkeypatch):
    for name in ("arch", "whorl"):
        door.site.enroll(name, FINGERS / "enrol" / name)
    asked, threshold = [], door.matcher.threshold
    monkeypatch.setattr(
        door.matcher, "threshold", lambda code, one, _: asked.append(one) or threshold(code, one)
    )
    assert (door.touch("loop-2").reason, asked) == ("hands_free", [3, 3])


def test_the_oldest_makes_room_and_reviews_reach_everyone(door, monkeypatch):
    monkeypatch.setattr(hands_free, "MAX_REMEMBERED", 2)
    monkeypatch.setattr(hands_free, "CHECKS_PER_REVIEW", 1)
    for name in ("arch", "whorl"):
        door.site.enroll(name, FINGERS / "enrol" / name, badge=f"{name}.png")
        door.enter(f"{name}-1", f"{name}.png")
    assert (door.held, door.touch("loop-2")) == (2, NOBODY)
    door.site.suspend("whorl")
    assert [door.memory.review() or door.held for _ in range(2)] == [2, 1]


def test_an_admission_that_a_lockdown_overtakes_is_not_remembered(door):
    vouched = door.touch("loop-1", "ana.png").vouched
    door.memory.forget_everyone()
    door.memory.remember(vouched)
    assert door.held == 0


@pytest.fixture
def memories(monkeypatch):
    """The memory of each gate that starts."""
    made, make = [], HandsFree.__init__
    monkeypatch.setattr(HandsFree, "__init__", lambda *all_: made.append(all_[0]) or make(*all_))
    return made


@pytest.mark.slow
def test_a_lockdown_the_hour_and_a_stop_empty_a_running_gate(site, keypad, memories):
    reader, settings = Feed("finger"), {"hands_free_hours": 1}

    def enter(gate):
        assert touch(gate, reader, "loop-2") == "not_recognised"
        type_line(gate, keypad, read_badge("ana.png").text())
        answers = [touch(gate, reader, name) for name in ("loop-1", "loop-2")]
        assert answers == ["finger", "hands_free"]

    with RunningGate(site.folder, reader, f"keypad:{keypad.name}", gate=settings) as gate:
        enter(gate)
        assert all(site.lock_down()) and all(site.release_door())
        enter(gate)
        CLOCK.advance(HOUR)
        wait_for(lambda: not memories[0]._anchors)
        enter(gate)
    assert not memories[0]._anchors
    logged = [one.reason for one in site.events.read() if one.kind == "granted"]
    assert logged == ["finger", "hands_free"] * 3


@pytest.mark.slow
def test_a_face_returns_hands_free_until_a_restart_and_no_file_holds_it(
    face_models, memories, tmp_path
):
    nuaa, camera = shared("data/faces/nuaa"), Feed()
    first, second = sorted((nuaa / "live/0001").iterdir())[:2]
    models = {"models": face_models, "liveness": shared("models/minivision")}
    with Site.init("site", modality="face", **models) as site:
        site.enroll("Ana", sorted(first.iterdir())[::5], badge="ana.png")
        (stored,) = (site.store.credential(one)[1] for one in site.store.all_credential_ids())

    def visit(gate, folder, frames=slice(None), badge=None):
        before = len(gate.decisions)
        for path in sorted(folder.iterdir())[frames]:
            pixels = cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)
            camera.show(with_badge(pixels, badge) if badge else pixels)
            CLOCK.advance(0.16)
        CLOCK.advance(LOST + 0.1)
        camera.show(view())
        return gate.decisions[before:]

    def found(anchor):
        """Count neighbouring digests, since four bytes alone occur in any file by chance."""
        return occurrences(np.frombuffer(anchor.digests, "<u8"), site_bytes(tmp_path))

    with RunningGate(site.folder, camera, gate={"hands_free_hours": 8}) as gate:
        assert visit(gate, second, slice(3), "ana.png") == ["face"]
        assert visit(gate, second, slice(6, 9)) == ["hands_free"]
        assert visit(gate, min((nuaa / "live/0005").iterdir()), slice(3)) == []
        assert visit(gate, min((nuaa / "print/0001").iterdir())) == ["spoof"]
        (anchor,) = memories[0]._anchors.values()
        assert found(anchor) == 0
    assert found(anchor) == 0 and found(stored) > len(stored.digests) // 4
    with RunningGate(site.folder, camera) as gate:
        assert visit(gate, second, slice(6, 9)) == []
        assert gate.reasons("prompt") == ["show_badge"]
