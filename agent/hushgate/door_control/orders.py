"""The lockdowns that a kiosk has ordered. Every update carries them, so a gate cannot miss one."""

from datetime import datetime

from msgspec import Struct

from hushgate.door_control.lockdown import DOCUMENT as OWN_DOCUMENT
from hushgate.door_control.lockdown import Lockdown, Order
from hushgate.records.names import name_key
from hushgate.store import Store
from hushgate.store.salvage import Salvage
from hushgate.support.operator import current_operator

DOCUMENT = "door orders"


class _Orders(Struct):
    by_door: dict[str, Order] = {}


def door_orders(store: Store) -> dict[str, Order]:
    """Return them by folded door name, so that a replacement gate inherits its door's."""
    return next(iter(store.documents.matching(DOCUMENT, _Orders)), _Orders()).by_door


def new_order(store: Store, door: str, is_lockdown: bool, now: datetime, above: int = 0) -> Order:
    """Number it by the time too, so that it outranks those which a restored kiosk forgot."""
    last = door_orders(store).get(name_key(door))
    serial = max(above + 1, last.serial + 1 if last else 1, int(now.timestamp() * 1000))
    return Order(is_lockdown, serial, current_operator(), store.counter("sequence"))


def save_order(store: Store, door: str, order: Order) -> None:
    with store.transaction(write=True):
        store.documents.put(DOCUMENT, _Orders(door_orders(store) | {name_key(door): order}))


def keep_lockdowns(store: Store, own: Lockdown | None, orders: dict[str, Order]) -> None:
    """Put a backup's or a later site's into a store that is being restored. The latest wins."""
    if own:
        store.documents.put(OWN_DOCUMENT, own)
    for door, order in orders.items():
        if not (held := door_orders(store).get(door)) or held.serial < order.serial:
            save_order(store, door, order)


def keep_lockdowns_of(store: Store, other: Salvage) -> None:
    """That site may be older than the backup, so it can only lock this machine's door."""
    own = next((one for one in other.documents(OWN_DOCUMENT, Lockdown) if one.is_on), None)
    keep_lockdowns(store, own, next(iter(other.documents(DOCUMENT, _Orders)), _Orders()).by_door)
