"""`Site`'s methods that pair and sync gates."""

from __future__ import annotations

import builtins
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hushgate.crypto.custody import Passphrase
from hushgate.site.base import SiteBase
from hushgate.support.clock import SYSTEM_CLOCK, Clock
from hushgate.support.paths import PathLike, site_folder
from hushgate.support.text import ignore

if TYPE_CHECKING:
    from hushgate.support.mqtt import MqttSettings
    from hushgate.sync import mqtt_sync
    from hushgate.sync.results import Candidate, Exposure, GateStatus, Transfer


class GateMethods(SiteBase):
    def invite(self, door: str, place: PathLike) -> Path:
        """At the kiosk: write an invitation into the folder `place`."""
        from hushgate.sync import pairing

        return pairing.invite(self._kiosk_endpoint, door, Path(place))

    @staticmethod
    def join(
        folder: PathLike | None,
        place: PathLike,
        *,
        door: str | None = None,
        passphrase: Passphrase | None = None,
        must_confirm: bool = False,
    ) -> Candidate:
        """Make `folder` a gate, and answer the invitation in `place`.

        With `must_confirm`, it applies no update until `confirm_pairing` has succeeded.
        """
        from hushgate.sync import pairing

        return pairing.join(
            site_folder(folder), Path(place), door, passphrase, must_confirm=must_confirm
        )

    def pair_over_mqtt(
        self,
        doors: Sequence[str],
        *,
        show_code: Callable[[str, str], None],
        paired: Callable[[str], None] = ignore,
        stop: threading.Event | None = None,
    ) -> builtins.list[str]:
        """At the kiosk: give `show_code` each door and its join code, and wait for their gates.

        Return the doors that were paired, once all are, `stop` is set, or two hours have passed.
        """
        from hushgate.sync import mqtt_pairing

        kiosk = self._kiosk_endpoint
        return mqtt_pairing.invite_and_wait(
            kiosk, doors, show_code, paired, stop or threading.Event()
        )

    @staticmethod
    def join_over_mqtt(
        folder: PathLike | None,
        broker: MqttSettings,
        code: str,
        *,
        passphrase: Passphrase | None = None,
        clock: Clock = SYSTEM_CLOCK,
    ) -> str:
        """Make `folder` the gate that the kiosk's join `code` is for, and return its door.

        The broker goes into its site.toml, unless that has one. Its next sync brings its people.
        """
        from hushgate.site import paired_gates

        return paired_gates.join_over_mqtt(site_folder(folder), broker, code, passphrase, clock)

    def confirm_pairing(self, code: str) -> None:
        """At the gate: check the `confirmation` that the kiosk has for its candidate."""
        from hushgate.sync import pairing

        pairing.confirm(self.endpoint, code)

    def candidates(self, place: PathLike) -> builtins.list[Candidate]:
        """At the kiosk: return the gates whose answers are in `place`."""
        from hushgate.sync import pairing

        return [one for _, _, one in pairing.answers(self._kiosk_endpoint, Path(place))]

    def pair(self, place: PathLike, code: str) -> Transfer:
        """At the kiosk: accept the gate that showed `code`, and write its first update."""
        from hushgate.site import paired_gates

        return paired_gates.pair(self._kiosk_endpoint, Path(place), code)

    def unpair(self, door: str, *, destroyed: bool = False) -> builtins.list[Exposure]:
        """Unless it was `destroyed`, start a new hashing key and list what its thief has."""
        from hushgate.site import paired_gates

        return paired_gates.unpair(self._kiosk_endpoint, door, destroyed=destroyed)

    def gates(self) -> builtins.list[GateStatus]:
        from hushgate.sync.status import statuses

        return statuses(self.folder, self.store, self._kiosk.config)

    def has_gates(self) -> bool:
        from hushgate.sync import gates

        return bool(gates.paired_gates(self.store))

    def sync(
        self, place: PathLike, *, doors: Sequence[str] = (), full: bool = False
    ) -> builtins.list[Transfer]:
        """Read what the other end left in the folder `place`, and leave an answer."""
        from hushgate.site import paired_gates

        return paired_gates.sync_folder(self.endpoint, Path(place), doors, full=full)

    def sync_over_mqtt(
        self,
        *,
        doors: Sequence[str] = (),
        full: bool = False,
        listener: mqtt_sync.Listener = ignore,
        stop: threading.Event | None = None,
    ) -> None:
        """Sync one round through the broker, or with `stop` until that is set."""
        from hushgate.crypto.custody.memory import forbid_core_dumps
        from hushgate.site import paired_gates

        forbid_core_dumps()
        paired_gates.sync_mqtt(self.endpoint, doors, listener, stop, full=full)
