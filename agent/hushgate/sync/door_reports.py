"""What a kiosk last heard of each paired gate's door."""

from datetime import datetime

from msgspec import Struct

from hushgate.door_control.report import DoorReport
from hushgate.policy.rules import CLOCK_TOLERANCE
from hushgate.records.names import name_key
from hushgate.store import Store
from hushgate.sync.gates import PairedGate

DOCUMENT = "door report "


class Heard(Struct, frozen=True):
    gate_id: str
    report: DoorReport
    time: datetime  # By the kiosk's clock.


def last_heard(store: Store, gate: PairedGate) -> Heard | None:
    found = store.documents.matching(_name(gate), Heard)
    return next((one for one in found if one.gate_id == gate.keys.id), None)


def note_answer(store: Store, gate: PairedGate, report: DoorReport, now: datetime) -> None:
    store.documents.put(_name(gate), Heard(gate.keys.id, report, now))


def note_receipt(store: Store, gate: PairedGate, report: DoorReport, now: datetime) -> None:
    """A receipt may have lain in a drawer, so it does not replace a later report."""
    known = (heard := last_heard(store, gate)) and heard.report.time
    if report.time and not (known and report.time < known <= now + CLOCK_TOLERANCE):
        note_answer(store, gate, report, min(report.time, now).replace(microsecond=0))


def _name(gate: PairedGate) -> str:
    """By door, so that a replaced gate leaves none behind. In hex, since it is also a pattern."""
    return DOCUMENT + name_key(gate.door).encode().hex()
