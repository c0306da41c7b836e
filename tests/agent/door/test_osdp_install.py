"""A panel that sets the key over the wire."""

import os
import stat
import time

import pytest

from hushgate import Site
from hushgate.config.site import editing_settings, read_settings
from hushgate.door import Door
from hushgate.errors import SiteError
from hushgate.records.cards import clean_card
from tests.simulators.doorway import wait_for
from tests.simulators.panel import POLL, SimulatedPanel, packet

KEY = bytes(range(16))
CARD = clean_card("212:7041")
AWAITED = "panel_key_awaited"


@pytest.fixture
def connect(make_door):
    def connect(panel, **more):
        settings = {"device": panel.device, "key_file": "osdp.key", "install_mode": True}
        return make_door(osdp=settings | more)

    return connect


@pytest.fixture
def panel():
    with SimulatedPanel(KEY, installing=True) as panel:
        yield panel


def test_the_key_is_saved_privately_and_outlives_a_restart(connect, panel, reports, tmp_path):
    with connect(panel) as door:
        assert [reports.next(), reports.next()] == [("fault", AWAITED), ("recovered", AWAITED)]
        assert panel.wait_online()
        door.admit(CARD)
        assert panel.next_card() == (212, 7041)
    saved = tmp_path / "osdp.key"
    assert bytes.fromhex(saved.read_text()) == KEY
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    door = connect(panel, install_mode=False)
    panel.installing = False
    panel.restart()
    assert panel.wait_online()
    door.admit(CARD)
    assert panel.next_card() == (212, 7041)


@pytest.mark.slow
@pytest.mark.parametrize("restarted", [False, True])
def test_a_second_panel_cannot_set_another_key(connect, panel, reports, tmp_path, restarted):
    door = connect(panel)
    assert [reports.next(), reports.next()] == [("fault", AWAITED), ("recovered", AWAITED)]
    if restarted:
        door.close()
        door = connect(panel)
    panel.key = KEY[::-1]
    panel.restart()
    assert not panel.control.sc_wait(panel.address, 1.5)
    door.admit(CARD)
    assert panel.next_card(0.5) is None
    assert bytes.fromhex((tmp_path / "osdp.key").read_text()) == KEY


def test_a_waiting_card_never_answers_a_plain_poll(connect, panel):
    door = connect(panel)
    assert panel.wait_online()
    panel.control.stop()
    time.sleep(0.3)
    panel.cable.flush()
    door.admit(CARD)
    os.write(panel.cable.handle, packet(panel.address, POLL, sequence=0))
    time.sleep(0.5)
    assert bytes.fromhex("ea0dc080") not in panel.cable.read(4096)


@pytest.mark.parametrize(("key", "key_file"), [(KEY, "absent/osdp.key"), (b"\x07" * 16, "weak")])
def test_no_card_goes_under_the_default_key(connect, reports, tmp_path, key, key_file):
    with SimulatedPanel(key, installing=True) as panel:
        door = connect(panel, key_file=key_file)
        assert reports.next() == ("fault", AWAITED)
        # A key is offered only inside a session, so one on the default key is up.
        assert reports.next() == ("fault", "panel_key_not_saved")
        door.admit(CARD)
        assert reports.next() == ("fault", "card_not_delivered")
        assert panel.next_card(0.5) is None
    assert not (tmp_path / key_file).exists()


def test_a_missing_or_damaged_key_does_not_start_install_mode(connect, panel, tmp_path):
    with pytest.raises(SiteError, match="key_file"):
        connect(panel, install_mode=False)
    (tmp_path / "osdp.key").touch()
    with pytest.raises(SiteError, match="key_file"):
        connect(panel)


def ask_for_install_mode(folder, device="/dev/absent", **top):
    with editing_settings(folder) as document:
        document.update(top)
        document["door"] = {"osdp": {"device": device, "key_file": "k", "install_mode": True}}


@pytest.mark.parametrize("has_key", [False, True])
def test_a_lost_key_file_does_not_reopen_install_mode(panel, tmp_path, has_key):
    def start():
        return Door(read_settings(tmp_path).door, tmp_path, lambda *_: None)

    ask_for_install_mode(tmp_path, panel.device)
    if has_key:
        (tmp_path / "k").write_text(KEY.hex())
    with start():
        wait_for((tmp_path / "k").exists)
    (tmp_path / "k").unlink()
    with pytest.raises(SiteError, match="key_file"):
        start()


def test_an_upgrade_ends_install_mode(kiosk):
    ask_for_install_mode(kiosk.folder, format=2)
    with Site(kiosk.folder) as site:
        assert not site.settings.door.osdp.install_mode


@pytest.mark.slow
def test_a_restore_does_not_reopen_install_mode(kiosk, tmp_path):
    ask_for_install_mode(kiosk.folder)
    kiosk.backup(tmp_path / "backup", "five words that nobody guesses")
    Site.restore(tmp_path / "backup", tmp_path / "restored", "five words that nobody guesses")
    assert not read_settings(tmp_path / "restored").door.osdp.install_mode
