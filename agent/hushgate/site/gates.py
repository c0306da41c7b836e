"""Pairs gates with a kiosk, unpairs them, and keeps them in step."""

import threading
from collections.abc import Callable, Sequence
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path

from msgspec.structs import asdict

from hushgate.config.site import editing_settings
from hushgate.crypto.custody import Passphrase
from hushgate.device.context import DeviceContext
from hushgate.device.link import require_kiosk
from hushgate.errors import RefusedError, UsageError
from hushgate.records.names import clean_name, name_key
from hushgate.site.base import SiteBase
from hushgate.support.clock import SYSTEM_CLOCK, Clock
from hushgate.support.core_dumps import forbid_core_dumps
from hushgate.support.files import locked_folder
from hushgate.support.mqtt import MqttSettings, topic_level
from hushgate.support.paths import PathLike, site_folder
from hushgate.support.text import ignore
from hushgate.sync import folder_transport, kiosk_end, mqtt_pairing, mqtt_sync, pairing
from hushgate.sync.folder_transport import file_name, files_of, read_pairing_files, write_for_peer
from hushgate.sync.gates import Exposure, PairedGate, paired_gates, require_gate_at, unpair
from hushgate.sync.kiosk_end import GateStatus, statuses
from hushgate.sync.messages import Transfer
from hushgate.sync.pairing import Candidate


class GateMethods(SiteBase):
    def invite(self, door: str, place: PathLike) -> Path:
        """At the kiosk: write an invitation into the folder `place`."""
        kiosk, path = self._kiosk, Path(place, f"{topic_level(clean_name(door))}.invitation")
        files_of(Path(place), "invitation")  # A wrong path must not replace the open invitation.
        write_for_peer(path, pairing.invite(kiosk, door))
        return path

    @staticmethod
    def join(
        folder: PathLike | None,
        place: PathLike,
        *,
        door: str | None = None,
        passphrase: Passphrase | None = None,
        show_code: Callable[[str], None] = ignore,
    ) -> Candidate:
        """Make `folder` a gate, and answer the invitation in `place`.

        The gate applies no update until `confirm_pairing` has succeeded. A new site has a
        `recovery_code`, which `show_code` hears before the key is saved.
        """
        invitations = read_pairing_files(Path(place), "invitation", pairing.read_invitation)
        found = [
            (path, content, one.door)
            for path, content, (_, one) in invitations
            if door is None or name_key(door) == name_key(one.door)
        ]
        if not found:
            problem = f"{place} holds no intact invitation{f' for {door}' if door else ''}."
            raise UsageError("no_invitation", problem, "Run `hushgate pair invite` at the kiosk.")
        if len(found) > 1:
            doors = ", ".join(name for _, _, name in found)
            raise UsageError("which_door", f"There are invitations for {doors}.", "Choose one.")
        path, invitation, door = found[0]
        candidate, answer = pairing.join(site_folder(folder), invitation, passphrase, show_code)
        write_for_peer(Path(place, file_name(door, candidate.id, "answer")), answer)
        path.unlink()
        return candidate

    def candidates(self, place: PathLike) -> list[Candidate]:
        """At the kiosk: return the gates whose answers are in `place`."""
        return [candidate for _, _, candidate in self._answers(Path(place))]

    def pair(self, place: PathLike, code: str) -> Transfer:
        """At the kiosk: accept the gate that showed `code`, and write its first update."""
        for path, answer, candidate in self._answers(Path(place)):
            if candidate.code == pairing.as_shown(code):
                gate = pairing.accept(self.device, answer)
                update = folder_transport.write_update(self.device, Path(place), gate)
                path.unlink()
                return update
        raise RefusedError(
            "wrong_code",
            "No answer has that code. It is mistyped, or a file was swapped on the way.",
            "If it is as the gate shows it, start again with a new invitation and another stick.",
        )

    def _answers(self, place: Path) -> list[tuple[Path, bytes, Candidate]]:
        read = partial(pairing.candidate_in, self._kiosk.store)
        if found := read_pairing_files(place, "answer", read):
            return found
        problem = f"{place} holds no intact answer to this kiosk's invitations."
        raise UsageError("no_answer", problem, "Run `hushgate pair join` on the gate.")

    def confirmation_code(self, door: str) -> str:
        """At the kiosk: return a code that confirms this kiosk to a gate that is paired."""
        gate = require_gate_at(self._kiosk.store, door)
        return pairing.standing_code(self.store.identity.public, gate.door)

    def confirm_pairing(self, code: str) -> None:
        """At the gate: check the kiosk's `Candidate.confirmation` or its `confirmation_code`."""
        pairing.confirm(self.device, code)

    def pair_over_mqtt(
        self,
        doors: Sequence[str],
        *,
        show_code: Callable[[str, str], None],
        paired: Callable[[str], None] = ignore,
        stop: threading.Event | None = None,
    ) -> list[str]:
        """At the kiosk: give `show_code` each door and its join code, and wait for their gates.

        Return the doors that were paired, once all are, `stop` is set, or two hours have passed.
        """
        stop = stop or threading.Event()
        return mqtt_pairing.invite_and_wait(self._kiosk, doors, show_code, paired, stop)

    @staticmethod
    def join_over_mqtt(
        folder: PathLike | None,
        broker: MqttSettings,
        code: str,
        *,
        passphrase: Passphrase | None = None,
        show_code: Callable[[str], None] = ignore,
        clock: Clock = SYSTEM_CLOCK,
    ) -> str:
        """Make `folder` the gate that the kiosk's join `code` is for, and return its door.

        The broker goes into its site.toml, unless that has one. Its next sync brings its people.
        `show_code` hears the recovery code of a new site.
        """
        folder = site_folder(folder)
        confirmation = mqtt_pairing.join(folder, broker, code, passphrase, show_code, clock)
        with locked_folder(folder), editing_settings(folder) as document:
            given = {name: value for name, value in asdict(broker).items() if value is not None}
            document.setdefault("door", {}).setdefault("mqtt", given)
        with closing(DeviceContext(folder, passphrase, None, clock)) as gate:
            # It came under the join code, which only the real kiosk knows.
            pairing.confirm(gate, confirmation)
            return gate.config.settings.door.name

    def unpair(self, door: str, *, destroyed: bool = False) -> list[Exposure]:
        """Unless it was `destroyed`, start a new hashing key and list what its thief has."""
        with self._shutting_out() as note:
            gate = require_gate_at(self.store, door)
            note("unpaired" if destroyed else "unpaired_stolen", subject=gate.door)
            return unpair(self.store, gate, self.device.clock.whole_seconds(), stolen=not destroyed)

    def gates(self) -> list[GateStatus]:
        return statuses(self.folder, self.store, self._kiosk.config)

    def has_gates(self) -> bool:
        return bool(paired_gates(self.store))

    def sync(
        self, place: PathLike, *, doors: Sequence[str] = (), full: bool = False
    ) -> list[Transfer]:
        """Read what the other end left in the folder `place`, and leave an answer."""
        with self.device.priority.urgent():
            chosen = self._prepare_sync(doors, full=full)
            if self.link:
                return folder_transport.at_gate(self.device, Path(place))
            return folder_transport.at_kiosk(self.device, Path(place), chosen)

    def sync_over_mqtt(
        self,
        *,
        doors: Sequence[str] = (),
        full: bool = False,
        listener: mqtt_sync.Listener = ignore,
        stop: threading.Event | None = None,
    ) -> None:
        """Sync one round through the broker, or with `stop` until that is set."""
        forbid_core_dumps()
        with nullcontext() if stop else self.device.priority.urgent():
            self._prepare_sync(doors, full=full)
            mqtt_sync.over_broker(self.device, doors, listener, stop)

    def _prepare_sync(self, doors: Sequence[str], *, full: bool) -> list[PairedGate]:
        """Return the gates to sync with. At a gate there are none."""
        self.device.config.refresh()
        if doors or full:
            require_kiosk(self.store)
        chosen = [require_gate_at(self.store, door) for door in doors] or paired_gates(self.store)
        if not (self.link or chosen):
            raise UsageError("no_gates", "No gate is paired.", "Pair one with `hushgate pair`.")
        if full:
            kiosk_end.forget_confirmations(self.device, chosen)
        return chosen
