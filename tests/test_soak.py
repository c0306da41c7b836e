"""A seeded slice of `python -m benchmarks.soak`, and proof that its checks can fail."""

import copy
import sys

import pytest

from benchmarks.soak import checks
from benchmarks.soak.ledger import Ledger
from benchmarks.soak.record import EventKey, Source
from benchmarks.soak.report import report
from benchmarks.soak.run import Plan, soak
from tests.simulators.broker import system_program
from tests.support import DATA, shared

pytestmark = [
    pytest.mark.campaign,
    pytest.mark.no_shortcuts,
    pytest.mark.xdist_group("soak"),
    pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit and /proc"),
]


@pytest.fixture(scope="module")
def soaked(tmp_path_factory):
    system_program("mosquitto")
    for needed in ("models/sface", "models/minivision", "data/faces/nuaa", "data/fingers"):
        shared(needed)
    plan = Plan(presentations=500, roster_rows=1000, people=2)
    return soak(plan, tmp_path_factory.mktemp("soak"), DATA)


@pytest.fixture
def record(soaked):
    return copy.deepcopy(soaked)


def an_opening(record):
    return next(one for one in record.presentations if one.opened and one.means == "card")


@pytest.mark.outside
def test_the_gate_stays_right_under_strain(record):
    assert checks.violations(record) == [], report(record)


@pytest.mark.outside
def test_the_strain_was_real(record):
    assert len(record.presentations) >= 500
    assert {name for name, _, _ in record.jobs} >= {"import", "enrol", "revoke", "sync", "back up"}
    assert any(one.owner and not checks.is_entitled(record, one) for one in record.presentations)
    assert record.made[EventKey("fault", "log_unavailable", None)]
    assert record.made[EventKey("fault", "hook_failed", None)]
    assert record.lost
    assert "Latest opening" in report(record)


def open_late(record):
    one = an_opening(record)
    one.opened = one.ended + 2.01


def admit_a_stranger(record):
    an_opening(record).owner = None


def admit_as_someone_else(record):
    an_opening(record).opened_for = "another"


def admit_after_revocation(record):
    one = an_opening(record)
    record.revoked[one.owner] = one.began - 0.001


def open_for_nobody(record):
    record.stray_openings.append(record.started)


def answer_slowly(record):
    one = an_opening(record)
    one.answered = one.began + 5.01


def never_answer(record):
    an_opening(record).answered = None


def refuse_a_whole_phase(record):
    for one in record.presentations:
        one.opened = None if one.phase == "outputs stalled" else one.opened


def refuse_every_face(record):
    for one in record.presentations:
        one.opened = None if one.source is Source.CAMERA else one.opened


def make_no_event(record):
    an_opening(record).decision = None


def drop_an_event(record):
    record.logged[EventKey("denied", "unknown_card", None)] -= 1


def miscount_a_gap(record):
    record.lost += 1


def lose_an_admission_in_a_gap(record):
    granted = an_opening(record).decision
    record.logged[granted], record.lost = 0, record.lost + record.made[granted]


def damage_the_log(record):
    record.log_faults = ("Entry 7 was altered.",)


def ignore_sigterm(record):
    record.seconds_to_stop = None


def crash_on_sigterm(record):
    record.exit_code = -6


@pytest.mark.outside
@pytest.mark.parametrize(
    ("spoil", "check"),
    [
        (open_late, checks.late_openings),
        (admit_a_stranger, checks.wrong_openings),
        (admit_as_someone_else, checks.wrong_openings),
        (admit_after_revocation, checks.wrong_openings),
        (open_for_nobody, checks.wrong_openings),
        (answer_slowly, checks.starvation),
        (never_answer, checks.starvation),
        (refuse_a_whole_phase, checks.starvation),
        (refuse_every_face, checks.starvation),
        (make_no_event, checks.unaccounted),
        (drop_an_event, checks.unaccounted),
        (miscount_a_gap, checks.unaccounted),
        (lose_an_admission_in_a_gap, checks.unaccounted),
        (damage_the_log, checks.unaccounted),
        (ignore_sigterm, checks.failure_to_stop),
        (crash_on_sigterm, checks.failure_to_stop),
    ],
)
def test_a_bad_record_is_caught(record, spoil, check):
    before = set(check(record))
    spoil(record)
    assert set(check(record)) - before


def test_a_face_left_with_no_event_does_not_take_the_next_ones_opening():
    ledger = Ledger()
    stranger, member = (ledger.begin(Source.CAMERA, "face", owner) for owner in (None, "ana"))
    for event in (("admit", "", "ana"), ("relay", "", None), ("granted", "face", "ana")):
        ledger.hear(member.began + 0.1, Source.CAMERA, EventKey(*event))
    assert (stranger.decision, stranger.opened, member.opened_for) == (None, None, "ana")


def test_a_relay_that_moves_with_no_admission_is_caught():
    ledger = Ledger()
    card = ledger.begin(Source.KEYPAD, "card", "ana")
    ledger.hear(card.began + 0.1, Source.KEYPAD, EventKey("relay", "", None))
    ledger.hear(card.began + 0.2, None, EventKey("relay", "", None))
    assert len(list(checks.wrong_openings(ledger.record))) == 2
