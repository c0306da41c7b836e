"""What is known of a door: its gate's report, its lockdown, and its kiosk's orders for it.

Every update carries the kiosk's orders, so a gate cannot miss a lockdown.
"""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from hushgate.config.gate import MAX_OFFLINE_HOURS
from hushgate.policy.rules import CLOCK_TOLERANCE
from hushgate.records.names import name_key
from hushgate.store import Store
from hushgate.store.salvage import Salvage
from hushgate.support.limits import Count, check_time
from hushgate.support.operator import current_operator

DoorMode = Literal["normal", "held", "scheduled", "lockdown"]
AwareTime = Annotated[datetime, Meta(tz=True)]
Reason = Annotated[str, Meta(max_length=64)]
MAX_ALARMS = 32

# The names of documents in the store.
LOCKDOWN = "lockdown"
ORDERS = "door orders"
REPORT_PREFIX = "door report "


class DoorReport(Struct, frozen=True):
    """What a gate says of its door, to this machine's other processes and to its kiosk."""

    mode: DoorMode = "normal"
    is_running: bool = False
    held_until: AwareTime | None = None
    alarms: Annotated[tuple[Reason, ...], Meta(max_length=MAX_ALARMS)] = ()
    has_relay: bool = False
    has_panel: bool = False
    serial: Count = 0  # Of the last order that the gate took from its kiosk.
    time: AwareTime | None = None  # By the gate's clock.
    has_died: bool = False  # It ended without stopping, and has not started again.
    has_broker: bool = False
    offline_hours: Annotated[float, Meta(ge=0, le=MAX_OFFLINE_HOURS)] = 0  # 0 means no limit.
    version: Annotated[str, Meta(pattern=r"\A[0-9a-z.+!]{0,40}\Z")] = ""  # Of its Hushgate.

    def __post_init__(self) -> None:
        for moment in filter(None, (self.held_until, self.time)):
            check_time(moment)


class HeardReport(Struct, frozen=True):
    """The last report that a kiosk has from a paired gate."""

    gate_id: str
    report: DoorReport
    time: datetime  # By the kiosk's clock.


class Order(Struct, frozen=True):
    """The kiosk's last `lockdown` or `normal` for one door."""

    is_lockdown: bool
    serial: int  # Each is higher than the one before, so that an old order changes nothing.
    operator: str | None = None
    sequence: Count = 0  # Updates with a higher `until` carry it.


class _Orders(Struct):
    by_door: dict[str, Order] = {}


class Lockdown(Struct, frozen=True):
    """Whether this machine's door is locked down."""

    is_on: bool = False
    operator: str | None = None  # Who last turned it on or off.
    serial: int = 0  # Of the last order that was taken.
    # True if it was given at this machine. An update could be older, so no update lifts it.
    is_local: bool = False


def read_lockdown(store: Store) -> Lockdown:
    return next(iter(store.documents.matching(LOCKDOWN, Lockdown)), Lockdown())


def set_locally(store: Store, is_on: bool, operator: str | None) -> None:
    with store.transaction(write=True):
        store.documents.put(LOCKDOWN, Lockdown(is_on, operator, read_lockdown(store).serial, is_on))


def take_order(store: Store, order: Order, *, is_live: bool = False) -> bool:
    """Obey a kiosk's order, or return False if this gate has already taken a later one.

    `is_live` means that it came as a command just now, and not in an update.
    """
    with store.transaction(write=True):
        held = read_lockdown(store)
        if order.serial < held.serial or (order.serial == held.serial and not is_live):
            return False
        is_local = held.is_local and (order.is_lockdown or not is_live)
        operator = held.operator if is_local else order.operator
        taken = Lockdown(order.is_lockdown or is_local, operator, order.serial, is_local)
        store.documents.put(LOCKDOWN, taken)
    return True


def door_orders(store: Store) -> dict[str, Order]:
    """Return a kiosk's orders by folded door name, so that a replacement gate gets its door's."""
    return next(iter(store.documents.matching(ORDERS, _Orders)), _Orders()).by_door


def order_for(store: Store, door: str) -> Order | None:
    return door_orders(store).get(name_key(door))


def new_order(store: Store, door: str, is_lockdown: bool, now: datetime) -> Order:
    """Make an order. Its serial follows the clock, to outrank orders that a restore lost."""
    last = order_for(store, door)
    serial = max(last.serial + 1 if last else 1, int(now.timestamp() * 1000))
    return Order(is_lockdown, serial, current_operator(), store.counter("sequence"))


def save_order(store: Store, door: str, order: Order) -> None:
    with store.transaction(write=True):
        store.documents.put(ORDERS, _Orders(door_orders(store) | {name_key(door): order}))


def renumber_order(store: Store, door: str, order: Order, above: int) -> Order:
    """Outrank an order that a restore made this kiosk forget, but not another operator's."""
    with store.transaction(write=True):
        if order_for(store, door) == order:
            order = Order(order.is_lockdown, above + 1, order.operator, order.sequence)
            save_order(store, door, order)
    return order


def keep_lockdowns(store: Store, own: Lockdown | None, orders: dict[str, Order]) -> None:
    """Put these into a store that is being restored. For each door, the latest order wins."""
    if own:
        store.documents.put(LOCKDOWN, own)
    for door, order in orders.items():
        if not (held := door_orders(store).get(door)) or held.serial < order.serial:
            save_order(store, door, order)


def keep_lockdowns_of(store: Store, other: Salvage) -> None:
    """`other` may be older than the backup, so it can lock this machine's door but not free it."""
    own = next((one for one in other.documents(LOCKDOWN, Lockdown) if one.is_on), None)
    keep_lockdowns(store, own, next(iter(other.documents(ORDERS, _Orders)), _Orders()).by_door)


def last_heard(store: Store, door: str, gate_id: str) -> HeardReport | None:
    found = store.documents.matching(_report_name(door), HeardReport)
    return next((one for one in found if one.gate_id == gate_id), None)


def save_report(store: Store, door: str, gate_id: str, report: DoorReport, at: datetime) -> None:
    store.documents.put(_report_name(door), HeardReport(gate_id, report, at))


def save_report_if_newer(
    store: Store, door: str, gate_id: str, report: DoorReport, now: datetime
) -> None:
    """Save a receipt's report unless a newer one is known: a stick can take days to come."""
    known = (heard := last_heard(store, door, gate_id)) and heard.report.time
    if report.time and not (known and report.time < known <= now + CLOCK_TOLERANCE):
        save_report(store, door, gate_id, report, min(report.time, now).replace(microsecond=0))


def _report_name(door: str) -> str:
    """By door, so that a new gate's report replaces the old one's. Hex has no wildcards."""
    return REPORT_PREFIX + name_key(door).encode().hex()
