"""Who would gain or lose access if the rules were changed."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from hushgate.policy.rules import EVERYONE, MINUTES_A_DAY, Group, Rules, groups_at, parse_hours
from hushgate.records.names import name_key
from hushgate.records.people import Person

Change = Literal["loses", "fewer_hours", "other_hours", "more_hours", "gains"]

WEEK = 7 * MINUTES_A_DAY
WHOLE_WEEK = (1 << WEEK) - 1
# One bit for each minute of an ordinary week, then one for each minute of a week of holidays.
ALWAYS = WHOLE_WEEK << WEEK | WHOLE_WEEK


@dataclass(frozen=True)
class Effect:
    """`people` are names, in order."""

    door: str
    change: Change
    people: tuple[str, ...]


def effects(
    old: Rules, new: Rules, people: Iterable[Person], doors: Iterable[str], *, had_groups: bool
) -> list[Effect]:
    names: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for person in people:
        if not person.offboarded:
            names[person.groups].append(person.name)
    found: dict[tuple[str, Change], list[str]] = defaultdict(list)
    for door in doors:
        for groups, members in names.items():
            before = open_minutes(old, groups, door, had_groups=had_groups)
            after = open_minutes(new, groups, door, had_groups=had_groups or bool(old.groups))
            if before != after:
                found[door, _change(before, after)] += members
    return [Effect(*key, tuple(sorted(found[key], key=name_key))) for key in sorted(found)]


def open_minutes(rules: Rules, groups: tuple[str, ...], door: str, *, had_groups: bool) -> int:
    """Return a bit for each minute in which a member of these groups may pass this door."""
    theirs, defined = set(map(name_key, groups)), set(map(name_key, rules.groups))
    if theirs and theirs.isdisjoint(defined):
        return 0
    if not defined:
        return 0 if had_groups else ALWAYS
    minutes = 0
    for name, group in groups_at(rules, door).items():
        if name == EVERYONE or name in theirs:
            week = _week(group)
            minutes |= week | (week << WEEK if group.on_holidays or not rules.holidays else 0)
    return minutes


def _week(group: Group) -> int:
    minutes = WHOLE_WEEK if group.hours is None else 0
    for hours in map(parse_hours, group.hours or ()):
        for day in hours.days:
            minutes |= ((1 << hours.end - hours.start) - 1) << day * MINUTES_A_DAY + hours.start
    return (minutes | minutes >> WEEK) & WHOLE_WEEK  # Sunday night runs into Monday.


def _change(before: int, after: int) -> Change:
    if not (before and after):
        return "gains" if after else "loses"
    if after & ~before:
        return "other_hours" if before & ~after else "more_hours"
    return "fewer_hours"
