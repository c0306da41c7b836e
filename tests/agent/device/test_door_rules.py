from hushgate import Site
from tests.fleet import names, pair, round_trip, set_tables

GROUPS = {"visitors": {"doors": ["lobby"]}, "staff": {}}


def denials(folder):
    with Site(folder) as site:
        return [site.device.door_rules.denial(site.person(name)) for name in ("Ana", "Bo")]


def test_rules_that_go_missing_let_nobody_more_in_and_each_change_is_an_event(kiosk):
    set_tables(kiosk, rules={"groups": GROUPS})
    kiosk.set_person("Ana", groups=["visitors"])
    assert denials(kiosk.folder) == ["wrong_door", "wrong_door"]
    set_tables(kiosk, rules={})
    assert denials(kiosk.folder) == ["wrong_door", "no_rules"]
    assert [one.subject for one in kiosk.doctor().checks if not one.ok] == ["rules"]
    set_tables(kiosk, rules={"groups": {"everyone": {}}})
    assert denials(kiosk.folder) == denials(kiosk.folder) == ["wrong_door", None]
    assert [one.reason for one in kiosk.events.read()].count("rules_changed") == 3


def test_a_kiosk_that_has_lost_its_groups_sends_a_gate_nobody_new(kiosk, stick):
    set_tables(kiosk, rules={"groups": GROUPS})
    kiosk.set_person("Ana", groups=["visitors"])
    with pair(kiosk, "lobby", stick) as gate:
        set_tables(kiosk, rules={})
        round_trip(kiosk, gate)
        assert (names(gate), gate.device.door_rules.denial(gate.person("Ana"))) == (
            ["Ana"],
            "wrong_door",
        )
