"""What `doctor` warns of without failing."""

from types import SimpleNamespace

from hushgate.crypto.custody.custodians import DriveLock
from hushgate.diagnostics import doctor
from tests.fleet import set_tables


def warnings(site):
    return {check.subject: check.detail for check in site.doctor().checks if check.warning}


def test_it_warns_while_the_key_lies_beside_the_store(run, kiosk, tmp_path, monkeypatch):
    result = run("doctor")
    assert (result.exit_code, "warn key: " in result.stdout) == (0, True)
    (report,) = run("doctor", "--json").lines
    assert report["ok"] and [one["subject"] for one in report["checks"] if one["warning"]] == [
        "key"
    ]
    kiosk.seal_key("drive", drive=tmp_path)
    assert "same file system" in warnings(kiosk)["key"]
    monkeypatch.setattr(DriveLock, "shares_file_system", lambda *_: False)
    assert warnings(kiosk) == {}


def test_it_warns_until_a_pairing_is_confirmed_at_the_gate(front):
    front.link.confirmation = "pending"
    assert "hushgate pair confirm" in warnings(front)["pairing"] and front.doctor()
    front.link.confirmation = None
    assert "pairing" not in warnings(front)


def test_it_names_the_gates_that_follow_an_old_key(kiosk, monkeypatch):
    gates = [
        SimpleNamespace(door=door, up_to_date=True, follows_old_key=door == "back", advice=None)
        for door in ("front", "back")
    ]
    monkeypatch.setattr(doctor, "statuses", lambda *_: gates)
    assert warnings(kiosk)["gates"].endswith("old key: back.") and kiosk.doctor()


def test_a_damaged_state_file_is_a_failure_and_not_a_warning(kiosk):
    set_tables(kiosk, rules={"groups": {"everyone": {"doors": ["front"]}}})
    assert kiosk.doctor()
    (kiosk.folder / "state.json").write_bytes(b"{")
    (failed,) = (check for check in kiosk.doctor().checks if not check.ok)
    assert "state.json" in failed.detail
