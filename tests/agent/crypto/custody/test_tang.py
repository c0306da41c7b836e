"""Custody by a Tang server, through the real clevis and tangd."""

import base64
import os
import shutil
import subprocess
import time

import pytest

from hushgate import Site, SiteError, UsageError
from hushgate.cli import key as key_commands
from hushgate.crypto.custody import custodians, read_key
from hushgate.crypto.custody.key_files import SEALED_FILE
from hushgate.crypto.custody.sealed import Sealed, read_sealed
from tests import fleet
from tests.agent.gate.test_keypad import enter
from tests.simulators.doorway import RunningGate, wait_for


def spellings(secret):
    encoded = (base64.b64encode(secret)[:40], base64.urlsafe_b64encode(secret)[:40])
    return [secret, secret.hex().encode(), *encoded]


def test_a_stolen_gate_with_no_route_to_its_server_gives_nothing(run, front, tang, tmp_path):
    front.seal_key("tang", tang_url=tang.url, tang_thumbprint=tang.thumbprint)
    wrapping = read_sealed(front.folder / SEALED_FILE, Sealed).custodian.open()
    loot = shutil.copytree(front.folder, tmp_path / "loot")
    tang.stop()
    stolen = b"".join(path.read_bytes() for path in loot.rglob("*") if path.is_file())
    needles = [*spellings(front.key.secret), *spellings(wrapping), b"SQLite format"]
    needles += [listing.person.id.encode() for listing in front.list()]
    assert [one for one in needles if one in stolen] == []
    result = run("list", site="loot")
    assert (result.exit_code, result.stdout, tang.url in result.stderr) == (4, "", True)
    tang.new_keys()  # The thief's own server, at the same address.
    tang.start()
    with pytest.raises(SiteError, match="stays sealed"):
        Site(loot)


def test_the_gate_starts_unattended_and_goes_on_without_its_server(
    kiosk, front, stick, tang, keypad
):
    number = kiosk.set_person("Ana", code="493817").number
    fleet.round_trip(kiosk, front)
    front.seal_key("tang", tang_url=tang.url, tang_thumbprint=tang.thumbprint)
    with RunningGate(front.folder, f"keypad:{keypad.name}") as gate:
        tang.stop()
        assert enter(gate, keypad, f"{number}*493817") == "code"
        wait_for(lambda: gate.pulses)
    assert (gate.reasons("granted"), gate.reasons("denied", "fault")) == (["code"], [])


def test_with_no_terminal_no_server_is_trusted_without_its_thumbprint(run, kiosk, tang):
    code = kiosk.seal_key("state").recovery_code
    for command, typed in (("seal", "y\n"), ("recover", f"{code}\ny\n")):
        refused = run("key", command, "tang", "--tang-url", tang.url, input=typed)
        assert refused.exit_code == 2 and "--tang-thumbprint" in refused.stderr
    with pytest.raises(UsageError, match="thumbprint"):
        kiosk.seal_key("tang", tang_url=tang.url)
    assert kiosk.key_custody().kind == "state"


@pytest.mark.parametrize(("answer", "custody"), [("y", "tang"), ("n", "state"), ("", "state")])
def test_a_terminal_asks_for_the_thumbprint_to_be_compared(
    run, kiosk, tang, monkeypatch, answer, custody
):
    monkeypatch.setattr(key_commands, "at_terminal", lambda: True)
    result = run("key", "seal", "tang", "--tang-url", tang.url, input=f"{answer}\n")
    assert tang.thumbprint in result.stderr
    assert kiosk.key_custody().kind == custody


def test_a_given_thumbprint_is_kept(run, kiosk, tang):
    pinned = run(
        "key", "seal", "tang", "--tang-url", tang.url, "--tang-thumbprint", tang.thumbprint
    )
    assert pinned.exit_code == 0
    tang.stop()
    assert tang.thumbprint in run("key", "show").stdout


def test_another_servers_thumbprint_changes_nothing(kiosk, tang):
    expected = tang.thumbprint
    tang.new_keys()
    with pytest.raises(SiteError, match="thumbprint"):
        kiosk.seal_key("tang", tang_url=tang.url, tang_thumbprint=expected, show_code=pytest.fail)
    assert kiosk.key_custody().kind == "state"


def test_bad_settings_are_refused(kiosk, tang):
    for custody, settings in [
        ("tang", {}),
        ("tang", {"tang_url": tang.url.replace("//", "//user:hunter2@")}),
        ("tang", {"tang_url": tang.url.removeprefix("http://")}),
        ("tang", {"tang_url": tang.url, "tang_thumbprint": "any"}),
        ("tang", {"tang_url": tang.url, "tang_thumbprint": ""}),
        ("file", {"tang_url": tang.url}),
    ]:
        with pytest.raises(UsageError) as refusal:
            kiosk.seal_key(custody, **settings)
        assert "hunter2" not in str(refusal.value)


def test_a_silent_server_is_given_up_on_and_hung_up_on(kiosk, tang, monkeypatch):
    kiosk.seal_key("tang", tang_url=tang.url, tang_thumbprint=tang.thumbprint)
    monkeypatch.setattr(custodians, "TANG_PATIENCE", 3)
    with tang.fall_silent() as silent:
        started = time.monotonic()
        with pytest.raises(SiteError, match="did not answer"):
            read_key(kiosk.folder)
        assert time.monotonic() - started < 10
        silent.settimeout(5)
        with silent.accept()[0] as call:
            call.settimeout(5)
            assert call.makefile("rb").read().startswith(b"POST /rec/")


def test_the_recovery_code_replaces_a_lost_server(run, kiosk, tang):
    code = kiosk.seal_key("tang", tang_url=tang.url, tang_thumbprint=tang.thumbprint).recovery_code
    tang.new_keys()
    assert "key recover" in run("list").stderr
    server = "--tang-url", tang.url, "--tang-thumbprint", tang.thumbprint
    assert run("key", "recover", "tang", *server, input=code).exit_code == 0
    assert read_key(kiosk.folder) == kiosk.key


def test_no_secret_is_in_an_argument_or_the_environment(kiosk, tang, monkeypatch):
    seen, start = [], subprocess.Popen

    def spy(command, **options):
        seen.append(repr((command, options.get("env") or dict(os.environ))).encode())
        return start(command, **options)

    monkeypatch.setattr(subprocess, "Popen", spy)
    kiosk.seal_key("tang", tang_url=tang.url, tang_thumbprint=tang.thumbprint)
    wrapping = read_sealed(kiosk.folder / SEALED_FILE, Sealed).custodian.open()
    shown = b"".join(seen)
    assert b"clevis" in shown
    assert not any(one in shown for one in spellings(wrapping) + spellings(kiosk.key.secret))
