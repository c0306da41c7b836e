import csv
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import msgspec
import pytest

from hushgate import UsageError, acting_as
from hushgate.events import Event
from hushgate.events.exchange import adopt, parts

TOKYO = ZoneInfo("Asia/Tokyo")


@pytest.fixture
def office(kiosk, run):
    """In Tokyo, Ana came in three times on 1 January 2001, and Bo once on the 2nd."""
    assert run("timezone", "Asia/Tokyo").exit_code == 0
    ana, bo = (one.person.id for one in kiosk.list())
    for kind, person, door, day, hour in (
        ("denied", ana, "front", 1, 6),
        ("granted", ana, "front", 1, 12),
        ("granted", ana, "Back", 1, 7),  # The clock was put back.
        ("granted", ana, "front", 1, 23),
        ("granted", bo, "back", 2, 0),
        ("denied", bo, "back", 1, 9),
    ):
        time = datetime(2001, 1, day, hour, tzinfo=TOKYO)
        kiosk.events.append(kind, "finger", door=door, person_id=person, time=time)
    return kiosk


def test_a_week_may_end_on_a_day_that_is_still_to_come(office):
    now = datetime.now(TOKYO)
    since, until = (f"{now + timedelta(days):%A}" for days in (-1, 1))
    assert "rules_edited" in {row.reason for row in office.history(since=since, until=until)}


def test_attendance_is_by_the_sites_days(office, run):
    rows = run("attendance", "--since", "2001-01-01", "--json").lines
    assert [(row["date"], row["person"], row["admissions"]) for row in rows] == [
        ("2001-01-01", "Ana", 3),
        ("2001-01-02", "Bo", 1),
    ]
    assert (rows[0]["first"], rows[0]["first_door"]) == ("2001-01-01T07:00:00+09:00", "Back")
    assert (rows[0]["last"], rows[0]["last_door"]) == ("2001-01-01T23:00:00+09:00", "front")
    shown = run("attendance", "--on", "2001-01-01").stdout
    assert shown.splitlines() == [
        "Monday 2001-01-01",
        "  Ana  first 07:00 at Back  last 23:00 at front  3 admissions",
    ]


def test_attendance_is_todays_unless_told(office, run):
    assert "--on DAY" in run("attendance").stderr
    office.events.append("granted", "card", door="front", person_id=office.list()[1].person.id)
    assert [row.person for row in office.attendance()] == ["Bo"]
    assert run("attendance", "--on", "today", "--since", "monday").exit_code == 2


def test_attendance_as_csv_keeps_an_erased_person_as_an_id(office, run):
    bo = office.revoke("Bo")
    text = run("attendance", "--csv", "--until", "2002-01-01", "--door", "BACK").stdout
    rows = list(csv.DictReader(text.removeprefix("\ufeff").splitlines()))
    assert [(row["person"], row["last"]) for row in rows] == [("Ana", "07:00:00"), ("", "00:00:00")]
    assert rows[1]["person_id"] == bo.id


def test_the_log_by_kind_and_day(office, run):
    def kinds(*given):
        return [line["kind"] for line in run("log", "--json", "--on", "2001-01-01", *given).lines]

    assert kinds("--kind", "Denied") == ["denied"] * 2
    assert len(kinds("--kind", "denied,granted")) == 5
    assert len(kinds("--kind", "denied", "--kind", "granted")) == 5
    assert "Use granted, denied" in run("log", "--kind", "refused").stderr


def test_an_unknown_door_gets_a_suggestion(office, run):
    listed, counted = run("log", "--door", "frnt"), run("attendance", "--door", "frnt")
    assert (listed.exit_code, counted.exit_code) == (0, 2)
    assert "Did you mean front?" in listed.stderr
    assert "Did you mean front?" in counted.stderr


def test_the_operator_comes_after_the_released_columns(office, run):
    with acting_as('=Dee, "D"'):
        office.suspend("Ana")
    assert run("log", "--kind", "admin").stdout.endswith('Ana  by =Dee, "D"\n')
    header, *_, last = csv.reader(run("log", "--csv").stdout.removeprefix("\ufeff").splitlines())
    released = "time,kind,reason,door,person,person_id,device,number,operator"
    assert ",".join(header) == f"{released},subject"
    assert (last[2], last[3], last[8]) == ("suspended", "", '\'=Dee, "D"')


def bring_events(kiosk, gate):
    from_door = (msgspec.structs.replace(one, door="front") for one in parts(gate.events, {}))
    return adopt(kiosk.events, from_door)


def test_pages_hold_every_event_once_while_more_arrive(front, office):
    same_second = Event("", 0, datetime(2001, 1, 1, 3, tzinfo=UTC), "door", "opened", "front")
    for site in (office, front):
        site.events.append_all([same_second] * 4)
    bring_events(office, front)
    expected = {(row.device, row.number) for row in office.history()}
    rows, cursor = [], None
    while (page := office.history_page(limit=3, cursor=cursor)).cursor:
        rows, cursor = [*rows, *page.rows], page.cursor
        office.events.append("door", "closed", time=datetime(2099, 1, 1, tzinfo=UTC))
    rows += page.rows
    assert sorted((row.device, row.number) for row in rows) == sorted(expected)
    seconds = [row.time.replace(microsecond=0) for row in rows]
    assert seconds == sorted(seconds, reverse=True)


def test_a_page_takes_the_logs_filters(office):
    page = office.history_page(person="bo", door="BACK", kind="denied", on=date(2001, 1, 1))
    assert [(row.person, row.time.hour) for row in page.rows] == [("Bo", 9)]
    assert msgspec.to_builtins(page)["rows"][0]["time"] == "2001-01-01T09:00:00+09:00"
    for bad in ({"cursor": "é"}, {"cursor": "e30"}, {"limit": 0}, {"door": "frnt"}):
        with pytest.raises(UsageError):
            office.history_page(**bad)


def test_new_events_include_old_ones_that_a_gate_has_just_sent(front, office):
    bring_events(office, front)
    start = office.new_events()
    assert not start.rows
    front.events.append("alarm", "forced", time=datetime(2000, 1, 1, tzinfo=UTC))
    bring_events(office, front)
    office.suspend("Ana")
    first = office.new_events(start.marker, limit=1)
    second = office.new_events(first.marker)
    assert [(row.reason, row.door) for row in first.rows] == [("forced", "front")]
    assert [(row.reason, row.person) for row in second.rows] == [("suspended", "Ana")]
    assert (first.more, second.more) == (True, False)
    assert not office.new_events(second.marker).rows
