"""The camera is simulated: chromium plays a clip of a desk, and then of a badge held over it."""

from io import BytesIO

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.agent.web.browser.test_badges import shown_badge
from tests.agent.web.browser.test_enrolling import PRINTS, PROBE, press

pytestmark = pytest.mark.slow


@pytest.fixture
def cy(kiosk):
    return kiosk.enroll("Cy", PRINTS, badge=True)


@pytest.fixture
def browser(launch, cy, tmp_path):
    desk = Image.new("RGB", (640, 480), "#876")
    held, badge = desk.copy(), Image.open(BytesIO(cy.badge)).convert("RGB")
    badge.thumbnail((220, 220))
    held.paste(badge.rotate(12, Image.Resampling.BICUBIC, True, fillcolor="#876"), (260, 110))
    with (path := tmp_path / "clip.mjpeg").open("wb") as file:
        for frame in [desk] * 30 + [held] * 60:
            frame.save(file, "JPEG")
    own = launch("--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={path}")
    yield own
    own.close()


def test_the_browsers_camera_reads_the_present_badge(console, visit, cy):
    page = visit(console, f"people/{cy.person.id}/badge", "desk", permissions=["camera"])
    press(page, "Read it with the camera")
    expect(page.get_by_text("That is their badge 1")).to_be_visible()
    press(page, "Make the badge")
    assert console.site.verify(PROBE, badge=shown_badge(page)).person == "Cy"
