"""The door screen in a browser."""

import threading
from contextlib import ExitStack

import numpy as np
from playwright.sync_api import expect

from hushgate.capture import Frame
from hushgate.config.gate import ScreenSettings
from hushgate.gate.display import Display
from hushgate.web.screen.app import screen_app
from hushgate.web.server import Address, serving
from tests.console import check_page

COUNT_NOTES = "window.notes = 0, void (OscillatorNode.prototype.stop = () => window.notes++)"


def test_each_state_has_its_own_words_shape_and_sound(open_page):
    display, stop, mode = Display(show_names=True), threading.Event(), ["normal"]
    ramp = np.tile(np.linspace(0, 255, 640).astype(np.uint8), (480, 1))

    def gate():
        while not stop.wait(0.1):
            display.running(mode[0], ("face", "keypad"), has_only_badges=len(mode) > 1)
            display.show_frame(Frame(ramp.copy()))

    def shows(words):
        expect(page.get_by_role("heading", level=1)).to_have_text(words)
        return page.locator("#outline").get_attribute("d")

    app = screen_app(display, "<b>Front</b>", ScreenSettings(preview=True))
    with ExitStack() as stack:
        threading.Thread(target=gate).start()
        stack.callback(stop.set)
        server = stack.enter_context(ExitStack())
        url = server.enter_context(serving(app, Address(0)))
        page = open_page(url)
        shapes = [shows("Look at the camera")]
        expect(page.locator("#door")).to_have_text("<b>Front</b>")
        expect(page.locator("canvas")).to_be_visible()
        expect(page.locator("canvas")).to_have_css("transform", "matrix(-1, 0, 0, 1, 0, 0)")
        expect(page.get_by_text("Simulated door")).to_be_hidden()
        page.evaluate(COUNT_NOTES)
        page.locator("header").click()
        expect(page.get_by_role("button", name="Turn sound on")).to_be_hidden()
        check_page(page, "screen-ready")
        for name, act, words in [
            ("granted", lambda: display.granted("<i>Ana</i>"), "Welcome, <i>Ana</i>"),
            ("denied", display.denied, "Not admitted"),
            ("advice", lambda: display.prompt("too_far"), "Come closer."),
            ("next", lambda: display.prompt("look_at_camera"), "Now look at the camera."),
        ]:
            act()
            shapes.append(shows(words))
            check_page(page, f"screen-{name}")
        assert len(set(shapes)) == 5
        assert page.evaluate("window.notes") == 7
        display.denied("unknown_badge")
        expect(page.locator("#detail")).to_contain_text("This badge is cancelled")
        mode.append("only badges")
        shows("Show your badge")
        mode[0] = "held"
        shows("The door is open")
        mode[0] = "lockdown"
        shows("No entry")

        server.close()
        shows("Out of service")
        expect(page.locator("canvas")).to_be_hidden()
        check_page(page, "screen-away")
        server.enter_context(serving(app, Address(int(url.rpartition(":")[2]))))
        shows("No entry")
        expect(page.locator("canvas")).to_be_visible()
