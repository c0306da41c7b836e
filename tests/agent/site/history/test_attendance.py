from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from hushgate import UsageError

BERLIN = ZoneInfo("Europe/Berlin")


def admit(site, name, *times):
    """Each time is like "01-31 22:00", in 2030."""
    for text in times:
        time = datetime.fromisoformat(f"2030-{text}").replace(tzinfo=BERLIN)
        site.events.append("granted", "card", door="a", person_id=site.person(name).id, time=time)


def days(site, **filters):
    return [(f"{one.date:%m-%d}", one.admissions) for one in site.attendance(**filters)]


@pytest.fixture
def nights(kiosk):
    """Ana works two shifts from 22:00 at a month's end, each with a break after midnight."""
    kiosk.set_timezone("Europe/Berlin")
    kiosk.set_group("nights", doors=None, hours=["daily 22:00-06:00"])
    kiosk.set_person("Ana", groups=["nights"])
    admit(kiosk, "Ana", "01-30 22:00", "01-31 02:00", "01-31 22:00", "02-01 02:00")
    return kiosk


def test_a_night_shift_belongs_to_its_first_day(nights):
    assert days(nights, since="2030-01-01") == [("01-30", 2), ("01-31", 2)]
    assert days(nights, on="2030-01-31") == [("01-31", 2)]
    assert days(nights, on="2030-02-01") == []
    assert days(nights, since="2030-01-31 01:00", until="2030-01-31 23:00") == [
        ("01-30", 1),
        ("01-31", 1),
    ]
    assert len(nights.attendance_by_day(since="0001-01-03", until="9999-12-30")) == 2


def test_someone_late_for_a_night_shift_and_someone_not_on_it(nights):
    nights.set_group("days", doors=None)
    nights.set_person("Bo", groups=["days"])
    admit(nights, "Ana", "03-31 03:30")  # The clocks have just gone forward.
    admit(nights, "Bo", "03-30 23:00", "03-31 03:30")
    assert days(nights, since="2030-03-01", person="Ana") == [("03-30", 1)]
    assert days(nights, since="2030-03-01", person="Bo") == [("03-30", 1), ("03-31", 1)]


def test_an_early_start_is_not_taken_for_the_night_before(nights):
    nights.set_group("everyone", doors=None, hours=["daily 01:00-14:00"])
    admit(nights, "Ana", "02-05 05:50")
    assert days(nights, since="2030-01-31") == [("01-31", 2), ("02-05", 1)]


@pytest.mark.parametrize("leave", ["offboard", "revoke"])
def test_a_leavers_shifts_stay_whole(nights, leave):
    getattr(nights, leave)("Ana")
    assert days(nights, since="2030-01-01") == [("01-30", 2), ("01-31", 2)]


def test_a_months_totals_count_each_shift_once(nights, run):
    admit(nights, "Ana", "02-10 22:00")
    assert run("attendance", "--month", "2030-01").stdout == "2030-01  Ana  2 days  4 admissions\n"
    rows = run("attendance", "--totals", "--since", "2030-01-01", "--json").lines
    assert [(one["month"], one["days"]) for one in rows] == [("2030-01", 2), ("2030-02", 1)]
    assert "2030-02,Ana,,1,1," in run("attendance", "--month", "2030-02", "--csv").stdout
    for bad in ({"month": "2030-13"}, {"month": "2030-01", "on": "today"}):
        with pytest.raises(UsageError):
            nights.attendance_totals(**bad)
