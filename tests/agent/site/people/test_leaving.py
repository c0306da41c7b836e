from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from hushgate import RefusedError, Site, UsageError, acting_as, parse_person_fields
from hushgate.policy.rules import status
from tests.fleet import PASSPHRASE, names, recognised, round_trip, set_tables
from tests.support import FINGERS, site_bytes

BERLIN = ZoneInfo("Europe/Berlin")


def answer(site, card="7"):
    return site.device.authenticator.present_card(card).reason


@pytest.fixture
def office(kiosk):
    set_tables(kiosk, rules={"timezone": "Europe/Berlin"})
    kiosk.set_person("Ana", card="7", card_alone=True)
    return kiosk


def test_a_suspension_reaches_the_gate_and_erases_nothing(office, front, run):
    assert "Gates admit them until" in run("person", "suspend", "ana").stderr
    round_trip(office, front)
    assert (answer(office), answer(front)) == ("suspended", "suspended")
    assert "SUSPENDED" in run("list", "--status", "suspended").stdout
    office.resume("Ana")
    round_trip(office, front)
    assert (answer(front), recognised(front, 1)) == ("card", ["Ana"])


def test_a_leaver_keeps_only_their_name_until_retention_ends(office, front):
    office.offboard("Ana")
    round_trip(office, front)
    assert (names(front), recognised(office, 1), answer(office)) == (["Bo"], [], "unknown_card")
    assert [one.person for one in office.history(person="Ana")] == ["Ana", "Ana"]
    assert office.purge(dry_run=True) == [] and office.person_view("Ana").status == "offboarded"
    with pytest.raises(RefusedError, match="has left"):
        office.set_person("Ana", card="7")
    office.device.clock.advance(timedelta(days=31).total_seconds())
    assert [one.name for one in office.purge(clock_is_right=True)] == ["Ana"]
    assert b'"Ana"' not in site_bytes(office.folder)


@pytest.mark.slow
@pytest.mark.parametrize("verb", ["suspend", "offboard"])
@pytest.mark.parametrize("source", ["site", "gate-front"])
def test_a_restore_undoes_neither(office, front, verb, source):
    round_trip(office, front)
    office.backup("backup", PASSPHRASE)
    getattr(office, verb)("Ana")
    round_trip(office, front)
    Site.restore("backup", "new", PASSPHRASE, revocations_from=[source])
    with Site("new") as restored:
        assert answer(restored) in ("suspended", "unknown_card")


@pytest.mark.parametrize(
    ("typed", "day", "at"),
    [
        ("2030-01-31 17:30", date(2030, 1, 31), time(17, 30)),
        ("31 Jan 2030 5:30 pm", date(2030, 1, 31), time(17, 30)),
        ("2030-01-31T23:30Z", date(2030, 2, 1), time(0, 30)),
        ("2030-01-31 00:00:00", date(2030, 1, 31), time(0, 0)),
        ("2030-01-31", date(2030, 1, 31), None),
    ],
)
def test_an_end_keeps_its_time(office, typed, day, at):
    office.set_person("Ana", expires=datetime(2031, 1, 1, 8))
    person = office.set_person("Ana", **parse_person_fields(expires=typed))
    assert (person.expires, person.end_time) == (day, at)


def test_a_time_alone_is_today_and_a_bad_one_is_refused(office, run):
    assert run("person", "set", "Ana", "--starts", "0:01", "--expires", "23:59").exit_code == 0
    assert office.person("Ana").expires == datetime.now(BERLIN).date()
    assert run("person", "set", "Ana", "--expires", "0:01").exit_code == 2
    assert run("person", "set", "Ana", "--expires", "2030-01-31 25:00").exit_code == 2


def test_a_visit_begins_and_ends_on_time_even_in_the_repeated_hour(office):
    visit = {"starts": datetime(2030, 10, 26, 9), "expires": datetime(2030, 10, 27, 2, 30)}
    person = office.set_person("Ana", **visit)
    moments = [(26, 6, 59), (26, 7, 0), (27, 0, 29), (27, 0, 30), (27, 1, 10)]
    found = [status(person, datetime(2030, 10, *one, tzinfo=UTC), BERLIN) for one in moments]
    assert found == ["not_started", "active", "active", "expired", "expired"]


def test_namesakes_are_told_apart_by_employee_id(finger_site, run):
    finger_site.revoke("whorl")
    whorl = FINGERS / "enrol/whorl"
    assert run("enroll", "loop", whorl, "--id", "0042").exit_code == 5
    finger_site.set_person("loop", employee_id="E1")
    assert run("enroll", "loop", whorl, "--id", "0042").exit_code == 0
    assert (
        finger_site.verify(FINGERS / "probe/whorl-1.png").person_id == finger_site.person("42").id
    )
    refused = run("person", "suspend", "loop")
    assert refused.exit_code == 2 and "E1" in refused.stderr and "0042" in refused.stderr
    with pytest.raises(RefusedError, match="Employee e1 is loop"):
        finger_site.set_person("arch", employee_id="e1")
    with pytest.raises(RefusedError, match="taken"):
        finger_site.set_person("E1", employee_id=None)
    finger_site.offboard("E1")
    assert "0042" in run("person", "show", "loop").stdout


@pytest.mark.parametrize("typed", ["Orla", "Orla Fnch", "Finch Orla"])
def test_an_unknown_name_gets_a_suggestion(kiosk, typed):
    kiosk.rename("Ana", "Orla Finch")
    with pytest.raises(UsageError, match=r"Did you mean Orla Finch\?"):
        kiosk.person(typed)


@pytest.mark.parametrize("typed", ["Finch, Orla", "Orla_Finch"])
def test_another_spelling_of_a_name_finds_the_person(kiosk, typed):
    kiosk.rename("Ana", "Orla Finch")
    assert kiosk.person(typed).name == "Orla Finch"


def test_an_edit_of_a_stale_record_is_refused_and_others_name_their_operator(kiosk):
    seen = kiosk.person("Ana").sequence
    with acting_as("desk"):
        kiosk.set_person("Ana", card="7", if_sequence=seen)
    with pytest.raises(RefusedError, match="meanwhile"):
        kiosk.set_person("Ana", card="8", if_sequence=seen)
    assert [one.operator for one in kiosk.events.read(kiosk.person("Ana").id)] == ["desk"]


def test_the_access_request_page_keeps_text_as_text_and_revoke_prints_the_id(kiosk, run):
    person = kiosk.set_person(kiosk.rename("Ana", "<b>Zoë</b>").id, code="471108")
    page = run("person", "export", person.id, "--html").stdout
    assert "&lt;b&gt;Zoë" in page and "<b>" not in page and person.code not in page
    assert "Record changed" in page and person.id in run("revoke", "<b>Zoë</b>").stdout
