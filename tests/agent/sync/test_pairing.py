import re
import shutil

import pytest

from hushgate import RefusedError, Site, SiteError, UsageError
from hushgate.credentials.keypad_codes import is_right_code
from hushgate.device.link import save_link
from hushgate.support.zones import system_zone_name
from hushgate.sync.handover import follow_handover
from hushgate.sync.pairing import is_confirmed
from tests import fleet
from tests.fleet import enrol, names, pair, recognised, round_trip, set_tables
from tests.support import FINGERS, REPOSITORY, site_bytes

LOOP = sorted((FINGERS / "enrol/loop").iterdir())


def shown_code(done):
    return re.search(r"for the gate: ([\d ]+)", done.stdout)[1]


def test_the_documented_steps_make_a_gate(finger_site, run, stick):
    assert run("pair", "invite", "Side door", stick).exit_code == 0
    code = re.search(r"(\d{4} ){2}\d{4}", run("pair", "join", stick, site="gate").stdout)[0]
    assert "no update yet" in run("verify", LOOP[0], site="gate").stderr
    assert run("pair", "accept", stick).exit_code == 2
    assert run("pair", "accept", stick, "--code", "0000 0000 0000").exit_code == 5
    assert run("gates", "--json").lines == []
    accepted = run("pair", "accept", stick, "--code", code.replace(" ", "-"))
    assert accepted.exit_code == 0
    assert run("pair", "confirm", shown_code(accepted), site="gate").exit_code == 0
    assert run("sync", stick, site="gate").exit_code == 0
    assert run("verify", "--json", LOOP[0], site="gate").lines[0]["person"] == "loop"
    assert run("doctor", site="gate").exit_code == 0

    assert "hushgate sync" in run("revoke", "loop").stderr
    assert run("sync", stick).exit_code == 0
    assert re.search(r"Side door .* BEHIND .* 0 of 1\n  not confirmed", run("gates").stdout)
    assert run("sync", stick, site="gate").exit_code == 0
    assert "already applied" in run("sync", stick, site="gate").stdout
    assert run("verify", LOOP[0], site="gate").exit_code == 1
    assert run("sync", stick).exit_code == 0
    (status,) = run("gates", "--json").lines
    assert status["up_to_date"] and status["last_contact"]
    assert [one["confirmed"] for one in status["revocations"]] == [True]


def test_a_swapped_invitation_or_answer_changes_the_code(kiosk, stick, tmp_path):
    kiosk.invite("front", stick)
    real = (stick / "front.invitation").read_bytes()
    with Site.init(tmp_path / "other", modality="finger", walk_up=True) as other:
        other.invite("front", stick)
    shown = Site.join(tmp_path / "gate", stick).code
    (stick / "front.invitation").write_bytes(real)
    Site.join(tmp_path / "impostor", stick)
    assert [one.code != shown for one in kiosk.candidates(stick)] == [True]
    with pytest.raises(RefusedError, match="swapped"):
        kiosk.pair(stick, shown)
    assert kiosk.gates() == []


def test_joining_never_takes_over_a_site_in_use(kiosk, front, stick):
    kiosk.invite("back", stick)
    for site in (kiosk, front):
        with pytest.raises(RefusedError, match="empty folder"):
            Site.join(site.folder, stick)
        assert names(site) == ["Ana", "Bo"]


def test_several_invitations_need_a_choice_and_a_door_has_one_gate(kiosk, front, stick, tmp_path):
    kiosk.invite("back", stick)
    kiosk.invite("FRONT", stick)
    with pytest.raises(UsageError, match="FRONT, back"):
        Site.join(tmp_path / "new", stick)
    with pytest.raises(RefusedError, match="already paired"):
        kiosk.pair(stick, Site.join(tmp_path / "new", stick, door="front").code)


@pytest.mark.parametrize(
    "words",
    [
        ("enroll", "Eve", LOOP[0]),
        ("enroll", "--from-dir", FINGERS / "enrol"),
        ("person", "set", "Eve", "--add", "--card", "7"),
        ("person", "rename", "Ana", "Eve"),
        ("revoke", "Ana"),
        ("purge",),
        ("init", "--modality", "finger"),
        ("pair", "invite", "back", "."),
        ("backup", "gate.backup"),
    ],
)
def test_a_gate_changes_no_record(front, run, words):
    done = run(*words, site="gate-front")
    assert (done.exit_code, "at the kiosk" in done.stderr) == (5, True)
    assert names(front) == ["Ana", "Bo"]


def test_a_gate_that_has_lost_its_link_is_a_fault_and_no_kiosk(front):
    front.store.documents.delete("kiosk")
    with pytest.raises(SiteError, match="kiosk is missing"):
        front.device.door_rules.denial(front.person("Ana"))


def test_a_gate_has_its_own_key_and_only_its_own_people(kiosk, stick):
    set_tables(kiosk, rules={"groups": {"staff": {"doors": ["front"]}, "lab": {"doors": ["lab"]}}})
    enrol(kiosk, "Somebody Elsewhere", 3)
    kiosk.set_person("Ana", groups=["staff"], code="471108")
    kiosk.set_person("Somebody Elsewhere", groups=["lab"])
    front = pair(kiosk, "front", stick)
    assert (names(front), recognised(front, 1), recognised(front, 3)) == (["Ana"], ["Ana"], [])
    assert is_right_code(front.store.hashing_keys(), front.person("Ana").code, "471108")
    held = site_bytes(front.folder) + site_bytes(stick)
    assert b"Elsewhere" not in held and kiosk.key.secret not in held
    assert kiosk.person("Ana").id.encode() not in site_bytes(stick)


def test_unpairing_lists_the_exposed_and_starts_a_new_key(kiosk, stick, run, tmp_path):
    set_tables(kiosk, rules={"groups": {"all": {}, "back": {"doors": ["back"]}}})
    kiosk.enroll("Badged", LOOP, badge=tmp_path / "badge.png")
    enrol(kiosk, "Never there", 3)
    for name in ("Ana", "Bo", "Badged"):
        kiosk.set_person(name, groups=["all"])
    kiosk.set_person("Never there", groups=["back"], card="9")
    stolen, back = pair(kiosk, "front", stick), pair(kiosk, "back", stick)
    kiosk.set_person("Bo", groups=["back"], card="7")  # The stolen gate never heard of this.

    listed = {one["person"]: one["exposed"] for one in run("unpair", "front", "--json").lines}
    assert listed == {"Ana": ["finger"], "Bo": ["finger", "card"]}
    enrol(kiosk, "Ana", 1, replace=True)
    (renewed,) = kiosk.store.credentials_of(kiosk.person("Ana")).values()
    assert renewed.key_id not in stolen.store.hashing_keys()
    assert [(one.person, one.reason) for one in kiosk.doctor().remaining] == [("Bo", "stolen_gate")]
    round_trip(kiosk, back)
    for site in (kiosk, back):
        assert [recognised(site, number) for number in (1, 2)] == [["Ana"], ["Bo"]]
        assert site.verify(LOOP[0], badge=tmp_path / "badge.png")

    with pytest.raises(RefusedError, match="not paired"):
        fleet.confirm(kiosk, stolen)
    kiosk.invite("front", stick)
    with pytest.raises(RefusedError, match="was unpaired"):
        kiosk.pair(stick, Site.join(stolen.folder, stick).code)


def test_a_destroyed_gate_costs_no_enrolment(kiosk, front):
    assert kiosk.unpair("front", destroyed=True) == []
    assert (len(kiosk.store.hashing_keys()), kiosk.gates()) == (1, [])


def test_another_user_can_read_the_stick(kiosk, front, stick):
    kiosk.invite("back", stick)
    assert {path.stat().st_mode & 0o777 for path in stick.iterdir()} == {0o644}


@pytest.mark.parametrize(
    "table", [{"stranger_rate": 0.01}, {"rules": {"timezone": "UTC"}}, {"door": {"name": "back"}}]
)
def test_doctor_objects_to_a_gates_settings_that_the_kiosk_overrides(front, table):
    assert front.doctor()
    set_tables(front, **table)
    assert [check.subject for check in front.doctor().checks if not check.ok] == ["settings"]
    assert (front.settings.door.name, front.rules.timezone) == ("front", system_zone_name())


def test_a_gate_applies_nothing_from_a_false_kiosk_until_it_is_confirmed(kiosk, stick, run):
    kiosk.invite("front", stick)
    Site.join("impostor", stick)
    real = kiosk.candidates(stick)[0].confirmation
    with Site.init("false", modality="finger", walk_up=True) as false:
        false.set_person("Eve", add=True, card="7", card_alone=True)
        false.invite("front", stick)
        false.pair(stick, Site.join("gate", stick).code)
    assert run("pair", "confirm", real, site="gate").exit_code == 5
    with Site("gate") as gate:
        assert (gate.sync(stick)[0].reason, names(gate)) == ("unconfirmed", [])


def test_the_kiosks_confirmation_code_lets_the_first_update_in(kiosk, stick, run):
    kiosk.invite("front", stick)
    shown = Site.join("gate", stick)
    said = run("pair", "accept", stick, "--code", shown.code).stdout
    code = re.search(r"for the gate: ([\d ]+)", said)[1]
    assert shown.confirmation is None and code != shown.code
    assert run("pair", "confirm", *code.split(), site="gate").exit_code == 0
    assert run("sync", stick, site="gate").exit_code == 0


def test_with_no_terminal_it_says_what_is_unconfirmed(kiosk, stick, run):
    kiosk.invite("front", stick)
    assert "applies no update until" in run("pair", "join", stick, site="gate").stderr


def test_the_code_is_new_at_each_try(kiosk, stick):
    path = kiosk.invite("front", stick)
    invitation, first = path.read_bytes(), Site.join("gate", stick)
    path.write_bytes(invitation)
    second = Site.join("gate", stick)
    assert first.id == second.id and first.code != second.code


@pytest.mark.parametrize("fate", ["old", "replaced", "used"])
def test_an_invitation_is_short_lived_and_works_once(kiosk, stick, fate):
    path = kiosk.invite("front", stick)
    invitation = path.read_bytes()
    if fate == "used":
        kiosk.pair(stick, Site.join("first", stick).code)
        kiosk.unpair("front", destroyed=True)
    elif fate == "replaced":
        kiosk.invite("front", stick)
    else:
        kiosk.device.clock.advance(3 * 3600)
    path.write_bytes(invitation)
    with pytest.raises(RefusedError, match="has been used"):
        kiosk.pair(stick, Site.join("gate", stick).code)


def test_a_gate_that_joins_with_no_terminal_opens_for_nobody_unconfirmed(kiosk, stick, run):
    kiosk.set_person("Eve", add=True, card="7300", card_alone=True)
    kiosk.invite("front", stick)
    kiosk.pair(stick, run("pair", "join", stick, "--json", site="gate").lines[0]["code"])
    refused = run("sync", stick, site="gate")
    assert (refused.exit_code, "hushgate pair confirm" in refused.stderr) == (5, True)
    with Site("gate") as gate:
        assert names(gate) == []
    # The installer has lost the code that `accept` showed.
    code = shown_code(run("pair", "code", "FRONT"))
    assert run("pair", "confirm", code, site="gate").exit_code == 0
    assert run("sync", stick, site="gate").exit_code == 0


def test_joining_another_kiosk_needs_a_new_confirmation(kiosk, stick):
    gate = pair(kiosk, "front", stick, sync=False)
    with Site.init("false", modality="finger", walk_up=True) as false:
        false.invite("front", stick)
        false.pair(stick, Site.join(gate.folder, stick).code)
    assert gate.sync(stick)[0].reason == "unconfirmed"
    with pytest.raises(RefusedError, match="not the code"):
        gate.confirm_pairing(kiosk.confirmation_code("front"))


@pytest.mark.parametrize("number", ["1", "2"])
def test_a_gate_in_service_carries_on_until_it_is_confirmed(number, run, tmp_path):
    shutil.copytree(REPOSITORY / "tests/fixtures/formats" / number, tmp_path, dirs_exist_ok=True)
    assert run("sync", "stick", site="gate-front").exit_code == 0
    assert "hushgate pair confirm" in run("doctor", site="gate-front").stdout
    assert run("pair", "confirm", "0000 0000 0000 0000", site="gate-front").exit_code == 5
    code = shown_code(run("pair", "code", "front", site="kiosk"))
    assert run("pair", "confirm", code, site="gate-front").exit_code == 0
    assert "hushgate pair confirm" not in run("doctor", site="gate-front").stdout


def test_a_confirmation_that_only_the_log_records_counts(front):
    front.link.confirmed = False
    assert is_confirmed(front.link, front.events)


def test_after_a_handover_a_gate_confirms_only_once_its_people_are_the_new_kiosks(
    kiosk, front, stick
):
    front.link.confirmed = False
    save_link(front.store, front.link)
    kiosk.rotate_key()
    kiosk.sync(stick)
    follow_handover(front.device, next(stick.glob("*.handover")).read_bytes())
    with pytest.raises(RefusedError, match="Sync it"):
        front.confirm_pairing(kiosk.confirmation_code("front"))
    assert all(front.sync(stick))
    front.confirm_pairing(kiosk.confirmation_code("front"))
