"""A cancelled badge reaches the gates like a revocation, and no restore brings it back."""

import pytest

from hushgate import Site
from tests.fleet import PASSPHRASE, round_trip
from tests.support import FINGERS

PROBE = FINGERS / "probe/loop-1.png"


@pytest.fixture
def badges(kiosk, front):
    """The first is cancelled after a backup, and the second stays."""
    lost = kiosk.enroll("Cy", FINGERS / "enrol/loop", badge=True).badge_text
    kept = kiosk.add_badge("Cy", lost).badge_text
    round_trip(kiosk, front)
    assert opening(front, [lost, kept]) == [True, True]
    kiosk.backup("backup", PASSPHRASE)
    kiosk.cancel_badge("Cy", 1)
    return lost, kept


def opening(site, badges):
    return [bool(site.verify(PROBE, badge=one)) for one in badges]


def test_the_kiosk_shows_it_as_pending_until_the_gate_has_it(badges, kiosk, front):
    def confirmed():
        return [(one.kind, one.confirmed) for one in kiosk.gates()[0].revocations]

    assert confirmed() == [("badge", False)]
    round_trip(kiosk, front)
    assert confirmed() == [("badge", True)] and opening(front, badges) == [False, True]
    kiosk.cancel_badge("Cy")
    round_trip(kiosk, front)
    assert front.store.credential_ids(front.person("Cy").id) == []


def test_a_restore_that_reads_the_later_site_keeps_it_cancelled(badges, kiosk):
    Site.restore("backup", "new", PASSPHRASE, revocations_from=[kiosk.folder])
    with Site("new") as site:
        assert opening(site, badges) == [False, True]
        assert [one.number for one in site.person("Cy").badges] == [2]


def test_a_gate_keeps_it_cancelled_and_teaches_its_restored_kiosk(badges, kiosk, front):
    round_trip(kiosk, front)
    Site.restore("backup", "new", PASSPHRASE)
    with Site("new") as site:
        assert opening(site, badges) == [True, True]
        round_trip(site, front)
        assert opening(front, badges) == opening(site, badges) == [False, True]
        third = site.add_badge("Cy", badges[1]).badge_text
        round_trip(site, front)
        assert opening(front, [*badges, third]) == [False, True, True]


def test_rotating_the_key_keeps_each_badge_as_it_was(badges, kiosk):
    kiosk.rotate_key()
    assert opening(kiosk, badges) == [False, True]
