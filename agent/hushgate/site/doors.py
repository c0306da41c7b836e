"""Runs this machine's door, commands and shows every door, and finds a door by its name."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING

from hushgate.device.change_log import Noted
from hushgate.device.context import DeviceContext
from hushgate.diagnostics.roll_call import FRESH, has_own_door, silent_gates, talk
from hushgate.door_control.client import (
    DoorResult,
    DoorStatus,
    Exchange,
    Target,
    result_of,
)
from hushgate.door_control.protocol import MAX_HOLD_SECONDS, Action, Command, Reply
from hushgate.door_control.state import (
    DoorReport,
    last_heard,
    new_order,
    order_for,
    renumber_order,
    save_order,
    set_locally,
)
from hushgate.errors import HushgateError, SiteError, UsageError
from hushgate.events.log import FIELD_CHARACTERS
from hushgate.policy.rules import History, Rules, denial
from hushgate.records.names import name_key
from hushgate.records.people import Person
from hushgate.site.base import SiteBase
from hushgate.store.lookup import near_names
from hushgate.support.core_dumps import forbid_core_dumps
from hushgate.support.dates import parse_moment
from hushgate.support.operator import current_operator
from hushgate.support.text import ignore
from hushgate.sync.gates import PairedGate, gate_at, paired_gates

if TYPE_CHECKING:
    from hushgate.capture.live import LiveSource
    from hushgate.gate.display import Display
    from hushgate.gate.reporter import Listener

MAX_LISTED = 10
# How long a lockdown waits to be saved before it is sent.
SAVE_SECONDS = 0.25


class DoorMethods(SiteBase):
    def gate(
        self,
        sources: Sequence[str | LiveSource] = (),
        *,
        listener: Listener = ignore,
        stop: threading.Event | None = None,
        display: Display | None = None,
    ) -> None:
        """Drive the door until `stop` is set, or every source has ended. Core dumps go off.

        If the tamper input trips, every other process that holds the key is killed, and this
        raises SiteError. The caller still holds the key, and should exit.
        `display` is kept up to date with what a screen at the door may show.
        """
        from hushgate.gate.service import run_gate  # It loads OpenCV.

        forbid_core_dumps()
        run_gate(self.device, sources, listener, stop or threading.Event(), display=display)

    def unlock_door(self, door: str) -> DoorResult:
        """Unlock it once. The result is true only if its gate said that it did."""
        return _unlock(self.device, door, None)

    def hold_door(self, door: str, until: datetime | str | timedelta) -> DoorResult:
        """Keep it unlocked, for at most a day. A time with no zone, or "17:00", is the site's."""
        return _unlock(self.device, door, until or timedelta())

    def lock_down(self, door: str | None = None) -> list[DoorResult]:
        """Admit nobody at this door, or at any, until `release_door`."""
        return _set_lockdown(self.device, door, is_on=True)

    def release_door(self, door: str | None = None) -> list[DoorResult]:
        """End a lockdown or a hold at this door, or at all."""
        return _set_lockdown(self.device, door, is_on=False)

    def doors(self) -> list[DoorStatus]:
        """Return each door's state as it was last heard. This uses no network."""
        device, zone = self.device, self.timezone
        silent = silent_gates(device)
        with self.store.transaction():
            gates = paired_gates(self.store)
            rows = [_paired_status(device, one, zone, one.keys.id in silent) for one in gates]
        if not rows or has_own_door(device):
            rows.append(_own_status(device, zone, self.store.identity.id in silent))
        return sorted(rows, key=lambda row: name_key(row.door))

    def check_doors(self) -> list[DoorStatus]:
        """Ask each paired gate first, which takes some seconds if one is away."""
        paired = [target for target in _targets(self.device, None) if target.gate]
        answers = talk(self.device, paired, lambda _, exchange: exchange.challenge())
        silent = {one.door for one, answer in answers if isinstance(answer, HushgateError)}
        return [
            replace(row, running=None) if row.paired and row.running and row.door in silent else row
            for row in self.doors()
        ]


def _unlock(
    device: DeviceContext, door: str, until: datetime | str | timedelta | None
) -> DoorResult:
    """Unlock once, or hold the door open `until` then."""
    target, operator = _targets(device, door)[0], _operator()
    action: Action = "unlock" if until is None else "hold"
    seconds = 0 if until is None else _seconds_until(device, until)
    with device.changes.changing(must_log=False) as note:
        note(f"door_{action}", door=target.door)

    def send(_: Target, exchange: Exchange) -> Reply:
        asked = exchange.challenge()
        return exchange.command(Command(asked.nonce, asked.challenge, action, operator, seconds))

    ((_, reply),) = talk(device, [target], send)
    return _reported(device, [result_of(target, action, reply)])[0]


def _set_lockdown(device: DeviceContext, door: str | None, *, is_on: bool) -> list[DoorResult]:
    """Save the order first, so that a gate which is away still gets it. None means every door."""
    with device.priority.urgent(), ThreadPoolExecutor(1) as saver:
        targets, operator, store = _targets(device, door), _operator(), device.store
        action: Action = "lockdown" if is_on else "normal"
        now = device.clock.now()
        orders = {one: new_order(store, one.door, is_on, now) for one in targets if one.gate}

        def save() -> None:
            with device.reserve.lent(), device.changes.changing(must_log=False) as note:
                for one in targets:
                    note(f"door_{action}", door=one.door)
                    if one.gate:  # Numbered again in the transaction, in case two operators race.
                        orders[one] = new_order(store, one.door, is_on, now)
                        save_order(store, one.door, orders[one])
                    else:
                        set_locally(store, is_on, operator)

        def send(target: Target, exchange: Exchange) -> Reply:
            asked, order = exchange.challenge(), orders.get(target)
            if order and order.serial < asked.report.serial:
                order = renumber_order(store, target.door, order, asked.report.serial)
            command = Command(asked.nonce, asked.challenge, action, operator, 0, order)
            return exchange.command(command)

        saving = saver.submit(copy_context().run, save)
        if is_on:  # A store that is busy or broken must not keep a lockdown from the gates.
            wait([saving], SAVE_SECONDS)
        else:
            saving.result()
        replies, is_saved = talk(device, targets, send), False
        with suppress(SiteError):
            saving.result()
            is_saved = True
    results = [result_of(target, action, reply, is_saved=is_saved) for target, reply in replies]
    return _reported(device, results)


def _reported(device: DeviceContext, results: list[DoorResult]) -> list[DoorResult]:
    """Log each command that was not obeyed, since its first entry only says that it was given."""
    failed = (
        Noted(f"door_{one.action}_{one.outcome}", door=one.door) for one in results if not one
    )
    device.changes.report([one.event(device.clock.now()) for one in failed])
    return results


def _targets(device: DeviceContext, door: str | None) -> list[Target]:
    """Return the gates that work this door, or every gate for None."""
    device.config.refresh()
    paired = [Target(gate.door, gate.keys) for gate in paired_gates(device.store)]
    own = Target(device.config.settings.door.name)
    every = [*paired, own] if not paired or has_own_door(device) else paired
    if door is None:
        return every
    for among in (every, [own]):
        if found := [target for target in among if name_key(target.door) == name_key(door)]:
            return found
    hint = _suggest_door(door, present_doors(device))
    raise UsageError("unknown_door", f"No gate here has a door called {door}.", hint)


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


def _own_status(device: DeviceContext, zone: tzinfo, is_silent: bool) -> DoorStatus:
    report = device.door_report()
    running = None if is_silent and report.is_running else report.is_running
    return DoorStatus(
        device.config.settings.door.name,
        report.mode,
        running,
        device.clock.whole_seconds().astimezone(zone) if running else None,
        report.alarms,
        report.held_until and report.held_until.astimezone(zone),
        pending=None,
        paired=False,
        can_unlock=report.has_relay,
    )


def _paired_status(
    device: DeviceContext, gate: PairedGate, zone: tzinfo, is_silent: bool
) -> DoorStatus:
    now, heard = device.clock.now(), last_heard(device.store, gate.door, gate.keys.id)
    report = heard.report if heard else DoorReport()
    mode, until = report.mode, None
    if heard and report.held_until and report.time:
        until = heard.time + (report.held_until - report.time.replace(microsecond=0))
        mode, until = (mode, until.astimezone(zone)) if until > now else ("normal", None)
    pending = None
    if (order := order_for(device.store, gate.door)) and order.serial > report.serial:
        pending = "lockdown" if order.is_lockdown else "normal"
    contact = max(filter(None, (gate.last_contact, heard.time if heard else None)), default=None)
    is_known = heard and now - heard.time < FRESH and not (is_silent and report.is_running)
    return DoorStatus(
        gate.door,
        mode,
        report.is_running if is_known else None,
        contact and contact.astimezone(zone),
        tuple(dict.fromkeys(filter(None, (*report.alarms, gate.fault)))),
        until,
        pending,
        paired=True,
        can_unlock=report.has_relay if heard else None,
    )


def is_own_door(device: DeviceContext, door: str) -> bool:
    device.config.refresh()
    is_named = name_key(door) == name_key(device.config.settings.door.name)
    return is_named and gate_at(device.store, door) is None


def denial_at(
    device: DeviceContext, door: str, person: Person, at: datetime | None = None
) -> str | None:
    """Return a key of DENIALS, or None. `at` asks what today's rules say of another time."""
    if is_own_door(device, door):
        if device.config.lockdown.is_on:
            return "lockdown"
        if at is None:
            return device.door_rules.denial(person)
    elif (order := order_for(device.store, door)) and order.is_lockdown:
        return "lockdown"
    history = History(had_groups=device.state.read().had_groups)
    if at is None:
        time = device.time.status()
        history = History(time.furthest, None, history.had_groups, time.is_lost)
    return denial(device.config.rules(), person, door, at or device.clock.whole_seconds(), history)


def present_doors(device: DeviceContext) -> list[str]:
    """Return this machine's own door, and those of its paired gates."""
    device.config.refresh()
    paired = [gate.door for gate in paired_gates(device.store)]
    return _distinct([*paired, device.config.settings.door.name])


def doors_in_rules(rules: Rules) -> list[str]:
    return _distinct(door for group in rules.groups.values() for door in group.doors or ())


def known_doors(device: DeviceContext) -> list[str]:
    """Return the present doors, and those that the rules or the log name."""
    logged: list[str] = []
    with suppress(SiteError):  # A door must be found with a broken log too.
        logged = device.events.doors()
    return _distinct([*_configured_doors(device), *logged])


def require_door(device: DeviceContext, text: str) -> str:
    """Return the site's own spelling of a door, or raise `unknown_door` with suggestions."""
    if door := find_door(text, _configured_doors(device)):
        return door
    known = known_doors(device)
    if door := find_door(text, known):
        return door
    raise UsageError("unknown_door", f"No door is called {text}.", _suggest_door(text, known))


def find_door(text: str, doors: Iterable[str]) -> str | None:
    return next((door for door in doors if name_key(door) == name_key(text)), None)


def _suggest_door(text: str, doors: list[str]) -> str:
    if near := near_names(text, doors):
        return f"Did you mean {' or '.join(near)}?"
    more = f" and {len(doors) - MAX_LISTED} more" if len(doors) > MAX_LISTED else ""
    return f"The doors are: {', '.join(doors[:MAX_LISTED])}{more}."


def _configured_doors(device: DeviceContext) -> list[str]:
    return [*present_doors(device), *doors_in_rules(device.config.rules())]


def _distinct(doors: Iterable[str]) -> list[str]:
    """Sort them, and keep the first spelling of each."""
    by_key: dict[str, str] = {}
    for door in doors:
        by_key.setdefault(name_key(door), door)
    return [by_key[key] for key in sorted(by_key)]
