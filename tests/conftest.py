import json
import os
import shutil
import uuid

import pytest
from click.testing import CliRunner

from hushgate import Site
from hushgate.cli import main
from hushgate.crypto.custody.key_file_locks import DriveLock
from hushgate.support.paths import environment
from tests import fleet
from tests.shortcuts import SHORTCUTS
from tests.support import FACE_PEOPLE, FINGERS, ShiftedClock, SyntheticSite, copy_site, shared
from tests.workstation import export, train, write_glyphs


@pytest.fixture(scope="session", autouse=True)
def _state_homes(tmp_path_factory):
    """Keeps the key files of sites that outlive a test."""
    folder = tmp_path_factory.mktemp("state")
    with environment(XDG_STATE_HOME=folder / "session"):
        yield folder


@pytest.fixture(autouse=True)
def key_folder(_state_homes, monkeypatch):
    """Where this test's key files go. Not in tmp_path, which some tests make a site."""
    monkeypatch.setenv("XDG_STATE_HOME", str(home := _state_homes / uuid.uuid4().hex))
    return home / "hushgate"


@pytest.fixture(autouse=True)
def _away_from_the_users_own_site(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "user-data"))
    monkeypatch.delenv("HUSHGATE_SITE", raising=False)
    # No such scheme exists, so a download fails without touching the network.
    monkeypatch.setenv("HUSHGATE_MIRROR", "none://mirror")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _shortcuts(request, monkeypatch):
    if not request.node.get_closest_marker("no_shortcuts"):
        for shortcut in SHORTCUTS:
            monkeypatch.setattr(*shortcut)


@pytest.fixture(scope="session")
def face_models():
    return shared("models/face")


@pytest.fixture(scope="session")
def lfw():
    return shared("data/faces/lfw")


@pytest.fixture(scope="session")
def people(lfw):
    """The first few of LFW, as (name, enrolment photos, probe photos)."""
    return [
        (folder.name, sorted(folder.iterdir()), sorted((lfw / "probe" / folder.name).iterdir()))
        for folder in sorted((lfw / "enrol").iterdir())[: FACE_PEOPLE + 4]
    ]


@pytest.fixture(scope="session")
def stranger(lfw):
    return min((lfw / "strangers").iterdir())


@pytest.fixture(scope="session")
def _face_site(tmp_path_factory, face_models, people):
    with Site.init(
        tmp_path_factory.mktemp("faces"), modality="face", walk_up=True, models=face_models
    ) as site:
        # The key chooses the subsets, so a random one would flip photos that are near a threshold.
        site.store.set_hashing_keys(dict.fromkeys(site.store.hashing_keys(), bytes(range(32))))
    with Site(site.folder) as site:
        for name, photos, _ in people[:FACE_PEOPLE]:
            site.enroll(name, photos)
    return site.folder


@pytest.fixture
def face_site(_face_site, tmp_path):
    """A site of its own, with the first FACE_PEOPLE enrolled."""
    with Site(copy_site(_face_site, tmp_path / "site")) as site:
        yield site


@pytest.fixture(scope="session")
def _finger_site(tmp_path_factory):
    with Site.init(tmp_path_factory.mktemp("fingers"), modality="finger", walk_up=True) as site:
        assert all(site.enroll_from_dir(FINGERS / "enrol"))
    return site.folder


@pytest.fixture
def finger_site(_finger_site, tmp_path):
    """A site of its own, with the recorded fingers arch, tented-arch, loop and whorl enrolled."""
    with Site(copy_site(_finger_site, tmp_path / "site")) as site:
        yield site


@pytest.fixture(scope="session")
def glyph_run(tmp_path_factory):
    """A tiny DPN, trained on glyphs 0 to 199."""
    folder = tmp_path_factory.mktemp("glyphs")
    write_glyphs(folder / "data", range(200))
    assert train(f"dpn {folder}/data --out {folder}/run --episodes 60 --ways 16").exit_code == 0
    return folder / "run"


@pytest.fixture(scope="session")
def _glyph_bundle(glyph_run):
    folder = glyph_run.parent
    assert export(f"{glyph_run} --out {folder}/bundle --key {folder}/key").exit_code == 0
    return folder / "bundle"


@pytest.fixture
def glyph_bundle(_glyph_bundle, tmp_path):
    return shutil.copytree(_glyph_bundle, tmp_path / "bundle")


@pytest.fixture
def synthetic_site(tmp_path):
    site = SyntheticSite.create(tmp_path / "site")
    yield site
    site.store.close()


@pytest.fixture
def kiosk(tmp_path):
    """Ana and Bo, with synthetic codes 1 and 2."""
    with Site.init(
        tmp_path / "site", modality="finger", walk_up=True, clock=ShiftedClock()
    ) as site:
        fleet.enrol(site, "Ana", 1)
        fleet.enrol(site, "Bo", 2)
        yield site


@pytest.fixture
def stick(tmp_path):
    (tmp_path / "stick").mkdir()
    return tmp_path / "stick"


@pytest.fixture
def front(kiosk, stick):
    """The kiosk's gate, up to date."""
    with fleet.pair(kiosk, "front", stick) as gate:
        yield gate


@pytest.fixture
def drive(tmp_path, monkeypatch):
    """A folder that is taken to be on another file system."""
    monkeypatch.setattr(DriveLock, "shares_file_system", lambda *_: False)
    (tmp_path / "drive").mkdir()
    return tmp_path / "drive"


@pytest.fixture
def keypad(tmp_path):
    os.mkfifo(tmp_path / "keys")
    with open(tmp_path / "keys", "r+b", buffering=0) as pipe:
        yield pipe


@pytest.fixture
def run(tmp_path):
    """Runs the command line on tmp_path/site."""

    def invoke(*arguments, site="site", **options):
        words = ["--site", *map(str, (tmp_path / site, *arguments))]
        result = CliRunner().invoke(main, words, catch_exceptions=False, **options)
        if "--json" in arguments:
            result.lines = [json.loads(line) for line in result.stdout.splitlines()]
        return result

    return invoke
