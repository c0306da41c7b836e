"""What a gate says of its door, for this machine's other processes and for its kiosk."""

import socket
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from hushgate.crypto.identity import Identity
from hushgate.support.bounded import Count, check_time

DoorMode = Literal["normal", "held", "scheduled", "lockdown"]
Moment = Annotated[datetime, Meta(tz=True)]
Reason = Annotated[str, Meta(max_length=64)]
MAX_ALARMS = 32


class DoorReport(Struct, frozen=True):
    mode: DoorMode = "normal"
    is_running: bool = False
    held_until: Moment | None = None
    alarms: Annotated[tuple[Reason, ...], Meta(max_length=MAX_ALARMS)] = ()
    has_relay: bool = False
    has_panel: bool = False
    serial: Count = 0  # Of the last order that the gate took from its kiosk.
    time: Moment | None = None  # By the gate's clock.

    def __post_init__(self) -> None:
        for moment in filter(None, (self.held_until, self.time)):
            check_time(moment)


def socket_address(folder: Path, own: Identity) -> str:
    """Return where this site's gate listens. An abstract socket goes when its process does."""
    status = folder.stat()
    return "\0hushgate-" + own.tag(f"gate socket {status.st_dev} {status.st_ino}").hex()


def is_gate_running(folder: Path, own: Identity) -> bool:
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
        return probe.connect_ex(socket_address(folder, own)) == 0
