"""A kiosk and a gate of different formats say which of them to upgrade."""

import io
import shutil
import subprocess
import sys
from contextlib import contextmanager

import msgspec
import pytest

from hushgate import HushgateError, RefusedError, Site
from hushgate.sync import formats, messages, pairing
from tests.fleet import names, set_tables, update_for
from tests.simulators.broker import HOST, Broker
from tests.simulators.doorway import wait_for
from tests.support import REPOSITORY

AT_GATE, AT_KIOSK = "Upgrade Hushgate at the gate", "Upgrade Hushgate at the kiosk"
FOLLOW_AS_NEWER = """
import sys, threading
from hushgate import Site
from hushgate.sync import formats
formats.FORMAT += 1
Site(sys.argv[1]).sync_over_mqtt(stop=threading.Event())
"""


@contextmanager
def as_next_format():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(formats, "FORMAT", formats.FORMAT + 1)
        yield


@contextmanager
def following_as_next_format(newer, other, tmp_path):
    with Broker(tmp_path) as broker:
        for site in (newer, other):
            set_tables(site, door={"mqtt": {"host": HOST, "port": broker.port}})
        with subprocess.Popen([sys.executable, "-c", FOLLOW_AS_NEWER, newer.folder]) as process:
            try:
                yield
            finally:
                process.kill()


def released(number, tmp_path):
    folder = shutil.copytree(REPOSITORY / f"tests/fixtures/formats/{number}", tmp_path / "old")
    for path in folder.rglob("*"):  # Git keeps no permissions.
        path.chmod(0o700)
    return folder


def header_for(kiosk, gate):
    return messages.claimed_header(io.BytesIO(update_for(kiosk, gate)))[1]


@pytest.mark.parametrize("number", [1, 2])
def test_a_released_gate_is_behind_and_is_sent_what_it_refuses(number, tmp_path, run):
    old = released(number, tmp_path)
    with Site(old / "kiosk") as kiosk, Site(old / "gate-front") as gate:
        assert AT_GATE in run("sync", old / "earlier-stick", site=kiosk.folder).stderr
        assert header_for(kiosk, gate).format == 3  # Both refuse any number but 1.
        shown = run("gates", site=kiosk.folder).stdout
        assert "BEHIND" in shown and AT_GATE in shown
        assert AT_GATE in run("doctor", site=kiosk.folder).stdout
        for site in (gate, kiosk, gate, kiosk):  # The gate has been upgraded.
            assert all(site.sync(old / "earlier-stick"))
        assert [(one.up_to_date, one.fault, one.advice) for one in kiosk.gates()] == [
            (True, None, None)
        ]


@pytest.mark.parametrize("number", [1, 2])
def test_a_gate_applies_an_earlier_update_and_says_to_upgrade_the_kiosk(number, tmp_path, run):
    old = released(number, tmp_path)
    done = run("sync", old / "stick", site=old / "gate-front")
    assert (done.exit_code, "applied" in done.stdout, AT_KIOSK in done.stderr) == (0, True, True)
    assert AT_KIOSK in run("doctor", site=old / "gate-front").stdout
    with next((old / "stick").glob("*.receipt")).open("rb") as receipt:
        assert messages.claimed_header(receipt)[1].format == 1  # So that the kiosk reads it.


def test_an_older_gate_by_folder(kiosk, front, stick):
    kiosk.revoke("Bo")
    with as_next_format():
        assert AT_GATE in kiosk.sync(stick)[-1].message
    refused = front.sync(stick)[0]
    assert (refused.reason, names(front)) == ("too_new", ["Ana", "Bo"])
    assert "Upgrade Hushgate at this gate" in refused.message
    with as_next_format():
        kiosk.sync(stick)
        assert [(one.up_to_date, one.fault) for one in kiosk.gates()] == [(False, "upgrade_gate")]
        assert all(front.sync(stick) + kiosk.sync(stick))  # The gate has been upgraded.
        assert names(front) == ["Ana"] and kiosk.gates()[0].up_to_date


def test_an_older_kiosk_by_folder(kiosk, front, stick):
    kiosk.revoke("Bo")
    kiosk.sync(stick)
    with as_next_format():
        applied = front.sync(stick)[0]
    assert applied and AT_KIOSK in applied.message and names(front) == ["Ana"]
    assert AT_KIOSK in kiosk.sync(stick)[-1].message
    assert [(one.up_to_date, one.fault) for one in kiosk.gates()] == [(False, "upgrade_kiosk")]


@pytest.mark.outside
def test_a_gate_hears_over_mqtt_that_it_is_older(kiosk, front, run, tmp_path):
    with following_as_next_format(kiosk, front, tmp_path):
        wait_for(lambda: "Upgrade Hushgate at this gate" in run("sync", site=front.folder).stderr)


@pytest.mark.outside
def test_a_kiosk_hears_over_mqtt_that_it_is_older(kiosk, front, run, tmp_path):
    kiosk.revoke("Bo")
    with following_as_next_format(front, kiosk, tmp_path):
        wait_for(lambda: AT_KIOSK in run("sync").stderr)
    assert names(front) == ["Ana"] and not kiosk.gates()[0].up_to_date


def test_different_formats_do_not_pair(kiosk, stick):
    kiosk.invite("front", stick)
    with as_next_format(), pytest.raises(RefusedError, match=AT_KIOSK):
        Site.join("gate", stick)
    code = Site.join("gate", stick).code
    with as_next_format():
        with pytest.raises(RefusedError, match=AT_GATE):
            kiosk.pair(stick, code)
        kiosk.invite("back", stick)
    with pytest.raises(RefusedError, match=AT_GATE):
        Site.join("other", stick)


def test_an_invitation_with_no_expiry_makes_no_gate(kiosk, stick, tmp_path):
    own = kiosk.store.identity
    for claimed, problem in (({}, AT_KIOSK), ({"writer": formats.FORMAT}, "no intact invitation")):
        content = {"keys": own.public, "door": "front", "nonce": bytes(16), **claimed}
        signed = own.sign(msgspec.json.encode(content), pairing.INVITATION_LABEL)
        (stick / "front.invitation").write_bytes(msgspec.json.encode(signed))
        with pytest.raises(HushgateError, match=problem):
            Site.join(tmp_path / "gate", stick)
        assert not (tmp_path / "gate").exists()
