"""Opens one machine's site, and joins its parts together."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from hushgate.config.site import read_settings
from hushgate.crypto.custody import Passphrase, read_key
from hushgate.crypto.custody.sealed import note_opened
from hushgate.device.change_log import ChangeLog
from hushgate.device.configuration import Configuration
from hushgate.device.door_rules import DoorRules
from hushgate.device.priority import Priority
from hushgate.device.reserve import Reserve
from hushgate.device.rewriting import bring_up_to_date, finish_swap
from hushgate.device.state import Lockouts, StateFile
from hushgate.device.timekeeper import Timekeeper
from hushgate.door_control.client import is_gate_running
from hushgate.door_control.state import DoorReport
from hushgate.errors import HushgateError, SiteError
from hushgate.events import EventLog
from hushgate.matching.authenticator import Authenticator
from hushgate.store import Store
from hushgate.support.clock import Clock
from hushgate.support.paths import LAST_GOOD_FILE, SETTINGS_FILE, STORE_FILE
from hushgate.support.version import __version__


class DeviceContext:
    def __init__(
        self, folder: Path, passphrase: Passphrase | None, recovery_code: str | None, clock: Clock
    ) -> None:
        if not all(os.path.lexists(folder / name) for name in (SETTINGS_FILE, LAST_GOOD_FILE)):
            read_settings(folder)  # A missing site is named before a passphrase is asked for.
        self.folder, self.clock = folder, clock
        finish_swap(folder)
        self.key = read_key(folder, passphrase, recovery_code)
        note_opened(folder)
        bring_up_to_date(folder, self.key)
        self.store = Store(folder / STORE_FILE, self.key)
        self.events = EventLog(folder, self.key, clock=clock)
        self.changes = ChangeLog(self.store, self.events, clock)
        self.priority, self.reserve = Priority(folder), Reserve(folder)
        self.state = StateFile(folder, self.key)
        self.config = Configuration(folder, self.store)
        self.lockouts = Lockouts(self.state, clock)
        self.time = Timekeeper(self.config, self.state, clock)
        self.door_rules = DoorRules(self.config, self.state, self.time)
        self.authenticator = Authenticator(self.store, self.lockouts, self.door_rules.denial)
        try:
            self.config.refresh()
        except HushgateError:
            self.close()
            raise
        self.reserve.fill()
        with suppress(SiteError):  # A site must open on a full disk, and with a broken log.
            self.time.count_from_upgrade(self.store)
            self.changes.log_unlogged()
            self.door_rules.log_change(self.events)

    def close(self) -> None:
        self.store.close()
        self.events.close()

    @contextmanager
    def shutting_out(self) -> Iterator[None]:
        """Let the block go before an import, and use the disk's reserve."""
        with self.priority.urgent(), self.reserve.lent():
            yield

    def door_report(self) -> DoorReport:
        """Return this door's state. It has no time, so two are equal while nothing changes."""
        self.config.refresh()
        door, lockdown = self.config.settings.door, self.config.lockdown
        saved = DoorReport(has_relay=bool(door.relay), has_panel=bool(door.osdp or door.wiegand))
        has_died = False
        if is_running := is_gate_running(self.folder, self.store.identity):
            try:
                saved = self.state.read().door or saved
            except SiteError as error:
                saved = DoorReport(alarms=(error.reason,))
        else:
            with suppress(SiteError):
                last = self.state.read().door
                has_died = bool(last and last.is_running)
        report = DoorReport(
            "lockdown" if lockdown.is_on else saved.mode,
            is_running,
            None if lockdown.is_on else saved.held_until,
            saved.alarms,
            saved.has_relay,
            saved.has_panel,
            lockdown.serial,
            has_died=has_died,
        )
        return self.with_sync_terms(report)

    def with_sync_terms(self, report: DoorReport) -> DoorReport:
        """Add this gate's version, and what tells a kiosk how soon it should hear from it."""
        settings = self.config.settings
        return replace(
            report,
            has_broker=bool(settings.door.mqtt and not settings.door.mqtt.refusal),
            offline_hours=settings.gate.max_offline_hours,
            version=__version__,
        )
