"""Reads dates and times as people write them."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache
from typing import Literal

from dateutil import parser, tz

from hushgate.errors import UsageError
from hushgate.support.text import plain_digits

DateOrder = Literal["dmy", "mdy"]
Day = date | str | None
Moment = date | datetime | str | None

DATE_CHARACTERS = 64
CLOCK = re.compile(
    r"(?:^|(?<![A-Z])T|[, ]) ?(?:at )?"
    r"(?P<time>\d\d?(?:[:.]\d\d)? ?[AP]\.?M\.?|\d\d?:\d\d[\d:.,]*(?: ?[AP]\.?M\.?)?"
    r"|\d\d?h\d\d|noon)"
    r" ?(?P<zone>[A-Z]{1,5})? ?(?P<offset>[+-][\d:]+)?$",
    re.IGNORECASE,
)
# Other names are not read: CST and IST each mean three zones, and EST is often written for EDT.
UTC_NAMES = ("Z", "UT", "UTC", "GMT")
YEAR_FIRST = re.compile(r"(\d{4})(?:[-/. 年년]+(\d\d?)[-/. 月월]+(\d\d?) ?[日일]?|(\d\d)(\d\d))\.?")
# The present, as the Persian, Islamic and Thai calendars count it.
OTHER_CALENDARS = frozenset([*range(1300, 1500), *range(2540, 2599)])
YEAR_LAST = re.compile(r"(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d{4}|\d\d)\.?")
DAYS_AGO = {"today": 0, "yesterday": 1}
_WORDS = parser.parserinfo()


def parse_date_or_time(
    text: str, date_order: DateOrder | None = None, *, today: date | None = None
) -> date | datetime | time:
    """Read a date, a date with its time, or a time alone. Every typed date comes through here.

    A time is exact, `00:00` included. Given `today`, a day may also be written as a word.
    """
    day_text, written = _split_off_clock(text)
    if written is None:
        return _read_day(day_text, date_order, today)
    clock = _read_clock(written)
    return datetime.combine(_read_day(day_text, date_order, today), clock) if day_text else clock


def parse_date(
    text: str, date_order: DateOrder | None = None, *, today: date | None = None
) -> date:
    """Read a date, and drop any time of day after it."""
    return _read_day(_split_off_clock(text)[0], date_order, today)


def parse_day(day: date | str, today: date) -> date:
    """Read the day that a question is about."""
    if not isinstance(day, str):
        return day.date() if isinstance(day, datetime) else day
    try:
        return parse_date(day, today=today)
    except UsageError:
        hint = "Write it as 2030-01-31, yesterday or tuesday."
        raise UsageError("bad_time", f"{day} is not clearly a day.", hint) from None


def parse_moment(given: Moment, now: datetime, *, whole_day: bool = False) -> datetime | None:
    """Read a day or a time in the zone of `now`. A day means its start, or `whole_day` its end."""
    if given is None:
        return None
    try:
        moment = parse_date_or_time(given, today=now.date()) if isinstance(given, str) else given
        if isinstance(moment, time):
            moment = datetime.combine(now.date(), moment)
        elif not isinstance(moment, datetime):
            moment = datetime.combine(moment + timedelta(days=1 if whole_day else 0), time.min)
    except (ValueError, OverflowError, UsageError):
        raise UsageError(
            "bad_time",
            f"{given} is not clearly a date or a time.",
            "Write it as 2030-01-31, '2030-01-31 17:00', yesterday, tuesday, or 17:00 for today.",
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=now.tzinfo)


def names_weekday(given: Moment) -> bool:
    """Return True for a weekday, with or without a time, that does not say which week."""
    return isinstance(given, str) and _weekday(_split_off_clock(given)[0].lower()) is not None


def evident_order(cells: set[str]) -> DateOrder | None:
    """Return the order of day and month that these dates show, unless they show none or both."""
    readings = (_readings(_split_off_clock(cell)[0]) for cell in cells)
    orders = {order for found in readings if len(found) == 1 for order in found}
    return orders.pop() if len(orders) == 1 else None


def in_zone(zone: tzinfo) -> Callable[[datetime], datetime]:
    """Return what converts many times to a zone. Python's own local time is far the quicker."""
    target = None if isinstance(zone, tz.tzlocal) else zone
    return lambda moment: moment.astimezone(target)


def _split_off_clock(text: str) -> tuple[str, re.Match[str] | None]:
    text = " ".join(plain_digits(text).split())
    clock = CLOCK.search(text) if len(text) <= DATE_CHARACTERS else None
    return (text[: clock.start()], clock) if clock else (text, None)


def _read_clock(written: re.Match[str]) -> time:
    if written["zone"] and written["zone"].upper() not in UTC_NAMES:
        hint = "Leave it out for the site's own time, or give an offset such as -05:00."
        raise UsageError("bad_date", f"{written['zone']} is not clearly one time zone.", hint)
    words = re.sub(r"^(\d\d?)[.h](?=\d)", r"\1:", written["time"].lower().replace("noon", "12:00"))
    # The name is left out before an offset, since dateutil reads GMT+1 as an hour behind.
    zone = written["offset"] or ("Z" if written["zone"] else "")
    try:
        clock = parser.parse(re.sub(r"\.?m\.?$", "m", words) + f" {zone}").timetz()
        clock.utcoffset()  # Raises for an offset of a day or more.
    except (ValueError, OverflowError):
        raise UsageError("bad_date", "That is not a time of day.", "Write it as 17:30.") from None
    return clock


def _read_day(text: str, date_order: DateOrder | None, today: date | None) -> date:
    if today and (days := _days_ago(text.lower(), today)) is not None:
        return today - timedelta(days=days)
    readings = _readings(text)
    found = {day for order, day in readings.items() if date_order in (None, order)}
    if len(found) > 1:
        raise UsageError(
            "ambiguous_date",
            f"In {text}, either the day or the month could come first.",
            "Write it as YYYY-MM-DD, or give a roster its date order.",
        )
    if not found:
        # The text is not quoted: in a shifted row it could be a card number.
        problem = f"in the order {date_order}" if readings else "with a day, month and year"
        hint = "Write it as YYYY-MM-DD, and any time after it as 17:30."
        raise UsageError("bad_date", f"That is not a date {problem}.", hint)
    if (day := found.pop()).year in OTHER_CALENDARS:
        problem = f"The year {day.year} seems to be of another calendar."
        raise UsageError("bad_date", problem, "Write the Gregorian date.")
    return day


def _days_ago(words: str, today: date) -> int | None:
    """A weekday is its latest, which may be today. After `last`, it is the latest before today."""
    if (weekday := _weekday(words.removeprefix("last "))) is None:
        return DAYS_AGO.get(words)
    days = (today.weekday() - weekday) % 7
    return 7 if days == 0 and words.startswith("last ") else days


def _weekday(word: str) -> int | None:
    found = (day for day, (_, name) in enumerate(_WORDS.WEEKDAYS) if name.lower().startswith(word))
    return next(found, None) if len(word) >= 3 else None


@lru_cache(maxsize=2**14)
def _readings(text: str) -> dict[DateOrder, date]:
    """Return what the text means in each order that fits it."""
    readings: dict[DateOrder, date] = {}
    if len(text) > DATE_CHARACTERS:
        return readings
    # Given only numbers, dateutil tries other orders until one fits, which hides mistakes.
    if parts := YEAR_LAST.fullmatch(text):
        year = "%Y" if len(parts[3]) == 4 else "%y"
        forms: dict[DateOrder, str] = {"dmy": f"%d %m {year}", "mdy": f"%m %d {year}"}
        for order, form in forms.items():
            with suppress(ValueError):
                readings[order] = datetime.strptime(" ".join(parts.groups()), form).date()
        return readings
    with suppress(ValueError, ArithmeticError):
        if parts := YEAR_FIRST.fullmatch(text):
            day = date(*(int(part) for part in parts.groups() if part))
            return {"dmy": day, "mdy": day}
        if any(_WORDS.month(word) for word in re.findall("[A-Za-z]+", text)):
            # A part that the text lacks comes from the default, and so differs. The hour must:
            # a time that was not split off would be dropped.
            one, other = (
                parser.parse(text, default=default, ignoretz=True)
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 15, 1))
            )
            if one.date() == other.date() and one.hour != other.hour:
                return {"dmy": one.date(), "mdy": one.date()}
    return readings
