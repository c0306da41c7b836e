"""What a gate does when its tamper input trips."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from hushgate.crypto.custody.holders import end_other_holders
from hushgate.crypto.custody.key_files import (
    refuse_if_latched,
    set_latch,
    tamper_error,
)
from hushgate.crypto.custody.move import destroy_key
from hushgate.device.configuration import Configuration
from hushgate.door.gpio import Switch, watch_tamper
from hushgate.errors import SiteError
from hushgate.events import EventLog
from hushgate.gate.controller import AccessController


class TamperGuard:
    """Watches the input within its block. Leaving it raises SiteError if it tripped or failed.

    It needs no door, so that a gate which cannot finish starting is guarded too.
    """

    def __init__(self, folder: Path, config: Configuration, events: EventLog) -> None:
        self._folder, self._config, self._events = folder, config, events
        self._settings = config.settings.door.tamper
        self._lock = threading.Lock()
        self._switch: Switch | None = None
        self._controller: AccessController | None = None
        self._unreported: list[tuple[str, str]] = []
        self._has_tripped = self._has_failed = False

    def __enter__(self) -> Self:
        refuse_if_latched(self._folder)
        if not self._settings:
            return self
        if self._settings.destroy_key and not self._config.link:
            raise SiteError(
                "bad_settings",
                "`door.tamper.destroy_key` is for paired gates: a kiosk's key cannot be replaced.",
                "Take it out of site.toml.",
            )
        self._switch = watch_tamper(self._settings, self._trip, self._fail)
        return self

    def __exit__(self, *_: object) -> None:
        if self._switch:
            self._switch.close()
        for kind, reason in self._unreported:
            with suppress(SiteError):
                self._events.append(kind, reason, door=self._config.settings.door.name)
        if self._has_tripped:
            raise tamper_error(self._folder)
        if self._has_failed:
            raise SiteError("tamper_failed", "Cannot read the tamper input.", "Check the GPIO.")

    @property
    def must_stop(self) -> bool:
        return self._has_tripped or self._has_failed

    @contextmanager
    def guarding(self, controller: AccessController) -> Iterator[None]:
        """Within the block, a trip stops this controller and is reported through it."""
        with self._lock:
            self._controller = controller
            self._report()
        try:
            yield
        finally:
            with self._lock:  # Waits for a response that is under way.
                self._controller = None

    def _trip(self) -> None:
        with self._lock:
            if self._has_tripped:
                return
            self._has_tripped = True
            if self._controller:
                self._controller.stopping.set()
                self._controller.door.lock()
            # Secure the key first, since a slow disk or listener can hold up the alarm.
            faults = self._secure_key()
            self._unreported += [("alarm", "tamper"), *(("fault", one) for one in faults)]
            self._report()

    def _secure_key(self) -> list[str]:
        """Return the reason of each step that failed. No failure stops the later steps."""
        folder, faults = self._folder, []
        try:
            set_latch(folder)  # First, so that no new holder can appear.
        except OSError:
            faults.append("tamper_not_latched")
        if not end_other_holders(folder):
            faults.append("key_still_held")
        if self._settings and self._settings.destroy_key and not destroy_key(folder):
            faults.append("key_not_destroyed")
        return faults

    def _fail(self, kind: str, reason: str) -> None:
        """An input that cannot be read stops the gate, but destroys no key."""
        with self._lock:
            self._has_failed = True
            self._unreported.append((kind, reason))
            self._report()

    def _report(self) -> None:
        if self._controller and self._unreported:
            self._controller.stop()
            while self._unreported:
                self._controller.record(*self._unreported.pop(0))
