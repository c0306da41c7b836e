"""What `doctor` warns of without failing."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from hushgate import Site
from hushgate.config.site import editing_settings
from hushgate.crypto.custody.key_file_locks import DriveLock
from hushgate.demo.prints import ENROLLED
from hushgate.diagnostics import doctor
from tests.fleet import set_tables


def warnings(site):
    return {check.subject: check.detail for check in site.doctor().checks if check.warning}


def test_it_warns_while_the_key_lies_beside_the_store(run, kiosk, drive, monkeypatch):
    result = run("doctor")
    assert (result.exit_code, "warn key: " in result.stdout) == (0, True)
    (report,) = run("doctor", "--json").lines
    assert report["ok"] and [one["subject"] for one in report["checks"] if one["warning"]] == [
        "key"
    ]
    kiosk.seal_key("drive", drive=drive)
    assert warnings(kiosk) == {}
    monkeypatch.delattr(DriveLock, "shares_file_system")
    assert "same file system" in warnings(kiosk)["key"]


@pytest.fixture
def default_site(tmp_path):
    with Site.init(tmp_path / "default", modality="finger") as site:
        site.enroll("Ana", ENROLLED[0].enrol, badge=True)
        yield site


def test_a_default_site_is_told_the_rates_of_one_comparison(default_site):
    report = default_site.doctor()
    (expected,) = report.expectations
    assert not expected.is_search and expected.advice is None
    assert expected.threshold == default_site.matcher().least_threshold(1, is_claim=True)
    assert report and warnings(default_site) == {}
    assert any(one.detail.startswith("Pan-private") for one in report.checks)
    assert [one.guard for one in default_site.theft().losses] == ["badge"]


def test_it_names_someone_whose_digests_have_no_live_badge(default_site):
    default_site.store.save_person(replace(default_site.person("Ana"), badges=()))
    assert (
        "no live badge, so their samples open no door: Ana" in warnings(default_site)["protection"]
    )


def test_turning_walk_up_off_does_not_make_its_records_private(default_site):
    with Site.init(default_site.folder, modality="finger", walk_up=True) as site:
        site.enroll("Bo", ENROLLED[1].enrol)
        assert [one.is_search for one in site.doctor().expectations] == [True, False]
    with editing_settings(default_site.folder) as settings:
        settings["walk_up"] = False
    with Site(default_site.folder) as site:
        assert "records with no badge" in warnings(site)["privacy"]
        assert "key" in warnings(site)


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
