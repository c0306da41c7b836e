"""The cameras are simulated: chromium plays a clip as its own, and so does the kiosk's driver."""

import itertools

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from hushgate.capture import Frame, read_frames
from hushgate.capture.live import camera
from tests import fleet
from tests.agent.web.browser.test_badges import shown_badge
from tests.agent.web.browser.test_enrolling import begin, press
from tests.console import RunningConsole, check_page
from tests.support import shared

pytestmark = pytest.mark.slow

CLIP_RATE = 30
# Counts the frames that reach the preview in two seconds, and gives their rate.
PREVIEW_RATE = """async (preview) => {
  let frames = 0;
  if (preview.requestVideoFrameCallback) {
    const count = () => preview.requestVideoFrameCallback(() => count(frames++));
    count();
  } else {
    const screen = preview.getContext("bitmaprenderer");
    const show = screen.transferFromImageBitmap.bind(screen);
    screen.transferFromImageBitmap = (frame) => show(frame, frames++);
  }
  const began = performance.now();
  await new Promise((done) => setTimeout(done, 2000));
  return (1000 * frames) / (performance.now() - began);
}"""


def visits():
    """Each person's visits to a webcam."""
    return [sorted(one.iterdir()) for one in sorted(shared("data/faces/nuaa/live").iterdir())]


@pytest.fixture(scope="module")
def clip():
    """One visit to a webcam, at 640 x 480."""
    return [next(read_frames(file)).pixels for file in sorted(visits()[0][0].iterdir())]


@pytest.fixture(scope="module")
def browser(launch, clip, tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "clip.mjpeg"
    with path.open("wb") as file:
        for pixels in clip:
            Image.fromarray(pixels).save(file, "JPEG", quality=92)
    own = launch("--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={path}")
    yield own
    own.close()


@pytest.fixture
def console(face_site):
    with RunningConsole(face_site) as running:
        yield running


def watch_and_save(page, console, clip, record_property):
    expect(page.get_by_text("Step 2 of 6")).to_be_visible()
    rate = page.get_by_label("Live preview").evaluate(PREVIEW_RATE)
    record_property("preview_frames_a_second", round(rate, 1))
    assert rate > 0
    expect(page.get_by_text("The test was recognised. 5 samples")).to_be_visible(timeout=60_000)
    assert "Cy" not in fleet.names(console.site)
    press(page, "Save")
    badge = shown_badge(page)
    assert console.site.verify(clip[0], badge=badge).person == "Cy"
    return badge


def test_the_browsers_camera_is_denied_and_then_allowed(console, visit, clip, record_property):
    fleet.set_tables(console.site, walk_up=False)
    page = visit(console, "enrol", "desk")
    begin(page, "Cy")
    press(page, "Continue")
    press(page, "This device's camera")
    expect(page.get_by_role("alert")).to_contain_text("may not use the camera")
    check_page(page, "enrol-camera-denied")
    page.context.grant_permissions(["camera"])
    press(page, "Start again")
    stream = page.get_by_label("Live preview").evaluate_handle("video => video.srcObject")
    badge = watch_and_save(page, console, clip, record_property)
    assert not stream.evaluate("stream => stream.active")
    (_, *later), (stranger, *_) = visits()[:2]
    assert any(console.site.verify(min(one.iterdir()), badge=badge) for one in later)
    assert not console.site.verify(min(stranger.iterdir()), badge=badge)
    assert not console.site.verify(clip[0])


def test_the_kiosks_camera_guides_and_is_released(
    console, visit, clip, monkeypatch, record_property
):
    shown, feeds = [np.full((480, 640, 3), 150, np.uint8)], []

    def play(_device, _mounting, feed):
        feeds.append(feed)
        for number in itertools.count():
            if feed.stopping.wait(1 / CLIP_RATE):
                return
            feed.publish(Frame(shown[number % len(shown)], taken=feed.clock.monotonic()))

    monkeypatch.setattr(camera, "watch_camera", play)
    fleet.set_tables(console.site, gate={"sources": ["camera:0"]})
    page = visit(console, "enrol", "desk")
    begin(page, "Cy")
    press(page, "Continue")
    press(page, "Kiosk camera")
    expect(page.locator(".enrol-advice")).to_contain_text("face")
    check_page(page, "enrol-camera")
    press(page, "Upload pictures")
    expect(page.get_by_text("Choose pictures")).to_be_visible()
    assert feeds[0].stopping.wait(10)
    shown[:] = clip
    press(page, "Kiosk camera")
    watch_and_save(page, console, clip, record_property)
    assert feeds[1].stopping.is_set()
