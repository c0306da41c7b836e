import fcntl
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import httpx
import numpy as np
import pytest
from PIL import Image

from hushgate.credentials.badge_pictures import read_badge
from hushgate.support.paths import WATCH_LOCK_FILE
from tests.console import RunningConsole
from tests.support import FINGERS

ARCH, STRANGER = FINGERS / "probe/arch-1.png", FINGERS / "probe/stranger-loop.png"
# The fault that the check must see: a body that passes through a file with no name.
SPOOLING = """
import tempfile
from starlette.requests import Request
read = Request.body
async def spooled(request):
    with tempfile.SpooledTemporaryFile(2**20) as file:
        file.write(body := await read(request))
    return body
Request.body = spooled
"""


@pytest.fixture
def console(finger_site):
    with RunningConsole(finger_site) as running:
        yield running


def test_each_decision_is_the_command_lines_line(console, run, tmp_path):
    (tmp_path / "notes.png").write_text("no picture")
    console.site.suspend("loop")
    decisions = []
    for file in ARCH, STRANGER, tmp_path / "notes.png", FINGERS / "probe/loop-1.png":
        response = console.client("desk").post("verify", content=file.read_bytes())
        (line,) = run("verify", file, "--json").lines
        assert (response.status_code, response.json()) == (200, line | {"source": "<memory>"})
        decisions.append(line["decision"])
    assert decisions == ["match", "no_match", "unusable", "denied"]


def test_the_content_type_is_ignored_and_a_path_is_never_opened(console):
    desk = console.client("desk")
    for kind in "application/json", "application/x-www-form-urlencoded", "multipart/form-data":
        response = desk.post("verify", content=ARCH.read_bytes(), headers={"Content-Type": kind})
        assert response.json()["person"] == "arch"
    for body in str(ARCH), "":
        assert desk.post("verify", content=body).json()["decision"] == "unusable"


def test_a_pin_goes_in_a_header_and_never_in_the_address(console):
    console.site.enroll("arch", FINGERS / "enrol/arch", pin="730518", replace=True)

    def ask(query, **headers):
        desk = console.client("desk")
        return desk.post(f"verify?{query}", content=ARCH.read_bytes(), headers=headers)

    assert ask("name=arch", **{"X-Hushgate-Pin": "730518"}).json()["decision"] == "match"
    assert ask("name=arch", **{"X-Hushgate-Pin": "730519"}).json()["decision"] == "no_match"
    refused = ask("name=arch&pin=730518")
    assert refused.status_code == 400
    assert "730518" not in refused.text
    assert ask("name=nobody").status_code == ask("door=nowhere").status_code == 404


def test_it_needs_the_desk_role_and_is_limited_in_rate(console):
    assert console.client().post("verify").status_code == 401
    assert console.client("viewer").post("verify").status_code == 403
    desk = console.client("desk")
    statuses = [desk.post("verify").status_code for _ in range(121)]
    assert statuses[:60] == [200] * 60
    assert 429 in statuses


def test_a_badge_goes_in_a_header(console):
    enrolment = console.site.enroll("arch", FINGERS / "enrol/arch", badge=True, replace=True)
    desk, picture = console.client("desk"), ARCH.read_bytes()
    assert desk.post("verify", content=picture).json()["decision"] == "no_match"
    for text, reason in (read_badge(enrolment.badge).text(), "recognised"), ("HG1", "bad_badge"):
        response = desk.post("verify", content=picture, headers={"X-Hushgate-Badge": text})
        assert response.json()["reason"] == reason


@contextmanager
def console_process(site, temporary, prelude):
    program = f"{prelude}\nfrom hushgate.cli import main\nmain()"
    words = [sys.executable, "-Buc", program, "--site", site.folder, "console", "--port", "0"]
    environment = os.environ | {"TMPDIR": str(temporary)}
    # Take the health watch's turn, or its trial entries in the log would count as writes.
    with (site.folder / WATCH_LOCK_FILE).open("w") as watch:
        fcntl.flock(watch, fcntl.LOCK_EX)
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, env=environment) as process:
            try:
                yield process.pid, re.search(r"http\S+", process.stdout.readline())[0]
            finally:
                process.terminate()


def bytes_written(pid):
    """All that was passed to write(), so a file that has no name or is deleted counts too."""
    return int(re.search(r"wchar: (\d+)", Path(f"/proc/{pid}/io").read_text())[1])


def sizes(*folders):
    return {file: file.stat().st_size for folder in folders for file in folder.rglob("*")}


@pytest.mark.slow
@pytest.mark.parametrize("prelude", ["", SPOOLING], ids=["as it is", "made to spool"])
def test_a_20_mb_photo_writes_no_file(finger_site, tmp_path, prelude):
    noise = np.random.default_rng(0).integers(0, 256, (2600, 2600, 3), np.uint8)
    Image.fromarray(noise).save(photo := BytesIO(), "PNG", compress_level=0)
    assert photo.tell() > 20_000_000
    (temporary := tmp_path / "temporary").mkdir()
    headers = {"Authorization": f"Bearer {finger_site.operators.add_token('desk', 'desk')}"}
    with (
        console_process(finger_site, temporary, prelude) as (pid, url),
        httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as client,
    ):
        assert client.post("/api/v1/verify", content=ARCH.read_bytes()).json()["person"] == "arch"
        files, before = sizes(temporary, finger_site.folder), bytes_written(pid)
        line = client.post("/api/v1/verify", content=photo.getvalue()).json()
        written = bytes_written(pid) - before
        assert sizes(temporary, finger_site.folder) == files
    assert line["reason"] != "unreadable"
    assert written > 20_000_000 if prelude else written < 1024
