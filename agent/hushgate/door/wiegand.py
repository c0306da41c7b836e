"""Sends card reads as Wiegand pulses, from the transmit lines of two UARTs.

A UART idles high, and the byte FF is low only for its start bit. So the UART's clock sets each
pulse's width, and software sets only the gap, for which panels allow a wide range.
"""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing

from hushgate.config.door import WiegandSettings
from hushgate.door.faults import Fault, OnEvent
from hushgate.door.port import Port
from hushgate.door.worker import Worker
from hushgate.support.clock import Clock

BAUD = 19200  # One bit lasts 52 microseconds.
PULSE = b"\xff"
GAP_SECONDS = 0.002
MAX_GAP_SECONDS = 0.02
QUIET_SECONDS = 0.25
FRESH_SECONDS = 1.0


def card_frame(card: str, length: int) -> tuple[int, ...] | None:
    """Return the Wiegand bits, which OSDP carries too, or None if the card does not fit."""
    width = length - 2
    if not (card.isascii() and card.isdecimal()) or not 0 < int(card) < 1 << width:
        return None
    body = [int(bit) for bit in f"{int(card):0{width}b}"]
    return (sum(body[: width // 2]) % 2, *body, 1 - sum(body[width // 2 :]) % 2)


class WiegandSender:
    def __init__(self, settings: WiegandSettings, report: OnEvent, clock: Clock) -> None:
        self.bits = settings.bits
        self._report = report
        self._clock = clock
        self._offline = Fault("wiegand_offline", report)
        self._flushes = 0
        with ExitStack() as stack:
            self._lines = [
                stack.enter_context(closing(Port(device, BAUD, f"door.wiegand.{key}")))
                for key, device in (("d0", settings.d0), ("d1", settings.d1))
            ]
            self._ready()
            self._worker = stack.enter_context(closing(Worker("Wiegand", self._deliver, 8)))
            self._stack = stack.pop_all()

    def send(self, frame: Sequence[int]) -> None:
        if not self._worker.put((frame, self._clock.monotonic() + FRESH_SECONDS, self._flushes)):
            self._report("fault", "card_not_delivered")

    def flush(self) -> None:
        """Drop queued frames. One being sent is finished, because part of it is another number."""
        self._flushes += 1

    def close(self) -> None:
        self.flush()
        self._stack.close()

    def _ready(self) -> bool:
        ready = all(line.ready() for line in self._lines)
        self._offline.set(not ready)
        return ready

    def _deliver(self, read: tuple[Sequence[int], float, int]) -> None:
        frame, expiry, flushes = read
        while flushes == self._flushes:
            if self._clock.monotonic() > expiry or not self._ready():
                self._report("fault", "card_not_delivered")
                return
            whole = self._clock_out(frame)
            time.sleep(QUIET_SECONDS)
            if whole:
                return

    def _clock_out(self, frame: Sequence[int]) -> bool:
        """Send the bits. Return False after a stall, which a panel takes for the frame's end."""
        previous = self._clock.monotonic()
        for bit in frame:
            now = self._clock.monotonic()
            if now - previous > MAX_GAP_SECONDS or not self._lines[bit].write(PULSE):
                return False
            previous = now
            time.sleep(GAP_SECONDS)
        return True
