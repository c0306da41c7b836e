"""What a restore sets aside must not undo a later seal or rotation."""

import shutil
from pathlib import Path

import pytest

from hushgate import Site, SiteError
from hushgate.store.salvage import Salvage
from hushgate.support.sqlite import file_format
from tests.fleet import PASSPHRASE, enrol, names
from tests.support import REPOSITORY, file_bytes, key_file

STRONGER = "a passphrase that no backup has"


def said_of_set_aside(site):
    return [(one.ok, one.warning) for one in site.doctor().checks if "replaced-" in one.detail]


@pytest.mark.parametrize("custody", ["state", "file", "drive"])
def test_it_has_no_seal_of_its_own_and_follows_the_sites(kiosk, key_folder, drive, custody):
    kiosk.backup("saved", PASSPHRASE)
    kiosk.seal_key(custody, **({"drive": drive} if custody == "drive" else {}))
    enrol(kiosk, "Later", 3)
    aside = Path(Site.restore("saved", kiosk.folder, PASSPHRASE, replace=True).replaced)
    if custody == "drive":  # The backup is from before this seal, and must not undo it.
        assert Site.custody_of(kiosk.folder).kind == "passphrase" and not any(key_folder.iterdir())
    else:
        assert list(key_folder.iterdir()) == [key_file(kiosk.folder)]
    with Site(kiosk.folder, passphrase=PASSPHRASE) as site:
        site.seal_key("passphrase", passphrase=STRONGER)
        assert not said_of_set_aside(site)
    assert kiosk.key.secret not in file_bytes(kiosk.folder) and not (aside / "site.sealed").exists()
    with pytest.raises(SiteError, match="passphrase is wrong"):
        Site(aside, passphrase=PASSPHRASE)
    with Site(aside, passphrase=STRONGER) as site:
        assert "Later" in names(site) and site.doctor()


@pytest.mark.parametrize("custody", ["file", "passphrase", "state"])
def test_doctor_fails_for_one_that_an_earlier_release_left_until_a_seal(kiosk, tmp_path, custody):
    kiosk.seal_key(custody, **({"passphrase": PASSPHRASE} if custody == "passphrase" else {}))
    shutil.copytree(kiosk.folder, tmp_path / "copy")
    kiosk.seal_key("passphrase", passphrase=STRONGER)
    aside = shutil.move(tmp_path / "copy", kiosk.folder / "replaced-2025")
    assert said_of_set_aside(kiosk) == [(False, False)]
    kiosk.seal_key("passphrase", passphrase=STRONGER)
    assert not said_of_set_aside(kiosk) and kiosk.key.secret not in file_bytes(kiosk.folder)
    assert names(Site(aside, passphrase=STRONGER)) == ["Ana", "Bo"]


@pytest.mark.parametrize("is_damaged", [False, True])
def test_the_old_key_opens_nothing_there_after_a_rotation(kiosk, is_damaged):
    kiosk.backup("saved", PASSPHRASE)
    aside = Path(Site.restore("saved", kiosk.folder, PASSPHRASE, replace=True).replaced)
    if is_damaged:
        (aside / "state.json").write_text("worn out")
    with Site(kiosk.folder) as site:
        notes = site.rotate_key().notes
        site.rotate_key()
    assert any("are erased" in note for note in notes) == is_damaged
    if is_damaged:
        assert not list(aside.glob("*.sqlite"))
    else:
        assert names(Site(aside)) == ["Ana", "Bo"]
        with pytest.raises(SiteError):
            Salvage(aside / "store.sqlite", kiosk.key).hashing_keys()


def test_a_rotation_that_fails_leaves_it_open_to_the_site(kiosk):
    kiosk.backup("saved", PASSPHRASE)
    aside = Site.restore("saved", kiosk.folder, PASSPHRASE, replace=True).replaced
    with Site(kiosk.folder) as site, pytest.raises(ZeroDivisionError):
        site.rotate_key(show_code=lambda _: 1 / 0)
    assert names(Site(aside)) == ["Ana", "Bo"]


@pytest.mark.slow
@pytest.mark.parametrize("key", ["the site's", "another", "lost"])
def test_a_plain_store_of_format_1_does_not_outlive_a_rotation(kiosk, tmp_path, key):
    recorded = REPOSITORY / "tests/fixtures/formats/1/kiosk"
    folder = shutil.copytree(recorded, tmp_path / "old") if key == "the site's" else kiosk.folder
    aside = shutil.copytree(recorded, folder / "replaced-2025")
    if key == "lost":
        (aside / "site.key").unlink()
    with Site(folder) as site:
        assert (True, True) in said_of_set_aside(site)
        site.rotate_key()
        assert not said_of_set_aside(site)
    assert b"Walk-up" not in file_bytes(folder)
    assert (recorded / "site.key").read_bytes() not in file_bytes(folder)
    if key != "lost":
        assert file_format(aside / "store.sqlite") > 1 and "Walk-up" in names(Site(aside))
