"""No series of accidents widens access or erases someone early. See accidents/walk.py."""

import pytest

from tests.accidents.controls import CONTROLS
from tests.accidents.walk import THEMES, Broken, walk

pytestmark = pytest.mark.slow
STEPS = 40
# These also run in `make test`: one for each rule.
QUICK_CONTROLS = ("a_gate_ignores_its_kiosks_time", "grace_counts_from_the_end_alone")


@pytest.mark.parametrize("theme", THEMES)
def test_a_short_walk_keeps_the_rules(tmp_path, theme):
    walk(tmp_path, theme, 100, STEPS)


@pytest.mark.campaign
@pytest.mark.parametrize("seed", [101, 102])
@pytest.mark.parametrize("theme", THEMES)
def test_a_long_walk_keeps_the_rules(tmp_path, theme, seed):
    walk(tmp_path, theme, seed, 2 * STEPS)


@pytest.mark.parametrize(
    "name",
    [
        name if name in QUICK_CONTROLS else pytest.param(name, marks=pytest.mark.campaign)
        for name in CONTROLS
    ],
)
def test_a_walk_fails_only_when_a_protection_is_taken_out(tmp_path_factory, name):
    """After a change to the steps, another seed may be the first to notice. So it tries others."""
    theme, breaks, known_seed, take_out = CONTROLS[name]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Broken) as caught:
        take_out(patch.setattr)
        for seed in (known_seed, *range(60)):
            walk(tmp_path_factory.mktemp("without"), theme, seed, STEPS)
    assert caught.value.rule == breaks
    walk(tmp_path_factory.mktemp("with"), theme, seed, STEPS)
