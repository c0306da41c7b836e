"""A door's lockdown, and a kiosk's orders for its gates. Both are kept in the store."""

from msgspec import Struct

from hushgate.store import Store
from hushgate.support.bounded import Count

DOCUMENT = "lockdown"


class Order(Struct, frozen=True):
    """The kiosk's last `lockdown` or `normal` for one door."""

    is_lockdown: bool
    serial: int  # Each is higher than the one before, so that an old order changes nothing.
    operator: str | None = None
    sequence: Count = 0  # Updates with a higher `until` carry it.


class Lockdown(Struct, frozen=True):
    """This machine's door."""

    is_on: bool = False
    operator: str | None = None  # Who last turned it on or off.
    serial: int = 0  # Of the last order that was taken.
    # True if it was given at this machine. An update could be older, so none lifts it.
    is_local: bool = False


def read_lockdown(store: Store) -> Lockdown:
    return next(iter(store.documents.matching(DOCUMENT, Lockdown)), Lockdown())


def set_locally(store: Store, is_on: bool, operator: str | None) -> None:
    with store.transaction(write=True):
        store.documents.put(DOCUMENT, Lockdown(is_on, operator, read_lockdown(store).serial, is_on))


def take_order(store: Store, order: Order, *, is_live: bool = False) -> bool:
    """Return False if a later one has been taken. `is_live` means that it was given just now."""
    with store.transaction(write=True):
        held = read_lockdown(store)
        if order.serial < held.serial or (order.serial == held.serial and not is_live):
            return False
        is_local = held.is_local and (order.is_lockdown or not is_live)
        operator = held.operator if is_local else order.operator
        taken = Lockdown(order.is_lockdown or is_local, operator, order.serial, is_local)
        store.documents.put(DOCUMENT, taken)
    return True
