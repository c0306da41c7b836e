import random
from datetime import UTC, date, datetime, timedelta

import pytest

from hushgate import RefusedError, UsageError
from hushgate.policy.effects import effects
from hushgate.policy.rules import Group, History, Rules, denial
from hushgate.site.rules.editing import Membership
from tests.fleet import names, round_trip, set_tables


@pytest.fixture
def office(kiosk, front):
    kiosk.set_group("Staff", doors=["front"])
    for name in ("Ana", "Bo"):
        kiosk.set_person(name, groups=["staff"])
    round_trip(kiosk, front)
    return kiosk


def warnings(site):
    return " ".join(one.detail for one in site.doctor().checks if one.warning)


def test_a_typo_in_a_door_shows_at_every_step(office, front, stick, run):
    tried = run("group", "set", "staff", "--doors", "frnt", "--dry-run")
    assert "front: ACCESS LOST by 2 people (Ana, Bo)" in tried.stdout
    assert "Did you mean front?" in tried.stderr and "frnt" not in warnings(office)
    set_tables(office, rules={"groups": {"Staff": {"doors": ["frnt"]}}})
    assert "frnt" in warnings(office) and "admit nobody: front" in warnings(office)
    assert "2 removals" in run("sync", stick).stdout
    assert front.sync(stick)[0].removed == 2 and names(front) == []


def test_a_new_group_gets_every_door_only_if_asked(office, run):
    before = office.rules
    refused = run("group", "set", "temps", "--hours", "sat")
    assert refused.exit_code == 2 and "--doors all" in refused.stderr
    with pytest.raises(UsageError, match="temps needs its doors"):
        office.set_rules({"groups": {"temps": {}}})
    assert office.rules == before
    assert run("group", "set", "temps", "--doors", "all").exit_code == 0
    office.set_group("Temps", hours=["sat"])
    office.set_rules(office.rules_table()[0])
    assert office.rules.groups["temps"] == Group(None, ("sat",))


def test_the_first_group_says_whom_it_shuts_out(kiosk):
    change = kiosk.set_group("staff", doors=None)
    assert [(one.change, one.people) for one in change.effects] == [("loses", ("Ana", "Bo"))]
    assert "in no group, so no door admits them: Ana, Bo" in warnings(kiosk)
    assert not kiosk.remove_group("Staff").effects


@pytest.mark.parametrize(
    ("hours", "change"),
    [
        ("mon-sat 08:00-18:00", "more_hours"),
        ("mon 08:00-18:00", "fewer_hours"),
        ("sat", "other_hours"),
    ],
)
def test_a_change_of_hours_is_named(office, hours, change):
    office.set_group("staff", hours=["mon-fri 08:00-18:00"])
    assert [one.change for one in office.set_group("staff", hours=[hours]).effects] == [change]


def test_the_preview_agrees_with_the_door_at_every_hour(kiosk):
    chance, monday, ana = random.Random(1), datetime(2030, 1, 7, tzinfo=UTC), kiosk.person("Ana")
    hours = [None, ("sun 22:00-06:00",), ("mon-fri 08:00-18:00", "sat"), ()]
    days = [date(2020, 1, 1), date(2030, 1, 8), date(2030, 1, 13)]
    moments = [monday + timedelta(hours=hour) for hour in range(0, 15 * 24, 2)]

    def rules():
        groups = {
            name: Group(chance.choice([None, ("b",)]), chance.choice(hours), chance.random() < 0.3)
            for name in chance.sample(["x", "y", "everyone"], chance.randrange(4))
        }
        return Rules("UTC", frozenset(chance.sample(days, chance.randrange(4))), groups)

    def admitted(rules, person, had):
        history = History(had_groups=had)
        return {at for at in moments if not denial(rules, person, "a", at, history)}

    seen = set()
    for _ in range(120):
        old, new, had = rules(), rules(), chance.random() < 0.5
        was, will_be = (ana.__replace__(groups=tuple(chance.sample("xy", 1))) for _ in range(2))
        before, after = admitted(old, was, had), admitted(new, will_be, had or bool(old.groups))
        expected = {
            (False, False): [],
            (True, False): ["fewer_hours" if after else "loses"],
            (False, True): ["more_hours" if before else "gains"],
            (True, True): ["other_hours"],
        }[bool(before - after), bool(after - before)]
        found = effects(old, new, [was], ["a"], monday, had_groups=had, regrouped={ana.id: will_be})
        assert [one.change for one in found] == expected
        seen.update(expected)
    assert len(seen) == 5


def test_every_coming_holiday_and_another_zone_are_changes(office):
    def changes(change):
        return [(one.change, one.people) for one in change.effects]

    office.suspend("Bo")
    for day in date(2099, 1, 1), date(2099, 1, 8), date.max:
        assert changes(office.set_holidays(add=[day])) == [("fewer_hours", ("Ana",))]
    assert changes(office.set_holidays(add=[date(2001, 1, 1)])) == []
    office.set_timezone("UTC")
    office.set_group("staff", hours=["mon"])
    assert changes(office.set_timezone("Etc/UTC")) == []
    assert changes(office.set_timezone("Asia/Tokyo")) == [("other_hours", ("Ana",))]


def test_a_door_that_would_stand_unlocked_is_named(office, run):
    def changes(**schedule):
        table = office.rules_table()[0] | {"doors": {"front": schedule}}
        return [(one.door, one.change) for one in office.set_rules(table).effects]

    assert changes(open_hours=["daily"], open_after="staff") == [("front", "unlocks_more")]
    assert changes(open_hours=["daily"]) == [("front", "unlocks_more")]
    assert "front: locked at times" in run("holidays", "--add", "2099-01-01").stdout
    assert changes() == [("front", "unlocks_less")]


def test_members_move_with_a_change_and_keep_their_other_groups(office):
    before, ana, bo = office.rules_table()[0], office.person("Ana").id, office.person("Bo").id
    after = before | {"groups": before["groups"] | {"lab": {"doors": []}}}
    change = office.amend_rules(before, after, members=Membership("lab", frozenset([ana])))
    assert "The group lab has no door, so it lets nobody in." in change.warnings
    assert office.person("Ana").groups == ("Staff", "lab")
    leaving = Membership("STAFF", remove=frozenset([bo]))
    preview = office.amend_rules(after, after, members=leaving, dry_run=True)
    assert [(one.change, one.people) for one in preview.effects] == [("loses", ("Bo",))]
    assert office.person("Bo").groups == ("Staff",)
    assert office.amend_rules(after, after, members=leaving).applied
    assert office.person("Bo").groups == ()
    office.offboard("Bo")
    with pytest.raises(RefusedError, match="left or were erased"):
        office.amend_rules(
            after, after | {"timezone": "Asia/Tokyo"}, members=Membership("lab", frozenset([bo]))
        )
    assert office.rules.timezone is None


def test_comments_stay_and_a_stale_edit_is_refused(office, run):
    path = office.folder / "site.toml"
    path.write_text(path.read_text().replace('["front"]', '["front"]  # by the lifts'))
    table, version = office.rules_table()
    assert run("timezone", "Asia/Tokyo").exit_code == 0
    assert "Wednesday" in run("holidays", "--add", "25 Dec 2030").stdout
    assert run("group", "set", 'a."b', "--doors", "all", "--hours", "sat").exit_code == 0
    assert "# by the lifts" in path.read_text() and office.rules.holidays == {date(2030, 12, 25)}
    assert 'a."b  all doors  sat' in run("group", "list").stdout
    with pytest.raises(RefusedError, match="meanwhile"):
        office.set_rules(table, if_version=version)
    assert all(one.operator for one in list(office.events.read(own=True))[-2:-1])


def test_a_mistake_names_its_group_and_changes_nothing(office):
    before = office.rules
    with pytest.raises(UsageError, match=r"groups\.night"):
        office.set_group("night", hours=["sometimes"])
    with pytest.raises(UsageError, match="Europe/Berlin"):
        office.set_timezone("Mars")
    assert office.rules == before
    set_tables(office, rules={"groups": {"day": {}, "night": {"doors": "front"}}})
    assert "rules.groups.night.doors" in str(office.settings_mistake)


def test_doctor_names_what_a_gate_lacks(kiosk, front, face_models):
    assert "no source" in warnings(front) and "no door output" in warnings(front)
    assert "no source" not in warnings(kiosk)
    set_tables(front, gate={"sources": ["camera:0"]}, door={"relay": {"pin": 17}})
    assert "It has no" not in warnings(front)
    kiosk.init(kiosk.folder, modality="face", models=face_models).close()
    round_trip(kiosk, front)
    assert "no liveness models, so faces open no door" in warnings(front)
