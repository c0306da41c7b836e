import re
import tempfile
import threading

import httpx
import pytest

from hushgate import Site
from hushgate.diagnostics import theft
from hushgate.errors import HushgateError
from hushgate.records.modes import BADGE, BY_NAME, CHOSEN_BY_FACE, PIN, WALK_UP
from hushgate.support.mqtt import MqttSettings
from hushgate.sync import mqtt_pairing
from hushgate.web.routes.system import HASHES
from tests.console import PASSWORD
from tests.fleet import PASSPHRASE, names, set_tables
from tests.simulators.broker import HOST, Broker
from tests.simulators.doorway import wait_for
from tests.web_jobs import finished


def test_doctor_reports_a_failure_and_no_hash(console, kiosk):
    viewer = console.client("viewer")
    (kiosk.folder / "site.toml").chmod(0o644)
    report = finished(viewer, viewer.post("doctor"))["result"]
    assert not report["ok"]
    assert [one["subject"] for one in report["checks"] if not one["ok"]] == ["permissions"]
    assert kiosk.matcher().settings.hash[:16] in str(kiosk.doctor())
    assert not re.search("[0-9a-f]{16}|threshold", str(report["checks"]))
    assert "threshold" not in report["expectations"][0]
    assert HASHES.sub("", "The server (thumbprint x-Y_z) unseals it.") == "The server unseals it."


def test_a_theft_follows_the_custody(console, kiosk):
    viewer = console.client("viewer")
    assert not viewer.get("theft").json()["folder_has_key"]
    kiosk.seal_key("file")
    plain = viewer.get("theft").json()
    assert plain["folder_has_key"]
    assert [(one["guard"], one["people"]) for one in plain["losses"]] == [("nothing", 2)]
    kiosk.seal_key("passphrase", passphrase=PASSPHRASE)
    sealed = viewer.get("theft").json()
    assert (sealed["folder_has_key"], sealed["losses"]) == (False, plain["losses"])


@pytest.mark.parametrize(
    ("modes", "guard"),
    [
        ([BADGE, BADGE], "badge"),
        ([BADGE, PIN], "pin"),
        ([BADGE, WALK_UP], "nothing"),
        ([PIN, BY_NAME], "nothing"),
        ([CHOSEN_BY_FACE], "nothing"),
    ],
)
def test_a_person_counts_under_their_weakest_mode(modes, guard):
    assert theft._weakest(modes) == guard


def test_a_downloaded_backup_restores_is_logged_and_leaves_no_file(
    console, kiosk, tmp_path, monkeypatch
):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    admin = console.client("admin")
    assert admin.post("backup", json={"passphrase": "short"}).json()["reason"] == "bad_passphrase"
    (tmp_path / "saved").write_bytes(admin.post("backup", json={"passphrase": PASSPHRASE}).content)
    assert list(scratch.iterdir()) == []
    logged = [row.operator for row in kiosk.history() if row.reason == "backup_downloaded"]
    assert logged == ["admin (token)"]
    Site.restore(tmp_path / "saved", tmp_path / "again", PASSPHRASE)
    with Site(tmp_path / "again") as again:
        assert names(again) == ["Ana", "Bo"]
    wait_for(lambda: kiosk.device.state.read().last_backup)


def test_a_cancelled_download_does_not_count_as_a_backup(console, kiosk, monkeypatch):
    has_left, files, opening = threading.Event(), [], Site.open_backup

    def slowly(site, passphrase):
        has_left.wait(20)
        made, file = opening(site, passphrase)
        files.append(file)
        return made, file

    monkeypatch.setattr(Site, "open_backup", slowly)
    with pytest.raises(httpx.ReadTimeout):
        timeout = httpx.Timeout(20, read=0.2)
        console.client("admin").post("backup", json={"passphrase": PASSPHRASE}, timeout=timeout)
    has_left.set()
    wait_for(lambda: files)
    console.stop()
    assert kiosk.device.state.read().last_backup is None


@pytest.mark.outside
def test_a_join_code_pairs_a_gate_through_the_broker(console, kiosk, tmp_path):
    admin, body = console.client("admin"), {"door": "back"}
    assert finished(admin, admin.post("gates/pairing", json=body))["error"]["reason"] == "no_broker"
    with Broker(tmp_path) as broker:
        set_tables(kiosk, door={"mqtt": {"host": HOST, "port": broker.port}})
        started = admin.post("gates/pairing", json=body)
        code = finished(admin, started, until=lambda job: job["progress"])["progress"]["join_code"]
        assert console.client("desk").get(f"jobs/{started.json()['id']}").status_code == 404
        Site.join_over_mqtt(tmp_path / "gate", MqttSettings(HOST, broker.port), code)
        assert finished(admin, started)["result"] == ["back"]
    assert [(one["door"], one["up_to_date"]) for one in admin.get("gates").json()] == [
        ("back", False)
    ]


def test_removing_a_token_ends_its_job_and_not_that_of_an_operator_of_its_name(console, kiosk):
    kiosk.operators.add_token("Noor", "desk")
    kiosk.operators.invite("Noor", "desk")
    jobs, owners = console.console.jobs, ("Noor (token)", "Noor")
    tokens, operators = (jobs.start(one, lambda _, stop: stop.wait(30)) for one in owners)
    kiosk.operators.remove("token", "Noor")
    wait_for(lambda: tokens.state == "done")
    assert operators.state == "running"


@pytest.mark.outside
@pytest.mark.parametrize("fate", ["removed", "demoted"])
def test_a_join_code_ends_with_its_admin(console, kiosk, tmp_path, monkeypatch, fate):
    kiosk.operators.accept(kiosk.operators.invite("Noor", "admin"), PASSWORD)
    noor = console.client()
    noor.headers["X-Hushgate-Console"] = "1"
    noor.post("session", json={"name": "Noor", "password": PASSWORD})
    with Broker(tmp_path) as broker:
        set_tables(kiosk, door={"mqtt": {"host": HOST, "port": broker.port}})
        started = noor.post("gates/pairing", json={"door": "back"})
        code = finished(noor, started, until=lambda job: job["progress"])["progress"]["join_code"]
        job, _ = console.console.jobs.find("Noor", started.json()["id"])
        with Site(kiosk.folder) as command_line:
            if fate == "removed":
                command_line.operators.remove("operator", "Noor")
            else:
                command_line.operators.set_role("Noor", "desk")
        wait_for(lambda: job.state != "running")
        assert noor.get(f"jobs/{job.id}").status_code == (401 if fate == "removed" else 404)
        monkeypatch.setattr(mqtt_pairing, "KIOSK_SILENCE", 1)
        with pytest.raises(HushgateError):
            Site.join_over_mqtt(tmp_path / "gate", MqttSettings(HOST, broker.port), code)
    assert kiosk.gates() == []


@pytest.mark.usefixtures("front")
@pytest.mark.parametrize(("fate", "exposed"), [({}, ["Ana", "Bo"]), ({"destroyed": True}, [])])
def test_unpairing_assumes_a_theft(console, fate, exposed):
    admin = console.client("admin")
    found = admin.post("gates/unpairing", json={"door": "front", **fate}).json()
    assert sorted(one["person"] for one in found) == exposed
    assert admin.get("gates").json() == []


def test_a_desk_operator_cannot_make_themselves_more(console, kiosk):
    desk, more = console.client(), {"name": "desk", "role": "admin"}
    desk.headers["X-Hushgate-Console"] = "1"
    assert desk.post("session", json={"name": "desk", "password": PASSWORD}).is_success
    before = kiosk.operators.all("operator")
    tries = [
        desk.patch("operators", json=more),
        desk.post("operators", json=more | {"name": "second"}),
        desk.post("operators/link", json={"name": "admin"}),
        desk.delete("operators?name=admin"),
        desk.post("tokens", json=more),
        desk.post("backup", json={"passphrase": PASSPHRASE}),
        desk.post("gates/pairing", json={"door": "mine"}),
    ]
    assert [one.json()["reason"] for one in tries] == ["forbidden"] * len(tries)
    assert (kiosk.operators.all("operator"), kiosk.operators.all("token")) == (before, [])


@pytest.mark.parametrize("name", ["Noor", "..", "a/b?c#d"])
def test_an_operator_from_invitation_to_removal(console, name):
    admin, browser = console.client("admin"), console.client()
    old = admin.post("operators", json={"name": name, "role": "admin"}).json()["link"]
    new = admin.post("operators/link", json={"name": name}).json()["link"]
    for link, status in ((old, 409), (new, 200)):
        body = {"secret": link.removeprefix("/#/welcome/"), "password": PASSWORD}
        assert browser.post("session/acceptance", json=body).status_code == status
    assert browser.get("operators").status_code == 200
    admin.patch("operators", json={"name": name, "role": "viewer"})
    assert browser.get("operators").status_code == 403
    admin.delete("operators", params={"name": name})
    assert browser.get("rules").status_code == 401
    assert admin.delete("operators?name=admin").json()["reason"] == "last_admin"


def test_a_token_is_shown_once_and_can_be_withdrawn(console):
    admin, program = console.client("admin"), console.client()
    token = admin.post("tokens", json={"name": "payroll", "role": "viewer"}).json()["token"]
    program.headers["Authorization"] = f"Bearer {token}"
    assert program.get("events").status_code == 200
    assert token not in admin.get("tokens").text
    admin.delete("tokens?name=payroll")
    assert program.get("events").status_code == 401
