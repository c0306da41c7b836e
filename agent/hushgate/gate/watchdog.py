"""Tells systemd that the gate is ready, and alive for as long as none of its loops has hung."""

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress

FEED_SECONDS = 1.0
# Longer than the slowest reader's upload. A loop this quiet has hung, and needs a restart.
HUNG_SECONDS = 60


class Watchdog:
    """Waiting for the store is no hang: a restart would not free it, and stops the exit button.

    `last_wait` returns when this process last found the store busy, by `time.monotonic`.
    """

    def __init__(self, last_wait: Callable[[], float]) -> None:
        self._last_wait = last_wait
        self._steps: dict[threading.Thread, float] = {}
        self._closed = threading.Event()

    def start(self) -> None:
        self.step()
        _notify("READY=1")
        threading.Thread(target=self._feed, name="watchdog", daemon=True).start()

    def step(self) -> None:
        """Note that the calling thread has come round its loop. It is watched until it ends."""
        self._steps[threading.current_thread()] = time.monotonic()

    def close(self) -> None:
        self._closed.set()
        _notify("STOPPING=1")

    def _feed(self) -> None:
        while not self._closed.wait(FEED_SECONDS):
            steps = (when for thread, when in self._steps.copy().items() if thread.is_alive())
            if time.monotonic() - max(min(steps, default=0), self._last_wait()) < HUNG_SECONDS:
                _notify("WATCHDOG=1")


def _notify(state: str) -> None:
    """See sd_notify(3)."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            path = "\0" + address[1:] if address.startswith("@") else address
            channel.sendto(state.encode(), socket.MSG_DONTWAIT, path)
