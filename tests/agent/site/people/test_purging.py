from datetime import date, timedelta

import pytest
from msgspec.structs import replace

from hushgate import Site
from tests.fleet import PASSPHRASE, set_tables
from tests.support import ShiftedClock


def day_of_erasure(site, days):
    """Purge on each of these days from now, and return the first that erases anyone."""
    for number, day in enumerate(days):
        # Each is a little earlier in its day, so that four days never come to a longer gap.
        site.device.clock.set_wall_clock_off(days=day, hours=1, seconds=-10 * number)
        if site.purge():
            return day
    return None


def day_from_now(site, days):
    return (site.device.clock.now() + timedelta(days, hours=1)).astimezone(site.timezone).date()


ENDINGS = {
    "typed": lambda site: site.set_person("Ana", expires=date(1999, 12, 31)),
    "roster": lambda site: site.roster(b"Name,Expires\nAna,12/31/99\n"),
    "last day": lambda site: site.roster(b"Name,Termination Date\nAna,1999-12-31\n"),
    "offboarded": lambda site: site.offboard("Ana"),
    "left": lambda site: site.roster(b"Name,Status\nAna,offboarded\n"),
    "terminated": lambda site: site.roster(b"Name,Status\nAna,terminated\n"),
}


@pytest.mark.parametrize("days_slow", [0, 400])
@pytest.mark.parametrize("way", ENDINGS)
def test_grace_counts_from_an_ends_entry_however_slow_the_clock_was(kiosk, way, days_slow):
    kiosk.purge()
    kiosk.device.clock.set_wall_clock_off(days=-days_slow)
    assert ENDINGS[way](kiosk)
    assert day_of_erasure(kiosk, range(0, 40, 3)) == 30


def test_an_end_from_an_earlier_format_gets_its_grace_from_the_next_purge(kiosk):
    kiosk.store.save_person(replace(kiosk.person("Ana"), expires=date(1999, 12, 31)))
    assert day_of_erasure(kiosk, range(2, 40, 4)) == 34


def test_other_edits_leave_the_grace_running(kiosk):
    kiosk.set_person("Ana", expires=date(1999, 12, 31))
    assert day_of_erasure(kiosk, range(0, 20, 3)) is None
    kiosk.set_person("Ana", expires=date(1999, 12, 31), card="7")
    assert day_of_erasure(kiosk, range(21, 40, 3)) == 30


def test_a_restore_starts_the_grace_again(kiosk, tmp_path):
    kiosk.set_person("Ana", expires=date(1999, 12, 31))
    assert day_of_erasure(kiosk, range(0, 29, 4)) is None
    kiosk.backup(tmp_path / "saved", PASSPHRASE)
    Site.restore(tmp_path / "saved", tmp_path / "again", PASSPHRASE)
    with Site(tmp_path / "again", clock=ShiftedClock()) as again:
        assert day_of_erasure(again, range(31, 70, 4)) == 63


@pytest.mark.parametrize("gap", [5, 150])
def test_a_gap_between_purges_only_pauses_the_grace(kiosk, gap):
    kiosk.offboard("Ana")
    days = [*range(0, 21, 4), *range(20 + gap, 200, 2)]
    assert day_of_erasure(kiosk, days) == 30 + gap


def test_an_end_within_a_gap_gets_its_whole_grace_after_it(kiosk):
    kiosk.set_person("Ana", expires=day_from_now(kiosk, 60))
    assert day_of_erasure(kiosk, [0, *range(150, 200, 4)]) == 182


def test_a_kiosk_that_runs_once_a_week_still_erases(kiosk):
    kiosk.offboard("Ana")
    assert day_of_erasure(kiosk, range(0, 100, 7)) == 63


@pytest.mark.parametrize("grace_days", [0, 30])
def test_a_clock_that_jumps_ahead_and_back_erases_nobody_early(kiosk, grace_days):
    set_tables(kiosk, retention={"grace_days": grace_days})
    kiosk.set_person("Ana", expires=day_from_now(kiosk, 6))
    days = [0, 400, 400, 400, 1, *range(4, 50, 4)]
    assert day_of_erasure(kiosk, days) == (40 if grace_days else 8)


def test_an_end_that_was_entered_while_the_clock_was_ahead_is_not_kept_for_longer(kiosk):
    kiosk.device.clock.set_wall_clock_off(days=400)
    kiosk.set_person("Ana", expires=date(1999, 12, 31))
    assert day_of_erasure(kiosk, range(0, 40, 4)) == 32
