import os
import subprocess
import sys

import numpy as np
import pytest

from hushgate import Site
from hushgate.capture import read_frames
from tests.support import FINGERS, PACKAGE, key_file, occurrences, site_bytes

WATCHED_RUN = """
import sys
def watch(event, arguments):
    writes = event == "open" and isinstance(arguments[1], str) and set(arguments[1]) & set("wax+")
    if event.startswith("socket.") or writes:
        print(event, arguments[0])
from hushgate import Site
sys.addaudithook(watch)
site = Site(sys.argv[1])
site.enroll("new", sys.argv[2:])
print(site.verify(sys.argv[2]).person, "torch" in sys.modules)
"""


def telling_words(content):
    """The 8-byte pieces that are varied enough not to occur by chance."""
    pieces = np.frombuffer(content[: len(content) // 8 * 8], np.uint8).reshape(-1, 8)
    varied = (np.diff(np.sort(pieces), axis=1) > 0).sum(axis=1) >= 5
    return pieces[varied].copy().view("<u8").ravel()


@pytest.fixture(params=[pytest.param("face", marks=pytest.mark.outside), "finger"])
def enrolled(request):
    """A site, the samples of someone in it, and those of someone new."""
    site = request.getfixturevalue(f"{request.param}_site")
    if request.param == "finger":
        return site, sorted(FINGERS.glob("enrol/loop/*")), [FINGERS / "probe/stranger-loop.png"]
    people = request.getfixturevalue("people")
    return site, people[0][1], people[-1][1]


@pytest.mark.slow
def test_no_image_embedding_or_code_is_in_the_site(enrolled):
    site, photos, _ = enrolled
    encoder = site.matcher().encoder
    frames = [next(read_frames(photo)) for photo in photos]
    samples = [encoder.encode(frame, enrolling=True) for frame in frames]
    codes = [encoder.enrolment_code(samples), *(encoder.enrolment_code([one]) for one in samples)]
    numbers = [*(sample.features for sample in samples), *codes]
    secrets = [
        *(photo.read_bytes() for photo in photos),
        *(frame.pixels.tobytes() for frame in frames),
        *(one.astype(kind).tobytes() for one in numbers for kind in ("f2", "f4", "f8")),
        *(
            np.packbits(one > 0, bitorder=end).tobytes()
            for one in codes
            for end in ("big", "little")
        ),
    ]
    needles = np.concatenate([telling_words(secret) for secret in secrets])
    content = site_bytes(site.folder)
    assert occurrences(needles, content) == 0
    assert occurrences(needles, content + np.packbits(codes[0] > 0).tobytes()) > 0
    assert sorted(os.listdir(site.folder)) == [
        "events.sqlite",
        "key.lock",
        "last-good.toml",
        "reserve",
        "site.sealed",
        "site.toml",
        "state.json",
        "store.sqlite",
    ]
    assert "array" not in repr([frames, samples, site.matcher().hasher.probe(codes[0])])


@pytest.mark.slow
def test_python_opens_no_socket_writes_no_file_and_loads_no_torch(enrolled):
    site, _, newcomer = enrolled
    command = [sys.executable, "-B", "-c", WATCHED_RUN, site.folder, *newcomer]
    assert subprocess.check_output(command, text=True) == "new False\n"


def test_no_library_keeps_telemetry_in_the_home_folder(tmp_path):
    (home := tmp_path / "home").mkdir()
    command = [
        sys.executable,
        "-B",
        "-m",
        "hushgate",
        "--site",
        "new",
        "init",
        "--modality",
        "finger",
    ]
    bare = {"HOME": str(home), "PYTHONPATH": str(PACKAGE.parent)}
    subprocess.run(command, env=bare, check=True, capture_output=True)
    assert [one for one in home.rglob("*") if one.is_file()] == [key_file(tmp_path / "new")]
    assert key_file(tmp_path / "new").parent == home / ".local/state/hushgate"


def test_files_are_private_whatever_the_umask(tmp_path, face_models):
    previous = os.umask(0)
    try:
        Site.init(tmp_path / "site", modality="face", walk_up=True, models=face_models).close()
    finally:
        os.umask(previous)
    modes = [path.stat().st_mode & 0o777 for path in (tmp_path / "site", *tmp_path.glob("site/*"))]
    assert (modes[0], set(modes[1:])) == (0o700, {0o600})
