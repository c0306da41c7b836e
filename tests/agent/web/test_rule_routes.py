import pytest


@pytest.fixture
def admin(console, kiosk):
    kiosk.set_group("staff", doors=None, hours=["mon-fri 08:00-18:00"])
    kiosk.set_person("Ana", groups=["staff"])
    return console.client("admin")


def amend(client, before, dry_run=False, **changes):
    body = {"before": before, "after": before | changes, "dry_run": dry_run}
    return client.patch("rules", json=body)


def test_a_dry_run_names_who_loses_and_saves_nothing(admin, kiosk):
    before = admin.get("rules").json()
    change = amend(admin, before, dry_run=True, groups={"staff": {"doors": []}}).json()
    assert change["effects"] == [{"door": "door", "change": "loses", "people": ["Ana"]}]
    assert admin.get("rules").json() == before
    assert amend(admin, before, groups={"staff": {"doors": []}}).json()["applied"]
    assert kiosk.rules.groups["staff"].doors == ()
    assert "admin (token)" in [row.operator for row in kiosk.history() if "rules" in row.reason]


def test_two_editors_of_different_things_both_keep_their_changes(admin):
    before = admin.get("rules").json()
    first = {"holidays": ["2030-01-01"], "groups": {}, "timezone": "Asia/Tokyo"}
    second = {
        "holidays": ["2030-05-01"],
        "groups": before["groups"] | {"night": {"doors": None}},
        "doors": {"door": {"open_hours": ["sat"]}},
    }
    assert [amend(admin, before, **one).status_code for one in (first, second, second)] == [200] * 3
    assert admin.get("rules").json() == {
        "timezone": "Asia/Tokyo",
        "holidays": ["2030-01-01", "2030-05-01"],
        "groups": {"night": {"on_holidays": False}},
        "doors": {"door": {"open_hours": ["sat"], "on_holidays": False}},
    }


@pytest.mark.parametrize("groups", [{}, {"staff": {"hours": ["sun"]}}])
def test_the_second_editor_of_one_group_is_refused(admin, kiosk, groups):
    before = admin.get("rules").json()
    kiosk.set_group("staff", doors=None, hours=["sat"])
    refusal = amend(admin, before, groups=groups)
    assert (refusal.status_code, refusal.json()["reason"]) == (409, "changed_meanwhile")
    assert kiosk.rules.groups["staff"].hours == ("sat",)


def test_mistakes_and_lower_roles_change_nothing(admin, console):
    before = admin.get("rules").json()
    for mistake in (
        {"groups": {"staff": {"hour": []}}},
        {"groups": {"new": {"hours": ["sat"]}}},
        {"groups": {"staff": {"hours": ["noon"]}}},
        {"groups": before["groups"] | {"STAFF": {}}},
        {"timezone": "Mars/Base"},
        {"holidays": 3},
    ):
        assert amend(admin, before, **mistake).status_code == 400, mistake
    assert amend(console.client("desk"), before, groups={}).status_code == 403
    assert admin.get("rules").json() == before


def test_usage_counts_members_and_warns_of_those_in_no_group(admin):
    usage = admin.get("rules/usage").json()
    assert (usage["doors"], usage["members"]) == (["door"], {"staff": 1})
    assert usage["warnings"] == ["These are in no group, so no door admits them: Bo."]
