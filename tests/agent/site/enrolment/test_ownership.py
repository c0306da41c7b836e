import numpy as np
import pytest

from hushgate import HushgateError, RefusedError, Site
from hushgate.encode.sampling import present
from tests.support import FINGERS, grey, shared

PIN = "471108"
LOOP, WHORL, ARCH = (
    sorted((FINGERS / "enrol" / name).iterdir()) for name in ("loop", "whorl", "arch")
)


@pytest.fixture
def site(tmp_path):
    with Site.init(tmp_path / "site", modality="finger", walk_up=True) as site:
        yield site


def probe(finger):
    return FINGERS / f"probe/{finger}-1.png"


def on_record(site, name="Ana"):
    return [one.finger for one in site.person_view(name).credentials]


def refusal(call, *arguments, **options):
    with pytest.raises(HushgateError) as caught:
        call(*arguments, **options)
    return caught.value


def test_added_samples_are_a_strangers(site, run):
    orla, stranger = (
        sorted(shared("data/fingers/CrossMatch").glob(f"{finger}_*"))
        for finger in ("012_3", "013_3")
    )
    assert run("enroll", "Orla Finch", *orla[:4]).exit_code == 0
    refused = run("person", "add-samples", "Orla Finch", *stranger[:4])
    assert refused.exit_code == 5 and "enroll --replace" in refused.stderr
    assert run("verify", stranger[4]).exit_code == 1
    assert run("person", "add-samples", "Orla Finch", *orla[4:]).exit_code == 0


@pytest.mark.parametrize("mode", ["walk-up", "badge", "pin", "card-first"])
def test_every_added_print_must_match_the_finger_that_it_joins(site, mode):
    site.add_person("Ana", card="4711")
    options = {"pin": {"pin": PIN}, "card-first": {"card_first": True}}.get(mode, {})
    first = {"badge": True} if mode == "badge" else options
    badge = site.enroll("Ana", LOOP[:2], which="left-index", **first).badge
    site.enroll("Ana", WHORL, which="right-index", with_badge=badge, **options)
    secret = {"badge": badge, "pin": options.get("pin"), "which": "left-index"}

    assert "do not match" in str(refusal(site.add_samples, "Ana", ARCH, **secret))
    assert "match Ana's right-index" in str(refusal(site.add_samples, "Ana", WHORL, **secret))
    mixed = refusal(site.add_samples, "Ana", [LOOP[2], ARCH[0]], **secret)
    assert str(ARCH[0]) in str(mixed) and str(LOOP[2]) not in str(mixed)
    assert on_record(site) == ["left-index", "right-index"]
    assert site.add_samples("Ana", LOOP[2], **secret).samples == 1


def test_a_badge_does_not_vouch_for_the_prints_that_join_a_finger(site):
    badge = site.enroll("Ana", LOOP[:2], which="left-index", badge=True).badge
    site.enroll("Ana", WHORL, which="right-index", with_badge=badge)
    for prints in WHORL, ARCH, [LOOP[2], ARCH[0]]:
        refused = refusal(site.enroll, "Ana", prints, which="left-index", with_badge=badge)
        assert refused.reason == "not_recognised"
    assert on_record(site) == ["left-index", "right-index"]


def test_nor_for_those_that_join_a_walk_up_finger(site):
    site.enroll("Ana", LOOP[:2], which="left-index")
    badge = site.enroll("Ana", WHORL, which="right-index", badge=True).badge
    options = {"which": "left-index", "with_badge": badge}
    assert refusal(site.enroll, "Ana", ARCH, **options).reason == "not_recognised"
    assert site.enroll("Ana", LOOP[2], **options)


def test_unnamed_prints_join_the_finger_that_they_match_or_show_as_a_further_one(site, run):
    site.enroll("Ana", LOOP[:2], badge="ana.png")
    said = run("enroll", "Ana", *WHORL[:2], "--with", "ana.png").stderr
    assert "finger-2" in said and "Nothing can check" not in said
    site.enroll("Ana", [WHORL[2], probe("whorl")], with_badge="ana.png")
    site.enroll("Ana", LOOP[2], with_badge="ana.png")
    assert on_record(site) == [None, "finger-2", "finger-2", None]
    mixed = refusal(site.enroll, "Ana", [*LOOP, *ARCH], with_badge="ana.png")
    assert mixed.reason == "several_fingers"
    assert site.verify(probe("whorl"), badge="ana.png")
    assert run("person", "remove", "Ana", "finger-2").exit_code == 0
    assert not site.verify(probe("whorl"), badge="ana.png")
    assert site.verify(probe("loop"), badge="ana.png")


def test_unlike_prints_need_a_name_each(site, run):
    refused = run("enroll", "Ana", *LOOP[:2], *WHORL[:2])
    assert refused.exit_code == 3 and "--which" in refused.stderr and not site.list()
    both = "--which", "left-index", "--which", "right-index"
    assert "can be sorted into 1" in run("enroll", "Ana", *LOOP, *both).stderr
    assert refusal(site.enroll, "Ana", LOOP, which=["left-index"] * 2).reason == "bad_finger"
    assert run("enroll", "Ana", *LOOP[:2], *WHORL[:2], *both).exit_code == 0
    site.remove_credential("Ana", "right-index")
    assert site.verify(probe("loop")) and not site.verify(probe("whorl"))


def test_a_folder_with_two_fingers_stops_nobody_else(site, tmp_path):
    for name, prints in {"Ana": LOOP + WHORL, "Bo": ARCH}.items():
        (tmp_path / "all" / name).mkdir(parents=True)
        for number, one in enumerate(prints):
            (tmp_path / "all" / name / f"{number}.png").write_bytes(one.read_bytes())
    ana, bo = site.enroll_from_dir(tmp_path / "all")
    assert ana.error.reason == "several_fingers" and bo


def test_a_partial_print_that_matches_none_of_a_clear_finger_is_left_out(site):
    own, other = (
        sorted(shared("data/fingers/CrossMatch").glob(f"{finger}_*"))
        for finger in ("012_3", "013_3")
    )
    partial = np.asarray(grey(other[0]))[140:340, 150:350]
    result = site.enroll("Ana", [*own[:3], partial], dpi=500)
    assert result.samples == 3 and [one.reason for one in result.skipped] == ["stray_print"]
    assert not site.verify(other[0])


def test_small_prints_of_different_skin_are_one_finger(site):
    whole = np.asarray(grey(shared("data/fingers/CrossMatch/012_3_1.tif")))
    parts = [whole[top : top + 160, 170:330] for top in (80, 240)]
    assert site.enroll("Ana", parts, dpi=500).samples == 2


def test_samples_are_not_saved_if_the_finger_was_replaced_meanwhile(site, monkeypatch):
    site.enroll("Ana", LOOP[:2])
    shown = {site.matcher(): present(site.matcher().encoder, LOOP[2:], enrolling=True)}
    code = site.matcher().encoder.enrolment_code

    def replacing(samples):
        monkeypatch.undo()
        site.enroll("Ana", WHORL, replace=True)
        return code(samples)

    monkeypatch.setattr(site.matcher().encoder, "enrolment_code", replacing)
    assert refusal(site.add_samples, "Ana", (), encoded=shown).reason == "changed_meanwhile"


def test_a_strangers_face_is_refused_alone_or_among_their_own(face_site, people, stranger):
    name, _, probes = people[0]
    for photos in [stranger], [probes[0], stranger]:
        with pytest.raises(RefusedError, match="match"):
            face_site.add_samples(name, photos)
    assert not face_site.verify(stranger)
    assert face_site.add_samples(name, probes[:2]).samples
