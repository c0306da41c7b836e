import pytest
from msgspec.structs import replace

from hushgate import RefusedError
from hushgate.cli import people as people_commands
from tests.support import FINGERS

PIN = "471108"
LOOP, WHORL = (sorted((FINGERS / "enrol" / name).iterdir()) for name in ("loop", "whorl"))
PROBE = FINGERS / "probe/loop-1.png"


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(people_commands, "at_terminal", lambda: True)


def doctors_warnings(site):
    return " ".join(one.detail for one in site.doctor().checks if one.subject == "protection")


def test_a_script_drops_a_pin_only_if_it_says_so(finger_site, run):
    finger_site.enroll("loop", LOOP, replace=True, pin=PIN)
    refused = run("enroll", "loop", *LOOP, "--replace")
    assert refused.exit_code == 5 and "--drop-protection" in refused.stderr
    assert finger_site.verify(PROBE, name="loop", pin=PIN) and not finger_site.verify(PROBE)
    done = run("enroll", "loop", *LOOP, "--replace", "--drop-protection", "--json")
    assert done.lines[0]["warnings"] == ["protection_dropped"] and "PIN" in done.stderr


def test_doctor_lists_a_mode_that_format_2_dropped_until_the_loss_is_confirmed(finger_site):
    finger_site.store.save_person(replace(finger_site.person("loop"), lost_mode="pin"))
    assert "loop (pin)" in doctors_warnings(finger_site)
    finger_site.enroll("loop", LOOP, replace=True, drop_protection=True)
    assert not doctors_warnings(finger_site)


def test_a_terminal_offers_to_keep_the_mode(finger_site, run, terminal):
    finger_site.enroll("loop", LOOP, replace=True, badge=True)
    assert run("enroll", "loop", *LOOP, "--replace", input="\nnew.png\n").exit_code == 0
    assert finger_site.verify(PROBE, badge="new.png") and not finger_site.verify(PROBE)
    assert run("enroll", "loop", *LOOP, "--replace", input="n\n").exit_code == 0
    assert finger_site.verify(PROBE) and not doctors_warnings(finger_site)


def test_a_walk_up_record_beside_a_badge_is_named_and_can_be_erased(finger_site, run):
    done = run("enroll", "loop", *LOOP, "--which", "right-index", "--badge", "b.png")
    assert "still lets them in" in done.stderr and "loop" in doctors_warnings(finger_site)
    assert finger_site.verify(PROBE)
    assert "1 credential" in run("person", "drop-walk-up", "loop").stdout
    assert not finger_site.verify(PROBE) and finger_site.verify(PROBE, badge="b.png")


def test_a_terminal_offers_to_erase_it(finger_site, run, terminal):
    run("enroll", "loop", *LOOP, "--which", "right-index", "--badge", "b.png", input="\n")
    assert not finger_site.verify(PROBE) and not doctors_warnings(finger_site)


def test_one_sample_gets_a_warning_and_more_can_be_added(finger_site, run):
    assert "one sample" in run("enroll", "loop", LOOP[0], "--replace").stderr
    assert "Added 2 samples" in run("person", "add-samples", "loop", *LOOP[1:]).stdout
    assert len(finger_site.person_view("loop").credentials) == 2 and finger_site.verify(PROBE)


@pytest.mark.slow
def test_added_samples_need_the_present_secret_and_keep_the_mode(finger_site):
    lost = finger_site.enroll("loop", LOOP[:2], replace=True, badge=True).badge
    badge = finger_site.enroll("loop", LOOP[:2], replace=True, badge=True).badge
    with pytest.raises(RefusedError, match="not their badge"):
        finger_site.add_samples("loop", LOOP[2], badge=lost)
    finger_site.add_samples("loop", LOOP[2], badge=badge)
    assert [one.mode for one in finger_site.person_view("loop").credentials] == ["badge"] * 2
    assert finger_site.verify(PROBE, badge=badge) and not finger_site.verify(PROBE)
    finger_site.enroll("loop", LOOP[:2], replace=True, pin=PIN, drop_protection=True)
    with pytest.raises(RefusedError, match="do not match"):
        finger_site.add_samples("loop", LOOP[2], pin="999999")
    assert not finger_site.add_samples("loop", LOOP[2], pin=PIN).warnings
