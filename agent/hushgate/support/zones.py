"""Names this machine's time zone, so that another machine can use it."""

import os
import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo, available_timezones

# Every zone that has daylight saving is in it on one of these, and out of it on another.
MONTHS = (1, 4, 7, 10)


def system_zone_name() -> str | None:
    """Return None if no named zone has the system's offsets from UTC."""
    given = os.environ.get("TZ", "").lstrip(":")
    claimed = given, os.path.realpath(given or "/etc/localtime").rpartition("zoneinfo/")[2]
    days = (datetime(time.gmtime().tm_year, month, 15, tzinfo=UTC) for month in MONTHS)
    return _zone_with(claimed, tuple((day, day.astimezone().utcoffset()) for day in days))


@lru_cache(8)
def _zone_with(
    claimed: tuple[str, ...], offsets: tuple[tuple[datetime, timedelta | None], ...]
) -> str | None:
    """Prefer the name that the system gives. A copied /etc/localtime or `TZ=JST-9` gives none."""
    known = available_timezones() - {"localtime", "Factory"}
    for name in (*filter(known.__contains__, (*claimed, "UTC")), *sorted(known)):
        if all(day.astimezone(ZoneInfo(name)).utcoffset() == offset for day, offset in offsets):
            return name
    return None
