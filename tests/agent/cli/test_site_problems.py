import os
import shutil
from contextlib import closing

import apsw
import pytest

from tests.support import SyntheticSite, file_bytes, key_file


def foreign_database(folder):
    (folder / "store.sqlite").unlink()
    with closing(apsw.Connection(str(folder / "store.sqlite"))) as connection:
        connection.execute("CREATE TABLE recipes (name)")


def another_sites_store(folder):
    shutil.copy(SyntheticSite.create(folder.with_name("other")).path, folder)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


DAMAGE = {
    "truncated": lambda folder: os.truncate(folder / "store.sqlite", 100_000),
    "emptied": lambda folder: os.truncate(folder / "store.sqlite", 0),
    "missing": lambda folder: (folder / "store.sqlite").unlink(),
    "not sqlite": lambda folder: (folder / "store.sqlite").write_text("hello " * 1000),
    "foreign": foreign_database,
    "another site's": another_sites_store,
    "wrong key": lambda folder: key_file(folder).write_bytes(bytes(32)),
    "short key": lambda folder: os.truncate(key_file(folder), 16),
    "no key": lambda folder: key_file(folder).unlink(),
    "no seal": lambda folder: (folder / "site.sealed").unlink(),
    "bad settings, and no good ones": lambda folder: [
        (folder / name).write_text("format = = 1") for name in ("site.toml", "last-good.toml")
    ],
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_exit_4_and_nothing_is_replaced(run, face_site, face_models, people, damage):
    face_site.close()
    DAMAGE[damage](face_site.folder)
    before = file_bytes(face_site.folder)
    for arguments in (
        ["verify", people[0][2][0]],
        ["verify", "--each", "--json", people[0][2][0]],
        ["enroll", "new", *people[-1][1]],
        ["list"],
        ["revoke", people[0][0]],
        ["doctor", "--repair"],
        ["init", "--modality", "face", "--models", face_models],
    ):
        result = run(*arguments)
        assert (result.exit_code, "unexpected" in result.output) == (4, False), arguments
    assert file_bytes(face_site.folder) == before


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("stranger_rate =", "stranger_rat =", "stranger_rat"),
        ("= 0.0005", "= 1", "stranger_rate"),
        ('"everyday"', '"paper"', "site.toml"),
        ("scheme_version = ", "scheme_version = 9", "scheme_version"),
    ],
)
def test_a_mistake_in_the_settings_is_named(run, face_site, stranger, old, new, named):
    edit(face_site.folder / "site.toml", old, new)
    result = run("verify", stranger)
    assert (result.exit_code, named in result.stderr) == (4, True)


@pytest.mark.parametrize(
    "change",
    [
        lambda models: os.truncate(models / "mobilefacenet.onnx", 1000),
        lambda models: edit(models / "face.toml", '"RGB"', '"BGR"'),
        lambda models: (models / "face_detection_yunet_2023mar.onnx").unlink(),
    ],
)
def test_a_changed_model_is_exit_4_until_put_back(run, face_site, face_models, people, change):
    models = face_site.folder.with_name("models")
    models.mkdir()
    for path in face_models.iterdir():
        shutil.copyfile(path, models / path.name)
    key = (face_site.folder / "site.sealed").read_bytes()
    assert run("init", "--modality", "face", "--walk-up", "--models", models).exit_code == 0
    change(models)
    assert run("verify", people[0][2][0]).exit_code == run("doctor").exit_code == 4
    assert run("init", "--modality", "face", "--walk-up", "--models", models).exit_code == 4
    assert run("init", "--modality", "face", "--walk-up", "--models", face_models).exit_code == 0
    assert run("verify", people[0][2][0]).exit_code == 0
    assert (face_site.folder / "site.sealed").read_bytes() == key


def test_lost_settings_can_be_made_again(run, face_site, face_models, people):
    (face_site.folder / "site.toml").unlink()
    assert run("init", "--modality", "face", "--walk-up", "--models", face_models).exit_code == 0
    assert run("verify", people[0][2][0]).exit_code == 0


def test_doctor_reports_files_that_others_can_read(run, face_site):
    key_file(face_site.folder).chmod(0o644)
    result = run("doctor")
    assert (result.exit_code, str(key_file(face_site.folder)) in result.stdout) == (4, True)
