"""What can be wrong with any machine, and the alarms that a change in that calls for."""

import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hushgate.device.context import DeviceContext
from hushgate.policy.rules import DENIALS

# A disk is nearly full when it has less free than both of these.
LOW_BYTES = 2**30
LOW_SHARE = 0.05
# Its alarm ends only with this much more, so that a journal which comes and goes raises no flood.
RECOVERY_MARGIN = 1.25


class Alarm(NamedTuple):
    reason: str
    door: str | None = None


@dataclass(frozen=True)
class Problem:
    """`detail` is for an installer. `is_failure` means that a door is, or may be, out of service.

    `door` is None for what concerns this machine or the whole site.
    """

    subject: str
    reason: str
    detail: str
    is_failure: bool = False
    door: str | None = None

    @property
    def alarm(self) -> Alarm:
        return Alarm(self.reason, self.door)


def changes(raised: Collection[Alarm], present: Collection[Alarm]) -> list[tuple[str, Alarm]]:
    """Return the kind of event to record for each alarm that has ended or begun."""
    ended = [("recovered", one) for one in raised if one not in present]
    return ended + [("alarm", one) for one in present if one not in raised]


def clock_problems(device: DeviceContext) -> Iterator[Problem]:
    time = device.time.status()
    if time.alarm:
        yield Problem("clock", time.alarm, DENIALS["clock_fault"], time.is_lost)
    if time.is_overdue:
        yield Problem("updates", "sync_overdue", "An update is overdue. Run `hushgate sync`.")
    if time.is_out_of_date:
        yield Problem("updates", "out_of_date", DENIALS["out_of_date"], is_failure=True)


def rule_problems(device: DeviceContext) -> Iterator[Problem]:
    if device.door_rules.are_groups_missing():
        yield Problem("rules", "no_rules", DENIALS["no_rules"], is_failure=True)


def disk_problems(device: DeviceContext, raised: Collection[Alarm]) -> Iterator[Problem]:
    disk = shutil.disk_usage(device.folder)
    margin = RECOVERY_MARGIN if Alarm("disk_nearly_full") in raised else 1
    if disk.free < margin * min(LOW_BYTES, LOW_SHARE * disk.total):
        detail = f"Only {disk.free // 2**20:,} MiB are free. A full disk shuts the door: make room."
        yield Problem("disk", "disk_nearly_full", detail)
