"""Fills a new site with made-up people, rules and events, through the calls that a user has."""

import random
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, time, timedelta
from pathlib import Path
from typing import Any

from hushgate.config.site import editing_settings
from hushgate.demo.prints import ENROLLED, Finger
from hushgate.events import Event
from hushgate.policy.rules import History, Rules, denial
from hushgate.records.people import Person
from hushgate.site import Site
from hushgate.support.clock import SYSTEM_CLOCK, Clock
from hushgate.support.files import locked_folder
from hushgate.support.operator import acting_as

FRONT_DOOR, WORKSHOP = "Front door", "Workshop"
GROUPS: dict[str, dict[str, Any]] = {
    # So that whoever is enrolled can try the simulated door, at any hour.
    "everyone": {"doors": [FRONT_DOOR], "on_holidays": True},
    "Office": {"doors": [WORKSHOP], "hours": ["mon-fri 08:00-18:00"]},
    "Engineers": {"doors": [WORKSHOP], "hours": ["mon-sat 07:00-20:00"]},
    "Facilities": {"doors": None, "on_holidays": True},
    "Cleaners": {"doors": [WORKSHOP], "hours": ["mon-fri 17:00-22:00"]},
    "Visitors": {"doors": [WORKSHOP], "hours": ["mon-fri 09:00-17:00"]},
}
# A first name that a bundled finger has gets that finger, and a badge. Everyone has a card.
NAMES = {
    "Office": "Ana Ribeiro, Farah Haddad, Grace Mensah, Hugo Marchand, Ines Duarte, Jonas Weber, "
    "Keiko Mori, Liam Doherty, Maya Kaplan, Nikhil Rao, Olga Sokolova, Pablo Ortega, Zoë Visser",
    "Engineers": "Bo Lindqvist, Quentin Adair, Rosa Bianchi, Samir Nasser, Tess Whitlock, "
    "Umar Farouk, Vera Novák, Wei Zhang, Ximena Rojas, Yusuf Demir, Aoife Brennan, Lars Nygaard",
    "Facilities": "Chidi Okafor, Marta Kowalska, Tomás Herrera, Noor Rahman",
    "Cleaners": "Irina Popescu, João Teixeira, Linh Tran, Sipho Dlamini",
    "Visitors": "Helen Ashby, Kenji Sato, Priya Menon",
}
SUSPENDED, LEAVER, LAPSED_VISITOR = "Quentin Adair", "Pablo Ortega", "Kenji Sato"
FIRST_CARD = 40001
# Each made-up event has this as its operator.
MARK = "demo data"
DAYS = 7
# The usual hour of arrival.
ARRIVALS = {"Facilities": 7.0, "Cleaners": 17.5, "Visitors": 10.5}
USUAL_ARRIVAL = 8.6
NOTICE_VERSION = "demo-1"
# No line is claimed: the one gate that runs has a simulated lock.
RELAY = {"pin": 17}
FINGER_OF = {finger.name: finger for finger in ENROLLED}


class _BeforeTheWeek(Clock):
    def now(self) -> datetime:
        return super().now() - timedelta(DAYS + 1)


def furnish(place: Path) -> tuple[Path, dict[str, str]]:
    """Make the site, and a paired gate that does not run, under `place`.

    Return its folder, and the text of each sample finger's badge.
    """
    folder = place / "site"
    with acting_as(MARK):
        with Site.init(folder, modality="finger", clock=_BeforeTheWeek()) as site:
            with locked_folder(folder), editing_settings(folder) as settings:
                settings["door"] = {"name": FRONT_DOOR, "relay": RELAY}
                settings["consent"] = {"notice": NOTICE_VERSION}
            site.set_rules({"groups": GROUPS})
            listed = [(name, group) for group, names in NAMES.items() for name in names.split(", ")]
            badges = {
                finger.name: _enrol(site, name, finger)
                for name, _ in listed
                if (finger := FINGER_OF.get(name.split()[0]))
            }
            everyone = [_add(site, *one, card) for card, one in enumerate(listed, FIRST_CARD)]
            with_fingers = {one.id for one in everyone if site.store.credentials_of(one)}
            week = _made_up_week(site.rules, everyone, with_fingers, SYSTEM_CLOCK.now())
            site.events.append_all([one for one in week if one.door == FRONT_DOOR])
        with Site(folder) as site:
            site.suspend(SUSPENDED)
            site.offboard(LEAVER)
            site.purge()  # It erases nobody yet. Without it, a week-old site warns that none ran.
            theirs = [one for one in week if one.door == WORKSHOP]
            _pair(site, WORKSHOP, place, theirs)
    return folder, badges


def _enrol(site: Site, name: str, finger: Finger) -> str:
    made = site.enroll(name, list(finger.enrol), which="right-index", consent=True, badge=True)
    assert made.badge_text
    return made.badge_text


def _add(site: Site, name: str, group: str, card: int) -> Person:
    today, expires = SYSTEM_CLOCK.now().date(), None
    if group == "Visitors":
        expires = today + timedelta(-3 if name == LAPSED_VISITOR else 14)
    return site.set_person(
        name, add=True, groups=[group], card=str(card), card_alone=True, expires=expires
    )


def _made_up_week(
    rules: Rules, people: Sequence[Person], with_fingers: Collection[str], now: datetime
) -> list[Event]:
    """Return the events of every door up to `now`, oldest first. The rules decide each one."""
    chance, today = random.Random(1), now.astimezone(rules.zone).date()
    events = []

    def add(when: datetime, kind: str, reason: str, door: str, person_id: str | None) -> None:
        events.append(
            Event("", 0, when.replace(microsecond=0), kind, reason, door, person_id, operator=MARK)
        )

    for days_ago in range(DAYS + 1):
        midnight = datetime.combine(today - timedelta(days_ago), time.min, rules.zone)
        for person in people:
            for hour, door in _visits(chance, person, is_weekend=midnight.weekday() >= 5):
                when = midnight + timedelta(hours=hour)
                refusal = denial(rules, person, door, when, History())
                known_by = "finger" if person.id in with_fingers else "card"
                add(when, "denied" if refusal else "granted", refusal or known_by, door, person.id)
        for _ in range(chance.randint(1, 3)):
            when = midnight + timedelta(hours=chance.uniform(8, 19))
            add(when, "denied", chance.choice(["not_recognised", "unknown_card"]), FRONT_DOOR, None)
        if days_ago == 2:
            add(midnight + timedelta(hours=11), "alarm", "held_open", FRONT_DOOR, None)
            add(midnight + timedelta(hours=11.05), "door", "closed", FRONT_DOOR, None)
    return sorted((one for one in events if one.time < now), key=lambda one: one.time)


def _visits(
    chance: random.Random, person: Person, *, is_weekend: bool
) -> Iterator[tuple[float, str]]:
    group = person.groups[0]
    if chance.random() > (0.3 if is_weekend or group == "Visitors" else 0.9):
        return
    arrival = chance.gauss(ARRIVALS.get(group, USUAL_ARRIVAL), 0.5)
    yield arrival, FRONT_DOOR
    if chance.random() < 0.3:
        yield arrival + chance.uniform(3.5, 5), FRONT_DOOR
    if chance.random() < 0.4:
        yield arrival + chance.uniform(0.2, 3), WORKSHOP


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
