import numpy as np
import pytest

from hushgate.encode import Sample
from hushgate.gate.visit import Evidence, Visit


def attempts(scores):
    evidence = Evidence(0.6)
    made = [evidence.add(Sample(np.ones((1, 2))), one) or evidence.take_attempt() for one in scores]
    return [frame for frame, is_made in enumerate(made, 1) if is_made], evidence.refusal()


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([1, 1], ([], "too_brief")),
        ([1, 0.3, 1, 1], ([4], "too_brief")),
        ([0, 0, 0, 1, 0, 1, 0, 1, 0], ([], "spoof")),
        ([0.59] * 7 + [1, 1], ([], "spoof")),
    ],
)
def test_three_live_frames_are_needed_and_lucky_ones_do_not_carry_a_photo(scores, expected):
    assert attempts(scores) == expected


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([1, 0], True),
        ([1, 0.5, 1], True),
        ([1, 1, 1], False),
        ([0.7, 0, 0.7], False),
        ([1, 0.5, 0.5], False),
        ([1, 0.5, 1, 0.5], False),
    ],
)
def test_only_a_live_visit_that_lacks_one_frame_gets_a_fourth_at_once(scores, expected):
    visit = Visit(Evidence(0.6), 0, 0, 0)
    for score in scores:
        visit.evidence.add(Sample(np.ones((1, 2))), score)
    assert visit.is_urgent is expected
