"""What came of a door command, in words."""

from dataclasses import dataclass
from typing import Literal

from hushgate.door_control.protocol import Action, Reply
from hushgate.door_control.report import DoorMode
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
    "not_saved": "It is locked down only until its gate restarts, which cannot write its store.",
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


def answered(door: str, action: Action, reply: Reply) -> DoorResult:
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


def unanswered(door: str, action: Action, error: HushgateError, when: str | None) -> DoorResult:
    """`when` says when a saved order will apply."""
    if when:
        words = f"Not confirmed. {error.problem} The order is saved, and applies {when}."
        return DoorResult(door, action, "pending", error.reason, words)
    return DoorResult(door, action, "unreachable", error.reason, str(error))
