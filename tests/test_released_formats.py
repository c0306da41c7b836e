"""What a released version wrote must open whole in every later one."""

import shutil
from pathlib import Path

import pytest

from hushgate import Badge, RefusedError, Site
from hushgate.credentials.keypad_codes import is_right_code
from hushgate.encode.bundle import check_bundle
from hushgate.matching.encoder_versions import newest_scheme
from hushgate.records.cards import clean_card
from hushgate.support.formats import FORMAT
from tests.fixtures.record_formats import CARD, PIN
from tests.fleet import PASSPHRASE, names
from tests.support import FINGERS, REPOSITORY

EVERYONE = ["Badge", "Keypad", "PIN", "Walk-up"]


@pytest.fixture(autouse=True, params=[1, 2, 3])
def version(request):
    return request.param


@pytest.fixture(autouse=True)
def _recorded(version, tmp_path, key_folder):
    shutil.copytree(REPOSITORY / f"tests/fixtures/formats/{version}", tmp_path, dirs_exist_ok=True)
    for path in tmp_path.rglob("*"):  # Git keeps no permissions.
        path.chmod(0o700)
    if version >= 3:
        shutil.move(tmp_path / "state/hushgate", key_folder)


def impression(name):
    """One that was not enrolled."""
    return sorted((FINGERS / "enrol" / name).iterdir())[2]


def check_whole(site, version):
    assert names(site) == sorted(EVERYONE + ["Card-first"] * (version >= 3))
    assert site.doctor() and site.events.check() == [] and site.settings.format == FORMAT
    assert site.verify(impression("loop")).person == "Walk-up"
    assert site.verify(impression("whorl"), badge="badge.png")
    assert site.verify(impression("arch"), name="PIN", pin=PIN)
    assert not site.verify(impression("tented-arch"))
    (holder,) = site.store.card_holders(clean_card("212:7041"))
    assert is_right_code(site.store.hashing_keys(), holder.code, PIN)
    if version >= 3:
        assert not site.verify(impression("whorl"), badge="cancelled-badge.png")
        assert site.device.authenticator.present_card(CARD).claim
        assert site.verify(impression("whorl"), name="Card-first")
        assert not site.verify(impression("loop"), name="Card-first")


def identifier(site):
    return site.prover(
        impression("whorl"), badge="badge.png", verifier="fixture"
    ).identity.identifier


@pytest.mark.slow
def test_the_kiosk_and_its_badge(version):
    with Site("kiosk") as site:
        check_whole(site, version)
        assert site.settings.walk_up and Path("kiosk/site.key").exists() == (version < 3)
        assert identifier(site) == Path("identifier").read_text()
        assert [one.reason for one in site.events.read(own=True)][-1] == "revoked"


def test_the_gate_and_its_update(version):
    with Site("gate-front") as gate, Site("kiosk") as kiosk:
        assert kiosk.sync("earlier-stick")[0].outcome == "applied"
        assert gate.verify(impression("tented-arch")).person == "Revoked"
        assert version < 3 or gate.verify(impression("whorl"), badge="cancelled-badge.png")
        assert all(gate.sync("stick")) and all(kiosk.sync("stick"))
        check_whole(gate, version)
        assert kiosk.gates()[0].up_to_date


@pytest.mark.slow
def test_the_kiosk_and_its_gate_take_up_the_newest_scheme(version):
    with Site.init("kiosk", modality="finger", migrate=True) as kiosk, Site("gate-front") as gate:
        assert kiosk.matcher().scheme == newest_scheme("finger", "everyday")
        check_whole(kiosk, version)
        assert identifier(kiosk) == Path("identifier").read_text()
        kiosk.enroll("Walk-up", sorted((FINGERS / "enrol/loop").iterdir())[:2], replace=True)
        assert all(gate.sync("stick") + kiosk.sync("stick") + gate.sync("stick"))
        check_whole(kiosk, version)
        check_whole(gate, version)


@pytest.mark.slow
def test_the_kiosk_and_its_gate_take_up_the_newest_finger_model(version, run):
    advice = "init --modality finger --default-models --migrate"
    assert advice in run("--site", "kiosk", "doctor").output
    assert run("--site", "kiosk", *advice.split()).exit_code == 0
    assert advice not in run("--site", "kiosk", "doctor").output
    with Site("kiosk") as kiosk, Site("gate-front") as gate:
        assert kiosk.matcher().settings.models == "bundled:finger-2"
        check_whole(kiosk, version)
        kiosk.enroll("Walk-up", sorted((FINGERS / "enrol/loop").iterdir())[:2], replace=True)
        assert all(gate.sync("stick") + kiosk.sync("stick") + gate.sync("stick"))
        check_whole(gate, version)


@pytest.mark.slow
@pytest.mark.parametrize("later", ["stick", "kiosk"])
def test_the_backup(version, later):
    restored = Site.restore("kiosk.backup", "new", PASSPHRASE, revocations_from=[later])
    assert (restored.revocations, restored.notes) == (1 if version < 3 else 2, ())
    with Site("new") as site:
        check_whole(site, version)
        assert identifier(site) == Path("identifier").read_text()


@pytest.mark.slow
def test_the_bundle_and_the_sealed_key(version):
    assert check_bundle(Path("sealed/bundle")).kind == "image"
    for secret in (
        {"passphrase": PASSPHRASE},
        {"recovery_code": Path("recovery-code").read_text()},
    ):
        with Site("sealed", **secret) as site:
            assert site.verify("scribble.png").person == "Scribble" and site.doctor()
            # Before format 3, 5% was every image model's default. Since then it is a choice.
            assert site.matcher().stranger_rate == (0.05 if version >= 3 else 0.0005)


@pytest.mark.parametrize("version", [1, 2])
def test_an_hg1_badge_vouches_for_a_new_one_and_can_be_cancelled():
    sample = impression("whorl")
    with Site("kiosk") as site:
        assert [one.number for one in site.badges("Badge")] == [1]
        stale = Badge(bytes(16), site.person("Badge").id)
        with pytest.raises(RefusedError, match="do not match"):
            site.enroll("Badge", sample, with_badge=stale, replace=True, login=True)
        phone = site.add_badge("Badge", "badge.png")
        assert site.verify(sample, badge=phone.badge) and site.verify(sample, badge="badge.png")
        site.cancel_badge("Badge", 1)
        assert site.verify(sample, badge=phone.badge) and not site.verify(sample, badge="badge.png")
