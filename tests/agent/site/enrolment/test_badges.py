"""A pan-private site, and a badge's whole life."""

import os
import pty
import re
import subprocess
import sys

import numpy as np
import pytest

from hushgate import Badge, RefusedError, Site, UsageError
from hushgate.credentials.badge_pictures import find_badge, read_badge
from hushgate.credentials.issuing import MAX_BADGES, open_badge
from hushgate.encode.sampling import present
from hushgate.matching.authenticator import Failed
from hushgate.matching.encoder_versions import EncoderVersions
from tests import fleet
from tests.support import FINGERS

LOOP, WHORL, ARCH = (
    sorted((FINGERS / "enrol" / one).iterdir()) for one in ("loop", "whorl", "arch")
)
PROBE, OTHER = FINGERS / "probe/loop-1.png", FINGERS / "probe/whorl-1.png"
PIN = "471108"


@pytest.fixture
def site():
    with Site.init("site", modality="finger") as site:
        yield site


def refusal(call, *arguments, **options):
    with pytest.raises((RefusedError, UsageError)) as raised:
        call(*arguments, **options)
    return raised.value.reason


def test_a_new_site_refuses_every_mode_but_the_badge_until_walk_up_is_allowed(site, run):
    site.add_person("Ana", card="7300")
    for options in {}, {"pin": PIN}, {"card_first": True}, {"mode": "name"}:
        assert refusal(site.enroll, "Ana", LOOP, **options) == "badge_required"
    assert refusal(site.enroll_from_dir, FINGERS / "enrol") == "badge_required"
    refused = run("enroll", "Ana", *LOOP)
    assert refused.exit_code == 5 and "--badge" in refused.stderr and "--walk-up" in refused.stderr
    assert site.person_view("Ana").credentials == ()
    assert "can recover" in run("init", "--modality", "finger", "--walk-up").stdout
    site.enroll("Ana", LOOP)
    assert site.verify(PROBE).person == "Ana"
    fleet.set_tables(site, walk_up=False)
    assert refusal(site.add_samples, "Ana", PROBE) == "badge_required"


def test_a_terminal_draws_the_badge_and_no_file_is_left(site, tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "hushgate", "--site", "site", "enroll", "Ana", *LOOP]
    os.write(ours, b"\n")
    subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs, check=True, timeout=120)
    shown = b""
    while b"Enrolled Ana" not in shown:
        shown += os.read(ours, 2**16)
    rows = re.findall("107m([ \u2580\u2584\u2588]+)", shown.decode())
    cells = np.array([[" \u2580\u2584\u2588".index(cell) for cell in row] for row in rows])
    dark = np.stack([cells & 1, cells >> 1], axis=1).reshape(-1, cells.shape[1])
    badge = find_badge((255 - 255 * dark).astype(np.uint8).repeat(4, 0).repeat(4, 1))
    assert site.verify(PROBE, badge=badge).person == "Ana"
    assert b"\x1b[?1049l" in shown and not list(tmp_path.rglob("*.png"))


def test_a_second_badge_and_cancelling_each(site, run):
    site.enroll("Ana", LOOP, badge="first.png")
    site.enroll("Bo", WHORL, badge="bo.png")
    assert run("badge", "add", "Ana", "--with", "first.png").exit_code == 2
    assert run("badge", "add", "Ana", "--with", "bo.png", "--out", "x.png").exit_code == 5
    assert run("badge", "add", "Ana", "--with", "first.png", "--out", "bo.png").exit_code == 2
    assert run("badge", "add", "Ana", "--with", "first.png", "--out", "phone.png").exit_code == 0
    assert [one["number"] for one in run("badge", "list", "Ana", "--json").lines] == [1, 2]
    assert all(site.verify(PROBE, badge=one) for one in ("first.png", "phone.png"))
    assert not site.verify(OTHER, badge="phone.png")
    assert "give their badge" in site.verify(PROBE).message
    assert run("badge", "cancel", "Ana", "--number", "3").exit_code == 2
    run("badge", "cancel", "Ana", "--number", "1")
    assert not site.verify(PROBE, badge="first.png") and site.verify(PROBE, badge="phone.png")
    assert refusal(site.add_badge, "Ana", "first.png") == "unknown_badge"
    assert site.add_badge("Ana", read_badge("phone.png").text()).number == 3
    assert "Erased 1 credential" in run("badge", "cancel", "Ana").stdout
    assert site.badges("Ana") == () == site.person_view("Ana").credentials
    assert site.verify(OTHER, badge="bo.png") and site.store.check() == []


def test_the_store_holds_no_secret_and_forgets_a_cancelled_wrapping(site):
    first = Badge.require(site.enroll("Ana", LOOP, badge=True).badge_text)
    second = Badge.require(site.add_badge("Ana", first).badge_text)
    claim = open_badge(site.store, first)
    assert claim.value == open_badge(site.store, second).value
    assert claim.value not in (first.secret, second.secret)
    site.cancel_badge("Ana", 1)
    (kept,) = site.person("Ana").badges
    assert first.unwrap(kept, claim.person.id) is None
    assert not any(one in kept.tag + kept.wrapped for one in (claim.value, second.secret))
    # Whoever once learnt the record secret cannot present it in the older spelling.
    assert not site.verify(PROBE, badge=Badge(claim.value, claim.person.id))


def test_a_badge_that_is_cancelled_after_it_was_shown_admits_nobody(site):
    first = Badge.require(site.enroll("Ana", LOOP, badge=True).badge_text)
    site.add_badge("Ana", first)
    ask, matcher = site.device.authenticator, site.matcher()
    claim = ask.present_badge(first).claim
    site.cancel_badge("Ana", 1)
    samples = present(EncoderVersions(matcher), [PROBE], enrolling=False).samples
    assert ask.present_samples({matcher: samples}, claim) == Failed("unknown_badge")


def test_a_person_has_a_limited_number_of_badges(site):
    badge = site.enroll("Ana", LOOP, badge=True).badge_text
    for _ in range(MAX_BADGES - 1):
        site.add_badge("Ana", badge)
    assert refusal(site.add_badge, "Ana", badge) == "too_many_badges"


def test_another_finger_goes_under_the_present_badge(site, run):
    site.enroll("Ana", LOOP, badge="ana.png")
    assert "--with" in run("enroll", "Ana", *WHORL, "--badge", "new.png").stderr
    assert run("enroll", "Ana", *WHORL, "--with", "ana.png").exit_code == 0
    site.enroll("Ana", ARCH, which="left-index", with_badge="ana.png")
    assert all(site.verify(one, badge="ana.png") for one in (PROBE, OTHER, ARCH[0]))
    not_that_finger = {"which": "left-index", "with_badge": "ana.png"}
    assert (
        refusal(site.enroll, "Ana", FINGERS / "probe/stranger-loop.png", **not_that_finger)
        == "not_recognised"
    )
    assert refusal(site.enroll, "Bo", LOOP, with_badge="ana.png") == "unknown_person"


def test_a_new_badge_erases_another_finger_only_when_confirmed(site, run):
    site.enroll("Ana", LOOP, which="right-index", badge="old.png")
    again = "enroll", "Ana", *WHORL, "--which", "left-index", "--badge", "new.png", "--replace"
    assert "--erase-others" in run(*again).stderr
    assert site.verify(PROBE, badge="old.png") and not os.path.exists("new.png")
    assert run(*again, "--erase-others").exit_code == 0
    assert site.verify(OTHER, badge="new.png") and not site.verify(PROBE, badge="old.png")
    assert [one.number for one in site.badges("Ana")] == [2]


def test_enrolling_again_under_another_label_never_leaves_a_lost_badge_working(finger_site):
    finger_site.enroll("Ana", LOOP, which="right-index", badge="lost.png", allow_similar=True)
    again = {"which": "left-index", "pin": PIN, "replace": True, "allow_similar": True}
    assert refusal(finger_site.enroll, "Ana", WHORL, **again) == "would_erase"
    finger_site.enroll("Ana", WHORL, erase_others=True, **again)
    assert not finger_site.verify(PROBE, badge="lost.png")


def test_replacing_keeps_a_remote_login_unless_its_loss_is_confirmed(site):
    badge = site.enroll("Ana", LOOP, badge=True, login=True).badge_text
    assert refusal(site.enroll, "Ana", LOOP, with_badge=badge, replace=True) == "would_drop_login"
    site.enroll("Ana", LOOP, with_badge=badge, replace=True, login=True)
    assert site.prover(PROBE, badge=badge, verifier="v").identity


def test_one_finger_or_pin_is_removed_alone(finger_site, run):
    site, options = finger_site, {"allow_similar": True}
    site.enroll("Ana", LOOP, which="right-index", badge="ana.png", **options)
    site.enroll("Ana", WHORL, which="left-index", with_badge="ana.png", **options)
    site.enroll("Ana", ARCH, which="left-thumb", pin=PIN, **options)
    assert (
        "left-index, left-thumb, pin, right-index"
        in run("person", "remove", "Ana", "finger").stderr
    )
    run("person", "remove", "Ana", "PIN")
    run("person", "remove", "Ana", "right-index")
    assert site.person_view("Ana").ways_in() == ["left-index + badge"]
    assert site.verify(OTHER, badge="ana.png") and not site.verify(PROBE, badge="ana.png")
    assert site.remove_credential("Ana", "finger").badges == (1,)


def test_an_employee_id_enrols_that_employee(site, run):
    site.add_person("Orla Finch", employee_id="1001")
    assert "Enrolled Orla Finch" in run("enroll", "1001", *LOOP, "--badge", "b.png").stdout
    assert fleet.names(site) == ["Orla Finch"]


def test_a_name_that_is_someone_elses_employee_id_is_ambiguous(site):
    site.add_person("1001")
    site.add_person("Orla Finch", employee_id="1001")
    assert refusal(site.offboard, "1001") == "ambiguous_person"


def test_the_operator_hears_before_saving_that_duplicates_cannot_be_found(site):
    heard = []
    site.enroll("Ana", LOOP, badge=True, prompt=heard.append)
    assert heard == []
    site.enroll("Bo", WHORL, badge=True, prompt=lambda _: heard.append(fleet.names(site)))
    assert heard == [["Ana"]]


def test_a_card_says_who_and_the_finger_confirms_it(finger_site):
    site, ask = finger_site, finger_site.device.authenticator
    assert refusal(site.enroll, "loop", LOOP, card_first=True, replace=True) == "no_card"
    site.set_person("loop", card="7300", card_alone=True)
    (warning,) = site.enroll("loop", LOOP, card_first=True, replace=True).warnings
    assert warning.reason == "card_not_alone"
    assert site.verify(PROBE, name="loop") and not site.verify(PROBE)
    claim, matcher = ask.present_card("7300").claim, site.matcher()

    def outcome(file):
        samples = present(EncoderVersions(matcher), [file], enrolling=False).samples
        return ask.present_samples({matcher: samples}, claim)

    assert outcome(PROBE).person.name == "loop" and outcome(OTHER) == Failed("not_recognised")
    site.set_person("loop", card="7301")
    assert outcome(PROBE) == Failed("unknown_card")


def test_a_damaged_index_of_badges_is_reported_and_repaired(site):
    badge = site.enroll("Ana", LOOP, badge=True).badge_text
    with site.store.transaction(write=True) as connection:
        connection.execute("DELETE FROM badge_tags")
    assert not site.verify(PROBE, badge=badge) and not site.doctor()
    assert site.doctor(repair=True) and site.verify(PROBE, badge=badge)
