"""The parts of a site that syncing needs."""

from dataclasses import dataclass
from pathlib import Path

from hushgate.device.change_log import ChangeLog
from hushgate.device.configuration import Configuration
from hushgate.device.context import DeviceContext
from hushgate.device.own_door import own_report
from hushgate.device.state import StateFile
from hushgate.door_control.state import DoorReport
from hushgate.events import EventLog
from hushgate.store import Store
from hushgate.support.clock import Clock


@dataclass(frozen=True)
class Endpoint:
    """A kiosk or a paired gate."""

    folder: Path
    store: Store
    events: EventLog
    changes: ChangeLog
    config: Configuration
    clock: Clock
    state: StateFile

    def door_report(self) -> DoorReport:
        return own_report(self.folder, self.store, self.config, self.state)

    @classmethod
    def of(cls, device: DeviceContext) -> "Endpoint":
        return cls(
            device.folder,
            device.store,
            device.events,
            device.changes,
            device.config,
            device.clock,
            device.state,
        )
