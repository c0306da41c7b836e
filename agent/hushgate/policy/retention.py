"""Who is due to be erased, counting only the time that purges have seen pass."""

from collections.abc import Sequence
from datetime import datetime, timedelta, tzinfo
from typing import Annotated

from msgspec import Meta

from hushgate.records.people import Person
from hushgate.support.toml_tables import Table

# Purges run daily. Nothing tells a longer gap from a clock that has jumped ahead.
MAX_GAP = timedelta(days=4)
# A clock is not believed, however short the grace, until the next day's purge has seen it too.
SETTLING = timedelta(hours=20)
MAX_RUNS = 256

# The first and the last of some purges that have no long gap between them.
Run = tuple[datetime, datetime]


class Retention(Table, frozen=True):
    grace_days: Annotated[int, Meta(ge=0, le=36500)] = 30


def has_ended(person: Person, by: datetime, zone: tzinfo) -> bool:
    if any(moment and moment <= by for moment in (person.offboarded, person.left)):
        return True
    if person.expires and person.expires < by.astimezone(zone).date():
        return True
    return person.consent.ends is not None and person.consent.ends < by


def is_due(person: Person, cutoff: datetime, zone: tzinfo) -> bool:
    """Return True if both their end and its entry lie before the cutoff."""
    entered = person.end_entered
    return entered is not None and entered <= cutoff and has_ended(person, cutoff, zone)


def with_purge(runs: Sequence[Run], now: datetime) -> list[Run]:
    """Add a purge at `now`, and forget those that a clock which was ahead dated later."""
    kept = [(first, min(last, now)) for first, last in runs if first <= now]
    if kept and now - kept[-1][1] <= MAX_GAP:
        return [*kept[:-1], (kept[-1][0], now)]
    return [*kept, (now, now)][-MAX_RUNS:]


def grace_cutoff(runs: Sequence[Run], retention: Retention) -> datetime:
    """Return what the clock said one grace period ago, leaving out the gaps between runs."""
    left = timedelta(retention.grace_days)
    if len(runs) > 1 and runs[-1][1] - runs[-1][0] < SETTLING:
        runs = runs[:-1]
    for first, last in reversed(runs[1:]):
        if left <= last - first:
            return last - left
        # A lone purge between two gaps counts, or a kiosk that runs once a week would never erase.
        left = max(left - (last - first or MAX_GAP), timedelta(0))
    return runs[0][1] - left
