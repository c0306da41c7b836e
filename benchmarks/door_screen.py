"""Pictures a second that Chromium draws on the door screen, from a gate that is busy with faces."""

import itertools
import multiprocessing
import os
import shutil
import socket
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import click
import cv2
import numpy as np
from playwright.sync_api import sync_playwright

from benchmarks import common
from hushgate import Site
from hushgate.capture import Frame, read_frames
from hushgate.capture.frames import Sensor
from hushgate.capture.live.feed import Feed
from hushgate.config.gate import ScreenSettings
from hushgate.support.clock import SYSTEM_CLOCK
from hushgate.web.screen.app import door_screen

RATE, FRAMES_OF_EACH = 30, 20
PROCESSES = multiprocessing.get_context("spawn")
COUNT_PICTURES = """
window.drawn = [];
const context = CanvasRenderingContext2D.prototype, draw = context.drawImage;
context.drawImage = function (...given) {
  window.drawn.push(performance.now());
  draw.apply(this, given);
};
"""


def camera(photos: list[Path], sent: Any, feed: Feed) -> None:
    """Show one stranger after another at 640x480, with a sensor's noise."""
    random, due = np.random.default_rng(0), time.monotonic()
    noise = random.integers(3, size=(480 + FRAMES_OF_EACH, 640, 3), dtype=np.uint8)
    for photo in itertools.cycle(photos):
        face = cv2.resize(next(read_frames(photo)).pixels, (480, 480))
        scene = cv2.copyMakeBorder(face, 0, 0, 80, 80, cv2.BORDER_REPLICATE)
        for shift in range(FRAMES_OF_EACH):
            due = max(due + 1 / RATE, time.monotonic())
            if feed.stopping.wait(due - time.monotonic()):
                return
            pixels = np.asarray(cv2.add(scene, noise[shift : shift + 480]), np.uint8)
            feed.publish(Frame(pixels, taken=time.monotonic()))
            sent.value += 1


def serve(folder: Path, port: int, sent: Any, refused: Any, stop: Any) -> None:
    def listen(event: Any, _words: str) -> None:
        refused.value += event.kind == "denied"

    photos = sorted(common.shared("data/faces/lfw/strangers").iterdir())
    with (
        Site(folder) as site,
        door_screen("front", ScreenSettings(port=port, preview=True), lambda _: None) as display,
    ):
        feed = Feed("camera", Sensor.CAMERA, partial(camera, photos, sent), SYSTEM_CLOCK)
        site.gate([feed], listener=listen, stop=stop, display=display)


@click.command(help=__doc__)
@click.option("--seconds", default=15, show_default=True)
def main(seconds: int) -> None:
    common.print_machine()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    sent, refused, stop = PROCESSES.Value("i"), PROCESSES.Value("i"), PROCESSES.Event()

    def watch() -> list[str]:
        before = sent.value, refused.value
        time.sleep(seconds)
        frames, decisions = sent.value - before[0], refused.value - before[1]
        return [f"{frames / seconds:.1f}", str(decisions), f"{os.getloadavg()[0]:.1f}"]

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        models, liveness = common.shared("models/face"), common.shared("models/liveness")
        Site.init(folder, modality="face", walk_up=True, models=models, liveness=liveness).close()
        gate = PROCESSES.Process(target=serve, args=(Path(folder), port, sent, refused, stop))
        gate.start()
        try:
            while gate.is_alive() and not refused.value:
                time.sleep(0.1)
            rows = [["Baseline: no browser", "", "", *watch()]]
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-gpu"]
            )
            page = browser.new_page(viewport={"width": 800, "height": 480})
            page.add_init_script(COUNT_PICTURES)
            page.goto(f"http://127.0.0.1:{port}")
            page.locator("canvas").wait_for()
            page.evaluate("window.drawn = []")
            counts, gaps = watch(), np.diff(page.evaluate("window.drawn"))
            rate, slow = 1000 / gaps.mean(), np.percentile(gaps, 95)
            rows.append(["Chromium watching", f"{rate:.1f}", f"{slow:.0f} ms", *counts])
        finally:
            stop.set()
            gate.join()
    header = ["", "Drawn a second", "Gap, 95th percentile", "Camera frames a second"]
    common.print_table([*header, "Decisions", "Load"], rows)


if __name__ == "__main__":
    main()
