import shutil

import pytest

from hushgate import RefusedError, Site
from hushgate.diagnostics.doctor import expect
from tests.fleet import pair, round_trip, set_tables
from tests.simulators.doorway import Feed, RunningGate, view, wait_for
from tests.support import FINGERS, grey


@pytest.fixture
def other_models(face_models, tmp_path):
    """Swapping the colour channels makes another encoder."""
    described = shutil.copytree(face_models, tmp_path / "other") / "face.toml"
    described.chmod(0o600)
    text = described.read_text()
    described.write_text(
        text.replace('"RGB"', '"BGR"') if '"RGB"' in text else text.replace('"BGR"', '"RGB"')
    )
    return described.parent


def test_old_and_new_encoders_work_side_by_side(face_site, other_models, people, run, stranger):
    site, old = face_site, face_site.matcher().settings.hash
    (ana, photos, probes), (bo, bos_photos, bos_probes) = people[:2]
    site.enroll(bo, bos_photos, badge="bo.png", replace=True)
    assert (
        "--migrate"
        in run("init", "--modality", "face", "--walk-up", "--models", other_models).stderr
    )
    assert run("init", "--modality", "face", "--models", other_models, "--migrate").exit_code == 0
    assert site.matcher().settings.hash != old
    with pytest.raises(RefusedError, match="already enrolled"):
        site.enroll("Again", photos)
    site.enroll(ana, photos, replace=True)
    assert site.verify(probes[0]).person == ana and not site.verify(stranger)
    assert site.verify(people[2][2][0]).person == people[2][0]
    assert site.verify(bos_probes[0], badge="bo.png") and not site.verify(probes[0], badge="bo.png")
    assert {one.searchable() for one in site.device.config.matchers_in_use()} == {3}
    remaining = run("doctor", "--json").lines[0]["remaining"]
    assert [one["person"] for one in remaining] == [name for name, _, _ in people[1:4]]
    assert bo in run("doctor").stdout

    for name, _, _ in people[1:4]:
        site.revoke(name)
    assert site.doctor().remaining == () and len(site.device.config.matchers_in_use()) == 1
    run("init", "--modality", "face", "--migrate")
    assert old not in (site.folder / "site.toml").read_text() and site.verify(probes[0])


def test_a_running_gate_is_sent_the_new_models(face_site, other_models, people, stick):
    front, camera = pair(face_site, "front", stick), Feed()
    with RunningGate(front.folder, camera, allow_photos=True) as gate:
        Site.init(face_site.folder, modality="face", models=other_models, migrate=True).close()
        face_site.enroll(*people[4][:2])
        round_trip(face_site, front)
        wait_for(lambda: len(gate.site.settings.encoders) == 2)
        # The new encoder is uncalibrated and so cautious: its person shows an enrolled photo.
        for admitted, photo in enumerate((people[0][2][0], people[4][1][0]), 1):
            camera.hold(view(photo), until=lambda n=admitted: gate.decisions.count("face") == n)
    assert len(list((front.folder / "models").iterdir())) == 2
    for name, _, _ in people[:4]:
        face_site.revoke(name)
    round_trip(face_site, front)
    assert len(list((front.folder / "models").iterdir())) == 1 and front.doctor()


@pytest.mark.slow
def test_presets_stand_side_by_side_and_can_be_gone_back_to(finger_site):
    loop, whorl = (sorted((FINGERS / "enrol" / name).iterdir()) for name in ("loop", "whorl"))
    Site.init(finger_site.folder, modality="finger", preset="strict", migrate=True).close()
    finger_site.enroll("loop", loop[:2], replace=True)
    assert finger_site.verify(whorl[0]).person == "whorl"
    assert not finger_site.verify(loop[0]) and finger_site.verify(loop[0], name="loop")
    Site.init(finger_site.folder, modality="finger", preset="everyday", migrate=True).close()
    assert [one.person for one in finger_site.doctor().remaining] == ["loop"]
    assert finger_site.verify(loop[0], name="loop")


@pytest.mark.slow
def test_a_running_gate_follows_a_new_key_and_stops_when_out_of_date(finger_site, stick):
    front, reader = pair(finger_site, "front", stick), Feed("finger")
    pair(finger_site, "back", stick)
    loop = sorted((FINGERS / "enrol/loop").iterdir())
    with RunningGate(front.folder, reader) as gate:
        finger_site.unpair("back")
        finger_site.enroll("loop", loop, replace=True)
        round_trip(finger_site, front)
        shown = iter(range(1, 200))
        wait_for(lambda: reader.show(grey(loop[0])[next(shown) :]) or gate.pulses)
        set_tables(front, gate={"most_offline_hours": 1e-9})
        wait_for(lambda: "out_of_date" in gate.reasons("alarm"))
        reader.show(grey(loop[1]))
    assert gate.decisions[-2:] == ["finger", "out_of_date"]


def test_doctor_advises_badges_once_walk_up_would_be_poor(face_site):
    matcher = face_site.matcher()
    small, large = (expect(matcher, matcher.thresholds, size) for size in (100, 100_000))
    assert small.recognition_rate > 0.9 > large.recognition_rate
    assert small.advice is None and "Use badges" in large.advice
