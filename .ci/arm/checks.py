# ruff: noqa: T201
"""The x86 half of `.ci/check-arm`: it is the kiosk, and starts each step on the emulated Pi."""

import os
import shutil
import signal
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import pillow_heif
import tomlkit
from machine import CHECKOUT, PI_5, Machine
from PIL import Image

from hushgate import Site
from hushgate.support.formats import CIPHERS

ON_THE_PI = Path(__file__).with_name("on_the_pi.py")
DATA = Path(os.environ["HUSHGATE_DATA"])
FINGERS = CHECKOUT / "tests/fixtures/fingers"
BADGE_SIDE = 130


def instructions_that_a_pi_4_lacks_are_illegal(pi: Machine) -> None:
    found = pi.python(ON_THE_PI, "illegal_instructions").splitlines()[-1]
    assert found == "Illegal: aes pmull sha1 sha2 lse rdm rcpc dotprod fp16", found
    # So each is a real instruction, and not just a bad word.
    assert pi.python(ON_THE_PI, "illegal_instructions", processor=PI_5).split() == ["Illegal:"]


def the_demo(pi: Machine) -> None:
    assert "Recognised Chidi" in pi.python("-m", "hushgate", "demo")


def known_answers_and_native_libraries(pi: Machine) -> None:
    Path("pictures").mkdir()
    picture = Image.open(FINGERS / "probe/loop-1.png").convert("RGB")
    for kind in ("png", "jpg", "webp", "tif"):
        picture.save(f"pictures/print.{kind}")
    pillow_heif.from_pillow(picture).save("pictures/print.heic")
    pi.python(ON_THE_PI, "known_answers", "native_modules", "pictures", "panel", "gpio")


def format_2_is_refused_until_migrated_elsewhere(pi: Machine) -> None:
    site = shutil.copytree(CHECKOUT / "tests/fixtures/formats/2/kiosk", Path("format-2"))
    for path in (site, *site.iterdir()):  # Git keeps no permissions.
        path.chmod(0o700)
    before = {path: path.read_bytes() for path in site.iterdir()}
    listing = ("-m", "hushgate", "--site", site, "list")
    assert "needs AES instructions that this processor lacks" in pi.python(*listing, status=4)
    assert {path: path.read_bytes() for path in before} == before

    # The control: without that refusal, the real wheel's AEGIS kills the process.
    shutil.copytree(site, "unguarded")
    pi.python(ON_THE_PI, "open_format_2_unguarded", status=-signal.SIGILL)

    assert "Walk-up" in pi.python(*listing, processor=PI_5)
    assert "Walk-up" in pi.python(*listing)


def an_x86_kiosks_people_pass_an_arm_gate(pi: Machine) -> None:
    faces = DATA / "data/faces/nuaa/live"
    enrolment, visit = sorted((faces / "0001").iterdir())[:2]
    Site.init("kiosk", modality="finger").close()
    models = {"models": DATA / "models/sface", "liveness": DATA / "models/minivision"}
    with Site.init("kiosk", modality="face", **models) as kiosk:
        kiosk.enroll("Ana", sorted(enrolment.iterdir())[::5], modality="face", badge="ana.png")
        kiosk.enroll("Bo", FINGERS / "enrol/loop", modality="finger", badge="bo.png")
        shutil.copy(max(faces.glob("*/*/*")), "stranger.jpg")
        _film_badges(sorted(visit.iterdir())[:3])

        Path("stick").mkdir()
        kiosk.invite("front", "stick")
        kiosk.pair("stick", pi.python(ON_THE_PI, "join").splitlines()[-1])
        Path("confirmation").write_text(kiosk.confirmation_code("front"))
        settings = tomlkit.parse(Path("gate/site.toml").read_text())
        settings.setdefault("door", {})["relay"] = {"pin": 17, "pulse_seconds": 0.05}
        Path("gate/site.toml").write_text(tomlkit.dumps(settings))
        pi.python(ON_THE_PI, "serve_the_door")

        assert all(kiosk.sync("stick")) and kiosk.gates()[0].up_to_date
        names = {one.person.id: one.person.name for one in kiosk.list()}
        granted = [names[one.person_id] for one in kiosk.events.read() if one.kind == "granted"]
        assert granted == ["Ana", "Bo"], granted
    # The other way round: x86 reads the pages that ARM encrypted.
    with Site("gate") as gate:
        assert CIPHERS[gate.settings.format].pragmas["cipher"] == "chacha20"
        touch = FINGERS / "probe/loop-2.png"
        assert gate.verify(touch, modality="finger", badge="bo.png").person == "Bo"


def _film_badges(faces: list[Path]) -> None:
    """Ana holds her badge beside her face. Then only Bo's badge is in view."""
    shots = [(cv2.imread(str(face)), "ana.png") for face in faces]
    shots += [(shots[0][0] * 0 + 120, "bo.png")]
    clip = cv2.VideoWriter("door.avi", cv2.VideoWriter.fourcc(*"HFYU"), 15, (640, 480))
    for frame, name in shots:
        badge = cv2.imread(name)
        square, size = badge[: badge.shape[1]], (BADGE_SIDE, BADGE_SIDE)
        frame[-BADGE_SIDE:, :BADGE_SIDE] = cv2.resize(square, size, interpolation=cv2.INTER_AREA)
        clip.write(frame)
    clip.release()


# The longest come first.
CHECKS = (
    an_x86_kiosks_people_pass_an_arm_gate,
    the_demo,
    known_answers_and_native_libraries,
    format_2_is_refused_until_migrated_elsewhere,
    instructions_that_a_pi_4_lacks_are_illegal,
)


def passes(pi: Machine, check: Callable[[Machine], None]) -> bool:
    began, problem = time.monotonic(), ""
    try:
        check(pi)
    except Exception:
        problem = f"\n{traceback.format_exc()}"
    verdict = "FAILED" if problem else "ok"
    print(f"{check.__name__}: {verdict}, {time.monotonic() - began:.0f} s{problem}", flush=True)
    return not problem


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = list(pool.map(partial(passes, Machine(Path(sys.argv[1]))), CHECKS))
    sys.exit(not all(results))
