"""Unlocks, holds and locks down doors: this machine's own, and those of its paired gates."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from hushgate.device.context import DeviceContext
from hushgate.door_control.client import BrokerChannel, Channel, Exchange, LocalChannel
from hushgate.door_control.lockdown import Order, set_locally
from hushgate.door_control.orders import door_orders, new_order, save_order
from hushgate.door_control.protocol import MAX_HOLD_SECONDS, Action, Challenge, Command, Reply
from hushgate.errors import HushgateError, SiteError, UsageError
from hushgate.events.log import FIELD_CHARACTERS
from hushgate.records.names import name_key
from hushgate.site.doors.names import present_doors, suggest_door
from hushgate.site.doors.results import DoorResult, answered, unanswered
from hushgate.site.doors.status import has_own_door
from hushgate.support.dates import parse_moment
from hushgate.support.operator import current_operator
from hushgate.sync.door_reports import note_answer
from hushgate.sync.gates import PairedGate, paired_gates

T = TypeVar("T", Challenge, Reply)
MAX_AT_ONCE = 256


@dataclass(frozen=True)
class _Target:
    door: str
    gate: PairedGate | None = None  # None for this machine's own.


def unlock(
    device: DeviceContext, door: str, until: datetime | str | timedelta | None
) -> DoorResult:
    """Unlock once, or hold the door open `until` then."""
    target, operator = _targets(device, door)[0], _operator()
    action: Action = "unlock" if until is None else "hold"
    seconds = 0 if until is None else _seconds_until(device, until)
    with device.changes.changing(must_log=False) as note:
        note(f"door_{action}", door=target.door)

    def send(_: _Target, exchange: Exchange) -> Reply:
        asked = exchange.challenge()
        return exchange.command(Command(asked.nonce, asked.challenge, action, operator, seconds))

    (reply,) = _with_each(device, [target], send)
    if isinstance(reply, Reply):
        return answered(target.door, action, reply)
    return unanswered(target.door, action, reply, None)


def set_lockdown(device: DeviceContext, door: str | None, *, is_on: bool) -> list[DoorResult]:
    """Save the order first, so that a gate which is away still gets it. None means every door."""
    targets, operator, store = _targets(device, door), _operator(), device.store
    action: Action = "lockdown" if is_on else "normal"
    orders: dict[str, Order] = {
        one.door: new_order(store, one.door, is_on, device.clock.now())
        for one in targets
        if one.gate
    }
    is_saved = False
    # A full disk here must not keep a lockdown from the gates.
    with suppress(*([SiteError] if is_on else [])):
        with device.changes.changing(must_log=False) as note:
            for one in targets:
                note(f"door_{action}", door=one.door)
                if one.gate:  # Numbered again within the transaction, which orders two operators.
                    orders[one.door] = new_order(store, one.door, is_on, device.clock.now())
                    save_order(store, one.door, orders[one.door])
                else:
                    set_locally(store, is_on, operator)
        is_saved = True

    def send(target: _Target, exchange: Exchange) -> Reply:
        asked, order = exchange.challenge(), orders[target.door] if target.gate else None
        if order and order.serial < asked.report.serial:
            order = _above(device, target.door, order, asked.report.serial)
        return exchange.command(Command(asked.nonce, asked.challenge, action, operator, 0, order))

    def result(target: _Target, reply: Reply | HushgateError) -> DoorResult:
        if isinstance(reply, Reply):
            return answered(target.door, action, reply)
        when = "with its next update" if target.gate else "when the gate runs"
        return unanswered(target.door, action, reply, when if is_saved else None)

    return list(map(result, targets, _with_each(device, targets, send)))


def ask_gates(device: DeviceContext) -> set[str]:
    """Have each paired gate report now. Return the doors of those that did not."""
    targets = [target for target in _targets(device, None) if target.gate]
    answers = _with_each(device, targets, lambda _, exchange: exchange.challenge())
    pairs = zip(targets, answers, strict=True)
    return {target.door for target, answer in pairs if isinstance(answer, HushgateError)}


def _targets(device: DeviceContext, door: str | None) -> list[_Target]:
    device.config.refresh()
    paired = [_Target(gate.door, gate) for gate in paired_gates(device.store)]
    own = _Target(device.config.settings.door.name)
    every = [*paired, own] if not paired or has_own_door(device) else paired
    if door is None:
        return every
    for among in (every, [own]):
        if found := [target for target in among if name_key(target.door) == name_key(door)]:
            return found
    hint = suggest_door(door, present_doors(device))
    raise UsageError("unknown_door", f"No gate here has a door called {door}.", hint)


def _with_each(
    device: DeviceContext, targets: Sequence[_Target], talk: Callable[[_Target, Exchange], T]
) -> list[T | HushgateError]:
    """Talk to all of them at once, so that one which is away holds up no other."""
    own, paired = device.store.identity, [one.gate.keys for one in targets if one.gate]
    with ExitStack() as cleanup:
        local = cleanup.enter_context(closing(LocalChannel(device.folder, own)))
        hint = "Set [door.mqtt] in site.toml, here and at the gate."
        broker: Channel | HushgateError = SiteError("no_broker", "There is no broker.", hint)
        if paired and (settings := device.config.settings.door.mqtt):
            try:
                channel = BrokerChannel(settings, device.folder, own, paired)
                broker = cleanup.enter_context(closing(channel))
            except HushgateError as error:
                broker = error

        def attempt(target: _Target) -> T | HushgateError:
            try:
                if not target.gate:
                    return talk(target, Exchange(local, own, own.public))
                if isinstance(broker, HushgateError):
                    return broker
                return talk(target, Exchange(broker, own, target.gate.keys))
            except HushgateError as error:
                return error

        with ThreadPoolExecutor(MAX_AT_ONCE) as pool:
            answers = list(pool.map(attempt, targets))
    for target, answer in zip(targets, answers, strict=True):
        if target.gate and not isinstance(answer, HushgateError):
            with suppress(SiteError):  # The operator must hear the answer on a full disk too.
                note_answer(device.store, target.gate, answer.report, device.clock.whole_seconds())
    return answers


def _above(device: DeviceContext, door: str, order: Order, serial: int) -> Order:
    """Outrank an order that a restore made this kiosk forget, but not another operator's."""
    with device.store.transaction(write=True):
        if door_orders(device.store).get(name_key(door)) == order:
            order = Order(order.is_lockdown, serial + 1, order.operator, order.sequence)
            save_order(device.store, door, order)
    return order


def _seconds_until(device: DeviceContext, until: datetime | str | timedelta) -> float:
    if not isinstance(until, timedelta):
        if isinstance(until, str) and ":" not in until:
            raise UsageError("bad_time", f"{until} has no time of day.", "Write it as 17:00.")
        now = device.clock.now()
        end = parse_moment(until, now.astimezone(device.config.rules().zone)) or now
        until = end - now.astimezone(UTC)
    if until <= timedelta():
        hint = "Give a later time, with its date if that is tomorrow."
        raise UsageError("bad_time", "That hold would be over already.", hint)
    if until.total_seconds() > MAX_HOLD_SECONDS:
        hint = "For longer, give the door `open_hours` in site.toml."
        raise UsageError("bad_time", "A hold lasts at most 24 hours.", hint)
    return until.total_seconds()


def _operator() -> str | None:
    operator = current_operator()
    return operator and operator[:FIELD_CHARACTERS].encode(errors="replace").decode()
