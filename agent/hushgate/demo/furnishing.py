"""Fills a new site with made-up people, rules and events, through the calls that a user has."""

from datetime import datetime, timedelta
from pathlib import Path

from hushgate.config.site import editing_settings
from hushgate.demo import people
from hushgate.demo.prints import ENROLLED
from hushgate.demo.week import DAYS, MARK, made_up_week
from hushgate.events import Event
from hushgate.records.people import Person
from hushgate.site import Site
from hushgate.support.clock import SYSTEM_CLOCK, Clock
from hushgate.support.files import locked_folder
from hushgate.support.operator import acting_as

NOTICE_VERSION = "demo-1"
# No line is claimed: the one gate that runs has a simulated lock.
RELAY = {"pin": 17}
FINGER_OF = {finger.name: finger for finger in ENROLLED}


class _BeforeTheWeek(Clock):
    def now(self) -> datetime:
        return super().now() - timedelta(DAYS + 1)


def furnish(place: Path) -> Path:
    """Make the site, and a paired gate that does not run, under `place`. Return its folder."""
    folder = place / "site"
    with acting_as(MARK):
        with Site.init(folder, modality="finger", clock=_BeforeTheWeek()) as site:
            with locked_folder(folder), editing_settings(folder) as settings:
                settings["door"] = {"name": people.FRONT_DOOR, "relay": RELAY}
                settings["consent"] = {"notice": NOTICE_VERSION}
            site.set_rules({"groups": people.GROUPS})
            everyone = [_add(site, member) for member in people.MEMBERS]
            with_fingers = {one.id for one in everyone if site.store.credentials_of(one)}
            week = made_up_week(site.rules, everyone, with_fingers, SYSTEM_CLOCK.now())
            site.events.append_all([one for one in week if one.door == people.FRONT_DOOR])
        with Site(folder) as site:
            site.suspend(people.SUSPENDED)
            site.offboard(people.LEAVER)
            theirs = [one for one in week if one.door == people.WORKSHOP]
            _pair(site, people.WORKSHOP, place, theirs)
    return folder


def _add(site: Site, member: people.Member) -> Person:
    if finger := FINGER_OF.get(member.name.split()[0]):
        site.enroll(member.name, list(finger.enrol), which="right-index", consent=True)
    today, expires = SYSTEM_CLOCK.now().date(), None
    if member.group == "Visitors":
        expires = today + timedelta(-3 if member.name == people.LAPSED_VISITOR else 14)
    return site.set_person(
        member.name,
        add=True,
        groups=[member.group],
        card=member.card,
        card_alone=True,
        expires=expires,
    )


def _pair(kiosk: Site, door: str, place: Path, events: list[Event]) -> None:
    """Pair through a folder, as with a USB stick, and bring the gate's events back."""
    (stick := place / f"{door} stick").mkdir()
    kiosk.invite(door, stick)
    code = Site.join(place / door, stick).code
    with locked_folder(place / door), editing_settings(place / door) as settings:
        settings.setdefault("door", {})["relay"] = RELAY
    with Site(place / door) as gate:
        gate.events.append_all(events)
        kiosk.pair(stick, code)
        gate.confirm_pairing(kiosk.confirmation_code(door))
        gate.sync(stick)
    kiosk.sync(stick, doors=[door])
