import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from hushgate import RefusedError, Site, SiteError, UsageError
from hushgate.cli.hints import explain
from hushgate.credentials.badge_pictures import Caption, badge_png, read_badge
from hushgate.credentials.badges import Badge
from hushgate.credentials.issuing import open_badge
from hushgate.records.modes import MODES, Factor, Mode, Stretching
from tests.support import FINGERS, site_bytes

PIN = "471108"


@pytest.fixture(params=[pytest.param("face", marks=pytest.mark.outside), "finger"])
def kit(request):
    """An empty site, and two people as (enrolment files, a later sample)."""
    if request.param == "face":
        models = request.getfixturevalue("face_models")
        pair = [(photos, later[0]) for _, photos, later in request.getfixturevalue("people")[:2]]
    else:
        models = None
        pair = [(FINGERS / f"enrol/{n}", FINGERS / f"probe/{n}-1.png") for n in ("loop", "whorl")]
    with Site.init("site", modality=request.param, walk_up=True, models=models) as site:
        yield site, *pair


@pytest.mark.slow
def test_a_badge_needs_its_holder_and_the_holder_their_badge(kit, run):
    site, (files, ana), (other_files, bo) = kit
    site.enroll("Ana", files, badge="ana.png")
    site.enroll("Bo", other_files, badge="bo.png")
    assert run("verify", "--badge", "ana.png", "--json", ana).lines[0]["person"] == "Ana"
    for words in (
        [ana],
        ["--as", "Ana", ana],
        ["--badge", "ana.png", bo],
        ["--badge", "bo.png", ana],
    ):
        assert run("verify", *words).exit_code == 1
    assert run("verify", "--badge", "ana.png").exit_code == 2
    assert run("verify", "--badge", "ana.png", "--as", "Bo", ana).exit_code == 1
    assert run("verify", "--badge", ana, ana).exit_code == 3
    badge = read_badge("ana.png")
    assert not site.verify(ana, badge=Badge(read_badge("bo.png").secret, site.person("Ana").id))
    stored = site_bytes(site.folder)
    assert badge.secret not in stored and badge.secret.hex().encode() not in stored.lower()


@pytest.mark.slow
def test_reissuing_or_revoking_kills_the_old_badge(kit):
    site, (files, ana), _ = kit
    site.enroll("Ana", files, badge="old.png")
    with pytest.raises(RefusedError):
        site.enroll("Ana", files, badge="new.png")
    assert not Path("new.png").exists()
    site.enroll("Ana", files, badge="new.png", replace=True)
    assert [bool(site.verify(ana, badge=one)) for one in ("old.png", "new.png")] == [False, True]
    site.enroll("Ana", files, replace=True, drop_protection=True)
    assert site.verify(ana) and not site.verify(ana, badge="new.png")
    site.revoke("Ana")
    assert site.verify(ana, badge="new.png").reason == "not_recognised"


def test_salted_records_are_unindexed_and_all_one_size(kit):
    site, (_, ana), (other_files, _) = kit
    site.enroll("Ana", ana, badge="ana.png")
    site.enroll("Bo", other_files, pin=PIN)
    ids = [id_ for one in site.store.people() for id_ in site.store.credentials_of(one)]
    anchors = [site.store.credential(id_)[1] for id_ in ids]
    assert {(len(one.digests), one.indexed) for one in anchors} == {
        (site.matcher().scheme.most_stored, 0)
    }
    assert site.doctor(repair=True)
    with pytest.raises(SiteError, match="cannot be recomputed"):
        Site.init("site", modality=site.matcher().modality, walk_up=True, preset="strict")


def test_a_badge_is_never_written_over_a_file_or_into_the_site(finger_site):
    Path("photo.png").write_bytes(b"mine")
    for place in ("photo.png", "site/badge.png", "nowhere/badge.png", "badge.jpg"):
        with pytest.raises(UsageError):
            finger_site.enroll("Ana", FINGERS / "probe/stranger-loop.png", badge=place)
    assert Path("photo.png").read_bytes() == b"mine"
    with pytest.raises(RefusedError, match="already enrolled as loop"):
        finger_site.enroll("Ana", FINGERS / "enrol/loop", badge="badge.png")


def test_badges_read_from_tilted_photos_and_with_plain_opencv():
    random = np.random.default_rng(0)
    for _ in range(8):
        badge = Badge(random.bytes(16))
        printed = Image.open(io.BytesIO(badge_png(badge, Caption("Ana"))))
        assert cv2.QRCodeDetector().detectAndDecode(np.asarray(printed))[0] == badge.text()
        photo = Image.new("L", (1600, 1200), 150)
        photo.paste(
            printed.rotate(random.uniform(0, 360), Image.BILINEAR, True, fillcolor=150), (300, 200)
        )
        assert read_badge(cv2.GaussianBlur(np.asarray(photo), (0, 0), 1.5)) == badge


@pytest.mark.slow
def test_a_pin_is_needed_and_guesses_are_delayed_across_restarts(kit, run):
    site, (files, ana), (_, bo) = kit
    files = files if isinstance(files, list) else [files]
    assert run("enroll", "Ana", *files, "--pin", input="4711\n").exit_code == 2
    assert run("enroll", "Ana", *files, "--pin", input=PIN + "\n").exit_code == 0

    def check(sample, pin):
        return run("verify", "--as", "Ana", "--json", sample, input=pin + "\n").lines[0]["reason"]

    assert not site.verify(ana) and not site.verify(ana, name="Ana")
    assert [check(bo, PIN), check(ana, PIN)] == ["not_recognised", "recognised"]
    assert [check(ana, "000000") for _ in range(5)] == ["not_recognised"] * 5
    assert check(ana, PIN) == "locked_out"
    assert PIN.encode() not in site_bytes(site.folder)


@pytest.mark.slow
def test_strict_needs_a_name_and_salts_each_person(kit):
    site, (files, ana), (_, bo) = kit
    with Site.init(
        "site", modality=site.matcher().modality, walk_up=True, preset="strict"
    ) as strict:
        strict.enroll("Ana", files)
        assert strict.verify(files, name="Ana") and not strict.verify(bo, name="Ana")
        assert len(strict.list()[0].credentials[0].salt) == 16
        with pytest.raises(UsageError) as unnamed:
            strict.verify(ana)
        assert "--as" in explain(unnamed.value)


def test_the_face_says_who_and_chooses_the_fingers_salt(face_site, people):
    (ana, _, (face, *_)), (_, _, (other_face, *_)) = people[:2]
    finger, other_finger = FINGERS / "probe/loop-1.png", FINGERS / "probe/whorl-1.png"
    with Site.init(face_site.folder, modality="finger", walk_up=True) as site:
        with pytest.raises(UsageError, match="needs Bo's face"):
            site.enroll("Bo", finger=FINGERS / "enrol/whorl", chosen_by_face=True)
        site.enroll(ana, finger=FINGERS / "enrol/loop", chosen_by_face=True)
        assert site.verify(face=face, finger=finger).person == ana
        assert site.verify(face=face).reason == "finger_needed"
        assert not site.verify(finger=finger)
        assert not site.verify(face=face, finger=other_finger)
        assert not site.verify(face=other_face, finger=finger)
        assert site.verify(face=other_face)


def test_the_stored_names_of_the_modes():
    assert list(MODES) == ["walk-up", "name", "chosen-by-face", "card-first", "pin", "badge"]


def test_a_new_mode_needs_only_its_row(finger_site, monkeypatch):
    mode = Mode("slow-badge", False, Factor.BADGE, Stretching(1, 2**20), survives_theft=True)
    monkeypatch.setitem(MODES, mode.name, mode)
    files, later = FINGERS / "enrol/loop", FINGERS / "probe/loop-1.png"
    made = finger_site.enroll("loop", files, badge=True, mode=mode.name, replace=True, login=True)
    assert [one.mode for one in finger_site.person_view("loop").credentials] == [mode.name]
    assert finger_site.verify(later, badge=made.badge) and not finger_site.verify(later)
    assert finger_site.prover(later, badge=made.badge, verifier="v") and finger_site.doctor()


def test_a_badge_as_bytes_touches_no_file_and_no_repr(finger_site, tmp_path):
    made = finger_site.enroll("Ana", FINGERS / "probe/stranger-loop.png", badge=True)
    assert open_badge(finger_site.store, read_badge(made.badge)).person == made.person
    assert not list(tmp_path.rglob("*.png")) and "PNG" not in repr(made)
    assert made.badge_text not in repr(made)
    with pytest.raises(UsageError, match="no mode"):
        finger_site.enroll("Bo", FINGERS / "enrol/loop", badge=True, mode="pin")


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM credentials WHERE instr(record, 'chosen-by-face')",
        "UPDATE credentials SET record = replace(record, 'chosen-by-face', 'name')",
    ],
)
def test_a_lost_or_edited_finger_never_lets_the_face_in_alone(face_site, people, damage):
    name, photos, (face, *_) = people[0]
    with Site.init(face_site.folder, modality="finger", walk_up=True) as site:
        site.enroll(name, finger=FINGERS / "enrol/loop", chosen_by_face=True)
        with site.store.transaction(write=True) as connection:
            connection.execute(damage)
        assert site.verify(face=face).reason == "finger_needed"
        site.enroll(name, face=photos, replace=True)
        assert site.verify(face=face).reason == "finger_needed"
        site.enroll(name, finger=FINGERS / "enrol/loop", replace=True)
        assert site.verify(face=face)
