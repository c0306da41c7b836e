"""What an auditor asks of the log: who changed what, and who signed in or tried to."""

import time
from datetime import date

import msgspec

from hushgate.site.history import sign_ins
from tests.console import PASSWORD


def since(site, number):
    rows = (one for one in site.history(kind="admin") if one.number > number)
    return [(one.reason, one.subject) for one in rows if one.reason != "rules_changed"]


def test_it_names_the_operator_token_and_rule(kiosk):
    start, operators = kiosk.events.last_number(), kiosk.operators
    operators.invite("Noor", "viewer")
    operators.set_role("noor", "desk")
    operators.remove("operator", "NOOR")
    operators.add_token("payroll", "viewer")
    operators.remove("token", "payroll")
    kiosk.set_group("Lab", doors=["lab"])
    kiosk.set_group("lab", hours=["mon"])
    kiosk.set_holidays(add=[date(2030, 1, 1)])
    kiosk.set_holidays(add=[date(2030, 5, 1)], remove=[date(2030, 1, 1)])
    assert since(kiosk, start) == [
        ("operator_added", "Noor (viewer)"),
        ("role_changed", "Noor (viewer to desk)"),
        ("operator_removed", "Noor (desk)"),
        ("token_added", "payroll (viewer)"),
        ("token_removed", "payroll (viewer)"),
        ("rules_edited", "group Lab added"),
        ("rules_edited", "group Lab changed (hours)"),
        ("rules_edited", "holiday 2030-01-01 added"),
        ("rules_edited", "holiday 2030-01-01 removed"),
        ("rules_edited", "holiday 2030-05-01 added"),
    ]


def test_a_new_person_is_added_and_not_changed(kiosk, run, tmp_path):
    start = kiosk.events.last_number()
    kiosk.add_person("Cy")
    kiosk.set_person("Di", add=True)
    kiosk.set_person("Di", add=True, card="7300")
    (roster := tmp_path / "hr.csv").write_text("Name\nEd\n")
    assert run("roster", roster, "--add").exit_code == 0
    assert [reason for reason, _ in since(kiosk, start)] == ["added", "added", "changed", "added"]


def test_a_command_that_no_gate_obeyed_says_so(kiosk):
    start = kiosk.events.last_number()
    assert not kiosk.unlock_door("door")
    assert not kiosk.lock_down("door")[0]
    reasons = ["door_unlock", "door_unlock_unreachable", "door_lockdown", "door_lockdown_pending"]
    assert [reason for reason, _ in since(kiosk, start)] == reasons


def test_sign_ins_are_logged_without_what_was_typed(console, kiosk):
    client, start = console.client(), kiosk.events.last_number()
    for name, password in ((PASSWORD, "desk"), ("DESK", "my guess"), ("desk", PASSWORD)):
        client.post("session", json={"name": name, "password": password})
    assert client.delete("session", headers={"X-Hushgate-Console": "1"}).is_success
    events = [one for one in kiosk.events.read() if one.number > start]
    assert [(one.reason, one.subject, one.operator) for one in events] == [
        ("sign_in_failed", None, None),
        ("sign_in_failed", "desk", None),
        ("signed_in", None, "desk"),
        ("signed_out", None, "desk"),
    ]
    assert not any(text.encode() in msgspec.json.encode(events) for text in (PASSWORD, "my guess"))


def test_a_flood_is_counted_and_hides_nobody(kiosk):
    kiosk.operators.invite("Noor", "desk")
    log, start = sign_ins.SignInLog(kiosk.device), kiosk.events.last_number()
    for number in range(500):
        log.failed(f"guess {number}")
        log.failed("noor")
    log.signed_in(kiosk.operators.named("Noor"))
    assert since(kiosk, start + sign_ins.LISTED) == [("signed_in", None)]
    log.end_period()
    rest = [(one.subject, one.count) for one in kiosk.events.read() if one.count]
    assert rest == [(None, 495), ("Noor", 495)]
    assert kiosk.events.last_number() == start + sign_ins.LISTED + 3


def test_the_count_is_logged_when_the_period_ends_with_no_further_try(kiosk, monkeypatch):
    monkeypatch.setattr(sign_ins, "LISTED", 0)
    monkeypatch.setattr(sign_ins, "PERIOD_SECONDS", 0.01)
    start, deadline = kiosk.events.last_number(), time.monotonic() + 20
    sign_ins.SignInLog(kiosk.device).failed("someone")
    while not since(kiosk, start) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert since(kiosk, start) == [("sign_in_failed", None)]


def test_a_broken_log_keeps_nobody_from_signing_in(console, kiosk):
    kiosk.events.path.write_bytes(b"broken" * 1000)
    assert console.client().post("session", json={"name": "desk", "password": PASSWORD}).is_success
