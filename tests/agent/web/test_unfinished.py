"""Who can have a new badge again, and for how long."""

import threading

import pytest

from tests.console import PASSWORD
from tests.support import FINGERS


@pytest.fixture
def cy(kiosk):
    return kiosk.enroll("Cy", FINGERS / "enrol/whorl", badge=True)


def signed_in(console, name):
    client = console.client()
    client.headers["X-Hushgate-Console"] = "1"
    client.post("session", json={"name": name, "password": PASSWORD}).raise_for_status()
    return client


def add_badge(client, cy):
    return client.post(f"people/{cy.person.id}/badges", json={"badge": cy.badge_text}).json()


def test_only_its_maker_gets_a_badge_again_until_it_is_handed_over_or_cancelled(console, cy):
    desk, token = signed_in(console, "desk"), console.client("desk")
    path = f"unfinished/badges/{cy.person.id}"
    made = add_badge(desk, cy)
    assert desk.get(path).json() == made
    assert made["badge_text"] not in desk.get("unfinished").text
    add_badge(token, cy)
    for other in token, signed_in(console, "admin"):
        assert other.get(path).status_code == 404
    desk.delete(path)
    assert desk.get(path).status_code == 404

    console.site.cancel_badge("Cy", add_badge(desk, cy)["number"])
    assert desk.get("unfinished").json() == {"badges": [], "has_import": False}


def test_a_badge_is_forgotten_when_its_time_is_up(console, cy, monkeypatch):
    desk, timers = signed_in(console, "desk"), []
    monkeypatch.setattr(threading.Timer, "start", lambda timer: timers.append(timer))
    add_badge(desk, cy)
    (expiry,) = timers
    assert expiry.interval == 15 * 60 and console.console.new_badges.of("desk")
    expiry.function(*expiry.args)
    assert not console.console.new_badges.of("desk")
