"""Judges a machine's clock by its own past and by its kiosk's signed time.

An update may have lain in a drawer, so its time is only a lower bound. It is exact if it answers
a question that the gate has just asked. The gate carries it forward by its uptime, which nobody
can set.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from hushgate.policy.rules import CLOCK_TOLERANCE, ran_backwards
from hushgate.support.clock import Reading

# Two clocks that differ by more than this raise an alarm.
MAX_SKEW = timedelta(minutes=5)
# A clock that is this far behind a lower bound may be any amount behind the true time.
MAX_KNOWN_LAG = timedelta(hours=1)
NO_TIME = timedelta(0)

ClockAlarm = Literal["clock_backwards", "clock_behind", "clock_ahead"]


class KioskTime(Struct, frozen=True):
    """What one update taught a gate about the time."""

    update: bytes  # Its nonce.
    made: datetime  # Silence counts from here.
    own: datetime  # What the gate's clock said when it came.
    bound: Reading  # The kiosk's clock said at least this, at this uptime.
    is_exact: bool = False
    lead: timedelta = NO_TIME  # How far ahead the gate's clock was seen to be.
    # True if the gate's clock bore the bound out, so that it is no mistake of the kiosk's.
    is_agreed: bool = False
    was_put_back: bool = False  # The gate's clock, since the update.

    def at(self, reading: Reading, latest: datetime | None) -> "KioskTime":
        """Carry it forward to this reading. `latest` is the furthest time seen since the update."""
        is_back = ran_backwards(reading.time, max(self.own, latest or self.own))
        return replace(
            self,
            bound=replace(reading, time=self.bound.time + reading.least_since(self.bound)),
            is_exact=self.is_exact and reading.is_same_boot(self.bound),
            lead=NO_TIME if is_back else self.lead,
            was_put_back=self.was_put_back or is_back,
        )


@dataclass(frozen=True)
class ClockStatus:
    own: datetime  # What this machine's clock says.
    now: datetime  # The likeliest time. Starts and hours are judged by it.
    furthest: datetime  # The latest that it may be. Ends are judged by it.
    alarm: ClockAlarm | None = None
    is_exact: bool = False  # True if `now` is the kiosk's own time.
    is_lost: bool = False  # True if the time of day is unknown.
    silence: timedelta | None = None  # Since the kiosk made a paired gate's last update.
    max_silence: timedelta | None = None

    @property
    def is_overdue(self) -> bool:
        """True from half of the silence that is allowed."""
        return bool(self.silence and self.max_silence and self.silence > self.max_silence / 2)

    @property
    def is_out_of_date(self) -> bool:
        return bool(self.silence and self.max_silence and self.silence > self.max_silence)


def learn(
    earlier: KioskTime | None,
    update: bytes,
    made: datetime,
    arrival: Reading,
    *,
    is_exact: bool,
    seen_lead: timedelta,
) -> KioskTime:
    """`earlier` is carried forward to the `arrival`. `seen_lead` is from the last receipt."""
    bound, lead = made, arrival.time - made
    if not is_exact:
        # A late update must not take back time that both clocks have vouched for.
        if earlier and earlier.is_agreed and made >= earlier.made:
            bound = max(made, earlier.bound.time)
        is_corrected = lead < seen_lead - CLOCK_TOLERANCE or (earlier and earlier.was_put_back)
        lead = NO_TIME if is_corrected else seen_lead
    return KioskTime(
        update,
        made,
        arrival.time,
        replace(arrival, time=bound),
        is_exact,
        lead if lead > MAX_SKEW else NO_TIME,
        is_agreed=arrival.time >= bound - MAX_SKEW,
    )


def judge(
    own: datetime,
    latest: datetime | None,
    kiosk: KioskTime | None,
    max_silence: timedelta | None = None,
) -> ClockStatus:
    """`latest` is the furthest that the clock has been. `kiosk` is carried forward to now."""
    is_exact = bool(kiosk and kiosk.is_exact)
    furthest = own if is_exact else max(own, latest or own)
    is_lost = ran_backwards(own, furthest)
    alarm: ClockAlarm | None = "clock_backwards" if is_lost else None
    if kiosk is None:
        return ClockStatus(own, own, furthest, alarm, is_lost=is_lost)
    bound = kiosk.bound.time
    now = bound if is_exact else max(bound, own - kiosk.lead)
    if abs(now - own) <= MAX_SKEW:
        now = own
    else:
        alarm = alarm or ("clock_behind" if own < now else "clock_ahead")
    # Uptime stands still while a machine is suspended, so its clock counts too.
    by_own_clock = own - kiosk.own if is_exact else furthest - kiosk.lead - kiosk.made
    return ClockStatus(
        own,
        now,
        max(furthest, bound),
        alarm,
        is_exact,
        is_lost or (not is_exact and now - own > MAX_KNOWN_LAG),
        max(bound - kiosk.made, by_own_clock),
        max_silence,
    )
