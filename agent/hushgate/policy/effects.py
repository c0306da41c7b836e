"""What a change of the rules would do. It puts the door's own questions to both versions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cache
from itertools import count
from typing import Literal

from hushgate.policy.rules import (
    MINUTES_A_DAY,
    DoorGroups,
    DoorSchedule,
    Group,
    Rules,
    hours_denial,
    is_scheduled_open,
    parse_hours,
    schedule_at,
    status,
)
from hushgate.records.names import name_key
from hushgate.records.people import Person

Change = Literal[
    "loses", "fewer_hours", "other_hours", "more_hours", "gains", "unlocks_more", "unlocks_less"
]
DAY = timedelta(1)


@dataclass(frozen=True)
class Effect:
    """`people` are names, in order. It has none if the door's unlocked hours change."""

    door: str
    change: Change
    people: tuple[str, ...]


def effects(
    old: Rules,
    new: Rules,
    people: Iterable[Person],
    doors: Iterable[str],
    now: datetime,
    *,
    had_groups: bool,
    regrouped: Mapping[str, Person],
) -> list[Effect]:
    """`regrouped` has, by ID, those whose groups change too, as they would be.

    Someone whom every door refuses anyway, such as a suspended person, is left out.
    """
    names: dict[tuple[tuple[str, ...], tuple[str, ...]], list[str]] = defaultdict(list)
    for person in people:
        if status(person, now, old.zone) in ("active", "not_started"):
            names[person.groups, regrouped.get(person.id, person).groups].append(person.name)
    comparison = _Comparison(old, new, now)
    change_between = cache(comparison.change_between)
    found: dict[tuple[str, Change], list[str]] = defaultdict(list)
    for door in doors:
        before = DoorGroups(old, door, had_groups=had_groups)
        after = DoorGroups(new, door, had_groups=had_groups or bool(old.groups))
        for (were_in, are_in), members in names.items():
            if change := change_between(before.admitting(were_in), after.admitting(are_in)):
                found[door, change] += members
        found |= {(door, change): [] for change in comparison.unlocking(door)}
    return [Effect(*key, tuple(sorted(found[key], key=name_key))) for key in sorted(found)]


class _Comparison:
    """An answer changes only where some hours begin or end, so only those moments are asked."""

    def __init__(self, old: Rules, new: Rules, now: datetime) -> None:
        self._old, self._new = old, new
        self._days = _distinct_days(old, new, now.astimezone(old.zone).date())
        self._clocks_move = any(
            moment.astimezone(old.zone).utcoffset() != moment.astimezone(new.zone).utcoffset()
            for moment in (now + week * 7 * DAY for week in range(53))
        )

    def change_between(self, before: tuple[Group, ...], after: tuple[Group, ...]) -> Change | None:
        moments = self._moments(text for one in (*before, *after) for text in one.hours or ())
        was, will_be = (
            {at for at in moments if groups and not hours_denial(groups, rules.holidays, at)}
            for groups, rules in ((before, self._old), (after, self._new))
        )
        if was == will_be:
            return "other_hours" if self._clocks_move and 0 < len(was) < len(moments) else None
        if not (was and will_be):
            return "gains" if will_be else "loses"
        if will_be - was:
            return "other_hours" if was - will_be else "more_hours"
        return "fewer_hours"

    def unlocking(self, door: str) -> Iterator[Change]:
        versions = self._old, self._new
        schedules = [schedule_at(rules, door) or DoorSchedule() for rules in versions]
        moments = self._moments(text for one in schedules for text in one.open_hours)
        # Each moment is asked with nobody in yet, and after each group that a schedule waits for.
        arrived = {"", *(name_key(one.open_after or "") for one in schedules)}
        was, will_be = (
            {
                (at, group)
                for at in moments
                for group in arrived
                if is_scheduled_open(rules, door, at.replace(tzinfo=rules.zone), {group: at.date()})
            }
            for rules in versions
        )
        is_shifted = self._clocks_move and 0 < len(was & will_be) < len(moments) * len(arrived)
        if will_be - was or is_shifted:
            yield "unlocks_more"
        if was - will_be or is_shifted:
            yield "unlocks_less"

    def _moments(self, texts: Iterable[str]) -> list[datetime]:
        spans = map(parse_hours, texts)
        edges = {0, *(edge % MINUTES_A_DAY for one in spans for edge in (one.start, one.end))}
        times = [time(*divmod(edge, 60)) for edge in edges]
        return [datetime.combine(day, one) for day in self._days for one in times]


def _distinct_days(old: Rules, new: Rules, today: date) -> list[date]:
    """Return one coming day of each kind: by weekday, and by whether it or its eve is a holiday."""
    holidays = {day for day in old.holidays | new.holidays if today - DAY <= day}
    near = holidays | {day + DAY for day in holidays if day < date.max}
    coming = (today + step * DAY for step in count(0))
    ordinary = [
        next(day for day in coming if day.weekday() == weekday and day not in near)
        for weekday in range(7)
    ]

    def kind(day: date) -> tuple[int, ...]:
        return day.weekday(), *(one in of.holidays for one in (day, day - DAY) for of in (old, new))

    return list({kind(day): day for day in (*ordinary, *near) if day >= today}.values())
