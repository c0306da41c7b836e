"""Version 1 credentials go on working beside those of the newest scheme."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest

from hushgate import RefusedError, Site
from hushgate.rcph import SCHEMES
from tests.fleet import PASSPHRASE, pair, round_trip
from tests.support import FINGERS

PIN = "471108"
NEWEST = {"face": 2, "finger": 3}


@contextmanager
def before_the_upgrade():
    older = {key: scheme for key, scheme in SCHEMES.items() if scheme.version == 1}
    with mock.patch.dict(SCHEMES, older, clear=True):
        yield


@dataclass
class Kit:
    """Three people, each as enrolment files and a later sample."""

    modality: str
    models: Path | None
    people: list

    def old_site(self, preset=None):
        with before_the_upgrade():
            return Site.init(
                "site", modality=self.modality, walk_up=True, models=self.models, preset=preset
            )

    def migrate(self):
        Site.init("site", modality=self.modality, migrate=True).close()


@pytest.fixture
def faces(face_models, people):
    return Kit("face", face_models, [(photos, later[0]) for _, photos, later in people[:3]])


@pytest.fixture
def fingers():
    names = ("loop", "whorl", "arch")
    return Kit(
        "finger", None, [(FINGERS / "enrol" / n, FINGERS / f"probe/{n}-1.png") for n in names]
    )


@pytest.fixture(params=[pytest.param("faces", marks=pytest.mark.outside), "fingers"])
def kit(request):
    return request.getfixturevalue(request.param)


def versions(site, name):
    return sorted(
        one.scheme_version for one in site.store.credentials_of(site.person(name)).values()
    )


def enrol(site, name, files, mode, **options):
    """Return what `verify` then needs."""
    if mode == "badge":
        return {"badge": site.enroll(name, files, badge=True, login=True, **options).badge}
    site.enroll(name, files, pin=PIN if mode == "pin" else None, **options)
    return {"walk-up": {}, "pin": {"name": name, "pin": PIN}, "strict": {"name": name}}[mode]


@pytest.mark.slow
def test_only_migrate_changes_a_sites_version_and_doctor_says_so(kit, run):
    (files, later), modality = kit.people[0], kit.modality
    run(
        "init",
        "--modality",
        modality,
        "--walk-up",
        *["--models", kit.models] * bool(kit.models),
        site="new",
    )
    with Site("new") as new:
        assert new.matcher().scheme.version == NEWEST[modality]
    with kit.old_site() as site:
        site.enroll("Ana", files)
        assert (
            run("init", "--modality", modality, "--walk-up", "--preset", "everyday").exit_code == 0
        )
        assert [one.scheme_version for one in site.models()] == [1]
        advice = run("doctor")
        assert advice.exit_code == 0 and f"init --modality {modality} --migrate" in advice.stdout
        assert "still work" in run("init", "--modality", modality, "--migrate").stdout
        assert [one.scheme_version for one in site.models()] == [1, NEWEST[modality]]
        advice = run("doctor").stdout
        assert f"Ana  ({modality}: earlier scheme)" in advice and "--migrate" not in advice
        with pytest.raises(RefusedError, match="already enrolled as Ana"):
            site.enroll("Again", files)
        site.enroll("Ana", files, replace=True)
        assert versions(site, "Ana") == [NEWEST[modality]] and site.doctor().remaining == ()
        kit.migrate()
        assert [one.scheme_version for one in site.models()] == [NEWEST[modality]]
        assert site.verify(later).person == "Ana"


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["walk-up", "pin", "badge"])
def test_both_versions_work_at_the_kiosk_at_a_gate_and_after_a_restore(kit, mode, stick):
    check_side_by_side(kit, mode, stick)


@pytest.mark.slow
def test_both_versions_of_strict_fingers_work(fingers, stick):
    check_side_by_side(fingers, "strict", stick)


def check_side_by_side(kit, mode, stick):
    (anas, ana), (bos, bo), (_, stranger) = kit.people
    newest = 2 if mode == "strict" else NEWEST[kit.modality]
    with kit.old_site("strict" if mode == "strict" else None) as kiosk:
        claims = {"Ana": enrol(kiosk, "Ana", anas, mode)}
        gate = pair(kiosk, "front", stick)
        kit.migrate()
        claims["Bo"] = enrol(kiosk, "Bo", bos, mode)
        assert round_trip(kiosk, gate).people == 1
        kiosk.backup("backup", PASSPHRASE)
        Site.restore("backup", "restored", PASSPHRASE)
        with gate, Site("restored") as restored:
            for site in (kiosk, gate, restored):
                assert versions(site, "Ana") + versions(site, "Bo") == [1, newest] and site.doctor()
                for name, own, other in (("Ana", ana, bo), ("Bo", bo, ana)):
                    assert site.verify(own, **claims[name]).person == name
                    assert site.verify(own, **({"name": name} | claims[name])).person == name
                    assert not site.verify(other, **({"name": name} | claims[name]))
                assert not site.verify(stranger, **claims["Ana"])
            kiosk.revoke("Ana")
            round_trip(kiosk, gate)
            assert [one.person.name for one in gate.list()] == ["Bo"]
            assert gate.verify(bo, **claims["Bo"]) and gate.doctor()


@pytest.mark.slow
def test_a_login_keeps_its_identifier(kit):
    (anas, ana), (bos, bo), _ = kit.people

    def identifier(site, sample, claim):
        return site.prover(sample, verifier="example", **claim).identity.identifier

    with kit.old_site() as site:
        old = enrol(site, "Ana", anas, "badge")
        before = identifier(site, ana, old)
        kit.migrate()
        new = enrol(site, "Bo", bos, "badge")
        assert identifier(site, ana, old) == before != identifier(site, bo, new)
        site.add_samples("Ana", anas, **old)
        assert versions(site, "Ana") == [1, NEWEST[kit.modality]]
        assert identifier(site, ana, old) == before
        site.backup("backup", PASSPHRASE)
    Site.restore("backup", "restored", PASSPHRASE)
    with Site("restored") as restored:
        assert identifier(restored, ana, old) == before


@pytest.mark.parametrize("first", ["face", "finger"])
def test_a_face_chooses_a_finger_of_another_version(faces, fingers, first):
    (photos, photo), (prints, touch) = faces.people[0], fingers.people[0]
    faces.old_site().close()
    with fingers.old_site() as site:
        site.enroll("Ana", face=photos, finger=prints, chosen_by_face=True)
        for kit in sorted((faces, fingers), key=lambda one: one.modality != first):
            kit.migrate()
            assert site.verify(face=photo, finger=touch).person == "Ana"
            again = {"face": photos} if kit is faces else {"finger": prints, "chosen_by_face": True}
            site.enroll("Ana", replace=True, **again)
            assert site.verify(face=photo, finger=touch).person == "Ana"
            assert not site.verify(face=photo, finger=fingers.people[1][1])
            assert site.verify(face=photo).reason == "finger_needed"
        assert versions(site, "Ana") == sorted(NEWEST.values())


def test_a_gate_that_is_too_old_says_so_and_carries_on(fingers, stick, run):
    (anas, ana), (bos, bo), _ = fingers.people
    with fingers.old_site() as kiosk:
        kiosk.enroll("Ana", anas)
        with pair(kiosk, "front", stick) as gate:
            fingers.migrate()
            kiosk.enroll("Bo", bos)
            kiosk.sync(stick)
            with before_the_upgrade():
                refusal = run("sync", stick, site=gate.folder)
                assert gate.verify(ana).person == "Ana" and len(gate.list()) == 1
            assert refusal.exit_code == RefusedError.exit_code
            assert "finger/everyday/3" in refusal.output and "Upgrade" in refusal.output
            kiosk.sync(stick)
            assert [(one.up_to_date, one.fault) for one in kiosk.gates()] == [(False, "too_new")]
            assert all(gate.sync(stick)) and gate.verify(bo).person == "Bo"
