"""The rules' decision at any of a site's doors, as this machine knows them."""

from datetime import datetime

from hushgate.device.context import DeviceContext
from hushgate.door_control.orders import door_orders
from hushgate.policy.rules import History, denial
from hushgate.records.names import name_key
from hushgate.records.people import Person
from hushgate.sync.gates import gate_at


def is_own_door(device: DeviceContext, door: str) -> bool:
    device.config.refresh()
    is_named = name_key(door) == name_key(device.config.settings.door.name)
    return is_named and gate_at(device.store, door) is None


def is_locked_down(device: DeviceContext, door: str) -> bool:
    if is_own_door(device, door):
        return device.config.lockdown.is_on
    order = door_orders(device.store).get(name_key(door))
    return order is not None and order.is_lockdown


def denial_at(
    device: DeviceContext, door: str, person: Person, at: datetime | None = None
) -> str | None:
    """Return a key of DENIALS, or None. `at` asks what today's rules say of another time."""
    if is_locked_down(device, door):
        return "lockdown"
    if at is None and is_own_door(device, door):
        return device.door_rules.denial(person)
    state = device.state.read()
    history = History(None if at else state.latest_time, had_groups=state.had_groups)
    return denial(device.config.rules(), person, door, at or device.clock.whole_seconds(), history)
