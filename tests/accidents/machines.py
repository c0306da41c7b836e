"""A real kiosk and real gates, whose clocks and uptime a walk decides."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from hushgate import Site
from hushgate.matching.authenticator import Granted
from hushgate.support.clock import Clock, Reading


@dataclass
class TrueTime:
    now: datetime


class MachineClock(Clock):
    def __init__(self, true: TrueTime):
        self._true, self.error, self._boots = true, timedelta(0), 0
        self.restart()

    def restart(self):
        self._started, self._boots = self._true.now, self._boots + 1

    def now(self):
        return self._true.now + self.error

    def monotonic(self):
        return (self._true.now - self._started).total_seconds()

    def reading(self):
        return Reading(self.whole_seconds(), self.monotonic(), str(self._boots))


@dataclass(frozen=True)
class Bar:
    """An operator has shut out a person or a group, from `start` if it is given."""

    number: int
    whom: str
    kind: str
    door: str | None = None
    start: datetime | None = None


@dataclass(frozen=True)
class Update:
    """What the kiosk knew when it wrote one."""

    bars: frozenset[Bar]
    # The true time, or the kiosk's if that is earlier. No gate can be expected to know better.
    vouched: datetime


@dataclass
class Gate:
    door: str
    site: Site
    clock: MachineClock
    stick: Path
    bars: set[Bar] = field(default_factory=set)  # All that it has heard of.
    on_stick: Update | None = None
    held: Update | None = None
    held_since: datetime | None = None
    # True while neither clock has been set since it last met a kiosk whose clock was right.
    knows_the_hour: bool = False

    def admits(self, card):
        return isinstance(self.site.device.authenticator.present_card(card), Granted)

    def stands_open(self):
        return self.site.device.door_rules.is_scheduled_open()
