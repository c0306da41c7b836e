import json
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from gpiozero import Device

from hushgate import Site, SiteError, UsageError
from hushgate.door_control.client import Exchange, LocalChannel
from hushgate.door_control.protocol import Command, Hello, seal, unseal
from hushgate.support.operator import acting_as
from tests.agent.gate.test_keypad import enter
from tests.simulators.doorway import CLOCK, RELAY, Feed, RunningGate, configure, wait_for

EXIT_PIN, CONTACT_PIN = 27, 22
ALWAYS = {"doors": {"door": {"open_hours": ["daily"]}}}


@pytest.fixture
def site(finger_site):
    finger_site.set_person("Ana", add=True, card="1111", card_alone=True)
    return finger_site


def running(site, source=None, **tables):
    return RunningGate(site.folder, source or Feed("finger"), **tables)


def logged(site, kind="door"):
    return [(one.reason, one.operator) for one in site.events.read() if one.kind == kind]


@pytest.fixture
def exchange(site):
    own = site.store.identity
    with closing(LocalChannel(site.folder, own)) as channel:
        yield Exchange(channel, own, own.public)


def test_an_unlock_pulses_once_and_is_logged_with_its_operator(site):
    with running(site) as gate, acting_as("desk"):
        assert site.unlock_door("DOOR")
        assert gate.pulses == 1
        wait_for(lambda: not gate.pin.state)
    assert logged(site) == [("unlocked", "desk")]
    assert ("door_unlock", "desk") in logged(site, "admin")


def test_an_unlock_is_not_kept_for_a_gate_that_is_not_running(site):
    result = site.unlock_door("door")
    assert (bool(result), result.outcome, result.reason) == (False, "unreachable", "not_running")
    with running(site) as gate:
        assert site.doors()[0].running
    assert gate.pulses == 0
    assert site.doors()[0].running is False


def test_a_refused_command_is_logged_by_its_sender_and_by_the_gate(site):
    with running(site), acting_as("desk"):
        assert all(site.lock_down())
        assert site.unlock_door("door").outcome == "refused"
        assert site.hold_door("door", timedelta(hours=1)).outcome == "refused"
    sent = ["door_lockdown", "door_unlock", "door_unlock_refused", "door_hold", "door_hold_refused"]
    assert [reason for reason, operator in logged(site, "admin") if operator == "desk"] == sent
    assert logged(site)[-2:] == [("unlock_refused", "desk"), ("hold_refused", "desk")]


def test_so_is_a_change_of_mode_that_the_gate_refuses(site, monkeypatch):
    monkeypatch.setattr("hushgate.gate.commands._CommandHandler._set_lockdown", lambda *_: 1 / 0)
    with running(site), acting_as("desk"):
        results = site.lock_down() + site.release_door("door")
    assert [(one.outcome, one.reason) for one in results] == [("refused", "gate_fault")] * 2
    for action in ("lockdown", "normal"):
        assert (f"door_{action}_refused", "desk") in logged(site, "admin")
        assert (f"{action}_refused", "desk") in logged(site)


def test_a_repeated_late_or_invented_command_opens_nothing(site, exchange, monkeypatch):
    with running(site) as gate:
        asked = exchange.challenge()
        command = Command(asked.nonce, asked.challenge, "unlock")
        assert [exchange.command(command).refusal for _ in range(2)] == [None, "too_late"]
        assert exchange.command(Command(b"", bytes(16), "unlock")).refusal == "too_late"
        asked, real = exchange.challenge(), CLOCK.monotonic
        monkeypatch.setattr(CLOCK, "monotonic", lambda: real() + 2.1)
        assert exchange.command(Command(b"", asked.challenge, "unlock")).refusal == "too_late"
        before_restart = exchange.challenge()
    assert (gate.pulses, gate.reasons("alarm")) == (1, ["stale_command"])
    with running(site) as gate:
        assert exchange.command(Command(b"", before_restart.challenge, "unlock")).refusal
    assert gate.pulses == 0


def test_a_message_opens_only_from_its_sender_at_its_recipient(site, tmp_path):
    with Site.init(tmp_path / "other", modality="finger", walk_up=True) as other:
        ours, theirs = site.store.identity, other.store.identity
    sealed = seal(ours, theirs.public, Hello(b"nonce"))
    assert unseal(theirs, ours.public, sealed) == Hello(b"nonce")
    assert unseal(ours, theirs.public, sealed) is None  # Sent back to its sender.
    assert unseal(theirs, theirs.public, sealed) is None
    assert not any(unseal(theirs, ours.public, sealed[:size]) for size in range(len(sealed)))


def test_a_lockdown_survives_a_restart_and_spares_the_exit_button(site, keypad):
    door = {"relay": RELAY, "exit_button": {"pin": EXIT_PIN}}
    with running(site, door=door) as gate, acting_as("guard"):
        assert site.hold_door("door", timedelta(hours=1))
        assert all(site.lock_down())
        assert not gate.pin.state
    with running(site, f"keypad:{keypad.name}", door=door, rules=ALWAYS) as gate:
        assert enter(gate, keypad, "1111") == "lockdown"
        assert site.unlock_door("door").reason == "lockdown"
        assert site.hold_door("door", timedelta(hours=1)).reason == "lockdown"
        assert (gate.pulses, site.doors()[0].mode) == (0, "lockdown")
        Device.pin_factory.pin(EXIT_PIN).drive_low()
        wait_for(lambda: gate.pulses == 1)
        assert site.release_door("door")[0].mode == "scheduled"
        assert enter(gate, keypad, "1111") == "card"
    assert ("lockdown", "guard") in logged(site)


def test_a_lockdown_that_the_gate_cannot_save_still_locks(site, exchange, keypad, monkeypatch):
    def full(*_):
        raise SiteError("cannot_write", "The disk is full.")

    monkeypatch.setattr("hushgate.gate.commands.set_locally", full)
    with running(site, f"keypad:{keypad.name}") as gate:
        command = Command(b"", exchange.challenge().challenge, "lockdown")
        assert exchange.command(command).refusal == "not_saved"
        assert enter(gate, keypad, "1111") == "lockdown"


def test_nothing_opens_unless_it_is_logged(site, monkeypatch):
    def full(*_):
        raise SiteError("cannot_write", "The disk is full.")

    with running(site) as gate:
        monkeypatch.setattr(gate.site.events, "append_all", full)
        assert site.unlock_door("door").reason == "gate_fault"
        assert site.hold_door("door", timedelta(hours=1)).reason == "gate_fault"
    assert gate.pulses == 0


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["time", "fault", "normal", "stop"])
def test_a_hold_ends(site, cause):
    reader = Feed("finger")
    with running(site, reader) as gate:
        assert site.hold_door("door", timedelta(seconds=0.8 if cause == "time" else 3600))
        if cause != "time":
            assert gate.pin.state
            assert (site.doors()[0].mode, bool(site.doors()[0].held_until)) == ("held", True)
        if cause == "fault":
            reader.put(OSError())
        if cause == "normal":
            assert all(site.release_door("door"))
        if cause != "stop":
            wait_for(lambda: "hold_ended" in gate.reasons("door"))
            assert not gate.pin.state
    assert (gate.pulses, bool(gate.pin.state), site.doors()[0].mode) == (1, False, "normal")
    assert [reason for reason, _ in logged(site)] == ["held", "hold_ended"]


def test_a_door_that_is_held_may_stand_open_until_the_hold_ends(site):
    contact = {"pin": CONTACT_PIN, "held_open_seconds": 0.3}
    with running(site, door={"relay": RELAY, "contact": contact}) as gate:
        pin = Device.pin_factory.pin(CONTACT_PIN)
        pin.drive_low()
        wait_for(lambda: "closed" in gate.reasons("door"))
        before = gate.reasons("alarm")
        assert site.hold_door("door", timedelta(hours=1))
        pin.drive_high()
        time.sleep(0.6)
        assert gate.reasons("alarm") == before
        site.release_door("door")
        wait_for(lambda: site.doors()[0].alarms == ("held_open",))


@pytest.mark.parametrize(
    "until", ["2020-01-01 10:00", "2999-01-01 10:00", "2999-01-01", "", "9:99"]
)
def test_a_hold_needs_a_time_within_a_day(site, until):
    with pytest.raises(UsageError) as caught:
        site.hold_door("door", until)
    assert caught.value.reason == "bad_time"


def test_a_schedule_waits_for_staff_and_ends_with_its_hours(site, keypad):
    now = datetime.now(UTC)
    hours = f"daily {now - timedelta(hours=1):%H:%M}-{now + timedelta(hours=1):%H:%M}"
    rules = {
        "timezone": "UTC",
        "groups": {"staff": {}, "everyone": {}},
        "doors": {"door": {"open_hours": [hours], "open_after": "staff"}},
    }
    configure(site.folder, rules=rules)
    site.set_person("Bo", add=True, card="2222", card_alone=True, groups=["staff"])
    with running(site, f"keypad:{keypad.name}", rules=rules) as gate:
        assert enter(gate, keypad, "1111") == "card"
        assert not gate.site.device.door_rules.is_scheduled_open()
        assert enter(gate, keypad, "2222") == "card"
        wait_for(lambda: site.doors()[0].mode == "scheduled")
        assert gate.pin.state
        CLOCK.set_wall_clock_off(seconds=2 * 3600)
        wait_for(lambda: "schedule_ended" in gate.reasons("door"))
        assert not gate.pin.state


def test_a_fault_locks_a_scheduled_door_until_it_passes(site):
    with running(site, rules=ALWAYS) as gate:
        wait_for(lambda: gate.pin.state)
        settings = (path := site.folder / "site.toml").read_text()
        path.write_text(settings + "[")
        wait_for(lambda: not gate.pin.state)
        path.write_text(settings)
        wait_for(lambda: gate.pin.state)


def test_a_gate_with_no_relay_says_that_it_cannot_unlock(site):
    with running(site, door={}):
        assert site.unlock_door("door").reason == "no_relay"
        assert site.doors()[0].can_unlock is False


def test_the_commands(site, run):
    configure(site.folder, door={"name": "front", "relay": RELAY})
    wrong = run("door", "unlock", "frnot")
    assert (wrong.exit_code, "Did you mean front?" in wrong.stderr) == (2, True)
    assert run("door", "lockdown").exit_code == run("door", "hold", "front").exit_code == 2
    saved = run("door", "lockdown", "--all")
    assert (saved.exit_code, "The order is saved" in saved.stderr) == (4, True)
    with running(site, door={"name": "front", "relay": RELAY}) as gate:
        assert run("door", "unlock", "front").exit_code == 5
        assert run("door", "normal", "front").stdout == "front: Back to normal.\n"
        assert run("door", "hold", "front", "--minutes", "5").exit_code == 0
        assert "front: held open until" in run("door", "status").stdout
        row = json.loads(run("door", "status", "--json").stdout)
        assert row.keys() == msgspec.to_builtins(site.doors()[0]).keys()
        assert (row["mode"], row["running"], gate.pulses) == ("held", True, 1)


def test_doctor_names_a_schedule_that_can_never_open(site, run):
    schedule = {"open_hours": ["daily"], "open_after": "staf"}
    configure(site.folder, rules={"doors": {"frnot": schedule}})
    words = run("doctor").output
    assert "schedule for the door frnot" in words
    assert "waits for staf" in words


def test_a_relay_that_fails_is_reported_and_then_rested(site, monkeypatch):
    with running(site) as gate:
        set_state = gate.pin._set_state
        monkeypatch.setattr(gate.pin, "_set_state", lambda on: 1 / 0 if on else set_state(on))
        assert site.unlock_door("door").reason == "relay_failed"
        wait_for(lambda: "relay_failed" in gate.reasons("recovered"))
        configure(site.folder, rules=ALWAYS)
        wait_for(lambda: "rules_changed" in gate.reasons("admin"))
        time.sleep(0.3)
        assert (gate.reasons("fault"), site.doors()[0].mode) == (["relay_failed"], "normal")
