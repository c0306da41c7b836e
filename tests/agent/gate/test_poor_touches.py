"""A touch that gives no usable print gets advice, and no refusal."""

import pytest

from hushgate.capture import read_frames
from hushgate.demo.door import POOR_TOUCHES
from hushgate.demo.prints import STRANGER
from hushgate.gate import handlers
from hushgate.gate.display import Display
from tests.simulators.doorway import Feed, RunningGate, wait_for

PRINT = next(read_frames(STRANGER.door)).pixels
SMUDGE, BLANK = (spoil(PRINT) for spoil in POOR_TOUCHES.values())


@pytest.fixture
def shown(monkeypatch):
    """Every kind of message that the screen is given, however briefly."""
    kinds = []
    monkeypatch.setattr(Display, "_show", lambda _, kind, words="": kinds.append(kind))
    return kinds


def test_each_smudge_is_logged_and_shows_only_advice(finger_site, shown):
    with RunningGate(finger_site.folder, reader := Feed("finger")) as gate:
        reader.show(SMUDGE, SMUDGE, PRINT)
        wait_for(lambda: len(gate.decisions) == 3)
    assert (shown[:3], gate.pulses) == (["advice", "advice", "denied"], 0)


def test_a_blank_gets_advice_but_sunlight_fills_neither_the_log_nor_the_screen(
    finger_site, shown, monkeypatch
):
    with RunningGate(finger_site.folder, reader := Feed("finger")) as gate:
        reader.show(*[BLANK] * 10)
        assert shown == ["advice"] * 3
        monkeypatch.setattr(handlers, "BLANKS_APART_SECONDS", 0)
        reader.show(BLANK)
    assert (shown, gate.decisions) == (["advice"] * 4, [])
