"""Decides whether a known person may pass, from the person, door, time and history."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from dateutil.tz import tzlocal
from msgspec import UNSET, UnsetType

from hushgate.policy.throttle import Failures
from hushgate.records.names import name_key
from hushgate.records.people import Person, Status
from hushgate.support.toml_tables import Table

DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAYS = {name[:size]: day for day, name in enumerate(DAY_NAMES) for size in (3, 4, 5, None)}
MINUTES_A_DAY = 24 * 60
HOURS = re.compile(r"([a-z,-]+)(?: (\d\d?)[:.]([0-5]\d)-(\d\d?)[:.]([0-5]\d))?")

EVERYONE = "everyone"
# Time servers make corrections smaller than this.
CLOCK_TOLERANCE = timedelta(minutes=2)

DENIALS = {
    "lockdown": "The door is locked down.",
    "locked_out": "Too many wrong tries. Wait, and try again.",
    "finger_needed": "Their face only says who they are. Give their finger too.",
    "offboarded": "They have left.",
    "suspended": "Their access is suspended.",
    "expired": "Their access has ended.",
    "consent_expired": "Their consent has run out. Enrol them again.",
    "not_started": "Their access has not begun.",
    "no_rules": "The site's groups have gone. Put them back, or add one named everyone.",
    "wrong_door": "None of their groups has this door.",
    "clock_fault": "The clock has run backwards, or is not the kiosk's. Set it, then sync.",
    "out_of_date": "This gate has gone too long without an update. Run `hushgate sync`.",
    "holiday": "Today is a holiday.",
    "out_of_hours": "It is outside their hours.",
}


@dataclass(frozen=True)
class Hours:
    """Weekly hours, such as `mon-fri 08:00-18:00`, on the wall clock."""

    days: frozenset[int]
    start: int  # Minutes after midnight.
    end: int  # Beyond a day for an overnight shift.

    def began_on(self, local: datetime) -> date | None:
        """Return the day on which the shift that covers this moment began, if one does."""
        for days_ago in (0, 1):
            day = local.date() - timedelta(days_ago)
            minute = local.hour * 60 + local.minute + days_ago * MINUTES_A_DAY
            if day.weekday() in self.days and self.start <= minute < self.end:
                return day
        return None


@lru_cache(4096)
def parse_hours(text: str) -> Hours:
    mistake = ValueError(f"hours {text!r} should read like 'mon-fri 08:00-18:00' or 'sat,sun'")
    plain = re.sub(r" ?([,-]) ?", r"\1", " ".join(text.lower().replace("\u2013", "-").split()))
    if not (parts := HOURS.fullmatch(plain.replace("daily", "mon-sun"))):
        raise mistake
    days: set[int] = set()
    for span in parts[1].split(","):
        ends = span.split("-")
        if len(ends) > 2 or not all(end in DAYS for end in ends):
            raise mistake
        first, last = DAYS[ends[0]], DAYS[ends[-1]]
        days.update((first + step) % 7 for step in range((last - first) % 7 + 1))
    if parts[2] is None:
        return Hours(frozenset(days), 0, MINUTES_A_DAY)
    start, end = (int(parts[at]) * 60 + int(parts[at + 1]) for at in (2, 4))
    if start >= MINUTES_A_DAY or end > MINUTES_A_DAY or start == end:
        raise mistake
    return Hours(frozenset(days), start, end if end > start else end + MINUTES_A_DAY)


class Group(Table, frozen=True):
    """Leaving out `doors` or `hours` means all of them."""

    doors: tuple[str, ...] | None = None
    hours: tuple[str, ...] | None = None
    on_holidays: bool = False

    def __post_init__(self) -> None:
        for text in self.hours or ():
            parse_hours(text)


class DoorSchedule(Table, frozen=True):
    """`[rules.doors.NAME]`: when a door stands unlocked."""

    open_hours: tuple[str, ...] = ()
    # A group. The door stays locked until it has admitted one of its members that day.
    open_after: str | None = None
    on_holidays: bool = False

    def __post_init__(self) -> None:
        for text in self.open_hours:
            parse_hours(text)
        if self.open_after is not None and not (self.open_after.strip() and self.open_hours):
            raise ValueError("`open_after` needs a group's name, and `open_hours`")


class Rules(Table, frozen=True):
    timezone: str | None = None
    holidays: frozenset[date] = frozenset()
    groups: dict[str, Group] = {}  # noqa: RUF012 - msgspec copies it
    # Read it through `schedules`. Unset, it is not written, so that older rules keep their hash.
    doors: dict[str, DoorSchedule] | UnsetType = UNSET

    def __post_init__(self) -> None:
        try:
            self.zone  # noqa: B018
        except (KeyError, ValueError, OSError):
            raise ValueError(f"timezone {self.timezone!r} is not like 'Europe/Berlin'") from None
        if len(set(map(name_key, self.schedules))) < len(self.schedules):
            raise ValueError("`doors` names one door twice")

    @property
    def schedules(self) -> dict[str, DoorSchedule]:
        return {} if self.doors is UNSET else self.doors

    @property
    def zone(self) -> tzinfo:
        return tzlocal() if self.timezone is None else ZoneInfo(self.timezone)


@dataclass(frozen=True)
class History:
    latest_time: datetime | None = None  # The latest that it may be. Ends are judged by it.
    failures: Failures | None = None  # This person's, when they use a secret.
    had_groups: bool = False  # True if this device's rules have ever had one.
    is_clock_lost: bool = False  # True if the time of day is unknown.


def ran_backwards(now: datetime, latest: datetime | None) -> bool:
    return latest is not None and now < latest - CLOCK_TOLERANCE


def groups_at(rules: Rules, door: str) -> dict[str, Group]:
    """Return the groups that have this door, by their folded names."""
    return {
        name_key(name): group
        for name, group in rules.groups.items()
        if group.doors is None or name_key(door) in map(name_key, group.doors)
    }


def schedule_at(rules: Rules, door: str) -> DoorSchedule | None:
    found = (one for name, one in rules.schedules.items() if name_key(name) == name_key(door))
    return next(found, None)


def is_scheduled_open(rules: Rules, door: str, now: datetime, arrivals: Mapping[str, date]) -> bool:
    """`arrivals` has, by folded group name, the last day on which this door admitted a member."""
    if (schedule := schedule_at(rules, door)) is None:
        return False
    local, group = now.astimezone(rules.zone), schedule.open_after
    return any(
        (schedule.on_holidays or rules.holidays.isdisjoint([day, local.date()]))
        and (group is None or arrivals.get(name_key(group)) in (day, local.date()))
        for text in schedule.open_hours
        if (day := parse_hours(text).began_on(local))
    )


def denial(rules: Rules, person: Person, door: str, now: datetime, history: History) -> str | None:
    """Return a key of DENIALS, or None if they may pass."""
    if history.failures and history.failures.blocks(now):
        return "locked_out"
    if (standing := status(person, now, rules.zone, history.latest_time)) != "active":
        return standing
    groups = DoorGroups(rules, door, had_groups=history.had_groups).admitting(person.groups)
    if not groups:
        return "wrong_door" if rules.groups or person.groups else "no_rules"
    if any(group.hours is None and (group.on_holidays or not rules.holidays) for group in groups):
        return None
    if history.is_clock_lost:
        return "clock_fault"
    return hours_denial(groups, rules.holidays, now.astimezone(rules.zone))


class DoorGroups:
    """The groups that have one door, worked out once for any number of people."""

    def __init__(self, rules: Rules, door: str, *, had_groups: bool) -> None:
        self._defined, self._here = set(map(name_key, rules.groups)), groups_at(rules, door)
        self._had_groups = had_groups

    def admitting(self, member_of: Collection[str]) -> tuple[Group, ...]:
        """Return what gives this door to someone who is in these groups."""
        theirs = set(map(name_key, member_of))
        if theirs and theirs.isdisjoint(self._defined):
            return ()
        if not self._defined:
            return () if self._had_groups else (Group(on_holidays=True),)
        return tuple(self._here[name] for name in sorted({EVERYONE, *theirs} & self._here.keys()))


def hours_denial(
    groups: Collection[Group], holidays: frozenset[date], local: datetime
) -> str | None:
    """Return why none of these groups admits at this time on the site's clock, or None."""
    shifts = [
        (group, day)
        for group in groups
        for text in (("daily",) if group.hours is None else group.hours)
        if (day := parse_hours(text).began_on(local))
    ]
    if any(group.on_holidays or day not in holidays for group, day in shifts):
        return None
    return "holiday" if shifts else "out_of_hours"


def status(person: Person, now: datetime, zone: tzinfo, latest: datetime | None = None) -> Status:
    """Return where a person is in their stay, whatever the door and the hour.

    Ends are compared with the `latest` time seen, so putting the clock back restores no access.
    """
    furthest = max(now, latest or now)
    if person.offboarded:
        return "offboarded"
    if person.suspended:
        return "suspended"
    if _has_ended(person, furthest, zone):
        return "expired"
    if person.consent.ends and furthest >= person.consent.ends:
        return "consent_expired"
    return "active" if _has_begun(person, now, zone) else "not_started"


def _has_begun(person: Person, now: datetime, zone: tzinfo) -> bool:
    if person.starts and person.start_time:
        return now >= datetime.combine(person.starts, person.start_time, zone)
    return not person.starts or now.astimezone(zone).date() >= person.starts


def _has_ended(person: Person, now: datetime, zone: tzinfo) -> bool:
    if person.expires and person.end_time:
        # By the timestamp, since an hour of the wall clock comes twice in autumn.
        end = datetime.combine(person.expires, person.end_time, zone)
        return now.astimezone(zone).date() >= person.expires and now.timestamp() >= end.timestamp()
    return person.expires is not None and now.astimezone(zone).date() > person.expires
