"""Gives each admission to a working day. A shift that runs past midnight belongs to its first."""

from collections.abc import Iterable
from datetime import date, datetime

from hushgate.policy.rules import EVERYONE, MINUTES_A_DAY, Group, Hours, Rules, parse_hours
from hushgate.records.names import name_key
from hushgate.records.people import Person


def has_night_shifts(rules: Rules) -> bool:
    return any(one.end > MINUTES_A_DAY for one in _hours(rules.groups.values()))


class WorkingDays:
    """Follows one person's admissions, which must come oldest first."""

    def __init__(self, rules: Rules, person: Person | None) -> None:
        """The groups of a leaver or of someone erased are gone, so they may have been any."""
        groups = list(rules.groups.values())
        if person and not person.offboarded:
            theirs = {EVERYONE, *map(name_key, person.groups)}
            groups = [one for name, one in rules.groups.items() if name_key(name) in theirs]
        self._hours = _hours(groups)
        self._nights = [one for one in self._hours if one.end > MINUTES_A_DAY]
        self._begun: set[tuple[Hours, date | None]] = set()

    def day_of(self, local: datetime) -> date:
        """Where hours of both days cover it, it is yesterday's only if they came to that shift."""
        today = local.date()
        shifts = [(one, day) for one in self._nights if (day := one.began_on(local))]
        self._begun.update((one, day) for one, day in shifts if day == today)
        for one, day in shifts:
            if day < today and ((one, day) in self._begun or not self._is_todays(local)):
                return day
        return today

    def _is_todays(self, local: datetime) -> bool:
        return any(one.began_on(local) == local.date() for one in self._hours)


def _hours(groups: Iterable[Group]) -> set[Hours]:
    texts = (text for one in groups for text in (("daily",) if one.hours is None else one.hours))
    return set(map(parse_hours, texts))
