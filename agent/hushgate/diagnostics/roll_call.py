"""Asks gates whether they are there, and remembers which were not."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta

from msgspec.structs import replace

from hushgate.device.context import DeviceContext
from hushgate.diagnostics.access_checks import is_gate
from hushgate.door_control.client import Answer, Exchange, Target, is_gate_running, talk_to_each
from hushgate.door_control.state import DoorReport, last_heard, save_report
from hushgate.errors import HushgateError, SiteError
from hushgate.sync.gates import PairedGate, paired_gates
from hushgate.sync.mqtt_sync import HEARTBEAT

# A gate that has missed two heartbeats may or may not be running.
FRESH = timedelta(seconds=2 * HEARTBEAT + 60)
# A report that says nothing new is saved only this often, to spare the disk.
SAVING_STEP = timedelta(minutes=1)


def has_own_door(device: DeviceContext) -> bool:
    """Return False for a kiosk that only enrols, although its settings name a door."""
    config, own = device.config, device.store.identity
    if is_gate(config) or config.lockdown.is_on or is_gate_running(device.folder, own):
        return True
    with suppress(SiteError):
        return device.state.read().door is not None
    return True


def is_networked(device: DeviceContext, gate: PairedGate) -> bool:
    """Return True if both ends have a broker. Any other gate gets its updates by stick."""
    heard = last_heard(device.store, gate.door, gate.keys.id)
    mqtt = device.config.settings.door.mqtt
    return bool(mqtt and not mqtt.refusal and heard and heard.report.has_broker)


def silent_gates(device: DeviceContext) -> frozenset[str]:
    """Return the IDs of the gates that have stopped answering the roll call."""
    with suppress(SiteError):  # A door must be shown, and locked down, with a damaged state too.
        return device.state.read().silent_gates
    return frozenset()


def call_roll(device: DeviceContext) -> frozenset[str]:
    """Return the IDs of the gates that should have answered and did not. That takes seconds."""
    device.config.refresh()
    own = device.store.identity
    targets = [
        Target(gate.door, gate.keys)
        for gate in paired_gates(device.store)
        if is_networked(device, gate)
    ]
    if is_gate_running(device.folder, own):
        targets.append(Target(device.config.settings.door.name))
    answers = talk(device, targets, lambda _, exchange: exchange.challenge())
    failed = (target for target, answer in answers if isinstance(answer, HushgateError))
    return frozenset((target.gate or own.public).id for target in failed)


def talk(
    device: DeviceContext, targets: Sequence[Target], say: Callable[[Target, Exchange], Answer]
) -> list[tuple[Target, Answer | HushgateError]]:
    """Return each target with its answer, and save what the answers show."""
    own, mqtt = device.store.identity, device.config.settings.door.mqtt
    answers, silent = talk_to_each(device.folder, own, mqtt, targets, say), silent_gates(device)
    for (door, gate), answer in answers:
        if not isinstance(answer, HushgateError):
            with suppress(SiteError), device.reserve.lent():  # The operator must hear the answer.
                if gate:
                    _save_if_news(device, door, gate.id, answer.report)
                if (gate_id := (gate or own.public).id) in silent:
                    with device.state.editing() as state:
                        state.silent_gates -= {gate_id}
    return answers


def _save_if_news(device: DeviceContext, door: str, gate_id: str, report: DoorReport) -> None:
    heard, now = last_heard(device.store, door, gate_id), device.clock.whole_seconds()
    is_recent = heard and heard.time <= now < heard.time + SAVING_STEP
    if not (heard and is_recent and replace(heard.report, time=report.time) == report):
        save_report(device.store, door, gate_id, report, now)
