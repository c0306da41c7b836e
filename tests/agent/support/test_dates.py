from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from hushgate.errors import UsageError
from hushgate.support.dates import parse_date, parse_date_or_time, parse_day, parse_moment

TOKYO = ZoneInfo("Asia/Tokyo")
WEDNESDAY = datetime(2030, 1, 9, 12, tzinfo=TOKYO)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("today", 9),
        (" Yesterday", 8),
        ("TUES", 8),
        ("wednesday", 9),
        ("last wednesday", 2),
        ("last monday", 7),
        ("thu", 3),
        ("5 Jan 2030", 5),
    ],
)
def test_days_in_words(text, day):
    assert parse_day(text, WEDNESDAY.date()) == date(2030, 1, day)
    assert parse_moment(text, WEDNESDAY) == datetime(2030, 1, day, tzinfo=TOKYO)


def test_a_day_in_words_takes_a_time():
    assert parse_moment("monday 9:30", WEDNESDAY) == datetime(2030, 1, 7, 9, 30, tzinfo=TOKYO)


@pytest.mark.parametrize(
    "text", ["", "t", "last", "someday", "monday 25:00", "x:", ":", "Jan 5 9:30 2030"]
)
def test_an_unclear_day_is_refused(text):
    with pytest.raises(UsageError, match="not clearly"):
        parse_moment(text, WEDNESDAY)


@pytest.mark.parametrize(
    "text", ["2030-12-31T00:00:00Z", "20301231", "31.12.30", "12/31/2030 0:00", "31-Dec-30"]
)
def test_date_spellings(text):
    assert parse_date(text) == date(2030, 12, 31)


@pytest.mark.parametrize("text", ["", "Dec 2030", "31 Dec", "47848", "2030-31-12", "30/02/2030"])
def test_no_date_is_guessed(text):
    with pytest.raises(UsageError):
        parse_date(text)


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2030-01-31 00:00", datetime(2030, 1, 31, tzinfo=TOKYO)),
        ("31 Jan 2030, 5:30 pm", datetime(2030, 1, 31, 17, 30, tzinfo=TOKYO)),
        ("2030-01-31T08:00:00.25Z", datetime(2030, 1, 31, 8, 0, 0, 250_000, UTC)),
        ("20300131T09:00+01:00", datetime(2030, 1, 31, 8, tzinfo=UTC)),
        ("31 Jan 2030 5pm", datetime(2030, 1, 31, 17, tzinfo=TOKYO)),
        ("Jan 31, 2030 at 5.30 P.M.", datetime(2030, 1, 31, 17, 30, tzinfo=TOKYO)),
        ("31/01/2030 17h30", datetime(2030, 1, 31, 17, 30, tzinfo=TOKYO)),
        ("31 Jan 2030 noon", datetime(2030, 1, 31, 12, tzinfo=TOKYO)),
        ("31 Jan 2030 00:01 GMT", datetime(2030, 1, 31, 0, 1, tzinfo=UTC)),
        ("31 Jan 2030 17:00 GMT+1", datetime(2030, 1, 31, 16, tzinfo=UTC)),
        ("2030年1月31日 17:00", datetime(2030, 1, 31, 17, tzinfo=TOKYO)),
        ("SAT 9:30", datetime(2030, 1, 5, 9, 30, tzinfo=TOKYO)),
        (" 9:30", datetime(2030, 1, 9, 9, 30, tzinfo=TOKYO)),
    ],
)
def test_a_typed_time_is_exact(text, moment):
    assert parse_moment(text, WEDNESDAY, whole_day=True) == moment


@pytest.mark.parametrize(
    "text",
    [
        "friday",
        "2030-01-31 17:00+25:00",
        "31 Jan 2030 17:00 CST",
        "5pm 31 Jan 2030",
        "31 Jan 2030 1700",
        "31 Jan 2030 17",
        "1408/11/11",
    ],
)
def test_a_persons_date_is_refused_rather_than_read_in_part(text):
    with pytest.raises(UsageError):
        parse_date_or_time(text)
