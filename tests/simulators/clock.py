"""A clock for tests of intervals so short that a busy machine would overrun them."""

from hushgate.support.clock import SYSTEM_CLOCK, Clock


class StoppedClock(Clock):
    """Its monotonic time moves only when it is told to."""

    def __init__(self):
        self._seconds = 1000.0

    def monotonic(self):
        return self._seconds

    def advance(self, seconds):
        self._seconds += seconds


class FastClock(Clock):
    """Its intervals pass so many times sooner, for loops that run on threads of their own."""

    def __init__(self, speed):
        self._speed = speed

    def monotonic(self):
        return self._speed * super().monotonic()

    def reading(self):
        """Other clocks that open the same site share this uptime."""
        return SYSTEM_CLOCK.reading()
