"""Recorded clips through the `gate` command."""

import cv2
import numpy as np
import pytest

from hushgate import Site
from hushgate.capture import read_frames
from tests.simulators.doorway import configure, noisy, view
from tests.support import shared


def write_clip(name, frames, codec="HFYU"):
    clip = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*codec), 15, frames[0].shape[1::-1])
    for frame in frames:
        clip.write(np.ascontiguousarray(frame[..., ::-1]))
    clip.release()
    return name


def reasons(result, *kinds):
    return [line["reason"] for line in result.lines if line["kind"] in kinds]


@pytest.mark.parametrize(("codec", "name"), [("MJPG", "still.avi"), ("mp4v", "still.mp4")])
def test_one_still_opens_nothing_through_any_codec(face_site, people, run, codec, name):
    configure(face_site.folder, allow_photos=True)
    result = run("gate", "--json", write_clip(name, [view(people[0][2][0])] * 40, codec))
    assert reasons(result, "granted") == [] and len(reasons(result, "denied")) == 1


def test_a_turned_and_squeezed_camera_is_named_and_can_be_corrected(face_site, people, run):
    configure(face_site.folder, allow_photos=True)
    frames = [np.rot90(noisy(view(people[0][2][0]))) for _ in range(12)]
    assert "camera_on_its_side" in reasons(
        run("gate", "--json", write_clip("a.avi", frames)), "gate"
    )
    write_clip("b.avi", [cv2.resize(one, (240, 640)) for one in frames])
    assert reasons(run("gate", "--json", "b.avi#rotate=90,aspect=3:4"), "granted") == ["face"]
    assert run("gate", "b.avi#rotate=45").exit_code == 2


def test_a_live_visit_opens_and_a_print_and_a_grey_camera_are_named(run, face_models):
    nuaa = shared("data/faces/nuaa")
    enrolment, visit = sorted((nuaa / "live/0001").iterdir())[:2]
    liveness = shared("models/minivision")
    with Site.init(
        "site", modality="face", walk_up=True, models=face_models, liveness=liveness
    ) as site:
        site.enroll("Ana", sorted(enrolment.iterdir())[::5])

    def play(folder, flag=cv2.IMREAD_COLOR_RGB):
        frames = [cv2.imread(str(one), flag) for one in sorted(folder.iterdir())]
        frames = [one if one.ndim == 3 else np.dstack([one] * 3) for one in frames]
        return run("gate", "--json", write_clip("visit.avi", frames))

    live = play(visit)
    assert reasons(live, "granted", "denied", "gate") == ["started", "face", "stopped"]
    assert reasons(play(min((nuaa / "print/0001").iterdir())), "granted", "denied") == ["spoof"]
    assert "grey_camera" in reasons(play(visit, cv2.IMREAD_GRAYSCALE), "gate")


@pytest.mark.parametrize("dimming", [0, 0.2])
@pytest.mark.parametrize("order", [1, -1])
def test_sampling_a_clip_skips_its_dark_frames(face_site, people, order, dimming):
    lit = view(people[0][2][0])
    clip = write_clip("flashes.avi", [lit, (lit * dimming).astype(np.uint8)][::order] * 24, "MJPG")
    assert min(frame.pixels.mean() for frame in read_frames(clip)) > 0.9 * lit.mean()
    assert face_site.verify(clip)
