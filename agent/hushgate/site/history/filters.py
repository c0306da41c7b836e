"""Turns what someone asks of the log, as they typed it, into a filter."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from hushgate.device.context import DeviceContext
from hushgate.errors import SiteError, UsageError
from hushgate.events import KINDS
from hushgate.events.log import bounded
from hushgate.events.search import Filter
from hushgate.records.names import name_key
from hushgate.site.doors import require_door
from hushgate.store.lookup import PERSON_ID, require_person
from hushgate.support.dates import Day, Moment, names_weekday, parse_day, parse_moment

Kinds = str | Iterable[str] | None


def filter_for(
    device: DeviceContext,
    person: str | None = None,
    door: str | None = None,
    since: Moment = None,
    until: Moment = None,
    on: Day = None,
    kind: Kinds = None,
    warn: Callable[[str], None] | None = None,
) -> Filter:
    """A door that the site does not know is an error, or with `warn` a warning."""
    if person is not None and not PERSON_ID.fullmatch(person):
        person = require_person(device.store, person).id
    now = device.clock.now().astimezone(device.config.rules().zone)
    start, end = _period(since, until, on, now)
    doors = () if door is None else _spellings(device, door, warn)
    return Filter(person, doors, start, end, _kinds(kind))


def _period(
    since: Moment, until: Moment, on: Day, now: datetime
) -> tuple[datetime | None, datetime | None]:
    if on is not None:
        if since is not None or until is not None:
            raise UsageError("bad_period", "Give one day, or a start and an end, but not both.")
        since = until = parse_day(on, now.date())
    start, end = parse_moment(since, now), parse_moment(until, now, whole_day=True)
    if start and end and end <= start and names_weekday(until):
        end += timedelta(weeks=1)  # On a Wednesday, "Monday to Friday" means this week.
    if start and end and end <= start:
        raise UsageError("bad_period", "The end of the period must come after its start.")
    return start, end


def _spellings(
    device: DeviceContext, door: str, warn: Callable[[str], None] | None
) -> tuple[str, ...]:
    """Return each way in which the log spells this door."""
    if logged := tuple(one for one in device.events.doors() if name_key(one) == name_key(door)):
        return logged
    try:
        with suppress(SiteError):  # With a damaged store, its gates cannot be listed.
            require_door(device, door)
    except UsageError as error:
        if warn is None:
            raise
        warn(str(error))
    return (bounded(door),)


def _kinds(given: Kinds) -> tuple[str, ...]:
    texts = [given] if isinstance(given, str) else given or ()
    kinds = {one.strip().lower() for text in texts for one in text.split(",")}
    if unknown := sorted(kinds.difference(KINDS)):
        raise UsageError("bad_kind", f"No event is a {unknown[0]!r}.", f"Use {', '.join(KINDS)}.")
    return tuple(sorted(kinds))
