"""Weekly hours, such as `mon-fri 08:00-18:00`, on the wall clock."""

import re
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache

DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAYS = {name[:size]: day for day, name in enumerate(DAY_NAMES) for size in (3, 4, 5, None)}
MINUTES_A_DAY = 24 * 60
HOURS = re.compile(r"([a-z,-]+)(?: (\d\d?)[:.]([0-5]\d)-(\d\d?)[:.]([0-5]\d))?")


@dataclass(frozen=True)
class Hours:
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
