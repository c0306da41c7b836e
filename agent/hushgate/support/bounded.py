"""Limits on the numbers and times that another device sends, so that they can be stored."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

# Half of what SQLite holds, which leaves room to go on counting.
Count = Annotated[int, Meta(ge=0, lt=2**62)]


def check_time(time: datetime) -> None:
    """Reject a time near the calendar's ends, where a change of zone or a term overflows."""
    if time.tzinfo is None or not 1900 <= time.year <= 9000:
        raise ValueError("the time has no zone, or is out of range")
