"""Each door's state, from what this machine already holds."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from hushgate.device.context import DeviceContext
from hushgate.device.own_door import own_report
from hushgate.diagnostics.access_checks import is_gate
from hushgate.door_control.orders import door_orders
from hushgate.door_control.report import DoorMode, DoorReport, is_gate_running
from hushgate.errors import SiteError
from hushgate.records.names import name_key
from hushgate.sync.door_reports import last_heard
from hushgate.sync.gates import PairedGate, paired_gates
from hushgate.sync.mqtt_sync import HEARTBEAT

# A gate that has missed two heartbeats may or may not be running.
FRESH = timedelta(seconds=2 * HEARTBEAT + 60)


@dataclass(frozen=True)
class DoorStatus:
    door: str
    mode: DoorMode  # As its gate last said.
    running: bool | None  # None if its gate has not been heard from lately.
    last_contact: datetime | None
    alarms: tuple[str, ...]
    held_until: datetime | None
    # `lockdown` or `normal`, if that was ordered and the gate has not confirmed it.
    pending: str | None
    paired: bool  # False for this machine's own door.
    can_unlock: bool | None  # False with no relay, and None if the gate has never said.


def door_statuses(device: DeviceContext) -> list[DoorStatus]:
    device.config.refresh()
    with device.store.transaction():
        gates = paired_gates(device.store)
        rows = [_paired_status(device, gate) for gate in gates]
    if not gates or has_own_door(device):
        rows.append(_own_status(device))
    return sorted(rows, key=lambda row: name_key(row.door))


def has_own_door(device: DeviceContext) -> bool:
    """Return False for a kiosk that only enrols, although its settings name a door."""
    config = device.config
    if (
        is_gate(config)
        or config.lockdown.is_on
        or is_gate_running(device.folder, device.store.identity)
    ):
        return True
    with suppress(SiteError):
        return device.state.read().door is not None
    return True


def _own_status(device: DeviceContext) -> DoorStatus:
    report = own_report(device.folder, device.store, device.config, device.state)
    return DoorStatus(
        device.config.settings.door.name,
        report.mode,
        report.is_running,
        device.clock.whole_seconds() if report.is_running else None,
        report.alarms,
        report.held_until,
        pending=None,
        paired=False,
        can_unlock=report.has_relay,
    )


def _paired_status(device: DeviceContext, gate: PairedGate) -> DoorStatus:
    now, heard = device.clock.now(), last_heard(device.store, gate)
    report = heard.report if heard else DoorReport()
    mode, until = report.mode, None
    if heard and report.held_until and report.time:
        until = heard.time + (report.held_until - report.time.replace(microsecond=0))
        mode, until = (mode, until) if until > now else ("normal", None)
    pending = None
    if (
        order := door_orders(device.store).get(name_key(gate.door))
    ) and order.serial > report.serial:
        pending = "lockdown" if order.is_lockdown else "normal"
    return DoorStatus(
        gate.door,
        mode,
        report.is_running if heard and now - heard.time < FRESH else None,
        max(filter(None, (gate.last_contact, heard.time if heard else None)), default=None),
        tuple(dict.fromkeys(filter(None, (*report.alarms, gate.fault)))),
        until,
        pending,
        paired=True,
        can_unlock=report.has_relay if heard else None,
    )
