"""`hushgate demo --console`, as a process that cannot import gpiozero."""

import os
import re
import subprocess
import sys
from datetime import timedelta

import pytest
from playwright.sync_api import expect

from hushgate import Site
from tests.console import check_page

PLAIN_INSTALL = "import sys; sys.modules['gpiozero'] = None; from hushgate.cli import main; main()"


@pytest.fixture
def demo(tmp_path):
    (place := tmp_path / "demo").mkdir()
    command = [sys.executable, "-c", PLAIN_INSTALL, "demo", "--console", "--port", "0"]
    environment = {**os.environ, "TMPDIR": str(place)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        said = "".join(process.stdout.readline() for _ in range(5))
        try:
            yield *re.findall(r"http://\S+", said), next(place.glob("hushgate-*/sites/site"))
        finally:
            process.terminate()
        assert process.wait(30) == 0
    assert list(place.glob("hushgate-*")) == []


@pytest.mark.slow
def test_a_new_user_enrols_a_sample_finger_and_works_the_door(demo, open_page):
    link, screen, folder = demo
    console, api = open_page(link), link.partition("/#")[0] + "/api/v1/"
    expect(console.get_by_role("link", name="Open the simulated door")).to_have_attribute(
        "href", screen
    )
    door = open_page(screen)
    title, lock = door.get_by_role("heading", level=1), door.locator("#lock")

    def touch(name, words):
        door.get_by_role("button", name=name, exact=True).click()
        expect(title).to_have_text(words)

    expect(lock).to_have_text("The lock is shut")
    check_page(door, "demo-door")
    for _ in range(2):  # A second touch is no replay.
        touch("Ana", "Show your badge.")
        touch("Ana's badge", "Now put your finger on the reader.")
        touch("Ana", "Welcome, Ana Ribeiro")
    expect(lock).to_have_text("The lock is released")
    for poor in ("A smudge", "Too light a touch"):
        touch("Ana's badge", "Now put your finger on the reader.")
        touch(poor, "Press the middle of your finger on the reader again.")
        touch("Ana", "Welcome, Ana Ribeiro")

    _, emeka = (
        [console.request.get(api + url).body() for url in one["enrol"]]
        for one in console.request.get(api + "demo/prints").json()
    )
    with Site(folder) as site:
        assert not site.settings.walk_up
        assert "purge_overdue" not in {one.reason for one in site.health().problems}
        badge = {"name": "b.png", "mimeType": "image/png"}
        door.get_by_label("picture of a badge").set_input_files(badge | {"buffer": b"no picture"})
        expect(door.get_by_role("alert")).not_to_be_empty()
        badge["buffer"] = site.enroll("Emeka", emeka, badge=True).badge
        door.get_by_label("picture of a badge").set_input_files(badge)
        expect(title).to_have_text("Now put your finger on the reader.")
        touch("Emeka", "Welcome, Emeka")
        door.get_by_label("type a card").fill("40002#")
        door.keyboard.press("Enter")
        expect(title).to_have_text("Welcome, Farah Haddad")

        expect(lock).to_have_text("The lock is shut")
        console.get_by_role("button", name="Unlock").first.click()
        expect(title).to_have_text("Unlocked")
        expect(lock).to_have_text("The lock is released")
        assert site.hold_door("Front door", timedelta(minutes=1))
        expect(title).to_have_text("The door is open")
        expect(lock).to_have_text("The lock is released")
        assert all(site.lock_down("Front door"))
        expect(title).to_have_text("No entry")
        expect(lock).to_have_text("The lock is shut")

        events = list(site.events.read())
        started = next(one.time for one in events if one.reason == "started")
        made_up = [one for one in events if one.time < started and one.kind == "granted"]
        assert {one.operator for one in made_up} == {"demo data"}
        assert {one.door for one in made_up} == {"Front door", "Workshop"}
        assert site.events.check() == []


def test_only_a_demo_has_sample_prints(console):
    for path in ("demo/prints", "demo/prints/door-dara.png"):
        assert console.client("admin").get(path).status_code == 404
