"""What an operator is told: the result of a door command, and a door's status."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from hushgate.door_control.client import Target
from hushgate.door_control.protocol import Action, Reply
from hushgate.door_control.state import DoorMode
from hushgate.errors import HushgateError

DONE = {
    "unlock": "Unlocked.",
    "hold": "Held open.",
    "lockdown": "Locked down.",
    "normal": "Back to normal.",
}
REFUSALS = {
    "lockdown": "It is locked down. End that first, with `hushgate door normal`.",
    "no_relay": "Its gate has no relay. Where a panel works the lock, unlock it at the panel.",
    "gate_fault": "Its gate has a fault. See `hushgate door status` and the log.",
    "relay_failed": "Its gate cannot drive the relay. Check the wiring and the GPIO.",
    "too_late": "The command reached its gate too late to count. Try again.",
    "superseded": "A later order has reached its gate.",
    "not_saved": "Its gate cannot write its store, so the lockdown ends when that gate restarts.",
}
PANEL = (
    "The gate sends its panel no cards, but the panel can still open it. Lock it down there too."
)


@dataclass(frozen=True)
class DoorResult:
    """True only if the gate said that it obeyed."""

    door: str
    action: Action
    # `pending` is a lockdown or its end that is saved, and will apply when it reaches the gate.
    outcome: Literal["obeyed", "refused", "pending", "unreachable"]
    reason: str | None
    message: str
    mode: DoorMode | None = None  # If the gate answered.

    def __bool__(self) -> bool:
        return self.outcome == "obeyed"


@dataclass(frozen=True)
class DoorStatus:
    """Its times are in the site's zone."""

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


def result_of(
    target: Target, action: Action, reply: Reply | HushgateError, *, is_saved: bool = False
) -> DoorResult:
    """`is_saved` means that the order is in the store, and applies even without an answer."""
    door = target.door
    if isinstance(reply, HushgateError):
        if not is_saved:
            return DoorResult(door, action, "unreachable", reply.reason, str(reply))
        when = "with its next update" if target.gate else "when the gate runs"
        words = f"Not confirmed. {reply.problem} The order is saved, and applies {when}."
        return DoorResult(door, action, "pending", reply.reason, words)
    report = reply.report
    if reply.refusal:
        words = REFUSALS.get(reply.refusal, "Its gate refused.")
        return DoorResult(door, action, "refused", reply.refusal, words, report.mode)
    words = DONE[action]
    if action == "lockdown" and report.has_panel:
        words += f" {PANEL}"
    if action == "normal" and report.mode == "scheduled":
        words += " Its schedule has it unlocked now."
    return DoorResult(door, action, "obeyed", None, words, report.mode)
