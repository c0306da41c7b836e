import csv
from pathlib import Path

import cv2
import pytest

from tests.simulators.doorway import configure
from tests.support import FINGERS, grey, shared
from tests.workstation import clinic, export, train, write_csv

TABLE = ("--good", "good", "--bad", "bad", "--out", "t.csv")


def dimmed(path):
    return grey(path) // 3


def write_captures(photos):
    for verdict, change in (("good", grey), ("bad", dimmed)):
        Path(verdict).mkdir()
        for number, photo in enumerate(photos):
            cv2.imwrite(f"{verdict}/ana{number}.png", change(photo))


def install_check(run):
    assert run("capture-check", "table", *TABLE).exit_code == 0
    assert train("mps t.csv --target capture --out run --steps 200 --pieces 1").exit_code == 0
    assert export("run --out check").exit_code == 0
    assert run("capture-check", "install", "check").exit_code == 0


def reasons(run, *files):
    return [line["reason"] for line in run("verify", "--each", "--json", *files).lines]


def test_a_trained_check_decides_unusable_and_nobody_enrols_again(face_site, people, lfw, run):
    write_captures(sorted((lfw / "strangers").iterdir())[:30])
    photo = people[0][1][0]
    cv2.imwrite("dim.png", dimmed(photo))
    assert reasons(run, photo, "dim.png") == ["recognised", "recognised"]
    install_check(run)
    assert "ana" not in Path("t.csv").read_text()
    assert reasons(run, photo, "dim.png") == ["recognised", "poor_capture"]
    Path("check/mps.onnx").write_bytes(b"")
    assert run("verify", photo).exit_code == 4
    assert run("capture-check", "remove").exit_code == 0
    assert reasons(run, "dim.png") == ["recognised"]


@pytest.mark.slow
def test_a_check_for_prints(finger_site, run):
    write_captures(sorted({*FINGERS.rglob("*.png")} - {*FINGERS.glob("probe/loop-*")}))
    install_check(run)
    cv2.imwrite("dim.png", dimmed(FINGERS / "probe/loop-1.png"))
    assert reasons(run, FINGERS / "probe/loop-1.png", "dim.png") == ["recognised", "poor_capture"]


def test_the_table_has_liveness_where_the_site_has_a_model(face_site, run):
    configure(face_site.folder, gate={"liveness": str(shared("models/liveness"))})
    for verdict, photos in (("good", "live"), ("bad", "spoof")):
        Path(verdict).symlink_to(shared(f"data/liveness/{photos}"))
    run("capture-check", "table", *TABLE)
    rows = csv.DictReader(Path("t.csv").read_text().splitlines())
    scores = {row["capture"]: float(row["liveness"]) for row in rows}
    assert scores["bad"] < 0.5 < scores["good"]


def test_another_table_model_is_refused(finger_site, run):
    train(f"mps {write_csv('a.csv', clinic())} --target outcome --out run --steps 1")
    export("run --out other")
    assert "not a capture check" in run("capture-check", "install", "other").output
    assert "signer" not in (finger_site.folder / "site.toml").read_text()
