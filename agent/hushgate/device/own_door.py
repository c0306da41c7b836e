"""The state of this machine's door, as a process other than its gate sees it."""

from pathlib import Path

from hushgate.device.configuration import Configuration
from hushgate.device.state import StateFile
from hushgate.door_control.client import is_gate_running
from hushgate.door_control.state import DoorReport
from hushgate.errors import SiteError
from hushgate.store import Store


def own_report(folder: Path, store: Store, config: Configuration, state: StateFile) -> DoorReport:
    """Return it with no time, so that two compare equal while nothing changes."""
    config.refresh()
    door, lockdown = config.settings.door, config.lockdown
    saved = DoorReport(has_relay=bool(door.relay), has_panel=bool(door.osdp or door.wiegand))
    if is_running := is_gate_running(folder, store.identity):
        try:
            saved = state.read().door or saved
        except SiteError as error:
            saved = DoorReport(alarms=(error.reason,))
    return DoorReport(
        "lockdown" if lockdown.is_on else saved.mode,
        is_running,
        None if lockdown.is_on else saved.held_until,
        saved.alarms,
        saved.has_relay,
        saved.has_panel,
        lockdown.serial,
    )
