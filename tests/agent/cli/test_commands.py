import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hushgate import Site, __version__
from tests.support import FACE_PEOPLE


@pytest.mark.slow
@pytest.mark.parametrize(
    "words", [["list"], ["door", "status"], ["log"], ["roster", "staff.csv", "--add"]]
)
def test_a_command_with_no_sample_loads_no_image_or_model_library(kiosk, words):
    Path("staff.csv").write_text("name\nCy\n")
    program = (
        "import atexit, sys; from hushgate.cli import main; "
        "atexit.register(lambda: print({'cv2', 'onnxruntime', 'PIL'} & {*sys.modules})); main()"
    )
    command = [sys.executable, "-c", program, "--site", kiosk.folder, *words]
    assert subprocess.check_output(command, text=True).endswith("set()\n")


def test_the_main_job(run, face_models, people, stranger, tmp_path):
    (name, photos, probes), other = people[:2]
    assert run("init", "--modality", "face", "--walk-up", "--models", face_models).exit_code == 0
    assert run("verify", probes[0]).exit_code == 1
    assert run("enrol", "Zoe\u0308 O'Brien", *photos).exit_code == 0
    assert run("enroll", other[0], other[1][0].parent).exit_code == 0

    match = run("verify", "--json", probes[0])
    assert match.exit_code == 0
    assert match.lines[0].keys() == {
        "source",
        "decision",
        "person",
        "person_id",
        "reason",
        "message",
    }
    assert (match.lines[0]["source"], match.lines[0]["person"]) == (str(probes[0]), "Zoë O'Brien")
    assert run("verify", "--as", "zoë o'brien", *probes).exit_code == 0
    assert run("verify", "--as", other[0], probes[0]).exit_code == 1
    assert run("verify", "--as", name, probes[0]).exit_code == 2
    assert run("verify", stranger).exit_code == 1
    assert run("verify", "absent.jpg").exit_code == 3

    each = run("verify", "--each", "--json", stranger, "absent.jpg", probes[0].parent)
    assert each.exit_code == 0
    assert [line["decision"] for line in each.lines[:3]] == ["no_match", "unusable", "match"]
    assert [line["source"] for line in each.lines[2:]] == list(map(str, probes))

    assert [line["name"] for line in run("list", "--json").lines] == [other[0], "Zoë O'Brien"]
    assert run("revoke", "Zoë O'Brien").exit_code == 0
    assert run("revoke", "Zoë O'Brien").exit_code == 2
    assert run("verify", probes[0]).exit_code == 1
    assert len(run("list").stdout.splitlines()) == 1
    assert run("doctor").exit_code == 0


def test_duplicates_need_a_flag(run, face_site, people):
    name, _, probes = people[0]
    second_name = run("enroll", "other", *probes)
    assert (second_name.exit_code, name in second_name.stderr) == (5, True)
    same_name = run("enroll", name.upper(), *people[-1][1])
    assert (same_name.exit_code, "--replace" in same_name.stderr) == (5, True)
    assert run("enroll", "other", "--allow-similar", probes[0]).exit_code == 0

    before = face_site.person(people[1][0])
    assert run("enroll", before.name, "--replace", *people[-1][1]).exit_code == 0
    assert face_site.verify(people[-1][2][0]).person_id == before.id
    assert not face_site.verify(people[1][2][0])


def test_one_bad_person_does_not_stop_the_others(run, face_site, people, tmp_path):
    for folder, photos in {"a": [], "b\x1b[2J": people[-3][1], "c": people[-1][1]}.items():
        (tmp_path / "staff" / folder).mkdir(parents=True)
        (tmp_path / "staff" / folder / "notes.txt").write_text("starts on Monday")
        for photo in photos:
            shutil.copy(photo, tmp_path / "staff" / folder)
    result = run("enroll", "--from-dir", "staff", "--json", color=True)
    assert result.exit_code == 3
    assert [line["reason"] for line in result.lines] == ["unreadable", "bad_name", "enrolled"]
    assert "Skipped staff/c/notes.txt" in result.stderr
    assert "\x1b" not in result.output
    assert face_site.verify(people[-1][2][0]).person == "c"


def test_a_mistyped_file_enrols_nobody(run, face_site, people):
    result = run("enroll", "new", *people[-1][1], "absent.jpg")
    assert (result.exit_code, "absent.jpg" in result.stderr) == (3, True)
    assert len(face_site.list()) == FACE_PEOPLE


def test_four_enrolments_of_one_face_at_once_leave_one(face_site, people):
    command = [sys.executable, "-m", "hushgate", "--site", face_site.folder, "enroll"]
    racers = [subprocess.Popen([*command, name, *people[-1][1]]) for name in "abcd"]
    assert sorted(racer.wait() for racer in racers) == [0, 5, 5, 5]
    assert len(face_site.list()) == FACE_PEOPLE + 1
    assert face_site.doctor()


def test_calibrate_changes_the_threshold_only_with_apply(run, face_site, people, tmp_path):
    for name, photos, probes in people:
        (tmp_path / "own" / name).mkdir(parents=True)
        for photo in photos + probes:
            shutil.copy(photo, tmp_path / "own" / name)
    settings = face_site.folder / "site.toml"
    settings.write_text(f"# The front door.\n{settings.read_text()}")
    run("list")  # Any command keeps a copy of edited settings.
    before = {path: path.read_bytes() for path in face_site.folder.iterdir()}
    assert "recognised" in run("calibrate", "own").stdout
    assert "<svg" in (tmp_path / "hushgate-calibration.svg").read_text()
    assert before == {path: path.read_bytes() for path in face_site.folder.iterdir()}

    (measured,) = run("calibrate", "own", "--apply", "--json").lines
    assert measured["comparisons"] == measured["probes"] * (len(people) - 1)
    assert run("doctor", "--json").lines[0]["expectations"] == [measured["expectation"]]
    assert settings.read_text().startswith("# The front door.")
    assert run("calibrate", "own", "--apply").exit_code == 0
    assert run("verify", people[0][2][0]).exit_code == 0
    for folder in sorted((tmp_path / "own").iterdir())[2:]:
        shutil.rmtree(folder)
    assert run("calibrate", "own").exit_code == 3


def test_an_unknown_encoder_is_uncalibrated_and_cautious(run, face_models, tmp_path):
    models = shutil.copytree(face_models, tmp_path / "models", copy_function=shutil.copyfile)
    run("init", "--modality", "face", "--walk-up", "--models", models)
    (known,) = run("doctor", "--json").lines[0]["expectations"]
    (models / "face.toml").write_text((models / "face.toml").read_text().replace("58.395", "58"))
    assert run("init", "--modality", "face", "--walk-up", "--models", models).exit_code == 0
    (unknown,) = run("doctor", "--json").lines[0]["expectations"]
    assert (known["calibrated"], unknown["calibrated"]) == (True, False)
    assert unknown["threshold"] > known["threshold"]
    assert "uncalibrated" in run("doctor").stdout


@pytest.mark.parametrize(
    "arguments",
    [["enroll"], ["enroll", "name"], ["enroll", "a", "--from-dir", "."], ["verify"], ["init"]],
)
def test_usage_errors(run, arguments):
    assert run(*arguments).exit_code == 2


def test_version_and_missing_site(run):
    assert run("--version").stdout == f"hushgate {__version__}\n"
    result = run("list")
    assert (result.exit_code, "hushgate init" in result.stderr) == (4, True)


def test_the_site_comes_from_the_environment(face_site, monkeypatch):
    monkeypatch.setenv("HUSHGATE_SITE", str(face_site.folder))
    output = subprocess.check_output([sys.executable, "-m", "hushgate", "list", "--json"])
    assert len([json.loads(line) for line in output.splitlines()]) == FACE_PEOPLE


def test_an_unexpected_fault_is_not_no_match_and_quotes_nothing(run, face_site, monkeypatch):
    def fail(*arguments, **options):
        raise ValueError("[0.123, 0.456]")

    monkeypatch.setattr(Site, "verify", fail)
    result = run("verify", "photo.jpg")
    assert (result.exit_code, "0.123" in result.output) == (4, False)
