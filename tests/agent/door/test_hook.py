import pytest

from hushgate.door import hook
from hushgate.errors import SiteError


def test_data_arrives_as_text_in_a_bare_environment(make_door, tmp_path, monkeypatch):
    monkeypatch.setenv("GATE_SECRET", "hunter2")
    with make_door(hook={"command": ["sh", "-c", "env > seen"]}) as door:
        door.publish({"door": "$(touch made); x", "kind": "alarm", "name": "Ana"})
    seen = (tmp_path / "seen").read_text()
    assert {"HUSHGATE_DOOR=$(touch made); x", "HUSHGATE_PERSON_ID="} <= set(seen.splitlines())
    assert "hunter2" not in seen and "Ana" not in seen
    assert not (tmp_path / "made").exists()


def test_a_hook_that_overruns_is_killed(make_door, reports):
    script = 'test "$HUSHGATE_KIND" = quick || sleep 60'
    door = make_door(hook={"command": ["sh", "-c", script], "timeout_seconds": 0.5})
    door.publish({"kind": "slow"})
    door.publish({"kind": "quick"})
    assert reports.next() == ("fault", "hook_failed")
    assert reports.next() == ("recovered", "hook_failed")


def test_a_stuck_hook_does_not_hold_the_door(make_door, gpio_line, reports, tmp_path):
    script = "until test -e released; do sleep 0.05; done"
    door = make_door(hook={"command": ["sh", "-c", script]}, relay={"pin": 17})
    for _ in range(hook.QUEUED_EVENTS + 2):
        door.publish({"kind": "alarm"})
    door.admit(None)
    assert gpio_line(17).state
    assert reports.next() == ("fault", "hook_backlog")
    (tmp_path / "released").touch()


def test_a_missing_program_is_a_settings_mistake(make_door):
    with pytest.raises(SiteError, match=r"door\.hook\.command"):
        make_door(hook={"command": ["./absent"]})
