"""`Site`'s methods that run a door."""

from __future__ import annotations

import builtins
import threading
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from hushgate.crypto.custody import Passphrase
from hushgate.site.base import SiteBase
from hushgate.support.clock import SYSTEM_CLOCK, Clock
from hushgate.support.paths import PathLike, site_folder
from hushgate.support.text import ignore

if TYPE_CHECKING:
    from hushgate.capture.live import LiveSource
    from hushgate.gate.announcer import Listener
    from hushgate.gate.display import Display
    from hushgate.site.doors.results import DoorResult
    from hushgate.site.doors.status import DoorStatus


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
        from hushgate.crypto.custody.memory import forbid_core_dumps
        from hushgate.gate.parts import GateParts
        from hushgate.gate.service import run_gate

        forbid_core_dumps()
        run_gate(
            GateParts.of(self.device), sources, listener, stop or threading.Event(), display=display
        )

    def unlock_door(self, door: str) -> DoorResult:
        """Unlock it once. The result is true only if its gate said that it did."""
        from hushgate.site.doors import commands as door_control

        return door_control.unlock(self.device, door, None)

    def hold_door(self, door: str, until: datetime | str | timedelta) -> DoorResult:
        """Keep it unlocked, for at most a day. A time with no zone, or "17:00", is the site's."""
        from hushgate.site.doors import commands as door_control

        return door_control.unlock(self.device, door, until or timedelta())

    def lock_down(self, door: str | None = None) -> builtins.list[DoorResult]:
        """Admit nobody at this door, or at any, until `release_door`."""
        from hushgate.site.doors import commands as door_control

        return door_control.set_lockdown(self.device, door, is_on=True)

    def release_door(self, door: str | None = None) -> builtins.list[DoorResult]:
        """End a lockdown or a hold at this door, or at all."""
        from hushgate.site.doors import commands as door_control

        return door_control.set_lockdown(self.device, door, is_on=False)

    def doors(self) -> builtins.list[DoorStatus]:
        """Return each door's state as it was last heard. This uses no network."""
        from hushgate.site.doors.status import door_statuses

        return door_statuses(self.device)

    def check_doors(self) -> builtins.list[DoorStatus]:
        """Ask each paired gate first, which takes some seconds if one is away."""
        from hushgate.site.doors import commands as door_control

        silent = door_control.ask_gates(self.device)
        return [
            replace(row, running=None) if row.paired and row.running and row.door in silent else row
            for row in self.doors()
        ]

    @staticmethod
    def rearm(
        folder: PathLike | None,
        *,
        passphrase: Passphrase | None = None,
        clock: Clock = SYSTEM_CLOCK,
    ) -> bool:
        """Let a site open again after a tamper alarm. Return False if there was none."""
        from hushgate.site import key_custody

        return key_custody.rearm(site_folder(folder), passphrase, clock)

    def reset_clock(self) -> datetime:
        """Trust the present time, after a clock that ran ahead has been put back."""
        from hushgate.site.people import retention

        return retention.reset_clock(self.device)
