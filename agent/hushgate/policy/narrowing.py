"""Merges two versions of the rules into one that admits only whom both admit."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from msgspec import UNSET

from hushgate.policy.rules import (
    DAY_NAMES,
    EVERYONE,
    MINUTES_A_DAY,
    DoorSchedule,
    Group,
    Rules,
    parse_hours,
)
from hushgate.records.names import name_key

T = TypeVar("T")
MINUTES_A_WEEK = 7 * MINUTES_A_DAY


def narrower_rules(own: Rules, later: Rules, base: Rules | None = None) -> Rules:
    """Return `own` without what `later` took away from `base`, which both come from.

    Neither of two time zones is the narrower, so the later one wins.
    """
    base = base or own
    groups = own.groups
    if own.groups or later.groups:
        # No groups means every door for everyone, unless there have been some.
        unruled = {EVERYONE: Group()}
        was = base.groups or unruled
        groups = _merged(own.groups or unruled, later.groups or _lacking(base), was, _group)
        groups = groups or {EVERYONE: Group(doors=())}
    schedules = _merged(own.schedules, later.schedules, base.schedules, _schedule)
    return Rules(
        own.timezone if later.timezone in (None, base.timezone) else later.timezone,
        own.holidays | (later.holidays - base.holidays),
        groups,
        UNSET if own.doors is UNSET else schedules,
    )


def _lacking(base: Rules) -> dict[str, Group]:
    return {} if base.groups else {EVERYONE: Group()}


def _merged(
    own: Mapping[str, T],
    later: Mapping[str, T],
    base: Mapping[str, T],
    narrower: Callable[[T, T], T | None],
) -> dict[str, T]:
    after, before = ({name_key(name): one for name, one in of.items()} for of in (later, base))
    merged = {}
    for name, entry in own.items():
        if (other := after.get(name_key(name))) == before.get(name_key(name)):
            merged[name] = entry
        elif other is not None and (both := narrower(entry, other)) is not None:
            merged[name] = both
    return merged


def _group(own: Group, later: Group) -> Group:
    doors = later.doors if own.doors is None else own.doors
    if doors is not None and later.doors is not None:
        doors = tuple(door for door in doors if name_key(door) in map(name_key, later.doors))
    hours = later.hours if own.hours is None else own.hours
    if hours is not None and later.hours is not None:
        hours = _common_hours(hours, later.hours)
    return Group(doors, hours, own.on_holidays and later.on_holidays)


def _schedule(own: DoorSchedule, later: DoorSchedule) -> DoorSchedule | None:
    if not (hours := _common_hours(own.open_hours, later.open_hours)):
        return None
    # A schedule can wait for only one group.
    waits = later.open_after and name_key(later.open_after) != EVERYONE
    open_after = later.open_after if waits else own.open_after or later.open_after
    return DoorSchedule(hours, open_after, own.on_holidays and later.on_holidays)


def _common_hours(own: tuple[str, ...], later: tuple[str, ...]) -> tuple[str, ...]:
    """Keep the operator's own words where one version lies within the other."""
    ours, theirs = _minutes(own), _minutes(later)
    if theirs < ours:
        return later
    if ours <= theirs:
        return own
    # Only shifts that begin on the same day are joined, since holidays go by that day.
    common = []
    for one in map(parse_hours, own):
        for other in map(parse_hours, later):
            start, end = max(one.start, other.start), min(one.end, other.end)
            if (days := sorted(one.days & other.days)) and start < end:
                names = ",".join(DAY_NAMES[day][:3] for day in days)
                end -= MINUTES_A_DAY if end > MINUTES_A_DAY else 0
                common.append(
                    f"{names} {start // 60:02}:{start % 60:02}-{end // 60:02}:{end % 60:02}"
                )
    return tuple(dict.fromkeys(common))


def _minutes(texts: Iterable[str]) -> set[int]:
    return {
        (day * MINUTES_A_DAY + minute) % MINUTES_A_WEEK
        for hours in map(parse_hours, texts)
        for day in hours.days
        for minute in range(hours.start, hours.end)
    }
