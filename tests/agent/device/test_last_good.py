"""A mistake in site.toml stops nobody from being shut out, and lets nobody in."""

import subprocess
import sys

import pytest

from hushgate import Site, SiteError
from tests.console import RunningConsole
from tests.fleet import PASSPHRASE, names, set_tables
from tests.support import FINGERS

MISTAKES = {
    "a bad value": lambda text: text + '\n[rules.doors.front]\nopen_hours = ["mon-fri 8ish"]\n',
    "bad TOML": lambda text: text + "\n[rules",
    "an unknown key": lambda text: "alow_photos = true\n" + text,
    "empty": lambda text: "",
    "cut in a line": lambda text: text[: text.rindex("days = 30") + len("days = 3")],
    "cut after a line": lambda text: text[: text.index("\n") + 1],
    "another scheme": lambda text: text.replace("scheme_version = ", "scheme_version = 9"),
    "another hash": lambda text: text.replace('hash = "', 'hash = "0'),
    "a wrong path": lambda text: text.replace('models = "', 'models = "x'),
}


def spoil(site, mistake="a bad value"):
    """Return a function that undoes it."""
    set_tables(site, retention={"grace_days": 30})
    text = (path := site.folder / "site.toml").read_text()
    path.write_text(MISTAKES[mistake](text))
    return lambda: path.write_text(text)


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_typo_blocks_no_revocation(kiosk, front, stick, run, caplog, mistake):
    spoil(kiosk, mistake)
    for command in (["revoke", "Ana"], ["person", "suspend", "Bo"], ["sync", stick]):
        caplog.clear()
        assert run(*command).exit_code == 0
        assert "last good settings" in caplog.text
    assert run("door", "lockdown", "front", "--json").lines[0]["outcome"] == "pending"
    assert all(front.sync(stick))
    assert (names(front), front.person("Bo").suspended) == (["Bo"], True)


def test_a_gate_with_a_typo_takes_updates_and_admits_nobody(kiosk, front, stick):
    mend = spoil(front, "bad TOML")
    kiosk.offboard("Ana")
    kiosk.sync(stick)
    with Site(front.folder) as fresh:
        assert all(fresh.sync(stick))
        with pytest.raises(SiteError, match="has a mistake"):
            fresh.device.door_rules.denial(fresh.person("Bo"))
        fresh.lock_down()
        mend()
        assert fresh.settings_mistake is None
        assert names(fresh) == ["Bo"]
        assert fresh.device.door_rules.denial(fresh.person("Bo")) == "lockdown"


def test_what_the_edit_may_have_forbidden_waits_for_it(kiosk, tmp_path):
    spoil(kiosk)
    for refused in (
        kiosk.purge,
        lambda: kiosk.enroll("Cy", FINGERS / "probe/loop-1.png"),
        lambda: kiosk.verify(FINGERS / "probe/loop-1.png"),
        lambda: kiosk.set_timezone("UTC"),
        lambda: kiosk.backup(tmp_path / "backup", PASSPHRASE),
    ):
        with pytest.raises(SiteError, match="8ish"):
            refused()
    assert ["8ish" in one.detail for one in kiosk.doctor().checks if not one.ok] == [True]


def test_the_latest_good_settings_are_used_whichever_process_saw_them(kiosk):
    with Site(kiosk.folder) as other:
        set_tables(other, rules={"timezone": "Asia/Tokyo"})
    (kiosk.folder / "site.toml").write_text("")
    assert kiosk.rules.timezone == "Asia/Tokyo"


@pytest.mark.slow
def test_a_fresh_process_says_so(kiosk):
    spoil(kiosk)
    command = [sys.executable, "-m", "hushgate", "--site", kiosk.folder, "revoke", "Ana"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, names(kiosk)) == (0, ["Bo"])
    assert done.stderr.startswith("Warning: ") and "8ish" in done.stderr


def test_the_console_shuts_people_out_and_says_so(kiosk):
    with RunningConsole(kiosk) as console:
        desk, ana, mend = console.client("desk"), kiosk.person("Ana").id, spoil(kiosk)
        answer = desk.post(f"people/{ana}/suspend")
        assert answer.headers["X-Settings-Mistake"] == "bad_settings"
        assert desk.post("doors/lockdown", json={"all": True}).is_success
        assert (kiosk.person("Ana").suspended, kiosk.doors()[0].mode) == (True, "lockdown")
        mend()
        assert "X-Settings-Mistake" not in desk.get("session").headers
